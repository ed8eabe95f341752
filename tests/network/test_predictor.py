from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from deepacc_core.errors import DeepaccError
from deepacc_core.molecule.protein import Chain
from deepacc_core.network.predictor import load_predictor
from deepacc_core.network.registry import shipped_weights
from deepacc_core.prediction.estogram import LDDT_CREDIT


@pytest.fixture(scope="module")
def chain(example_protein):
    return example_protein.chains[0]


@pytest.fixture(scope="module")
def standard():
    return load_predictor("standard")


@pytest.fixture(scope="module")
def crystal(standard, chain):
    return standard.predict_chain(chain)


def part(chain, kept):
    return Chain(
        tuple(chain.residues[i] for i in kept),
        "".join(chain.sequence[i] for i in kept),
        chain.xyz[kept],
    )


def test_lddt_follows_from_the_estogram_and_the_mask(crystal):
    mask = crystal.mask.astype(float) * (1 - np.eye(len(crystal.lddt)))
    kept = np.tensordot(LDDT_CREDIT, crystal.estogram.astype(float), 1)
    assert crystal.lddt == pytest.approx((kept * mask).sum(1) / mask.sum(1), abs=1e-3)


@settings(max_examples=5)
@given(seed=st.integers(0, 1000))
def test_a_rigid_motion_changes_nothing(standard, chain, crystal, seed):
    random = np.random.default_rng(seed)
    xyz = chain.xyz @ Rotation.random(rng=random).as_matrix() + random.normal(0, 100, 3)
    moved = standard.predict_chain(replace(chain, xyz=xyz.astype(np.float32)))
    assert np.abs(moved.lddt - crystal.lddt).max() < 1e-3
    assert np.abs(moved.estogram - crystal.estogram).max() < 5e-3


@pytest.mark.parametrize("tile", [17, 40])
def test_tiling_changes_nothing(standard, chain, crystal, tile):
    lddt, estogram, _ = standard.network(standard.features(chain), tile=tile)
    assert np.abs(lddt.numpy() - crystal.lddt).max() < 1e-5
    assert np.abs(estogram.numpy() - crystal.estogram).max() < 1e-3


def test_the_names_of_equivalent_atoms_do_not_matter(standard, chain, crystal):
    xyz = chain.xyz.copy()
    aspartates = np.array([code == "D" for code in chain.sequence])
    xyz[aspartates, 6:8] = xyz[aspartates, 7:5:-1]
    swapped = standard.predict_chain(replace(chain, xyz=xyz))
    assert np.abs(swapped.lddt - crystal.lddt).max() < 0.01


@settings(max_examples=10)
@given(kept=st.sets(st.integers(0, 98), min_size=1, max_size=30))
def test_scattered_residues_get_finite_scores(standard, chain, kept):
    found = standard.predict_chain(part(chain, sorted(kept)))
    assert ((found.lddt >= 0) & (found.lddt <= 1)).all()
    assert found.estogram.astype(float).sum(0) == pytest.approx(1, abs=3e-3)


def test_a_backbone_with_the_wrong_sequence_scores_lower(standard, chain):
    xyz = chain.xyz.copy()
    xyz[:, 4:] = np.nan
    right = standard.predict_chain(replace(chain, xyz=xyz))
    wrong = standard.predict_chain(replace(chain, xyz=xyz, sequence=chain.sequence[::-1]))
    assert wrong.lddt.mean() < right.lddt.mean() - 0.1


def test_a_displaced_loop_scores_lower_than_the_rest(standard, chain, crystal):
    xyz = chain.xyz.copy()
    axis = xyz[43, 1] - xyz[35, 1]
    turn = Rotation.from_rotvec(axis / np.linalg.norm(axis) * 1.6).as_matrix()
    xyz[36:43] = (xyz[36:43] - xyz[35, 1]) @ turn + xyz[35, 1]
    drop = crystal.lddt - standard.predict_chain(replace(chain, xyz=xyz)).lddt
    assert drop[36:43].mean() > np.median(drop) + 0.1


@pytest.mark.parametrize("seed", range(3))
def test_residues_moved_at_random_score_lower_than_the_rest(standard, chain, crystal, seed):
    random, xyz = np.random.default_rng(seed), chain.xyz.copy()
    moved = random.choice(len(chain), 5, replace=False)
    xyz[moved] += random.normal(0, 2, (5, 1, 3)).astype(np.float32)
    drop = crystal.lddt - standard.predict_chain(replace(chain, xyz=xyz)).lddt
    assert drop[moved].mean() > np.median(drop) + 0.1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "damaged"),
        (shipped_weights("standard").read_bytes()[:100_000], "damaged"),
        (safetensors.torch.save({"other": torch.zeros(1)}), "does not hold deepacc weights"),
        (safetensors.torch.save({}, {"deepacc": '{"format": 99}'}), "newer deepacc"),
    ],
    ids=["empty", "truncated", "foreign", "newer"],
)
def test_unusable_weights_are_refused(tmp_path, content, message):
    path = tmp_path / "weights.safetensors"
    path.write_bytes(content)
    with pytest.raises(DeepaccError, match=message):
        load_predictor(path)


def test_an_unknown_model_is_refused_with_the_choices():
    with pytest.raises(DeepaccError, match="standard, language, published"):
        load_predictor("standrad")
