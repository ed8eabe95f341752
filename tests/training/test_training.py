import json
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn

import deepacc_core
from deepacc_core import ChainPrediction, Prediction, read_protein
from deepacc_core.errors import DeepaccError
from deepacc_core.molecule.protein import beta_carbons
from deepacc_core.network.accuracy import AccuracyNetwork
from deepacc_core.network.architecture import Architecture
from deepacc_core.network.ensemble import Ensemble, load_ensemble, save_ensemble
from deepacc_core.prediction import Maps
from deepacc_core.prediction.estogram import BINS, EDGES
from deepacc_core.support.progress import silent
from deepacc_core.training.evaluation import model_figures, profile_figures
from deepacc_core.training.group_means import GroupMeans
from deepacc_core.training.loop import Lesson, TrainingSchedule, optimise
from deepacc_core.training.losses import profile_loss

SMALL = "--width", 32, "--layers", 2, "--batch", 3


def test_training_lowers_the_error_and_its_weights_predict(folder, tmp_path, run_cli):
    errors = {}
    for steps in (1, 25):
        weights = tmp_path / f"after{steps}.safetensors"
        options = (
            *SMALL,
            "--steps",
            steps,
            "--fit-steps",
            1,
            "--rate",
            0.01,
            "--work",
            tmp_path / "work",
        )
        assert run_cli("train", folder, "-o", weights, *options)[0] == 0
        status, output, _ = run_cli("evaluate", folder, "--model", weights, "--json")
        assert status == 0
        errors[steps] = json.loads(output)["hiv"]
    assert errors[25]["models"] == 4
    assert errors[25]["estogram_ce"] < errors[1]["estogram_ce"] - 0.3


def test_feature_groups_can_be_left_out(folder, tmp_path, run_cli):
    weights = tmp_path / "blind.safetensors"
    run_cli("train", folder, "-o", weights, "--steps", 1, "--without", "atoms", "fit", "sequence")
    assert load_ensemble(weights).architecture.groups == (
        "distances",
        "angles",
        "secondary",
        "surroundings",
        "confidence",
    )


def test_networks_that_share_their_pretraining_can_be_joined(folder, tmp_path, run_cli):
    first, second, apart, joined = (tmp_path / f"{name}.safetensors" for name in "abcd")
    train = "train", folder, *SMALL, "--steps", 1, "--fit-steps", 1, "--work", tmp_path / "work"
    run_cli(*train, "-o", first)
    run_cli(*train, "-o", second, "--seed", 1, "--pretrained", first)
    run_cli(*train, "-o", apart, "--seed", 2)
    status, _, error = run_cli("join", first, apart, "-o", joined)
    assert status != 0
    assert "--pretrained" in error
    assert not joined.exists()
    assert run_cli("join", first, second, "-o", joined)[0] == 0
    assert len(load_ensemble(joined).members) == 2


def test_the_later_networks_can_go_on_alone_with_their_fit_trained_again(folder, tmp_path, run_cli):
    both, later = tmp_path / "both.safetensors", tmp_path / "later.safetensors"
    train = "train", folder, *SMALL, "--steps", 0, "--fit-steps", 2, "--work", tmp_path / "work"
    run_cli(*train, "-o", both, "--members", 2)
    assert run_cli(*train, "-o", later, "--start", both, "--skip", 1, "--refit", "fit")[0] == 0
    (network,), second = load_ensemble(later).members, load_ensemble(both).members[1]
    assert torch.equal(network.residue_head.weight, second.residue_head.weight)
    assert not torch.equal(network.fit.head.weight, second.fit.head.weight)
    status, _, error = run_cli(*train, "-o", later, "--start", both, "--skip", 2)
    assert status != 0
    assert "holds 2 networks" in error


def test_an_empty_folder_is_refused(tmp_path, run_cli):
    status, _, error = run_cli("train", tmp_path, "-o", tmp_path / "out.safetensors")
    assert status != 0
    assert "holds no targets" in error


def fitted_line(checkpoint, progress=silent, rate=0.05, reuse=1):
    torch.manual_seed(0)
    line = nn.Sequential(nn.Linear(3, 24), nn.Dropout(0.2), nn.Linear(24, 1))

    def losses(drawn, _):
        x = torch.from_numpy(drawn)
        yield (line(x)[:, 0] - x.sum(1)).square().mean()

    lesson = Lesson(lambda random: random.standard_normal((4, 3), np.float32), losses)
    optimise(
        [line], lesson, TrainingSchedule("line", 130, rate, 1, reuse=reuse), checkpoint, progress
    )
    return line.state_dict()


