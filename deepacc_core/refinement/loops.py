"""Rebuilding a stretch of backbone from scratch: fragment insertion, then closure."""

from __future__ import annotations

import math

import numpy as np

from ..amino_acids import CA, CB, O
from ..mechanics.chemistry import H
from ..mechanics.kernels import Array, compiled, descend
from ..mechanics.packing import with_hydrogens
from ..molecule.geometry import backbone_torsions, dihedral, length
from ..molecule.protein import beta_carbons
from .fragments import draw_torsions
from .loop_energy import (
    AMIDE,
    BEADS,
    CLEARANCES,
    Loop,
    build,
    coarse_energy,
    torsion_energy,
)
from .restraints import Restraints
from .side_chains import present_slots
from .site import Site, atoms_of, nearest_distances
from .space import map_space

APOLAR = dict.fromkeys("CFILMVW", 1.0) | {"A": 0.4, "Y": 0.6} | dict.fromkeys("DEK", -0.2)
BURIAL, APOLAR_BURIAL, HYDROGEN_BOND = 0.15, 0.25, 1.2
PARTNERED = 2.5  # Å from H to O
LIBRARY_SIZE = 200
INSERTIONS_PER_RESIDUE = 20
FRAGMENT_LENGTHS = [1, 3, 3, 6]
COOLING = ((4.0, 0.7), (2.0, 1.2), (1.0, 2.0), (0.5, 3.0))  # temperature, and the gap's weight
CLOSED_SHARE = 0.4  # the rest of the samples are too poor to be worth closing
LONGEST_GAP = 0.35  # Å; the all-atom step closes what is left
DISTINCT = 0.7  # Å RMSD


@compiled
def _insert(
    loop: Loop, torsions: Array, library: Array, picks: Array, allowances: Array, closure: float
) -> Array:
    """Metropolis steps. A pick is a library entry, a first residue and a length."""
    unused = np.zeros((len(torsions) * BEADS, 3))
    energy = coarse_energy(loop, build(loop, torsions), unused, closure)
    for step in range(len(picks)):
        trial = torsions.copy()
        for residue in range(picks[step, 1], picks[step, 1] + picks[step, 2]):
            for torsion in range(3):
                trial[residue, torsion] = library[picks[step, 0], residue, torsion]
        trial_energy = coarse_energy(loop, build(loop, trial), unused, closure)
        if trial_energy < energy + allowances[step]:
            torsions, energy = trial, trial_energy
    return torsions


def _insert_fragments(loop: Loop, library: Array, random: np.random.Generator) -> Array:
    """Anneal one broken chain, drawing its ends together as it cools."""
    torsions, size = random.choice(library), library.shape[1]
    shape = len(COOLING), INSERTIONS_PER_RESIDUE * size // len(COOLING)
    spans = np.minimum(random.choice(FRAGMENT_LENGTHS, shape), size)
    entries, starts = random.integers(0, len(library), shape), random.integers(0, size - spans + 1)
    for picks, (temperature, closure) in zip(
        np.dstack([entries, starts, spans]), COOLING, strict=True
    ):
        allowances = random.exponential(temperature, len(picks))
        torsions = _insert(loop, torsions, library, picks, allowances, closure)
    return torsions


def _closed(loop: Loop, drawn: Array, springs: Array) -> tuple[float, Array]:
    """Minimise under the restraints until the chain closes, keeping near the drawn torsions."""

    def evaluate(flat: Array) -> tuple[float, Array]:
        torsions = flat.reshape(-1, 3)
        energy, slopes = torsion_energy(loop, torsions, closure)
        strain = springs * (torsions - drawn)
        slopes = np.where(springs > 0, slopes + strain, 0)
        return energy + float(np.vdot(strain, torsions - drawn)) / 2, slopes.ravel()

    flat = drawn.ravel()
    for closure in (6.0, 60.0):  # noqa: B007
        flat = descend(evaluate, flat, 20, 0.3)
    return evaluate(flat)[0], build(loop, flat.reshape(-1, 3))


def _make_loop(site: Site, xyz: Array, window: range, restraints: Restraints) -> Loop:
    before = window.start > 0 and bool(site.bonded[window.start])
    after = window.stop < len(xyz) and bool(site.bonded[window.stop])
    span = slice(window.start - before, window.stop + after)
    ends = xyz[[span.start, span.stop - 1]]
    outside = np.ones(len(xyz), bool)
    outside[span] = False
    donating = np.array([code != "P" for code in site.sequence])

    # Side chains that can be repacked are in the way only as far as Cβ.
    firm = xyz.copy()
    firm[site.repackable, CB + 1 :] = np.nan
    hydrogens, oxygens = with_hydrogens(xyz)[outside & donating, H], xyz[outside, O]
    space = map_space(
        centres=ends[[before, after], CA],
        reach=3.3 * len(window) / (before + after) + 6,
        atoms=np.concatenate([atoms_of(firm[outside]), site.obstacles]),
        betas=beta_carbons(xyz[outside]),
        donors=hydrogens[np.isinf(nearest_distances(hydrogens, oxygens, PARTNERED))],
        acceptors=oxygens[np.isinf(nearest_distances(oxygens, hydrogens, PARTNERED))],
    )
    beads = np.column_stack([present_slots(site.sequence)[:, :AMIDE], donating])[span]
    apolar = np.array([APOLAR.get(code, 0.0) for code in site.sequence[span]])
    return Loop(
        first=span.start,
        anchored=(before, after),
        anchors=ends[:, :3].reshape(6, 3),
        clearances=CLEARANCES * beads,
        burial=BURIAL + APOLAR_BURIAL * apolar,
        hydrogen_bond=HYDROGEN_BOND,
        points=beta_carbons(xyz),
        space=space,
        restraints=restraints.where(np.isin(np.arange(len(xyz)), window)),
    )


def sample_loops(
    site: Site,
    xyz: Array,
    window: range,
    restraints: Restraints,
    samples: int,
    random: np.random.Generator,
) -> list[Array]:
    """Distinct closed backbones (len(window), 4, 3), best first. One end must have an anchor."""
    xyz = xyz.astype(np.float64)
    loop = _make_loop(site, xyz, window, restraints)
    before, after = loop.anchored
    span = slice(loop.first, window.stop + after)
    known = backbone_torsions(xyz)[span]
    known[before : len(known) - after] = np.nan
    library = draw_torsions(site.sequence[span], known, LIBRARY_SIZE, random)
    springs = np.tile([14.0, 14.0, 90.0], (len(known), 1))
    springs[[code == "P" for code in site.sequence[span]], 0] = 60
    if before:  # its oxygen stays, and so its psi
        library[:, 0, 1], springs[0, 1] = dihedral(*xyz[loop.first, :CB]) + math.pi, 0
        if site.sequence[window.start] != "P":
            library[:, 0, 2] = math.pi

    drawn = [_insert_fragments(loop, library, random) for _ in range(samples)]
    drawn.sort(key=lambda torsions: torsion_energy(loop, torsions, 3.0)[0])
    closed = [_closed(loop, one, springs) for one in drawn[: math.ceil(CLOSED_SHARE * samples)]]
    found: list[Array] = []
    for _, beads in sorted(closed, key=lambda pair: pair[0]):
        beads = beads.reshape(-1, BEADS, 3)
        gap = length(beads[-1, :3] - loop.anchors[3:]).max() if after else 0
        backbone = beads[before : len(beads) - after, :CB]
        others = (np.square(backbone - old).sum(-1).mean() for old in found)
        if gap < LONGEST_GAP and min(others, default=np.inf) > DISTINCT**2:
            found.append(backbone)
    return found
