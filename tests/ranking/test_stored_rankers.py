"""A ranker file of format 1 opens, and predicts what deepacc 0.1.0 did from the same input."""

from pathlib import Path

import numpy as np
import pytest
from pools import bent, docking_poses, graded_pool

import deepacc_core
from deepacc_core.molecule.protein import beta_carbons
from deepacc_core.ranking.features import geometry, pool
from deepacc_core.ranking.ranker import load_rankers

FORMAT_1 = Path(__file__).parent / "stored" / "ranker_format_1.safetensors"
SCORES_THEN = [
    [[0.7824, 0.7553], [0.5759, 0.6261], [0.3936, 0.4955], [0.2316, 0.3725]],
    [[0.8091, 0.7764], [0.6464, 0.6547], [0.4528, 0.5207], [0.2355, 0.3764]],
]


def test_its_features_and_scores_are_unchanged(example_protein):
    chains = [bent(example_protein.chains[0], degrees, degrees) for degrees in (0, 3, 8, 20)]
    points = np.array([[chain.xyz[:, 1], beta_carbons(chain.xyz)] for chain in chains])
    lddt = np.linspace(0.9, 0.4, 4 * 99, dtype="f").reshape(4, 99)
    points[1, :, :20] = lddt[1, :20] = np.nan
    features = {
        "network": np.linspace(0.9, 0.3, 40, dtype="f").reshape(4, 10),
        "geometry": np.array([geometry.features(chain) for chain in chains]),
        "pool": pool.features(points, lddt, np.arange(4)).values,
    }
    found = [ranker.predict(features) for ranker in load_rankers(FORMAT_1).values()]
    np.testing.assert_allclose(found, SCORES_THEN, atol=1e-3)


def test_it_ranks_chains_and_complexes(example_protein, fake_predictor):
    found = deepacc_core.rank(graded_pool(example_protein.chains[0], (0, 8, 40)), ranker=FORMAT_1)
    assert found.features == ("network", "geometry", "pool") and found.models[0].name == "bent00"
    best = deepacc_core.rank(docking_poses(example_protein, (0, 60)), ranker=FORMAT_1).models[0]
    assert best.score == pytest.approx((best.gdt_ts + best.interface_lddt) / 2)
