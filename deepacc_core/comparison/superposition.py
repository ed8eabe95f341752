"""Rigid superposition, and the scores that search for the best one: GDT-TS and TM-score."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..molecule.geometry import Floats

GDT_CUTOFFS = np.array([1.0, 2.0, 4.0, 8.0])
REFIT_CUTOFFS = np.array([1.1, 2.2, 3.0, 4.4, 8.8])  # a little wider, to draw in near misses
SHORTEST_SEED = 4
SEEDS_PER_LENGTH = 24
ROUNDS = 12


def _rotations(covariances: Floats) -> Floats:
    """Kabsch: the proper rotations for covariances (..., 3, 3) of target by mobile points."""
    left, _, right = np.linalg.svd(covariances)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right


def superpose(
    mobile: Floats, target: Floats, weights: Floats | None = None
) -> tuple[Floats, Floats]:
    """The rotation and translation for which `mobile @ rotation.T + translation` fits best."""
    weights = np.ones(len(mobile)) if weights is None else np.asarray(weights, float)
    mobile_centre, target_centre = (np.average(x, 0, weights) for x in (mobile, target))
    rotation = _rotations(((target - target_centre).T * weights) @ (mobile - mobile_centre))
    return rotation, target_centre - rotation @ mobile_centre


def rmsd(mobile: Floats, target: Floats) -> float:
    """The root-mean-square distance between (L, 3) points after superposition."""
    rotation, translation = superpose(mobile, target)
    return float(np.sqrt(np.square(mobile @ rotation.T + translation - target).sum(1).mean()))


def tm_scale(length: int) -> float:
    """TM-score's d0 in Å (Zhang and Skolnick 2004)."""
    return max(1.24 * float(np.cbrt(length - 15)) - 1.8, 0.5)


def gdt_and_tm(model: Floats, reference: Floats, length: int | None = None) -> tuple[float, float]:
    """GDT-TS and TM-score, 0-1, of paired Cα atoms (L, 3), out of `length` reference residues.

    Like the programs that define them, this superposes fragments and then refits each on the
    residues that it brings close, so the scores are lower bounds.
    """
    length = length or len(model)
    fitter, scale = _Fitter(model, reference), tm_scale(length)
    squares = fitter.squared_distances(_seeds(len(model)))
    limits = REFIT_CUTOFFS**2
    squares, limits = np.repeat(squares, len(limits), 0), np.tile(limits, len(squares))
    counts, tm = np.zeros(len(GDT_CUTOFFS)), 0.0
    closest = squares[0]
    tried: set[tuple[float, bytes]] = set()
    for _ in range(ROUNDS):
        counts = np.maximum(counts, [(squares <= cutoff**2).sum(1).max() for cutoff in GDT_CUTOFFS])
        sums = (1 / (1 + squares / scale**2)).sum(1)
        if sums.max() > tm:
            tm, closest = sums.max(), squares[sums.argmax()]
        subsets = squares <= limits[:, None]
        fresh = []
        for row in np.flatnonzero(subsets.sum(1) >= 3):
            if (key := (limits[row], subsets[row].tobytes())) not in tried:
                tried.add(key)
                fresh.append(row)
        if not fresh:
            break
        squares, limits = fitter.squared_distances(subsets[fresh]), limits[fresh]
    # Least squares weighted in this way climbs the TM-score itself.
    for _ in range(ROUNDS):
        closest = fitter.squared_distances((1 + closest[None] / scale**2) ** -2)[0]
    tm = max(tm, (1 / (1 + closest / scale**2)).sum())
    return float(counts.mean() / length), float(tm / length)


def _seeds(count: int) -> NDArray[np.bool_]:
    """Masks (seeds, count) of the whole chain and of fragments of a half, a quarter, and so on."""
    sizes = {max(count >> halvings, min(SHORTEST_SEED, count)) for halvings in range(12)}
    spans = [
        (start, start + size)
        for size in sorted(sizes)
        for start in np.linspace(0, count - size, min(2 * count // size - 1, SEEDS_PER_LENGTH))
    ]
    starts, stops = np.array(spans).astype(int).T[..., None]
    return (np.arange(count) >= starts) & (np.arange(count) < stops)


class _Fitter:
    """Many weighted superpositions of the same points at once, as two matrix products."""

    def __init__(self, mobile: Floats, target: Floats) -> None:
        x, y = (points - points.mean(0, dtype=float) for points in (mobile, target))
        self.terms = np.hstack([(y[:, :, None] * x[:, None]).reshape(-1, 9), x, y])
        self.norms = (x**2 + y**2).sum(1)

    def squared_distances(self, weights: NDArray[np.bool_] | Floats) -> Floats:
        """Each pair's squared distance after each of the (fits, L) weighted superpositions."""
        means = weights @ self.terms / weights.sum(1, keepdims=True)
        products, x, y = means[:, :9].reshape(-1, 3, 3), means[:, 9:12], means[:, 12:]
        rotations = _rotations(products - y[:, :, None] * x[:, None])
        shifts = y - np.einsum("fij,fj->fi", rotations, x)
        # |Rx + t - y|² = |x|² + |y|² + |t|² + 2 (t·Rx - y·Rx - y·t)
        factors = np.hstack(
            [-rotations.reshape(-1, 9), np.einsum("fi,fij->fj", shifts, rotations), -shifts]
        )
        return self.norms + (shifts**2).sum(1, keepdims=True) + 2 * factors @ self.terms.T
