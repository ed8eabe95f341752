import safetensors.numpy
import torch

from deepacc_core.network.architecture import Architecture
from deepacc_core.network.corrector import (
    Corrector,
    load_correctors,
    predicted_moves,
    save_correctors,
)
from deepacc_core.network.ensemble import Ensemble, load_ensemble, save_ensemble, tensors_of
from deepacc_core.network.registry import shipped_weights
from deepacc_core.network.single_chain.inputs import GROUPS
from deepacc_core.training import corrector as training
from deepacc_core.training.correction_loss import correction_loss
from deepacc_core.training.data.batches import plain_batch
from deepacc_core.training.data.network_inputs import Tensors
from deepacc_core.training.data.prepared import PreparedData
from deepacc_core.training.data.sampling import Example
from deepacc_core.training.data.targets import find_targets


def example_batch(folder, work):
    examples = [Example(target, target.models[0]) for target in find_targets(folder)]
    return Tensors.of(plain_batch(PreparedData(work), examples, training.WANTED))[:2]


def test_the_loss_rewards_moves_to_the_native_and_ignores_a_shift(folder, tmp_path):
    _, labels = example_batch(folder, tmp_path)
    home = labels["true_atoms"] - labels["atoms"]
    there, halfway, shifted, away = (
        correction_loss(moves, labels) for moves in (home, home / 2, 0 * home + 3, -home)
    )
    assert there < halfway < -1 < 1 < away
    assert abs(shifted) < 1e-3


def test_a_trained_corrector_improves_its_models(folder, tmp_path, run_cli):
    start, weights = tmp_path / "one.safetensors", tmp_path / "corrector.safetensors"
    save_ensemble(Ensemble(load_ensemble(shipped_weights("standard")).members[:1]), start)
    assert (
        run_cli("train-corrector", folder, "-o", weights, "--start", start, "--steps", 25)[0] == 0
    )
    features, labels = example_batch(folder, tmp_path)
    (corrector,) = load_correctors(weights)
    with torch.no_grad():
        moves = corrector(features | corrector.fit.read(features))
    assert correction_loss(moves, labels) < -0.05


def test_correctors_go_on_from_where_they_were(tmp_path):
    saved = training.starting_correctors(shipped_weights("standard"), 2)
    save_correctors(saved, tmp_path / "two.safetensors")
    for new, old in zip(
        training.starting_correctors(tmp_path / "two.safetensors"), saved, strict=True
    ):
        torch.testing.assert_close(new.state_dict(), old.state_dict(), rtol=0, atol=0)


def test_a_released_file_of_correctors_opens_and_moves_atoms(tmp_path, example_protein):
    """Such a file names no architecture, and its heads' parts stand beside the encoder."""
    torch.manual_seed(0)
    correctors = [Corrector(Architecture(GROUPS, local=False)).eval() for _ in range(2)]
    correctors[1].fit = correctors[0].fit
    arrays = {n.replace("correction_head.", ""): a for n, a in tensors_of(correctors).items()}
    path = tmp_path / "released.safetensors"
    safetensors.numpy.save_file(arrays, path, {"deepacc": '{"format": 3, "correctors": 2}'})
    for new, old in zip(load_correctors(path), correctors, strict=True):
        torch.testing.assert_close(new.state_dict(), old.state_dict(), rtol=0, atol=0)
    chain = example_protein.chains[0]
    assert predicted_moves(chain.sequence, chain.xyz, path).any()
    assert training.starting_correctors(path)[0].architecture.local
