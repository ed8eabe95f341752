from dataclasses import replace

import numpy as np
import pytest
from refinement_cases import crystal_atoms, rows_of
from scipy.spatial.transform import Rotation

from deepacc_core.comparison.lddt import all_atom_lddt
from deepacc_core.molecule.geometry import length
from deepacc_core.refinement.correcting import corrected
from deepacc_core.refinement.whole_structure import WholeStructure
from deepacc_core.training.decoys.mistakes import Job, drift
from deepacc_core.training.decoys.rebuilt import build
from deepacc_core.training.decoys.templates import Library


@pytest.fixture(scope="module")
def alone():
    return WholeStructure(crystal_atoms().take(rows_of(crystal_atoms(), 1, 99))).site(0, None)


@pytest.mark.parametrize("seed", range(3))
def test_the_moves_turn_with_the_model(alone, seed):
    turn, xyz = Rotation.random(rng=seed).as_matrix(), alone.chain.xyz
    np.testing.assert_allclose(
        corrected(alone, xyz @ turn + 40), corrected(alone, xyz) @ turn + 40, atol=0.01
    )


def test_a_crystal_structure_is_left_nearly_as_it_is(alone):
    assert all_atom_lddt(corrected(alone, alone.chain.xyz), alone.chain.xyz) > 0.95


def test_decoys_come_closer_to_the_crystal_structure(alone, example_protein):
    library, native, gains = Library(example_protein.chains), alone.chain.xyz, []
    for seed in range(6):
        job = Job(library.templates[0], library, np.random.default_rng(seed))
        decoy = build(drift(job), job)
        gains.append(all_atom_lddt(corrected(alone, decoy), native) - all_atom_lddt(decoy, native))
    assert np.mean(gains) > 0.01


def test_what_is_fixed_or_touches_another_molecule_stays():
    site = WholeStructure(crystal_atoms()).site(0, None)
    site = replace(site, moving=np.arange(99) < 70)
    moved = np.nanmax(length(corrected(site, site.chain.xyz) - site.chain.xyz), 1) > 0
    assert site.bound.any()
    assert moved.tolist() == (site.moving & ~site.bound).tolist()
