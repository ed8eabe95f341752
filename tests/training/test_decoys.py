from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import cKDTree

from deepacc_core.comparison.lddt import beta_lddt, beta_points, interface_lddt
from deepacc_core.molecule.geometry import length
from deepacc_core.molecule.protein import Protein, virtual_beta_carbons
from deepacc_core.structure import read_protein, write_protein
from deepacc_core.training.data.prepared import PreparedData
from deepacc_core.training.data.sampling import Example
from deepacc_core.training.data.targets import find_targets
from deepacc_core.training.decoys import mistakes
from deepacc_core.training.decoys.displaced import pulled, scattered, swung
from deepacc_core.training.decoys.docked import docked
from deepacc_core.training.decoys.rebuilt import build
from deepacc_core.training.decoys.templates import Library, _matches


@pytest.fixture(scope="module")
def library(example_protein):
    return Library(example_protein.chains)


def decoy(library, mistake, seed=0, splice=False):
    job = mistakes.DecoyMaking(library.templates[0], library, np.random.default_rng(seed))
    return build(mistake(job), job, splice)


@pytest.mark.parametrize("mistake", mistakes.MISTAKES)
def test_every_decoy_is_well_built(library, mistake):
    xyz, native = decoy(library, mistake), library.templates[0].chain.xyz
    np.testing.assert_array_equal(np.isnan(xyz), np.isnan(native))
    assert length(xyz[1:, 0] - xyz[:-1, 2]) == pytest.approx(1.33, abs=0.1)
    assert np.nanmax(length(xyz[:, 4] - virtual_beta_carbons(xyz))) < 0.6  # so no D residue
    present = ~np.isnan(xyz[..., 0])
    residue = np.nonzero(present)[0]
    first, second = cKDTree(xyz[present]).query_pairs(2.0, output_type="ndarray").T
    assert (residue[second] - residue[first] <= 1).all()


def test_the_control_is_right_and_refolding_reaches_wrong_folds(library):
    native = library.templates[0].chain.xyz
    assert beta_lddt(decoy(library, mistakes.control), native).mean() > 0.85
    refolded = [decoy(library, mistakes.refold, seed) for seed in range(10)]
    assert min(beta_lddt(xyz, native).mean() for xyz in refolded) < 0.7


@pytest.mark.parametrize("seed", range(8))
def test_a_swing_moves_atoms_but_stretches_no_bond(library, seed):
    native = library.templates[0]
    xyz, start = swung(native, np.random.default_rng(seed)), native.chain.xyz
    assert np.nanmax(length(xyz - start)) > 1
    for bonds in (
        lambda x: x[1:, 0] - x[:-1, 2],
        lambda x: x[:, [0, 2, 4]] - x[:, [1]],
        lambda x: x[:, 3] - x[:, 2],
    ):
        np.testing.assert_allclose(length(bonds(xyz)), length(bonds(start)), atol=1e-3)


@pytest.mark.parametrize("way", [pulled, scattered])
@pytest.mark.parametrize("seed", range(4))
def test_pulling_and_scattering_move_whole_residues_and_leave_most(library, way, seed):
    native = library.templates[0]
    moves = way(native, np.random.default_rng(seed)) - native.chain.xyz
    assert np.nanmax(length(moves - moves[:, :1])) < 1e-4
    assert 0 < np.mean(length(moves[:, 1]) > 0.01) < 0.5


def test_relaxing_gives_a_folder_of_mended_models(tmp_path, run_cli, example_protein):
    pytest.importorskip("deepacc_core.mechanics.engines.tmol_engine", exc_type=ImportError)
    native = example_protein.chains[0].take(np.arange(8, 24))
    noise = np.random.default_rng(0).normal(0, 0.15, native.xyz.shape).astype(np.float32)
    model = replace(native, xyz=native.xyz + noise).take(np.r_[0:4, 8:16, 4:8])
    for chain, path in ((native, "native"), (model, "models/m")):
        write_protein(Protein("t", (chain,)), tmp_path / f"in/t/{path}.pdb")
    assert run_cli("decoys", tmp_path / "in", "-o", tmp_path / "out", "--relax")[0] == 0
    (target,) = find_targets(tmp_path / "out")
    mended = read_protein(target.models[0]).chains[0]
    assert mended.residues == native.residues
    assert length(mended.xyz[1:, 0] - mended.xyz[:-1, 2]) == pytest.approx(1.33, abs=0.05)


