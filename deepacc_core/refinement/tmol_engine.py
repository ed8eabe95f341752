"""The default engine: repacking, minimisation and a little dynamics in Rosetta's energy."""

from __future__ import annotations

import threading

import numpy as np
from scipy.spatial import cKDTree

from ..amino_acids import CA, CB
from ..mechanics.kernels import Array
from ..molecule.geometry import length
from .engines import Relaxation
from .minimiser import Minimiser
from .packing import anneal
from .restraints import restraint_energy
from .side_chains import interchangeable_slots
from .site import CLOSEST_APPROACH, Site, atoms_of, nearest_distances, neighbours_along
from .tmol_pose import Pose

SURROUNDINGS = 5.5  # Å; residues farther than this from every flexible one are left out
SETTLING_REPULSION, PACKING_REPULSION = 0.3, 0.15
WARM_ATTRACTION = 1.2  # the energy was fitted to minima, and a warm protein swells in it
FAMILIAR_BONUS = 1.5
OBSTACLE_SPRING = 15.0
MEAN_TETHER, MEAN_STEPS = 3.0, 14
EASING_TETHER, EASING_BONDING = 6.0, 2.0

# tmol keeps its weights in one shared object, and a Dask worker may have several threads.
_ONE_AT_A_TIME = threading.Lock()


