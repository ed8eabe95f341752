"""What a viewer can ask of the worker.

A structure arrives as its name and `AtomTable.columns()`, a prediction as `to_arrays` makes it.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..atoms import AtomTable, assemble, build_protein
from ..errors import DeepaccError
from ..molecule.protein import Protein
from ..prediction import Prediction
from ..prediction.npz import from_arrays, to_arrays
from ..scoring import predict
from ..support.progress import Progress
from .messages import Message
from .neighbours import unseen_neighbours


def score(
    name: str,
    atoms: Message,
    progress: Progress,
    model: str = "standard",
    distogram: str | None = None,
    file: str | None = None,
) -> Message:
    """Predict, or with `file` read a prediction that must fit the atoms."""
    table = AtomTable(**atoms)
    assembly = assemble(name, table)
    if file:
        prediction = Prediction.load(file, assembly.protein)
    else:
        prediction = predict(assembly.protein, model, distogram, progress)
    return {
        "prediction": to_arrays(prediction) | {"lddt": prediction.lddt},
        "neighbours": unseen_neighbours(table, assembly),
    }


def compare(model: Message, reference: Message, progress: Progress) -> Message:
    from ..comparison import compare

    progress(0.0, f"Comparing with {reference['name']}")
    comparison = compare(_protein(model), _protein(reference))
    return {
        "lddt": comparison.lddt,
        "errors": [chain.error_map().astype(np.float16) for chain in comparison.chains],
        "summary": f"true Cβ lDDT {comparison.global_lddt:.2f}, GDT-TS {comparison.gdt_ts:.2f}, "
        f"RMSD {comparison.rmsd:.1f} Å, {comparison.coverage:.0%} of the reference covered",
    }


def refine(
    atoms: Message,
    selection: np.ndarray | None,
    effort: str,
    seed: int,
    model: str,
    distogram: str | None,
    prediction: Message | None,
    progress: Progress,
) -> Message:
    """The refined structure comes as the text of a file, or None if nothing beat the start."""
    from ..executor import open_executor
    from ..refinement import refine

    # Starting other processes would take longer than a quick search does.
    with open_executor(1 if effort == "quick" else None) as executor:
        result = refine(
            AtomTable(**atoms),
            selection,
            effort=effort,
            seed=seed,
            model=model,
            distogram=distogram,
            prediction=from_arrays(prediction) if prediction else None,
            executor=executor,
            progress=progress,
        )
    assert result.atoms is not None
    return {"summary": result.summary, "file": _as_file(result.atoms) if result.improved else None}


def rank(
    models: list[Message], single: bool, model: str, file: str | None, progress: Progress
) -> Message:
    from ..ranking import rank

    proteins, left_out = [], []
    for structure in models:
        try:
            proteins.append(_protein(structure))
        except DeepaccError as error:
            left_out.append(str(error))
    if not proteins:
        raise DeepaccError("; ".join(left_out))
    ranking = rank(proteins, single=single, model=model, progress=progress)
    if file:
        ranking.save(file)
    return {
        "rows": [[row.name, float(row.gdt_ts), float(row.lddt)] for row in ranking.models],
        "left_out": left_out + [entry.reason for entry in ranking.left_out],
        "summary": ranking.summary(),
    }


def export(
    atoms: Message, prediction: Message, file: str, format: str | None, progress: Progress
) -> Message:
    progress(0.0, f"Writing {Path(file).name}")
    if format == "npz" or (not format and file.lower().endswith(".npz")):
        from_arrays(prediction).save(file)
    else:
        from ..export import export

        export(AtomTable(**atoms), from_arrays(prediction), file, format)
    return {}


def _protein(structure: Message) -> Protein:
    return build_protein(structure["name"], AtomTable(**structure["atoms"]))


def _as_file(atoms: AtomTable) -> Message:
    """PDB keeps segment names, so it is preferred wherever the atoms fit it."""
    from ..structure import write_atoms

    fits_pdb = len(atoms) < 100_000 and all(-999 <= number <= 9999 for number in atoms.number)
    for column, width in ((atoms.chain, 1), (atoms.residue_name, 3), (atoms.segment, 4)):
        fits_pdb &= max(map(len, column)) <= width
    format = "pdb" if fits_pdb else "cif"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"refined.{format}")
        write_atoms(atoms, path)
        return {"format": format, "text": path.read_text("utf-8")}


JOBS: dict[str, Callable[..., Message]] = {
    job.__name__: job for job in (score, compare, refine, rank, export)
}
