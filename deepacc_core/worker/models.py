"""Jobs that make or order several models."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import CB, C, O
from ..errors import DeepaccError
from ..molecule.atom_table import AtomTable
from ..molecule.geometry import LONGEST_PEPTIDE_BOND, length
from ..molecule.protein import Protein
from ..support.file_kinds import kind_of
from ..support.files import check_outputs
from ..support.progress import Progress
from .files import structure_text
from .inspecting import matched_density
from .messages import Message
from .scores import prediction_of, protein_of
from .warming import WARMING

_VISIBLE_MOVE = 0.3  # Å


def refine(
    scored: Message,
    selection: NDArray[np.bool_] | None,
    sequence: str | dict[str, str] | None,
    density: Message | None,
    effort: str,
    seed: int,
    alternatives: int,
    progress: Progress,
) -> Message:
    """The verdict, and the models to offer: the result if it beat the start, then the others."""
    WARMING.finish(progress)
    from ..executor import open_executor
    from ..refinement import refine
    from ..refinement.result import Answer

    start, scorer = protein_of(scored), scored["scorer"]
    # Starting other processes would take longer than a quick search does.
    with open_executor(1 if effort == "quick" else None) as executor:
        result = refine(
            AtomTable.from_arrays(scored["atoms"]),
            selection,
            effort=effort,
            seed=seed,
            model=scorer["model"],
            distogram=scorer["distogram"],
            prediction=prediction_of(scored, start) if scorer["file"] else None,
            sequence=_sequence(sequence),
            density=matched_density(start, density, progress),
            alternatives=alternatives,
            executor=executor,
            progress=progress,
        )
    best = [("The result", result)] * result.improved
    offered: list[tuple[str, Answer]] = [
        *best,
        *((each.label, each) for each in result.alternatives),
    ]
    return {
        "verdict": str(result.verdict),
        "improved": int(result.improved),
        "summary": result.summary,
        "offers": [
            {
                "label": label,
                **structure_text(model.atoms),
                "confidence": np.asarray(model.confidence, np.float32),
                "changed": (_shifts(model.protein, start) > _VISIBLE_MOVE).any(1),
                "start": _backbone(start, _shifts(start, model.protein)),
            }
            for label, model in offered
            if model.atoms
        ],
    }


def rank(
    models: list[Message],
    single: bool,
    model: str,
    file: str | None,
    inputs: list[str],
    progress: Progress,
) -> Message:
    from ..ranking import TITLES, rank

    check_outputs([(file, "table")], inputs)
    proteins, left_out = [], []
    for structure in models:
        try:
            proteins.append(protein_of(structure))
        except DeepaccError as error:
            left_out.append(str(error))
    if not proteins:
        raise DeepaccError("; ".join(left_out))
    ranking = rank(proteins, single=single, model=model, progress=progress)
    if file:
        ranking.save(file)
    columns = ranking.columns()
    return {
        "titles": [TITLES[column] for column in columns],
        "rows": [[row.name, [getattr(row, name) for name in columns]] for row in ranking.models],
        "scores": [[row.name, float(row.gdt_ts), float(row.lddt)] for row in ranking.models],
        "left_out": left_out + [entry.reason for entry in ranking.left_out],
        "notes": ranking.notes,
        "summary": ranking.summary(),
    }


def superpose(mobile: Message, target: Message, progress: Progress) -> Message:
    from ..comparison import superposition_onto

    return {"motion": superposition_onto(protein_of(mobile), protein_of(target))}


def _sequence(given: str | dict[str, str] | None) -> str | dict[str, str] | None:
    """PyMOL drops SEQRES, so the structure's own file may be named in place of a FASTA file."""
    from ..refinement.sequences import file_sequences

    if isinstance(given, str) and kind_of(Path(given)) == "structure":
        return file_sequences(given)
    return given


def _shifts(protein: Protein, other: Protein) -> NDArray[np.float32]:
    """How far each atom (residues, 14) lies from its twin; infinite in a residue without one."""
    twins, xyz = dict(zip(other.residues, other.xyz, strict=True)), protein.xyz
    absent = np.full_like(xyz[0], np.inf)
    return length(xyz - np.array([twins.get(residue, absent) for residue in protein.residues]))


def _backbone(start: Protein, shifts: NDArray[np.float32]) -> NDArray[np.float32]:
    """The backbone bonds (n, 2, 3) of the residues whose backbone has visibly shifted."""
    residues, xyz = (shifts[:, :CB] > _VISIBLE_MOVE).any(1), start.xyz
    left, trace = np.repeat(residues, 3), xyz[:, :3].reshape(-1, 3)
    carbonyls = xyz[residues & ~np.isnan(xyz[:, O, 0])][:, [C, O]]
    bonds = np.stack([trace[:-1], trace[1:]], 1)
    # A bond that an edit has stretched is drawn; a gap or a chain's end is not.
    numbers = np.repeat([residue.number for residue in start.residues], 3)
    joined = (np.diff(np.repeat(start.chain_index, 3)) == 0) & (np.abs(np.diff(numbers)) <= 1)
    joined |= length(np.diff(trace, axis=0)) < LONGEST_PEPTIDE_BOND
    return np.concatenate([bonds[(left[:-1] | left[1:]) & joined], carbonyls])
