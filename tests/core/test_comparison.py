import json
from dataclasses import replace

import biotite.structure as biotite
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from deepacc_core import Chain, DeepaccError, Protein, compare
from deepacc_core.amino_acids import ALPHABET, CA
from deepacc_core.comparison.alignment import Strand, align, align_strands, are_related
from deepacc_core.comparison.lddt import all_atom_lddt, beta_lddt, point_lddt
from deepacc_core.comparison.superposition import gdt_and_tm, rmsd, tm_scale
from deepacc_core.molecule.protein import beta_carbons


@pytest.fixture
def chain(example_protein):
    return example_protein.chains[0]


@pytest.fixture
def noisy(chain):
    return chain.xyz + np.random.default_rng(0).normal(0, 1, chain.xyz.shape).astype(np.float32)


def part(chain, positions):
    residues = tuple(chain.residues[i]._replace(number=500 + n) for n, i in enumerate(positions))
    return Chain(residues, "".join(chain.sequence[i] for i in positions), chain.xyz[positions])


def alone(*chains):
    return Protein("model", chains)


def atom_array(points, residues):
    atoms = biotite.AtomArray(len(points))
    atoms.coord, atoms.res_id = points, residues
    atoms.res_name[:], atoms.atom_name[:] = "ALA", "CA"
    return atoms


def test_beta_lddt_agrees_with_biotite(chain, noisy):
    reference = atom_array(beta_carbons(chain.xyz), np.arange(len(chain)))
    expected = biotite.lddt(reference, beta_carbons(noisy), aggregation="residue")
    np.testing.assert_allclose(beta_lddt(noisy, chain.xyz), expected, atol=1e-5)


def test_all_atom_lddt_agrees_with_biotite(chain, noisy):
    present = ~np.isnan(chain.xyz[..., 0])
    expected = biotite.lddt(atom_array(chain.xyz[present], np.nonzero(present)[0]), noisy[present])
    assert all_atom_lddt(noisy, chain.xyz) == pytest.approx(expected, abs=1e-5)


def test_rmsd_and_tm_score_agree_with_biotite(chain, noisy):
    reference, model = (atom_array(xyz[:, CA], np.arange(99)) for xyz in (chain.xyz, noisy))
    fitted, _ = biotite.superimpose(reference, model)
    assert rmsd(model.coord, reference.coord) == pytest.approx(
        biotite.rmsd(reference, fitted), 1e-4
    )
    unsearched = biotite.tm_score(reference, fitted, np.arange(99), np.arange(99), 99)
    assert unsearched <= gdt_and_tm(model.coord, reference.coord)[1] < unsearched + 0.01


def test_the_search_finds_the_part_that_is_right(chain):
    reference = chain.xyz[:, CA]
    model = reference.copy()
    model[:40] += 1000
    gdt_ts, tm_score = gdt_and_tm(model, reference)
    assert gdt_ts == pytest.approx(59 / 99)
    assert tm_score == pytest.approx(59 / 99, abs=1e-3)
    assert tm_scale(99) == pytest.approx(3.63, abs=0.01)


def test_a_mirror_image_is_not_superposed(chain):
    assert rmsd(-chain.xyz[:, CA], chain.xyz[:, CA]) > 5


@given(st.integers(0, 2**32 - 1))
def test_rigid_motion_changes_no_score(example_protein, seed):
    model, reference = (chain.xyz[:, CA] for chain in example_protein.chains)
    moved = Rotation.random(random_state=seed).apply(model) + seed % 100
    assert gdt_and_tm(moved, reference) == pytest.approx(gdt_and_tm(model, reference), abs=1e-4)
    assert rmsd(moved, reference) == pytest.approx(rmsd(model, reference), abs=1e-4)


def test_an_expanded_model_has_positive_errors(chain):
    errors = compare(alone(replace(chain, xyz=chain.xyz * 1.1)), alone(chain)).error_map()
    assert errors[~np.eye(99, dtype=bool)].min() > 0


def test_a_partial_renumbered_model_is_matched_and_its_coverage_reported(chain):
    found = compare(alone(part(chain, np.r_[5:30, 50:90])), alone(chain))
    assert (found.matched, found.global_lddt, found.all_atom_lddt) == (65, 1, 1)
    assert (found.coverage, found.gdt_ts, found.tm_score) == pytest.approx([65 / 99] * 3)


def test_a_gap_in_a_repeat_goes_where_the_chain_is_broken(chain):
    positions = np.r_[0:30, 34:60]
    repeat = replace(chain, sequence=chain.sequence[:25] + "G" * 15 + chain.sequence[40:])
    found = align_strands(Strand.of(part(repeat, positions)), Strand.of(repeat))
    np.testing.assert_array_equal(found[1], positions)


@given(st.integers(10, 40), st.integers(1, 30), st.sampled_from(ALPHABET))
def test_alignment_recovers_a_deletion_beside_a_mutation(example_protein, start, length, code):
    whole = example_protein.chains[0].sequence
    cut = whole[:start] + whole[start + length : 90] + code + whole[91:]
    own, other = align(cut, whole)
    assert len(own) == len(cut) and (np.diff(other) > 0).all()
    assert sum(cut[i] != whole[j] for i, j in zip(own, other, strict=True)) <= 1
    assert are_related(cut, whole, (own, other))


def test_residues_that_the_reference_lacks_spoil_no_mean(chain):
    found = compare(alone(chain), alone(part(chain, np.r_[10:99])))
    assert np.isnan(found.lddt[:10]).all() and np.isnan(found.error_map()[:10]).all()
    assert (found.global_lddt, found.coverage) == (1, 1)


def test_a_residue_with_no_neighbour_has_no_lddt():
    points = np.array([[0, 0, 0], [4, 0, 0], [50, 0, 0]], np.float32)
    np.testing.assert_array_equal(point_lddt(points, points), [1, 1, np.nan])


def test_another_protein_is_refused(chain):
    with pytest.raises(DeepaccError, match="no chain of model has the sequence"):
        compare(alone(replace(chain, sequence=chain.sequence[::-1])), alone(chain))


def test_the_command_prints_and_writes_the_scores(
    run_cli, atom_lines, write, example_path, tmp_path
):
    model = write(atom_lines("B", 1, 66))
    outputs = "--csv", tmp_path / "true.csv", "-o", tmp_path / "true.npz"
    status, out, err = run_cli("compare", model, example_path, "--json", *outputs)
    scores = json.loads(out)
    assert (status, scores["cb_lddt"], scores["coverage"]) == (0, 1, 0.6667)
    assert "chain 'A' is not in the model" in err
    assert (tmp_path / "true.csv").read_text().splitlines()[1] == "B,1,,PRO,1.0000"
    assert np.load(tmp_path / "true.npz")["error"].shape == (66, 66)
    assert run_cli("compare", model, example_path)[1].split()[9:12] == ["B/B", "66/99", "1.000"]
    assert run_cli("compare", model, example_path, "--csv", model)[0] == 1
