"""Experimental structures judged by other determinations of the same protein."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from deepacc_core.amino_acids import CA
from deepacc_core.features.inputs import network_input
from deepacc_core.molecule.geometry import length, peptide_bonds
from deepacc_core.molecule.protein import Protein
from deepacc_core.structure import write_protein
from deepacc_core.training.data.labels import residue_labels
from deepacc_core.training.data.prepared import PreparedData
from deepacc_core.training.data.replicates import find_replicates, with_replicates_as_truth
from deepacc_core.training.data.sampling import Example, Replicate
from deepacc_core.training.data.sources import TrainingData
from deepacc_core.training.data.targets import Target
from deepacc_core.training.data.variation import shaken

LOOP = slice(37, 43)


@pytest.fixture
def data(tmp_path):
    return PreparedData(tmp_path / "work")


@pytest.fixture
def entry(tmp_path):
    def write(name, *chains, resolution=2.0, cluster="trained"):
        write_protein(Protein(name, chains), path := tmp_path / name / "native.pdb")
        return Target(name, cluster, path, (path,), resolution)

    return write


def moved(chain, residues, by=4):
    """The chain with these residues moved, and then all of it turned."""
    xyz = chain.xyz.copy()
    xyz[residues] += by
    return replace(chain, xyz=(xyz @ Rotation.random(rng=0).as_matrix()).astype(np.float32))


def judged(data, target, *others):
    found = find_replicates(data, [target, *others])
    example = Example(target, target.native, replicates=tuple(found.get(target, ())))
    return with_replicates_as_truth(data.labelled(example), example, data, np.random.default_rng(0))


def test_copies_and_other_entries_repeat_a_chain_unless_far_coarser(data, entry, example_protein):
    first, second = example_protein.chains
    residues = tuple(each._replace(name="ALA") for each in first.residues)
    other = replace(first, residues=residues, sequence="A" * 99, xyz=first.xyz.copy())
    other.xyz[:, 5:] = np.nan
    dimer, coarse = entry("dimer", first, second), entry("coarse", first, resolution=3.0)
    found = find_replicates(data, [dimer, coarse, entry("other", other)])
    assert set(found) == {dimer, coarse}
    assert set(found[dimer]) == {Replicate(0, dimer, 1), Replicate(1, dimer, 0)}
    assert set(found[coarse]) == {Replicate(0, dimer, 0), Replicate(0, dimer, 1)}


def test_a_loop_that_differs_is_labelled_wrong_and_counts_more(data, entry, example_protein):
    first, second = (replace(chain, b_factors=None) for chain in example_protein.chains)
    other = entry("other", moved(second, LOOP).take(np.arange(95)))
    labelled = judged(data, entry("own", first), other)
    labels = residue_labels(labelled, np.ones(99, np.float32), np.random.default_rng(0))
    assert labels["lddt"][LOOP].mean() < 0.6 < 0.9 < np.nanmedian(labels["lddt"])
    assert labelled.repeated.all()
    assert labels["weight"][LOOP].mean() > 2 * np.median(labels["weight"])
    assert np.isnan(labels["lddt"]).tolist() == [False] * 95 + [True] * 4
    assert np.nanmedian(length(labelled.truth - first.xyz)[:, CA]) < 0.5


@pytest.mark.parametrize("residues", [slice(0), slice(50)], ids=["exact copy", "hinge"])
def test_a_replicate_that_says_nothing_of_errors_is_not_used(
    data, entry, example_protein, residues
):
    chain = example_protein.chains[0]
    labelled = judged(data, entry("own", chain), entry("other", moved(chain, residues)))
    np.testing.assert_array_equal(labelled.truth, labelled.structure.xyz)


def test_replicated_entries_are_drawn_intact_and_never_judged_by_held_out_ones(
    data, entry, example_protein
):
    first, second = example_protein.chains
    clusters = (name for name in map(str, range(99)) if Target("", name, None, ()).held_out)
    targets = [entry("a", first), entry("b", second), entry("c", second, cluster=next(clusters))]
    mixture = TrainingData(targets, [], 0, [], replicated=targets, replicate_share=1).mixture(data)
    drawn = mixture.draw(12, np.random.default_rng(0))
    assert all(example.intact for example in drawn)
    pairs = {(e.target.name, other.target.name) for e in drawn for other in e.replicates}
    assert pairs == {("a", "b"), ("b", "a")}


@settings(max_examples=20, deadline=None)
@given(seed=st.integers(0, 1000))
def test_a_shaken_backbone_strays_a_little_and_stays_whole(example_protein, seed):
    structure = network_input(example_protein)
    xyz = shaken(structure, np.random.default_rng(seed)).xyz
    assert 0.15 < length(xyz - structure.xyz)[:, CA].mean() < 1.2
    np.testing.assert_array_equal(peptide_bonds(xyz), peptide_bonds(structure.xyz))
    np.testing.assert_array_equal(np.isnan(xyz), np.isnan(structure.xyz))
