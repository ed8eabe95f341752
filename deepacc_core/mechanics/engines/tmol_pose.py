"""Residues as a tmol pose: hydrogens added, Rosetta's energy, and rotamers to choose from."""

from __future__ import annotations

import contextlib
import io
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ...amino_acids import ATOM_NAMES, ATOM_SLOTS, RESIDUE_NAMES
from ..torsion_tree import riders

# One of tmol's dependencies prints advice about PDB mirrors, which nothing here uses.
with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
    import tmol
    import tmol.io
    from tmol.pack import PackerPalette, PackerTask, SetPackerTask
    from tmol.pack.rotamer import IncludeCurrentSampler, build_rotamers
    from tmol.pack.rotamer.dunbrack import (
        DunbrackChiSampler,
        create_dunbrack_sampler_from_database,
    )

CPU = torch.device("cpu")
ROTAMER_COVERAGE = 0.9  # of the library's probability; packing costs the square of the count
STAGGERED = torch.tensor([-80.0, 80.0, 180.0]).deg2rad()


class _CommonRotamers(DunbrackChiSampler):
    """The Dunbrack library without its rare rotamers, and with few hydroxyl positions."""

    def launch_rotamer_building(self, *arguments: Any, **options: Any) -> Any:
        *leading, proton_chis, proton_counts, coverage, chi_counts = arguments
        many = proton_counts > len(STAGGERED)
        proton_chis, proton_counts = proton_chis.clone(), proton_counts.clone()
        proton_chis[many, : len(STAGGERED)] = STAGGERED
        proton_counts[many] = len(STAGGERED)
        coverage = torch.full_like(coverage, ROTAMER_COVERAGE)
        return super().launch_rotamer_building(
            *leading, proton_chis, proton_counts, coverage, chi_counts, **options
        )


class _Tables(NamedTuple):
    ordering: Any
    block_types: Any
    energy: Any
    rotamers: Any
    repulsion: float
    attraction: float
    bonding: float


@cache
def library() -> _Tables:
    """tmol's tables for the twenty amino acids. They take seconds to load."""
    database = tmol.ParameterDatabase.get_default()
    energy = tmol.beta2016_score_function(CPU, database)
    resolver = create_dunbrack_sampler_from_database(database, CPU).dun_param_resolver
    return _Tables(
        tmol.io.canonical_ordering_for_atomworks(),
        tmol.io.packed_block_types_for_atomworks(CPU),
        energy,
        _CommonRotamers(resolver),
        float(energy.get_weight(tmol.ScoreType.fa_ljrep)),
        float(energy.get_weight(tmol.ScoreType.fa_ljatr)),
        float(energy.get_weight(tmol.ScoreType.cart_lengths)),
    )


class PoseRotamers(NamedTuple):
    """Every residue's alternatives, residue by residue; one for a residue that stays."""

    residue: NDArray[np.int64]
    first_atom: NDArray[np.int64]
    xyz: NDArray[np.float32]
    pairs: NDArray[np.int32]  # (2, entries), repeats to be summed; a rotamer with itself included
    energies: NDArray[np.float32]


