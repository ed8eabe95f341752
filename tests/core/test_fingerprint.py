"""One fingerprint, and the stored predictions that it guards."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from deepacc_core import DeepaccError, Prediction, predict
from deepacc_core.export import export
from deepacc_core.molecule.fingerprint import fingerprint, fingerprint_mismatch
from deepacc_core.structure import write_protein

seeds = st.integers(0, 2**32 - 1)


def mismatch(first, second):
    assert fingerprint(first) != fingerprint(second)
    return fingerprint_mismatch(fingerprint(first), fingerprint(second))


def surrounded(protein, **changes):
    return replace(protein, environment=replace(protein.environment, **changes))


def nudged(protein, seed, distance=0.15):
    random, chain = np.random.default_rng(seed), protein.chains[1]
    xyz = chain.xyz.copy()
    step = Rotation.random(random_state=seed).apply([distance, 0, 0])
    xyz[tuple(random.choice(np.argwhere(~np.isnan(xyz[..., 0]))))] += step
    return replace(protein, chains=(protein.chains[0], replace(chain, xyz=xyz)))


@given(seeds)
def test_superposing_and_saving_again_do_not_count(example_protein, moved, seed):
    turn = Rotation.random(random_state=seed).as_matrix()
    saved = moved(example_protein, lambda xyz: (xyz @ turn + seed % 900).round(3))
    shuffled = saved.environment.take(np.random.default_rng(seed).permutation(35))
    saved = replace(saved, environment=replace(shuffled, crystal=None))
    assert not mismatch(example_protein, saved)


@given(seeds)
def test_one_atom_that_moves_counts(example_protein, seed):
    assert mismatch(example_protein, nudged(example_protein, seed)) == "the coordinates differ"


def test_the_mirror_image_the_surroundings_and_the_cell_count(example_protein, moved):
    protein, environment = example_protein, example_protein.environment
    assert "coordinates" in mismatch(protein, moved(protein, np.negative))
    assert "ligands" in mismatch(protein, replace(protein, environment=environment.take([0])))
    flipped = 2 * environment.xyz.mean(0) - environment.xyz
    assert "ligands" in mismatch(protein, surrounded(protein, xyz=flipped))
    other = environment.crystal._replace(cell=(64, 64, 84, 90, 90, 120))
    assert "cells" in mismatch(protein, surrounded(protein, crystal=other))


def test_b_factors_count_only_for_equality_and_the_name_not_at_all(example_protein):
    chains = tuple(replace(each, b_factors=each.b_factors + 1) for each in example_protein.chains)
    assert not mismatch(example_protein, replace(example_protein, chains=chains))
    assert fingerprint(replace(example_protein, name="other")) == fingerprint(example_protein)


def test_a_stored_prediction_is_refused_for_other_coordinates(
    example_protein, fake_predictor, run_cli, tmp_path
):
    prediction, bent = predict(example_protein), nudged(example_protein, 0, 1.0)
    prediction.save(stored := tmp_path / "a.npz")
    with pytest.raises(DeepaccError, match="a.npz.*the coordinates differ"):
        Prediction.load(stored, bent)
    with pytest.raises(DeepaccError, match="the coordinates differ"):
        export(bent, prediction, tmp_path / "a.csv")
    for protein, status in ((bent, 1), (example_protein, 0)):
        write_protein(protein, tmp_path / "a.cif")
        arguments = tmp_path / "a.cif", "--prediction", stored, "-o", tmp_path / "a.csv"
        assert run_cli("export", *arguments)[0] == status
        assert (tmp_path / "a.csv").exists() == (status == 0)
