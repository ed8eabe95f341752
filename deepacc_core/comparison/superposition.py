"""Rigid superposition, and the scores that search for the best one: GDT-TS and TM-score."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..molecule.geometry import Floats

GDT_CUTOFFS = np.array([1, 2, 4, 8], np.float32)
REFIT_SCALES = (5.0, 3.5, 2.5, 1.8)  # Å: each refit gives weight to residues about this close
SHORTEST_SEED = 5
POLISHED_FITS = 8  # for each cutoff
POLISH_MARGINS = (1.5, 1.3, 1.2, 1.1, 1.1, 1.05)  # wider than the cutoff, to draw in near misses
VALUES_AT_ONCE = 2**17


class Superposed(NamedTuple):
    """GDT-TS and TM-score (references), 0-1, and each residue's squared distance in Å².

    `squares` (references, L) are those of the TM-score's superposition; infinite where unpaired.
    """

    gdt_ts: Floats
    tm_score: Floats
    squares: Floats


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
    """The root-mean-square distance in Å between (L, 3) points after superposition."""
    rotation, translation = superpose(mobile, target)
    return float(np.sqrt(np.square(mobile @ rotation.T + translation - target).sum(1).mean()))


def tm_scale(length: int) -> float:
    """TM-score's d0 in Å (Zhang and Skolnick 2004)."""
    return max(1.24 * float(np.cbrt(length - 15)) - 1.8, 0.5)


def gdt_and_tm(model: Floats, reference: Floats, length: int | None = None) -> tuple[float, float]:
    """GDT-TS and TM-score, 0-1, of paired Cα atoms (L, 3), out of `length` reference residues."""
    found = search_superpositions(model, reference[None], length)
    return float(found.gdt_ts[0]), float(found.tm_score[0])


def core_motion(mobile: Floats, target: Floats) -> NDArray[np.float64]:
    """The rigid motion (4, 4) that fits the part of (L, 3) points that agrees, as TM-score does.

    NaN points are left out; with none in common, it is the identity.
    """
    motion, shared = np.eye(4), ~np.isnan(mobile + target)[:, 0]
    if shared.any():
        mobile, target = mobile[shared], target[shared]
        squares = search_superpositions(mobile, target[None], thorough=False).squares[0]
        weights = _closeness(squares, REFIT_SCALES[-1]) ** 2
        motion[:3, :3], motion[:3, 3] = superpose(mobile, target, weights)
    return motion


