"""Which stretches one new model rebuilds."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from ..prediction import ChainPrediction
from ..prediction.regions import runs, unreliable_residues
from .site import Mask, Site

SHORTEST, LONGEST = 4, 20  # residues: fewer seldom close, and more are seldom found
SOUND_MEAN, SOUND_MEDIAN = 0.86, 0.91
MOSTLY_BOUND = 0.5
BOUND_ALLOWANCE = 0.2  # for the lDDT that a residue and its neighbours lose with a partner unseen


def doubtful_residues(prediction: ChainPrediction, bound: Mask, dynamic: bool = False) -> Mask:
    """The unreliable regions, less those that score low for want of their binding partner."""
    unreliable = unreliable_residues(prediction, dynamic)
    for run in runs(unreliable):
        unreliable[run] = bound[run].mean() < MOSTLY_BOUND
    return unreliable


def default_selection(prediction: ChainPrediction, bound: Mask) -> Mask | None:
    """None, for the whole chain, unless that is sound: then only its doubtful regions, if any.

    Relaxing a chain that is as good as a crystal structure can only make it worse.
    """
    scores = prediction.lddt + BOUND_ALLOWANCE * bound
    if scores.mean() < SOUND_MEAN or np.median(scores) < SOUND_MEDIAN:
        return None
    return doubtful_residues(prediction, bound)


def wanted_residues(site: Site, prediction: ChainPrediction, dynamic: bool) -> Mask:
    """The unreliable regions; of a selection, all but the sound parts of its long stretches."""
    unreliable = doubtful_residues(prediction, site.bound, dynamic)
    if site.selected is None:
        return unreliable
    wanted = site.selected.copy()
    for run in runs(site.selected):
        if len(run) > LONGEST:
            wanted[run] = unreliable[run]
    return wanted


def choose_windows(site: Site, wanted: Mask, random: np.random.Generator) -> list[range]:
    """Unbroken stretches of a size that can be rebuilt, each with a bonded residue to hang on."""
    windows: list[range] = []
    free = site.rebuildable
    for run in runs(wanted & free):
        breaks = [index for index in run[1:] if not site.bonded[index]]
        for start, stop in pairwise([run.start, *breaks, run.stop]):
            if stop - start > LONGEST:
                start = int(random.integers(start, stop - LONGEST + 1))
                stop = start + LONGEST
            for _ in range(SHORTEST):
                if stop - start < SHORTEST and _joined(site, start) and free[start - 1]:
                    start -= 1
                if stop - start < SHORTEST and _joined(site, stop) and free[stop]:
                    stop += 1
            # Two windows need a residue between them, to anchor both.
            if windows:
                start = max(start, windows[-1].stop + _joined(site, windows[-1].stop))
            if start < stop and (_joined(site, start) or _joined(site, stop)):
                windows.append(range(start, stop))
    return windows


def _joined(site: Site, index: int) -> bool:
    """Whether there is a peptide bond before this residue."""
    return 0 < index < len(site.chain) and bool(site.bonded[index])
