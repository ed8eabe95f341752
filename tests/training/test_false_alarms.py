"""What keeps a network from doubting the sound parts of experimental structures."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from deepacc_core.features.inputs import network_input
from deepacc_core.network.sequence_fit import WIDTH, SequenceFit
from deepacc_core.network.tensors import as_tensors
from deepacc_core.training.data.batches import Wanted, plain_batch
from deepacc_core.training.data.feature_noise import REMEMBERED, as_if_unseen
from deepacc_core.training.data.labels import residue_labels
from deepacc_core.training.data.prepared import Labelled, PreparedData
from deepacc_core.training.data.sampling import Example
from deepacc_core.training.data.targets import Target
from deepacc_core.training.losses import alarm_loss

ENTRY = slice(198)


@pytest.fixture(scope="module")
def batch(tmp_path_factory, example_path):
    """The dimer as an experimental structure, and then as a model of itself."""
    folder = tmp_path_factory.mktemp("alarms")
    (model := folder / "model.pdb").write_bytes(example_path.read_bytes())
    target = Target("hiv", "hiv", example_path, (model,))
    examples = [Example(target, example_path), Example(target, model)]
    made = plain_batch(PreparedData(folder), examples, Wanted())
    return as_tensors(made.arrays), as_tensors(made.labels)


def test_only_a_right_and_well_ordered_residue_of_an_entry_is_a_false_alarm(batch):
    features, labels = batch

    def loss(doubted, **changes):
        return alarm_loss(torch.where(doubted, 0.6, 0.85), features["chains"], labels | changes)

    mobile, entry = labels["log_b_factor"].exp() >= 1.5, labels["example"] == 0
    assert mobile.any()
    assert loss(mobile | ~entry) == 0
    assert loss(entry) == pytest.approx(0.2, abs=1e-4)
    assert loss(features["chains"] == 0) == pytest.approx(0.1, abs=1e-4)
    assert loss(entry, lddt=torch.full_like(labels["lddt"], 0.5)) == 0


def test_only_an_entrys_fit_is_lowered_and_its_means_follow(batch):
    features, labels = batch
    torch.manual_seed(0)
    fit = SequenceFit(surroundings=True).read(features)["node_fit"]
    drop = fit - as_if_unseen(features | {"node_fit": fit}, labels)["node_fit"]
    assert not drop[ENTRY.stop :].any()
    assert not drop[:, :WIDTH].any()
    own, expected, *means = drop[50, WIDTH:].tolist()
    assert expected == 0 < own <= 2 * REMEMBERED
    assert means == pytest.approx([2 * own, 4 * own, 4 * own], abs=1e-5)


def test_a_replicates_difference_is_not_counted_again_as_noise(example_protein):
    structure = network_input(example_protein)
    coarse = Labelled(structure, structure.xyz, np.zeros(198, bool), np.ones(198, "f"), 3.0)
    alone, repeated = (
        residue_labels(each, np.ones(198, "f"), np.random.default_rng(0))["lddt"].mean()
        for each in (coarse, replace(coarse, repeated=np.ones(198, bool)))
    )
    assert alone + 0.05 < repeated < 1
