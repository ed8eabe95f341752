import torch

from deepacc_core.network.corrector import load_correctors, mean_moves
from deepacc_core.network.ensemble import Ensemble
from deepacc_core.network.registry import shipped_weights
from deepacc_core.network.weights import load_ensemble, save_ensemble
from deepacc_core.training.corrector import correction_loss
from deepacc_core.training.data.examples import Example, FeatureCache


def example_features(folder, work):
    cache = FeatureCache(work, torch.device("cpu"))
    example = Example(folder / "hiv__b/models/1.pdb", folder / "hiv__b/native.pdb")
    return cache.structure(example) | cache.atoms(example)


def test_the_loss_rewards_moves_to_the_native_and_ignores_a_shift(folder, tmp_path):
    features = example_features(folder, tmp_path)
    home = features["native_atoms"] - features["atoms"]
    there, halfway, shifted, away = (
        correction_loss(moves, features) for moves in (home, home / 2, 0 * home + 3, -home)
    )
    assert there < halfway < -1 < 1 < away
    assert abs(shifted) < 1e-3


def test_a_trained_corrector_improves_its_models(folder, tmp_path, run_cli):
    start, weights = tmp_path / "one.safetensors", tmp_path / "corrector.safetensors"
    save_ensemble(Ensemble(load_ensemble(shipped_weights("standard")).members[:1]), start)
    assert (
        run_cli("train-corrector", folder, "-o", weights, "--start", start, "--steps", 25)[0] == 0
    )
    features = example_features(folder, tmp_path)
    assert correction_loss(mean_moves(load_correctors(weights), features), features) < -0.05
