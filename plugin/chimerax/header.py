"""What ChimeraX has kept of a PDB or mmCIF header, as fields of an atom table."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Any

from deepacc_core.amino_acids import RESIDUE_NAMES
from deepacc_core.molecule.environment import Crystal


def read_header(model: Any) -> dict[str, Any]:
    seqres = {
        chain.chain_id.strip(): [RESIDUE_NAMES.get(code, "UNK") for code in chain.characters]
        for chain in model.chains
        if chain.from_seqres and chain.polymer_type == model.residues[0].PT_AMINO
    }
    method = " ".join(model.metadata.get("EXPDTA", []) or _mmcif_values(model, "exptl", "method"))
    return {
        "crystal": _crystal(model),
        "experimental": "THEORETICAL" not in method.upper() if method else None,
        "seqres": seqres or None,
    }


def _crystal(model: Any) -> Crystal | None:
    from chimerax.pdb_matrices import unit_cell_parameters

    with suppress(ValueError, LookupError, UnboundLocalError):  # how it meets a faulty record
        if found := unit_cell_parameters(model):
            cell = [*found[:3], *map(math.degrees, found[3:6])]
            return Crystal(tuple(round(value, 3) for value in cell), (found[6] or "").strip())
    return None


def _mmcif_values(model: Any, table: str, field: str) -> list[str]:
    from chimerax.mmcif import get_mmcif_tables_from_metadata

    (found,) = get_mmcif_tables_from_metadata(model, [table])
    return [row[0] for row in found.fields([field], allow_missing_fields=True)] if found else []
