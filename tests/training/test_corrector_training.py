import torch

from deepacc_core.network.corrector import load_correctors
from deepacc_core.network.ensemble import Ensemble, load_ensemble, save_ensemble
from deepacc_core.network.registry import shipped_weights
from deepacc_core.network.tensors import as_tensors
from deepacc_core.training import corrector as training
from deepacc_core.training.corrector import correction_loss
from deepacc_core.training.data.prepared import PreparedData
from deepacc_core.training.data.sampling import Example
from deepacc_core.training.data.targets import find_targets


def example_features(folder, work):
    target = find_targets(folder)[1]
    return as_tensors(
        training._arrays(PreparedData(work).labelled(Example(target, target.models[0])))
    )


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
    (corrector,) = load_correctors(weights)
    with torch.no_grad():
        moves = corrector(features | corrector.fit.read(features))
    assert correction_loss(moves, features) < -0.05


def test_correctors_go_on_from_where_they_were():
    shipped = shipped_weights("corrector")
    for new, old in zip(
        training.starting_correctors(shipped), load_correctors(shipped), strict=True
    ):
        assert new is not old
        torch.testing.assert_close(new.state_dict(), old.state_dict(), rtol=0, atol=0)
