import torch

from deepacc_core.network.accuracy import AccuracyNetwork
from deepacc_core.network.architecture import Architecture
from deepacc_core.network.ensemble import Ensemble, save_ensemble
from deepacc_core.training.warm_start import starting_ensemble

PLAIN, LANGUAGE = ("distances", "fit"), ("distances", "fit", "language")


def saved(path, groups, **sizes):
    network = AccuracyNetwork(Architecture(groups, layers=1, **sizes))
    save_ensemble(Ensemble([network]), path)
    return network


def starting_network(groups, starts, pretrained):
    ensemble, finished = starting_ensemble(Architecture(groups), None, 0, starts, pretrained)
    return ensemble.members[0], finished


def assert_same(first, second):
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=0)


def test_inputs_that_the_start_lacked_begin_mute(tmp_path):
    start = saved(tmp_path / "start", PLAIN)
    network, taken = starting_network(LANGUAGE, [tmp_path / "start"], None)
    assert taken == {"fit"}
    assert_same(network.fit, start.fit)
    assert_same(network.encoder.layers, start.encoder.layers)
    assert not network.encoder.nodes.weights["language"].any()
    assert not network.pairs.heed.weight.any()
    assert network.distances.head.weight.any()


def test_the_language_model_follows_the_distance_head_that_is_taken(tmp_path):
    old = saved(tmp_path / "old", LANGUAGE, language_model="35M", distance_width=32)
    new = saved(tmp_path / "new", LANGUAGE)
    for pretrained, donor in ((None, old), (tmp_path / "new", new)):
        network, _ = starting_network(LANGUAGE, [tmp_path / "old"], pretrained)
        assert network.architecture == donor.architecture
        assert_same(network.distances, donor.distances)
        assert_same(network.encoder, old.encoder)


def test_a_single_chain_network_is_a_start_whose_fit_is_trained_again(tmp_path):
    start = saved(tmp_path / "start", PLAIN, local=False)
    network, finished = starting_network((*PLAIN, "surroundings"), [tmp_path / "start"], None)
    assert network.architecture.local and not finished
    assert_same(network.fit.encoder.layers, start.fit.encoder.layers)
    assert not network.encoder.nodes.weights["surroundings"].any()
    assert network.interface_head.mix.weight.any()


def test_single_chain_weights_give_their_distance_head_but_not_an_older_fit(tmp_path):
    start = saved(tmp_path / "start", PLAIN)
    old = saved(tmp_path / "old", LANGUAGE, local=False)
    network, finished = starting_network(LANGUAGE, [tmp_path / "start"], tmp_path / "old")
    assert finished == {"fit", "distances"}
    assert_same(network.fit, start.fit)
    assert_same(network.distances, old.distances)


def test_fewer_blocks_take_after_those_of_the_same_dilation(tmp_path):
    start = saved(tmp_path / "start", PLAIN, dilations=(1, 2, 4, 8))
    ensemble, _ = starting_ensemble(
        Architecture(PLAIN), None, 0, [tmp_path / "start"], None, (4, 1)
    )
    first, second = ensemble.members[0].pairs.resnet
    assert_same(first, start.pairs.resnet[2])
    assert_same(second, start.pairs.resnet[0])
