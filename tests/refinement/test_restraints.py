import math

import numpy as np
import pytest
from refinement_cases import made_up_prediction, slope_along
from scipy.interpolate import CubicSpline

from deepacc_core.mechanics.engines.rosetta_constraints import constraint_lines
from deepacc_core.mechanics.restraints import NO_RESTRAINTS, restraint_energy, spline
from deepacc_core.molecule.protein import beta_carbons
from deepacc_core.refinement.restraints import AGGRESSIVE, CONSERVATIVE, make_restraints

EVERY, NONE = np.ones(99, bool), np.zeros(99, bool)
PAIR = np.array([[0, 1]])
WELL = NO_RESTRAINTS._replace(well_pairs=PAIR, wells=np.array([[10.0, 2.0, 0.5]]))
CONTACT = NO_RESTRAINTS._replace(contact_pairs=PAIR)


@pytest.fixture
def chain(example_protein):
    return example_protein.chains[0]


def restraints_for(chain, accuracy, strictness=CONSERVATIVE, rebuilt=NONE, splines=True):
    prediction = made_up_prediction(np.broadcast_to(accuracy, 99))
    return make_restraints(chain.xyz, prediction, strictness, EVERY, rebuilt, splines)


def energy_at(restraints, distance, coarse):
    points = np.array([[0, 0, 0], [distance, 0, 0]], float)
    return restraint_energy(points, np.zeros((2, 3)), restraints, coarse)


def test_the_bounded_well_is_flat_then_quadratic_then_linear_on_both_sides():
    for side in (-1, 1):
        found = [energy_at(WELL, 10 + side * offset, True) for offset in (1.9, 3, 4, 8)]
        assert found == pytest.approx([0, 0.25, 1, 3], abs=1e-6)


def test_the_contact_form_starts_at_eight_angstroms():
    found = [energy_at(CONTACT, distance, False) for distance in (4, 8, 8.5, 12)]
    assert found == pytest.approx([0, 0, 0.25, 4], abs=1e-6)


def rosetta_function(words, x):
    """Evaluate a function of a .cst line as Rosetta's manual defines it."""
    name = next(words)
    number = float(next(words))
    if name == "SUMFUNC":
        return sum(rosetta_function(words, x) for _ in range(int(number)))
    if name == "SCALARWEIGHTEDFUNC":
        return number * rosetta_function(words, x)
    if name == "SIGMOID":
        return 1 / (1 + math.exp(-float(next(words)) * (x - number))) - 0.5
    assert name == "CONSTANTFUNC"
    return number


@pytest.mark.parametrize("distance", [3, 8, 10, 11.5, 12, 20])
def test_the_written_sigmoid_well_is_the_one_that_is_minimised(distance):
    (line,) = constraint_lines("AG", WELL, coarse=False)
    assert line.startswith("AtomPair CB 1 CA 2 ")
    written = rosetta_function(iter(line.split()[5:]), distance)
    assert written == pytest.approx(energy_at(WELL, distance, False), abs=1e-6)
    assert written == pytest.approx(
        {3: 0.5, 8: 0.25, 10: 0, 20: 0.5}.get(distance, written), abs=0.01
    )


@pytest.mark.parametrize(("strictness", "width"), [(CONSERVATIVE, 1), (AGGRESSIVE, 2)])
def test_a_pair_of_confidence_085_is_high_when_conservative_and_else_moderate(
    chain, strictness, width
):
    wells = restraints_for(chain, 0.85**0.5, strictness).wells
    assert wells[:, 0].max() <= 20
    assert set(wells[:, 1]) == {width}
    assert set(wells[:, 2]) == {strictness.depth}


def test_the_best_weak_pairs_are_added_until_there_are_l_ln_l(chain):
    pairs = restraints_for(chain, np.linspace(0.7, 0.3, 99)).well_pairs
    assert len(pairs) == round(99 * math.log(99))
    assert np.diff(pairs).min() >= 13
    assert pairs.mean() < 40


def test_a_rebuilt_residue_is_not_held(chain):
    restraints = restraints_for(chain, 1.0, rebuilt=np.arange(99) == 40)
    assert 40 not in restraints.well_pairs
    assert 40 in restraints.spline_pairs


