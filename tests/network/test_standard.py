"""What the shipped standard model has learnt, on the example entry, which it was not trained on."""

from dataclasses import replace

import numpy as np
import pytest
from network_cases import with_xyz
from scipy.spatial.transform import Rotation

from deepacc_core import Chain, Protein, Residue, predict
from deepacc_core.amino_acids import ALPHABET, type_indices
from deepacc_core.features.inputs import strip_side_chains
from deepacc_core.molecule.geometry import residue_frames
from deepacc_core.prediction.regions import unreliable_regions
from deepacc_core.refinement.side_chains import roughly_packed
from deepacc_core.scoring import predict_near, rescore, sequence_log_odds

pytestmark = pytest.mark.shipped_weights


@pytest.fixture(scope="module")
def dimer(example_protein):
    return Protein("dimer", example_protein.chains)


@pytest.fixture(scope="module")
def crystal(dimer):
    return predict(dimer)


def backbone(protein):
    xyz = protein.xyz
    xyz[:, 4:] = np.nan
    return with_xyz(protein, xyz)


def test_the_dimer_and_its_interface_are_sound(crystal):
    assert crystal.global_lddt >= 0.94
    assert crystal.interface_lddt > 0.85
    assert not any(unreliable_regions(chain) for chain in crystal.chains)


@pytest.mark.parametrize("seed", range(3))
def test_a_partner_turned_at_random_makes_a_wrong_interface(dimer, seed):
    xyz = dimer.xyz
    centre = xyz[99:, 1].mean(0)
    xyz[99:] = (xyz[99:] - centre) @ Rotation.random(rng=seed).as_matrix() + centre
    assert predict(with_xyz(dimer, xyz)).interface_lddt < 0.3


def test_a_bare_backbone_scores_nearly_as_the_whole_structure_does(dimer, crystal):
    assert predict(backbone(dimer)).global_lddt > crystal.global_lddt - 0.05


def test_a_backbone_with_the_wrong_sequence_scores_lower(dimer):
    right = backbone(dimer)
    wrong = tuple(replace(chain, sequence=chain.sequence[::-1]) for chain in right.chains)
    assert predict(replace(right, chains=wrong)).global_lddt < predict(right).global_lddt - 0.1


def test_the_true_sequence_fits_better_than_a_shifted_one(dimer):
    odds, types = sequence_log_odds(dimer), type_indices(dimer.sequence)
    assert odds.shape == (198, len(ALPHABET))
    true, shifted = (odds[np.arange(198), np.roll(types, shift)].mean() for shift in (0, 1))
    assert true > 0.5 > 0 > shifted


@pytest.mark.parametrize(("first", "shift"), [(10, 1), (54, -1), (70, 2), (84, 1)])
def test_a_stretch_out_of_register_is_not_shown_as_reliable(dimer, first, shift):
    chain, stretch = dimer.chains[0], slice(first, first + 12)
    sequence = chain.sequence[:first] + chain.sequence[first + shift :][:12]
    sequence += chain.sequence[stretch.stop :]
    inside = np.isin(np.arange(99), range(99)[stretch])
    bare = strip_side_chains(chain.xyz, inside, keep_cb=False).astype(float)
    xyz = roughly_packed(sequence, bare, inside, np.random.default_rng(0)).astype(np.float32)
    wrong = replace(dimer, chains=(replace(chain, sequence=sequence, xyz=xyz), dimer.chains[1]))
    assert predict(wrong).lddt[stretch].mean() < 0.7


def test_a_disordered_tail_scores_low_and_costs_the_fold_little(dimer, crystal):
    chain, count = dimer.chains[0], 60
    frames, tail = residue_frames(chain.xyz), [chain.xyz[-1, :5]]
    step = (chain.xyz[97, :5] - chain.xyz[96, 1]) @ frames[96].T  # one residue along a strand
    for _ in range(count):
        tail.append(step @ residue_frames(tail[-1][None])[0] + tail[-1][1])
    xyz = np.full((count, 14, 3), np.nan, np.float32)
    xyz[:, :5] = tail[1:]
    added = tuple(Residue("A", 100 + k, "", "ALA") for k in range(count))
    longer = Chain(
        chain.residues + added, chain.sequence + "A" * count, np.vstack([chain.xyz, xyz])
    )
    lddt = predict(Protein("tailed", (longer, dimer.chains[1]))).lddt
    assert lddt[105 : 99 + count].mean() < 0.7
    assert lddt[:95].mean() > crystal.lddt[:95].mean() - 0.04


def test_a_displaced_loop_scores_lower_than_the_rest(dimer, crystal):
    xyz = dimer.xyz
    axis = xyz[43, 1] - xyz[35, 1]
    turn = Rotation.from_rotvec(axis / np.linalg.norm(axis) * 1.6).as_matrix()
    xyz[36:43] = (xyz[36:43] - xyz[35, 1]) @ turn + xyz[35, 1]
    drop = crystal.lddt - predict(with_xyz(dimer, xyz)).lddt
    assert drop[36:43].mean() > np.median(drop) + 0.1


@pytest.mark.parametrize("seed", range(3))
def test_residues_moved_at_random_score_lower_than_the_rest(dimer, crystal, seed):
    random, xyz = np.random.default_rng(seed), dimer.xyz
    moved = random.choice(len(xyz), 5, replace=False)
    xyz[moved] += random.normal(0, 2, (5, 1, 3)).astype(np.float32)
    drop = crystal.lddt - predict(with_xyz(dimer, xyz)).lddt
    assert drop[moved].mean() > np.median(drop) + 0.1


@pytest.mark.parametrize("first", [14, 36, 65])
def test_a_torn_loop_scores_below_a_stretched_one(dimer, first):
    loop, scores = slice(first, first + 6), []
    outward = dimer.xyz[loop, 1].mean(0) - dimer.xyz[:, 1].mean(0)
    for distance in (0, 1, 6):
        xyz = dimer.xyz
        xyz[loop] += distance * outward / np.linalg.norm(outward)
        scores.append(predict(with_xyz(dimer, xyz)).lddt[loop].mean())
    assert scores == sorted(scores, reverse=True)


def test_scoring_an_edit_locally_gives_the_whole_predictions_scores(dimer):
    earlier, xyz = predict(dimer), dimer.xyz
    xyz[38:41] += 1.5
    edited, marked = with_xyz(dimer, xyz), np.isin(np.arange(198), range(38, 41))
    updated, whole = rescore(edited, earlier), predict(edited)
    assert updated.lddt == pytest.approx(whole.lddt, abs=0.01)
    assert predict_near(edited, marked) == pytest.approx(whole.lddt[marked], abs=0.02)
