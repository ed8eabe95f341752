"""Choose, by geometry, which copy of a chain in a model stands for which in a reference.

Trying every pairing of 24 copies is out of reach. A mapping is instead grown from a seed, each
time by the placement whose distances to those already made agree best.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..molecule.geometry import Floats, length
from .lddt import kept_share, lddt_pairs, pair_credit, pair_distances

LANDMARKS = 6  # residues that stand for a placement, against other placements
SHAPE_LANDMARKS = 24  # and against itself
AS_GOOD = 0.7  # a placement that matches this share of what its rivals do competes with them
MISMATCH_WEIGHT = 0.25
ALL_SEEDS = 16  # with no more placements than this, each is a seed
SEARCH_BUDGET = 2_000_000  # seeds times steps times placements
FINALISTS = 4
Partners = NDArray[np.int64]


class Placement(NamedTuple):
    """Residues of the model, those of the reference that they could be, and which are identical."""

    model: NDArray[np.int64]
    reference: NDArray[np.int64]
    identical: NDArray[np.bool_]


def best_mapping(placements: Sequence[Placement], model: Floats, reference: Floats) -> Partners:
    """Each model residue's index in the reference, or -1, from one point a residue, (L, 3).

    No residue is used twice. Where geometry does not decide, earlier placements win. NaN points
    may be placed, but have no say.
    """
    search = _Search(placements, model, reference)
    if not search.contested:
        return search.partners(range(len(placements)))[0]
    grown = dict(map(search.grow, search.seeds()))
    finalists = sorted(grown.items(), key=lambda entry: -entry[1])[:FINALISTS]
    pairs, best, most = lddt_pairs(reference), np.full(len(model), -1), -1.0
    for chosen, agreement in (search.grow(None), *finalists):
        partners, identical = search.partners(chosen)
        laid, weight = np.full_like(reference, np.nan), np.zeros(len(reference))
        placed = partners >= 0
        laid[partners[placed]] = model[placed]
        weight[partners[placed]] = np.where(identical[placed], 1, MISMATCH_WEIGHT)
        # lDDT cannot tell apart arrangements of copies that do not touch; the landmarks can.
        kept = pair_credit(laid, reference, pairs) @ weight[pairs].prod(0) + agreement / 10
        if kept > most + 1e-3:
            best, most = partners, float(kept)
    return best


class _Search:
    def __init__(self, placements: Sequence[Placement], model: Floats, reference: Floats) -> None:
        self.placements, self.sizes = placements, (len(model), len(reference))
        self.lengths = np.array([len(each.model) for each in placements])
        self.contested = any(
            np.bincount(np.concatenate([each[side] for each in placements])).max() > 1
            for side in range(2)
        )
        if not self.contested:
            return
        self.levels = self._levels()
        self.landmarks = self._spread(LANDMARKS)
        self.points = model[self.landmarks[0]], reference[self.landmarks[1]]
        own, other = self._spread(SHAPE_LANDMARKS)
        within = np.array(np.triu_indices(SHAPE_LANDMARKS, 1))
        errors = pair_distances(model[own], within) - pair_distances(reference[other], within)
        self.shape = kept_share(errors).mean(1, dtype=float)

    def _spread(self, count: int) -> NDArray[np.int64]:
        """Evenly spread residues of each placement, (2, placements, count)."""
        rows = ((np.arange(count) + 0.5) / count * self.lengths[:, None]).astype(int)
        picked = [(p.model[r], p.reference[r]) for p, r in zip(self.placements, rows, strict=True)]
        return np.array(picked).swapaxes(0, 1)

    def _levels(self) -> NDArray[np.int64]:
        """0 for a placement that is nearly the best match of its residues; more for a worse one.

        Sequence thus comes before geometry: a homologue gets only what its betters leave.
        """
        identity = np.array([each.identical.mean() for each in self.placements])
        worth = self.lengths * np.maximum(identity, 0.15) ** 5
        rivals = np.zeros(len(worth))
        for side, size in enumerate(self.sizes):
            best = np.zeros(size)
            for index in np.argsort(worth):
                best[self.placements[index][side]] = worth[index]
            rivals = np.maximum(rivals, [best[each[side]].mean() for each in self.placements])
        return (np.log(worth / rivals) / np.log(AS_GOOD)).astype(np.int64)

    def seeds(self) -> list[int]:
        """The longest placement and its rivals, the most alike in shape first."""
        first = np.flatnonzero(self.levels == self.levels.min())
        if len(first) > ALL_SEEDS:
            anchor = self.placements[first[self.lengths[first].argmax()]]
            rivals = [np.isin(self.landmarks[s, first], anchor[s]).any(1) for s in range(2)]
            first = first[max(rivals, key=np.count_nonzero)]
        steps = min(self.sizes) / self.lengths.mean()
        affordable = max(int(SEARCH_BUDGET / (steps * len(self.lengths))), 1)
        return first[np.argsort(-self.shape[first], kind="stable")][:affordable].tolist()

    def grow(self, seed: int | None) -> tuple[tuple[int, ...], float]:
        """The placements chosen and their agreement. With no seed, they are taken as they come."""
        used = [np.zeros(size, bool) for size in self.sizes]
        free, gains, total = np.arange(len(self.lengths)), self.shape.copy(), 0.0
        chosen: list[int] = []
        while len(free):
            eligible = free[self.levels[free] == self.levels[free].min()]
            if seed is None:
                pick = int(eligible[0])
            else:
                pick = int(eligible[gains[eligible].argmax()]) if chosen else seed
            chosen.append(pick)
            total += gains[pick]
            for side in range(2):
                used[side][self.placements[pick][side]] = True
                free = free[used[side][self.landmarks[side, free]].sum(1) <= 1]
            gains[free] += self._agreement(pick, free)
        return tuple(sorted(chosen, key=lambda index: (self.levels[index], index))), total

    def _agreement(self, pick: int, others: NDArray[np.int64]) -> Floats:
        """How well the distances between landmarks are kept, 0-1; near ones count most."""
        own, true = (length(x[others, :, None] - x[pick]) for x in self.points)
        nearness = 1 / (1 + np.square(np.minimum(own, true) / 25))
        return np.nan_to_num(nearness / (1 + np.square((own - true) / 3))).mean((1, 2))

    def partners(self, chosen: Sequence[int]) -> tuple[Partners, NDArray[np.bool_]]:
        """Each model residue's partner, and whether it is the same amino acid."""
        partners, identical = np.full(self.sizes[0], -1), np.zeros(self.sizes[0], bool)
        taken = np.zeros(self.sizes[1], bool)
        for own, other, same in (self.placements[index] for index in chosen):
            new = (partners[own] < 0) & ~taken[other]
            partners[own[new]], identical[own[new]], taken[other[new]] = other[new], same[new], True
        return partners, identical
