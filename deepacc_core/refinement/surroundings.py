"""What lies around one chain, and the one set of distances at which it matters."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from ..amino_acids import SLOT_ELEMENTS, C, N, O, type_indices
from ..mechanics import chemistry as kind
from ..mechanics.chemistry import SLOTS, atom_types, with_hydrogens
from ..mechanics.kernels import Array
from ..mechanics.potentials import FixedAtoms
from ..molecule.environment import METAL, Mates
from ..molecule.geometry import length
from ..molecule.protein import Chain, Protein

Mask = NDArray[np.bool_]

# Å between heavy atoms.
COVALENT, CLASH, LONGEST_DISULFIDE, COORDINATED, TOUCHING = 1.9, 2.4, 2.5, 2.8, 4.2
REACH = 25.0  # how far from where it was a rebuilt residue is looked for
OUTSIDE = -1  # the residue number of an atom that is not the chain's

# A ligand's bonds are not known, so its N and O may both give and take a hydrogen bond.
_KIND_OF_ELEMENT = {
    "C": kind.AROMATIC, "N": kind.HYDROXYL, "O": kind.HYDROXYL, "S": kind.SULFUR, "SE": kind.SULFUR,
    "P": kind.CARBONYL,
}  # fmt: skip


def nearest_distances(xyz: Array, points: Array, reach: float) -> Array:
    """From each atom (..., 3) to the closest point; infinite beyond reach or where absent."""
    there = ~np.isnan(xyz[..., 0])
    found = np.full(there.shape, np.inf)
    found[there] = cKDTree(points).query(xyz[there], distance_upper_bound=reach)[0]
    return found


def atoms_of(xyz: Array) -> Array:
    """The atoms that are present, as (n, 3)."""
    return xyz[~np.isnan(xyz[..., 0])]


def chain_atoms(sequence: str, xyz: Array, wanted: Array | bool = True) -> FixedAtoms:
    """The atoms that are present and `wanted` (L, SLOTS), with amide hydrogens."""
    present = ~np.isnan(xyz[..., [*range(xyz.shape[-2]), N], 0]) & wanted
    x = with_hydrogens(xyz).reshape(-1, 3)
    return FixedAtoms.of(x, atom_types(type_indices(sequence)), present.ravel())


def loose_atoms(xyz: Array, kinds: Array | int) -> FixedAtoms:
    """Atoms (n, 3) outside the chain, whose bonds are not known."""
    count = len(xyz)
    return FixedAtoms(xyz, np.zeros((count, 3)), np.full(count, kinds), np.full(count, OUTSIDE))


def other_molecules(protein: Protein, index: int, mates: Mates) -> FixedAtoms:
    """The other chains, ligands, metals, nucleic acids and mates around the chain at `index`."""
    environment, others = protein.environment, protein.chain_index != index
    kinds = np.array([_KIND_OF_ELEMENT.get(name, kind.METHYL) for name in environment.elements])
    kinds = np.where(environment.kinds == METAL, kind.METAL, kinds).astype(np.int64)
    own_kinds = kind.ATOM_KINDS[type_indices(protein.sequence)]
    copied = mates.residue >= 0
    mate_kinds = np.empty(len(copied), np.int64)
    mate_kinds[copied] = own_kinds[mates.residue[copied], mates.slot[copied]]
    mate_kinds[~copied] = kinds[mates.slot[~copied]]
    atoms = chain_atoms(protein.sequence, protein.xyz, np.repeat(others[:, None], SLOTS, 1))
    atoms = atoms.joined(loose_atoms(environment.xyz, kinds))
    atoms = atoms.joined(_with_bonds(loose_atoms(mates.xyz, mate_kinds), copied))
    return atoms._replace(residues=np.full(len(atoms.xyz), OUTSIDE))


def _with_bonds(mates: FixedAtoms, protein: Mask) -> FixedAtoms:
    """Mates come as bare atoms: find their bonds by distance, and add the amide hydrogens."""
    if protein.sum() < 4:
        return mates
    tree, polar = cKDTree(mates.xyz), np.flatnonzero(protein & (mates.kinds >= kind.AMIDE_N))
    apart, nearest = tree.query(mates.xyz[polar], k=[2, 3, 4])
    bonds = (mates.xyz[polar, None] - mates.xyz[nearest]) / (apart[..., None] + 1e-6)
    mates.bonds[polar] = bonds[:, 0]
    amide = (mates.kinds[polar] == kind.AMIDE_N) & ((apart < COVALENT).sum(1) == 2)
    outward = bonds[amide, :2].sum(1)
    outward /= length(outward)[:, None] + 1e-6
    hydrogens = loose_atoms(mates.xyz[polar[amide]] + outward, kind.AMIDE_H)
    return mates.joined(hydrogens._replace(bonds=outward))


def attached_residues(chain: Chain, protein: Protein, around: FixedAtoms) -> Mask:
    """Residues that bind a metal, or are bonded to a ligand, a cap, another chain or themselves."""
    elements = SLOT_ELEMENTS[type_indices(chain.sequence)]
    donors = np.isin(elements, ["N", "O", "S"])
    reactive = donors.copy()
    reactive[:, C], reactive[:, O] = True, False
    attached = np.zeros(len(chain), bool)
    for own, others, reach in (
        (donors, around.kinds == kind.METAL, COORDINATED),
        (reactive, around.kinds != kind.AMIDE_H, COVALENT),
        (elements == "S", np.isin(around.kinds, [kind.SULFUR, kind.THIOL]), LONGEST_DISULFIDE),
    ):
        attached |= (own & (nearest_distances(chain.xyz, around.xyz[others], reach) < reach)).any(1)
    if len(chain) > 2 and length(chain.xyz[0, N] - chain.xyz[-1, C]) < COVALENT:
        attached[[0, -1]] = True
    modified = set(protein.environment.residues)
    return attached | [residue in modified for residue in chain.residues]
