"""Refinement's own candidates for a stretch, before any choice: to train the network on."""

from __future__ import annotations

import numpy as np

from ..mechanics.engines import Schedule
from ..mechanics.kernels import Array
from ..molecule.protein import Protein
from .draft import Draft
from .faults import find_faults
from .loops.finalists import relax_finalists
from .loops.loop import Loop
from .loops.sampling import Sampling, sample_loop
from .site import make_site

SAMPLING, SCHEDULE = Sampling(halves=400, relaxed=16), Schedule(4, 14, repack=False)
SHIFTS = (-4, -3, -2, -2, -1, -1, -1, 1, 1, 1, 2, 2, 3, 4)


def loop_candidates(
    protein: Protein,
    stretch: range,
    count: int,
    random: np.random.Generator,
    *,
    shift: int | str | None = None,
    engine: str | None = "tmol",
) -> Array:
    """Return up to `count` conformations (n, residues, 14, 3) of the protein, best first.

    `stretch` indexes `protein.residues`. It is built anew among its surroundings, mates included;
    or, with a `shift` (or "random"), residue i + shift takes residue i's place. Two hinge residues
    on each side, and the side chains around, move too. With `engine` None, the last minimisation is
    left out: many times faster, but the join may be 0.3 Å out. There are none if the stretch
    crosses a gap, has a residue that is bonded to something else, or cannot be closed.
    """
    draft, index = Draft.of(protein), int(protein.chain_index[stretch[0]])
    span = draft.span(index)
    window = range(stretch.start - span.start, stretch.stop - span.start)
    site = make_site(draft, index, np.isin(np.arange(span.stop - span.start), window))
    found: list[Array] = []
    if stretch.stop <= span.stop and site.can_rebuild(window):
        steps = int(random.choice(SHIFTS) if shift == "random" else shift or 0)
        template = None if shift is None else site.xyz
        sampling = SAMPLING._replace(relaxed=max(SAMPLING.relaxed, 2 * count))
        starts = sample_loop(
            Loop(site, site.xyz, window), sampling, count, random, template, steps
        ).xyz
        found = list(starts)
        if engine is not None and found:
            allowed = find_faults(site, site.xyz)
            found = [xyz for xyz, _ in relax_finalists(site, window, starts, SCHEDULE, engine)]
            found = [xyz for xyz in found if not find_faults(site, xyz).worse_than(allowed)]
    whole = [site.drafted(xyz).protein.xyz for xyz in found]
    return np.array(whole, np.float32).reshape(-1, *protein.xyz.shape)
