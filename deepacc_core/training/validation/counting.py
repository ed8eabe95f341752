"""Derive validation/reference.npz from crystal structures.

    python -m deepacc_core.training.validation.counting CRYSTALS RAMA8000_TABLES_H -o FILE

CRYSTALS holds <target>/native.pdb and info.json. The Ramachandran contours are not counted: they
are MolProbity's Top8000 grids, read from cctbx's mmtbx/validation/ramachandran/rama8000_tables.h.
"""

from __future__ import annotations

import argparse
import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.sparse.csgraph import shortest_path

from ...amino_acids import ALPHABET, ATOM_NAMES, ATOM_SLOTS, CA, CB
from ...molecule.geometry import CHI_COUNTS, Floats, angle, length, residue_frames
from ...molecule.protein import Protein
from ...structure import read_protein
from ...support.files import atomic_path
from ...validation.covalent import with_next_atoms
from ...validation.reference import CHI_LEVELS, Indices, Reference
from ...validation.subject import Subject
from ...validation.torsions import chi_log_densities

COARSEST = 1.6  # Å
LONGEST_BOND = 1.95  # Å
BOND_TERMS, ANGLE_TERMS = 17, 23
# No tighter than the restraints that refinement programs use.
LEAST_BOND_SPREAD, LEAST_ANGLE_SPREAD = 0.02, 2.0
CHI_BINS = 60
CHI_BLURS = ((1.0, 1.1), (0.02, 3.0), (0.0003, 9.0))  # weight, and width in bins
ROTAMER_RADIUS, LEAST_ROTAMER_SHARE, MOST_ROTAMERS = 0.6, 0.005, 30  # Å; of the type; for a type
_SYMMETRIC_END = "DEFY"  # half a turn of the last torsion only renames atoms


def crystal_files(folder: Path, coarsest: float) -> Iterator[Path]:
    """The X-ray structures of a training folder, at this resolution in Å or better."""
    for path in sorted(folder.glob("*/info.json")):
        info = json.loads(path.read_text())
        if info.get("method") == "X-ray" and (info.get("resolution") or np.inf) <= coarsest:
            yield path.with_name("native.pdb")


def read_ramachandran(header: Path) -> Floats:
    """(6, 180, 180), in the order of the classes of `validation.torsions`."""
    tables = re.findall(r"linear_table_\w+\[\] = \{(.*?)\}", header.read_text(), re.DOTALL)
    return np.array([table.replace(",", " ").split() for table in tables], float).reshape(
        6, 180, 180
    )


def _terms(
    xyz: Floats,
    terms: Sequence[Sequence[int]],
    count: int,
    measure: Callable[..., Floats],
    least: float,
) -> tuple[Indices, Floats]:
    """The terms' slots, and their medians and robust spreads; both padded to `count` rows."""
    slots, ideals = np.zeros((count, len(terms[0])), np.int64), np.full((count, 2), np.nan)
    for row, term in enumerate(terms):
        low, middle, high = np.nanquantile(measure(*(xyz[:, s] for s in term)), [0.025, 0.5, 0.975])
        slots[row], ideals[row] = term, (middle, max((high - low) / 3.92, least))
    return slots, ideals


def _covalent(code: str, xyz: Floats) -> tuple[Any, ...]:
    """The first five tables of `Reference`, for one residue type."""
    present = [*range(len(ATOM_NAMES[code])), ATOM_SLOTS, ATOM_SLOTS + 1]
    bonded = np.zeros((ATOM_SLOTS + 2,) * 2, bool)
    for a, b in combinations(present, 2):
        bonded[a, b] = bonded[b, a] = np.nanmedian(length(xyz[:, a] - xyz[:, b])) < LONGEST_BOND
    bonds = [(a, b) for a, b in np.argwhere(np.triu(bonded)).tolist() if a < ATOM_SLOTS]
    angles = [
        (a, b, c) for b in present for a, c in combinations(np.flatnonzero(bonded[b]).tolist(), 2)
    ]
    return (
        *_terms(xyz, bonds, BOND_TERMS, lambda a, b: length(a - b), LEAST_BOND_SPREAD),
        *_terms(xyz, angles, ANGLE_TERMS, lambda *abc: np.degrees(angle(*abc)), LEAST_ANGLE_SPREAD),
        np.minimum(shortest_path(bonded[:ATOM_SLOTS, :ATOM_SLOTS]), 99).astype(np.int64),
    )


