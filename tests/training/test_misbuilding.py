"""Register errors and mistraced loops, made in the example entry."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deepacc_core.amino_acids import ALPHABET, CB, HAS_SLOT, C, N
from deepacc_core.comparison.lddt import beta_lddt
from deepacc_core.molecule.geometry import length
from deepacc_core.training.data import batches, misbuilding
from deepacc_core.training.data.prepared import PreparedData
from deepacc_core.training.data.sampling import Example
from deepacc_core.training.data.targets import Target


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return PreparedData(tmp_path_factory.mktemp("work"))


@pytest.fixture(scope="module")
def entry(example_path):
    return Example(Target("entry", "entry", example_path, ()), example_path)


def misbuilt(labelled, seed):
    trust = np.ones(len(labelled.structure), np.float32)
    return misbuilding.misbuilt(labelled, trust, np.random.default_rng(seed))


@settings(max_examples=10, deadline=None)
@given(seed=st.integers(0, 1000))
def test_mistakes_leave_sound_bonds_whole_residues_and_the_rest_in_place(data, entry, seed):
    right = data.labelled(entry)
    wrong, rows = misbuilt(right, seed)
    xyz, types, kept = wrong.structure.xyz, wrong.structure.types, ~wrong.changed
    np.testing.assert_array_equal(types, right.structure.types[rows])
    np.testing.assert_array_equal(wrong.truth, right.truth[rows])
    whole, stubs = HAS_SLOT[types], HAS_SLOT[types] & (kept[:, None] | (np.arange(14) <= CB))
    assert any(np.array_equal(~np.isnan(xyz[..., 0]), atoms) for atoms in (whole, stubs))
    strayed = length(xyz - right.structure.xyz)[kept, :CB]
    assert strayed.max() < 1e-4 or 0.1 < strayed.mean() < 1  # untouched, or all of it blurred
    bonds = np.delete(length(xyz[1:, N] - xyz[:-1, C]), 98)
    assert np.abs(bonds - 1.33).max() < 0.25


@pytest.mark.parametrize(
    ("kind", "lowest", "highest"),
    [("shifted", 0, 0.5), ("mistraced", 0.3, 0.85), ("right", 0.9, 1)],
)
def test_each_kind_is_as_wrong_as_it_says(data, entry, monkeypatch, kind, lowest, highest):
    monkeypatch.setattr(misbuilding, "KINDS", {kind: 1})
    monkeypatch.setattr(misbuilding, "BLURRED_SHARE", 0)
    made = [misbuilt(data.labelled(entry), seed)[0] for seed in range(4)]
    scores = [beta_lddt(one.structure.xyz, one.truth)[one.changed].mean() for one in made]
    assert lowest < np.mean(scores) <= highest


def test_the_language_model_reads_the_true_sequence_of_a_shifted_stretch(data, entry, monkeypatch):
    monkeypatch.setattr(misbuilding, "KINDS", {"shifted": 1})
    monkeypatch.setattr(batches, "MISBUILT_SHARE", 1)
    monkeypatch.setattr(batches, "as_users_have_it", lambda structure, *_: structure)
    batch = batches.training_batch(data, [entry], batches.Wanted(), np.random.default_rng(0))
    read = [source.sequence[place] for source in batch.sources for place in source.places]
    assert read == [ALPHABET[index] for index in batch.arrays["types"]]
    assert any((np.diff(source.places) != 1).any() for source in batch.sources)
