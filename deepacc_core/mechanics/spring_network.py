"""Minimisation and dynamics of atom positions, preconditioned by the covalent geometry.

Bonds are a thousand times stiffer than the motions that refinement is after, and plain L-BFGS
spends most of its steps learning so. Told in advance, it needs a few times fewer.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import count

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from . import lbfgs
from .kernels import between, compiled, dot

Points = NDArray[np.float64]
Energy = Callable[[Points], tuple[float, Points]]

# Spring constants in energy units per Å², for atoms one and two bonds apart.
ALONG = (300.0, 45.0)
ACROSS = (18.0, 4.0)
UNBONDED = 0.8
LONGEST_STEP = 0.5  # Å
HISTORY = 16
REFRESH_STEPS = 5  # the springs turn with their atoms
TEMPERATURE, TIME_STEP, FRICTION, HARDEST_KICK = 0.23, 0.41, 0.05, 6.0


@compiled
def _banded_hessian(
    xyz: Points, pairs: NDArray[np.int64], springs: Points, place: NDArray[np.int64], rows: int
) -> Points:
    """The lower band of the springs' Hessian. `place` is each atom's rank, or -1 if it is fixed."""
    band = np.zeros((3 * (place.max() + 1), rows))
    for pair in range(len(pairs)):
        first, second = pairs[pair, 0], pairs[pair, 1]
        low, high = min(place[first], place[second]), max(place[first], place[second])
        bond = between(xyz, first, second)
        along = springs[pair, 0] / (dot(bond, bond) + 1e-9)
        for a in range(3):
            for b in range(3):
                value = along * bond[a] * bond[b] + springs[pair, 1] * (a == b)
                if a >= b:
                    band[3 * high + b, a - b] += value
                if low >= 0:
                    band[3 * low + b, 3 * (high - low) + a - b] -= value
                    if a >= b:
                        band[3 * low + b, a - b] += value
    return band.T


class SpringNetwork:
    """Moves the `movable` atoms of one molecule. `tethers` are the springs that hold each atom."""

    def __init__(self, bonds: NDArray[np.int64], movable: NDArray[np.bool_], tethers: Points):
        size = len(movable)
        bonded = sparse.csr_matrix((np.ones(len(bonds)), tuple(bonds.T)), (size, size))
        bonded += bonded.T
        angled = bonded @ bonded
        pairs = [np.column_stack(sparse.triu(graph, 1).nonzero()) for graph in (bonded, angled)]
        pairs = [found[movable[found].any(1)] for found in pairs]
        self.pairs = np.concatenate(pairs).astype(np.int64)
        self.springs = np.repeat(np.column_stack([ALONG, ACROSS]), list(map(len, pairs)), axis=0)

        free = np.flatnonzero(movable)
        narrow = sparse.csgraph.reverse_cuthill_mckee((bonded + angled)[free][:, free], True)
        self.atoms = free[narrow]
        self.place = np.full(size, -1)
        self.place[self.atoms] = np.arange(len(free))
        ranks = self.place[self.pairs]
        self.rows = 3 * int(np.ptp(ranks[(ranks >= 0).all(1)], axis=1).max(initial=0) + 1)
        self.diagonal = np.repeat(UNBONDED + 2 * tethers[self.atoms], 3)

    def _factor(self, xyz: Points) -> Points:
        band = _banded_hessian(xyz, self.pairs, self.springs, self.place, self.rows)
        band[0] += self.diagonal
        return linalg.cholesky_banded(band, overwrite_ab=True, lower=True, check_finite=False)

    def minimise(self, objective: Energy, xyz: Points, evaluations: int) -> Points:
        """Return the lowest point found within that many calls of the objective."""
        xyz, calls, factor = xyz.copy(), count(), np.zeros(0)

        def evaluate(flat: Points) -> tuple[Points, Points]:
            xyz[self.atoms] = flat.reshape(-1, 3)
            energy, gradient = objective(xyz)
            return np.array([energy]), gradient[self.atoms].reshape(1, -1)

        def precondition(flat: Points, vectors: Points) -> Points:
            nonlocal factor
            if next(calls) % REFRESH_STEPS == 0:
                xyz[self.atoms] = flat.reshape(-1, 3)
                factor = self._factor(xyz)
            solved = linalg.cho_solve_banded((factor, True), vectors[:, 0].T, check_finite=False)
            return solved.T[:, None]

        start = xyz[self.atoms].reshape(1, -1)
        found = lbfgs.minimise(evaluate, start, evaluations, LONGEST_STEP, precondition, HISTORY)
        xyz[self.atoms] = found.reshape(-1, 3)
        return xyz

    def langevin(
        self, objective: Energy, xyz: Points, steps: int, random: np.random.Generator
    ) -> tuple[Points, Points]:
        """Run Langevin dynamics. Returns the mean positions and the last ones, (atoms, 3) in Å.

        The springs serve as masses, which slows bond vibration and so allows long steps.
        """
        xyz, total = xyz.copy(), np.zeros_like(xyz)
        velocity = random.normal(0, TEMPERATURE**0.5, self.diagonal.shape)
        noise = (TEMPERATURE * (1 - (1 - FRICTION) ** 2)) ** 0.5
        for _ in range(steps):
            gradient, factor = objective(xyz)[1][self.atoms].ravel(), self._factor(xyz)
            kick = linalg.lapack.dtbtrs(factor, gradient, uplo="L")[0]
            velocity -= TIME_STEP * np.clip(kick, -HARDEST_KICK, HARDEST_KICK)
            velocity = (1 - FRICTION) * velocity + random.normal(0, noise, velocity.shape)
            move = linalg.lapack.dtbtrs(factor, velocity, uplo="L", trans="T")[0]
            xyz[self.atoms] += TIME_STEP * move.reshape(-1, 3)
            total += xyz
        return total / steps, xyz
