"""Filling a training folder with decoys, of whatever kind."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...molecule.protein import Chain, Protein
from ...structure import read_protein, write_protein
from ...support.progress import Progress
from ..data.targets import Target, begin_target, parent_path


class Decoy(NamedTuple):
    """With `in_place`, the chains replace their own in the native, whose surroundings they keep.

    `parent` is the model that it was made from, if it has the same residues.
    """

    kind: str
    chains: tuple[Chain, ...]
    in_place: bool
    parent: Path | None = None


Maker = Callable[[Target, Protein, np.random.Generator], Decoy | None]
"""Makes one decoy from a target and its native, or None if that target does not suit it."""


def with_coordinates(chain: Chain, xyz: NDArray[np.floating]) -> Chain:
    """The chain at new coordinates, and without the B-factors that were the old ones'."""
    return replace(chain, xyz=xyz.astype(np.float32), b_factors=None)


def has_surroundings(native: Protein) -> bool:
    environment = native.environment
    return len(native.chains) > 1 or bool(len(environment.xyz) or environment.crystal)


def fill_folder(
    targets: Sequence[Target],
    maker: Maker,
    output: Path,
    each: int,
    most: int | None,
    seed: int,
    progress: Progress,
) -> int:
    """Try `each` times to make a decoy of each target, or until there are `most`. Return how many.

    Decoys that are already there are kept, so a stopped run can be started again.
    """
    order = np.random.default_rng(seed).permutation(len(targets))
    turns = [(number, targets[index]) for number in range(each) for index in order]
    made = 0
    for done, (number, target) in enumerate(turns):
        if made == most:
            break
        progress(max(done / len(turns), made / (most or len(turns))), f"{made} decoys")
        if any((output / target.name / "models").glob(f"{seed}_{number}_*")):
            made += 1
            continue
        assert target.native
        random = np.random.default_rng([seed, number, *target.name.encode()])
        if decoy := maker(target, read_protein(target.native), random):
            models = begin_target(target, output, decoy.in_place)
            path = models / f"{seed}_{number}_{decoy.kind}.pdb"
            if decoy.parent:
                write_protein(read_protein(decoy.parent), parent_path(path))
            write_protein(Protein(decoy.kind, decoy.chains), path)
            made += 1
    return made
