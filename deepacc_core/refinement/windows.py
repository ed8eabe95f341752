"""Which stretches one new model rebuilds."""

from __future__ import annotations

import numpy as np

from ..prediction.regions import runs
from .site import Site
from .surroundings import Mask

SHORTEST, LONGEST = 4, 20  # residues: fewer seldom close, and more are seldom found


def choose_windows(site: Site, wanted: Mask, random: np.random.Generator) -> list[range]:
    """Unbroken stretches of a size that can be rebuilt, each with a bonded residue to hang on."""
    windows: list[range] = []
    free = site.rebuildable
    for run in runs(wanted & free, site.bonded[1:-1]):
        start, stop = run.start, run.stop
        if stop - start > LONGEST:
            start = int(random.integers(start, stop - LONGEST + 1))
            stop = start + LONGEST
        for _ in range(SHORTEST):
            if stop - start < SHORTEST and site.has_bond_before(start) and free[start - 1]:
                start -= 1
            if stop - start < SHORTEST and site.has_bond_before(stop) and free[stop]:
                stop += 1
        # Two windows need a residue between them, to anchor both.
        if windows:
            start = max(start, windows[-1].stop + site.has_bond_before(windows[-1].stop))
        if start < stop and site.can_rebuild(range(start, stop)):
            windows.append(range(start, stop))
    return windows
