import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from deepacc_core.refinement.search.averaging import average, s_score
from deepacc_core.refinement.search.moves import complementary_residues
from deepacc_core.refinement.search.pool import Member, best_partners, diverse_best

EVERY = np.ones(99, bool)


@pytest.fixture
def xyz(example_protein):
    return example_protein.chains[0].xyz


def member(xyz, merit=0.0, lddt=0.5):
    return Member(xyz, np.broadcast_to(lddt, 99), merit, ~EVERY)


def test_a_different_model_enters_the_pool_before_a_better_twin(xyz):
    members = [member(xyz * 1.3, 0.5), member(xyz, 0.9), member(xyz + 0.01, 0.8)]
    assert diverse_best(members, 2, 0.4, EVERY) == [1, 0]
    assert diverse_best(members, 5, 0.4, EVERY) == [1, 2, 0]


def test_the_best_partner_is_strong_where_the_seed_is_weak(xyz):
    halves = np.where(np.arange(99) < 50, 0.9, 0.3)
    twin, opposite = member(xyz, lddt=halves + 0.05), member(xyz, lddt=1.0 - halves)
    assert best_partners(member(xyz, lddt=halves), [twin, opposite], 1)[0] is opposite


@pytest.mark.parametrize(("better_from", "taken"), [(70, 29), (5, 50), (95, 20)])
def test_recombination_takes_a_fifth_to_a_half(better_from, taken):
    other = 0.5 + (np.arange(99) - better_from + 0.5) / 300
    found = complementary_residues(np.full(99, 0.5), other, EVERY)
    assert np.flatnonzero(found).tolist() == list(range(99 - taken, 99))


def test_s_score_is_a_half_at_two_angstroms(xyz):
    assert s_score(xyz, xyz + [2, 0, 0]) == pytest.approx(0.5, abs=1e-4)


def test_averaging_cancels_noise_in_any_frame_and_ignores_unlike_models(xyz):
    random = np.random.default_rng(0)
    noisy = [xyz + random.normal(0, 0.3, (99, 1, 3)) for _ in range(16)]
    turned = [one @ Rotation.random(random_state=1).as_matrix() + 9 for one in noisy[1:]]
    mean, _ = average(noisy[0], [*turned, xyz * 1.5], EVERY)
    assert np.nanstd(mean - xyz) < 0.12


def test_a_residue_that_varies_is_left_as_in_the_best_model(xyz):
    other = xyz + 0.2
    other[40] += 6
    mean, _ = average(xyz, [other], np.arange(99) > 10)
    assert mean[40] == pytest.approx(xyz[40], abs=0.02, nan_ok=True)
    assert mean[50, 1] == pytest.approx(xyz[50, 1] + 0.1, abs=0.01)
