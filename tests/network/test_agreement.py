"""The language network's own parts, on made-up embeddings: nothing is downloaded."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest
import safetensors.numpy
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from network_cases import networks
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from scipy.special import softmax

from deepacc_core import Protein
from deepacc_core.features.pairs import elastic_covariance
from deepacc_core.molecule.protein import beta_carbons
from deepacc_core.network.architecture import Architecture
from deepacc_core.network.assembly_predictor import AssemblyPredictor
from deepacc_core.network.ensemble import Ensemble, load_ensemble, tensors_of
from deepacc_core.network.language import reader
from deepacc_core.network.language.agreement import chain_agreement
from deepacc_core.network.language.distance_head import SUMMARY_WIDTH
from deepacc_core.network.language.distogram import DISTANCE_CENTRES, Distogram
from deepacc_core.network.language.esm import SequenceEmbedding
from deepacc_core.network.single_chain.predictor import SingleChainPredictor

GROUPS = ("distances", "angles", "language")


@pytest.fixture(scope="module")
def chain(example_protein):
    return example_protein.chains[0]


@pytest.fixture
def made_up_embeddings(monkeypatch):
    def embed(sequence, source):
        random, size = np.random.default_rng(0), len(sequence)
        pairs = random.normal(0, 0.3, (size, size, source.pair_channels))
        return SequenceEmbedding(
            random.normal(size=(size, source.width)), pairs + pairs.swapaxes(0, 1)
        )

    monkeypatch.setattr(reader, "embed", embed)


def predicted(ensemble, *chains):
    local = ensemble.architecture.local
    language = reader.LanguageReader(ensemble.distances, None, local)
    predictor = (AssemblyPredictor if local else SingleChainPredictor)(
        "made up", ensemble, language
    )
    return predictor.predict(Protein("model", chains))


@settings(max_examples=5, deadline=None)
@given(seed=st.integers(0, 1000))
def test_a_displaced_residue_is_pulled_back(chain, seed):
    random, points = np.random.default_rng(seed), beta_carbons(chain.xyz)
    distance = cdist(points, points).clip(max=22)
    sharp = Distogram(softmax(-((distance[..., None] - DISTANCE_CENTRES) ** 2), -1))
    residue, direction = random.integers(20, 35), Rotation.random(rng=random).apply([1, 0, 0])
    points[residue] += 2 * direction
    inputs = map(torch.from_numpy, (points, elastic_covariance(points)))
    found = chain_agreement(*inputs, torch.zeros(len(chain), SUMMARY_WIDTH), sharp)
    pulls = found["pulls"][residue].numpy()
    assert (pulls @ direction / np.linalg.norm(pulls, axis=1) < -0.5).all()


def test_turning_the_model_does_not_change_the_answer(example_protein, made_up_embeddings):
    ensemble = Ensemble(networks(1, Architecture(GROUPS, layers=1)))
    turn = Rotation.from_rotvec([1, 2, 3]).as_matrix().astype(np.float32)
    turned = (replace(chain, xyz=chain.xyz @ turn) for chain in example_protein.chains)
    first, second = predicted(ensemble, *example_protein.chains), predicted(ensemble, *turned)
    assert first.lddt == pytest.approx(second.lddt, abs=1e-3)
    np.testing.assert_allclose(first.expected_error(), second.expected_error(), atol=0.05)


def test_language_weights_of_format_2_predict_as_they_did(chain, tmp_path, made_up_embeddings):
    architecture = Architecture(
        GROUPS, layers=1, language_model="35M", distance_width=32, local=False
    )
    members = networks(2, architecture)
    stored = {}
    for name, weight in tensors_of(members).items():
        if ".heed." in name or ".graph." in name:
            weight[...] = 0
        elif name.endswith("nodes.weights.language"):
            weight[:, 102:] = 0
            stored[name] = weight[:, :102].copy()
        else:
            stored[name] = weight
    sizes = asdict(architecture)
    del sizes["language_model"], sizes["distance_width"], sizes["local"]
    description = {
        "format": 2,
        "architecture": sizes,
        "members": 2,
        "maps": 2,
        "profile_share": 0.5,
    }
    path = tmp_path / "old.safetensors"
    safetensors.numpy.save_file(stored, path, {"deepacc": json.dumps(description)})
    loaded = load_ensemble(path)
    assert loaded.distances.source.repository == "facebook/esm2_t12_35M_UR50D"
    expected = predicted(Ensemble(members, profile_share=0.5), chain)
    found = predicted(loaded, chain)
    np.testing.assert_array_equal(found.lddt, expected.lddt)
    np.testing.assert_array_equal(found.expected_error(), expected.expected_error())