def _chi_tables(kind: int, chi: Floats) -> tuple[Floats, Floats]:
    count, tables = CHI_COUNTS[kind], np.zeros((3, CHI_BINS, CHI_BINS))
    if count == 0:
        return tables, np.zeros(len(CHI_LEVELS))
    chi = np.nan_to_num(chi[~np.isnan(chi[:, :count]).any(1)])
    if ALPHABET[kind] in _SYMMETRIC_END:
        chi = np.concatenate([chi, chi + np.pi * (np.arange(4) == count - 1)])
    cells = ((chi + np.pi) / (2 * np.pi) * CHI_BINS).astype(int) % CHI_BINS
    for step in range(max(count - 1, 1)):
        counts = np.zeros((CHI_BINS, CHI_BINS))
        np.add.at(counts, (cells[:, step], cells[:, step + 1]), 1)
        density = np.sum([w * gaussian_filter(counts, b, mode="wrap") for w, b in CHI_BLURS], 0)
        tables[step] = np.log(density / density.sum(1 if step else None, keepdims=True) + 1e-12)
    every_type = np.broadcast_to(tables, (kind + 1, *tables.shape))
    densities = chi_log_densities(every_type, np.full(len(chi), kind), chi)
    return tables, np.quantile(densities, CHI_LEVELS)


def _rotamers(code: str, xyz: Floats) -> Floats:
    """Real side chains in their residues' frames, each the centre of a crowd; commonest first."""
    count = len(ATOM_NAMES[code])
    xyz = xyz[~np.isnan(xyz[:, :count]).any((1, 2)), :ATOM_SLOTS]
    xyz = xyz[:: max(len(xyz) // 1500, 1)]
    local = (xyz - xyz[:, CA, None]) @ residue_frames(xyz).swapaxes(1, 2)
    flat = local[:, CB:count].reshape(len(local), 3 * (count - CB))
    norms = (flat**2).sum(1)
    squares = (norms[:, None] + norms - 2 * flat @ flat.T) / max(count - CB - 1, 1)
    near, nearer = squares < ROTAMER_RADIUS**2, np.exp(-np.minimum(squares, 3) * 10)
    free = np.ones(len(local), bool)
    chosen: list[np.intp] = []
    while len(chosen) < MOST_ROTAMERS:
        centre = (nearer @ free).argmax()
        if near[centre, free].sum() < LEAST_ROTAMER_SHARE * len(local):
            break
        chosen.append(centre)
        free &= ~near[centre]
    return local[chosen]


def count_reference(proteins: Sequence[Protein], ramachandran: Floats) -> Reference:
    """`proteins` must hold every residue type. An unknown residue is given alanine's geometry."""
    subjects = [Subject(protein) for protein in proteins]
    xyz = np.concatenate([with_next_atoms(subject) for subject in subjects])
    types = np.concatenate([subject.types for subject in subjects])
    chi = np.concatenate([subject.chi for subject in subjects])
    rows, rotamers = [], []
    for kind, code in enumerate(ALPHABET):
        chosen = types == kind
        rows.append((*_covalent(code, xyz[chosen]), *_chi_tables(kind, chi[chosen])))
        rotamers.append(_rotamers(code, xyz[chosen]))
    tables = [np.array(column) for column in zip(*rows, rows[0], strict=True)]
    rotamer_types = np.repeat(np.arange(len(rotamers)), [len(each) for each in rotamers])
    return Reference._make(
        [*tables[:5], ramachandran, *tables[5:], rotamer_types, np.concatenate(rotamers)]
    )


def save_arrays(arrays: dict[str, Any], path: Path) -> None:
    """The inverse of `validation.reference.load_arrays`. Large tables lose all but three digits."""
    for name, array in arrays.items():
        floats = np.float16 if array.size > 50_000 else np.float32
        arrays[name] = array.astype(floats if array.dtype.kind == "f" else np.int8)
    with atomic_path(path) as temporary:
        np.savez_compressed(temporary, **arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crystals", type=Path)
    parser.add_argument("ramachandran", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()
    proteins = [read_protein(path) for path in crystal_files(args.crystals, COARSEST)]
    found = count_reference(proteins, read_ramachandran(args.ramachandran))
    save_arrays(found._asdict(), args.output)
    print(f"{len(proteins)} chains, {sum(len(each.sequence) for each in proteins)} residues")


if __name__ == "__main__":
    main()
