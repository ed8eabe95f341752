"""The mistakes that builders make in a map, made afresh in an experimental structure.

Bonds and angles stay the entry's own, so that no trace of a modelling program gives them away.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from ...amino_acids import CA, CB, HAS_SLOT, C, N, O
from ...features.inputs import UNKNOWN_TYPE, NetworkInput, strip_side_chains
from ...mechanics.cartesian import Minimiser
from ...mechanics.chemistry import ABSENT, AtomTypes
from ...mechanics.force_field import plain_force_field
from ...mechanics.kernels import Array
from ...mechanics.packing import SIDE_CHAIN
from ...molecule.geometry import Floats, peptide_bonds, unit
from ...molecule.protein import virtual_beta_carbons
from ...prediction.regions import runs
from ...refinement.side_chains import (
    incomplete_residues,
    repacked,
    touched_side_chains,
    with_oxygens,
)
from ...refinement.surroundings import TOUCHING, Mask, atoms_of, nearest_distances
from .prepared import Labelled
from .variation import without_clashing_surroundings

# Right stretches get new side chains too, or having those would mean being wrong.
KINDS = {"shifted": 0.5, "mistraced": 0.25, "right": 0.25}
SHIFTS = (1, 1, 1, 1, 1, 2, 2, 2, 3, 4, 7)
TYPICAL_LENGTHS = {"shifted": 18, "mistraced": 8, "right": 18}
SHORTEST_RUN, MOST_CHANGED = 20, 0.6  # residues; a share of all
FLIPPED_SHARE, ROUGH_JOIN_SHARE, YIELDING_SHARE = 0.2, 0.3, 0.65
# In a poor map all of the backbone is a little off, and a mistake does not stand out by that.
BLURRED_SHARE, BLURS = 0.5, (0.1, 0.7)
# Unbuilt side chains bear no trace of a packer: only the sequence's fit tells right from wrong.
UNBUILT_SHARE = 0.5
DENSITY_REWARD, FELT_WITHIN = 0.6, 7.0  # for an atom in the true side chain's place; Å


def misbuilt(
    labelled: Labelled, trust: Floats, random: np.random.Generator
) -> tuple[Labelled, NDArray[np.int64]]:
    """Return the example with a few stretches built wrongly, and which residue each place now has.

    A stretch out of register keeps its backbone and takes its neighbours' sequence, so residues are
    lost at one end and stand twice at the other. Coarse and blurred entries get more mistakes.
    """
    assert labelled.resolution is not None
    structure, size = labelled.structure, len(labelled.structure)
    usable = structure.types != UNKNOWN_TYPE
    joined = peptide_bonds(structure.xyz) & (np.diff(structure.chains) == 0)
    pieces = [run for run in runs(usable, joined) if len(run) >= SHORTEST_RUN]
    rows, changed, retraced = np.arange(size), np.zeros(size, bool), np.zeros(size, bool)
    if not pieces:
        return labelled, rows
    odds = np.array([trust[piece].sum() for piece in pieces], float)
    blur = random.uniform(*BLURS) * (random.random() < BLURRED_SHARE)
    for _ in range(1 + random.poisson(0.3 * min(labelled.resolution, 4) + 4 * blur)):
        piece = pieces[random.choice(len(pieces), p=odds / odds.sum())]
        kind = str(random.choice(list(KINDS), p=list(KINDS.values())))
        shift = int(random.choice(SHIFTS) * random.choice([-1, 1])) * (kind == "shifted")
        room = np.array(piece[max(-shift, 0) : len(piece) - max(shift, 0)])
        stretch = _stretch(labelled, trust, room, kind, random)
        if changed[stretch].any() or changed.sum() + len(stretch) > MOST_CHANGED * size:
            continue
        rows[stretch], changed[stretch] = stretch + shift, True
        retraced[stretch] = kind == "mistraced"
        if shift and random.random() < ROUGH_JOIN_SHARE:
            retraced[stretch[:4]] = retraced[stretch[-4:]] = True
    if not changed.any():
        return labelled, rows
    structure = replace(structure, types=structure.types[rows])
    if not blur and not retraced.any() and random.random() < UNBUILT_SHARE:
        structure = _as_stubs(structure, changed)
    else:
        rebuilt = usable if blur else changed
        structure = refitted(structure, rebuilt, random, retraced, blur, in_density=True)
    wrong = replace(labelled, structure=structure, truth=labelled.truth[rows], changed=changed)
    return without_clashing_surroundings(wrong), rows


def _stretch(
    labelled: Labelled,
    trust: Floats,
    room: NDArray[np.int64],
    kind: str,
    random: np.random.Generator,
) -> NDArray[np.int64]:
    """Consecutive residues of `room`, more often where the density was weak."""
    odds = trust[room] * np.nan_to_num(labelled.b_factors[room], nan=1).astype(float) ** 2
    centre = random.choice(len(room), p=odds / odds.sum())
    reach = max(round(TYPICAL_LENGTHS[kind] * random.lognormal(0, 0.6) / 2), 2)
    return room[max(centre - reach, 0) : centre + reach + 1]


def _as_stubs(structure: NetworkInput, residues: Mask) -> NetworkInput:
    """These residues cut back to Cβ, which a new glycine loses and an old one gains."""
    xyz = strip_side_chains(structure.xyz, residues, keep_cb=True)
    lacking = residues & np.isnan(xyz[:, CB, 0])
    xyz[lacking, CB] = virtual_beta_carbons(xyz[lacking])
    xyz[~HAS_SLOT[structure.types]] = np.nan
    return replace(structure, xyz=xyz)


def refitted(
    structure: NetworkInput,
    changed: Mask,
    random: np.random.Generator,
    retraced: Mask | None = None,
    blur: float = 0.0,
    in_density: bool = False,
) -> NetworkInput:
    """New side chains for the `changed` residues, and their clashes relieved, as in refinement.

    With a `blur`, every residue first strays by about so many Å along each axis; `retraced` ones
    stray further. `in_density`, the side chains are drawn to where the old ones lay.
    """
    if not changed.any():
        return structure
    old, retraced = structure.xyz, changed & False if retraced is None else retraced
    near = np.isfinite(nearest_distances(old, atoms_of(old[changed]), FELT_WITHIN)).any(1)
    near &= structure.types != UNKNOWN_TYPE
    part, own, loose = structure.take(near), changed[near], retraced[near]
    xyz = with_oxygens(strip_side_chains(part.xyz, own, keep_cb=False).astype(float))
    bare = own | incomplete_residues(part.sequence, xyz, own)
    density = partial(_in_density, atoms_of(part.xyz[own, CB:]))
    reference = repacked(part.sequence, xyz, bare, ~bare, [density] * in_density, random)

    flexible = own | touched_side_chains(reference, own, TOUCHING)
    yielding = loose | (own & (blur > 0 or random.random() < YIELDING_SHARE))
    moving = (flexible[:, None] & SIDE_CHAIN) | yielding[:, None]
    minimiser = Minimiser(part.types, reference, stiffness=random.uniform(0.7, 2))
    field = plain_force_field(random.uniform(0.6, 1.5), random.uniform(0.99, 1.05), 0.8)
    start = _off_track(reference, loose, random)
    start += gaussian_filter1d(random.normal(0, 1.9 * blur, (len(start), 1, 3)), 1, 0)
    found = minimiser.run(start, field, 90, random.uniform(0.5, 4), moving)

    found[np.isnan(part.xyz) & ~own[:, None, None]] = np.nan
    whole = old.copy()
    whole[near] = found
    return replace(structure, xyz=whole)


def _in_density(peaks: Array, x: Array, _: Array, atoms: AtomTypes, __: Array) -> Array:
    """A `Potential` for packing alone, which draws side chains to where the true ones are."""
    there = np.where((atoms.kinds != ABSENT)[:, None], x, np.nan)
    return -DENSITY_REWARD * np.exp(-np.square(nearest_distances(there, peaks, 3.0)) / 2)


def _off_track(xyz: Array, residues: Mask, random: np.random.Generator) -> Array:
    """Return `xyz` with these residues led astray by 1 to 5 Å, and some peptides flipped."""
    xyz = xyz.copy()
    for run in runs(residues):
        for i in run[:-1]:
            if random.random() < FLIPPED_SHARE:
                axis = unit(xyz[i + 1, CA] - xyz[i, CA]) * random.normal(np.pi, 0.7)
                peptide = [i, i, i + 1], [C, O, N]
                xyz[peptide] = Rotation.from_rotvec(axis).apply(xyz[peptide] - xyz[i, CA])
                xyz[peptide] += xyz[i, CA]
        wander = gaussian_filter1d(random.normal(size=(len(run), 3)), 2.5, 0)
        wander *= np.sin(np.linspace(0, np.pi, len(run) + 2))[1:-1, None]
        widest = min(random.uniform(1, 5), 0.45 * len(run))
        xyz[run] += (wander * widest / np.linalg.norm(wander, axis=1).max())[:, None]
    return xyz
