"""One model against many: GDT-TS, TM-score and lDDT, compiled.

The search for a superposition is shorter than that of `comparison.superposition`, which makes it
some fifty times faster and its scores slightly lower.
"""

from __future__ import annotations

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from ..comparison.superposition import tm_scale
from ..prediction.estogram import LDDT_RADIUS

Floats = NDArray[np.float32]
SEED_SHARES = (1, 2, 4, 8)  # the whole chain, its halves, its quarters and its eighths
REFIT_SCALES = (5.0, 3.5, 2.5, 1.8)  # Å: each refit heeds only residues about this close
S_SCALE = 3.9  # Å; ModFOLDclust's d0
ONE, ZERO = np.float32(1), np.float32(0)

compiled = numba.njit(cache=True, fastmath=True, error_model="numpy")


class Similarity(NamedTuple):
    """Scores are out of the residues that the model and each reference share, and 0 for none."""

    shared: Floats  # (references, L): 1 or 0
    gdt_ts: Floats  # (references)
    tm_score: Floats
    s_score: Floats  # (references, L)
    lddt: Floats  # (references, L)


class References:
    def __init__(self, points: Floats) -> None:
        """`points` is (references, 2, L, 3): Cα and Cβ, NaN where a residue is absent."""
        self.present = ~np.isnan(points[:, 0, :, 0])
        self.axes = _centred_axes(points)

    def compare(self, points: Floats) -> Similarity:
        """A model's (2, L, 3) points against every reference."""
        shared = self.present & ~np.isnan(points[0, :, 0])
        shared[shared.sum(1) < 3] = False
        scale = tm_scale(points.shape[1])
        scores = _compare(_centred_axes(points), self.axes, shared, np.float32(scale**-2))
        return Similarity(shared.astype(np.float32), *scores)


def _centred_axes(points: Floats) -> Floats:
    """x, y and z as rows, which vectorises; about the centre, which keeps float32 exact enough."""
    centred = np.nan_to_num(points - np.nanmean(points, -2, keepdims=True))
    return np.ascontiguousarray(centred.swapaxes(-1, -2), np.float32)


@compiled
def _compare(
    model: Floats, references: Floats, shared: NDArray[np.bool_], tm_factor: np.float32
) -> tuple[Floats, Floats, Floats, Floats]:
    count, size = shared.shape
    gdt_ts, tm_score = np.zeros(count, np.float32), np.zeros(count, np.float32)
    s_score, lddt = np.zeros((count, size), np.float32), np.zeros((count, size), np.float32)
    for reference in range(count):
        residues = np.flatnonzero(shared[reference])
        if len(residues):
            own, other = _picked(model, residues), _picked(references[reference], residues)
            gdt_ts[reference], tm_score[reference], squares = _search(own[0], other[0], tm_factor)
            for index, residue in enumerate(residues):
                s_score[reference, residue] = 1 / (1 + squares[index] / S_SCALE**2)
                lddt[reference, residue] = _residue_lddt(own[1], other[1], index)
    return gdt_ts, tm_score, s_score, lddt


@compiled
def _picked(axes: Floats, residues: NDArray[np.int64]) -> Floats:
    picked = np.empty((2, 3, len(residues)), np.float32)
    for atom in range(2):
        for axis in range(3):
            for index in range(len(residues)):
                picked[atom, axis, index] = axes[atom, axis, residues[index]]
    return picked


@compiled
def _distance(points: Floats, i: int, j: int) -> np.float32:
    x, y, z = points[0, j] - points[0, i], points[1, j] - points[1, i], points[2, j] - points[2, i]
    return np.sqrt(x * x + y * y + z * z)


@compiled
def _residue_lddt(model: Floats, reference: Floats, i: int) -> float:
    kept = partners = ZERO
    for j in range(model.shape[1]):
        true = _distance(reference, i, j)
        error = abs(_distance(model, i, j) - true)
        near = ONE if true < np.float32(LDDT_RADIUS) else ZERO
        partners += near
        for threshold in (0.5, 1.0, 2.0, 4.0):
            kept += near if error < np.float32(threshold) else ZERO
    # The residue was its own partner once.
    return (kept / 4 - 1) / np.maximum(partners - 1, 1)


