"""Refinement's own candidates: among wrong loops, those that a network likes best."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...molecule.protein import Protein, consecutive_slices
from ...prediction.regions import unreliable_stretches
from ...refinement.candidates import loop_candidates
from ...scoring import predict
from ...structure import read_protein
from ..data.targets import Target
from .folders import Decoy, with_coordinates

STRETCHES, CANDIDATES = 3, 2  # in a decoy, and for a stretch
LOOP_LENGTHS, SHIFT_LENGTHS = (6, 15), (14, 24)
SHIFTED_SHARE, NEARBY_SHARE = 0.3, 0.2  # right answers too, or being rebuilt would mean wrong


def _moved(protein: Protein, xyz: NDArray[np.float32]) -> Protein:
    parts = zip(protein.chains, consecutive_slices(map(len, protein.chains)), strict=True)
    chains = tuple(with_coordinates(chain, xyz[part]) for chain, part in parts)
    return replace(protein, chains=chains)


def _weak_stretch(
    protein: Protein, lddt: NDArray[np.float32], size: int, random: np.random.Generator
) -> range:
    """Where refinement would work; in a sound structure, somewhere that it might be asked to."""
    marked = [residue for stretch in unreliable_stretches(protein, lddt) for residue in stretch]
    doubt = (1 - lddt.astype(float)) ** 2
    doubt[marked] *= 3
    start = max(int(random.choice(len(lddt), p=doubt / doubt.sum())) - size // 2, 2)
    return range(start, start + size)


def mined(
    model: str, longest: int, target: Target, native: Protein, random: np.random.Generator
) -> Decoy | None:
    """One of the target's models, or else its native in place, with a few stretches rebuilt."""
    parent = None if target.altered or not target.models else random.choice(np.array(target.models))
    start = read_protein(parent) if parent else native
    if not 3 * max(LOOP_LENGTHS) <= len(start.residues) <= longest:
        return None
    protein, lddt = start, predict(start, model).lddt
    for _ in range(STRETCHES):
        kind = np.searchsorted(np.cumsum([SHIFTED_SHARE, NEARBY_SHARE]), random.random())
        size = int(random.integers(*(LOOP_LENGTHS if kind else SHIFT_LENGTHS)))
        stretch = _weak_stretch(protein, lddt, size, random)
        if stretch.stop + 2 > len(lddt):
            continue
        shift: int | str | None = ("random", 0, None)[kind]
        found = loop_candidates(protein, stretch, CANDIDATES, random, shift=shift)
        if candidates := [_moved(protein, xyz) for xyz in found]:
            protein = max(candidates, key=lambda each: predict(each, model).lddt[stretch].mean())
    pairs = zip(protein.chains, start.chains, strict=True)
    changed = tuple(new for new, old in pairs if not np.array_equal(new.xyz, old.xyz, True))
    if not changed:
        return None
    return Decoy("mined", protein.chains if parent else changed, not parent, parent)
