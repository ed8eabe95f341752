import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from deepacc_core.network.features import as_tensors, chain_arrays
from deepacc_core.training.data.feature_noise import disguised
from deepacc_core.training.losses import profile_loss


@pytest.fixture(scope="module")
def features(example_protein):
    chain = example_protein.chains[0]
    return as_tensors(chain_arrays(chain.sequence[:30], chain.xyz[:30]))


def test_without_noise_nothing_is_disguised(features):
    torch.testing.assert_close(disguised(features, 0, np.random.default_rng(0)), features)


@settings(max_examples=10)
@given(seed=st.integers(0, 1000))
def test_a_disguise_changes_only_a_copy_of_the_residue_features(features, seed):
    torch.manual_seed(seed)
    before = {name: values.clone() for name, values in features.items()}
    changed = disguised(features, 0.2, np.random.default_rng(seed))
    for name, values in before.items():
        assert torch.equal(features[name], values)
        assert torch.equal(changed[name], values) != name.startswith("node_")


def test_residue_types_are_hidden_in_some_examples(features):
    random = np.random.default_rng(0)
    types = [disguised(features, 0.2, random)["node_sequence"][:, :21] for _ in range(100)]
    assert 10 < sum(not one.any() for one in types) < 50


def test_caution_makes_a_high_score_cost_more_than_a_low_one():
    true = torch.linspace(0.3, 0.7, 20)

    def excess(caution):
        return profile_loss(true + 0.1, true, caution) - profile_loss(true - 0.1, true, caution)

    assert excess(0) == pytest.approx(0, abs=1e-5)
    assert excess(0.2) > 0.1
