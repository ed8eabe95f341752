"""Files that release 0.1.0 wrote open, and give the values that they gave then.

The weights are random numbers in a small architecture. `expected.npz` holds what that release
read from the prediction, and what it predicted with the weights.
"""

import lzma
from pathlib import Path

import numpy as np
import pytest

from deepacc_core import Prediction, predict, read_protein
from deepacc_core.molecule.fingerprint import fingerprint, fingerprint_mismatch

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def expected():
    with np.load(STORED / "expected.npz") as arrays:
        return dict(arrays)


@pytest.fixture
def protein(atom_lines, write):
    return read_protein(write(atom_lines("A", 20, 35) + atom_lines("B", 23, 30)))


def test_a_prediction_of_format_1(protein, expected):
    for given in (None, protein):
        found = Prediction.load(STORED / "prediction_format_1.npz", given)
        assert (found.model, found.residues) == ("standard", protein.residues)
        np.testing.assert_array_equal(found.lddt, expected["prediction_lddt"])
        np.testing.assert_allclose(found.expected_error(), expected["prediction_error"], atol=1e-5)
    assert "could not be checked" in found.notes[0]


@pytest.mark.parametrize("kind", ["standard", "language"])
def test_weights_of_format_3(protein, expected, tmp_path, kind):
    if kind == "language":
        pytest.importorskip("transformers")
    weights = tmp_path / "own.safetensors"
    weights.write_bytes(lzma.decompress((STORED / f"{kind}_format_3.safetensors.xz").read_bytes()))
    found = predict(protein, model=weights)
    np.testing.assert_allclose(found.lddt, expected[f"{kind}_lddt"], atol=2e-3)
    np.testing.assert_allclose(found.expected_error(), expected[f"{kind}_error"], atol=0.05)


def test_a_fingerprint_of_format_2_still_matches(example_protein):
    stored = (STORED / "fingerprint.txt").read_text().strip()
    assert not fingerprint_mismatch(stored, fingerprint(example_protein))
