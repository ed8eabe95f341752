import os
import pickle

import numpy as np
import pytest

from deepacc_core.errors import DeepaccError
from deepacc_core.network.language.distogram import ALPHAFOLD_ALPHABET, read_distogram

SEQUENCE = "ACDEF"
DISTANCES = 5.2 * np.abs(np.arange(5)[:, None] - np.arange(5))  # the last, 20.8 Å, is "far"
EXPECTED = [3.5, 5.5, 10.5, 15.5, 22]
ALPHAFOLD_EDGES = np.linspace(2.3125, 21.6875, 63)


def trrosetta():
    bins = np.digitize(DISTANCES, np.arange(2.5, 20.1, 0.5)) + 1
    return np.eye(37)[bins % 37]


def alphafold():
    logits = 30 * np.eye(64)[np.digitize(DISTANCES, ALPHAFOLD_EDGES)]
    return {"logits": logits, "bin_edges": ALPHAFOLD_EDGES}


def test_trrosetta_keeps_its_far_bin_first(tmp_path):
    np.savez(tmp_path / "map.npz", dist=trrosetta())
    found = read_distogram(tmp_path / "map.npz", SEQUENCE)
    assert found.expected_distance()[0] == pytest.approx(EXPECTED, abs=1e-4)
    assert found.contact_probability()[0] == pytest.approx([1, 1, 0, 0, 0], abs=1e-4)


def test_an_alphafold_pickle_and_its_npz_agree(tmp_path):
    (tmp_path / "result.pkl").write_bytes(
        pickle.dumps({"distogram": alphafold(), "ptm": np.float32(0.8)}, protocol=4)
    )
    np.savez(tmp_path / "result.npz", **alphafold())
    for name in ("result.pkl", "result.npz"):
        found = read_distogram(tmp_path / name, SEQUENCE)
        assert found.expected_distance()[0] == pytest.approx(EXPECTED, abs=0.2)


def test_a_pickle_cannot_run_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "result.pkl").write_bytes(pickle.dumps({"distogram": MakesAFolder()}))
    with pytest.raises(DeepaccError, match="not an array"):
        read_distogram(tmp_path / "result.pkl", SEQUENCE)
    assert not (tmp_path / "ran").exists()


def test_another_length_is_refused_by_name_with_both_sizes(tmp_path):
    np.savez(tmp_path / "map.npz", dist=trrosetta())
    with pytest.raises(DeepaccError, match=r"map\.npz is for 5 residues, but the chain has 6"):
        read_distogram(tmp_path / "map.npz", SEQUENCE + "G")


@pytest.mark.parametrize(
    "stated", [{"sequence": "ACWEF"}, {"aatype": [ALPHAFOLD_ALPHABET.index(c) for c in "ACWEF"]}]
)
def test_another_sequence_is_refused_by_name(tmp_path, stated):
    np.savez(tmp_path / "map.npz", dist=trrosetta(), **stated)
    with pytest.raises(DeepaccError, match=r"map\.npz .* residue 3 is W, not D"):
        read_distogram(tmp_path / "map.npz", SEQUENCE)


@pytest.mark.parametrize(
    "arrays", [{"lddt": np.ones(5)}, {"dist": DISTANCES}, {"dist": trrosetta() * np.nan}]
)
def test_other_arrays_are_not_taken_for_a_distogram(tmp_path, arrays):
    np.savez(tmp_path / "map.npz", **arrays)
    with pytest.raises(DeepaccError, match=r"map\.npz is not a distogram"):
        read_distogram(tmp_path / "map.npz", SEQUENCE)