class Pose:
    """Complete standard residues. `bonded[i]` joins i - 1 and i; at an end, it makes a terminus."""

    def __init__(
        self,
        sequence: str,
        xyz: NDArray[np.floating],
        bonded: NDArray[np.bool_],
        disulfides: NDArray[np.int64],
    ) -> None:
        ordering = library().ordering
        names = [RESIDUE_NAMES[code] for code in sequence]
        canonical = np.full((len(names), ordering.max_n_canonical_atoms, 3), np.nan, np.float32)
        for index, (code, name) in enumerate(zip(sequence, names, strict=True)):
            places = [ordering.restypes_atom_index_mapping[name][atom] for atom in ATOM_NAMES[code]]
            canonical[index, places] = xyz[index, : len(places)]
        kinds = [ordering.restype_io_equiv_classes.index(name) for name in names]
        self.stack = tmol.io.pose_stack_from_canonical_form(
            ordering,
            library().block_types,
            torch.zeros((1, len(names)), dtype=torch.int32),
            torch.tensor([kinds], dtype=torch.int32),
            torch.from_numpy(canonical)[None],
            None,
            None,
            None,
            disulfides=torch.from_numpy(np.insert(disulfides, 0, 0, axis=1)),
            res_not_connected=torch.from_numpy(~np.column_stack([bonded[:-1], bonded[1:]]))[None],
            find_additional_disulfides=False,
            find_additional_cyclic_closures=False,
            find_additional_metal_coordination=False,
        )
        self.xyz: NDArray[np.float64] = self.stack.coords[0].numpy().astype(np.float64)
        self._index_atoms(sequence, bonded)
        self._scorer = library().energy.render_whole_pose_scoring_module(self.stack)

    def _index_atoms(self, sequence: str, bonded: NDArray[np.bool_]) -> None:
        types = library().block_types.active_block_types
        blocks = [types[kind] for kind in self.stack.block_type_ind[0].tolist()]
        self.first_atom = self.stack.block_coord_offset64[0].numpy()
        self.residue = np.repeat(np.arange(len(blocks)), [block.n_atoms for block in blocks])
        self.heavy = np.full((len(blocks), ATOM_SLOTS), -1)
        self.amide_hydrogens, bonds = np.full(len(blocks), -1), []
        for index, (code, block) in enumerate(zip(sequence, blocks, strict=True)):
            places = [block.atom_to_idx[name] for name in ATOM_NAMES[code]]
            self.heavy[index, : len(places)] = self.first_atom[index] + places
            bonds.append(self.first_atom[index] + block.bond_indices)
            if "H" in block.atom_to_idx:
                self.amide_hydrogens[index] = self.first_atom[index] + block.atom_to_idx["H"]
        joined = np.flatnonzero(bonded[1:-1])
        bonds.append(np.column_stack([self.heavy[joined, 2], self.heavy[joined + 1, 0]]))
        self.bonds = np.unique(np.sort(np.concatenate(bonds)), axis=0)

    def positions(self, xyz: NDArray[np.floating]) -> NDArray[np.float64]:
        """Return all atoms (atoms, 3) of another conformation (residues, 14, 3) of the pose."""
        present = self.heavy >= 0
        tree = riders(self.bonds, np.isin(np.arange(len(self.xyz)), self.heavy))
        torsions, shapes = tree.measure(self.xyz[None])
        moved = self.xyz.copy()
        moved[self.heavy[present]] = xyz[present]
        return tree.build(moved[None], torsions, shapes)[0]

    def reweight(self, repulsion: float, attraction: float = 1.0, bonding: float = 1.0) -> None:
        """Multiply the usual weights of the van der Waals terms, and of bonds and angles."""
        energy = library().energy
        for term in (tmol.ScoreType.cart_lengths, tmol.ScoreType.cart_angles):
            energy.set_weight(term, bonding * library().bonding)
        energy.set_weight(tmol.ScoreType.fa_ljrep, repulsion * library().repulsion)
        energy.set_weight(tmol.ScoreType.fa_ljatr, attraction * library().attraction)
        self._scorer.weights.data = energy.weights_tensor().unsqueeze(1).clone()

    def energy(self, xyz: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        """The energy and its gradient."""
        with torch.enable_grad():
            points = torch.tensor(xyz[None], dtype=torch.float32, requires_grad=True)
            total = self._scorer(points).sum()
            (gradient,) = torch.autograd.grad(total, points)
        return float(total.detach()), gradient[0].numpy().astype(np.float64)

    @torch.no_grad()
    def rotamers(self, xyz: NDArray[np.float64], repacked: NDArray[np.bool_]) -> PoseRotamers:
        """Library rotamers and the present one for the `repacked` residues, with their energies."""
        self.stack.coords[0] = torch.from_numpy(xyz)
        task = PackerTask(self.stack, PackerPalette())
        # Keeping each histidine's tautomer keeps the atoms in order, and so the scorer valid.
        task.per_block_is_block_type_allowed &= task.per_block_considered_block_types_is_orig
        task.add_conformer_sampler_by_block_mask(
            library().rotamers, torch.from_numpy(repacked)[None]
        )
        task.add_conformer_sampler(IncludeCurrentSampler())
        chemistry = library().block_types.chem_db
        stack, found = build_rotamers(self.stack, SetPackerTask.from_packer_task(task), chemistry)
        scorer = library().energy.render_rotamer_scoring_module(stack, found)
        pairs, energies = scorer.forward_sparse_entries(found.coords)
        return PoseRotamers(
            found.block_ind_for_rot.numpy().astype(np.int64),
            found.coord_offset_for_rot.numpy().astype(np.int64),
            found.coords.numpy(),
            pairs[1:].numpy(),
            energies.numpy(),
        )
