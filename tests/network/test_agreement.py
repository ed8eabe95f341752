"""The language network's own parts, on made-up embeddings: nothing is downloaded."""

import json
from dataclasses import asdict

import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from scipy.special import softmax

from deepacc_core.molecule.protein import beta_carbons
from deepacc_core.network.accuracy import AccuracyNetwork, Architecture
from deepacc_core.network.agreement import language_features
from deepacc_core.network.distance_head import SUMMARY_WIDTH
from deepacc_core.network.distogram import DISTANCE_CENTRES, Distogram
from deepacc_core.network.ensemble import Ensemble
from deepacc_core.network.esm import SequenceEmbedding
from deepacc_core.network.features import as_tensors, chain_arrays
from deepacc_core.network.weights import load_ensemble, tensors_of

GROUPS = ("distances", "angles", "language")


@pytest.fixture(scope="module")
def chain(example_protein):
    return example_protein.chains[0]


def features_of(chain, xyz, summary, distogram):
    features = as_tensors(chain_arrays(chain.sequence, xyz.astype(np.float32)))
    return features | language_features(features, summary, distogram)


def told_the_truth(chain, xyz):
    distance = cdist(*[beta_carbons(chain.xyz)] * 2).clip(max=22)
    sharp = Distogram(softmax(-((distance[..., None] - DISTANCE_CENTRES) ** 2), -1))
    return features_of(chain, xyz, torch.zeros(len(chain), SUMMARY_WIDTH), sharp)


def predicted(ensemble, chain):
    random, size, source = np.random.default_rng(0), len(chain), ensemble.distances.source
    pairs = random.normal(0, 0.3, (size, size, source.pair_channels))
    embedding = SequenceEmbedding(
        random.normal(size=(size, source.width)), pairs + pairs.swapaxes(0, 1)
    )
    return ensemble(features_of(chain, chain.xyz, *ensemble.distances.predict(embedding)))


@settings(max_examples=5, deadline=None)
@given(seed=st.integers(0, 1000))
def test_a_displaced_residue_is_pulled_back(chain, seed):
    random, xyz = np.random.default_rng(seed), chain.xyz.copy()
    residue, direction = random.integers(20, 35), Rotation.random(rng=random).apply([1, 0, 0])
    xyz[residue] += 2 * direction
    pulls = told_the_truth(chain, xyz)["pulls"][residue].numpy()
    assert (pulls @ direction / np.linalg.norm(pulls, axis=1) < -0.5).all()


def test_turning_the_model_does_not_change_the_answer(chain):
    torch.manual_seed(0)
    ensemble = Ensemble([AccuracyNetwork(Architecture(GROUPS, layers=1))]).eval()
    xyz = chain.xyz + np.sin(np.arange(len(chain)) / 5)[:, None, None]
    turned = xyz @ Rotation.from_rotvec([1, 2, 3]).as_matrix()
    first, second = (ensemble(told_the_truth(chain, x))[1] for x in (xyz, turned))
    torch.testing.assert_close(first, second, atol=2e-3, rtol=0)


def test_language_weights_of_format_2_predict_as_they_did(chain, tmp_path):
    torch.manual_seed(0)
    architecture = Architecture(GROUPS, layers=1, language_model="35M", distance_width=32)
    members = [AccuracyNetwork(architecture) for _ in range(2)]
    members[1].distances = members[0].distances
    stored = {}
    for name, weight in tensors_of(members).items():
        if ".heed." in name or ".graph." in name:
            weight.zero_()
        elif name.endswith("nodes.weights.language"):
            weight[:, 102:] = 0
            stored[name] = weight[:, :102].contiguous()
        else:
            stored[name] = weight
    sizes = asdict(architecture)
    del sizes["language_model"], sizes["distance_width"]
    description = {
        "format": 2,
        "architecture": sizes,
        "members": 2,
        "maps": 2,
        "profile_share": 0.5,
    }
    path = tmp_path / "old.safetensors"
    safetensors.torch.save_file(stored, path, {"deepacc": json.dumps(description)})
    loaded = load_ensemble(path)
    assert loaded.distances.source.repository == "facebook/esm2_t12_35M_UR50D"
    expected = predicted(Ensemble(members, 0.5).eval(), chain)
    torch.testing.assert_close(predicted(loaded, chain), expected)
