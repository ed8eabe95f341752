"""Read structure files. The content decides the format, not the name."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import gemmi

from ..atoms import AtomTable, build_protein
from ..errors import DeepaccError
from ..molecule.protein import Protein
from ..support.compression import DAMAGED_ARCHIVE, content_suffix, decompressed
from ..support.files import PathLike, stem
from ..support.limits import MAX_FILE_BYTES, MAX_FILE_LINES
from . import other_formats, pdb_text
from .tables import model_table

FORMATS_READ = "PDB, mmCIF, BinaryCIF, PQR or .gro"
# The formats are ASCII, but titles and names often are not.
_ASCII = bytes(range(128)).ljust(256, b"x")
_MMCIF = re.compile(rb"\s*(?:#[^\n]*\n\s*)*data_", re.IGNORECASE)


def read_protein(path: PathLike, model: int = 1) -> Protein:
    """The protein chains of a file's `model`-th model, counted from 1."""
    return model_protein(path, read_structure(path), model)


def read_proteins(path: PathLike) -> Iterator[Protein]:
    """Every model of a file. Where there are several they are named `<stem>_model1`, and so on."""
    structure = read_structure(path)
    for number in range(1, len(structure) + 1):
        protein = model_protein(path, structure, number)
        yield (
            replace(protein, name=f"{stem(path)}_model{number}") if len(structure) > 1 else protein
        )


def model_protein(path: PathLike, structure: gemmi.Structure, model: int) -> Protein:
    """The `model`-th model of the structure that was read from `path`."""
    atoms = model_atoms(path, structure, model)
    protein = build_protein(_source(path, structure, model), atoms)
    return replace(protein, name=stem(path))


def read_atoms(path: PathLike, model: int = 1) -> AtomTable:
    """Every atom of a file's `model`-th model, counted from 1."""
    return model_atoms(path, read_structure(path), model)


def model_atoms(path: PathLike, structure: gemmi.Structure, model: int) -> AtomTable:
    """Every atom of the `model`-th model of the structure that was read from `path`."""
    if not 1 <= model <= len(structure):
        raise DeepaccError(f"{path}: there is no model {model}; the file has {len(structure)}")
    try:
        if (key := pdb_text.FAULT_OF_MODEL.format(model)) in structure.info:
            raise ValueError(f"truncated or malformed: {structure.info[key]}")
        return model_table(structure, structure[model - 1])
    except (RuntimeError, ValueError) as error:
        raise DeepaccError(f"{_source(path, structure, model)}: {error}") from error


def _source(path: PathLike, structure: gemmi.Structure, model: int) -> str:
    return f"{path}, model {model}" if len(structure) > 1 else str(path)


def read_structure(path: PathLike) -> gemmi.Structure:
    """Everything in a file, in its order. A chain id may recur: each TER starts a gemmi chain.

    The MODELs of a wwPDB assembly (`.pdb1`, `.pdb2`, ...) are joined into one.
    """
    data = _read_bytes(path)
    try:
        structure = _parse(path, data)
    except (RuntimeError, ValueError, IndexError) as error:
        cause = " ".join(re.sub(r"^(string|data):(\d+)\S*", r"line \2:", str(error)).split())
        raise DeepaccError(f"{path}: truncated or malformed: {cause}") from error
    if not any(model.count_atom_sites() for model in structure):
        found = other_formats.name_of_format(data) or "no atoms found"
        raise DeepaccError(f"{path}: {found}; expected a {FORMATS_READ} file")
    # An NMR entry's assembly file holds its conformers instead.
    is_assembly = re.fullmatch(r"\.pdb\d+", content_suffix(path))
    if is_assembly and "NMR" not in dict(structure.info).get("_exptl.method", ""):
        _join_models(path, structure)
    structure.name = stem(path)
    return structure


def _parse(path: PathLike, data: bytes) -> gemmi.Structure:
    if other_formats.BINARY_CIF.match(data):
        return _from_cif(other_formats.binary_cif_document(data))
    text = data.removeprefix(codecs.BOM_UTF8).translate(_ASCII)
    if not text or text.isspace():
        raise DeepaccError(f"{path}: the file is empty")
    if b"\0" in text:
        found = other_formats.name_of_format(data) or "a binary file"
        raise DeepaccError(f"{path}: {found}; expected a {FORMATS_READ} file")
    if b"\x1b[" in text:  # a coloured ATOM line would be passed over
        raise DeepaccError(f"{path}: it holds a terminal's colour codes; save it without them")
    if max(text.count(b"\n"), text.count(b"\r")) > MAX_FILE_LINES:
        raise DeepaccError(f"{path}: past the limit of {MAX_FILE_LINES:,} lines in a file")
    if _MMCIF.match(text):
        return _from_cif(gemmi.cif.read_string(text))
    if other_formats.GRO.match(text):
        return other_formats.parse_gro(text)
    return pdb_text.parse(text, pqr=content_suffix(path) == ".pqr")


def _join_models(path: PathLike, structure: gemmi.Structure) -> None:
    """Chain A of the second model becomes A2."""
    for number in range(2, len(structure) + 1):
        model_atoms(path, structure, number)  # raises for damage
        for chain in structure[number - 1]:
            chain.name += str(number)
            structure[0].add_chain(chain)
    del structure[1:]


def _read_bytes(path: PathLike) -> bytes:
    chunks, size = [], 0
    try:
        with Path(path).open("rb") as file:
            source = decompressed(file)
            while chunk := source.read(2**22):
                chunks.append(chunk)
                size += len(chunk)
                if size > MAX_FILE_BYTES:
                    limit = MAX_FILE_BYTES // 2**20
                    raise DeepaccError(f"{path}: past the limit of {limit} MB of text in a file")
    except DAMAGED_ARCHIVE as error:
        raise DeepaccError(f"{path}: truncated or damaged compressed data") from error
    except OSError as error:
        raise DeepaccError(f"{path}: {error.strerror or error}") from error
    return b"".join(chunks)


def _from_cif(document: gemmi.cif.Document) -> gemmi.Structure:
    for block in document:
        if loop := block.find_loop("_atom_site.Cartn_x").get_loop():
            # Modelling programs leave these out, and without them gemmi finds no atoms.
            for tag in ("label_alt_id", "label_asym_id", "type_symbol"):
                if not block.find_loop(f"_atom_site.{tag}"):
                    loop.add_columns([f"_atom_site.{tag}"], ".")
            return gemmi.make_structure_from_block(block)
    return gemmi.Structure()
