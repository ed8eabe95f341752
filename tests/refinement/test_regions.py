import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from refinement_cases import made_up_prediction

from deepacc_core import DeepaccError, Residue
from deepacc_core.prediction.regions import (
    selection_text,
    unreliable_regions,
    unreliable_residues,
    unreliable_stretches,
)
from deepacc_core.refinement.selection import selected_residues


def dip(length, centre, top, depth=0.3):
    return top - depth * np.exp(-(((np.arange(length) - centre) / 12) ** 2))


def test_a_sound_chain_has_no_unreliable_region():
    assert unreliable_regions(made_up_prediction(dip(100, 50, 0.95, 0.1))) == []


def test_the_static_definition_marks_the_worst_tenth_to_fifth():
    (region,) = unreliable_regions(made_up_prediction(dip(100, 50, 0.7)))
    assert 50 in region
    assert 10 <= len(region) <= 20


@pytest.mark.parametrize(("top", "fewest", "most"), [(0.85, 20, 30), (0.5, 40, 50)])
def test_the_dynamic_definition_marks_more_of_a_poorer_model(top, fewest, most):
    marked = unreliable_residues(made_up_prediction(dip(100, 50, top)), dynamic=True)
    assert fewest <= marked.sum() <= most


def test_a_region_near_a_terminus_reaches_it():
    assert unreliable_regions(made_up_prediction(dip(100, 9, 0.7)))[0].start == 0


@given(st.lists(st.floats(0.05, 1), min_size=1, max_size=60), st.booleans())
def test_regions_are_never_tiny_nor_nearly_touching(accuracy, dynamic):
    regions = unreliable_regions(made_up_prediction(accuracy), dynamic)
    assert all(len(region) >= 3 for region in regions)
    assert all(b.start - a.stop > 2 for a, b in zip(regions, regions[1:], strict=False))


def test_a_region_never_spans_a_gap_or_two_chains(example_protein):
    first, second = example_protein.chains
    gapped = first.take(np.r_[:50, 60:99])
    protein, lddt = replace(example_protein, chains=(gapped, second)), np.full(188, 0.95, "f4")
    lddt[44:56] = lddt[89:101] = 0.3
    texts = [selection_text(protein.residues, run) for run in unreliable_stretches(protein, lddt)]
    assert [text[:4] for text in texts[1:]] == ["A:61", "B:1-"]
    assert texts[0].endswith("-50")
    before, after = unreliable_regions(made_up_prediction(lddt[:89], gapped.residues))
    assert before.stop == after.start == 50


def test_regions_import_without_the_heavy_libraries():
    code = "import sys; from deepacc_core.refinement import gaps, regions; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "scipy", "numba", "gemmi", "tmol"} & set(loaded)


RESIDUES = [
    Residue(chain, number, insertion, "ALA")
    for chain, number, insertion in [
        ("A", -2, ""), ("A", -1, ""), ("A", 52, ""), ("A", 52, "A"), ("A", 53, ""), ("7", 52, ""),
    ]
]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A:-2--1", [0, 1]),
        ("A:52", [2, 3]),
        ("A:52A-53", [3, 4]),
        ("A:-1, 7:52", [1, 5]),
        ("A", [0, 1, 2, 3, 4]),
        ("7:", [5]),
    ],
)
def test_selections(text, expected):
    assert np.flatnonzero(selected_residues(text, RESIDUES)).tolist() == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("112B-112A", "112B 112A"),
        ("112B-114", "112B 112A 112 113 114"),
        ("111-112A", "111 111A 112B 112A"),
    ],
)
def test_a_range_follows_the_chain_where_insertion_codes_run_backward(text, expected):
    labels = "110 111 111A 112B 112A 112 113 114 115".split()
    residues = [Residue("H", int(label[:3]), label[3:], "ALA") for label in labels]
    assert np.array(labels)[selected_residues(f"H:{text}", residues)].tolist() == expected.split()


def test_one_chain_need_not_be_named():
    assert np.flatnonzero(selected_residues("52-60", RESIDUES[:5])).tolist() == [2, 3, 4]


@pytest.mark.parametrize(
    ("selection", "cause"),
    [
        ("A:60-70", "matches no"),
        ("C:1-5", "chain that is not there"),
        ("52-53", "needs a chain"),
        ("A:1..5", "cannot read"),
        ("", "cannot read"),
        ([True, False], "6 booleans"),
        ([False] * 6, "no protein residue"),
    ],
)
def test_a_bad_selection_is_refused_with_its_cause(selection, cause):
    with pytest.raises(DeepaccError, match=cause):
        selected_residues(selection, RESIDUES)