def test_splicing_leaves_most_of_the_crystal_structure_as_it_was(library):
    xyz, native = decoy(library, mistakes.loops, splice=True), library.templates[0].chain.xyz
    assert 0.5 < np.mean(length(xyz[:, 1] - native[:, 1]) < 1e-4) < 1


def test_threading_finds_an_insertion_and_a_deletion():
    template = np.arange(30)
    query = np.r_[2:10, 40, 41, 10:18, 22:29]
    scores = np.where(query[:, None] == np.arange(50), 2, -3).astype(np.float32)
    np.testing.assert_array_equal(_matches(scores, template), np.where(query < 40, query, -1))


def test_the_command_writes_a_training_folder_and_is_seeded(folder, tmp_path, run_cli):
    made = []
    for name in ("first", "second"):
        assert run_cli("decoys", folder, "-o", tmp_path / name, "--each", 1)[0] == 0
        made.append([path.read_bytes() for path in sorted(tmp_path.glob(f"{name}/*/models/*"))])
    assert len(made[0]) == 2
    assert made[0] == made[1]
    assert run_cli("evaluate", tmp_path / "first")[0] == 0


def test_a_run_stops_at_the_most_decoys_and_a_later_one_adds_to_them(folder, tmp_path, run_cli):
    made = []
    for most in (1, 3):
        assert run_cli("decoys", folder, "-o", tmp_path, "--swings", "--most", most)[0] == 0
        made.append({path: path.read_bytes() for path in tmp_path.glob("*/models/*")})
    assert list(map(len, made)) == [1, 3]
    assert made[0].items() < made[1].items()


@pytest.mark.parametrize("kind", ["bound", "turned", "docked"])
def test_docked_chains_touch_with_few_clashes(example_protein, monkeypatch, kind):
    monkeypatch.setattr("deepacc_core.training.decoys.docked.KINDS", {kind: 1})
    native, scores, overlaps = example_protein, [], []
    for seed in range(3):
        pose = Protein("pose", docked(400, None, native, np.random.default_rng(seed)).chains)
        first, second = (chain.xyz[~np.isnan(chain.xyz[..., 0])] for chain in pose.chains)
        gaps = cKDTree(first).query(second)[0]
        assert (gaps < 4.8).sum() > 20
        overlaps.append(np.mean(gaps < 2.2))
        points = beta_points(pose.xyz, native.xyz)
        scores.append(interface_lddt(*points, native.chain_index).overall)
    assert np.median(overlaps) < 0.02
    assert min(scores) > 0.95 if kind == "bound" else max(scores) < 0.3


@pytest.mark.parametrize("kind", [["--swings"], ["--mine", "standard"]])
def test_a_decoy_of_a_whole_entry_keeps_its_surroundings(tmp_path, run_cli, example_protein, kind):
    if "--mine" in kind:
        pytest.importorskip("deepacc_core.mechanics.engines.tmol_engine", exc_type=ImportError)
    write_protein(example_protein, tmp_path / "in/t/native.pdb")
    assert run_cli("decoys", tmp_path / "in", "-o", tmp_path / "out", "--each", 1, *kind)[0] == 0
    (target,) = find_targets(tmp_path / "out")
    labelled = PreparedData(tmp_path / "work").labelled(Example(target, target.models[0]))
    assert target.altered
    assert len(labelled.structure) == 198
    assert len(labelled.structure.foreign.xyz) > 0
    assert 0 < labelled.changed.mean() < 0.5
