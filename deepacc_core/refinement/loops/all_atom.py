"""Side chains for a loop's backbones and their neighbours, minimised together in torsion space."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...amino_acids import ATOM_COUNTS, CB, CHI_COUNTS, HAS_SLOT, O, type_indices
from ...mechanics.chemistry import ABSENT, ATOM_KINDS, SLOTS, H, atom_types, with_hydrogens
from ...mechanics.kernels import Array
from ...mechanics.packing import SIDE_CHAIN, Rotamers, choose_rotamers, library_rotamers
from ...mechanics.potentials import CellList, FixedAtoms, as_term
from ...mechanics.terms import Term, total
from ...mechanics.torsion_tree import TorsionTree, side_chain_placements
from ..side_chains import PACKING_TOLERANCE, candidate_rotamers
from ..tables import force_field, tables
from .loop import BATCH, Backbones, Loop

TOLERANCE = 0.15  # Å; bonds and angles are rigid here
CLOSURE = 8.0  # energy per Å²
CHI_STIFFNESS, CHI_COMPLIANCE = 14.0, 1 / 60
EVALUATIONS = 20


class Models(NamedTuple):
    """All-atom conformations (n) of a loop; `atoms` (n, residues, 14, 3) has `AllAtom.residues`."""

    backbones: Backbones
    atoms: Array
    touched: Array  # (n, residues): those that the loop has moved

    def take(self, rows: Array) -> Models:
        return Models(self.backbones.take(rows), self.atoms[rows], self.touched[rows])

    def joined(self, other: Models) -> Models:
        return Models(
            self.backbones.joined(other.backbones),
            np.concatenate([self.atoms, other.atoms]),
            np.concatenate([self.touched, other.touched]),
        )


class AllAtom:
    """A loop's residues, its ghost, and then the side chains around that may give way."""

    def __init__(self, loop: Loop, random: np.random.Generator) -> None:
        site, size = loop.site, len(loop.span)
        self.loop, self.random = loop, random
        around = np.setdiff1d(np.flatnonzero(loop.flexible), loop.span)
        self.residues = np.concatenate([loop.span, [len(loop.xyz)], around])
        self.types = np.concatenate([loop.ghosted_types, type_indices(site.sequence)[around]])
        self.row_of = np.zeros(len(loop.xyz) + 1, np.int64)
        self.row_of[self.residues] = np.arange(len(self.residues))
        self.start = np.concatenate([loop.start, with_hydrogens(loop.xyz)[around]])
        kinds = ATOM_KINDS[self.types]
        kinds[size], kinds[size + 1 :, ~SIDE_CHAIN] = ABSENT, ABSENT
        self.atoms = atom_types(self.types, self.residues)._replace(kinds=kinds.ravel())
        self.potentials = site.potentials(loop.anchors, loop.reach + 3, TOLERANCE, loop.firm)
        self.rough = site.potentials(loop.anchors, loop.reach + 3, PACKING_TOLERANCE, loop.firm)

        self.neighbours = self.row_of[np.flatnonzero(loop.flexible)]  # anchors may be among them
        packed = np.concatenate([np.arange(size)[loop.inner], self.neighbours])
        placements, torsions = loop.placements(coarse=False), 3 * size
        self.backbone = TorsionTree(placements, torsions)
        for row in packed.tolist():
            placements = placements + side_chain_placements(row, self.types[row], torsions)
            torsions += CHI_COUNTS[self.types[row]]
        self.tree = TorsionTree(placements, torsions)
        self.in_loop = np.isin(np.arange(kinds.size), self.backbone.atoms[:, 3]).reshape(-1, SLOTS)
        self.in_loop[loop.inner] = True
        self._pack_without_loop()

    def _pack_without_loop(self) -> None:
        """The neighbours' rotamers, and the ones that they take when the loop is far away."""
        loop, site = self.loop, self.loop.site
        if not len(self.neighbours):
            self.rotamers = self.resting = None
            return
        rows = np.flatnonzero(loop.flexible)
        rotamers = candidate_rotamers(site.sequence, loop.xyz, rows, ~site.guessed)
        self.rotamers = rotamers = rotamers.within(self.rough).pruned()
        chosen = choose_rotamers(rotamers, force_field(PACKING_TOLERANCE), self.random)
        self.resting = np.isin(np.arange(len(rotamers.residues)), chosen)

    def relaxed(self, torsions: Array) -> Models:
        """Return models with these backbones (n, 3 * residues), packed and minimised."""
        batches = np.array_split(torsions, math.ceil(len(torsions) / BATCH))
        models = self._relax(batches[0])
        for batch in batches[1:]:
            models = models.joined(self._relax(batch))
        return models

    def _relax(self, backbones: Array) -> Models:
        loop, size = self.loop, len(self.loop.span)
        x = self.backbone.build(
            np.tile(self.start.reshape(-1, 3), (len(backbones), 1, 1)), backbones
        )
        xyz = x.reshape(len(x), -1, SLOTS, 3)
        priors, touched = self._pack(xyz, backbones)
        torsions, shapes = self.tree.measure(x)
        torsions[:, : 3 * size] = backbones
        shapes[:, : len(self.backbone.atoms)] = self.backbone.shapes
        chis = self.tree.torsions - 3 * size
        own = loop.torsion_terms(torsions, np.append(loop.stiffness, [CHI_STIFFNESS] * chis))
        compliance = np.append(loop.compliance / 2, [CHI_COMPLIANCE] * chis)
        active = (self.in_loop | (touched[..., None] & SIDE_CHAIN)).reshape(len(x), -1)
        found = self.tree.minimise(
            x, torsions, self._terms(active), own, EVALUATIONS, compliance, shapes, active
        )

        # Side chains that were left alone count too, so that all models have the same atoms.
        every = self.in_loop.copy()
        every[self.neighbours] |= SIDE_CHAIN
        energies = total(self._terms(np.tile(every.ravel(), (len(x), 1))), x)[0] + priors
        energies += CHI_STIFFNESS / 2 * np.square(found - torsions)[:, 3 * size :].sum(1)
        backbones = np.ascontiguousarray(found[:, : 3 * size])
        energies += loop.torsion_energies(backbones)
        touched[:, loop.inner] = True
        return Models(Backbones(backbones, xyz[:, :size, :CB], energies), xyz[:, :, :H], touched)

    def _terms(self, active: Array) -> list[Term]:
        return [
            *self.loop.closure(CLOSURE),
            *self.loop.chain_terms(self.types, self.atoms, active, TOLERANCE, coarse=False),
            *(as_term(potential, self.atoms, active) for potential in self.potentials),
        ]

    def _pack(self, xyz: Array, backbones: Array) -> tuple[Array, Array]:
        """Put side chains into `xyz`; return their own energies, and which the loop touches."""
        loop, count, field = self.loop, len(xyz), force_field(PACKING_TOLERANCE)
        own = library_rotamers(
            np.tile(loop.span[loop.inner], count),
            np.tile(loop.types[loop.inner], count),
            xyz[:, loop.inner].reshape(-1, SLOTS, 3),
            backbones.reshape(count, -1, 3)[:, loop.inner, :2].reshape(-1, 2),
            tables().rotamers,
        ).within(self.rough)
        each = len(own.residues) // count
        touched = np.zeros(xyz.shape[:2], bool)
        trace = xyz[:, loop.inner, O : CB + 1].reshape(count, 1, -1, 3)
        apart = np.square(xyz[:, self.neighbours, CB, None] - trace).sum(-1).min(2)
        reach = np.minimum(3 + 0.7 * ATOM_COUNTS[self.types[self.neighbours]], 9.5)
        touched[:, self.neighbours] = apart < reach**2
        firm = np.zeros(self.in_loop.shape, bool)
        firm[: len(loop.span)] = ~SIDE_CHAIN | (loop.atoms.kinds >= 0).reshape(-1, SLOTS)[:-1]
        firm[loop.inner] = ~SIDE_CHAIN

        priors = np.zeros(count)
        for row, atoms in enumerate(xyz):
            rotamers = Rotamers(*(column[row * each : (row + 1) * each] for column in own))
            if self.rotamers is not None:
                offered = self.resting | touched[row, self.row_of[self.rotamers.residues]]
                rotamers = rotamers.joined(self.rotamers.take(offered))
            cells = CellList(FixedAtoms.of(atoms.reshape(-1, 3), self.atoms, firm.ravel()), 4.0)
            rotamers = rotamers.within([cells.potential(field)]).pruned(7, 5.0)
            chosen = rotamers.take(choose_rotamers(rotamers, field, self.random))
            atoms[self.row_of[chosen.residues], CB + 1 : H] = chosen.xyz[:, CB + 1 : H]
            priors[row] = chosen.priors.sum()
        return priors, touched

    def chains(self, models: Models) -> Array:
        """Return the whole chain (n, L, 14, 3) of each model."""
        loop, found = self.loop, np.tile(self.loop.xyz, (len(models.atoms), 1, 1, 1))
        for xyz, atoms, touched in zip(found, models.atoms, models.touched, strict=True):
            atoms = np.where(HAS_SLOT[self.types, :, None], atoms, np.nan)
            xyz[self.residues[touched]] = atoms[touched]
            if loop.before and loop.site.moving[loop.span[0]]:
                xyz[loop.span[0], O] = atoms[0, O]
        return found
