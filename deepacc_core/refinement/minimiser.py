"""L-BFGS and dynamics on atom positions, preconditioned by the covalent geometry.

Bonds are a thousand times stiffer than the motions that refinement is after, and plain L-BFGS
spends most of its steps learning so. Told in advance, it needs a few times fewer.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from ..mechanics.kernels import between, compiled, dot

Points = NDArray[np.float64]
Objective = Callable[[Points], tuple[float, Points]]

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


class Minimiser:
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

    def minimise(self, objective: Objective, xyz: Points, evaluations: int) -> Points:
        """The lowest point found within that many calls of the objective."""

        def evaluate(points: Points) -> tuple[float, Points]:
            energy, gradient = objective(points)
            return energy, gradient[self.atoms].ravel()

        energy, gradient = evaluate(xyz)
        history: deque[tuple[Points, Points]] = deque(maxlen=HISTORY)
        step, accepted = None, 0
        for _ in range(evaluations - 1):
            if step is None:
                if accepted % REFRESH_STEPS == 0:
                    factor = self._factor(xyz)
                step = _newton_step(gradient, history, factor)
                step *= min(1, LONGEST_STEP / (np.abs(step).max() + 1e-12))
            trial = xyz.copy()
            trial[self.atoms] += step.reshape(-1, 3)
            trial_energy, trial_gradient = evaluate(trial)
            if not trial_energy < energy:
                step *= 0.3
                if np.abs(step).max() < 1e-4:
                    break
                continue
            if step @ (change := trial_gradient - gradient) > 1e-9:
                history.append((step, change))
            xyz, energy, gradient = trial, trial_energy, trial_gradient
            step, accepted = None, accepted + 1
        return xyz

    def wander(
        self, objective: Objective, xyz: Points, steps: int, random: np.random.Generator
    ) -> tuple[Points, Points]:
        """Langevin dynamics: the mean position and the last one.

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


def _newton_step(gradient: Points, history: deque[tuple[Points, Points]], factor: Points) -> Points:
    """The two-loop recursion, with the springs as the first guess at the Hessian."""

    def solve(vector: Points) -> Points:
        return linalg.cho_solve_banded((factor, True), vector, check_finite=False)

    step, shares = -gradient, []
    for move, change in reversed(history):
        shares.append(move @ step / (move @ change))
        step = step - shares[-1] * change
    step = solve(step)
    if history:
        move, change = history[-1]
        step *= move @ change / (change @ solve(change))
    for (move, change), share in zip(history, reversed(shares), strict=True):
        step += (share - change @ step / (move @ change)) * move
    return step
