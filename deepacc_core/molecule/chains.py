"""Telling which residues make up one molecule."""

from __future__ import annotations

from math import dist

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import C, N
from .geometry import LONGEST_PEPTIDE_BOND
from .residue_names import PARENTS
from .residue_rows import ResidueRows


def split_chains(sites: list[ResidueRows], xyz: NDArray[np.float32]) -> list[list[ResidueRows]]:
    """Split the residues that share a chain id into molecules, leaving ligands out."""
    carbons = xyz[[site.chosen[C] for site in sites]].tolist()
    nitrogens = xyz[[site.chosen[N] for site in sites]].tolist()
    fragments = [[sites[0]]]
    for site, carbon, nitrogen in zip(sites[1:], carbons, nitrogens[1:], strict=False):
        if dist(carbon, nitrogen) > LONGEST_PEPTIDE_BOND:
            fragments.append([])
        fragments[-1].append(site)

    chains: list[list[ResidueRows]] = []
    taken: set[tuple[int, str]] = set()
    for fragment in fragments:
        first, alone = fragment[0], len(fragment) == 1
        last = chains[-1][-1] if chains else None
        follows = last is not None and first.residue.number == last.residue.number + 1
        # Cofactors such as SAH have an amino acid's atom names.
        if alone and not follows and first.residue.name not in PARENTS:
            continue
        numbers = {(site.residue.number, site.residue.insertion) for site in fragment}
        # A bound amino acid can be judged only among the residues around it.
        if last is None or (not alone and (numbers & taken or _ends_chain(last, first))):
            chains.append([])
            taken = set()
        chains[-1] += fragment
        taken |= numbers
    return chains


def _ends_chain(last: ResidueRows, following: ResidueRows) -> bool:
    """Whether two unbonded residues are different molecules, not the two sides of a gap."""
    skips_numbers = following.residue.number > last.residue.number + 1
    return (
        last.segment != following.segment
        or (last.part != following.part and not skips_numbers)
        or (last.terminal and not (skips_numbers and last.residue.chain))
    )
