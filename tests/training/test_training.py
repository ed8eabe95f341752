import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

import deepacc_core
from deepacc_core.errors import DeepaccError
from deepacc_core.molecule.protein import Chain, beta_carbons
from deepacc_core.network.features import as_tensors
from deepacc_core.network.weights import load_ensemble
from deepacc_core.prediction.estogram import BINS, EDGES
from deepacc_core.support.progress import silent
from deepacc_core.training.data.examples import Pool
from deepacc_core.training.data.targets import Target, native_coordinates, read_chain
from deepacc_core.training.evaluation import model_figures, profile_figures
from deepacc_core.training.loop import Schedule, optimise
from deepacc_core.training.losses import Labels


def test_training_lowers_the_error_and_its_weights_predict(folder, tmp_path, run_cli):
    errors = {}
    for steps in (1, 25):
        weights = tmp_path / f"after{steps}.safetensors"
        options = "--steps", steps, "--fit-steps", 1, "--rate", 0.01, "--work", tmp_path / "work"
        assert run_cli("train", folder, "-o", weights, *options)[0] == 0
        status, output, _ = run_cli("evaluate", folder, "--model", weights, "--json")
        assert status == 0
        errors[steps] = json.loads(output)["hiv"]
    assert errors[25]["models"] == 4
    assert errors[25]["estogram_ce"] < errors[1]["estogram_ce"] - 0.3


def test_feature_groups_can_be_left_out(folder, tmp_path, run_cli):
    weights = tmp_path / "blind.safetensors"
    run_cli("train", folder, "-o", weights, "--steps", 1, "--without", "atoms", "fit", "sequence")
    assert load_ensemble(weights).architecture.groups == ("distances", "angles", "secondary")


def test_networks_that_share_their_pretraining_can_be_joined(folder, tmp_path, run_cli):
    first, second, apart, joined = (tmp_path / f"{name}.safetensors" for name in "abcd")
    train = "train", folder, "--steps", 1, "--fit-steps", 1, "--work", tmp_path / "work"
    run_cli(*train, "-o", first)
    run_cli(*train, "-o", second, "--seed", 1, "--pretrained", first)
    run_cli(*train, "-o", apart, "--seed", 2)
    status, _, error = run_cli("join", first, apart, "-o", joined)
    assert status != 0
    assert "--pretrained" in error
    assert not joined.exists()
    assert run_cli("join", first, second, "-o", joined)[0] == 0
    assert len(load_ensemble(joined).members) == 2


def test_an_empty_folder_is_refused(tmp_path, run_cli):
    status, _, error = run_cli("train", tmp_path, "-o", tmp_path / "out.safetensors")
    assert status != 0
    assert "holds no targets" in error


def fitted_line(checkpoint, progress=silent, rate=0.05):
    torch.manual_seed(0)
    line = nn.Sequential(nn.Linear(3, 24), nn.Dropout(0.2), nn.Linear(24, 1))

    def loss(random):
        x = torch.tensor(random.normal(size=(4, 3)), dtype=torch.float32)
        return (line(x)[:, 0] - x.sum(1)).square().mean()

    optimise([line], loss, Schedule("line", 130, rate, seed=1, batch=1), checkpoint, progress)
    return line.state_dict()


def test_a_stopped_run_resumes_to_the_same_weights(tmp_path):
    def stop(fraction, _):
        if fraction > 0.9:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fitted_line(tmp_path / "stopped.pt", stop)
    fractions = []
    resumed = fitted_line(tmp_path / "stopped.pt", lambda fraction, _: fractions.append(fraction))
    assert len(fractions) == 30
    torch.testing.assert_close(resumed, fitted_line(tmp_path / "whole.pt"), rtol=0, atol=0)
    with pytest.raises(DeepaccError, match="other settings"):
        fitted_line(tmp_path / "stopped.pt", rate=0.1)


def test_labels_are_the_lddt_that_compare_gives(folder):
    paths = folder / "hiv__a/models/2.pdb", folder / "hiv__a/native.pdb"
    model, native = (beta_carbons(read_chain(path).xyz) for path in paths)
    labels = Labels(as_tensors({"points": model, "native_points": native}))
    assert labels.lddt.numpy() == pytest.approx(deepacc_core.compare(*paths).lddt, abs=0.01)


def test_a_renumbered_native_is_matched_by_sequence(example_protein):
    model = example_protein.chains[0]
    residues = tuple(r._replace(number=r.number + 7) for r in model.residues[5:])
    matched = native_coordinates(model, Chain(residues, model.sequence[5:], model.xyz[5:]))
    assert np.isnan(matched[:5]).all()
    np.testing.assert_array_equal(matched[5:], model.xyz[5:])


def test_a_large_cluster_does_not_crowd_out_the_rest(tmp_path):
    lone = Target("lone", "lone", tmp_path / "lone", (tmp_path / "model",))
    family = [replace(lone, name=f"kin{i}", cluster="kin", native=tmp_path) for i in range(100)]
    pool, random = Pool([lone, *family]), np.random.default_rng(0)
    assert np.mean([pool.draw(random).native == lone.native for _ in range(500)]) > 0.15


def test_the_truth_gets_perfect_figures(folder):
    paths = folder / "hiv__a/models/2.pdb", folder / "hiv__a/native.pdb"
    model, native = (beta_carbons(read_chain(path).xyz).astype(float) for path in paths)
    distances = [np.linalg.norm(x[:, None] - x, axis=-1) for x in (model, native)]
    estogram = np.eye(BINS)[np.digitize(distances[0] - distances[1], EDGES)].transpose(2, 0, 1)
    figures = model_figures(deepacc_core.compare(*paths).lddt, estogram, model, native)
    assert figures["local_r"] == pytest.approx(1)
    assert figures["estogram_ce"] == pytest.approx(0, abs=0.01)
    assert figures["signed_r"] > 0.95


def test_auc_counts_the_pairs_in_the_right_order():
    figures = profile_figures(np.array([0.1, 0.5, 0.4, 0.9]), np.array([0.2, 0.3, 0.8, 0.9]))
    assert figures["local_auc"] == pytest.approx(0.75)