class _CutOut:
    """The flexible residues and their surroundings as a pose, with the terms that tmol lacks."""

    def __init__(self, job: Relaxation) -> None:
        site, self.job = job.site, job
        near = nearest_distances(job.xyz, atoms_of(job.xyz[job.flexible]), SURROUNDINGS)
        kept = np.isfinite(near).any(1) | neighbours_along(job.flexible, site.bonded, 1)
        kept[site.disulfides[kept[site.disulfides].any(1)]] = True
        self.kept = np.flatnonzero(kept)
        joined = site.bonded & np.append(kept, True) & np.insert(kept, 0, True)
        self.pose = pose = Pose(
            "".join(site.sequence[index] for index in self.kept),
            job.xyz[kept],
            np.append(joined[self.kept], joined[self.kept[-1] + 1]),
            np.searchsorted(self.kept, site.disulfides[kept[site.disulfides].all(1)]),
        )
        self.present = pose.heavy >= 0
        self.movable = job.flexible[kept][pose.residue]
        self.movable[pose.heavy[self.present & ~job.movable[kept]]] = False
        self.movable_heavy = pose.heavy[self.present & job.movable[kept]]
        self.targets, self.tethers = pose.xyz.copy(), np.zeros(len(pose.xyz))
        self.targets[pose.heavy[self.present]] = job.targets[kept][self.present]
        self.tethers[pose.heavy[self.present]] = job.tethers[kept][self.present]
        self.betas = np.where(self.present[:, CB], pose.heavy[:, CB], pose.heavy[:, CA])
        slots = np.where([code == "G" for code in site.sequence], CA, CB)
        self.points = job.xyz[np.arange(len(kept)), slots].astype(np.float64)
        self.obstacles = cKDTree(site.obstacles)
        self.minimiser = Minimiser(pose.bonds, self.movable, self.tethers)

    def overlaps(self, points: Array) -> tuple[Array, Array, Array]:
        """For each point inside an obstacle's clearance: its index, the depth, the way out."""
        site = self.job.site
        if not len(site.obstacles):
            return np.zeros(0, int), np.zeros(0), np.zeros((0, 3))
        found = cKDTree(points).sparse_distance_matrix(
            self.obstacles, CLOSEST_APPROACH[1], output_type="ndarray"
        )
        outward = (points[found["i"]] - site.obstacles[found["j"]]) / (found["v"][:, None] + 1e-9)
        return found["i"], np.maximum(site.clearances[found["j"]] - found["v"], 0), outward

    def objective(self, xyz: Array) -> tuple[float, Array]:
        energy, gradient = self.pose.energy(xyz)
        offsets = xyz - self.targets
        gradient += 2 * self.tethers[:, None] * offsets
        energy += float(self.tethers @ np.square(offsets).sum(1))

        self.points[self.kept], pulls = xyz[self.betas], np.zeros_like(self.points)
        energy += restraint_energy(self.points, pulls, self.job.restraints, False)
        gradient[self.betas] += pulls[self.kept]

        atoms, depths, outward = self.overlaps(xyz[self.movable_heavy])
        pushes = -2 * OBSTACLE_SPRING * depths[:, None] * outward
        np.add.at(gradient, self.movable_heavy[atoms], pushes)
        return energy + OBSTACLE_SPRING * float(depths @ depths), gradient

    def minimise(
        self, xyz: Array, repulsion: float, evaluations: int, bonding: float = 1.0
    ) -> Array:
        self.pose.reweight(repulsion, bonding=bonding)
        return self.minimiser.minimise(self.objective, xyz, evaluations) if evaluations else xyz

    def repack(self, xyz: Array, random: np.random.Generator) -> Array:
        pose, job, site = self.pose, self.job, self.job.site
        # A proline's ring reaches its own backbone, and a disulfide another residue.
        free = job.flexible & [code not in "AG" for code in site.sequence]
        free &= job.moving | [code != "P" for code in site.sequence]
        free[site.disulfides] = False
        if not free.any():
            return xyz
        pose.reweight(PACKING_REPULSION)
        rotamers = pose.rotamers(xyz, free[self.kept])
        owner, chain_position = rotamers.residue, self.kept[rotamers.residue]
        within = np.where(self.present, pose.heavy - pose.first_atom[:, None], 0)
        heavy = rotamers.xyz[rotamers.first_atom[:, None] + within[owner]]

        misses = np.square(heavy - self.targets[pose.heavy[owner]]).sum(-1)
        bias = (misses * self.tethers[pose.heavy[owner]]).sum(1, where=self.present[owner])
        telling = (self.present & ~interchangeable_slots(site.sequence)[self.kept])[owner]
        moved = length(heavy - xyz[pose.heavy[owner]]) * telling
        likeness = (moved[:, CB + 1] < 0.7) + np.exp(-np.square(moved.max(1) / 1.5))
        bias -= FAMILIAR_BONUS / 2 * likeness * job.familiar[chain_position]
        rotamer, slot = np.nonzero(self.present[owner])
        atoms, depths, _ = self.overlaps(heavy[rotamer, slot])
        np.add.at(bias, rotamer[atoms], OBSTACLE_SPRING / 2 * depths**2)

        chosen = anneal(owner, rotamers.pairs, rotamers.energies, bias, random)
        shift = rotamers.first_atom[chosen] - pose.first_atom
        packed = rotamers.xyz[np.arange(len(xyz)) + shift[pose.residue]]
        return np.where(self.movable[:, None], packed, xyz)

    def shake(self, xyz: Array, steps: int, random: np.random.Generator) -> Array:
        """The middle of the basin, which is nearer the truth than whichever dimple is lowest."""
        self.pose.reweight(1.0, WARM_ATTRACTION)
        mean, last = self.minimiser.wander(self.objective, xyz, steps, random)
        self.tether(mean, MEAN_TETHER)
        return self.minimise(last, 1.0, MEAN_STEPS)

    def tether(self, targets: Array, strength: float) -> None:
        """Hold every heavy atom alike, in place of the job's tethers."""
        self.targets, self.tethers = targets, np.zeros(len(targets))
        self.tethers[self.movable_heavy] = strength
        self.minimiser = Minimiser(self.pose.bonds, self.movable, self.tethers)


def relax(job: Relaxation) -> Array:
    random, schedule = np.random.default_rng(job.seed), job.schedule
    with _ONE_AT_A_TIME:
        cut = _CutOut(job)
        xyz = cut.minimise(cut.pose.xyz, SETTLING_REPULSION, schedule.settling)
        xyz = cut.minimise(cut.repack(xyz, random), 1.0, schedule.minimising)
        if schedule.dynamics:
            xyz = cut.shake(xyz, schedule.dynamics, random)
        if schedule.easing:
            cut.tether(xyz, EASING_TETHER)
            xyz = cut.minimise(xyz, 1.0, schedule.easing, EASING_BONDING)
    relaxed = job.xyz.copy()
    relaxed[cut.kept] = np.where(cut.present[..., None], xyz[cut.pose.heavy], job.xyz[cut.kept])
    return np.where(job.movable[..., None], relaxed, job.xyz)


def energy(site: Site, xyz: Array) -> float:
    with _ONE_AT_A_TIME:
        pose = Pose(site.sequence, xyz, site.bonded, site.disulfides)
        pose.reweight(1.0)
        return pose.energy(pose.xyz)[0]