@compiled
def _search(mobile: Floats, target: Floats, tm_factor: np.float32) -> tuple[float, float, Floats]:
    """GDT-TS, TM-score, and each residue's squared distance in the TM-score's superposition."""
    size = mobile.shape[1]
    weights, squares, closest = np.empty((3, size), np.float32)
    scratch, best = np.empty((3, 4, 4)), np.zeros(5, np.float32)
    for shares in SEED_SHARES:
        span = min(max(size // shares, 5), size)
        for seed in range(shares):
            start = (size - span) * seed // max(shares - 1, 1)
            for i in range(size):
                weights[i] = start <= i < start + span
            for scale in REFIT_SCALES:
                _superpose(mobile, target, weights, squares, scratch)
                if _record(squares, tm_factor, best):
                    for i in range(size):
                        closest[i] = squares[i]
                factor = np.float32(scale**-2)
                for i in range(size):
                    closeness = ONE / (ONE + squares[i] * factor)
                    weights[i] = closeness * closeness
    return (best[0] + best[1] + best[2] + best[3]) / (4 * size), best[4] / size, closest


@compiled
def _record(squares: Floats, tm_factor: np.float32, best: Floats) -> bool:
    """Keep the most residues within 1, 2, 4 and 8 Å and the best TM sum; true if that is new."""
    for cutoff in range(4):
        limit, within = np.float32(1 << 2 * cutoff), ZERO
        for i in range(len(squares)):
            within += ONE if squares[i] <= limit else ZERO
        best[cutoff] = max(best[cutoff], within)
    total = ZERO
    for i in range(len(squares)):
        total += ONE / (ONE + squares[i] * tm_factor)
    improved = total > best[4]
    best[4] = max(best[4], total)
    return improved


@compiled
def _superpose(
    x: Floats, y: Floats, weights: Floats, squares: Floats, scratch: NDArray[np.float64]
) -> None:
    """Fill `squares` with the squared distances after a weighted least-squares superposition."""
    moments, total = scratch[0], ZERO
    for i in range(len(weights)):
        total += weights[i]
    # Rows 0-2: the means of x[a] y[b] and of x[a]. Row 3: the means of y.
    for a in range(3):
        first = second = third = mean_x = mean_y = ZERO
        for i in range(len(weights)):
            weighted = weights[i] * x[a, i]
            first += weighted * y[0, i]
            second += weighted * y[1, i]
            third += weighted * y[2, i]
            mean_x += weighted
            mean_y += weights[i] * y[a, i]
        moments[a, 0], moments[a, 1], moments[a, 2] = first / total, second / total, third / total
        moments[a, 3], moments[3, a] = mean_x / total, mean_y / total
    for a in range(3):
        for b in range(3):
            moments[a, b] -= moments[a, 3] * moments[3, b]
    rotation = _rotation(moments, scratch[1], scratch[2])
    for b in range(3):
        u, v, w = np.float32(rotation[b, 0]), np.float32(rotation[b, 1]), np.float32(rotation[b, 2])
        shift = np.float32(
            moments[3, b] - u * moments[0, 3] - v * moments[1, 3] - w * moments[2, 3]
        )
        for i in range(len(weights)):
            gap = u * x[0, i] + v * x[1, i] + w * x[2, i] + shift - y[b, i]
            squares[i] = gap * gap + (squares[i] if b else ZERO)


@compiled
def _rotation(
    s: NDArray[np.float64], horn: NDArray[np.float64], spare: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The best rotation for covariance `s`, in a corner of `spare` (Horn 1987).

    The quaternion is the leading eigenvector of Horn's matrix. Shifted to be positive and squared
    again and again, the matrix tends to that vector's outer product; nothing can divide by zero.
    """
    trace, norm = s[0, 0] + s[1, 1] + s[2, 2], 1e-12
    for a in range(3):
        b, c = (a + 1) % 3, (a + 2) % 3
        horn[0, a + 1] = horn[a + 1, 0] = s[b, c] - s[c, b]
        for b in range(3):
            horn[a + 1, b + 1] = s[a, b] + s[b, a] - trace * (a == b)
            norm += s[a, b] ** 2
    horn[0, 0] = trace
    for a in range(4):
        horn[a, a] += np.sqrt(3 * norm)
    for _ in range(9):
        scale = 1 / (horn[0, 0] + horn[1, 1] + horn[2, 2] + horn[3, 3]) ** 2
        for a in range(4):
            for b in range(4):
                product = 0.0
                for c in range(4):
                    product += horn[a, c] * horn[c, b]
                spare[a, b] = product * scale
        for a in range(4):
            for b in range(4):
                horn[a, b] = spare[a, b]
    row = 0
    for a in range(1, 4):
        row = a if horn[a, a] > horn[row, row] else row
    q = horn[row]
    scale = 2 / (q[0] ** 2 + q[1] ** 2 + q[2] ** 2 + q[3] ** 2)
    for a in range(3):
        b, c = (a + 1) % 3, (a + 2) % 3
        spare[a, a] = 1 - scale * (q[b + 1] ** 2 + q[c + 1] ** 2)
        spare[b, a] = scale * (q[a + 1] * q[b + 1] + q[0] * q[c + 1])
        spare[a, b] = scale * (q[a + 1] * q[b + 1] - q[0] * q[c + 1])
    return spare
