"""Colours, edits, sessions and files. These run in PyMOL, and test_chimerax_bundle runs them in
ChimeraX."""

import base64
import csv
import io
import shutil
import sys
import zlib

import numpy as np
import pytest
from inputs import certain_estogram, write_model, write_prediction

from deepacc_core import EXAMPLE, DeepaccError
from deepacc_core.worker import messages
from deepacc_plugin.palettes import PALETTES
from deepacc_plugin.resources import missing_matplotlib
from deepacc_plugin.state import sessions
from deepacc_plugin.state.pairs import measure_pair
from deepacc_plugin.state.reading import crystal_motion, moved
from deepacc_plugin.viewer import Selection

SAFE = PALETTES["safe"]


def test_colours_follow_the_scale_and_leave_the_atoms_alone(stage):
    structure = stage.open()
    before, atoms = stage.colours(structure), structure.atoms().columns()
    lddt = stage.run("color")["target"].lddt
    assert np.array_equal(stage.beta_colours(structure), SAFE.rgb(lddt))
    for name, column in structure.atoms().columns().items():
        assert np.array_equal(column, atoms[name])
    ligand = atoms["residue_name"][structure.swatches().rows] == "478"
    assert np.array_equal(np.array(stage.colours(structure))[ligand], np.array(before)[ligand])

    stage.run("palette", name="alphafold")
    assert set(stage.beta_colours(structure)) <= set(PALETTES["alphafold"].colours)
    stage.run("color")
    stage.run("restore")
    assert stage.colours(structure) == before


def test_colours_come_before_the_maps_which_a_script_can_still_read(stage):
    structure = stage.open()
    prediction, analysis = stage.run("color")["target"], stage.workspace.analysis
    assert stage.workspace.record(structure).paint.visible and not analysis.has_maps
    structure.delete()
    assert prediction.interfaces[0].estogram.shape == (15, 99, 99) and analysis.has_maps


def test_scattered_fragments_are_scored_in_their_whole_structure(stage):
    structure = stage.open()
    before, chosen = stage.beta_colours(structure), [3, 4, 50, 120]
    lddt = stage.controller.call("color", [stage.residues(structure, chosen)])["target"].lddt
    assert len(lddt) == 198
    before[chosen] = SAFE.rgb(lddt)[chosen]
    assert np.array_equal(stage.beta_colours(structure), before)


def test_options_of_scoring_stay_until_they_are_changed(stage):
    stage.open()
    whole = stage.run("color")["target"]
    alone = stage.run("color", alone=True)["target"]
    assert whole.interfaces and not alone.interfaces and alone.global_lddt < whole.global_lddt
    both = stage.run("color", with_confidence=True)["target"]
    assert not both.interfaces and both.plddt is not None and alone.plddt is None
    assert stage.run("color")["target"] is both


@pytest.mark.parametrize("edit", ["protein", "ligand"])
def test_an_edit_makes_results_stale(stage, edit):
    structure = stage.open()
    stage.run("color")
    stage.move(structure, (0, 0.05, 0), residue=40) if edit == "protein" else stage.move_ligand(
        structure
    )
    stage.workspace.check(structure)
    assert stage.workspace.analysis.stale
    assert not set(stage.beta_colours(structure)) & set(SAFE.table)


def test_undoing_an_edit_brings_the_colours_back(stage):
    structure = stage.open()
    stage.run("color")
    painted, analysis = stage.colours(structure), stage.workspace.analysis
    for shift in (1.5, -1.5):
        stage.move(structure, (0, shift, 0), residue=40)
        stage.workspace.check(structure)
    assert not analysis.stale and stage.colours(structure) == painted


def test_colours_follow_an_edit_by_themselves_unless_that_is_turned_off(stage):
    structure = stage.open()
    first, workspace = stage.run("color")["target"], stage.workspace
    stage.said.clear()
    stage.move(structure, (0, 3, 0), residue=40)
    stage.idle_until(lambda: workspace.analysis.prediction is not first)
    analysis = workspace.analysis
    assert analysis.prediction.model == "rescored" and analysis.lddt[39] < first.lddt[39] - 0.1
    assert np.array_equal(stage.beta_colours(structure), SAFE.rgb(analysis.lddt))
    assert not analysis.stale and not stage.said

    stage.run("live", on=False)
    stage.move(structure, (0, 3, 0), residue=60)
    stage.idle_until(lambda: not set(stage.beta_colours(structure)) & set(SAFE.table))
    assert workspace.analysis is analysis and analysis.stale


def test_an_edit_that_cannot_be_scored_fades_and_is_not_tried_again(stage, tmp_path):
    (weights := tmp_path / "weights").touch()
    structure = stage.open()
    stage.run("color", model=str(weights))
    weights.unlink()
    stage.move(structure, (0, 3, 0), residue=40)
    stage.idle_until(lambda: not set(stage.beta_colours(structure)) & set(SAFE.table))
    stage.finish()
    stage.upkeep.look()
    assert not stage.controller.runner.busy and sum("no model" in t for t in stage.said) == 1


