"""Laying models on a target and comparing them. No network is run."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pools import bent, moved

from deepacc_core import DeepaccError
from deepacc_core.amino_acids import ALPHABET
from deepacc_core.comparison.alignment import Strand
from deepacc_core.comparison.lddt import (
    interface_lddt,
    pairwise_interface_lddt,
    pairwise_lddt,
    point_lddt,
)
from deepacc_core.comparison.superposition import gdt_and_tm, search_superpositions
from deepacc_core.molecule.protein import beta_carbons
from deepacc_core.ranking.domains import LONGEST, split_into_domains
from deepacc_core.ranking.duplicates import first_copies
from deepacc_core.ranking.features import pool
from deepacc_core.ranking.grouping import common_targets
from deepacc_core.ranking.target import stated_target


@pytest.fixture(scope="module")
def chain(example_protein):
    return example_protein.chains[0]


def points_of(*chains):
    return np.array([[chain.xyz[:, 1], beta_carbons(chain.xyz)] for chain in chains])


def common_target(kinds):
    (target,) = set(common_targets(kinds).values())
    return target


def random_sequence(length, seed):
    return "".join(np.random.default_rng(seed).choice(list(ALPHABET), length))


@given(degrees=st.integers(0, 30), seed=st.integers(0, 99), missing=st.integers(0, 40))
def test_fast_scores_agree_with_the_thorough_ones(chain, degrees, seed, missing):
    model, reference = points_of(moved(bent(chain, degrees, seed), seed), chain)
    model[:, 30 : 30 + missing] = np.nan
    shared = ~np.isnan(model[0, :, 0])
    found = search_superpositions(model[0], reference[:1], thorough=False)
    gdt_ts, tm_score = gdt_and_tm(model[0, shared], reference[0, shared], len(chain))
    assert found.gdt_ts[0] == pytest.approx(gdt_ts - 0.02, abs=0.04)
    assert found.tm_score[0] == pytest.approx(tm_score, abs=0.025)


@given(seed=st.integers(0, 999))
def test_pairwise_scores_are_those_of_each_pair(seed):
    random = np.random.default_rng(seed)
    points = (random.uniform(0, 30, (40, 3)) + random.normal(0, 2, (5, 40, 3))).astype("f")
    points[random.random((5, 40)) < 0.1] = np.nan
    chains, references = np.arange(40) // 15, points[:3]
    expected = [[point_lddt(model, other) for other in references] for model in points]
    np.testing.assert_allclose(pairwise_lddt(points, references), expected, atol=1e-6)
    expected = [[interface_lddt(m, other, chains).overall for other in references] for m in points]
    np.testing.assert_allclose(pairwise_interface_lddt(points, references, chains), expected, 1e-5)


def test_a_mirror_image_is_not_superposed(chain):
    alpha = chain.xyz[:, 1]
    assert gdt_and_tm(-alpha, alpha)[0] < 0.4


def test_copies_are_found_in_any_frame_but_a_moved_loop_is_no_copy(chain):
    alpha = points_of(chain, bent(chain, 5, 1), moved(chain, 2), chain, chain, chain)[:, 0]
    alpha[3] += np.random.default_rng(0).normal(0, 0.1, alpha[3].shape)
    alpha[4, 48:52] += 2
    alpha[5, 60:] = np.nan
    assert first_copies(alpha).tolist() == [0, 1, 0, 0, 4, 5]


def test_consensus_finds_the_residues_where_a_model_dissents(chain):
    points = points_of(*(bent(chain, 1, seed) for seed in range(5)))
    points[0, :, 45:55] += 6
    lddt = np.full((5, len(chain)), 0.7, np.float32)
    values, consensus = pool.features(points, lddt, np.arange(5))
    assert values[:, :3].argmin(0).tolist() == [0, 0, 0]
    assert set(np.argsort(consensus[0])[:10]) == set(range(45, 55))


def test_a_large_pool_is_compared_with_a_bounded_number_of_references(chain, monkeypatch):
    monkeypatch.setattr(pool, "MOST_REFERENCES", 6)
    points = points_of(*(bent(chain, 1 + 30 * (seed % 3 == 0), seed) for seed in range(15)))
    lddt = np.full((15, len(chain)), 0.7, np.float32)
    values = pool.features(points, lddt, np.arange(15)).values
    assert set(np.argsort(values[:, 0])[:5]) == {0, 3, 6, 9, 12}
    assert values[:9] == pytest.approx(pool.features(points[:9], lddt[:9], np.arange(9)).values)


def test_the_target_is_what_half_of_the_models_hold():
    whole = random_sequence(200, 0)
    gapped = Strand(whole[20:90] + whole[110:180], (69,))
    kinds = [(gapped,), (Strand(whole[:130]),), (Strand(whole[90:]),), (Strand(whole[10:190]),)]
    fusions = [(Strand(whole + random_sequence(80, 2)),), (Strand(random_sequence(300, 1)),)]
    target = common_target([*kinds, *fusions])
    assert target.sequences == (whole[10:190],)
    assert target.place((gapped,)).tolist() == [*range(10, 80), *range(100, 170)]


def test_each_design_is_a_target_however_little_it_differs():
    shared, binder = Strand(random_sequence(120, 0)), random_sequence(70, 1)
    designs = binder, binder[:30] + "WW" + binder[32:], binder[:30] + binder[33:], binder[::-1]
    designs += "G" * 60, "G" * 65
    kinds = [(shared, Strand(design)) for design in designs]
    targets = common_targets([*kinds, kinds[0], (shared,)])
    assert [targets[kind].strands for kind in kinds] == kinds
    assert targets[shared,] == targets[kinds[0]]


def test_chains_in_one_id_are_set_apart_as_most_models_have_them():
    a, b = random_sequence(60, 0), random_sequence(70, 1)
    apart, merged = (Strand(a), Strand(b)), (Strand(b + a, (69,)),)
    target = common_target([apart, apart, merged])
    assert sorted(target.sequences) == sorted([a, b])
    assert sorted(target.place(merged)) == list(range(130))


@given(seed=st.integers(1, 10_000), length=st.integers(10, 150))
def test_an_unrelated_sequence_has_no_place_even_with_the_same_tag(seed, length):
    tag = "MGSSHHHHHHSSGLVPRGSH"
    target = stated_target(tag + random_sequence(120, 0))
    assert (target.place((Strand(tag + random_sequence(length, seed)),)) < 0).all()


def test_a_point_mutant_is_the_same_protein_and_a_homologue_is_not():
    whole = random_sequence(100, 0)
    target = stated_target(whole)
    assert target.place((Strand(whole[:50] + "W" + whole[51:]),)).tolist() == list(range(100))
    homologue = "".join("A" if index % 7 < 2 else code for index, code in enumerate(whole))
    assert (target.place((Strand(homologue),)) < 0).all()


def test_chains_are_matched_in_any_order_and_a_rare_partner_is_ignored():
    a, b, guest = (Strand(random_sequence(60 + 10 * seed, seed)) for seed in range(3))
    target = common_target([(a, a, b), (b, a, a), (a, b, a, guest)])
    assert sorted(target.strands) == sorted((a, a, b))
    place = target.place((b, a, a))
    assert sorted(place) == list(range(190))
    assert "".join("".join(target.sequences)[at] for at in place) == b.sequence + a.sequence * 2


def test_a_chain_in_two_pieces_fills_one_place():
    whole = random_sequence(150, 0)
    pieces = Strand(whole[:70]), Strand(whole[70:])
    target = common_target([pieces, pieces, (Strand(whole),)])
    assert target.place(pieces).tolist() == list(range(len(target))) == list(range(150))


def test_a_fasta_file_as_editors_save_it(tmp_path):
    (tmp_path / "t.fa").write_bytes(b"\xef\xbb\xbf>T1 a: b\r\nmkv LA\r\nGU*\r\n\r\n>T2\r\nACDEF")
    assert stated_target(tmp_path / "t.fa").sequences == ("MKVLAGX", "ACDEF")
    (tmp_path / "t.fa").write_text("ATOM      1  N   PRO A   1")
    with pytest.raises(DeepaccError, match="not a protein sequence"):
        stated_target(tmp_path / "t.fa")


def test_a_long_chain_is_cut_between_its_domains(chain):
    beta = beta_carbons(chain.xyz)
    beads = np.concatenate([beta + [60 * bead, 0, 0] for bead in range(14)])
    domains = split_into_domains(slice(0, len(beads)), beads[None])
    assert [domain.start for domain in domains[1:]] == [domain.stop for domain in domains[:-1]]
    assert all(d.stop % 99 == 0 and d.stop - d.start <= LONGEST for d in domains)
    assert (domains[0].start, domains[-1].stop) == (0, len(beads))
