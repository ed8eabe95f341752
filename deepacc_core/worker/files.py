"""Files that the worker writes for a viewer."""

from __future__ import annotations

import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..errors import DeepaccError
from ..molecule.atom_table import AtomTable
from ..molecule.protein import Protein
from ..support.files import check_outputs
from ..support.progress import Progress
from .messages import Message
from .scores import prediction_of, protein_of


def export(
    scored: Message, file: str, format: str | None, inputs: list[str], progress: Progress
) -> Message:
    from ..export import export
    from ..export.formats import FORMATS, format_of

    protein = protein_of(scored)
    prediction = prediction_of(scored, protein)
    if format == "npz" or (not format and file.lower().endswith(".npz")):
        check_outputs([(file, "npz")], inputs)
        prediction.draw_maps(progress)
        prediction.save(file)
        return {}
    kind = FORMATS[format_of(file, format)].kind
    is_source = kind == "structure" and _is_source(Path(file), protein)
    check_outputs([(file, kind)], [*inputs, file if is_source else None])
    progress(0.0, f"Writing {Path(file).name}")
    export(AtomTable.from_arrays(scored["atoms"]), prediction, file, format)
    return {}


def structure_text(atoms: AtomTable) -> Message:
    """A file's `format` and `text`. PDB keeps segment names, so it is taken wherever it fits."""
    from ..structure import write_atoms

    if atoms.crystal:  # a file would drop a moved crystal's cell, but the viewer knows the motion
        atoms = replace(atoms, crystal=atoms.crystal._replace(motion=None))
    fits_pdb = len(atoms) < 100_000 and all(-999 <= number <= 9999 for number in atoms.number)
    for column, width in ((atoms.chain, 1), (atoms.residue_name, 3), (atoms.segment, 4)):
        fits_pdb &= max(map(len, column)) <= width
    format = "pdb" if fits_pdb else "cif"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"structure.{format}")
        write_atoms(atoms, path)
        return {"format": format, "text": path.read_text("utf-8")}


def _is_source(path: Path, protein: Protein) -> bool:
    """PyMOL forgets where an object came from. Its source has its B-factors; an export has not."""
    from ..structure import read_protein

    with suppress(DeepaccError, OSError):
        own, saved = (_b_factors(each) for each in (protein, read_protein(path)))
        shared = own.keys() & saved.keys()
        return sum(abs(own[key] - saved[key]) < 0.011 for key in shared) > len(shared) / 2
    return False


def _b_factors(protein: Protein) -> dict[object, float]:
    return {
        residue: value
        for chain in protein.chains
        if chain.b_factors is not None
        for residue, value in zip(chain.residues, chain.b_factors.tolist(), strict=True)
    }
