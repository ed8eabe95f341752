"""L-BFGS on a batch of independent problems, with a cap on each step.

scipy's has no such cap, and its first steps out of a clash turn a protein inside out.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from .kernels import Array, compiled

Objective = Callable[[Array], tuple[Array, Array]]
"""From points (problems, n) to their energies (problems) and gradients (problems, n)."""
Preconditioner = Callable[[Array, Array], Array]
"""From points and vectors (2, problems, n) to a guess at the inverse Hessian times each vector."""

BACKTRACKING = 0.3


@compiled
def _inner(u: Array, v: Array) -> float:
    total = 0.0
    for i in range(len(u)):
        total += u[i] * v[i]
    return total


@compiled
def _add(u: Array, scale: float, v: Array) -> None:
    for i in range(len(u)):
        u[i] += scale * v[i]


@compiled
def _first_loop(vectors: Array, history: Array, counts: Array, factors: Array) -> None:
    """Newest first. `history` holds a ring of steps and of changes in the gradient."""
    memory = history.shape[2]
    for row in range(len(counts)):
        for back in range(min(counts[row], memory)):
            k = (counts[row] - 1 - back) % memory
            factors[1, row, k] = _inner(history[0, row, k], vectors[0, row]) / factors[0, row, k]
            _add(vectors[0, row], -factors[1, row, k], history[1, row, k])
            if back == 0:
                _add(vectors[1, row], 1.0, history[1, row, k])


@compiled
def _second_loop(
    vectors: Array, history: Array, counts: Array, factors: Array, shares: Array, longest: float
) -> None:
    """Turn `vectors[0]` into the steps: capped, and shortened to `shares` where one failed."""
    memory = history.shape[2]
    for row in range(len(counts)):
        step = vectors[0, row]
        if counts[row]:
            k = (counts[row] - 1) % memory
            _add(step, factors[0, row, k] / _inner(history[1, row, k], vectors[1, row]) - 1, step)
        for back in range(min(counts[row], memory) - 1, -1, -1):
            k = (counts[row] - 1 - back) % memory
            share = factors[1, row, k] - _inner(history[1, row, k], step) / factors[0, row, k]
            _add(step, share, history[0, row, k])
        largest = longest
        for value in step:
            largest = max(largest, abs(value))
        _add(step, shares[row] * longest / largest - 1, step)


@compiled
def _accept(
    better: Array, x: Array, step: Array, gradient: Array, new_gradient: Array, history: Array,
    counts: Array, factors: Array,
) -> None:  # fmt: skip
    for row in range(len(counts)):
        if not better[row]:
            continue
        curvature = _inner(step[row], new_gradient[row]) - _inner(step[row], gradient[row])
        if curvature > 1e-10:
            k = counts[row] % history.shape[2]
            for i in range(x.shape[1]):
                history[0, row, k, i] = step[row, i]
                history[1, row, k, i] = new_gradient[row, i] - gradient[row, i]
            factors[0, row, k] = curvature
            counts[row] += 1
        for i in range(x.shape[1]):
            x[row, i] += step[row, i]
            gradient[row, i] = new_gradient[row, i]


def diagonal(compliance: float | Array) -> Preconditioner:
    """A preconditioner from each variable's inverse stiffness."""
    return lambda _, vectors: vectors * compliance


def minimise(
    objective: Objective,
    x: Array,
    evaluations: int,
    longest: float,
    precondition: Preconditioner,
    memory: int = 8,
) -> Array:
    """Return the lowest points (problems, n) found within that many calls of the objective.

    No variable moves more than `longest` in one step. The last call need not be at the result.
    """
    x = np.array(x, float)
    energy, gradient = objective(x)
    history, factors = np.empty((2, len(x), memory, x.shape[1])), np.empty((2, len(x), memory))
    counts, shares = np.zeros(len(x), np.int64), np.ones(len(x))
    for _ in range(evaluations - 1):
        vectors = np.zeros((2, *x.shape))
        vectors[0] -= gradient
        _first_loop(vectors, history, counts, factors)
        vectors = np.ascontiguousarray(precondition(x, vectors))
        _second_loop(vectors, history, counts, factors, shares, longest)
        new_energy, new_gradient = objective(x + vectors[0])
        better = new_energy < energy
        _accept(better, x, vectors[0], gradient, new_gradient, history, counts, factors)
        energy = np.where(better, new_energy, energy)
        shares = np.where(better, 1.0, shares * BACKTRACKING)
        if shares.max() < 1e-4:
            break
    return x
