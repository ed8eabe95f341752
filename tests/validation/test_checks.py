"""Each check finds the error that is put in its way, at its place, and not otherwise."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from deepacc_core import Residue
from deepacc_core.amino_acids import CA, CB, C, N, O, type_indices
from deepacc_core.molecule.environment import LIGAND, METAL, Environment, Mates
from deepacc_core.molecule.geometry import unit
from deepacc_core.training.validation.planting import (
    HELD,
    plant_clashes,
    plant_flips,
    plant_shifts,
)
from deepacc_core.training.validation.regularising import with_xyz
from deepacc_core.validation import register
from deepacc_core.validation.clashes import check_clashes
from deepacc_core.validation.flips import check_flips
from deepacc_core.validation.gaps import check_gaps
from deepacc_core.validation.pipeline import check_geometry
from deepacc_core.validation.subject import Subject
from deepacc_core.validation.torsions import (
    ALLOWED,
    FAVOURED,
    ramachandran_classes,
    ramachandran_percentiles,
)

LYSINE, PHENYLALANINE, THREONINE = 54, 52, 73  # on the surface of 1HPV's first chain


def places(reasons, kind=None):
    return {reason.residues for reason in reasons if kind in (None, reason.kind)}


def new_reasons(sound, xyz):
    before = {reason.text for reason in check_geometry(sound)}
    found = check_geometry(Subject(with_xyz(sound.protein, xyz)))
    return [reason for reason in found if reason.text not in before]


def turned(points, start, end, degrees):
    turn = Rotation.from_rotvec(unit(end - start) * np.radians(degrees))
    return start + (points - start) @ turn.as_matrix().T


def with_atom(protein, xyz, element, kind=LIGAND, residue=Residue("A", 900, "", "LIG")):  # noqa: B008
    atom = np.array([xyz], "f4"), np.array([element]), np.array([kind], np.int8)
    environment = Environment(*atom, residues=(residue,), names=(f"{element}1",))
    return Subject(replace(protein, environment=environment))


def beyond(subject, index, slot, distance):
    """A point this far past an atom, along its bond from the atom before."""
    tip = subject.xyz[index, slot]
    return tip + distance * unit(tip - subject.xyz[index, slot - 1])


def test_a_crystal_structure_has_little_wrong(sound):
    assert sum(reason.severity >= 1 for reason in check_geometry(sound)) <= 6
    assert np.mean(ramachandran_percentiles(sound) >= FAVOURED) > 0.9


@settings(max_examples=4)
@given(st.integers(0, 1000))
def test_reasons_do_not_depend_on_the_frame(sound, seed):
    protein = replace(sound.protein, environment=Environment())
    xyz = sound.xyz @ Rotation.random(random_state=seed).as_matrix() + seed / 10
    here, there = (check_geometry(Subject(each)) for each in (protein, with_xyz(protein, xyz)))
    assert places(here) == places(there)


@pytest.mark.parametrize(
    ("code", "phi", "psi", "call"),
    [("A", -63, -43, 2), ("A", 60, 40, 2), ("A", 70, -120, 1), ("A", 120, -60, 0),
     ("G", 90, 0, 2), ("G", 0, 0, 0), ("P", -60, 145, 2), ("P", -130, 140, 0), ("V", 70, -170, 0)],
)  # fmt: skip
def test_ramachandran_calls(example_protein, code, phi, psi, call):
    subject = Subject(example_protein)
    subject.types[20], subject.torsions[20, :2] = type_indices(code)[0], np.radians([phi, psi])
    percentile = ramachandran_percentiles(subject)[20]
    limits = ALLOWED[ramachandran_classes(subject)[20]], FAVOURED
    assert np.searchsorted(limits, percentile) == call


def test_a_stretched_bond_and_a_bent_angle(sound):
    xyz = sound.xyz.copy()
    xyz[LYSINE, 8] = beyond(sound, LYSINE, 8, 0.5)
    (bond,) = (reason for reason in new_reasons(sound, xyz) if reason.kind == "bond")
    assert "CE-NZ of Lys A:55" in bond.text and bond.severity > 1
    assert bond.pairs[0].error == pytest.approx(0.5, abs=0.06)
    xyz[LYSINE, 8] = beyond(sound, LYSINE, 7, 1.49)
    assert places(new_reasons(sound, xyz), "angle") == {(LYSINE,)}


def test_inverted_centres(sound):
    xyz = sound.xyz.copy()
    n, ca, c = xyz[LYSINE, :3]
    normal = unit(np.cross(n - ca, c - ca))
    xyz[LYSINE, CB:] -= 2 * np.outer((xyz[LYSINE, CB:] - ca) @ normal, normal)
    xyz[THREONINE, [5, 6]] = xyz[THREONINE, [6, 5]]
    assert places(new_reasons(sound, xyz), "chirality") == {(LYSINE,), (THREONINE,)}


def test_an_eclipsed_side_chain_is_a_rotamer_outlier(sound):
    xyz, turn = sound.xyz.copy(), 120 - np.degrees(sound.chi[PHENYLALANINE, 0])
    ring = xyz[PHENYLALANINE]
    ring[CB:] = turned(ring[CB:], ring[CA], ring[CB], turn)
    assert places(new_reasons(sound, xyz), "rotamer") == {(PHENYLALANINE,)}


@pytest.mark.parametrize(
    ("index", "degrees", "kinds"), [(3, 180, {"cis"}), (3, 65, {"twisted"}), (7, 180, set())]
)
def test_cis_and_twisted_peptides(sound, index, degrees, kinds):
    """Residue 8, after index 7, is proline."""
    xyz = sound.xyz.copy()
    xyz[: index + 1] = turned(xyz[: index + 1], xyz[index, C], xyz[index + 1, N], degrees)
    found = [r for r in new_reasons(sound, xyz) if r.kind in ("cis", "twisted")]
    assert {r.kind for r in found} == kinds and places(found) <= {(index, index + 1)}


def test_gaps(example_protein):
    def gaps(kept, renumber=False):
        chain = example_protein.chains[0].take(kept)
        if renumber:
            chain = replace(chain, residues=example_protein.chains[0].residues[: len(kept)])
        return list(check_gaps(Subject(replace(example_protein, chains=(chain,)))))

    assert not list(check_gaps(Subject(example_protein)))
    (missing,) = gaps(np.r_[:40, 44:99])
    assert "4 residues are missing" in missing.text and missing.severity < 1
    (broken,) = gaps(np.r_[:40, 41:99], renumber=True)
    assert "broken" in broken.text and broken.severity >= 1 and broken.residues == (39, 40)


def test_ligands_clash_but_links_and_metals_do_not(sound):
    def clashes(*atom):
        return [r for r in check_clashes(with_atom(sound.protein, *atom)) if "A:900" in r.text]

    (clash,) = clashes(beyond(sound, PHENYLALANINE, 10, 1.5), "C")
    assert clash.residues == (PHENYLALANINE,) and clash.pairs[0].residues[1] == -1
    assert not clashes(beyond(sound, LYSINE, 8, 1.4), "C")
    assert not clashes(beyond(sound, LYSINE, 8, 2.0), "ZN", METAL)


def test_the_atoms_of_an_incomplete_neighbour_are_no_clash(sound):
    protein = replace(sound.protein, chains=(sound.protein.chains[0].take(np.r_[:40, 41:99]),))
    subject = with_atom(protein, sound.xyz[40, CA], "C", residue=sound.residues[40])
    assert (39,) not in places(check_clashes(subject))


@pytest.mark.parametrize(("labels", "clashing"), [("AB", False), ("AA", True), (["A", ""], True)])
def test_different_conformers_do_not_clash(sound, labels, clashing):
    chain = sound.protein.chains[0]
    xyz, altlocs = chain.xyz.copy(), np.zeros((99, 14), "U1")
    xyz[LYSINE, 8] = beyond(sound, PHENYLALANINE, 10, 2.0)
    altlocs[LYSINE, CB:], altlocs[PHENYLALANINE, CB:] = labels
    subject = Subject(replace(sound.protein, chains=(replace(chain, xyz=xyz, altlocs=altlocs),)))
    pairs = {frozenset(pair.residues) for reason in check_clashes(subject) for pair in reason.pairs}
    assert (frozenset([LYSINE, PHENYLALANINE]) in pairs) == clashing


def test_a_symmetry_mate_is_named(sound):
    point = beyond(sound, PHENYLALANINE, 10, 2.2)[None]
    subject = Subject(sound.protein, Mates(point, np.array([LYSINE]), np.array([CB])))
    (clash,) = (reason for reason in check_clashes(subject) if "mate" in reason.text)
    assert "Phe A:53 clashes with Lys A:55 of a symmetry mate" in clash.text


def test_regularised_flips_and_clashes_are_found(sound):
    random = np.random.default_rng(0)
    for plant, kinds in ((plant_flips, {"flip"}), (plant_clashes, {"clash", "crowding"})):
        found = []
        for _ in range(3):
            planted = plant(sound, random, HELD)
            reasons = check_geometry(Subject(planted.protein))
            listed = {reason.residues for reason in reasons if reason.kind in kinds}
            found += [tuple(place) in listed for place in planted.places]
        assert len(found) > 15 and np.mean(found) > 0.85


def test_the_density_speaks_for_a_flip(sound, matched):
    planted = plant_flips(sound, np.random.default_rng(1), HELD)
    reasons = list(check_flips(Subject(planted.protein), matched))
    assert places(reasons) == set(map(tuple, planted.places))
    assert all("the density" in reason.text for reason in reasons)
    moved = np.linalg.norm(planted.protein.xyz[:, O] - sound.xyz[:, O], axis=1)
    assert all(moved[reason.residues[0]] > 2 for reason in reasons)


@settings(max_examples=10)
@given(st.sampled_from(register.SHIFTS), st.integers(5, 70))
def test_the_stretch_and_the_shift_are_those_of_the_evidence(sound, shift, start):
    suited = sound.types.copy()
    suited[start : start + 14] = sound.types[start + shift : start + shift + 14]
    gains = register.shift_gains(sound, 3.0 * np.eye(20)[suited])
    ((row, stretch, _),) = register.best_stretches(sound, gains, register.LISTED_GAIN)
    assert register.SHIFTS[row] == shift
    assert start <= stretch.start <= start + 3 and start + 11 <= stretch.stop <= start + 14


def test_the_density_alone_finds_a_register_shift(sound, matched, no_network):
    assert not register.register_shifts(sound.protein, matched)
    found = []
    for seed in range(4):
        planted = plant_shifts(sound, np.random.default_rng(seed), HELD)
        reasons = register.register_shifts(planted.protein, matched)
        for place, shift in zip(planted.places, planted.shifts, strict=True):
            found += [r.shift == shift for r in reasons if set(r.residues) & set(place)]
    assert len(found) >= 2 and all(found)


@pytest.mark.shipped_weights
def test_the_backbone_alone_finds_a_misthreaded_chain(example_protein):
    chain = example_protein.chains[0]
    xyz = chain.xyz[2:].copy()
    xyz[:, CB:] = np.nan
    threaded = replace(chain.take(np.arange(97)), xyz=xyz)
    protein = replace(example_protein, chains=(threaded, example_protein.chains[1]))
    assert not register.register_shifts(example_protein)
    best = register.register_shifts(protein)[0]
    assert best.shift == 2 and len(best.residues) > 40 and best.severity > 1
