"""Comparing complexes, and files that divide or name their residues differently."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from deepacc_core import Chain, Protein, compare
from deepacc_core.amino_acids import ALPHABET, CA
from deepacc_core.comparison import superposition_onto
from deepacc_core.comparison.lddt import interface_lddt, kept_share
from deepacc_core.structure import write_protein

# DockQ 2.1.3 on the files that `docking_pose` gives, with --mapping AB:AB:
# DockQ, fnat, interface RMSD and ligand RMSD, by degrees turned and residues cut.
DOCKQ_PROGRAM = {
    (3, 0): (0.9507, 0.9489, 0.4131, 1.3992),
    (10, 0): (0.6593, 0.6642, 1.375, 4.6424),
    (30, 0): (0.2352, 0.3066, 4.0824, 13.6254),
    (90, 0): (0.029, 0.0146, 11.2501, 35.269),
    (10, 12): (0.5902, 0.4818, 1.4147, 4.7823),
}


def protein(*chains):
    return Protein("model", chains)


def named(chain, name, first=1):
    residues = (r._replace(chain=name, number=first + i) for i, r in enumerate(chain.residues))
    return replace(chain, residues=tuple(residues))


def turned(chain, rotation_vector, shift=0, centre=0):
    matrix = Rotation.from_rotvec(rotation_vector, degrees=True).as_matrix()
    return replace(chain, xyz=((chain.xyz - centre) @ matrix.T + centre + shift).astype("f"))


def joined(*chains):
    residues = tuple(residue for chain in chains for residue in chain.residues)
    sequence, xyz = "".join(c.sequence for c in chains), np.concatenate([c.xyz for c in chains])
    return named(Chain(residues, sequence, xyz), "A")


def with_sequence(chain, seed):
    letters = np.random.default_rng(seed).choice(list(ALPHABET), len(chain))
    return replace(chain, sequence="".join(letters))


def docking_pose(dimer, degrees, cut):
    first, second = dimer.chains
    second = turned(second, [degrees, 0, 0], [0, degrees / 10, 0], second.xyz[:, CA].mean(0))
    return protein(first.take(np.arange(cut, 99)), second)


def is_exact(found, matched):
    scores = found.global_lddt, found.gdt_ts / found.coverage, found.rmsd
    return found.matched == matched and scores == pytest.approx((1, 1, 0), abs=1e-3)


@pytest.fixture(scope="module")
def dimer(example_protein):
    return protein(*example_protein.chains)


@pytest.fixture(scope="module")
def chain(dimer):
    return dimer.chains[0]


def test_a_chain_that_is_far_away_spoils_the_whole_but_not_its_own_row(dimer):
    found = compare(protein(dimer.chains[0], turned(dimer.chains[1], [0, 0, 0], 60)), dimer)
    assert [row.global_lddt for row in found.chains] == [1, 1]
    assert found.gdt_ts == pytest.approx(0.5) and found.rmsd > 20 and found.global_lddt < 0.85
    assert found.interface_lddt == 0 and found.dockq < 0.01
    np.testing.assert_array_equal(found.interfaces[0].error_map(), found.error_map()[:99, 99:])
    assert found.interfaces[0].error_map().min() > 20


@pytest.mark.parametrize(("pose", "expected"), DOCKQ_PROGRAM.items())
def test_dockq_agrees_with_its_program(dimer, pose, expected):
    (found,) = compare(docking_pose(dimer, *pose), dimer).interfaces
    scores = found.dockq, found.fnat, found.interface_rmsd, found.ligand_rmsd
    assert scores == pytest.approx(expected, abs=2e-3)


@given(st.integers(0, 999))
def test_interface_lddt_counts_the_pairs_that_are_near_in_either(seed):
    random = np.random.default_rng(seed)
    true, chains = random.uniform(0, 40, (60, 3)), random.integers(0, 3, 60)
    model = true + random.normal(0, 2, true.shape)
    model[:3] = np.nan
    own, other = cdist(model, model), cdist(true, true)
    near, credit = np.minimum(own, other) < 15, kept_share(own - other)
    found = interface_lddt(model, true, chains)
    assert found.overall == pytest.approx(credit[near & (chains[:, None] != chains)].mean())
    between = (chains[:, None] == 0) & (chains == 2)
    assert found.by_chains[0, 2] == pytest.approx(credit[near & between].mean())


def test_copies_that_do_not_touch_are_paired_by_their_shapes(chain):
    other = turned(replace(chain, xyz=chain.xyz * 1.1), [0, 0, 0], 200)
    reference = protein(named(chain, "A"), named(other, "B"))
    assert is_exact(compare(protein(named(other, "A"), named(chain, "B")), reference), 198)


def test_chain_ids_decide_where_geometry_does_not(chain):
    centred = turned(chain, [0, 0, 0], 12 - chain.xyz[:, CA].mean(0))
    pair = named(centred, "A"), named(turned(centred, [0, 0, 180]), "B")
    found = compare(protein(*pair[::-1]), protein(*pair))
    assert [row.reference for row in found.chains] == [pair[1], pair[0]]


@settings(max_examples=4)
@given(st.integers(0, 999), st.sampled_from(["O", "D3", "C5"]))
def test_shuffled_copies_of_a_symmetric_assembly_find_their_places(chain, seed, group):
    piece = chain.take(np.arange(10, 34))
    piece = turned(piece, [0, 0, 0], [9, 17, 26] - piece.xyz[:, CA].mean(0))
    copies = [turned(piece, v) for v in Rotation.create_group(group).as_rotvec(degrees=True)]
    random = np.random.default_rng(seed)
    shaken = [turned(copies[i], [0, 50, 0], random.normal(0, 0.3, 3)) for i in range(len(copies))]
    model = (named(shaken[i], str(n)) for n, i in enumerate(random.permutation(len(copies))))
    found = compare(protein(*model), protein(*(named(c, str(n)) for n, c in enumerate(copies))))
    assert found.coverage == 1 and found.rmsd < 1


def test_sequence_comes_before_geometry(dimer):
    first, second = dimer.chains
    mutated = "".join("W" if at % 4 == 0 else code for at, code in enumerate(first.sequence))
    reference = protein(first, replace(second, sequence=mutated))
    found = compare(protein(replace(first, sequence=mutated), second), reference)
    assert found.identity == 1


@pytest.mark.parametrize("gaps", [False, True])
def test_copies_in_one_id_are_matched_either_way_round(dimer, gaps):
    first, second = dimer.chains
    if gaps:
        first, second = first.take(np.r_[:40, 52:99]), second.take(np.r_[3:70, 75:99])
    merged = protein(joined(second, first))
    for found in (compare(merged, dimer), compare(dimer, merged)):
        assert is_exact(found, len(first) + len(second)) and not found.unmatched_reference_chains
        assert (found.interface_lddt, len(found.interfaces)) == (1, 1)


def test_different_proteins_in_one_id_are_matched_in_any_order(dimer):
    first, second = dimer.chains[0], with_sequence(dimer.chains[1], 0)
    for reference in (protein(first, second), protein(joined(first, second))):
        found = compare(protein(joined(second, first)), reference)
        assert is_exact(found, 198)
    assert compare(protein(first, second), protein(joined(second, first))).dockq == pytest.approx(1)


def test_a_chain_in_three_ids_is_one_chain(chain, dimer):
    spans = np.r_[:30], np.r_[34:65], np.r_[69:99]
    pieces = [named(chain.take(span), name) for span, name in zip(spans, "XYZ", strict=True)]
    found = compare(protein(*pieces), protein(chain))
    assert is_exact(found, 91) and found.gdt_ts == pytest.approx(91 / 99)
    found = compare(protein(*pieces, dimer.chains[1]), dimer)
    assert is_exact(found, 190) and len(found.interfaces) == 1


@pytest.mark.parametrize("renumbered", [False, True])
def test_a_pocket_matches_its_own_residues(chain, renumbered):
    pocket = chain.take(np.r_[22, 24, 26:30, 31, 46:50, 80, 81, 83])
    found = compare(protein(named(pocket, "A") if renumbered else pocket), protein(chain))
    assert is_exact(found, 14)


@pytest.mark.parametrize("code", ["G", "X", None])
def test_a_bare_backbone_is_measured_like_for_like(chain, dimer, code):
    xyz = np.where(np.arange(14)[:, None] < 4, chain.xyz, np.nan)
    bare = replace(chain, sequence=code * 99 if code else chain.sequence, xyz=xyz)
    assert is_exact(compare(protein(bare), protein(chain)), 99)
    assert is_exact(compare(protein(chain), protein(bare.take(np.r_[5:90]))), 85)
    target = with_sequence(dimer.chains[1], 1)
    assert is_exact(compare(protein(target, bare), protein(chain, target)), 198)


def test_a_model_is_laid_on_another_by_the_part_that_agrees(dimer):
    first, second = (turned(chain, [10, 70, 0], 30) for chain in dimer.chains)
    mobile = protein(turned(second.take(np.r_[:60]), [0, 0, 0], 9), first)
    motion = superposition_onto(mobile, dimer)
    laid = first.xyz[:, CA] @ motion[:3, :3].T + motion[:3, 3]
    assert np.abs(laid - dimer.chains[0].xyz[:, CA]).max() < 0.05


def test_the_command_reports_interfaces(run_cli, dimer, example_path, tmp_path):
    write_protein(docking_pose(dimer, 10, 0), model := tmp_path / "pose.pdb")
    status, out, _ = run_cli("compare", model, example_path, "--json", "-o", tmp_path / "true.npz")
    (interface,) = json.loads(out)["interfaces"]
    assert (status, interface["chains"]) == (0, ["A", "B"])
    assert interface["dockq"] == pytest.approx(DOCKQ_PROGRAM[10, 0][0], abs=2e-3)
    assert np.load(tmp_path / "true.npz")["error_0_1"].shape == (99, 99)
    row = run_cli("compare", model, example_path)[1].splitlines()[-1].split()
    assert row[0] == "A-B/A-B" and float(row[1]) == round(interface["interface_lddt"], 3)
