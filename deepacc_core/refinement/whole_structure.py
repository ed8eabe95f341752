"""Between the chain that is refined and the table of all atoms that it came from."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import gemmi
import numpy as np

from ..amino_acids import ATOM_NAMES, CA, C, O
from ..atoms import AtomTable, assemble, protein_atoms
from ..mechanics.kernels import Array
from ..molecule.geometry import residue_frames
from ..molecule.protein import Protein, consecutive_slices
from ..molecule.residue_names import SLOTS, TERMINAL_OXYGENS, WATERS
from ..structure import read_atoms
from ..support.files import PathLike, stem
from .site import Mask, Site, Surroundings, make_site

_SELENIUM_RESIDUES = ("MSE", "SEC")


class WholeStructure:
    """A protein among its ligands and waters. `xyz` (all residues, 14, 3) takes the changes."""

    def __init__(self, source: PathLike | AtomTable | Protein) -> None:
        if isinstance(source, Protein):
            self.protein, self.atoms = source, protein_atoms(source)
            xyz = np.concatenate([chain.xyz for chain in source.chains])
            self.owner, self.slot = np.nonzero(~np.isnan(xyz[..., 0]))
        else:
            self.atoms = source if isinstance(source, AtomTable) else read_atoms(source)
            name = "model" if isinstance(source, AtomTable) else stem(source)
            self.protein, self.owner, self.slot = assemble(name, self.atoms)
        chains = self.protein.chains
        self.slices = consecutive_slices(map(len, chains))
        self.sequence = "".join(chain.sequence for chain in chains)
        self.start = np.concatenate([chain.xyz for chain in chains])
        self.xyz = self.start.copy()
        self.elements = self._elements()
        metals = [name for name in set(self.elements.tolist()) if gemmi.Element(name).is_metal]
        self.metal = np.isin(self.elements, metals)
        self.water = np.isin(self.atoms.residue_name, list(WATERS))
        self.heavy = ~np.isin(self.elements, ["H", "D"]) & np.isfinite(self.atoms.xyz).all(1)
        self.terminal = np.isin(self.atoms.name, list(TERMINAL_OXYGENS)) & (self.slot < 0)
        standard = [
            owner >= 0 and name in SLOTS[self.sequence[owner]]
            for owner, name in zip(self.owner, self.atoms.name, strict=True)
        ]
        self.unusual = (self.owner >= 0) & self.heavy & ~self.terminal & ~np.array(standard)

    def _elements(self) -> Array:
        """From the atom's name where the table has none. An ion is named as its residue is."""
        atoms = self.atoms
        given = atoms.element or [""] * len(atoms)
        guessed = [
            name[:2] if name == residue else name.lstrip("0123456789")[:1]
            for name, residue in zip(atoms.name, atoms.residue_name, strict=True)
        ]
        return np.array(
            [
                (own if own not in ("", "X") else guess).upper()
                for own, guess in zip(given, guessed, strict=True)
            ]
        )

    def _residues_with(self, rows: Mask) -> Mask:
        return np.isin(np.arange(len(self.xyz)), self.owner[rows])

    def surroundings(self, index: int) -> Surroundings:
        """All that is around the chain at `index`, as it now lies."""
        span, atoms = self.slices[index], self.atoms
        points = np.array(atoms.xyz, np.float64)
        points[self.slot >= 0] = self.xyz[self.owner, self.slot][self.slot >= 0]
        own = (self.owner >= span.start) & (self.owner < span.stop)
        others = (~own & self.heavy) | self.unusual
        added = self.xyz[~np.isnan(self.xyz[..., 0]) & np.isnan(self.start[..., 0])]
        inert = np.zeros(len(added), bool)
        return Surroundings(
            xyz=np.concatenate([points[others], added]),
            elements=np.append(self.elements[others], np.full(len(added), "C")),
            water=np.append(self.water[others], inert),
            metal=np.append(self.metal[others], inert),
        )

    def rows(self, index: int) -> Array:
        """The residues of the chain at `index`, in the order of their bonds, as in its site."""
        return np.arange(len(self.xyz))[self.slices[index]]

    def site(self, index: int, selected: Mask | None) -> Site:
        """`selected` is over the chain's own residues, in the file's order."""
        rows = self.rows(index)
        selenium = np.isin(self.atoms.residue_name, _SELENIUM_RESIDUES)
        return make_site(
            self.protein.chains[index],
            selected,
            self.surroundings(index),
            modified=self._residues_with(self.unusual | selenium)[rows],
            alternative=self._residues_with(np.asarray(self.atoms.altloc) != "")[rows],
        )

    def refined_protein(self) -> Protein:
        chains = zip(self.protein.chains, self.slices, strict=True)
        return replace(
            self.protein, chains=tuple(replace(chain, xyz=self.xyz[span]) for chain, span in chains)
        )

    def refined_atoms(self) -> AtomTable:
        """The table with the changes. A changed residue loses hydrogens and other conformers."""
        changed = (np.nan_to_num(self.xyz) != np.nan_to_num(self.start)).any((1, 2))
        touched = (self.owner >= 0) & changed[self.owner]
        placed, riding = touched & (self.slot >= 0), touched & self.terminal
        columns = {name: array.astype(object) for name, array in self.atoms.columns().items()}
        points = np.array(self.atoms.xyz, np.float64)
        points[placed] = self.xyz[self.owner[placed], self.slot[placed]]
        for row in np.flatnonzero(riding):
            old, new = (xyz[self.owner[row], [CA, C, O]] for xyz in (self.start, self.xyz))
            if np.isnan(old).any():
                riding[row] = False
                continue
            points[row] = (points[row] - old[1]) @ residue_frames(old).T @ residue_frames(
                new
            ) + new[1]
        columns["xyz"] = points
        alternative = touched & (columns["altloc"] != "")
        # Of a terminal oxygen's conformers, the first stands for all.
        _, firsts = np.unique(self.owner[riding], return_index=True)
        riding = np.isin(np.arange(len(riding)), np.flatnonzero(riding)[firsts])
        columns["altloc"][alternative], columns["occupancy"][alternative] = "", 1.0
        kept = np.flatnonzero(~touched | placed | riding)

        # A new atom copies its residue's Cα row, and follows the residue's last standard atom.
        owners, slots = np.nonzero(~np.isnan(self.xyz[..., 0]) & np.isnan(self.start[..., 0]))
        alpha_rows, last_rows = np.zeros((2, len(self.xyz)), int)
        alpha_rows[self.owner[self.slot == CA]] = np.flatnonzero(self.slot == CA)
        np.maximum.at(last_rows, self.owner[self.slot >= 0], np.flatnonzero(self.slot >= 0))
        new_columns = {name: array[alpha_rows[owners]] for name, array in columns.items()}
        names = [ATOM_NAMES[self.sequence[i]][slot] for i, slot in zip(owners, slots, strict=True)]
        new_columns |= {"name": np.array(names, object), "xyz": self.xyz[owners, slots]}
        new_columns["element"] = np.array([name[0] for name in names], object)
        order = np.argsort(np.concatenate([kept, last_rows[owners]]), kind="stable")
        merged: dict[str, Any] = {
            name: np.concatenate([array[kept], new_columns[name]])[order]
            for name, array in columns.items()
        }
        return replace(self.atoms, **merged)