def test_a_viewer_gives_the_cell_and_the_ligand(stage):
    environment = stage.workspace.read(stage.open()).protein.environment
    assert environment.crystal == ((63.4, 63.4, 83.8, 90, 90, 120), "P 61", None)
    assert environment.experimental and len(environment.xyz) == 35


@pytest.mark.parametrize("scored_first", [False, True])
def test_a_superposed_crystal_keeps_its_place_in_the_cell(stage, tmp_path, scored_first):
    structure = stage.open()
    in_cell = structure.atoms().xyz
    if scored_first:
        prediction = stage.run("color")["target"]
        stage.move(structure, (20, -7, 3))  # which no viewer records
        stage.workspace.check(structure)
    stage.superpose_elsewhere(structure)
    if scored_first:
        assert stage.run("color")["target"] is prediction
    stage.move(structure, (0, 2, 0), residue=40)
    stage.run("color")
    stage.save_and_reopen(tmp_path)
    atoms = stage.workspace.read(stage.workspace.current).atoms
    off = np.linalg.norm(moved(in_cell, crystal_motion(atoms)) - atoms.xyz, axis=1)
    assert (off > 0.01).sum() == 4 and not stage.workspace.analysis.stale


def test_results_survive_a_rename_and_go_with_a_deletion(stage):
    structure = stage.open()
    stage.run("color")
    prediction = stage.run("map")
    stage.rename(structure, "renamed")
    assert stage.run("color") == {"renamed": prediction}
    stage.remove_waters_and_renumber(structure, 100)
    assert np.shares_memory(*(each.chains[0].estogram for each in (prediction, stage.run("map"))))
    assert stage.workspace.analysis.label(0) == "Pro A:101"
    assert stage.run("map").residues[0].label == "A:101"
    stage.run("restore")
    assert not set(stage.beta_colours(structure)) & set(SAFE.table)
    structure.delete()
    successor = stage.open(name="renamed")
    stage.workspace.prune()
    assert successor is not structure and not stage.workspace.analyses


@pytest.mark.parametrize("with_maps", [False, True])
def test_a_session_keeps_predictions_comparisons_and_earlier_colours(stage, tmp_path, with_maps):
    reference = stage.open(name="reference")
    structure = stage.open(write_model(tmp_path / "model.pdb", 0.4, keep=lambda line: True))
    before = stage.colours(structure)
    prediction = stage.run("color", structure, palette="alphafold")["target"]
    truth = stage.run("compare", structure, reference=reference)
    if with_maps:
        stage.run("map")
    stage.save_and_reopen(tmp_path)

    workspace, analysis = stage.workspace, stage.workspace.analysis
    assert workspace.current.name == "target" and workspace.palette == "alphafold"
    assert not analysis.stale and analysis.has_maps == with_maps
    assert np.array_equal(analysis.lddt, prediction.lddt)
    assert np.array_equal(
        *(each.interfaces[0].estogram for each in (analysis.prediction, prediction))
    )
    assert np.array_equal(analysis.truth.lddt, truth.lddt) and 0.5 < truth.lddt.mean() < 0.95
    assert analysis.truth.errors.at(24, 123) == truth.errors.at(123, 24) is not None
    stage.run("restore")
    assert stage.colours(workspace.current) == before


@pytest.mark.parametrize("damage", ["newer", "cut"])
def test_unreadable_results_in_a_session_are_reported(stage, damage):
    messages.write(stream := io.BytesIO(), {"version": sessions.FORMAT_VERSION + 1})
    text = base64.b64encode(zlib.compress(stream.getvalue())).decode()
    sessions.restore(stage.workspace, [], text if damage == "newer" else text[:20])
    assert "not restored" in stage.said[-1] and ("newer" in stage.said[-1]) == (damage == "newer")


def test_a_structure_edited_or_deleted_while_it_is_scored_gets_no_result(stage):
    edited, deleted = stage.open(name="edited"), stage.open(name="deleted")
    for structure in (edited, deleted):
        stage.controller.launch("color", [Selection(structure)])
    stage.move(edited, (2, 0, 0), residue=10)
    deleted.delete()
    stage.finish()
    assert not stage.workspace.analyses
    assert "changed while" in stage.said[0] and "deleted" in stage.said[1]


