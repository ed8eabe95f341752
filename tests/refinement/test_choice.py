"""The rule that chooses among a loop's models, on made-up evidence."""

import numpy as np
import pytest
from refinement_cases import hairpin, site_of

from deepacc_core.amino_acids import CA
from deepacc_core.refinement import Verdict
from deepacc_core.refinement.loops.choice import decide
from deepacc_core.refinement.loops.ensemble import LoopEnsemble

WINDOW = range(6, 10)


def decision(
    winners=(2, 2, 3),
    has_start=True,
    lddt=(0.65, 0.9),
    agreement=(0.5, 0.9),
    fits=(np.nan, np.nan),
    energy=-40,
    sound=True,
):
    """Between the start and a model 3 Å away; a third, poor one lies 6 Å away."""
    site = site_of(hairpin(), WINDOW)
    xyz = np.tile(site.xyz, (4, 1, 1, 1))
    xyz[2:, 6:10, :, 0] += np.array([3, 6])[:, None, None]

    def rows(pair, last):
        return np.array([pair[0], *pair, last], float)

    ensemble = LoopEnsemble(
        has_start=has_start,
        xyz=xyz,
        sound=np.array([True, True, sound, True]),
        energies=rows((0, energy), 10),
        sampled_energies=rows((0, energy), 10),
        lddt=np.repeat(rows(lddt, 0.3)[:, None], 4, 1),
        agreement=np.repeat(rows(agreement, 0.3)[:, None], 4, 1),
        likeness=rows((1, 0.6), 0.4),
        fits=rows(fits, fits[0] / 2),
        shifts=np.zeros(4, int),
        winners=xyz[list(winners)][:, WINDOW, CA],
    )
    return decide(site, WINDOW, ensemble)


def test_a_model_that_all_evidence_favours_replaces_the_start():
    found = decision()
    assert found.verdict == Verdict.BETTER
    assert (found.chosen.movement, found.chosen.support) == (pytest.approx(3), 2)
    assert [one.movement for one in found.alternatives] == [pytest.approx(6)]
    assert found.spread == pytest.approx(2)


@pytest.mark.parametrize(
    "evidence",
    [
        {"lddt": (0.8, 0.79), "energy": -100},
        {"lddt": (0.3, 0.95), "agreement": (0.2, 0.45)},
        {"lddt": (0.6, 0.65), "agreement": (0.7, 0.4), "energy": 0},
        {"fits": (0.8, 0.79)},
        {"sound": False},
    ],
    ids=["score fell", "only the network likes it", "models disagree", "fits worse", "has faults"],
)
def test_the_start_is_kept_and_sound_models_are_still_offered(evidence):
    found = decision(**evidence)
    assert (found.verdict, found.chosen, found.rebuilt.any()) == (Verdict.KEPT, None, False)
    assert len(found.alternatives) == 1 + evidence.get("sound", True)


def test_a_high_score_that_other_models_do_not_bear_out_is_capped_and_called_uncertain():
    found = decision(lddt=(0.3, 0.95), agreement=(0.2, 0.55))
    assert found.verdict == Verdict.UNCERTAIN
    assert found.chosen.ceiling.max() < 0.7


def test_a_built_loop_is_uncertain_unless_most_searches_found_it():
    assert decision(has_start=False).verdict == Verdict.BETTER
    assert decision(has_start=False, winners=(2, 3, 0)).verdict == Verdict.UNCERTAIN


def test_a_clearly_better_fit_outweighs_the_score():
    assert decision(lddt=(0.9, 0.85), fits=(0.5, 0.9)).verdict == Verdict.BETTER
