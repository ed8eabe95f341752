"""Scores without coordinates: a CSV table, and a ChimeraX attribute file."""

from __future__ import annotations

import re
from collections import Counter

from ..errors import DeepaccError
from ..molecule.protein import Residue
from .score_table import score_table
from .scored import Scored

ATTRIBUTE = "deepacc_lddt"


def residue_table(scored: Scored) -> str:
    rows = zip(scored.protein.residues, scored.lddt.tolist(), strict=True)
    return score_table([*Residue._fields, "lddt"], ([*residue, lddt] for residue, lddt in rows))


def attribute_file(scored: Scored) -> str:
    specifiers = [_specifier(residue) for residue in scored.protein.residues]
    specifier, count = Counter(specifiers).most_common(1)[0]
    if count > 1:
        raise DeepaccError(
            f"{scored.protein.name}: {count} residues are {specifier}, and an attribute file "
            "cannot tell them apart; export pdb or cif"
        )
    unscored = {entry.residue[:3] for entry in scored.protein.left_out}
    lines = [
        "# Predicted C-beta lDDT, from 0 to 1",
        f"attribute: {ATTRIBUTE}",
        "match mode: non-zero",
        "recipient: residues",
    ]
    for residue, specifier, lddt in zip(
        scored.protein.residues, specifiers, scored.lddt, strict=True
    ):
        # Waters and ligands often reuse the protein's numbers.
        narrowed = f"{specifier} & protein" if residue[:3] in unscored else specifier
        lines.append(f"\t{narrowed}\t{lddt:.4f}")
    return "\n".join([*lines, ""])


def _specifier(residue: Residue) -> str:
    if not re.fullmatch(r"[\w.-]*:[A-Za-z]?", f"{residue.chain}:{residue.insertion}", re.ASCII):
        raise DeepaccError(
            f"residue {residue.label!r} has no ChimeraX specifier; export pdb or cif"
        )
    chain = (
        f"/{residue.chain}" if residue.chain.isalnum() else f'//chain_id=="{residue.chain or " "}"'
    )
    return f"{chain}:{residue.number}{residue.insertion}"
