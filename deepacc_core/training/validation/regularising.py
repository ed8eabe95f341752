"""Geometry regularisation as model-building programs do it, to hide planted errors.

Unlike the minimiser of refinement, it has no attraction and no opinion on torsions, and it takes
gaps, missing atoms, ligands and symmetry mates. So it tidies an error without mending it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.optimize import minimize
from scipy.sparse import csr_array

from ...amino_acids import ATOM_SLOTS, CA, C, N, O
from ...molecule.geometry import Floats, dihedral, length
from ...molecule.protein import Protein, consecutive_slices
from ...validation.clashes import find_overlaps
from ...validation.reference import Indices, periodic_lookup, reference
from ...validation.subject import Subject
from ...validation.torsions import ramachandran_classes

# Standard deviations, in Å and radians.
BOND, ANGLE_SPAN = 0.02, 0.035
RIGID_TORSION, PEPTIDE_TORSION = 0.05, 0.1
STEPS = 120
NEXT_N, NEXT_CA, NEXT_C = ATOM_SLOTS + N, ATOM_SLOTS + CA, ATOM_SLOTS + C

Term = Callable[[Floats], tuple[float, Floats]]


class Tidying(NamedTuple):
    """How firmly an error is held, and how hard it is tidied.

    `slack` and `contact` are standard deviations in Å: of the tether, which stands in for the
    density that held the error in place, and of an overlap past `free_overlap`. `ramachandran`
    weighs -ln p of φ and ψ.
    """

    slack: float
    ramachandran: float
    contact: float = 0.2
    free_overlap: float = 0.1


def with_xyz(protein: Protein, xyz: Floats) -> Protein:
    """The protein with other coordinates (L, 14, 3)."""
    parts = zip(protein.chains, consecutive_slices(map(len, protein.chains)), strict=True)
    return replace(protein, chains=tuple(replace(c, xyz=xyz[p].astype("f4")) for c, p in parts))


def regularise(subject: Subject, slack: Floats, tidying: Tidying) -> Protein:
    """Restore bonds, angles, planes and chirality, and push overlapping atoms apart.

    `slack` (L) is each residue's own, in Å; 0 fixes the residue.
    """
    atoms = subject.atoms
    free = atoms.own & (slack[atoms.residue] > 0)
    own_rows = np.full((len(subject), ATOM_SLOTS), -1)
    own_rows[atoms.residue[atoms.own], atoms.slot[atoms.own]] = np.flatnonzero(atoms.own)
    rows = np.hstack([own_rows, np.where(subject.bonded[:, None], np.roll(own_rows, -1, 0), -1)])
    terms = [
        _distance_term(subject, rows, free, tidying),
        _torsion_term(subject, rows, free, tidying.ramachandran),
    ]
    x, tethers = atoms.xyz.astype(float), slack[atoms.residue[free], None] ** -2.0
    start = x[free]

    def evaluate(flat: Floats) -> tuple[float, Floats]:
        x[free] = flat.reshape(-1, 3)
        energy, gradient = (tethers * (x[free] - start) ** 2).sum() / 2, tethers * (x[free] - start)
        for more, slope in (term(x) for term in terms):
            energy, gradient = energy + more, gradient + slope
        return energy, gradient.ravel()

    options = {"maxiter": STEPS, "maxcor": 5}
    found = minimize(evaluate, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    xyz = subject.xyz.copy()
    xyz[atoms.residue[free], atoms.slot[free]] = found.x.reshape(-1, 3)
    return with_xyz(subject.protein, xyz)


@cache
def _springs(kind: int) -> Floats:
    """Rows of two slots, a length and its standard deviation: bonds, and the spans of angles."""
    tables = reference()
    lengths = {(NEXT_N, NEXT_CA): 1.458}
    bonds = zip(tables.bond_slots[kind].tolist(), tables.bond_lengths[kind, :, 0], strict=True)
    lengths |= {(a, b): ideal for (a, b), ideal in bonds if a != b}
    springs = [(a, b, ideal, BOND) for (a, b), ideal in lengths.items() if a < NEXT_N]
    for (a, b, c), size in zip(
        tables.angle_slots[kind], tables.angle_sizes[kind, :, 0], strict=True
    ):
        if a != b:
            one, other = lengths[min(a, b), max(a, b)], lengths[min(b, c), max(b, c)]
            span = np.sqrt(one**2 + other**2 - 2 * one * other * np.cos(np.radians(size)))
            springs.append((a, c, span, ANGLE_SPAN))
    return np.array(springs)


@cache
def _rigid_torsions(kind: int) -> Floats:
    """Rows of four slots, a torsion and its standard deviation: planes and chiral centres."""
    tables = reference()
    partners = [np.flatnonzero(row == 1).tolist() for row in tables.bonds_apart[kind]]
    quartets = [(*around, b) for b, around in enumerate(partners) if len(around) == 3]
    rotamers = tables.rotamer_xyz[tables.rotamer_types == kind % 20]
    for b, c in combinations(range(ATOM_SLOTS), 2):
        if c in partners[b] and b > O:
            paths = [(a, b, c, d) for a in partners[b] for d in partners[c] if c != a != d != b]
            sines = [np.sin(dihedral(*rotamers[:, path].swapaxes(0, 1))) for path in paths]
            quartets += paths if sines and np.abs(sines).mean() < 0.08 else []
    wells = [(*q, dihedral(*rotamers[0, list(q)]), RIGID_TORSION) for q in quartets]
    return np.array([*wells, (CA, O, NEXT_N, C, 0, RIGID_TORSION)])


def _gathered(
    subject: Subject, table: Callable[[int], Floats], rows: Indices, free: np.ndarray
) -> Floats:
    """Every residue's rows of a table, with atoms for slots; only those that can change."""
    found = []
    for kind in np.unique(subject.types):
        terms, chosen = table(kind), rows[subject.types == kind]
        atoms = chosen[:, terms[:, :-2].astype(int)].reshape(-1, terms.shape[1] - 2)
        kept = (atoms >= 0).all(1) & free[atoms].any(1)
        found.append(np.hstack([atoms, np.tile(terms[:, -2:], (len(chosen), 1))])[kept])
    return np.concatenate(found)


