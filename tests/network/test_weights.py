"""Ensembles, their files, and the libraries and devices that run them."""

import json
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from network_cases import SMALL, networks
from scipy.special import expit, softmax

import deepacc_core
from deepacc_core import Protein
from deepacc_core.errors import DeepaccError
from deepacc_core.network import device
from deepacc_core.network.architecture import Architecture
from deepacc_core.network.assembly_predictor import AssemblyPredictor
from deepacc_core.network.ensemble import Ensemble, joined, load_ensemble, save_ensemble
from deepacc_core.network.loading import load_predictor
from deepacc_core.network.onnx_runtime import OnnxEnsemble
from deepacc_core.network.reconciling import estogram_lddt, expected_credit, reconcile_chain
from deepacc_core.network.registry import shipped_weights
from deepacc_core.prediction.estogram import BINS, LDDT_CREDIT


@pytest.fixture(scope="module")
def piece(example_protein):
    return Protein("piece", (example_protein.chains[0].take(np.arange(30)),))


def predicted(members, protein, maps=None):
    return AssemblyPredictor("untrained", Ensemble(members, maps)).predict(protein).chains[0]


def test_scores_and_masks_are_the_mean_of_the_members(piece):
    members = networks(2)
    first, second, both = (predicted(some, piece) for some in (members[:1], members[1:], members))
    assert both.lddt == pytest.approx((first.lddt + second.lddt) / 2, abs=1e-5)
    assert both.mask == pytest.approx((first.mask + second.mask) / 2, abs=2e-3)


def test_a_member_that_draws_no_map_still_has_its_say_in_the_scores(piece):
    members = networks(2)
    alone, both = (predicted(some, piece, maps=1) for some in (members[:1], members))
    np.testing.assert_array_equal(alone.mask, both.mask)
    assert np.abs(alone.lddt - both.lddt).max() > 0.01


def test_joining_puts_the_members_that_draw_maps_first():
    a, b, c, d = networks(4)
    ensemble = joined([Ensemble([a, b], maps=1), Ensemble([c, d], maps=1)])
    assert (ensemble.members, ensemble.maps) == ((a, c, b, d), 2)


def test_different_architectures_are_not_joined():
    with pytest.raises(DeepaccError, match="different architectures"):
        Ensemble(networks(1) + networks(1, replace(SMALL, layers=1)))


@settings(max_examples=10)
@given(seed=st.integers(0, 1000))
@pytest.mark.parametrize(("share", "options"), [(0, {}), (0.5, {}), (0.75, {}), (1, {"rounds": 8})])
def test_the_reconciled_estogram_gives_the_wanted_profile(seed, share, options):
    random = np.random.default_rng(seed)
    logits, near = random.normal(size=(BINS, 40, 40)), random.normal(0, 4, (40, 40))
    estogram = softmax(logits + logits.swapaxes(1, 2) + 3 * LDDT_CREDIT[:, None, None], 0)
    estogram, mask = estogram.astype(np.float16), expit(near + near.T).astype(np.float32)
    start, before = estogram_lddt(expected_credit(estogram), mask), estogram.copy()
    wanted = start + share * random.uniform(-0.1, 0.1, 40)
    lddt = reconcile_chain(estogram, mask, start, wanted, **options)
    assert lddt == pytest.approx(wanted, abs=0.01)
    assert lddt == pytest.approx(estogram_lddt(expected_credit(estogram), mask), abs=1e-3)
    np.testing.assert_array_equal(estogram, estogram.swapaxes(1, 2))
    np.testing.assert_array_equal(estogram[:, mask < 0.01], before[:, mask < 0.01])


def test_weights_come_back_as_they_were_saved(tmp_path):
    ensemble = Ensemble(networks(3), maps=2)
    save_ensemble(ensemble, tmp_path / "small.safetensors")
    loaded = load_ensemble(tmp_path / "small.safetensors")
    assert (loaded.architecture, loaded.size, loaded.maps) == (SMALL, 3, 2)
    torch.testing.assert_close(loaded.state_dict(), ensemble.state_dict(), rtol=0, atol=0)


