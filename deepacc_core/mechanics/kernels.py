"""Compiled vector arithmetic. Vectors are tuples, to stay in registers."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numpy.typing import NDArray

from ..support import compiling

Array = NDArray[Any]
Vector = tuple[float, float, float]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    """Compile with numba. Avoid array expressions: each adds a second to the first run."""
    return cast(_Function, compiling.compiled(function, fastmath=True, error_model="numpy"))


@compiled
def point(x: Array, atom: int) -> Vector:
    return x[atom, 0], x[atom, 1], x[atom, 2]


@compiled
def combined(p: float, u: Vector, q: float, v: Vector) -> Vector:
    return p * u[0] + q * v[0], p * u[1] + q * v[1], p * u[2] + q * v[2]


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
def bond_frame(x: Array, a: int, b: int, c: int) -> tuple[Vector, Vector, Vector]:
    """Unit vectors: along b-c; across it, toward a; and the normal of the three atoms' plane."""
    axis = normalised(between(x, b, c))
    normal = normalised(cross(between(x, a, b), axis))
    return axis, cross(normal, axis), normal