def test_a_pair_that_is_too_far_apart_is_drawn_closer(chain):
    restraints = restraints_for(chain, 0.1)
    row = np.abs(restraints.spline_origins - 15).argmin()
    origin, distances = restraints.spline_origins[row], np.arange(0.5, 40, 0.1)
    energies = [spline(restraints.splines, row, origin, distance)[0] for distance in distances]
    assert distances[np.argmin(energies)] == pytest.approx(origin - 7, abs=0.1)
    assert spline(restraints.splines, row, origin, origin)[0] == 0
    assert energies[0] > energies[20]  # the wall


def test_a_written_spline_is_ours_but_for_a_constant_and_does_not_jump_at_its_end(chain):
    restraints = restraints_for(chain, 0.1).where(np.arange(99) == 40)
    lines = [
        line for line in constraint_lines(chain.sequence, restraints, True) if "SPLINE" in line
    ]
    assert len(lines) > 30
    for row, words in enumerate(map(str.split, lines)):
        x, y = np.array(words[words.index("x_axis") :]).reshape(2, -1)[:, 1:].astype(float)
        distances, origin = np.linspace(3.5, 70, 200), restraints.spline_origins[row]
        written = np.where(
            distances < x[-1], CubicSpline(x, y)(distances), 0
        )  # as Rosetta reads it
        ours = np.array([spline(restraints.splines, row, origin, at)[0] for at in distances])
        assert np.abs(written - (ours - ours[-1])).max() < 0.05 * np.ptp(ours) + 0.05


def test_contacts_are_pairs_whose_corrected_distance_is_under_ten(chain):
    pairs = restraints_for(chain, 0.1, splines=False).contact_pairs
    distances = np.linalg.norm(np.diff(beta_carbons(chain.xyz)[pairs], axis=1), axis=2)
    assert 16.5 < distances.max() < 17


@pytest.mark.parametrize("coarse", [True, False])
@pytest.mark.parametrize("splines", [True, False])
def test_the_gradient_is_the_energys_slope(chain, coarse, splines):
    restraints = restraints_for(chain, np.linspace(1, 0.1, 99), splines=splines)
    shift, direction = np.random.default_rng(0).normal(size=(2, 99, 3))
    points, gradient = beta_carbons(chain.xyz) + shift, np.zeros((99, 3))
    restraint_energy(points, gradient, restraints, coarse)
    slope = slope_along(
        lambda x: restraint_energy(x, np.zeros((99, 3)), restraints, coarse), points, direction
    )
    assert np.vdot(gradient, direction) == pytest.approx(slope, rel=1e-3)


def test_the_command_writes_restraints_from_a_deepaccnet_file(run_cli, chain, tmp_path):
    from deepacc_core import Protein
    from deepacc_core.structure import write_protein

    model, npz = tmp_path / "model.pdb", tmp_path / "theirs.npz"
    write_protein(Protein("model", (chain,)), model)
    prediction = made_up_prediction(np.full(99, 0.1))
    arrays = {"lddt": prediction.lddt, "mask": prediction.mask}
    np.savez(npz, estogram=prediction.estogram.transpose(1, 2, 0), **arrays)
    command = "refine", model, "--prediction", npz, "--write-restraints", tmp_path / "cst"
    assert run_cli(*command, "--select", "A:40-41")[0] == 0
    assert len(list((tmp_path / "cst").iterdir())) == 6
    lines = (tmp_path / "cst/chain1_conservative_coarse.cst").read_text().splitlines()
    assert len(lines) > 100
    for words in map(str.split, lines):
        assert {"40", "41"} & {words[2], words[4]}
        x, y = np.array(words[words.index("x_axis") :]).reshape(2, -1)[:, 1:].astype(float)
        assert (np.diff(x) > 0).all()
        assert y[-2:].tolist() == [0, 0]

    np.savez(npz, lddt=np.ones(5), mask=np.ones((5, 5)), estogram=np.full((15, 5, 5), 1 / 15))
    status, _, message = run_cli(*command)
    assert status != 0
    assert "99" in message
    assert "5" in message.replace(str(npz), "")
