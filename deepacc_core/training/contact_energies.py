"""Fit the force field's corrections: a crystal's side chain should beat others put in its place.

The others are real side chains of the same type and backbone class, from elsewhere. So the fit,
noise-contrastive estimation, finds the energy that a side chain's surroundings add to its own.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..amino_acids import ALPHABET, CA, HAS_SLOT, type_indices
from ..mechanics.chemistry import KINDS, METAL, SG, SLOTS, H, atom_types, with_hydrogens
from ..mechanics.force_field import (
    CUTOFF,
    DISTANCES,
    POLAR_REACH,
    TABLE_STEP,
    ForceField,
    bond_strengths,
    hydrogen_bond,
    plain_curves,
)
from ..mechanics.kernels import Array, between, combined, compiled, dot, point
from ..mechanics.packing import Rotamers
from ..mechanics.potentials import CellList, FixedAtoms, cell_range
from ..molecule.geometry import backbone_torsions, length, residue_frames
from ..molecule.protein import Chain
from ..refinement.tables import ContactEnergies

RIVALS = 12
RATE, BOND_RATE, DAMPING, DECAY = 0.035, 0.12, 30.0, 2e-4
_CENTRES = np.arange(1.7, 5.8, 0.4)
_BASIS = np.exp(-0.5 * ((DISTANCES - _CENTRES[:, None]) / 0.33) ** 2)
_BASIS *= np.clip(CUTOFF - DISTANCES, 0, 1)


def _classes(chain: Chain) -> Array:
    """Each residue's type and region of phi and psi as one number; -1 if it is not to be used."""
    types, (phi, psi, _) = type_indices(chain.sequence), np.degrees(backbone_torsions(chain.xyz)).T
    usable = (np.isnan(chain.xyz[..., 0]) != HAS_SLOT[types]).all(1) & ~np.isnan(phi + psi)
    usable &= np.isin(types, [index for index, code in enumerate(ALPHABET) if code not in "AGP"])
    cysteines = np.flatnonzero(types == ALPHABET.index("C"))
    sulfurs = chain.xyz[cysteines, SG]
    usable[cysteines[(length(sulfurs[:, None] - sulfurs) < 3).sum(1) > 1]] = False
    region = np.where(phi > 0, 4, 2 * (np.abs(psi + 30) < 80) + (phi < -100))
    return np.where(usable, 5 * types + region, -1)


@compiled
def _count_contacts(
    x: Array, weights: Array, kinds: Array, parents: Array, residues: Array, box: Array,
    starts: Array, members: Array, vectors: Array, labels: Array, counts: Array, bonds: Array,
) -> None:  # fmt: skip
    """The gradients of the atoms' weighted energy by the table and by the bonds' strengths."""
    for a in range(len(x)):
        if kinds[a] < 0 or abs(weights[a]) < 1e-3:
            continue
        first, last = cell_range(box, starts, point(x, a))
        for b in members[first:last]:
            u = combined(1.0, point(vectors, b), -1.0, point(x, a))
            if labels[b, 1] != residues[a] and dot(u, u) < CUTOFF**2:
                counts[kinds[a], labels[b, 0], round(dot(u, u) / TABLE_STEP)] += weights[a]
                if dot(u, u) < POLAR_REACH**2:
                    bond = vectors[b, 3], vectors[b, 4], vectors[b, 5]
                    found = hydrogen_bond(
                        kinds[a], labels[b, 0], u, between(x, parents[a], a), bond
                    )
                    bonds[kinds[a], labels[b, 0]] -= weights[a] * found[0]


def fit_contact_energies(chains: Sequence[Chain], passes: int = 1) -> tuple[ContactEnergies, Array]:
    """Return the energies, and the loss on each chain before it was learnt from."""
    random = np.random.default_rng(0)
    classes = [_classes(chain) for chain in chains]
    local = [(c.xyz - c.xyz[:, CA, None]) @ residue_frames(c.xyz).swapaxes(1, 2) for c in chains]
    order = np.argsort(np.concatenate(classes), kind="stable")
    pool, pool_classes = np.nan_to_num(np.concatenate(local))[order], np.concatenate(classes)[order]

    # The chains have no metals, whose bonds therefore keep their plain wells.
    metallic = np.arange(KINDS) == METAL
    prior = plain_curves(0.6, 0.6, 1.0 * (metallic[:, None] | metallic))
    bonding = (bond_strengths() > 0) & ~metallic[:, None] & ~metallic
    weights = np.zeros((KINDS, KINDS, len(_CENTRES) + 1))  # the last is the hydrogen bond's
    rates = np.append(np.full(len(_CENTRES), RATE), BOND_RATE)
    squares, mean, losses = np.full(weights.shape, DAMPING), np.zeros(weights.shape), []

    def energies(found: Array) -> ContactEnergies:
        strengths = (bond_strengths() + found[..., -1]) * bonding
        return ContactEnergies(prior + found[..., :-1] @ _BASIS, strengths)

    turns = np.concatenate([random.permutation(len(chains)) for _ in range(passes)])
    for turn, index in enumerate(turns):
        xyz, types = chains[index].xyz, type_indices(chains[index].sequence)
        residues = np.flatnonzero(classes[index] >= 0)
        own = classes[index][residues]
        first, last = pool_classes.searchsorted(own), pool_classes.searchsorted(own, "right")
        drawn = pool[random.integers(first, last, (RIVALS + 1, len(residues))).T]
        drawn[:, 0] = np.nan_to_num(local[index][residues])
        placed = np.zeros((*drawn.shape[:2], SLOTS, 3))
        placed[:, :, :H] = drawn @ residue_frames(xyz[residues])[:, None]
        placed += xyz[residues, None, CA, None]
        owners = np.repeat(residues, RIVALS + 1)
        zeros = np.zeros(len(owners))
        rivals = Rotamers(owners, types[owners], placed.reshape(-1, SLOTS, 3), zeros, zeros)
        present = np.column_stack([~np.isnan(xyz[..., 0]), np.ones(len(xyz), bool)]).ravel()
        x = with_hydrogens(xyz).reshape(-1, 3)
        cells = CellList(FixedAtoms.of(x, atom_types(types), present), edge=3.0)

        potential = cells.potential(ForceField.from_curves(*energies(weights)))
        felt = rivals.within([potential]).energies.reshape(-1, RIVALS + 1)
        odds = np.exp(felt.min(1, keepdims=True) - felt)
        shares = odds / odds.sum(1, keepdims=True)
        losses.append(-np.log(shares[:, 0] + 1e-4).mean())
        misses = np.repeat(np.eye(RIVALS + 1)[0] - shares, SLOTS)
        counts, bonds = np.zeros(prior.shape), np.zeros(bonding.shape)
        points = rivals.xyz.reshape(-1, 3)
        _count_contacts(points, misses, *rivals.atoms, *cells.arrays, counts, bonds)

        gradient = np.dstack([counts @ _BASIS.T, bonds * bonding])
        gradient = gradient + gradient.swapaxes(0, 1)
        squares += gradient**2
        weights = (1 - DECAY) * weights - rates * gradient / np.sqrt(squares)
        mean += (weights - mean) / max(turn - len(turns) // 2, 1)
    return energies(mean), np.array(losses)
