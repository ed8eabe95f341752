from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepacc_core import DeepaccError, Protein
from deepacc_core.refinement.gaps import find_gaps
from deepacc_core.refinement.plan import plan_selected
from deepacc_core.refinement.sequences import as_sequences


def without(protein, *stretches, renumbered=False):
    chain = protein.chains[0].take(np.setdiff1d(np.arange(99), np.concatenate(stretches)))
    if renumbered:
        residues = tuple(one._replace(number=n) for n, one in enumerate(chain.residues, 1))
        chain = replace(chain, residues=residues)
    return Protein("gapped", (chain,))


@pytest.fixture(scope="module")
def sequence(example_protein):
    return example_protein.chains[0].sequence


@given(st.integers(3, 40), st.integers(1, 12), st.integers(3, 20), st.integers(1, 9), st.booleans())
def test_gaps_are_read_from_the_sequence_whatever_the_numbering(
    example_protein, sequence, first, size, between, other, renumbered
):
    cut = range(first, first + size), range(first + size + between, first + size + between + other)
    protein = without(example_protein, *cut, renumbered=renumbered)
    gaps = find_gaps(protein, ["MKV" * 50, f"MHHHHHH{sequence}GS"])
    assert [gap.sequence for gap in gaps] == [sequence[one.start : one.stop] for one in cut]
    labels = [one[:3] for one in (*protein.residues, *gaps[0].residues, *gaps[1].residues)]
    assert len(set(labels)) == 99


def test_without_a_sequence_that_fits_a_gap_is_listed_but_unknown(example_protein):
    for text in (None, "A" * 99):
        (gap,) = find_gaps(without(example_protein, range(14, 18)), text)
        assert (gap.position, gap.sequence, gap.selection) == (14, "", "A:14-19")


@pytest.mark.parametrize(
    ("selection", "built"),
    [
        ("A:15-18", 4),
        ("A:16", 4),
        ("A:14-19", 4),
        ("A:10-14", 0),
        ("A", 4),
        ("A:2-6", 2),
        ("A:95-97", 2),
    ],
)
def test_a_selection_builds_the_gaps_it_crosses_and_the_ends_it_names(
    example_protein, sequence, selection, built
):
    protein = without(example_protein, range(3), range(14, 18), range(95, 99))
    plan = plan_selected(protein, selection, sequence)
    assert (~plan.draft.present).sum() == built
    assert plan.selected[~plan.draft.present].all()
    assert plan.draft.joined[1:].sum() == len(plan.selected) - 1 - (built != 4)


@pytest.mark.parametrize("selection", ["A:13-20", "A:15-18"])
def test_a_gap_with_no_sequence_is_refused_with_the_cure(example_protein, selection):
    with pytest.raises(DeepaccError, match="between A:14 and A:19.*--sequence"):
        plan_selected(without(example_protein, range(14, 18)), selection, None)


def test_a_gap_that_is_too_long_or_too_wide_is_refused_or_in_a_whole_chain_noted(
    example_protein, sequence
):
    long = without(example_protein, range(30, 70))
    with pytest.raises(DeepaccError, match="at most 30"):
        plan_selected(long, "A:30-71", sequence)
    assert "at most 30" in plan_selected(long, "A", sequence).notes[0]
    with pytest.raises(DeepaccError, match="too few to span"):
        plan_selected(
            without(example_protein, range(9, 15)), "A:9-16", sequence[:10] + sequence[15:]
        )


def test_sequences_come_from_letters_or_a_fasta_file(tmp_path):
    (path := tmp_path / "in.fasta").write_text(">one\nMKV\nlaa*\n>two\nGS:PQ\n")
    assert as_sequences(path) == as_sequences(str(path)) == ["MKVLAA", "GS", "PQ"]
    assert as_sequences("MKV") == "MKV"
    path.write_text("ATOM      1  N")
    with pytest.raises(DeepaccError, match="not a FASTA"):
        as_sequences(path)
