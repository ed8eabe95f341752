"""All-atom Cartesian minimisation that keeps the bonds, angles and rings of a reference."""

from __future__ import annotations

from functools import cache
from itertools import combinations

import numpy as np

from ..amino_acids import ALPHABET, CA, CB, C, N, O
from ..molecule.geometry import dihedral, length
from . import lbfgs
from .chemistry import ABSENT, BONDS, SLOTS, H, atom_types, with_hydrogens
from .contacts import Contacts
from .force_field import ForceField
from .kernels import Array
from .terms import Term, dihedral_springs, springs, tethers, total

BOND_STIFFNESS, ANGLE_STIFFNESS = 400.0, 110.0
FLAT, PEPTIDE, CHI, PHI_PSI = 60.0, 14.0, 2.0, 2.0
_EVERY_SLOT = np.ones(SLOTS, bool)


@cache
def _bonded_terms(kind: int, following: int) -> tuple[Array, Array]:
    """Terms that touch a residue and reach no further than the next: atoms, then a stiffness."""
    bonds = np.zeros((2 * SLOTS, 2 * SLOTS), bool)
    bonds[:SLOTS, :SLOTS] = BONDS[kind]
    if following >= 0:
        bonds[SLOTS:, SLOTS:] = BONDS[following]
        bonds[C, SLOTS + N] = bonds[SLOTS + N, C] = True
    partners = [np.flatnonzero(row).tolist() for row in bonds]
    code = ALPHABET[kind]
    spans, torsions = [], []
    for b, around in enumerate(partners):
        spans += [(b, c, BOND_STIFFNESS) for c in around if b < c and b < SLOTS]
        spans += [(a, c, ANGLE_STIFFNESS) for a, c in combinations(around, 2) if min(a, b) < SLOTS]
        if len(around) == 3 and min(around[0], b) < SLOTS:
            torsions.append((around[0], around[1], b, around[2], FLAT))
        for c in (c for c in around if c > b and b < SLOTS):
            ring = code in "FHWY" and b > CB or code == "R" and b > CB + 2
            stiffness = FLAT / 2 if ring else PEPTIDE if c == SLOTS + N else CHI
            ends = [(a, d) for a in around for d in partners[c] if a not in (c, d) and d != b]
            if c <= O:
                ends, stiffness = ends[:1], PHI_PSI
            torsions += [(a, b, c, d, stiffness) for a, d in ends[:: max(len(ends) - 1, 1)]]
    return np.array(spans), np.array(torsions)


class Minimiser:
    """For one unbroken chain; `reference` (L, 14, 3) has every heavy atom, in good geometry."""

    def __init__(self, types: Array, reference: Array, stiffness: float = 1.0) -> None:
        self.types, self.atoms = types, atom_types(types)
        bonded = [_bonded_terms(*pair) for pair in zip(types, [*types[1:], -1], strict=True)]

        def gathered(part: int) -> tuple[Array, Array]:
            rows = np.concatenate([term[part] for term in bonded])
            offsets = np.repeat(np.arange(len(types)) * SLOTS, [len(t[part]) for t in bonded])
            return rows[:, :-1].astype(int) + offsets[:, None], rows[:, -1] * stiffness

        x = with_hydrogens(reference).reshape(-1, 3)
        (pairs, pair_weights), (quartets, weights) = gathered(0), gathered(1)
        rest = length(x[pairs[:, 0]] - x[pairs[:, 1]])
        self.covalent = [
            springs(pairs, np.column_stack([rest, pair_weights, np.ones(len(rest))])),
            dihedral_springs(quartets, dihedral(*x[quartets.T]), weights),
        ]

    def run(
        self,
        xyz: Array,
        force_field: ForceField,
        evaluations: int,
        tether: float,
        moving: Array | None = None,
    ) -> Array:
        """Return the minimised atoms (L, 14, 3). Only the `moving` ones (L, SLOTS or 1) move.

        `tether` is the spring constant that holds each Cα near its start.
        """
        x, present = with_hydrogens(xyz).reshape(1, -1, 3), self.atoms.kinds != ABSENT
        active = present if moving is None else present & (moving & _EVERY_SLOT).ravel()
        free, alphas = np.flatnonzero(active), np.arange(CA, len(active), SLOTS)
        joined = np.arange(len(xyz)) < len(xyz) - 1
        terms: list[Term] = [
            *self.covalent,
            tethers(alphas, x[0, alphas], tether / 2),
            Contacts(self.types, self.atoms, joined, force_field, active[None]),
        ]

        def objective(points: Array) -> tuple[Array, Array]:
            x[0, free] = points.reshape(-1, 3)
            energy, gradient = total(terms, x)
            return energy, gradient[0].take(free, 0).reshape(1, -1)

        start = x[:, free].reshape(1, -1)
        found = lbfgs.minimise(objective, start, evaluations, 0.25, lbfgs.diagonal(1e-3))
        x[0, free] = found.reshape(-1, 3)
        x[0, ~present] = np.nan
        return x.reshape(-1, SLOTS, 3)[:, :H]
