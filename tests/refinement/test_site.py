from dataclasses import replace

import numpy as np
import pytest
from refinement_cases import crystal_atoms, hairpin, rows_of, with_atom

from deepacc_core.amino_acids import CA, CB, C, N, O, type_indices
from deepacc_core.atoms import build_protein
from deepacc_core.molecule.geometry import length, side_chain_torsions
from deepacc_core.refinement.faults import find_faults
from deepacc_core.refinement.side_chains import conventionally_named, present_slots
from deepacc_core.refinement.whole_structure import WholeStructure


def row(atoms, number, name):
    return int(rows_of(atoms, number, name=name).argmax())


def beside(atoms, number, name, parent, distance):
    tip, base = (atoms.xyz[row(atoms, number, one)] for one in (name, parent))
    return tip + distance * (tip - base) / length(tip - base)


def test_a_selection_moves_with_two_hinge_residues_but_not_across_a_gap():
    atoms = crystal_atoms().take(~rows_of(crystal_atoms(), 44, 50))
    site = WholeStructure(atoms).site(0, np.isin(np.arange(92), range(38, 42)))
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
    site = WholeStructure(atoms).site(0, None)
    assert np.flatnonzero(site.held).tolist() == [12] * held
    assert site.repackable[12] != held


def test_a_modified_residue_is_held_and_its_extra_atoms_are_in_the_way():
    atoms = hairpin()
    atoms = replace(atoms, residue_name=np.where(rows_of(atoms, 12), "TPO", atoms.residue_name))
    point, at = beside(atoms, 12, "OG1", "CB", 1.6), row(atoms, 12, "OG1")
    site = WholeStructure(with_atom(atoms, at, at, name="P", element="P", xyz=point)).site(0, None)
    assert np.flatnonzero(site.held).tolist() == [3]
    assert site.obstacles == pytest.approx(point[None], abs=1e-4)


def test_a_bare_backbone_is_completed_with_sound_geometry():
    atoms = hairpin()
    site = WholeStructure(atoms.take(np.isin(atoms.name, ["N", "CA", "C"]))).site(0, None)
    xyz, crystal = site.chain.xyz, WholeStructure(atoms).xyz
    assert np.array_equal(~np.isnan(xyz[..., 0]), present_slots(site.sequence))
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
    site = WholeStructure(hairpin()).site(0, None)
    xyz = site.chain.xyz.copy()
    sound = find_faults(site, xyz)
    damage(xyz)
    assert find_faults(site, xyz).worse_than(sound)
    assert not sound.worse_than(find_faults(site, xyz))


def test_walking_into_the_inhibitor_is_noticed():
    site = WholeStructure(crystal_atoms()).site(0, None)
    xyz = site.chain.xyz
    assert find_faults(site, xyz + 1.0).intrusions > find_faults(site, xyz).intrusions


def test_symmetric_atoms_are_named_by_the_iupac_rule(example_protein):
    chain = example_protein.chains[0]
    xyz, aspartates = chain.xyz.copy(), np.array([code == "D" for code in chain.sequence])
    xyz[aspartates, 6:8] = xyz[aspartates, 7:5:-1]
    named = [conventionally_named(chain.sequence, x, aspartates) for x in (xyz, chain.xyz)]
    assert np.array_equal(*named, equal_nan=True)
    chi2 = side_chain_torsions(type_indices(chain.sequence), named[0])[aspartates, 1]
    assert np.abs(chi2).max() <= np.pi / 2


def test_a_moved_residue_takes_its_oxt_and_sheds_hydrogens_and_conformers():
    atoms = hairpin()
    for number in (10, 24):
        at = row(atoms, number, "CB")
        atoms = with_atom(atoms, at, at, name="HA", element="H", xyz=atoms.xyz[at] + 0.5)
        atoms = with_atom(atoms, at + 1, at, altloc="B", occupancy=0.3, xyz=atoms.xyz[at] + 0.2)
    oxt = atoms.xyz[row(atoms, 24, "C")] + [0, 1.25, 0]
    atoms = with_atom(atoms, row(atoms, 24, "O"), name="OXT", xyz=oxt)
    whole = WholeStructure(atoms)
    whole.xyz[-1] += 0.25
    result = whole.refined_atoms()
    assert result.xyz[row(result, 24, "OXT")] == pytest.approx(oxt + 0.25, abs=1e-3)
    assert len(result) == len(atoms) - 2
    for name, column in result.take(~rows_of(result, 24)).columns().items():
        assert column == pytest.approx(atoms.take(~rows_of(atoms, 24)).columns()[name])


def test_built_atoms_join_their_residue_in_the_table():
    atoms = hairpin()
    whole = WholeStructure(atoms.take(~(rows_of(atoms, 14) & np.isin(atoms.name, ["CE", "NZ"]))))
    whole.xyz[:] = WholeStructure(atoms).xyz
    result = whole.refined_atoms()
    assert (result.name, result.number, result.element) == (atoms.name, atoms.number, atoms.element)
    assert np.array_equal(build_protein("", result).chains[0].xyz, whole.xyz, equal_nan=True)
