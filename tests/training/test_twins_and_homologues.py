"""Examples made afresh from two structures: a decoy with its parent, or a pair of homologues."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from deepacc_core.amino_acids import CA, HAS_SLOT
from deepacc_core.errors import DeepaccError
from deepacc_core.mechanics.symmetric_atoms import interchangeable_slots, named_as
from deepacc_core.structure import write_protein
from deepacc_core.training.data.batches import Wanted, training_batch
from deepacc_core.training.data.homology import threaded, with_own_side_chains
from deepacc_core.training.data.network_inputs import Tensors
from deepacc_core.training.data.prepared import PreparedData
from deepacc_core.training.data.sampling import Example, TemplatePool
from deepacc_core.training.data.targets import Target, find_targets, parent_path
from deepacc_core.training.losses import twin_loss


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return PreparedData(tmp_path_factory.mktemp("work"))


@pytest.fixture(scope="module")
def natives(data, folder):
    return [data.labelled(Example(target, target.native)) for target in find_targets(folder)]


@pytest.fixture
def decoy(folder, tmp_path):
    """The more shaken model, with the less shaken one as its parent."""
    home = shutil.copytree(folder / "hiv__a", tmp_path / "twins/hiv__a")
    parent = parent_path(home / "models/2.pdb")
    parent.parent.mkdir()
    (home / "models/1.pdb").rename(parent)
    (target,) = find_targets(home.parent)
    return Example(target, *target.models)


def test_a_decoy_comes_with_its_parent_and_only_the_true_change_is_free(data, decoy):
    batch = training_batch(data, [decoy], Wanted(twins=True), np.random.default_rng(0))
    labels = Tensors.of(batch).labels
    true, second = labels["lddt"], labels["example"] == 1
    assert labels["twin"].tolist() == 2 * list(range(labels["sizes"][0]))
    assert true[second].mean() > true[~second].mean() + 0.05
    assert twin_loss(true - 0.1, labels) == pytest.approx(0, abs=1e-5)
    assert twin_loss(true + 0.1 * second, labels) == pytest.approx(0.1, abs=1e-4)
    assert twin_loss(torch.zeros_like(true), labels) > 0.05


def test_a_parent_with_other_residues_is_refused(data, decoy, example_protein):
    write_protein(example_protein, parent_path(decoy.model))
    with pytest.raises(DeepaccError, match="other residues"):
        data.labelled(decoy)


@settings(max_examples=6, deadline=None)
@given(seed=st.integers(0, 1000))
def test_a_homologue_gets_the_templates_backbone_and_its_own_truth(natives, seed):
    random, (template, target) = np.random.default_rng(seed), natives
    types = np.where(random.random(99) < 0.3, random.integers(20, size=99), target.structure.types)
    types[38:50] = target.structure.types[38:50]
    target = replace(target, structure=replace(target.structure, types=types))
    model = threaded(template, target.take(~np.isin(np.arange(99), [43, 44])), random)
    first = int(np.argmin(np.abs(template.truth[:, CA] - model.structure.xyz[0, CA]).sum(1)))
    rows = first + np.arange(len(model.structure))
    known = ~np.isnan(model.truth[:, CA, 0])
    assert len(rows) > 85 and (~known).sum() == 2
    assert (model.structure.types == types[rows]).mean() > 0.95

    built = with_own_side_chains(model, random).structure
    np.testing.assert_array_equal(~np.isnan(built.xyz[..., 0]), HAS_SLOT[built.types])
    assert np.abs(built.xyz - template.truth[rows])[:, CA].mean() < 0.5


def test_an_unrelated_sequence_is_not_threaded(natives):
    random, (template, target) = np.random.default_rng(0), natives
    structure = replace(target.structure, types=random.integers(20, size=99))
    assert threaded(template, replace(target, structure=structure), random) is None


def test_templates_are_drawn_with_another_of_their_cluster(tmp_path):
    targets = [Target(name, name[0], tmp_path / name, ()) for name in ("a1", "a2", "b1")]
    pool, random = TemplatePool(targets), np.random.default_rng(0)
    drawn = {(each.target.name, each.homologue.name) for each in map(pool.draw, [random] * 20)}
    assert drawn == {("a1", "a2"), ("a2", "a1")}


def test_equal_atoms_take_the_names_of_the_nearer_ones(example_protein):
    chain = example_protein.chains[0]
    swapped = chain.xyz.copy()
    for row, marked in enumerate(interchangeable_slots(chain.sequence)):
        slots = np.flatnonzero(marked)
        swapped[row, slots] = chain.xyz[row, slots.reshape(-1, 2)[:, ::-1].ravel()]
    assert not np.array_equal(swapped, chain.xyz, equal_nan=True)
    np.testing.assert_array_equal(named_as(chain.sequence, swapped, chain.xyz + 9), chain.xyz)
