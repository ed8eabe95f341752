"""Symmetry mates, and the cells that must give none."""

from dataclasses import replace
from itertools import product

import gemmi
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from deepacc_core.molecule.environment import Crystal
from deepacc_core.structure import symmetry_mates


def in_crystal(protein, crystal):
    return replace(protein, environment=replace(protein.environment, crystal=crystal))


def own_atoms(protein):
    return protein.xyz[~np.isnan(protein.xyz[..., 0])]


def copier(crystal, operation, shift=(0, 0, 0)):
    cell, matrix = gemmi.UnitCell(*crystal.cell), np.array(operation.float_seitz())
    into, back = np.array(cell.frac.mat), np.array(cell.orth.mat)
    return lambda xyz: (xyz @ into.T @ matrix[:3, :3].T + matrix[:3, 3] + shift) @ back.T


@pytest.fixture(scope="module")
def mates(example_protein):
    return symmetry_mates(example_protein, 12)


def test_every_copy_within_reach_is_found_and_traced_to_its_atom(example_protein, mates):
    environment, own = example_protein.environment, KDTree(own_atoms(example_protein))
    everything = np.vstack([own.data, environment.xyz])
    choices = product(gemmi.SpaceGroup("P 61").operations(), product(range(-2, 3), repeat=3))
    copiers = [
        copier(environment.crystal, operation, shift)
        for operation, shift in choices
        if any(shift) or operation != gemmi.Op()
    ]
    copies = np.vstack([each(everything) for each in copiers])
    near = copies[np.isfinite(own.query(copies, distance_upper_bound=12)[0])]
    assert KDTree(mates.xyz).query(near)[0].max() < 1e-3
    assert own.query(mates.xyz)[0].max() < 12 + 5.2
    assert (mates.residue < 0).any()
    for xyz, residue, slot in list(zip(*mates, strict=True))[::997]:
        source = environment.xyz[slot] if residue < 0 else example_protein.xyz[residue, slot]
        assert min(np.abs(each(source) - xyz).max() for each in copiers) < 1e-3


@settings(max_examples=10)
@given(st.integers(0, 2**32 - 1))
def test_mates_follow_a_known_motion_and_are_lost_to_an_unknown(example_protein, moved, seed):
    motion = np.eye(4)
    motion[:3] = np.c_[Rotation.random(random_state=seed).as_matrix(), [7, -30, 12]]

    def move(xyz):
        return xyz @ motion[:3, :3].T + motion[:3, 3]

    protein, crystal = moved(example_protein, move), example_protein.environment.crystal
    assert not len(symmetry_mates(protein, 6).xyz)
    found = symmetry_mates(in_crystal(protein, crystal._replace(motion=motion)), 6)
    expected = symmetry_mates(example_protein, 6).xyz
    expected = expected[KDTree(own_atoms(example_protein)).query(expected)[0] < 6]
    assert KDTree(found.xyz).query(move(expected))[0].max() < 1e-3


@pytest.mark.parametrize(
    "crystal",
    [
        Crystal((1, 1, 1, 90, 90, 90), "P 1"),
        Crystal((62, 62, 62, 90, 90, 90), "P 1"),
        Crystal((20, 20, 20, 90, 90, 90), "P 21 21 21"),
        Crystal((63.4, 70, 83.8, 90, 90, 120), "P 61"),
        Crystal((63.4, 63.4, 83.8, 90, 90, 120), "P 65"),
        Crystal((63.4, 63.4, 83.8, 90, 90, 120), "no such group"),
    ],
)
def test_a_cell_that_does_not_pack_gives_none(example_protein, crystal):
    assert not len(symmetry_mates(in_crystal(example_protein, crystal), 12).xyz)


@pytest.mark.parametrize("first", range(0, 88, 11))
def test_a_loop_that_runs_into_a_mate_leaves_them_on(example_protein, mates, first):
    chain, loop = example_protein.chains[0], slice(first, first + 10)
    xyz = chain.xyz.copy()
    xyz[loop] += mates.xyz[KDTree(mates.xyz).query(xyz[first + 5, 1])[1]] - xyz[first + 5, 1] + 0.7
    bumped = replace(example_protein, chains=(replace(chain, xyz=xyz), example_protein.chains[1]))
    assert len(symmetry_mates(bumped, 12).xyz) > 0.8 * len(mates.xyz)


def test_an_assembly_of_copies_gets_each_other_copy_once(example_protein, moved):
    crystal = example_protein.environment.crystal
    twin = moved(example_protein, copier(crystal, gemmi.Op("x-y,x,z+1/6")))
    both = replace(example_protein, chains=example_protein.chains + twin.chains)
    found = symmetry_mates(both, 8).xyz
    assert len(found) and not KDTree(np.vstack([found, own_atoms(both)])).query_pairs(0.5)
