"""The same claims for every engine that is installed."""

from dataclasses import replace

import numpy as np
import pytest
from refinement_cases import crumpled, crystal_atoms, hairpin, rows_of, with_atom

from deepacc_core import DeepaccError, refine
from deepacc_core.amino_acids import CA, CB
from deepacc_core.molecule.geometry import length
from deepacc_core.refinement import engines
from deepacc_core.refinement.engines import ENGINES, Relaxation, Schedule, load_engine
from deepacc_core.refinement.faults import find_faults
from deepacc_core.refinement.restraints import NO_RESTRAINTS
from deepacc_core.refinement.site import SG, nearest_distances
from deepacc_core.refinement.whole_structure import WholeStructure


@pytest.fixture(params=ENGINES)
def engine(request):
    pytest.importorskip(f"deepacc_core.refinement.{request.param}_engine", exc_type=ImportError)
    return load_engine(request.param)


def job_for(atoms, moving=range(4, 12), **changes):
    site = WholeStructure(atoms).site(0, None)
    xyz = site.chain.xyz
    moving = np.isin(np.arange(len(xyz)), moving)
    job = Relaxation(
        site, xyz, moving, np.ones_like(moving), NO_RESTRAINTS, xyz, np.zeros(xyz.shape[:2]),
        ~moving, Schedule(10, 40, 10), seed=0,
    )  # fmt: skip
    return replace(job, **changes)


def test_bad_geometry_is_mended_and_the_rest_of_the_backbone_stays(engine):
    job = job_for(crumpled(hairpin(), 15, 18))
    xyz = engine.relax(job)
    assert find_faults(job.site, job.xyz).broken.any()
    assert not find_faults(job.site, xyz).broken.any()
    assert engine.energy(job.site, xyz) < engine.energy(job.site, job.xyz) - 50
    fixed = np.s_[~job.moving, : CB + 1]
    assert np.array_equal(xyz[fixed], job.xyz[fixed], equal_nan=True)


def test_a_seed_repeats_its_result(engine):
    job = job_for(hairpin(), schedule=Schedule(0, 5, 3))
    assert engine.relax(job) == pytest.approx(engine.relax(job), abs=1e-3, nan_ok=True)


def test_a_restraint_pulls(engine):
    job = job_for(hairpin(), range(16))
    job = replace(job, restraints=NO_RESTRAINTS._replace(contact_pairs=np.array([[0, 9]] * 5)))
    before, after = (length(xyz[0, CB] - xyz[9, CB]) for xyz in (job.xyz, engine.relax(job)))
    assert after < before - 2


def test_tethers_hold_atoms_to_their_targets(engine):
    job = job_for(hairpin(), range(16))
    job = replace(job, targets=job.xyz + 0.5, tethers=job.tethers + 10, schedule=Schedule(10, 25))
    assert length(engine.relax(job) - job.targets)[:, CA].max() < 0.25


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
    job = job_for(atoms.take(kept & ~rows_of(atoms, 16, 17)), range(14))
    relaxed = engine.relax(job)
    assert length(relaxed[4, SG] - relaxed[9, SG]) == pytest.approx(2.05, abs=0.2)
    assert length(relaxed[6, 2] - relaxed[7, 0]) > 2.5


def test_tmol_steps_away_from_an_obstacle():
    pytest.importorskip("deepacc_core.refinement.tmol_engine", exc_type=ImportError)
    atoms = hairpin()
    point = atoms.xyz[rows_of(atoms, 18, name="CD")][0] + 0.3
    job = job_for(with_atom(atoms, 0, number=500, residue_name="HOH", name="O", xyz=point))
    assert nearest_distances(load_engine("tmol").relax(job), point[None], 9).min() > 2.4


def test_without_tmol_refinement_says_what_to_install(monkeypatch):
    monkeypatch.setattr(engines, "find_spec", lambda name: None)
    with pytest.raises(DeepaccError, match="pip install 'tmol"):
        refine(crystal_atoms(), "A:15-18")
