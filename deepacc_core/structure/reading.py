"""Read PDB and mmCIF files. The content decides the format, not the name."""

from __future__ import annotations

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import gemmi
import numpy as np
from numpy.typing import NDArray

from ..atoms import AtomTable, build_protein
from ..errors import DeepaccError
from ..molecule.environment import Crystal
from ..molecule.protein import Protein
from ..support.compression import decompressed
from ..support.files import PathLike, stem
from ..support.limits import MAX_FILE_BYTES, MAX_FILE_LINES
from . import pdb_text

# Both formats are ASCII, but titles and names often are not.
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
    return replace(build_protein(str(path), _model_atoms(path, structure, model)), name=stem(path))


def read_atoms(path: PathLike, model: int = 1) -> AtomTable:
    """Every atom of a file's `model`-th model, counted from 1."""
    return _model_atoms(path, read_structure(path), model)


def _model_atoms(path: PathLike, structure: gemmi.Structure, model: int) -> AtomTable:
    if not 1 <= model <= len(structure):
        raise DeepaccError(f"{path}: there is no model {model}; the file has {len(structure)}")
    try:
        atoms = atom_table(structure[model - 1])
    except (RuntimeError, ValueError) as error:
        raise DeepaccError(f"{path}: {error}") from error
    crystal = Crystal(structure.cell.parameters, structure.spacegroup_hm)
    return replace(
        atoms,
        crystal=None if crystal.is_placeholder else crystal,
        experimental=_is_experimental(structure),
        seqres=_seqres(structure, structure[model - 1]) or None,
    )


def _seqres(structure: gemmi.Structure, model: gemmi.Model) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for chain in model:
        # A PDB file's entities are named after their chains.
        entity = structure.get_entity_of(chain.get_polymer()) if chain.get_polymer() else None
        if entity is None and structure.input_format == gemmi.CoorFormat.Pdb:
            entity = structure.get_entity(chain.name)
        if entity is not None and entity.full_sequence:
            found.setdefault(chain.name, list(map(gemmi.Entity.first_mon, entity.full_sequence)))
    return found


def _is_experimental(structure: gemmi.Structure) -> bool | None:
    if method := dict(structure.info).get("_exptl.method", "").upper():
        return not any(word in method for word in ("THEORETICAL", "PREDICT", "MODEL"))
    return True if structure.resolution > 0 else None


def read_structure(path: PathLike) -> gemmi.Structure:
    """Everything in a file, in its order. A chain id may recur: each TER starts a gemmi chain."""
    text = _read_bytes(path).removeprefix(codecs.BOM_UTF8).translate(_ASCII)
    if not text or text.isspace():
        raise DeepaccError(f"{path}: the file is empty")
    if b"\0" in text:
        raise DeepaccError(f"{path}: a binary or UTF-16 file, not PDB or mmCIF text")
    if max(text.count(b"\n"), text.count(b"\r")) > MAX_FILE_LINES:
        raise DeepaccError(f"{path}: past the limit of {MAX_FILE_LINES:,} lines in a file")
    try:
        structure = _parse_mmcif(text) if _MMCIF.match(text) else pdb_text.parse(text)
    except (RuntimeError, ValueError, IndexError) as error:
        cause = " ".join(re.sub(r"^(string|data):(\d+)\S*", r"line \2:", str(error)).split())
        raise DeepaccError(f"{path}: truncated or malformed: {cause}") from error
    if not any(model.count_atom_sites() for model in structure):
        raise DeepaccError(f"{path}: no atoms found; expected a PDB or mmCIF file")
    structure.name = stem(path)
    return structure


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
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DeepaccError(f"{path}: truncated or damaged gzip data") from error
    except OSError as error:
        raise DeepaccError(f"{path}: {error.strerror}") from error
    return b"".join(chunks)


def _parse_mmcif(text: bytes) -> gemmi.Structure:
    for block in gemmi.cif.read_string(text):
        if loop := block.find_loop("_atom_site.Cartn_x").get_loop():
            # Modelling programs leave these out, and without them gemmi finds no atoms.
            for tag in ("label_alt_id", "label_asym_id", "type_symbol"):
                if not block.find_loop(f"_atom_site.{tag}"):
                    loop.add_columns([f"_atom_site.{tag}"], ".")
            return gemmi.make_structure_from_block(block)
    return gemmi.Structure()


def atom_table(model: gemmi.Model) -> AtomTable:
    """Every atom of a gemmi model."""
    scratch = gemmi.Structure()
    scratch.add_model(model)
    residues, sizes = [], []
    for part, chain in enumerate(scratch[0]):
        chain_id, chain.name = chain.name, ""
        # In mmCIF the label_asym_id tells apart polymers that share a chain id.
        several = len({residue.subchain for residue in chain if residue.label_seq}) > 1
        for residue in chain:
            seqid = residue.seqid
            if seqid.num is None:
                raise ValueError(f"a {residue.name} in chain '{chain_id}' has no number")
            segment = residue.subchain if several else residue.segment
            residues.append((chain_id, segment, seqid.num, seqid.icode.strip(), residue.name, part))
            sizes.append(len(residue))
            # FlatStructure takes no name longer than seven characters.
            residue.name = residue.subchain = residue.entity_id = ""
    flat: Any = gemmi.FlatStructure(scratch)
    flat.strings_as_numbers = False
    owner = np.repeat(np.arange(len(sizes)), sizes)
    order = _file_order(owner, flat)
    columns = np.array(residues, object).reshape(-1, 6)[owner[order]].T.tolist()
    return AtomTable(
        chain=columns[0],
        segment=columns[1],
        number=columns[2],
        insertion=columns[3],
        residue_name=columns[4],
        name=_text(flat.atom_names[order]),
        altloc=_text(flat.altlocs[order].view("S1")),
        occupancy=flat.occ[order],
        xyz=flat.pos[order],
        part=columns[5],
        element=_text(flat.element_names[order]),
        hetero=flat.het_flags[order] == ord("H"),
        b_factor=flat.b_iso[order],
        charge=flat.charge[order],
    )


def _text(column: NDArray[np.bytes_]) -> list[str]:
    """Decode as Latin-1, many times faster than `astype(str)`."""
    return column.view(np.uint8).astype(np.uint32).view(f"U{column.itemsize}").tolist()


def _file_order(owner: NDArray[np.int64], flat: Any) -> NDArray[np.int64]:
    """gemmi merges residues that share a name and number; serial numbers tell them apart."""
    alpha_owners = owner[(flat.atom_names == b"CA") & (flat.altlocs == 0)]
    if (np.diff(alpha_owners) == 0).any() and len(np.unique(flat.serials)) == len(owner):
        return np.argsort(flat.serials)
    return np.arange(len(owner))
