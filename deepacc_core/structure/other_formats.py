"""BinaryCIF and GROMACS files through biotite, and the names of formats that are not read."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import gemmi
import numpy as np

from ..atoms import AtomTable
from ..molecule.environment import Crystal
from .writing import to_structure

BINARY_CIF = re.compile(rb"[\x81-\x8f\xde].{,400}\xaadataBlocks", re.DOTALL)
GRO = re.compile(rb"[^\n]*\n *\d+\s*\n[ \d-]{4}\d[\w +'-]{10}[ \d]{4}\d( *-?\d+\.\d+){3}")
_NOT_READ = {
    "an MMTF file": rb".{,400}mmtfVersion",
    "a DCD trajectory": rb".{4,8}CORD",
    "a GROMACS XTC or TRR trajectory": rb"\0\0\x07[\xc9\xcb\xe7]",
    "a NetCDF trajectory": rb"CDF[\x01\x02]",
    "an MTZ file of reflections": rb"MTZ ",
    "a density map": rb".{208}MAP ",
    "a zip archive or npz file": rb"PK\x03\x04",
    "a tar archive": rb".{257}ustar",
    "a Zstandard archive": rb"\x28\xb5\x2f\xfd",
    "UTF-16 text": rb"\xff\xfe|\xfe\xff",
    "a PyMOL session or other pickle": rb"\x80[\x02-\x05]|\}q[\0\x01]\(",
    "a Tripos MOL2 file": rb".*@<TRIPOS>",
    "an SDF or MOL file": rb".{,400} V[23]000",
    "a PSF topology": rb"PSF",
    "a FASTA file of sequences": rb"\s*>",
    "a PDBML file": rb".{,400}<PDBx:",
    "a web page": rb"(?i:\s*<(!doctype )?html)",
    "a JSON file": rb"\s*\{",
}


def name_of_format(data: bytes) -> str | None:
    """What a file that holds no structure is, as "a DCD trajectory", if that can be told."""
    start = data[:4096]
    return next((name for name, sign in _NOT_READ.items() if re.match(sign, start, re.S)), None)


@contextmanager
def _reading(format: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except MemoryError:
        raise
    except Exception as error:  # biotite and msgpack have many kinds
        raise ValueError(f"as {format}: {error}") from error


def binary_cif_document(data: bytes) -> gemmi.cif.Document:
    """The same categories as text. Raises ValueError for damage."""
    from biotite.structure.io.pdbx import BinaryCIFFile

    document = gemmi.cif.Document()
    with _reading("BinaryCIF"):
        for name, categories in BinaryCIFFile.read(io.BytesIO(data)).items():
            block = document.add_new_block(name)
            for title, category in categories.items():
                columns = {tag: _cif_values(each.as_array(str)) for tag, each in category.items()}
                block.set_mmcif_category(f"_{title}", columns, raw=True)
    return document


def _cif_values(column: np.ndarray) -> list[str]:
    values = column.tolist()
    quoted = {text: gemmi.cif.quote(text) for text in set(values)} | {".": ".", "?": "?"}
    return [quoted[text] for text in values]


def parse_gro(text: bytes) -> gemmi.Structure:
    """Every frame, in Å, in the first frame's box. Raises ValueError for damage."""
    from biotite.structure import unitcell_from_vectors
    from biotite.structure.io.gro import GROFile

    with _reading("a GROMACS .gro file"):
        frames = GROFile.read(io.StringIO(text.decode())).get_structure()
        crystal = None
        if frames.box is not None:
            cell = unitcell_from_vectors(frames.box[0])
            crystal = Crystal((*cell[:3], *np.degrees(cell[3:])), "P 1")
    blank = [""] * frames.array_length()
    models = [
        to_structure(
            AtomTable(
                chain=blank,
                segment=blank,
                number=frames.res_id,
                insertion=blank,
                residue_name=frames.res_name,
                name=frames.atom_name,
                altloc=blank,
                occupancy=[1.0] * len(blank),
                xyz=xyz,
                crystal=crystal,
            )
        )
        for xyz in frames.coord
    ]
    for model in models[1:]:
        models[0].add_model(model[0])
    models[0].renumber_models()
    return models[0]
