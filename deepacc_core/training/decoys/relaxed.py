"""Models and decoys relaxed in Rosetta's energy, as tidy as a wrong model can be made."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...amino_acids import CA
from ...molecule.protein import Chain, Protein
from ...refinement.engines import Relaxation, Schedule, load_engine
from ...refinement.restraints import NO_RESTRAINTS
from ...refinement.whole_structure import WholeStructure
from ...structure import write_protein
from ...support.files import stem
from ...support.progress import Progress
from ..data.targets import Target, begin_target, read_chain

SCHEDULES = Schedule(10, 45), Schedule(8, 15, 25)


def relaxed(chain: Chain, random: np.random.Generator) -> Chain:
    site = WholeStructure(Protein("model", (chain,))).site(0, None)
    xyz, tethers = site.chain.xyz, np.zeros(chain.xyz.shape[:2])
    tethers[:, CA] = 0.02
    job = Relaxation(
        site, xyz, site.moving, site.repackable, NO_RESTRAINTS, xyz, tethers,
        site.moving & (random.random() < 0.5), SCHEDULES[random.integers(len(SCHEDULES))],
        int(random.integers(2**31)),
    )  # fmt: skip
    return replace(site.chain, xyz=load_engine("tmol").relax(job).astype(np.float32))


def relax_models(
    targets: Sequence[Target], output: Path, each: int, longest: int, seed: int, progress: Progress
) -> int:
    """Write a training folder with up to `each` relaxed models of a target; return their number."""
    made = 0
    for done, index in enumerate(np.random.default_rng(seed).permutation(len(targets))):
        target = targets[index]
        progress(done / len(targets), target.name)
        random = np.random.default_rng([seed, *target.name.encode()])
        for choice in random.permutation(len(target.models))[:each]:
            if len(chain := read_chain(model := target.models[choice])) > longest:
                break
            path = begin_target(target, output) / f"{stem(model)}_relaxed.pdb"
            if not path.exists():
                own = np.random.default_rng([seed, choice, *target.name.encode()])
                write_protein(Protein(path.stem, (relaxed(chain, own),)), path)
            made += 1
    return made