def search_superpositions(
    model: Floats, references: Floats, length: int | None = None, thorough: bool = True
) -> Superposed:
    """Score Cα atoms (L, 3) against each of (references, L, 3), out of `length` or L residues.

    A residue that is NaN in either is unpaired. Like the programs that define the scores, this
    superposes fragments and refits each on the residues that it brings close, so they are lower
    bounds. Without `thorough` it takes a tenth of the time, and GDT-TS is about 0.02 lower.
    """
    length = length or len(model)
    seeds = _seed_spans(thorough)
    step = max(VALUES_AT_ONCE // (len(seeds) * len(model)), 1)
    parts = [
        _search(_Fitter(model, references[start : start + step], tm_scale(length)), seeds, thorough)
        for start in range(0, len(references), step)
    ]
    within, tm_sums, squares = map(np.concatenate, zip(*parts, strict=True))
    return Superposed(within.mean(1) / length, tm_sums / length, squares)


def _seed_spans(thorough: bool) -> NDArray[np.int64]:
    """Rows of (parts, place, places): one of `places` evenly spread fragments, 1/`parts` long."""
    spread = {1: 1, 2: 5, 4: 13, 8: 24, 16: 24, 32: 32} if thorough else {1: 1, 2: 2, 4: 4, 8: 8}
    return np.array([(parts, at, count) for parts, count in spread.items() for at in range(count)])


def _closeness(squares: Floats, scale: float) -> Floats:
    return scale**2 / (scale**2 + squares)


def _search(fitter: _Fitter, seeds: NDArray[np.int64], thorough: bool) -> tuple[Floats, ...]:
    parts, place, places = seeds.T
    size = fitter.shared.sum(1, keepdims=True)
    span = np.minimum(np.maximum(size // parts, SHORTEST_SEED), size)
    start = ((size - span) * place // np.maximum(places - 1, 1))[..., None]
    rank = fitter.shared.cumsum(1)[:, None] - 1
    weights = (rank >= start) & (rank < start + span[..., None]) & fitter.shared[:, None]
    tried = []
    for scale in REFIT_SCALES:
        tried.append(fitter.fit(weights))
        weights = np.square(_closeness(tried[-1], scale))
    if thorough:
        _polish(fitter, np.concatenate([*tried, fitter.fit(weights)], 1))
    return fitter.most_within, fitter.best_tm_sum, fitter.closest


def _polish(fitter: _Fitter, squares: Floats) -> None:
    """Refit the best of (references, fits, L) for each cutoff by itself, then for the TM-score."""
    promise = np.stack([_closeness(squares, cutoff).sum(2) for cutoff in GDT_CUTOFFS.tolist()], 1)
    # Many seeds end in the same fit, so the best are taken at widening intervals.
    ranks = np.geomspace(1, squares.shape[1] // 3, POLISHED_FITS).astype(int) - 1
    best = np.argsort(-promise, 2)[..., ranks].reshape(len(squares), -1, 1)
    squares, cutoffs = np.take_along_axis(squares, best, 1), GDT_CUTOFFS.repeat(len(ranks))[:, None]
    for margin in POLISH_MARGINS:
        squares = fitter.fit(1 / (1 + np.minimum(squares / (margin * cutoffs) ** 2, 100) ** 8))
    for _ in POLISH_MARGINS:  # least squares weighted in this way climbs the TM-score itself
        fitter.fit(np.square(_closeness(fitter.closest[:, None], fitter.tm_scale)))


class _Fitter:
    """Many weighted superpositions at once, as two matrix products; it remembers the best."""

    def __init__(self, mobile: Floats, targets: Floats, tm_scale: float) -> None:
        self.shared, self.tm_scale = ~np.isnan(mobile + targets)[..., 0], tm_scale
        x, y = (self._centred(points) for points in (mobile, targets))
        products = (y[..., None] * x[..., None, :]).reshape(len(y), -1, 9)
        self.terms = np.concatenate([products, x, y], 2)
        self.norms = np.where(self.shared, (x**2 + y**2).sum(2), np.inf)[:, None]
        self.most_within = np.zeros((len(y), len(GDT_CUTOFFS)))
        self.best_tm_sum, self.closest = np.zeros(len(y)), np.full(self.shared.shape, np.inf, "f")

    def _centred(self, points: Floats) -> Floats:
        paired = self.shared[..., None]
        points = np.where(paired, points, 0).astype(float)
        return paired * (points - points.sum(1, keepdims=True) / paired.sum(1)[:, None].clip(1))

    def fit(self, weights: NDArray[np.bool_] | Floats) -> Floats:
        """The squared distances after each of the superpositions (references, fits, L)."""
        weights = weights.astype(float) * self.shared[:, None]
        means = weights @ self.terms / np.maximum(weights.sum(2, keepdims=True), 1e-30)
        products, x, y = np.split(means[..., None], [9, 12], 2)
        rotations = _rotations(products.reshape(*x.shape[:3], 3) - y * x.swapaxes(2, 3))
        shifts = y - rotations @ x
        # |Rx + t - y|² = |x|² + |y|² + |t|² + 2 (t·Rx - y·Rx - y·t)
        turned = rotations.swapaxes(2, 3) @ shifts
        factors = np.concatenate([-rotations.reshape(products.shape), turned, -shifts], 2)[..., 0]
        squares = 2 * factors @ self.terms.swapaxes(1, 2) + (shifts**2).sum(2) + self.norms
        squares = squares.astype(np.float32)
        self._record(squares)
        return squares

    def _record(self, squares: Floats) -> None:
        within = [(squares <= cutoff**2).sum(2, dtype=np.int32).max(1) for cutoff in GDT_CUTOFFS]
        self.most_within = np.maximum(self.most_within, np.transpose(within))
        sums = _closeness(squares, self.tm_scale).sum(2)
        improved = np.flatnonzero(sums.max(1) > self.best_tm_sum)
        self.best_tm_sum[improved] = sums[improved].max(1)
        self.closest[improved] = squares[improved, sums[improved].argmax(1)]
