"""The same claims for every engine that is installed."""

from dataclasses import replace

import numpy as np
import pytest
from refinement_cases import crumpled, crystal_atoms, hairpin, rows_of, site_of, with_atom

from deepacc_core import DeepaccError, refine
from deepacc_core.amino_acids import CA, CB
from deepacc_core.mechanics import engines
from deepacc_core.mechanics.chemistry import SG
from deepacc_core.mechanics.engines import ENGINES, Relaxation, Schedule, load_engine
from deepacc_core.mechanics.engines.rosetta_constraints import tether_lines
from deepacc_core.mechanics.restraints import NO_RESTRAINTS
from deepacc_core.molecule.geometry import length
from deepacc_core.refinement.faults import find_faults
from deepacc_core.refinement.surroundings import nearest_distances


@pytest.fixture(params=ENGINES)
def engine(request):
    module = f"deepacc_core.mechanics.engines.{request.param}_engine"
    return pytest.importorskip(module, exc_type=ImportError)


def job_for(site, moving=range(4, 12), **changes):
    moving = np.isin(np.arange(len(site.xyz)), moving)
    job = Relaxation(
        topology=site.topology,
        moving=moving,
        flexible=np.ones_like(moving),
        schedule=Schedule(10, 40, 10),
        tethers=np.zeros(site.xyz.shape[:2]),
        familiar=~moving,
        potentials=site.potentials(site.xyz[:, CA], 8, 0.0),
    )
    return replace(job, **changes)


def relaxed(engine, site, *arguments, **changes):
    return next(engine.relax(job_for(site, *arguments, **changes), [site.xyz])).xyz


def test_bad_geometry_is_mended_and_the_rest_of_the_backbone_stays(engine):
    site = site_of(crumpled(hairpin(), 15, 18))
    xyz = relaxed(engine, site)
    assert find_faults(site, site.xyz).broken.any()
    assert not find_faults(site, xyz).broken.any()
    fixed = np.s_[~job_for(site).moving, : CB + 1]
    assert np.array_equal(xyz[fixed], site.xyz[fixed], equal_nan=True)


def test_several_starts_share_a_pose_and_their_energies_compare(engine):
    sound, bad = site_of(hairpin()), site_of(crumpled(hairpin(), 15, 18))
    job = job_for(sound, schedule=Schedule(0, 3, repack=False))
    first, second, third = engine.relax(job, [sound.xyz, bad.xyz, sound.xyz])
    assert first.energy == pytest.approx(third.energy, abs=0.1)
    assert first.xyz == pytest.approx(third.xyz, abs=1e-3, nan_ok=True)
    assert second.energy > first.energy + 50


def test_a_restraint_pulls(engine):
    site, contact = site_of(hairpin()), NO_RESTRAINTS._replace(contact_pairs=np.array([[0, 9]] * 5))
    found = relaxed(engine, site, range(16), restraints=contact)
    assert length(found[0, CB] - found[9, CB]) < length(site.xyz[0, CB] - site.xyz[9, CB]) - 2


def test_tethers_hold_atoms_to_their_targets(engine):
    site = site_of(hairpin())
    held = {"targets": site.xyz + 0.5, "tethers": np.full((16, 14), 10.0)}
    found = relaxed(engine, site, range(16), schedule=Schedule(10, 25), **held)
    assert length(found - held["targets"])[:, CA].max() < 0.25


def test_rosetta_is_told_to_hold_each_beta_carbon_that_is_not_copied_back():
    site = site_of(hairpin())
    lines = [line.split() for line in tether_lines(job_for(site), site.xyz, 17)]
    assert [words[1:3] for words in lines] == [["CB", str(n)] for n in (1, 2, 3, 4, 13, 14, 15, 16)]
    assert np.array(lines[0][5:8], float) == pytest.approx(site.xyz[0, CB], abs=1e-3)


def test_a_disulfide_holds_and_a_gap_is_not_closed(engine):
    atoms = hairpin()
    cysteines = rows_of(atoms, 13) | rows_of(atoms, 20)
    names = np.where(cysteines & np.isin(atoms.name, ["CG1", "CG"]), "SG", atoms.name)
    xyz, sulfurs = np.array(atoms.xyz), names == "SG"
    middle, span = xyz[sulfurs].mean(0), np.diff(xyz[sulfurs], axis=0)[0]
    xyz[sulfurs] = middle + np.outer([-1, 1], span / length(span))
    residue_names = np.where(cysteines, "CYS", atoms.residue_name)
    atoms = replace(atoms, name=names, xyz=xyz, residue_name=residue_names)
    kept = ~cysteines | np.isin(names, ["N", "CA", "C", "O", "CB", "SG"])
    found = relaxed(engine, site_of(atoms.take(kept & ~rows_of(atoms, 16, 17))), range(14))
    assert length(found[4, SG] - found[9, SG]) == pytest.approx(2.05, abs=0.2)
    assert length(found[6, 2] - found[7, 0]) > 2.5


def test_tmol_steps_away_from_an_obstacle():
    pytest.importorskip("deepacc_core.mechanics.engines.tmol_engine", exc_type=ImportError)
    atoms = hairpin()
    point = atoms.xyz[rows_of(atoms, 18, name="CD")][0] + 0.3
    site = site_of(with_atom(atoms, 0, number=500, residue_name="XE", name="XE", xyz=point))
    assert nearest_distances(relaxed(load_engine("tmol"), site), point[None], 9).min() > 2.4


def test_without_tmol_refinement_says_what_to_install(monkeypatch):
    monkeypatch.setattr(engines, "find_spec", lambda name: None)
    with pytest.raises(DeepaccError, match="pip install 'tmol"):
        refine(crystal_atoms(), "A:15-18")
