"""From training folders to batches."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import deepacc_core
from deepacc_core import Protein
from deepacc_core.errors import DeepaccError
from deepacc_core.features.inputs import OTHER_PROTEIN
from deepacc_core.network.tensors import as_tensors
from deepacc_core.structure import write_protein
from deepacc_core.training.data import cropping
from deepacc_core.training.data.batches import Wanted, plain_batch, training_batch
from deepacc_core.training.data.feature_noise import with_feature_noise
from deepacc_core.training.data.prepared import PreparedData
from deepacc_core.training.data.sampling import Example, ExamplePool, Mixture
from deepacc_core.training.data.targets import Target, find_targets, native_coordinates, thinned


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return PreparedData(tmp_path_factory.mktemp("work"))


@pytest.fixture(scope="module")
def examples(tmp_path_factory, example_path, example_protein):
    """By name: the entry; its chain B with a loop moved; a bad pose; a model with only a pLDDT."""
    root, (first, second) = tmp_path_factory.mktemp("kinds"), example_protein.chains
    loop = second.xyz + 4 * np.isin(np.arange(99), range(36, 42))[:, None, None]
    for name, chains in (
        ("altered", [replace(second, xyz=loop.astype("f"))]),
        ("docked", [first, replace(second, xyz=second.xyz + np.float32([3, 0, 3]))]),
        ("predicted", [first]),
    ):
        plddt = np.linspace(40, 90, 99) if name == "predicted" else 0
        write_protein(Protein(name, tuple(chains)), root / name / "models/model.pdb", plddt)
        (root / name / "info.json").write_text(json.dumps({"altered": name == "altered"}))
        if name != "predicted":
            (root / name / "native.pdb").write_bytes(example_path.read_bytes())
    found = {target.name: Example(target, target.models[0]) for target in find_targets(root)}
    return found | {"entry": Example(found["docked"].target, found["docked"].target.native)}


def test_labels_are_what_compare_gives(data, examples):
    example = examples["docked"]
    labels = plain_batch(data, [examples["entry"], example], Wanted()).labels
    truth = deepacc_core.compare(example.model, example.target.native)
    assert labels["lddt"] == pytest.approx(np.r_[np.ones(198), truth.lddt], abs=0.01)
    assert labels["interface_lddt"] == pytest.approx([1, truth.interface_lddt], abs=0.01)


def test_an_altered_chain_takes_its_place_among_the_natives_surroundings(data, examples):
    altered, entry = (data.labelled(examples[name]) for name in ("altered", "entry"))
    assert np.flatnonzero(altered.changed).tolist() == list(range(99 + 36, 99 + 42))
    np.testing.assert_array_equal(altered.structure.foreign.xyz, entry.structure.foreign.xyz)
    assert {0, OTHER_PROTEIN} == set(entry.structure.foreign.kinds.tolist())


@settings(max_examples=8)
@given(seed=st.integers(0, 1000))
def test_a_confidence_that_is_the_label_is_never_an_input(data, examples, seed):
    batch = training_batch(data, [examples["predicted"]], Wanted(2), np.random.default_rng(seed))
    assert not batch.arrays["node_confidence"].any()
    assert batch.labels["lddt"] == pytest.approx(batch.labels["plddt"], abs=0.03)
    assert "map_rows" not in batch.labels


@settings(max_examples=8)
@given(seed=st.integers(0, 1000))
def test_every_batch_is_finite_and_its_maps_lie_within_chains(data, examples, seed):
    batch = training_batch(
        data, list(examples.values()), Wanted(3, True, True), np.random.default_rng(seed)
    )
    assert all(np.isfinite(array).all() for array in batch.arrays.values())
    assert not np.ptp(batch.arrays["chains"][batch.labels["map_rows"]], axis=1).any()
    assert sum(len(source.places) for source in batch.sources) == len(batch.labels["lddt"])


def test_a_crop_keeps_the_change_and_turns_the_rest_into_surroundings(data, examples, monkeypatch):
    monkeypatch.setattr(cropping, "LARGEST_COMPLEX", 120)
    whole = data.labelled(examples["altered"])
    crop, kept, trust = cropping.cropped(whole, np.random.default_rng(0))
    assert crop.changed.sum() == 6 and len(crop.structure) == kept.sum() < 160
    atoms = [
        np.isfinite(s.xyz[..., 0]).sum() + len(s.foreign.xyz)
        for s in (whole.structure, crop.structure)
    ]
    assert atoms[0] == atoms[1]
    assert trust.min() < 0.7 < trust[crop.changed].min()


def test_a_renumbered_native_is_matched_by_sequence(example_protein):
    model = example_protein.chains[0]
    native = model.take(np.arange(5, 99))
    native = replace(
        native, residues=tuple(r._replace(number=r.number + 7) for r in native.residues)
    )
    matched = native_coordinates(Protein("model", (model,)), Protein("native", (native,)))
    assert np.isnan(matched[:5]).all()
    np.testing.assert_array_equal(matched[5:], model.xyz[5:])


def test_a_large_cluster_does_not_crowd_out_the_rest(tmp_path):
    lone = Target("lone", "lone", tmp_path / "lone", (tmp_path / "model",))
    family = [replace(lone, name=f"kin{i}", cluster="kin") for i in range(100)]
    pool, random = ExamplePool([lone, *family]), np.random.default_rng(0)
    assert np.mean([pool.draw(random).target is lone for _ in range(500)]) > 0.15


def test_every_batch_has_the_stated_shares(examples):
    main, other = (ExamplePool([examples[name].target]) for name in ("docked", "altered"))
    drawn = Mixture(main, [(other, 0.25), (ExamplePool([]), 0.5)]).draw(8, np.random.default_rng(0))
    assert [example.target.name for example in drawn].count("altered") == 2
    with pytest.raises(DeepaccError, match="over 1"):
        Mixture(main, [(other, 0.7), (other, 0.7)])


def test_feature_noise_changes_only_a_copy_of_the_residue_features(data, examples):
    batch = plain_batch(data, [examples["docked"]] * 8, Wanted())
    features, labels = as_tensors(batch.arrays), as_tensors(batch.labels)
    before = {name: values.clone() for name, values in features.items()}
    assert with_feature_noise(features, labels, 0) is features
    torch.manual_seed(0)
    noisy = with_feature_noise(features, labels, 0.2)
    for name, values in before.items():
        assert torch.equal(features[name], values)
        touched = name.startswith("node_") and name != "node_confidence"
        assert torch.equal(noisy[name], values) != touched
    hidden = [not types.any() for types in noisy["node_sequence"][:, :21].split(198)]
    assert 0 < sum(hidden) < 8


def test_thinning_keeps_the_same_targets_of_every_folder_and_those_that_are_spared():
    targets = [Target(f"t{number}", "c", None, ()) for number in range(400)]
    kept = thinned(targets, 0.25, {"t0", "t1"})
    assert kept[:2] == targets[:2]
    assert 70 < len(kept) < 130
    assert thinned(targets[200:], 0.25, ()) == [t for t in kept if t in targets[200:]]
