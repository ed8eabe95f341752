from dataclasses import replace

import numpy as np
import pytest
from refinement_cases import crystal_atoms, hairpin, rows_of, site_of, with_atom

from deepacc_core.amino_acids import CA, CB, HAS_SLOT, C, N, O, type_indices
from deepacc_core.mechanics.chemistry import SLOTS, atom_types, with_hydrogens
from deepacc_core.mechanics.potentials import atom_energies
from deepacc_core.molecule.geometry import length
from deepacc_core.refinement.faults import find_faults


def row(atoms, number, name):
    return int(rows_of(atoms, number, name=name).argmax())


def beside(atoms, number, name, parent, distance):
    tip, base = (atoms.xyz[row(atoms, number, one)] for one in (name, parent))
    return tip + distance * (tip - base) / length(tip - base)


def test_a_selection_moves_with_two_hinge_residues_but_not_across_a_gap():
    atoms = crystal_atoms().take(~rows_of(crystal_atoms(), 44, 50))
    site = site_of(atoms, range(38, 42))
    assert np.flatnonzero(site.moving).tolist() == list(range(36, 43))


@pytest.mark.parametrize(
    ("name", "element", "distance", "held"),
    [
        ("ZN", "Zn", 2.1, True),
        ("ZN", "", 2.1, True),
        ("C1", "C", 1.45, True),
        ("O", "O", 2.7, False),
    ],
)
def test_a_residue_bonded_to_a_metal_or_ligand_is_held(name, element, distance, held):
    atoms = hairpin()
    residue_name = {"C1": "NAG", "O": "HOH"}.get(name, name)
    point = beside(atoms, 21, "OE1", "CD", distance)
    atoms = with_atom(
        atoms, 0, number=500, residue_name=residue_name, name=name, element=element, xyz=point
    )
    site = site_of(atoms)
    assert np.flatnonzero(site.held).tolist() == [12] * held
    assert site.repackable[12] != held


def test_a_modified_residue_is_held_and_its_extra_atoms_are_in_the_way():
    atoms = hairpin()
    atoms = replace(atoms, residue_name=np.where(rows_of(atoms, 12), "TPO", atoms.residue_name))
    point, at = beside(atoms, 12, "OG1", "CB", 1.6), row(atoms, 12, "OG1")
    site = site_of(with_atom(atoms, at, at, name="P", element="P", xyz=point))
    assert np.flatnonzero(site.held).tolist() == [3]
    assert site.obstacles == pytest.approx(point[None], abs=1e-4)


def test_a_bare_backbone_is_completed_with_sound_geometry():
    atoms = hairpin()
    site = site_of(atoms.take(np.isin(atoms.name, ["N", "CA", "C"])))
    xyz, crystal = site.xyz, site_of(atoms).xyz
    assert np.array_equal(~np.isnan(xyz[..., 0]), HAS_SLOT[type_indices(site.sequence)])
    assert length(xyz[:-1, O] - crystal[:-1, O]).max() < 0.3
    assert not find_faults(site, xyz).broken.any()


def mirrored_beta(xyz):
    normal = np.cross(xyz[2, N] - xyz[2, CA], xyz[2, C] - xyz[2, CA])
    normal /= length(normal)
    xyz[2, CB:] -= 2 * np.outer((xyz[2, CB:] - xyz[2, CA]) @ normal, normal)


def broken_chain(xyz):
    xyz[8:] += 0.4 * (xyz[8, N] - xyz[7, C])


def torn_side_chain(xyz):
    xyz[5, 8] += 2


@pytest.mark.parametrize("damage", [mirrored_beta, broken_chain, torn_side_chain])
def test_damaged_geometry_is_noticed(damage):
    site = site_of(hairpin())
    xyz = site.xyz.copy()
    sound = find_faults(site, xyz)
    damage(xyz)
    assert find_faults(site, xyz).worse_than(sound)
    assert not sound.worse_than(find_faults(site, xyz))


def test_walking_into_the_inhibitor_is_noticed():
    site = site_of(crystal_atoms())
    xyz = site.xyz
    assert find_faults(site, xyz + 1.0).intrusions > find_faults(site, xyz).intrusions


def test_other_chains_ligands_and_mates_all_attract():
    def felt(atoms):
        site = site_of(atoms)
        x, types = with_hydrogens(site.xyz).reshape(1, -1, 3), type_indices(site.sequence)
        energies = atom_energies(site.potentials(site.xyz[:, CA], 8, 0.0), x, atom_types(types))
        return energies.reshape(-1, SLOTS).sum()

    atoms = crystal_atoms()
    alone, partner = rows_of(atoms, 1, 99), rows_of(atoms, 1, 99, "B")
    loose = replace(atoms, crystal=None)
    energies = [felt(one) for one in (loose.take(alone), loose.take(alone | partner), loose, atoms)]
    assert energies[0] == 0
    assert (np.diff(energies) < -3).all()
