"""Results that a session stored in format 1, turned into today's."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from deepacc_core.errors import DeepaccError
from deepacc_core.molecule.atom_table import AtomTable
from deepacc_core.molecule.protein import Protein, consecutive_slices
from deepacc_core.prediction import Prediction
from deepacc_core.worker.messages import Message
from deepacc_core.worker.predictions import pack

from ..viewer import Structure
from .analysis import Scorer
from .reading import AtomReading


def upgrade(state: Message, structures: Sequence[Structure]) -> Message:
    upgraded = {name: state[name] for name in ("palette", "map", "current")}
    upgraded["records"] = [
        _record(saved, structures[saved["structure"]]) for saved in state["analyses"]
    ]
    if state["proposal"]:
        original, refined, summary = state["proposal"]
        upgraded["proposal"] = {
            "original": original,
            "refined": refined,
            "verdict": "uncertain",  # it was made from one model, with no other to check it by
            "summary": summary,
            "offers": [],
            "recommended": 1,
            "frame": np.eye(4),
            "shown": 1,
        }
    if state["ranking"]:
        rows, summary = state["ranking"]
        upgraded["ranking"] = [["GDT-TS", "lDDT"], [[row[0], row[1:]] for row in rows], summary]
    return upgraded


def _record(saved: Message, structure: Structure) -> Message:
    atoms = AtomTable(**saved["atoms"])
    # No cell was stored, and its turning up now must not count as an edit.
    with suppress(DeepaccError):
        if structure.exists:
            atoms = replace(atoms, crystal=structure.atoms().crystal)
    reading = AtomReading(saved["name"], atoms)
    return saved | reading.message() | {
        "scorer": Scorer(*saved["source"])._asdict(),
        "scores": pack(Prediction.from_arrays(saved["prediction"], reading.protein), maps=True),
        "truth": saved["truth"] and _truth(reading.protein, *saved["truth"]),
    }  # fmt: skip


def _truth(
    protein: Protein, reference: str, lddt: np.ndarray, errors: list[np.ndarray], summary: str
) -> Message:
    """Residues were in the order of the file, and are now in that of their bonds."""
    order = np.arange(len(lddt)) if protein.file_order is None else protein.file_order
    parts = consecutive_slices(map(len, errors))
    blocks = [
        [k, k, block[np.ix_(*[order[part] - part.start] * 2)]]
        for k, (block, part) in enumerate(zip(errors, parts, strict=True))
    ]
    return {"reference": reference, "lddt": lddt[order], "errors": blocks, "summary": summary}
