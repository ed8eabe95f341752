"""These download ESM-2 (600 MB) the first time."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from deepacc_core import Protein, predict
from deepacc_core.errors import DeepaccError
from deepacc_core.molecule.protein import beta_carbons
from deepacc_core.network.architecture import Architecture
from deepacc_core.network.language import esm
from deepacc_core.network.language.distance_maps import predicted_distogram
from deepacc_core.network.loading import load_predictor

transformers = pytest.importorskip("transformers")

SOURCE = esm.LANGUAGE_MODELS[Architecture().language_model]


@pytest.fixture(scope="module")
def chain(example_protein):
    return example_protein.chains[0]


def distances(chain):
    return cdist(*[beta_carbons(chain.xyz)] * 2)


def scored(chain, distogram=None):
    return predict(Protein("model", (chain,)), "language", distogram)


def write_trrosetta(path, distance):
    centres = np.arange(2.25, 40, 0.5)
    odds = np.exp(-0.5 * (np.clip(distance, 2, 35)[..., None] - centres) ** 2)
    bins = np.concatenate([odds[..., 36:].sum(-1, keepdims=True), odds[..., :36]], -1)
    np.savez(path, dist=bins / bins.sum(-1, keepdims=True))
    return path


@pytest.mark.shipped_weights
def test_the_crystal_structure_scores_above_its_backbone_under_another_sequence(chain):
    xyz = chain.xyz.copy()
    xyz[:, 4:] = np.nan
    wrong = scored(replace(chain, xyz=xyz, sequence=chain.sequence[::-1]))
    assert scored(chain).lddt.mean() > max(0.8, wrong.lddt.mean() + 0.2)


@pytest.mark.shipped_weights
def test_the_distance_map_of_a_sequence_follows_its_structure(chain):
    expected = predicted_distogram(chain.sequence).expected_distance()
    assert expected == pytest.approx(expected.T, abs=0.05)
    assert np.corrcoef(expected.ravel(), distances(chain).clip(max=22).ravel())[0, 1] > 0.5


@pytest.mark.shipped_weights
def test_a_distogram_that_agrees_with_the_model_raises_its_score(chain, tmp_path):
    agreeing = write_trrosetta(tmp_path / "same.npz", distances(chain))
    opposed = write_trrosetta(tmp_path / "other.npz", distances(chain)[::-1, ::-1])
    high, low = (scored(chain, f) for f in (agreeing, opposed))
    assert high.lddt.mean() > low.lddt.mean() + 0.03


def test_the_command_names_a_distogram_of_another_length(example_path, chain, tmp_path, run_cli):
    path = write_trrosetta(tmp_path / "short.npz", distances(chain)[1:, 1:])
    status, _, error = run_cli("predict", example_path, "--distogram", path)
    assert status == 1
    assert "short.npz is for 98 residues, but the chain has 99" in error


def test_a_network_without_language_features_refuses_a_distogram(tmp_path):
    from deepacc_core.network.registry import shipped_weights

    with pytest.raises(DeepaccError, match="does not read distograms"):
        load_predictor(shipped_weights("standard"), tmp_path / "any.npz")


def test_windows_cover_every_residue_of_a_long_sequence(chain, monkeypatch):
    monkeypatch.setattr(esm, "WINDOW", 40)
    embedding = esm.embed(chain.sequence, SOURCE)
    assert np.abs(embedding.residues).sum(1).min() > 0
    assert np.abs(embedding.pairs.diagonal(15)).sum(0).min() > 0
    assert not embedding.pairs[0, -1].any()


def test_threads_that_read_at_once_get_their_own_maps(chain):
    sequences = chain.sequence[:20], chain.sequence[20:40]
    alone = [esm.embed(sequence, SOURCE).pairs for sequence in sequences]
    with ThreadPoolExecutor(2) as threads:
        together = [found.pairs for found in threads.map(esm.embed, sequences, [SOURCE] * 2)]
    np.testing.assert_allclose(together, alone, atol=0.01)


def test_the_first_map_is_the_contacts_that_esm_itself_predicts(chain):
    sequence = chain.sequence[:40]
    model = transformers.EsmModel.from_pretrained(SOURCE.repository, attn_implementation="eager")
    tokens = transformers.AutoTokenizer.from_pretrained(SOURCE.repository)(
        sequence, return_tensors="pt"
    )
    with torch.no_grad():
        expected = model.predict_contacts(tokens["input_ids"], tokens["attention_mask"])[0].logit()
    found = 4 * (esm.embed(sequence, SOURCE).pairs[..., 0].astype(float) - 1)
    assert found == pytest.approx(expected.numpy(), abs=0.02)