def test_worst_pairs_are_drawn_by_their_sign_if_the_histogram_supports_one(stage, tmp_path):
    structure = stage.open(write_model(tmp_path / "model.pdb"))
    bins = np.full((99, 99), 7)
    bins[[24, 83], [83, 24]], bins[[31, 75], [75, 31]] = 10, 3
    estogram = certain_estogram(bins)
    estogram[:, 12, 65] = estogram[:, 65, 12] = 0.3 * np.eye(15)[14] + 0.7 * np.eye(15)[7]
    write_prediction(tmp_path / "a.npz", estogram)
    stage.run("open", file=str(tmp_path / "a.npz"))
    stage.run("worst", count=12)
    analysis = stage.workspace.analysis
    points = analysis.reading.atoms.xyz[analysis.reading.beta_rows]
    for group, pair in (("too_far", [24, 83]), ("too_close", [31, 75])):
        assert np.allclose(stage.dashes(group), [points[pair]], atol=1e-3)
    verdicts = [measure_pair(analysis, *pair).verdict for pair in ((24, 83), (75, 31), (12, 65))]
    assert [text[:9] for text in verdicts] == ["Too far b", "Too close", "Uncertain"]
    stage.run("worst", structure, count=0)
    assert not len(stage.dashes("too_far")) + len(stage.dashes("too_close"))


def test_exports_and_figures_are_written(stage, tmp_path):
    stage.open()
    lddt = stage.run("color")["target"].lddt
    stage.run("export", file=str(tmp_path / "scores.csv"))
    with (tmp_path / "scores.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert np.allclose([float(row["lddt"]) for row in rows], lddt, atol=1e-3)
    stage.run("map", file=str(tmp_path / "map.svg"))
    assert "Expected error" in (tmp_path / "map.svg").read_text("utf-8")
    with pytest.raises(DeepaccError, match="png"):
        stage.run("map", file=str(tmp_path / "map.pdb"))


def test_no_output_replaces_the_source_or_another_kind_of_file(stage, tmp_path):
    source, other = (shutil.copy(EXAMPLE, tmp_path / name) for name in ("a.pdb", "b.csv"))
    stage.open(source)
    for verb, file in (("export", source), ("export", other), ("rank", other), ("map", other)):
        with pytest.raises(DeepaccError, match="is an input|another kind"):
            stage.run(verb, file=str(file))
        assert file.read_bytes() == EXAMPLE.read_bytes()
    for _ in range(2):
        stage.run("export", file=str(tmp_path / "scored.pdb"))


def test_a_stored_prediction_is_refused_for_other_coordinates(stage, tmp_path):
    structure, file = stage.open(), str(tmp_path / "stored.npz")
    lddt = stage.run("color")["target"].lddt
    stage.run("export", file=file)
    stage.superpose_elsewhere(structure)
    assert np.allclose(stage.run("open", file=file).lddt, lddt, atol=1e-3)
    stage.move(structure, (0, 2, 0), residue=40)
    with pytest.raises(DeepaccError, match="coordinates differ"):
        stage.run("open", file=file)


@pytest.mark.parametrize("bins_last", [False, True])
def test_a_deepaccnet_file_is_opened_if_it_fits(stage, tmp_path, bins_last):
    chain, dimer = stage.open(write_model(tmp_path / "a.pdb")), stage.open(name="dimer")
    estogram, file = certain_estogram(np.full((99, 99), 10)), str(tmp_path / "a.npz")
    lddt = write_prediction(file, np.moveaxis(estogram, 0, 2) if bins_last else estogram)
    stage.run("open", chain, file=file)
    assert np.array_equal(stage.beta_colours(chain), SAFE.rgb(lddt.astype(float)))
    assert measure_pair(stage.workspace.analysis, 3, 70).error == 3
    assert "could not be checked" in stage.said[-1]
    with pytest.raises(DeepaccError, match="99 residues.*198"):
        stage.run("open", dimer, file=file)


def test_without_matplotlib_only_the_map_is_missing(stage, monkeypatch, request):
    for name in [name for name in sys.modules if name.partition(".")[0] == "matplotlib"]:
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    missing_matplotlib.cache_clear()
    request.addfinalizer(missing_matplotlib.cache_clear)
    structure = stage.open()
    assert stage.run("color") and stage.run("validate") and stage.run("rank")
    assert stage.controller.call("refine", [stage.residues(structure, range(34, 43))])
    with pytest.raises(DeepaccError, match="need matplotlib"):
        stage.run("map")


def test_mistakes_get_one_clear_line(stage, tmp_path):
    with pytest.raises(DeepaccError, match="no structure is open"):
        stage.run("color")
    first, _ = stage.open(name="one"), stage.open(name="two")
    waters = np.flatnonzero(np.array(first.atoms().residue_name) == "HOH")
    for verb, selections, options, message in (
        ("color", [Selection(first, waters)], {}, "no protein residue is selected"),
        ("color", [], {"palette": "plaid"}, "choose from safe, alphafold"),
        ("color", [], {"model": str(tmp_path / "absent")}, "no model named"),
        ("map", [], {}, "select one structure, not 2"),
        ("pair", [Selection(first)], {}, "the selection has 198"),
        ("export", [Selection(first)], {}, "name a file"),
        ("validate", [Selection(first)], {"map": "absent"}, "neither an open map nor a file"),
        ("next", [Selection(first)], {"number": 999}, "no finding 999"),
        ("alternative", [], {}, "no refined structure"),
    ):
        with pytest.raises(DeepaccError, match=message):
            stage.controller.call(verb, selections, **options)