@pytest.mark.parametrize("reuse", [1, 3])
def test_a_stopped_run_resumes_to_the_same_weights(tmp_path, monkeypatch, reuse):
    monkeypatch.setattr("deepacc_core.training.loop.REUSED_BATCHES", 7)
    fitted = partial(fitted_line, reuse=reuse)

    def stop(fraction, _):
        if fraction > 0.9:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fitted(tmp_path / "stopped.pt", stop)
    fractions = []
    resumed = fitted(tmp_path / "stopped.pt", lambda fraction, _: fractions.append(fraction))
    assert len(fractions) == 30
    torch.testing.assert_close(resumed, fitted(tmp_path / "whole.pt"), rtol=0, atol=0)
    with pytest.raises(DeepaccError, match="other settings"):
        fitted(tmp_path / "stopped.pt", rate=0.1)


def test_workers_and_several_members_train_the_same_weights(folder, tmp_path, run_cli):
    trained = []
    for workers in (0, 1):
        weights = tmp_path / f"{workers}.safetensors"
        options = "--steps", 2, "--fit-steps", 1, "--members", 2, "--maps", 1, "--calibrate"
        options += "--twins", 1, "--correction", 1, "--alarms", 1, "--reuse", 2
        assert run_cli("train", folder, "-o", weights, *SMALL, *options, "-j", workers)[0] == 0
        trained.append(load_ensemble(weights))
    assert (trained[0].size, trained[0].maps) == (2, 1)
    torch.testing.assert_close(*(each.state_dict() for each in trained), atol=1e-4, rtol=0)


def test_a_share_without_folders_is_refused(folder, tmp_path, run_cli):
    status, _, error = run_cli("train", folder, "-o", tmp_path / "a.safetensors", "--add", folder)
    assert status == 1
    assert "--add takes a share" in error


def test_caution_makes_a_high_score_cost_more_than_a_low_one():
    true = torch.linspace(0.3, 0.7, 20)
    means = GroupMeans(torch.zeros(20, dtype=torch.long), torch.ones(20), true, 1)

    def excess(caution):
        return profile_loss(true + 0.1, means, caution) - profile_loss(true - 0.1, means, caution)

    assert excess(0) == pytest.approx(0, abs=1e-4)
    assert excess(0.2) > 0.1


def test_the_truth_gets_perfect_figures(folder):
    paths = folder / "hiv__a/models/2.pdb", folder / "hiv__a/native.pdb"
    model, native = (beta_carbons(read_protein(path).xyz).astype(float) for path in paths)
    distances = [np.linalg.norm(x[:, None] - x, axis=-1) for x in (model, native)]
    estogram = np.eye(BINS)[np.digitize(distances[0] - distances[1], EDGES)].transpose(2, 0, 1)
    truth = deepacc_core.compare(*paths)
    chain = ChainPrediction(truth.residues, truth.lddt, Maps((estogram, estogram[0])))
    figures = model_figures(Prediction("truth", (chain,)), model, native)
    assert figures["local_r"] == pytest.approx(1)
    assert figures["estogram_ce"] == pytest.approx(0, abs=0.01)
    assert figures["signed_r"] > 0.95


def test_auc_counts_the_pairs_in_the_right_order():
    figures = profile_figures(np.array([0.1, 0.5, 0.4, 0.9]), np.array([0.2, 0.3, 0.8, 0.9]))
    assert figures["local_auc"] == pytest.approx(0.75)


def test_a_teachers_profiles_change_what_is_learnt(folder, tmp_path, run_cli):
    teacher, plain, taught = (tmp_path / f"{name}.safetensors" for name in "abc")
    old = AccuracyNetwork(Architecture(("distances",), layers=1, local=False))
    save_ensemble(Ensemble([old]), teacher)
    train = "train", folder, *SMALL, "--steps", 2, "--fit-steps", 1, "--work", tmp_path / "work"
    assert run_cli(*train, "-o", plain)[0] == 0
    assert run_cli(*train, "-o", taught, "--teacher", teacher)[0] == 0
    heads = (load_ensemble(path).members[0].residue_head.weight for path in (plain, taught))
    assert not torch.equal(*heads)
    status, _, error = run_cli(*train, "-o", tmp_path / "d.safetensors", "--teacher", plain)
    assert status != 0
    assert "cannot teach" in error
