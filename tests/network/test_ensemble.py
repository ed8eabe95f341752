import json
from dataclasses import asdict

import pytest
import safetensors.torch
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from deepacc_core.errors import DeepaccError
from deepacc_core.network.accuracy import AccuracyNetwork, Architecture
from deepacc_core.network.ensemble import Ensemble
from deepacc_core.network.features import as_tensors, chain_arrays
from deepacc_core.network.reconciling import reconcile
from deepacc_core.network.weights import load_ensemble, save_ensemble
from deepacc_core.prediction.estogram import BINS, LDDT_CREDIT

SMALL = Architecture(groups=("distances", "atoms"), layers=1)


def networks(count, architecture=SMALL):
    torch.manual_seed(0)
    return [AccuracyNetwork(architecture).eval() for _ in range(count)]


@pytest.fixture(scope="module")
def features(example_protein):
    chain = example_protein.chains[0]
    return as_tensors(chain_arrays(chain.sequence[:30], chain.xyz[:30]))


def lddt_by_equation_1(estogram, mask):
    partners = mask.float() * (1 - torch.eye(len(mask)))
    kept = torch.einsum("b,bij->ij", torch.from_numpy(LDDT_CREDIT), estogram.float())
    return (kept * partners).sum(1) / partners.sum(1), kept


def test_the_maps_are_the_mean_of_the_members(features):
    members = networks(2)
    first, second = (Ensemble([member], profile_share=0)(features) for member in members)
    both = Ensemble(members, profile_share=0)(features)
    for index in (1, 2):
        torch.testing.assert_close(
            both[index], (first[index] + second[index]) / 2, atol=1e-3, rtol=0
        )


def test_a_member_that_draws_no_map_still_has_its_say_in_the_scores(features):
    members = networks(2)
    alone, joined = (Ensemble(some, maps=1)(features) for some in (members[:1], members))
    assert torch.equal(alone[2], joined[2])
    assert (alone[0] - joined[0]).abs().max() > 0.01


@settings(max_examples=10)
@given(seed=st.integers(0, 1000), share=st.floats(0.1, 1))
def test_the_reconciled_estogram_gives_the_blended_profile(seed, share):
    torch.manual_seed(seed)
    logits, near = torch.randn(BINS, 40, 40), 4 * torch.randn(40, 40)
    estogram = (logits + logits.mT + 3 * torch.from_numpy(LDDT_CREDIT)[:, None, None]).softmax(0)
    estogram, mask = estogram.half(), (near + near.T).sigmoid()
    start, kept = lddt_by_equation_1(estogram, mask)
    profile, before = start + 0.2 * (torch.rand(40) - 0.5), estogram.clone()
    lddt = reconcile(estogram, mask, kept, profile, share)
    assert lddt == pytest.approx(start.lerp(profile, share), abs=0.01)
    assert lddt == pytest.approx(lddt_by_equation_1(estogram, mask)[0], abs=1e-3)
    assert torch.equal(estogram, estogram.mT)
    assert torch.equal(estogram[:, mask < 0.01], before[:, mask < 0.01])


def test_weights_come_back_as_they_were_saved(tmp_path):
    ensemble = Ensemble(networks(3), profile_share=0.3, maps=2)
    save_ensemble(ensemble, tmp_path / "small.safetensors")
    loaded = load_ensemble(tmp_path / "small.safetensors")
    assert (loaded.architecture, loaded.profile_share, loaded.maps) == (SMALL, 0.3, 2)
    torch.testing.assert_close(loaded.state_dict(), ensemble.state_dict(), rtol=0, atol=0)


def test_weights_of_format_1_predict_as_they_did(tmp_path, features):
    (network,) = networks(1)
    sizes = asdict(SMALL)
    del sizes["language_model"], sizes["distance_width"]
    description = json.dumps({"format": 1, "architecture": sizes})
    path = tmp_path / "old.safetensors"
    safetensors.torch.save_file(network.state_dict(), path, {"deepacc": description})
    with torch.no_grad():
        residues = network.pairs.prepare(network.encoder(features), features)
        logits, mask = network.pairs(residues, features, slice(None), slice(None))
    expected, _ = lddt_by_equation_1(logits.softmax(-1).permute(2, 0, 1), mask.sigmoid())
    assert load_ensemble(path)(features)[0] == pytest.approx(expected, abs=1e-5)


def test_different_architectures_are_not_joined():
    with pytest.raises(DeepaccError, match="different architectures"):
        Ensemble(networks(1) + networks(1, Architecture(groups=("distances",), layers=1)))