def test_weights_of_format_1_are_scored_by_their_maps_alone(tmp_path, piece):
    architecture = replace(SMALL, groups=("distances", "atoms"), local=False)
    sizes = asdict(architecture)
    del sizes["language_model"], sizes["distance_width"], sizes["local"]
    description, scores = json.dumps({"format": 1, "architecture": sizes}), []
    for bias in (-5, 5):
        state = networks(1, architecture)[0].state_dict() | {
            "residue_head.bias": torch.tensor([bias / 1])
        }
        safetensors.torch.save_file(
            state, tmp_path / f"{bias}.safetensors", {"deepacc": description}
        )
        (chain,) = load_predictor(tmp_path / f"{bias}.safetensors").predict(piece).chains
        scores.append(chain.lddt)
    np.testing.assert_array_equal(*scores)
    assert chain.lddt == pytest.approx(
        estogram_lddt(expected_credit(chain.estogram), chain.mask), abs=1e-3
    )


def with_a_bit_flipped(data):
    return data[:-5000] + bytes([data[-5000] ^ 1]) + data[-4999:]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: b"", "damaged"),
        (lambda data: data[:100_000], "damaged"),
        (with_a_bit_flipped, "damaged"),
        (lambda data: safetensors.torch.save({"a": torch.zeros(1)}), "not hold deepacc weights"),
        (lambda data: safetensors.torch.save({}, {"deepacc": '{"format": 99}'}), "newer deepacc"),
    ],
    ids=["empty", "truncated", "one bit", "foreign", "newer"],
)
def test_unusable_weights_are_refused(tmp_path, spoil, message):
    path = tmp_path / "weights.safetensors"
    path.write_bytes(spoil(shipped_weights("standard").read_bytes()))
    with pytest.raises(DeepaccError, match=message):
        load_predictor(path)


def test_an_unknown_model_is_refused_with_the_choices():
    with pytest.raises(DeepaccError, match="standard, language, published"):
        load_predictor("standrad")


def test_the_exported_graphs_agree_with_torch(tmp_path, example_protein):
    members = networks(2, Architecture())
    for member in members:
        torch.nn.init.normal_(member.pairs.across)
    save_ensemble(Ensemble(members), tmp_path / "random.safetensors")
    exported = load_predictor(tmp_path / "random.safetensors")
    assert isinstance(exported.runtime, OnnxEnsemble)
    confidence = np.linspace(0.3, 1, 198, dtype=np.float32)
    ours, torchs = (
        predictor.predict(example_protein, confidence=confidence)
        for predictor in (exported, AssemblyPredictor("torch", Ensemble(members)))
    )
    assert ours.lddt == pytest.approx(torchs.lddt, abs=1e-4)
    assert ours.interface_lddt == pytest.approx(torchs.interface_lddt, abs=1e-4)
    assert np.abs(ours.expected_error() - torchs.expected_error()).max() < 0.02


def test_a_few_residues_at_a_time_give_the_same_scores(example_protein, monkeypatch):
    whole = deepacc_core.predict(example_protein)
    monkeypatch.setattr("deepacc_core.network.row_pieces.ROWS", 64)
    pieces = deepacc_core.predict(example_protein)
    assert pieces.lddt == pytest.approx(whole.lddt, abs=1e-5)
    assert pieces.interface_lddt == pytest.approx(whole.interface_lddt, abs=1e-5)


def test_the_standard_model_predicts_without_torch():
    script = (
        "import sys, deepacc_core as d; d.predict(d.EXAMPLE).draw_maps(); "
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.fixture
def choose_device(monkeypatch):
    def choose(setting):
        monkeypatch.setenv("DEEPACC_DEVICE", setting)
        return device.best_device.__wrapped__()

    return choose


def test_a_device_that_cannot_be_used_is_refused_by_name(choose_device):
    assert choose_device("CPU") == torch.device("cpu")
    with pytest.raises(DeepaccError, match="DEEPACC_DEVICE is 'cuda:99'"):
        choose_device("cuda:99")


def test_a_card_that_fails_is_passed_over(choose_device, monkeypatch):
    def too_old(*_, **__):
        raise RuntimeError("no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", too_old)
    assert choose_device("") == torch.device("cpu")
