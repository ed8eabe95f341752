"""The default engine: repacking, minimisation and a little dynamics in Rosetta's energy."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial import cKDTree

from ...amino_acids import CA, CB, type_indices
from ...molecule.geometry import length
from ...molecule.protein import beta_carbons
from ..annealing import anneal
from ..chemistry import ABSENT, SLOTS, AtomTypes, H, atom_types
from ..kernels import Array
from ..packing import Rotamers
from ..potentials import as_term
from ..restraints import restraint_terms
from ..spring_network import SpringNetwork
from ..symmetric_atoms import interchangeable_slots
from ..terms import Term, tethers, total
from . import Relaxation, Relaxed
from .tmol_pose import Pose, library

SURROUNDINGS = 5.5  # Å; residues farther than this from every flexible one are left out
SETTLING_REPULSION, PACKING_REPULSION = 0.3, 0.15
TEMPERATURES = np.geomspace(10.0, 0.3, 60)
WARM_ATTRACTION = 1.2  # the energy was fitted to minima, and a warm protein swells in it
FAMILIAR_BONUS = 1.5
MEAN_TETHER, MEAN_STEPS = 3.0, 14
EASING_TETHER, EASING_BONDING = 6.0, 2.0

# tmol keeps its weights in one shared object, and a Dask worker may have several threads.
_ONE_AT_A_TIME = threading.Lock()


def load() -> None:
    library()


def relax(job: Relaxation, starts: Sequence[Array]) -> Iterator[Relaxed]:
    with _ONE_AT_A_TIME:
        cut = _CutOut(job, starts)
    random = np.random.default_rng(job.seed)
    for start in starts:
        with _ONE_AT_A_TIME:
            relaxed = cut.relax(start, random)
        yield relaxed


def _residues_around(job: Relaxation, starts: Sequence[Array]) -> Array:
    """The flexible residues, and those that touch them or are bonded to them in any start."""
    _, bonded, disulfides = job.topology
    present = ~np.isnan(starts[0][..., 0])
    flexible = np.concatenate([xyz[present & job.flexible[:, None]] for xyz in starts])
    apart = cKDTree(flexible).query(starts[0][present], distance_upper_bound=SURROUNDINGS)[0]
    kept = np.isin(np.arange(len(present)), np.nonzero(present)[0][np.isfinite(apart)])
    kept[1:] |= job.flexible[:-1] & bonded[1:-1]
    kept[:-1] |= job.flexible[1:] & bonded[1:-1]
    kept[disulfides[kept[disulfides].any(1)]] = True
    return kept


class _CutOut:
    """The flexible residues and their surroundings as a pose, with the terms that tmol lacks."""

    def __init__(self, job: Relaxation, starts: Sequence[Array]) -> None:
        sequence, bonded, disulfides = job.topology
        kept = _residues_around(job, starts)
        self.job, self.kept = job, np.flatnonzero(kept)
        self.sequence = "".join(sequence[index] for index in self.kept)
        joined = bonded & np.append(kept, True) & np.insert(kept, 0, True)
        self.pose = pose = Pose(
            self.sequence,
            starts[0][kept],
            np.append(joined[self.kept], joined[self.kept[-1] + 1]),
            np.searchsorted(self.kept, disulfides[kept[disulfides].all(1)]),
        )
        self.present = pose.heavy >= 0
        self.movable = job.flexible[kept][pose.residue]
        self.movable[pose.heavy[self.present & ~job.movable[kept]]] = False
        self.movable_heavy = pose.heavy[self.present & job.movable[kept]]
        self.betas = np.where(self.present[:, CB], pose.heavy[:, CB], pose.heavy[:, CA])
        atoms, active = self._atom_types(), self.movable[None]
        self.outside = [as_term(potential, atoms, active) for potential in job.potentials]
        self.restraints: list[Term] = []

    def _atom_types(self) -> AtomTypes:
        """Our own types for the pose's heavy atoms and amide hydrogens."""
        pose, ours = self.pose, atom_types(type_indices(self.sequence))
        rows = np.column_stack([pose.heavy, pose.amide_hydrogens]).ravel()
        shared = rows >= 0
        kinds, parents = np.full(len(pose.xyz), ABSENT), np.zeros(len(pose.xyz), np.int64)
        kinds[rows[shared]], parents[rows[shared]] = ours.kinds[shared], rows[ours.parents[shared]]
        return AtomTypes(kinds, parents, self.kept[pose.residue])

    def relax(self, start: Array, random: np.random.Generator) -> Relaxed:
        job, pose, schedule = self.job, self.pose, self.job.schedule
        xyz = pose.positions(start[self.kept])
        targets, strengths = xyz.copy(), np.zeros(len(xyz))
        strengths[pose.heavy[self.present]] = job.tethers[self.kept][self.present]
        if job.targets is not None:
            targets[pose.heavy[self.present]] = job.targets[self.kept][self.present]
        self.tether(targets, strengths)
        points = beta_carbons(start)
        self.restraints = restraint_terms(job.restraints, points, self.kept, self.betas, False)

        xyz = self.minimise(xyz, SETTLING_REPULSION, schedule.settling)
        if schedule.repack:
            xyz = self.repack(xyz, random)
        xyz = self.minimise(xyz, 1.0, schedule.minimising)
        if schedule.dynamics:
            xyz = self.mean_of_dynamics(xyz, schedule.dynamics, random)
        if schedule.easing:
            self.tether(xyz, EASING_TETHER)
            xyz = self.minimise(xyz, 1.0, schedule.easing, EASING_BONDING)

        pose.reweight(1.0)
        energy = pose.energy(xyz)[0] + total(self.outside, xyz[None])[0][0]
        relaxed = start.copy()
        relaxed[self.kept] = np.where(self.present[..., None], xyz[pose.heavy], start[self.kept])
        return Relaxed(np.where(job.movable[..., None], relaxed, start), float(energy))

    def tether(self, targets: Array, strengths: Array | float) -> None:
        """Hold the heavy atoms that may move, in place of any earlier tethers."""
        self.targets, self.strengths = targets, np.zeros(len(targets))
        held = self.movable_heavy
        self.strengths[held] = np.broadcast_to(strengths, len(targets))[held]
        self.tethers = tethers(held, targets[held], self.strengths[held])
        self.springs = SpringNetwork(self.pose.bonds, self.movable, self.strengths)

    def objective(self, xyz: Array) -> tuple[float, Array]:
        energy, gradient = self.pose.energy(xyz)
        more, pulls = total([self.tethers, *self.restraints, *self.outside], xyz[None])
        return energy + more[0], gradient + pulls[0]

    def minimise(
        self, xyz: Array, repulsion: float, evaluations: int, bonding: float = 1.0
    ) -> Array:
        self.pose.reweight(repulsion, bonding=max(bonding, self.job.bonding))
        return self.springs.minimise(self.objective, xyz, evaluations) if evaluations else xyz

    def mean_of_dynamics(self, xyz: Array, steps: int, random: np.random.Generator) -> Array:
        """Run Langevin dynamics, then minimise toward its mean. Returns (atoms, 3), in Å."""
        self.pose.reweight(1.0, WARM_ATTRACTION, self.job.bonding)
        mean, last = self.springs.langevin(self.objective, xyz, steps, random)
        self.tether(mean, MEAN_TETHER)
        return self.minimise(last, 1.0, MEAN_STEPS)

    def repack(self, xyz: Array, random: np.random.Generator) -> Array:
        pose, job, sequence = self.pose, self.job, self.job.topology.sequence
        # A proline's ring reaches its own backbone, and a disulfide another residue.
        free = job.flexible & [code not in "AG" for code in sequence]
        free &= job.moving | [code != "P" for code in sequence]
        free[job.topology.disulfides] = False
        if not free.any():
            return xyz
        pose.reweight(PACKING_REPULSION)
        rotamers = pose.rotamers(xyz, free[self.kept])
        owner = rotamers.residue
        within = np.where(self.present, pose.heavy - pose.first_atom[:, None], 0)
        heavy = rotamers.xyz[rotamers.first_atom[:, None] + within[owner]]

        misses = np.square(heavy - self.targets[pose.heavy[owner]]).sum(-1)
        bias = (misses * self.strengths[pose.heavy[owner]]).sum(1, where=self.present[owner])
        if job.familiar is not None:
            distinct = (self.present & ~interchangeable_slots(self.sequence))[owner]
            moved = length(heavy - xyz[pose.heavy[owner]]) * distinct
            likeness = (moved[:, CB + 1] < 0.7) + np.exp(-np.square(moved.max(1) / 1.5))
            bias -= FAMILIAR_BONUS / 2 * likeness * job.familiar[self.kept[owner]]
        padded = np.zeros((len(heavy), SLOTS, 3))
        padded[:, :H] = heavy
        ours = Rotamers(self.kept[owner], type_indices(self.sequence)[owner], padded, bias, bias)
        own = ours.within(job.potentials).energies

        chosen = anneal(ours.first, own, rotamers.pairs, rotamers.energies, TEMPERATURES, random)
        shift = rotamers.first_atom[chosen] - pose.first_atom
        packed = rotamers.xyz[np.arange(len(xyz)) + shift[pose.residue]]
        return np.where(self.movable[:, None], packed, xyz)
