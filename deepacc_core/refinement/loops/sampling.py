"""One independent search for a loop's conformation, in the compiled energy."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...amino_acids import C, N
from ...mechanics.kernels import Array
from ...molecule.geometry import length
from .all_atom import AllAtom, Models
from .growth import grow
from .loop import Backbones, Loop
from .variation import offspring, retraced

DISTINCT, DISTINCT_RESULTS = 0.7, 1.0  # Å RMSD
WIDEST_GAP = 0.6  # Å off a peptide bond's length; the engine closes what is left
CLOSED_FOR_EACH_RELAXED = 4
# The coarse energy draws a right backbone 1 Å away, so children see little of it.
COARSE_EVALUATIONS, CHILD_EVALUATIONS = 20, 4


class Sampling(NamedTuple):
    """The size of one search."""

    halves: int  # grown from each anchor
    relaxed: int  # all-atom models at first
    generations: int = 0
    children: int = 24  # all-atom models in each generation
    parents: int = 8


class LoopSample(NamedTuple):
    """A search's distinct best models (n, L, 14, 3), best first, and their energies."""

    xyz: Array
    energies: Array


def backbone_rmsd(first: Array, second: Array) -> Array:
    """In Å, between backbones (..., residues, 4, 3) that broadcast, with no superposition."""
    return np.sqrt(np.square(first - second).sum(-1).mean((-1, -2)))


def distinct_best(xyz: Array, energies: Array, count: int, apart: float) -> Array:
    """Return the rows of the best backbones that are `apart` Å from every better one chosen."""
    waiting, chosen = np.argsort(energies), list[int]()
    while len(waiting) and len(chosen) < count:
        chosen.append(waiting[0])
        waiting = waiting[backbone_rmsd(xyz[waiting], xyz[waiting[0]]) > apart]
    return np.array(chosen, np.int64)


def _best(loop: Loop, found: Backbones, count: int, apart: float) -> Array:
    """The rows of the distinct best that are closed."""
    bonds = length(found.xyz[:, 1:, N] - found.xyz[:, :-1, C])
    rows = np.flatnonzero(np.abs(bonds - 1.33).max(1) < WIDEST_GAP)
    return rows[distinct_best(found.xyz[rows, loop.inner], found.energies[rows], count, apart)]


def sample_loop(
    loop: Loop,
    sampling: Sampling,
    count: int,
    random: np.random.Generator,
    template: Array | None = None,
    shift: int = 0,
) -> LoopSample:
    """Return up to `count` models; none if the anchors cannot be joined.

    They are grown from nothing, or else follow the chain `template` (L, 14, 3) with its register
    shifted: see `retraced`.
    """
    closed = CLOSED_FOR_EACH_RELAXED * sampling.relaxed
    if template is None:
        torsions = grow(loop, sampling.halves, closed, random)
    else:
        torsions = retraced(loop, template, shift, closed if shift else 8, random)
    engine = AllAtom(loop, random)
    models = _relaxed(engine, torsions, COARSE_EVALUATIONS, sampling.relaxed, DISTINCT)
    if models is None:
        return LoopSample(np.zeros((0, *loop.xyz.shape)), np.zeros(0))
    models = _settled(engine, models, sampling.relaxed // 4)
    for _ in range(sampling.generations):
        rows = _best(loop, models.backbones, sampling.parents, DISTINCT_RESULTS)
        if not len(rows):
            break
        torsions = offspring(loop, models.backbones.take(rows), 2 * sampling.children, random)
        if children := _relaxed(
            engine, torsions, CHILD_EVALUATIONS, sampling.children, DISTINCT / 2
        ):
            models = models.joined(children)
        models = _settled(engine, models, sampling.parents // 2)
    models = _settled(engine, models, count)
    best = models.take(_best(loop, models.backbones, count, DISTINCT_RESULTS))
    return LoopSample(engine.chains(best), best.backbones.energies)


def _relaxed(
    engine: AllAtom, torsions: Array, evaluations: int, count: int, apart: float
) -> Models | None:
    """All-atom models of the backbones that the coarse energy likes best; None if none closes."""
    if not len(torsions):
        return None
    coarse = engine.loop.minimised(torsions, evaluations)
    rows = _best(engine.loop, coarse, count, apart)
    return engine.relaxed(coarse.torsions[rows]) if len(rows) else None


def _settled(engine: AllAtom, models: Models, count: int) -> Models:
    """With the best packed and minimised again: a right backbone shows only once it fits."""
    rows = _best(engine.loop, models.backbones, count, DISTINCT_RESULTS)
    return models.joined(engine.relaxed(models.backbones.torsions[rows])) if len(rows) else models
