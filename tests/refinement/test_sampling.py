import numpy as np
import pytest
from refinement_cases import as_model, crystal_atoms, hairpin, made_up_prediction, rows_of, site_of

from deepacc_core.amino_acids import CA, CB, C, N
from deepacc_core.mechanics.chemistry import AMIDE_H, CARBONYL_O, SLOTS
from deepacc_core.molecule.geometry import backbone_torsions, length
from deepacc_core.refinement.candidates import loop_candidates
from deepacc_core.refinement.loops.loop import Loop
from deepacc_core.refinement.loops.sampling import Sampling, backbone_rmsd, sample_loop
from deepacc_core.refinement.loops.torsion_model import TorsionModel
from deepacc_core.refinement.loops.variation import retraced
from deepacc_core.refinement.restraints import CONSERVATIVE, make_restraints
from deepacc_core.refinement.surroundings import nearest_distances
from deepacc_core.refinement.windows import choose_windows
from deepacc_core.training.contact_energies import fit_contact_energies
from deepacc_core.training.tables import count_torsion_states

SMALL = Sampling(400, 8)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_drawn_torsions_suit_their_residues(random):
    model = TorsionModel("AVAGAAPA", np.full((8, 3), np.nan))
    torsions = model.draw(2000, random)
    left_handed = (np.sin(torsions[..., 0]) > 0).mean(0)
    assert left_handed[3] > 0.3 > 0.03 > left_handed[1]
    assert np.degrees(torsions[:, 6, 0]) == pytest.approx(-67.5, abs=18)
    cis = (np.cos(torsions[..., 2]) > 0).mean(0)
    assert np.flatnonzero(cis).tolist() == [5]
    assert cis[5] < 0.15
    assert model.surprise(torsions).mean() < model.surprise(-torsions).mean() - 20


def test_a_helical_anchor_makes_its_neighbour_helical(random):
    def helical_share(anchor):
        psi = TorsionModel("AA", np.radians([anchor, [np.nan] * 3])).draw(500, random)[:, 1, 1]
        return np.mean(np.abs(np.degrees(psi) + 35) < 35)

    assert helical_share([-63, -42, 180]) > helical_share([-120, 135, 180]) + 0.4


def test_counted_states_are_a_markov_model_of_the_chains(example_protein, monkeypatch):
    from deepacc_core.training import tables as counting

    chain = example_protein.chains[0]
    torsions = backbone_torsions(chain.xyz)
    torsions[10:13, 2] = 0  # 1HPV has no cis bond of its own
    monkeypatch.setattr(counting, "backbone_torsions", lambda xyz: torsions)
    monkeypatch.setattr(counting, "TRANS_STATES", 6)
    monkeypatch.setattr(counting, "CIS_STATES", 1)
    states = count_torsion_states([chain])
    assert states.transitions.sum(1) == pytest.approx(1)
    assert (np.cos(states.means[:, 2]) > 0).tolist() == [False] * 6 + [True]
    glycine = states.emissions[1, 5]
    assert np.sin(states.means[glycine.argmax(), 0]) > 0


def test_fitting_contact_energies_lowers_the_loss(example_protein):
    energies, losses = fit_contact_energies(example_protein.chains, passes=15)
    assert losses[-8:].mean() < losses[:2].mean() - 0.1
    assert energies.curves == pytest.approx(energies.curves.swapaxes(0, 1))
    assert energies.hydrogen_bonds[AMIDE_H, CARBONYL_O] > 1


@pytest.mark.parametrize(
    "window", [range(14, 20), range(5), range(94, 99), range(37, 42), range(15, 16), range(1)]
)
def test_loops_join_the_chain_and_avoid_other_molecules(window, random):
    site = site_of(crystal_atoms(), window)
    found = sample_loop(Loop(site, site.xyz, window), SMALL, 3, random).xyz
    assert len(found)
    assert length(found[:, 1:, N] - found[:, :-1, C]) == pytest.approx(1.33, abs=0.6)
    assert (np.isnan(found) == np.isnan(site.xyz)).all()
    assert nearest_distances(found[0, window, :CB], site.obstacles, 2.0).min() == np.inf


def test_a_loop_is_built_without_looking_at_the_old_one():
    window = range(14, 20)
    site = site_of(crystal_atoms(), window)
    moved = site.xyz.copy()
    moved[window] += 50
    first, second = (
        sample_loop(Loop(site, xyz, window), SMALL, 2, np.random.default_rng(1)).xyz
        for xyz in (site.xyz, moved)
    )
    assert np.array_equal(first, second, equal_nan=True)


def test_a_crystals_loops_are_found_again(random):
    misses = []
    for window in (range(first, first + 7) for first in (13, 24, 35, 64, 76)):
        site = site_of(crystal_atoms(), window)
        best = sample_loop(Loop(site, site.xyz, window), Sampling(600, 16, 1, 12), 1, random).xyz[0]
        misses.append(backbone_rmsd(best[window, :CB], site.xyz[window, :CB]))
    assert sorted(misses)[1] < 1
    assert np.median(misses) < 2


def test_restraints_lead_a_tail_back_to_where_they_say(random):
    window, every = range(93, 99), np.ones(99, bool)
    site = site_of(as_model(crystal_atoms().take(rows_of(crystal_atoms(), 1, 99))), window)
    wells = make_restraints(site.xyz, made_up_prediction(every), CONSERVATIVE, every, ~every, False)
    held, free = (
        sample_loop(Loop(site, site.xyz, window, *given), SMALL, 1, random).xyz[0]
        for given in ([wells], [])
    )
    assert (
        length(held - site.xyz)[window, CA].mean()
        < 2.5
        < length(free - site.xyz)[window, CA].mean()
    )


@pytest.mark.parametrize("shift", [-2, -1, 1, 2])
def test_a_shift_moves_residues_along_the_old_trace(shift, random):
    window, middle = range(56, 78), np.arange(64, 70)
    site = site_of(crystal_atoms(), window)
    loop = Loop(site, site.xyz, window)
    found = loop.coordinates(retraced(loop, site.xyz, shift, 8, random))[0, CA::SLOTS]
    assert length(found[middle + shift - loop.span[0]] - site.xyz[middle, CA]).mean() < 1.5


@pytest.mark.parametrize("shift", [None, 1])
def test_candidates_differ_from_the_protein_only_around_the_stretch(example_protein, shift, random):
    found = loop_candidates(example_protein, range(160, 172), 2, random, shift=shift, engine=None)
    moved = length(found - example_protein.xyz)[:, :, CA] > 0
    assert [np.flatnonzero(one).tolist() for one in moved] == [list(range(160, 172))] * 2
    assert not len(loop_candidates(example_protein, range(95, 104), 2, random, engine=None))


def test_windows_stop_at_gaps_and_have_a_workable_size(random):
    atoms = crystal_atoms()
    site = site_of(atoms.take(~rows_of(atoms, 50, 54)))
    wanted = np.isin(np.arange(94), [*range(2, 32), *range(44, 55), 70])
    long, before_gap, after_gap, short = choose_windows(site, wanted, random)
    assert len(long) == 20
    assert set(long) <= set(range(2, 32))
    assert before_gap == range(44, 49)
    assert after_gap == range(49, 55)
    assert len(short) == 4
    assert 70 in short


def test_a_chain_with_nothing_to_hang_on_is_not_rebuilt(random):
    site = site_of(hairpin())
    assert choose_windows(site, np.ones(16, bool), random) == []
