"""Compiled pieces of the folder and the minimiser. Vectors are tuples, to stay in registers."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Vector = tuple[float, float, float]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    return cast(_Function, numba.njit(cache=True, fastmath=True, error_model="numpy")(function))


@compiled
def between(x: Array, a: int, b: int) -> Vector:
    return x[b, 0] - x[a, 0], x[b, 1] - x[a, 1], x[b, 2] - x[a, 2]


@compiled
def dot(u: Vector, v: Vector) -> float:
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]


@compiled
def cross(u: Vector, v: Vector) -> Vector:
    return u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]


@compiled
def normalised(u: Vector) -> Vector:
    scale = 1 / math.sqrt(dot(u, u) + 1e-12)
    return u[0] * scale, u[1] * scale, u[2] * scale


@compiled
def push(x: Array, atom: int, u: Vector, scale: float) -> None:
    x[atom, 0] += scale * u[0]
    x[atom, 1] += scale * u[1]
    x[atom, 2] += scale * u[2]


@compiled
def place(
    x: Array, new: int, a: int, b: int, c: int, bond: float, angle: float, torsion: float
) -> None:
    """Put atom `new` on c, at that angle to b and that torsion to a."""
    axis = normalised(between(x, b, c))
    normal = normalised(cross(between(x, a, b), axis))
    x[new, 0], x[new, 1], x[new, 2] = x[c, 0], x[c, 1], x[c, 2]
    sideways = bond * math.sin(angle)
    push(x, new, axis, -bond * math.cos(angle))
    push(x, new, cross(normal, axis), sideways * math.cos(torsion))
    push(x, new, normal, sideways * math.sin(torsion))


@compiled
def restrain_distances(x: Array, gradient: Array, pairs: Array, wells: Array) -> float:
    """Rows of `wells` are (distance, weight, width): harmonic within the width, linear beyond."""
    energy = 0.0
    for k in range(len(pairs)):
        u = between(x, pairs[k, 0], pairs[k, 1])
        distance = math.sqrt(dot(u, u) + 1e-12)
        miss = (distance - wells[k, 0]) / wells[k, 2]
        root = math.sqrt(1 + miss * miss)
        energy += wells[k, 1] * (root - 1)
        slope = wells[k, 1] * miss / (root * wells[k, 2] * distance)
        push(gradient, pairs[k, 1], u, slope)
        push(gradient, pairs[k, 0], u, -slope)
    return energy


@compiled
def _descent(gradient: Array, steps: Array, changes: Array, count: int) -> Array:
    """The L-BFGS direction from the last `count` steps, which are stored in a ring."""
    direction, memory = -gradient, len(steps)
    order = [(count - 1 - back) % memory for back in range(min(count, memory))]
    shares, curvatures = np.empty(memory), np.empty(memory)
    for k in order:
        curvatures[k] = steps[k] @ changes[k]
        share = shares[k] = steps[k] @ direction / curvatures[k]
        for i in range(len(direction)):
            direction[i] -= share * changes[k, i]
    direction *= curvatures[order[0]] / (changes[order[0]] @ changes[order[0]])
    for k in order[::-1]:
        share = shares[k] - changes[k] @ direction / curvatures[k]
        for i in range(len(direction)):
            direction[i] += share * steps[k, i]
    return direction


def descend(
    evaluate: Callable[[Array], tuple[float, Array]], x: Array, iterations: int, longest: float
) -> Array:
    """L-BFGS in which no variable moves more than `longest` a step.

    scipy's has no such cap, and its first steps out of a clash turn a protein inside out.
    """
    steps, changes, count = np.empty((6, len(x))), np.empty((6, len(x))), 0
    energy, gradient = evaluate(x)
    for _ in range(iterations):
        step = _descent(gradient, steps, changes, count) if count else -1e-3 * gradient
        step *= min(1, longest / (np.abs(step).max() + 1e-12))
        for _ in range(8):
            new_energy, new_gradient = evaluate(x + step)
            if new_energy < energy:
                break
            step *= 0.3
        else:
            break
        change = new_gradient - gradient
        if step @ change > 1e-12:
            steps[count % len(steps)], changes[count % len(steps)] = step, change
            count += 1
        x, energy, gradient = x + step, new_energy, new_gradient
    return x
