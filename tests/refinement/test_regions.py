import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from refinement_cases import made_up_prediction

from deepacc_core import DeepaccError, Residue
from deepacc_core.prediction.regions import runs, unreliable_regions, unreliable_residues
from deepacc_core.refinement.selection import selected_residues
from deepacc_core.refinement.windows import default_selection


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


def test_a_sound_chain_is_refined_in_its_regions_alone_and_not_at_an_interface():
    accuracy = np.full(100, 0.95)
    accuracy[10:18] = 0.4
    prediction, free = made_up_prediction(accuracy), np.zeros(100, bool)
    (region,) = runs(default_selection(prediction, free))
    assert set(range(11, 17)) <= set(region) <= set(range(5, 23))
    assert not default_selection(prediction, np.arange(100) < 25).any()
    assert default_selection(made_up_prediction(accuracy - 0.2), free) is None
    assert default_selection(made_up_prediction(np.full(100, 0.89)), free) is None


def test_regions_import_without_the_heavy_libraries():
    code = "import sys, deepacc_core.refinement.regions; print(*sys.modules)"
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
