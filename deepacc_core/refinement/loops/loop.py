"""A stretch of backbone in torsion space, hung on the residues beside it, and its coarse energy."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...amino_acids import ATOM_NAMES, CA, CB, C, N, O, type_indices
from ...mechanics.chemistry import (
    ABSENT,
    APOLAR_BEAD,
    ATOM_KINDS,
    BEAD,
    POLAR_BEAD,
    SLOTS,
    AtomTypes,
    H,
    atom_types,
    with_hydrogens,
)
from ...mechanics.contacts import Contacts
from ...mechanics.kernels import Array
from ...mechanics.packing import SIDE_CHAIN
from ...mechanics.potentials import as_term
from ...mechanics.restraints import NO_RESTRAINTS, Restraints, restraint_terms
from ...mechanics.terms import Term, ramachandran, tethers, torsion_springs, total
from ...mechanics.torsion_tree import (
    BEAD_REACH,
    OMEGA,
    PHI,
    PSI,
    AtomPlacement,
    TorsionTree,
    backbone_placements,
)
from ...molecule.geometry import backbone_torsions, dihedral, length, unit
from ...molecule.protein import beta_carbons
from ..site import Site
from ..surroundings import Mask, atoms_of, chain_atoms, loose_atoms, nearest_distances
from ..tables import force_field, tables
from .disulfides import Pair, drawn_together
from .torsion_model import TorsionModel

COARSE_TOLERANCE = 0.5  # Å
COARSE_CLOSURE = 3.0  # energy per Å² that holds the two halves together
TORSION_STIFFNESS, ANCHOR_STIFFNESS, OMEGA_STIFFNESS = 2.0, 30.0, 70.0
RAMACHANDRAN_WEIGHT, SURPRISE_WEIGHT = 0.5, 0.5
BURIED = 17  # Cβ atoms within 10 Å, the loop's apart, from which a side chain has nowhere to go
BATCH = 32
_PROLINE_CD = ATOM_NAMES["P"].index("CD")
_BEADS = dict.fromkeys("CFILMVWY", APOLAR_BEAD) | dict.fromkeys("AGP", ABSENT)


class Backbones(NamedTuple):
    """Conformations (n) of a loop."""

    torsions: Array  # (n, 3 * residues)
    xyz: Array  # (n, residues, 4, 3), anchors included
    energies: Array

    def take(self, rows: Array | slice) -> Backbones:
        return Backbones(*(column[rows] for column in self))

    def joined(self, other: Backbones) -> Backbones:
        return Backbones(*map(np.concatenate, zip(self, other, strict=True)))


class Loop:
    """The residues `window` of a site, with an anchor on each side unless the chain ends there.

    One half grows forward as far as the `pivot`, and the other backward. The first half also places
    a ghost of the residue after the pivot, which is drawn to the real one. Indices count from the
    first anchor. What `xyz` has in the window is never looked at. A `disulfide` joins one of
    its cysteines to another.
    """

    def __init__(
        self,
        site: Site,
        xyz: Array,
        window: range,
        restraints: Restraints = NO_RESTRAINTS,
        disulfide: Pair | None = None,
    ) -> None:
        self.site, self.window, self.disulfide = site, window, disulfide
        restraints = restraints.joined(drawn_together(disulfide))
        self.xyz = xyz = xyz.copy()
        xyz[window] = np.nan
        self.before, self.after = map(site.has_bond_before, (window.start, window.stop))
        self.closed = self.before and self.after
        self.span = span = np.arange(window.start - self.before, window.stop + self.after)
        self.inner = slice(int(self.before), len(span) - self.after)
        self.sequence = site.sequence[span[0] : span[-1] + 1]
        self.types = type_indices(self.sequence)
        self.pivot = (len(span) - 1) // 2 if self.closed else len(span) - 1 if self.before else -1
        self.restraints = restraints.where(np.isin(np.arange(len(xyz)), window))

        self.anchors = xyz[span[[0, -1]][[self.before, self.after]], CA]
        self.reach = 3.3 * math.ceil(len(window) / len(self.anchors)) + 8
        self.flexible = self._flexible_side_chains()
        outside = ~np.isin(np.arange(len(xyz)), span)[:, None]
        self.firm = chain_atoms(
            site.sequence, xyz, outside & ~(self.flexible[:, None] & SIDE_CHAIN)
        )
        self._set_torsions()
        self._set_atoms()

    def _flexible_side_chains(self) -> Mask:
        """Those that the loop may reach and that may give way; buried ones stay as they are."""
        site, betas = self.site, self.xyz[:, CB]
        near = np.isfinite(nearest_distances(betas, self.anchors, self.reach))
        crowd = (length(betas[near, None] - atoms_of(beta_carbons(self.xyz))) < 10).sum(1)
        near[near] = site.guessed[near] | (crowd < BURIED)
        near &= site.repackable & [code not in "AGP" for code in site.sequence]
        near[site.topology.disulfides] = False
        return near

    def _set_torsions(self) -> None:
        """What the anchors say of the torsions, and how freely each of those turns."""
        span, size = self.span, len(self.span)
        self.known = backbone_torsions(self.xyz)[span]
        for anchor in [0] * self.before + [-1] * self.after:
            self.known[anchor, PSI] = dihedral(*self.xyz[span[anchor], :CB]) - math.pi
        self.model = TorsionModel(self.sequence, self.known)
        self.stiffness = np.tile([TORSION_STIFFNESS, TORSION_STIFFNESS, OMEGA_STIFFNESS], (size, 1))
        self.stiffness[0, PSI] += ANCHOR_STIFFNESS * self.before
        self.stiffness[self.model.prolines, PHI] = ANCHOR_STIFFNESS
        # A torsion is the stiffer the more of the chain it swings.
        swung = np.abs(np.arange(size) - self.pivot - 0.5)[:, None] + 1
        self.compliance = 1 / (self.stiffness + 60 * swung**2)
        self.compliance[0, PHI] = self.compliance[-1, OMEGA] = 0
        self.compliance[-1, PSI] *= not self.after

    def _set_atoms(self) -> None:
        size = len(self.span)
        self.start = np.zeros((size + 1, SLOTS, 3))
        self.start[:size] = with_hydrogens(self.xyz)[self.span]
        kinds = np.vstack([ATOM_KINDS[self.types], np.full(SLOTS, ABSENT)])
        for i, code in enumerate(self.sequence):
            if self.span[i] in self.window or self.flexible[self.span[i]]:
                kinds[i, SIDE_CHAIN] = ABSENT
            if self.span[i] in self.window:
                kinds[i, BEAD] = _BEADS.get(code, POLAR_BEAD)
                kinds[i, _PROLINE_CD] = ATOM_KINDS[self.types[i], CB] if code == "P" else ABSENT
        self.ghosted_types = np.append(self.types, type_indices("G"))
        self.atoms = atom_types(self.ghosted_types, np.append(self.span, len(self.xyz)))
        self.atoms = self.atoms._replace(kinds=kinds.ravel())
        self.tree = TorsionTree(self.placements(coarse=True), 3 * size)
        self.active = np.isin(np.arange(kinds.size), self.tree.atoms[:, 3])

        rows = np.setdiff1d(np.flatnonzero(self.flexible), self.span)
        beads = self.xyz[rows, CA] + BEAD_REACH * unit(self.xyz[rows, CB] - self.xyz[rows, CA])
        bead_kinds = np.array([_BEADS.get(self.site.sequence[i], POLAR_BEAD) for i in rows], int)
        fixed = self.firm.joined(loose_atoms(beads, bead_kinds))
        self.potentials = self.site.potentials(self.anchors, self.reach, COARSE_TOLERANCE, fixed)

    def step(self, residue: int, forward: bool, coarse: bool = True) -> list[AtomPlacement]:
        """What one residue's torsions place. A coarse proline has its Cδ in place of a hydrogen."""
        torsions = [PHI, PSI, OMEGA] if forward else [PSI, PHI, OMEGA]
        anchor = residue == (0 if forward else len(self.span) - 1)
        placements = []
        for one in backbone_placements(residue, forward, torsions[anchor:]):
            owner, slot = divmod(one.new, SLOTS)
            rebuilt = self.inner.start <= owner < self.inner.stop
            if slot == H and coarse and rebuilt and self.sequence[owner] == "P":
                one = one._replace(new=owner * SLOTS + _PROLINE_CD, bond=1.47, angle=1.96)
            if coarse or slot != BEAD:
                placements.append(one)
        return placements

    def placements(self, coarse: bool) -> list[AtomPlacement]:
        """The whole backbone: the forward half, its ghost, and the backward half."""
        size, cut = len(self.span), (self.pivot + 1) * SLOTS
        forward = [one for i in range(self.pivot + 1) for one in self.step(i, True, coarse)]
        backward = [
            one for i in range(size - 1, self.pivot, -1) for one in self.step(i, False, coarse)
        ]
        ghost = []
        if self.closed:
            for one in [*forward, *backbone_placements(self.pivot + 1, True, [PHI])]:
                if one.new - cut in (N, CA, C):
                    atoms = (at if at < cut else at - cut + size * SLOTS for at in one[:4])
                    ghost.append(AtomPlacement._make((*atoms, *one[4:])))
        forward = [one for one in forward if one.new < cut]
        return [*forward, *ghost, *(one for one in backward if one.new >= cut)]

    def closure(self, weight: float) -> list[Term]:
        """The spring between the ghost and its residue, if the loop has two anchors."""
        real = slice((self.pivot + 1) * SLOTS, (self.pivot + 1) * SLOTS + O)
        ghost = slice(len(self.span) * SLOTS, len(self.span) * SLOTS + O)

        def term(x: Array, gradient: Array) -> Array:
            gap = x[:, ghost] - x[:, real]
            gradient[:, ghost] += 2 * weight * gap
            gradient[:, real] -= 2 * weight * gap
            return weight * np.einsum("cax,cax->c", gap, gap)

        return [term] * self.closed

    def chain_terms(
        self, types: Array, atoms: AtomTypes, active: Array, tolerance: float, coarse: bool
    ) -> list[Term]:
        """The energy among the residues that move, the loop's first; and the restraints."""
        joined = np.arange(len(types)) < len(self.span) - 1
        inner = np.arange(len(self.span))[self.inner]
        betas = inner * SLOTS + np.where(ATOM_KINDS[self.types[inner], CB] == ABSENT, CA, CB)
        points = np.nan_to_num(beta_carbons(self.xyz))
        return [
            Contacts(types, atoms, joined, force_field(tolerance), active),
            *restraint_terms(self.restraints, points, self.span[inner], betas, coarse),
        ]

    def torsion_terms(self, torsions: Array, stiffness: Array | None = None) -> list[Term]:
        """Springs to these torsions, but to flat peptides and the anchors'; and Ramachandran's."""
        size, wanted = len(self.span), torsions.copy()
        omegas = wanted[:, OMEGA : 3 * size : 3]
        omegas[:] = math.pi * np.round(omegas / math.pi)
        if self.before:
            wanted[:, PSI] += np.angle(np.exp(1j * (self.known[0, PSI] - wanted[:, PSI])))
        residues = np.arange(1, size - (not self.after))
        maps = tables().rotamers.ramachandran[self.types[residues]]
        return [
            torsion_springs(wanted, self.stiffness.ravel() if stiffness is None else stiffness),
            ramachandran(maps, 3 * residues, RAMACHANDRAN_WEIGHT),
        ]

    def torsion_energies(self, torsions: Array) -> Array:
        """What the backbone's torsions (n, 3 * residues) cost as they stand."""
        defined = torsions.reshape(len(torsions), -1, 3).copy()
        defined[:, 0, PHI] = defined[:, -1, OMEGA] = np.nan
        strain = total(self.torsion_terms(torsions), torsions)[0]
        return strain + SURPRISE_WEIGHT * self.model.surprise(defined)

    def anchored(self, torsions: Array) -> Array:
        """The torsions (n, 3 * residues), with the one that the last anchor dictates."""
        torsions = np.nan_to_num(torsions, nan=math.pi)
        if self.after:
            torsions[:, PSI - 3] = self.known[-1, PSI]
        return torsions

    def coordinates(self, torsions: Array) -> Array:
        """The coarse atoms (n, atoms, 3)."""
        return self.tree.build(np.tile(self.start.reshape(-1, 3), (len(torsions), 1, 1)), torsions)

    def guide(self, targets: Array, weights: Array) -> Term:
        """Tethers to backbones (n, residues, 4, 3), with a weight (n, residues) for each."""
        atoms = (np.arange(len(self.span))[:, None] * SLOTS + [CA, O]).ravel()
        points = np.nan_to_num(targets[:, :, [CA, O]]).reshape(len(targets), -1, 3)
        return tethers(atoms, points, np.repeat(weights, 2, 1))

    def bent(self, torsions: Array, guides: Sequence[Term], evaluations: int) -> Array:
        """Return the torsions, closed and drawn by the guides, with no regard to clashes."""
        terms, x = [*self.closure(COARSE_CLOSURE / 3), *guides], self.coordinates(torsions)
        own = self.torsion_terms(torsions)
        return self.tree.minimise(x, torsions, terms, own, evaluations, self.compliance.ravel())

    def minimised(self, torsions: Array, evaluations: int) -> Backbones:
        """Return the conformations closed and minimised in the coarse energy."""
        size, done = len(self.span), []
        for batch in np.array_split(torsions, math.ceil(len(torsions) / (2 * BATCH)) or 1):
            x, active = self.coordinates(batch), np.tile(self.active, (len(batch), 1))
            terms = [
                *self.closure(COARSE_CLOSURE),
                *self.chain_terms(self.ghosted_types, self.atoms, active, COARSE_TOLERANCE, True),
                *(as_term(potential, self.atoms, active) for potential in self.potentials),
            ]
            own = self.torsion_terms(batch)
            batch = self.tree.minimise(x, batch, terms, own, evaluations, self.compliance.ravel())
            xyz = x.reshape(len(x), -1, SLOTS, 3)[:, :size, :CB]
            done.append((batch, xyz, total(terms, x)[0] + self.torsion_energies(batch)))
        return Backbones(*map(np.concatenate, zip(*done, strict=True)))
