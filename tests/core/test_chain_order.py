"""Residues are put in the order of their bonds once, on reading."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepacc_core import Prediction, Protein, predict
from deepacc_core.atoms import assemble, build_protein, protein_atoms
from deepacc_core.prediction.npz import to_arrays

SORTED = np.r_[0, 4, 1, 5, 2, 6, 3, 7:40, 48:60, 40:48, 60:99]


def listed_as(chain, listed):
    return protein_atoms(Protein("listed", (chain.take(listed),)))


@given(listed=st.permutations(range(12)))
def test_the_bonds_give_the_order_back(example_protein, listed):
    chain = example_protein.chains[0]
    atoms = listed_as(chain, listed)
    protein, residue_of_atom, slot_of_atom = assemble("p", atoms)
    assert protein.residues == chain.residues[:12]
    np.testing.assert_array_equal(protein.xyz, chain.xyz[:12])
    np.testing.assert_array_equal(protein.xyz[residue_of_atom, slot_of_atom], atoms.xyz)


def test_stretches_with_no_bond_between_them_stay_as_listed(example_protein):
    chain, listed = example_protein.chains[0], np.r_[50:60, 0:10, 20:30]
    protein = build_protein("p", listed_as(chain, listed))
    assert protein.residues == chain.take(listed).residues
    assert protein.file_order is None


@pytest.mark.parametrize("kind", ["format 1", "format 1, renumbered", "DeepAccNet"])
def test_a_prediction_stored_in_file_order_opens(example_protein, fake_predictor, tmp_path, kind):
    chain = example_protein.chains[0]
    arrays = to_arrays(predict(Protein("p", (chain.take(SORTED),))))
    del arrays["fingerprint"], arrays["notes"]
    arrays["format_version"] = np.array(1)
    if kind == "DeepAccNet":
        arrays = {name: arrays[name] for name in ("lddt", "estogram", "mask")}
    np.savez(tmp_path / "old.npz", **arrays)
    atoms = listed_as(chain, SORTED)
    if "renumbered" in kind:
        atoms = replace(atoms, number=np.add(atoms.number, 100))
    protein = build_protein("p", atoms)
    opened = Prediction.load(tmp_path / "old.npz", protein).chains[0]
    back = np.argsort(SORTED)
    assert opened.residues == protein.residues
    np.testing.assert_array_equal(opened.lddt, arrays["lddt"][back])
    np.testing.assert_array_equal(opened.estogram, arrays["estogram"][:, back][:, :, back])
