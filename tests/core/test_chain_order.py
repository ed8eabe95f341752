import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from deepacc_core import compare, predict, rank
from deepacc_core.molecule.bonded_order import bonded_order, reordered_chain
from deepacc_core.molecule.protein import Protein


@given(listed=st.permutations(range(12)))
def test_the_bonds_give_the_order_back(example_protein, listed):
    listed = np.array(listed)
    assert listed[bonded_order(reordered_chain(example_protein.chains[0], listed))].tolist() == [
        *range(12)
    ]


def test_stretches_with_no_bond_between_them_stay_as_listed(example_protein):
    chain = reordered_chain(example_protein.chains[0], np.r_[50:60, 0:10, 20:30])
    assert bonded_order(chain).tolist() == [*range(30)]


def test_a_chain_sorted_against_its_bonds_scores_the_same(example_protein):
    chain, listed = example_protein.chains[0], np.r_[0, 4, 1, 5, 2, 6, 3, 7:99]
    shuffled = reordered_chain(chain, listed)
    clean, found = (predict(Protein("p", (one,))).chains[0] for one in (chain, shuffled))
    assert found.residues == shuffled.residues
    np.testing.assert_array_equal(found.lddt, clean.lddt[listed])
    np.testing.assert_array_equal(found.estogram, clean.estogram[:, listed][:, :, listed])


def clean_and_sorted(chain):
    listed = np.r_[0, 4, 1, 5, 2, 6, 3, 7:40, 48:60, 40:48, 60:99]
    return Protein("clean", (chain,)), Protein("sorted", (reordered_chain(chain, listed),)), listed


def test_a_sorted_chain_matches_its_reference_in_full(example_protein):
    clean, shuffled, listed = clean_and_sorted(example_protein.chains[0])
    for found in (compare(shuffled, clean), compare(clean, shuffled)):
        assert (found.matched, found.identity, found.gdt_ts, found.global_lddt) == (99, 1, 1, 1)
    laid_out = compare(shuffled, clean).chains[0].reference_xyz
    np.testing.assert_array_equal(laid_out, clean.chains[0].xyz[listed])


def test_a_sorted_chain_ranks_as_the_clean_one(example_protein):
    clean, shuffled, _ = clean_and_sorted(example_protein.chains[0])
    first, second = rank([clean, shuffled], extras=()).models
    assert (second.coverage, second.gdt_ts, second.duplicate_of) == (1, first.gdt_ts, first.name)
    np.testing.assert_array_equal(first.residue_lddt, second.residue_lddt)
