from dataclasses import replace

import numpy as np
import pytest
from refinement_cases import crystal_atoms, hairpin, made_up_prediction, rows_of, slope_along

from deepacc_core.amino_acids import CB, C, N
from deepacc_core.molecule.geometry import backbone_torsions, length
from deepacc_core.refinement import loops
from deepacc_core.refinement.fragments import draw_torsions
from deepacc_core.refinement.loop_energy import torsion_energy
from deepacc_core.refinement.packing import anneal
from deepacc_core.refinement.restraints import CONSERVATIVE, NO_RESTRAINTS, make_restraints
from deepacc_core.refinement.site import atoms_of, nearest_distances
from deepacc_core.refinement.whole_structure import WholeStructure
from deepacc_core.refinement.windows import choose_windows
from deepacc_core.training.tables import count_torsion_states


@pytest.fixture(scope="module")
def site():
    return WholeStructure(crystal_atoms()).site(0, None)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_drawn_torsions_suit_their_residues(random):
    torsions = np.degrees(draw_torsions("AVAGAAPA", np.full((8, 3), np.nan), 2000, random))
    left_handed = (np.sin(np.radians(torsions[..., 0])) > 0).mean(0)
    assert left_handed[3] > 0.3 > 0.03 > left_handed[1]
    assert -86 < torsions[:, 6, 0].min() < torsions[:, 6, 0].max() < -49
    cis = (np.cos(np.radians(torsions[..., 2])) > 0).mean(0)
    assert np.flatnonzero(cis).tolist() == [5]
    assert cis[5] < 0.15


def test_a_helical_anchor_makes_its_neighbour_helical(random):
    def helical_share(anchor):
        known = np.radians([anchor, [np.nan] * 3])
        psi = np.degrees(draw_torsions("AA", known, 500, random)[:, 1, 1])
        return np.mean(np.abs(psi + 35) < 35)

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


@pytest.mark.parametrize("window", [range(14, 20), range(5), range(94, 99)])
def test_loops_join_the_chain_and_avoid_other_molecules(site, window, random):
    xyz = site.chain.xyz.copy()
    found = loops.sample_loops(site, xyz, window, NO_RESTRAINTS, 40, random)
    assert len(found) > 1
    for backbone in found:
        xyz[window, :CB] = backbone
        assert length(xyz[1:, N] - xyz[:-1, C]) == pytest.approx(1.33, abs=0.35)
    assert nearest_distances(found[0], site.obstacles, 2.0).min() == np.inf


def test_a_loop_is_built_without_looking_at_the_old_one(site):
    window, moved = range(14, 20), site.chain.xyz.copy()
    moved[15:19] += 50
    first, second = (
        loops.sample_loops(site, xyz, window, NO_RESTRAINTS, 10, np.random.default_rng(1))
        for xyz in (site.chain.xyz, moved)
    )
    assert np.array_equal(first, second)


def test_restraints_lead_a_tail_back_to_where_they_say(site, random):
    xyz, window, every = site.chain.xyz, range(93, 99), np.ones(99, bool)
    alone = replace(site, obstacles=np.zeros((0, 3)))
    wells = make_restraints(xyz, made_up_prediction(every), CONSERVATIVE, every, ~every, False)
    misses = [
        length(loops.sample_loops(alone, xyz, window, restraints, 30, random)[0] - xyz[window, :CB])
        for restraints in (wells, NO_RESTRAINTS)
    ]
    assert misses[0].mean() < 2.5 < misses[1].mean()


@pytest.mark.parametrize("window", [range(14, 20), range(5), range(94, 99)])
def test_the_torsion_gradient_is_the_energys_slope(site, window, random):
    xyz, every = site.chain.xyz.astype(float), np.ones(99, bool)
    restraints = make_restraints(
        xyz, made_up_prediction(every / 2), CONSERVATIVE, every, ~every, True
    )
    loop = loops._make_loop(site, xyz, window, restraints)
    torsions, direction = random.normal([-1.5, 2, np.pi], 0.4, (2, len(loop.clearances), 3))
    direction[0, 0] = direction[-1, 1:] = 0  # these turn only the anchors' own beads
    slope = slope_along(lambda t: torsion_energy(loop, t, 3.0)[0], torsions, direction, 1e-7)
    assert np.vdot(torsion_energy(loop, torsions, 3.0)[1], direction) == pytest.approx(
        slope, rel=1e-2
    )


def test_windows_stop_at_gaps_and_have_a_workable_size(random):
    atoms = crystal_atoms()
    site = WholeStructure(atoms.take(~rows_of(atoms, 50, 54))).site(0, None)
    wanted = np.isin(np.arange(94), [*range(2, 32), *range(44, 55), 70])
    long, before_gap, after_gap, short = choose_windows(site, wanted, random)
    assert len(long) == 20
    assert set(long) <= set(range(2, 32))
    assert before_gap == range(44, 49)
    assert after_gap == range(49, 55)
    assert len(short) == 4
    assert 70 in short


def test_a_chain_with_nothing_to_hang_on_is_not_rebuilt(random):
    site = WholeStructure(hairpin()).site(0, None)
    assert len(atoms_of(site.obstacles)) == 0
    assert choose_windows(site, np.ones(16, bool), random) == []


def test_annealing_finds_the_best_packing(random):
    residue, table = np.repeat(range(4), 3), np.triu(random.normal(0, 6, (12, 12)))
    table[(residue[:, None] == residue) & ~np.eye(12, dtype=bool)] = 0
    pairs = np.array(np.nonzero(table), np.int32)
    chosen = anneal(residue, pairs, table[tuple(pairs)].astype(np.float32), np.zeros(12), random)
    packings = np.array(list(np.ndindex(3, 3, 3, 3))) + [0, 3, 6, 9]
    assert chosen.tolist() == min(packings.tolist(), key=lambda p: table[np.ix_(p, p)].sum())
