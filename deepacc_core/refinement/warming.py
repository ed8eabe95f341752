"""Doing ahead of time what would make the first refinement slow."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import numpy as np

from ..mechanics.engines import Schedule, load_engine
from ..mechanics.potentials import atom_energies, grid_potential
from ..molecule.protein import Protein
from ..structure import read_protein
from ..support.progress import Progress, silent, stage
from .draft import Draft
from .loops.all_atom import AllAtom
from .loops.finalists import relax_finalists
from .loops.growth import grow
from .loops.loop import Loop
from .site import Site, make_site

_WINDOW = range(6, 9)
_compiled = False


@cache
def _hairpin() -> Site:
    chain = read_protein(Path(__file__).parents[1] / "examples" / "1hpv.pdb").chains[0]
    protein = Protein("hairpin", (chain.take(np.arange(8, 24)),))
    return make_site(Draft.of(protein), 0, np.isin(np.arange(16), _WINDOW))


def compile_kernels(progress: Progress = silent) -> None:
    """Run each compiled kernel once, with progress. Only a new install's first call is slow."""
    global _compiled
    if _compiled:
        return
    step = "Compiling the loop builder (slow only the first time)"
    progress(0.0, step)
    site, random = _hairpin(), np.random.default_rng(0)
    loop = Loop(site, site.xyz, _WINDOW)
    progress(0.2, step)
    torsions = grow(loop, 200, 2, random)
    progress(0.4, step)
    torsions = loop.minimised(torsions, 2).torsions
    progress(0.6, step)
    AllAtom(loop, random).relaxed(torsions)
    progress(0.9, step)
    x, ones = loop.coordinates(torsions), np.ones((2, 2, 2))
    atom_energies([grid_potential(ones, np.zeros(3), np.eye(3), np.ones(32))], x, loop.atoms)
    _compiled = True


def warm_up(progress: Progress = silent, engine: str = "tmol") -> None:
    """Compile, and load the engine, in short steps. To stop early, raise from `progress`."""
    compile_kernels(stage(progress, 0, 0.5))
    progress(0.5, "Loading Rosetta's energy function")
    load_engine(engine).load()
    progress(0.8, "Preparing Rosetta's energy function")
    site = _hairpin()
    list(relax_finalists(site, _WINDOW, site.xyz[None], Schedule(0, 2, repack=False), engine))
    progress(1.0, "Ready to refine")