def _scatter(atoms: Indices, free: np.ndarray) -> csr_array:
    """The matrix that adds up, for each free atom, the rows that belong to it."""
    entries = np.ones(len(atoms)), (atoms, np.arange(len(atoms)))
    return csr_array(entries, (len(free), len(atoms)))[np.flatnonzero(free)]


def _distance_term(subject: Subject, rows: Indices, free: np.ndarray, tidying: Tidying) -> Term:
    springs, near = _gathered(subject, _springs, rows, free), find_overlaps(subject, -1.0)
    contact = near.distance + near.overlap - tidying.free_overlap
    walls = np.column_stack(
        [near.first, near.second, contact, np.full(len(contact), tidying.contact)]
    )
    terms = np.concatenate([springs, walls[free[near.first] | free[near.second]]])
    first, second = terms[:, :2].T.astype(int)
    ideal, stiffness = terms[:, 2].copy(), terms[:, 3] ** -2
    ceiling = np.where(np.arange(len(terms)) < len(springs), np.inf, 0)
    scatter = _scatter(first, free) - _scatter(second, free)

    def term(x: Floats) -> tuple[float, Floats]:
        vectors = np.subtract(x.take(first, 0), x.take(second, 0))
        distances = length(vectors) + 1e-9
        miss = np.minimum(distances - ideal, ceiling)
        slopes = stiffness * miss
        return slopes @ miss / 2, scatter @ (vectors * (slopes / distances)[:, None])

    return term


@cache
def _ramachandran_energy() -> Floats:
    blurs = ((1, 2), (0.02, 8), (0.001, 25))
    shares = reference().ramachandran
    return -np.log(sum(w * gaussian_filter(shares, (0, b, b), mode="wrap") for w, b in blurs))


def _torsion_term(subject: Subject, rows: Indices, free: np.ndarray, weight: float) -> Term:
    rigid = _gathered(subject, _rigid_torsions, rows, free)
    moving = free[rows[:, CA]]
    touched = subject.bonded & (moving | np.roll(moving, -1))
    cis = (np.cos(subject.torsions[:, 2]) > 0.8) & np.roll(subject.is_one_of("P"), -1)
    inner = np.flatnonzero(moving & subject.bonded & np.roll(subject.bonded, 1) & (weight > 0))
    quartets = np.concatenate(
        [
            rigid[:, :4].astype(int),
            rows[touched][:, [CA, C, NEXT_N, NEXT_CA]],
            rows[inner - 1][:, [C, NEXT_N, NEXT_CA, NEXT_C]],
            rows[inner][:, [N, CA, C, NEXT_N]],
        ]
    ).T
    ideal = np.append(rigid[:, 4], np.pi * ~cis[touched])
    stiffness = np.append(rigid[:, 5], np.full(touched.sum(), PEPTIDE_TORSION)) ** -2
    classes, scatter = ramachandran_classes(subject)[inner], _scatter(quartets.ravel(), free)
    nudges = np.array([[0, 0.02, 0], [0, 0, 0.02]])[..., None]

    def term(x: Floats) -> tuple[float, Floats]:
        torsions, derivatives = _torsion_derivatives(x[quartets])
        miss = torsions[: len(ideal)] - ideal
        phi_psi = torsions[len(ideal) :].reshape(2, 1, -1) + nudges
        here, *nudged = weight * periodic_lookup(_ramachandran_energy(), classes, *phi_psi)
        slopes = np.concatenate([stiffness * np.sin(miss), *((nudged - here) / 0.02)])
        energy = stiffness @ (1 - np.cos(miss)) + here.sum()
        return energy, scatter @ (derivatives * slopes[:, None]).reshape(-1, 3)

    return term


def _torsion_derivatives(points: Floats) -> tuple[Floats, Floats]:
    """The torsions (n) of `points` (4, n, 3), and their derivatives (4, n, 3)."""
    first, axis, last = np.diff(points, axis=0)
    before, after, span = np.cross(first, axis), np.cross(axis, last), length(axis)
    torsions = np.arctan2(span * (first * after).sum(1), (before * after).sum(1))
    on_a = -before * (span / (length(before) ** 2 + 1e-6))[:, None]
    on_d = after * (span / (length(after) ** 2 + 1e-6))[:, None]
    p, q = (((arm * axis).sum(1) / span**2)[:, None] for arm in (first, last))
    return torsions, np.stack([on_a, q * on_d - (1 + p) * on_a, p * on_a - (1 + q) * on_d, on_d])
