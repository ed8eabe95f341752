from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from refinement_cases import as_model, crystal_atoms, rows_of, site_of
from scipy.spatial.transform import Rotation

from deepacc_core.amino_acids import CA
from deepacc_core.comparison.lddt import all_atom_lddt
from deepacc_core.molecule.geometry import length
from deepacc_core.refinement.search.correction import corrected, unshrunk


@pytest.fixture(scope="module")
def alone():
    return site_of(as_model(crystal_atoms().take(rows_of(crystal_atoms(), 1, 99))))


@pytest.mark.parametrize("seed", range(3))
def test_the_moves_turn_with_the_model(alone, seed):
    turn, xyz = Rotation.random(rng=seed).as_matrix(), alone.xyz
    np.testing.assert_allclose(
        corrected(alone, xyz @ turn + 40), corrected(alone, xyz) @ turn + 40, atol=0.01
    )


@pytest.mark.shipped_weights
def test_a_crystal_structure_is_left_nearly_as_it_is(alone):
    assert all_atom_lddt(corrected(alone, alone.xyz), alone.xyz) > 0.95


@pytest.mark.shipped_weights
def test_decoys_come_closer_to_the_crystal_structure(alone):
    """Six `drift` decoys of 1HPV's chain A are stored: making them depends on the processor."""
    decoys = np.load(Path(__file__).with_name("decoys_1hpv.npz"))["xyz"].astype(float)
    gains = [
        all_atom_lddt(corrected(alone, decoy), alone.xyz) - all_atom_lddt(decoy, alone.xyz)
        for decoy in decoys
    ]
    assert np.mean(gains) > 0.01


def test_what_is_fixed_or_touches_another_molecule_stays():
    site = replace(site_of(as_model(crystal_atoms())), moving=np.arange(99) < 70)
    moved = np.nanmax(length(corrected(site, site.xyz) - site.xyz), 1) > 0
    assert site.bound.any()
    assert moved.tolist() == (site.moving & ~site.bound).tolist()


def test_a_shrunken_chain_gets_its_size_back(alone):
    shrunk = alone.xyz - 0.04 * alone.xyz[:, CA, None]
    assert unshrunk(alone, shrunk)[:, CA].var(0) == pytest.approx(alone.xyz[:, CA].var(0))
