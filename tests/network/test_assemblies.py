"""What holds of the network whatever its weights are."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from network_cases import networks, untrained, with_xyz
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from deepacc_core import Protein, predict
from deepacc_core.errors import DeepaccError
from deepacc_core.features.arrays import structure_arrays
from deepacc_core.features.graph import Graph
from deepacc_core.features.inputs import network_input, side_by_side
from deepacc_core.molecule import neighbours
from deepacc_core.molecule.environment import NO_MATES, Environment
from deepacc_core.molecule.protein import beta_carbons
from deepacc_core.network import drawing
from deepacc_core.network.ensemble import Ensemble, save_ensemble
from deepacc_core.network.reconciling import estogram_lddt, expected_credit
from deepacc_core.structure import symmetry_mates
from deepacc_core.support.progress import silent


@pytest.fixture(scope="module")
def network():
    return untrained()


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "untrained.safetensors"
    save_ensemble(Ensemble(networks(1)), path)
    return path


@pytest.fixture(scope="module")
def dimer(example_protein):
    return Protein("dimer", example_protein.chains)


@pytest.fixture(scope="module")
def monomer(example_protein):
    return Protein("monomer", example_protein.chains[:1])


@settings(max_examples=4)
@given(seed=st.integers(0, 1000))
def test_a_rigid_motion_changes_nothing(network, example_protein, seed):
    random, ligand = np.random.default_rng(seed), example_protein.environment
    turn, shift = Rotation.random(rng=random).as_matrix(), random.normal(0, 100, 3)
    moved = with_xyz(example_protein, example_protein.xyz @ turn + shift)
    moved = replace(moved, environment=replace(ligand, xyz=(ligand.xyz @ turn + shift).astype("f")))
    before, after = network.predict(example_protein), network.predict(moved)
    assert after.lddt == pytest.approx(before.lddt, abs=1e-3)
    assert after.interface_lddt == pytest.approx(before.interface_lddt, abs=1e-3)
    assert np.abs(after.expected_error() - before.expected_error()).max() < 0.05


def test_the_order_of_chains_does_not_matter(network, dimer):
    forward = network.predict(dimer)
    backward = network.predict(replace(dimer, chains=dimer.chains[::-1]))
    assert np.roll(backward.lddt, 99) == pytest.approx(forward.lddt, abs=1e-4)
    assert backward.interface_lddt == pytest.approx(forward.interface_lddt, abs=1e-4)
    errors = backward.interfaces[0].expected_error().T
    assert errors == pytest.approx(forward.interfaces[0].expected_error(), abs=0.03)


def test_a_distant_chain_is_not_felt_and_makes_no_interface(network, dimer, monomer):
    xyz = dimer.xyz
    xyz[99:] += 70
    apart = network.predict(with_xyz(dimer, xyz))
    assert apart.lddt[:99] == pytest.approx(network.predict(monomer).lddt, abs=1e-4)
    assert (apart.interfaces, apart.interface_lddt) == ((), None)
    assert np.isnan(apart.expected_error()[:99, 99:]).all()


def test_partners_ligands_and_mates_are_each_seen(network, example_protein, dimer, monomer):
    mates = symmetry_mates(example_protein, 10)
    scenes = (monomer,), (dimer,), (example_protein,), (example_protein, mates)
    scores = np.array([network.predict(*scene).lddt[:99] for scene in scenes])
    assert (np.abs(np.diff(scores, axis=0)).max(1) > 1e-3).all()


def test_b_factors_are_not_read(network, dimer):
    blank = replace(dimer, chains=tuple(replace(chain, b_factors=None) for chain in dimer.chains))
    np.testing.assert_array_equal(network.predict(blank).lddt, network.predict(dimer).lddt)


def test_alone_scores_each_chain_by_itself(weights, example_protein, monomer):
    alone = predict(example_protein, weights, alone=True)
    np.testing.assert_array_equal(alone.lddt[:99], predict(monomer, weights).lddt)
    assert alone.interface_lddt is None


def test_maps_are_drawn_only_when_read(network, dimer):
    found = network.predict(dimer)
    assert found.interfaces[0].estogram.shape == (15, 99, 99)
    assert [each.maps.drawn for each in (*found.chains, *found.interfaces)] == [False, False, True]


def test_a_chains_maps_give_its_scores(network, monomer):
    (chain,) = network.predict(monomer).chains
    lddt = estogram_lddt(expected_credit(chain.estogram), chain.mask)
    assert lddt == pytest.approx(chain.lddt, abs=0.01)


def test_an_interfaces_maps_give_its_score(network, dimer):
    (interface,) = network.predict(dimer).interfaces
    close = cdist(*(beta_carbons(chain.xyz) for chain in dimer.chains)) < 15
    weights = np.maximum(close, interface.mask, dtype=float)
    credit = np.average(expected_credit(interface.estogram), weights=weights)
    assert credit == pytest.approx(interface.lddt, abs=0.02)


@pytest.mark.parametrize("tile", [17, 40])
def test_tiling_changes_nothing(network, monomer, tile):
    (sides,) = network._encode(network_input(monomer))._sides
    whole, tiled = (drawing.chain_maps(network.runtime, sides, silent, t) for t in (200, tile))
    for expected, found in zip(whole, tiled, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-3)


def test_atoms_read_in_pieces_give_the_same_features(example_protein, monkeypatch):
    structure = network_input(example_protein)
    graph = Graph(structure.xyz, structure.chains)
    whole = structure_arrays(structure, graph)
    monkeypatch.setattr(neighbours, "_BATCH", 70)
    for name, array in structure_arrays(structure, graph).items():
        np.testing.assert_allclose(array, whole[name], atol=1e-5, err_msg=name)


def test_a_batch_scores_as_its_examples_do(network, example_protein, monomer):
    structures = [network_input(protein) for protein in (monomer, example_protein, monomer)]
    singly = np.concatenate([network._encode(structure).lddt for structure in structures])
    assert network._encode(side_by_side(structures)).lddt == pytest.approx(singly, abs=1e-3)


def test_the_names_of_equivalent_atoms_do_not_matter(network, monomer):
    xyz, aspartates = monomer.xyz, np.array([code == "D" for code in monomer.sequence])
    xyz[aspartates, 6:8] = xyz[aspartates, 7:5:-1]
    swapped = network.predict(with_xyz(monomer, xyz))
    assert swapped.lddt == pytest.approx(network.predict(monomer).lddt, abs=0.01)


@settings(max_examples=10)
@given(kept=st.sets(st.integers(0, 98), min_size=1, max_size=30))
def test_scattered_residues_get_finite_scores(dimer, kept):
    chains = tuple(chain.take(np.array(sorted(kept))) for chain in dimer.chains)
    for found in (predict(Protein("one", chains[:1])), predict(Protein("two", chains))):
        assert ((found.lddt >= 0) & (found.lddt <= 1)).all()
        for block in (*found.chains, *found.interfaces):
            assert block.estogram.astype(float).sum(0) == pytest.approx(1, abs=3e-3)


def test_a_placeholder_sequence_is_read_as_unknown_and_said_to_be(weights, monomer):
    xyz = monomer.xyz
    xyz[:, 4:] = np.nan
    glycine, unknown = (
        predict(Protein("trace", (replace(monomer.chains[0], xyz=xyz, sequence=c * 99),)), weights)
        for c in "GX"
    )
    np.testing.assert_array_equal(glycine.lddt, unknown.lddt)
    assert glycine.notes == ("chain 'A' is judged as a backbone of unknown sequence",)


def test_chains_that_overlap_are_named(weights, dimer):
    xyz = dimer.xyz
    xyz[99:] = xyz[:99] + 1.5
    (note,) = predict(with_xyz(dimer, xyz), weights).notes
    assert note.startswith("chains 'A' and 'B' clash")
    assert not predict(dimer, weights).notes


def test_an_update_reads_only_around_the_edit(dimer):
    network, xyz = untrained(), np.concatenate([dimer.xyz + 90 * k for k in range(3)])
    protein = with_xyz(replace(dimer, chains=dimer.chains * 3), xyz)
    earlier, sizes, run = network.predict(protein), [], network.runtime.run
    xyz[15:18] += 1
    edited = with_xyz(protein, xyz)
    network.runtime.run = lambda step, k, given: (
        sizes.append(len(given["points"]) * (step == "residues")) or run(step, k, given)
    )
    updated = network.update(earlier, edited, NO_MATES, None)
    assert 0 < max(sizes) <= 198
    whole = network.predict(edited)
    assert np.abs(whole.lddt - earlier.lddt).max() > 0.01
    assert updated.lddt == pytest.approx(whole.lddt, abs=0.01)
    assert updated.interface_lddt == pytest.approx(whole.interface_lddt, abs=0.01)


def test_an_update_notices_a_ligand_that_has_gone(example_protein):
    network, bare = untrained(), replace(example_protein, environment=Environment())
    earlier = network.predict(example_protein)
    updated = network.update(earlier, bare, NO_MATES, None)
    assert updated.lddt == pytest.approx(network.predict(bare).lddt, abs=2e-3)
    assert np.abs(updated.lddt - earlier.lddt).max() > 5e-3


def with_column(protein, values):
    return Protein("model", (replace(protein.chains[0], b_factors=np.float32(values)),))


def test_a_confidence_is_read_on_either_scale(weights, monomer):
    plddt = 100 - monomer.chains[0].b_factors
    percent, fraction = (
        predict(with_column(monomer, plddt / scale), weights, with_confidence=True)
        for scale in (1, 100)
    )
    assert percent.plddt == pytest.approx(plddt / 100)
    assert percent.lddt == pytest.approx(fraction.lddt, abs=1e-5)
    assert np.abs(percent.lddt - predict(monomer, weights).lddt).max() > 1e-3


def test_a_column_that_is_no_confidence_is_refused_by_name(weights, example_protein, monomer):
    for protein, cause in (
        (example_protein, "B-factors of an experimental structure"),
        (monomer, "looks like crystallographic B-factors"),
        (with_column(monomer, np.zeros(99)), "the same for every residue"),
        (with_column(monomer, np.arange(50, 149)), "outside 0-100"),
    ):
        with pytest.raises(DeepaccError, match=cause):
            predict(protein, weights, with_confidence=True)


def test_a_confidence_left_from_before_an_edit_lifts_a_score_only_a_little(weights, monomer):
    plddt = 99 - monomer.chains[0].b_factors / 100
    plain = predict(monomer, weights).lddt
    assert plain.max() < 0.8
    lifted = predict(with_column(monomer, plddt), weights, with_confidence=True).lddt
    assert 0 < (lifted - plain).mean() < 0.12


@pytest.mark.parametrize("seed", range(4))
def test_the_cell_list_finds_each_pair_once(seed):
    points = np.random.default_rng(seed).normal(0, 6, (300, 3))
    found = [np.column_stack(pairs[:2]) for pairs in neighbours.pairs_within(points, 4.0)]
    near = np.linalg.norm(points[:, None] - points, axis=2) < 4
    assert sorted(np.concatenate(found).tolist()) == np.argwhere(np.triu(near, 1)).tolist()
