"""What both viewers must do. These run in PyMOL, and test_chimerax_bundle runs them in ChimeraX."""

import base64
import csv
import io
import zlib

import numpy as np
import pytest

from deepacc_core import EXAMPLE, DeepaccError
from deepacc_core.worker import messages
from deepacc_plugin import sessions
from deepacc_plugin.palettes import PALETTES
from deepacc_plugin.viewer import Selection


def run(stage, verb, structure=None, **options):
    return stage.controller.call(verb, [Selection(structure)] if structure else [], **options)


def colours(structure):
    structure.atoms()
    return structure.swatches().codes


def beta_colours(stage, structure):
    rows = stage.controller.read(structure).beta_rows
    _, swatch_rows, codes = structure.swatches()
    return np.array([codes[swatch_rows.tolist().index(row)] & 0xFFFFFF for row in rows])


def write_model(path, noise=0.0, seed=0, keep=lambda line: line[21] == "A"):
    """Chain A of the example, with each residue shifted at random."""
    shifts = np.random.default_rng(seed).normal(0, noise, (1000, 3))
    with path.open("w") as file:
        for line in EXAMPLE.read_text().splitlines():
            if line.startswith("ATOM") and keep(line):
                xyz = np.array(line[30:54].split(), float) + shifts[int(line[22:26])]
                file.write(
                    line[:30] + "".join(f"{value:8.3f}" for value in xyz) + line[54:66] + "\n"
                )
    return path


def test_colours_follow_the_scale_and_leave_the_atoms_alone(stage):
    structure = stage.open()
    before, atoms = colours(structure), structure.atoms().columns()
    lddt = run(stage, "color")["target"].lddt
    assert np.array_equal(beta_colours(stage, structure), PALETTES["safe"].rgb(lddt))
    for name, column in structure.atoms().columns().items():
        assert np.array_equal(column, atoms[name])
    ligand = atoms["residue_name"][structure.swatches().rows] == "478"
    assert np.array_equal(np.array(colours(structure))[ligand], np.array(before)[ligand])

    run(stage, "palette", name="alphafold")
    assert set(beta_colours(stage, structure)) <= set(PALETTES["alphafold"].colours)
    run(stage, "color")
    run(stage, "restore")
    assert colours(structure) == before


def test_scattered_fragments_are_scored_in_their_whole_chain(stage):
    structure = stage.open()
    reading, before = stage.controller.read(structure), beta_colours(stage, structure)
    chosen = np.isin(np.arange(198), [3, 4, 50, 120])
    selection = Selection(structure, reading.rows_of(chosen))
    lddt = stage.controller.call("color", [selection])["target"].lddt
    assert len(lddt) == 198
    expected = np.where(chosen, PALETTES["safe"].rgb(lddt), before)
    assert np.array_equal(beta_colours(stage, structure), expected)


def test_an_edit_makes_results_stale_until_it_is_undone_or_scored(stage):
    structure = stage.open()
    first = run(stage, "color")["target"]
    painted, analysis = colours(structure), stage.controller.analysis
    stage.move(structure, (0, 1.5, 0), residue=40)
    stage.controller.check(structure)
    assert analysis.stale and "out of date" in stage.said[-1]
    assert not set(beta_colours(stage, structure)) & set(PALETTES["safe"].table)

    stage.move(structure, (0, -1.5, 0), residue=40)
    stage.controller.check(structure)
    assert not analysis.stale and colours(structure) == painted

    stage.move(structure, (0, 3, 0), residue=40)
    assert run(stage, "color")["target"].lddt[39] < first.lddt[39]


def test_results_survive_a_rigid_move_and_a_rename_and_go_with_a_deletion(stage):
    structure = stage.open()
    prediction = run(stage, "color")["target"]
    stage.move(structure, (20, -7, 3))
    stage.rename(structure, "renamed")
    assert run(stage, "color") == {"renamed": prediction}
    stage.remove_waters_and_renumber(structure, 100)
    assert np.shares_memory(*(each.chains[0].estogram for each in (prediction, run(stage, "map"))))
    assert stage.controller.analysis.label(0) == "Pro A:101"
    assert run(stage, "map").residues[0].label == "A:101"
    run(stage, "restore")
    assert not set(beta_colours(stage, structure)) & set(PALETTES["safe"].table)
    structure.delete()
    successor = stage.open(name="renamed")
    stage.controller.prune()
    assert successor is not structure and not stage.controller.analyses


def test_a_session_file_keeps_predictions_comparisons_and_earlier_colours(stage, tmp_path):
    reference = stage.open(name="reference")
    structure = stage.open(write_model(tmp_path / "model.pdb", 0.4))
    before = colours(structure)
    prediction = run(stage, "color", structure, palette="alphafold")["target"]
    truth = run(stage, "compare", structure, reference=reference)
    stage.save(path := tmp_path / f"saved{stage.session_suffix}")
    stage.clear()
    stage.controller.reset()
    stage.reopen(path)

    analysis = stage.controller.analysis
    assert stage.controller.current.name == "target" and stage.controller.palette == "alphafold"
    assert not analysis.stale and np.array_equal(analysis.lddt, prediction.lddt)
    assert np.array_equal(analysis.prediction.chains[0].estogram, prediction.chains[0].estogram)
    assert np.array_equal(analysis.truth.lddt, truth.lddt) and 0.5 < truth.lddt.mean() < 0.95
    run(stage, "restore")
    assert colours(stage.controller.current) == before


@pytest.mark.parametrize("damage", ["newer", "cut"])
def test_unreadable_results_in_a_session_are_reported(stage, damage):
    messages.write(stream := io.BytesIO(), {"version": sessions.FORMAT_VERSION + 1})
    text = base64.b64encode(zlib.compress(stream.getvalue())).decode()
    sessions.restore(stage.controller, [], text if damage == "newer" else text[:20])
    assert "not restored" in stage.said[-1] and ("newer" in stage.said[-1]) == (damage == "newer")


def test_a_structure_edited_or_deleted_while_it_is_scored_gets_no_result(stage):
    edited, deleted = stage.open(name="edited"), stage.open(name="deleted")
    for structure in (edited, deleted):
        stage.controller.launch("color", [Selection(structure)])
    stage.move(edited, (2, 0, 0), residue=10)
    deleted.delete()
    stage.finish()
    assert not stage.controller.analyses
    assert "changed while" in stage.said[0] and "deleted" in stage.said[1]


def test_worst_pairs_are_drawn_by_their_sign(stage, tmp_path):
    structure = stage.open(write_model(tmp_path / "model.pdb", 0.8))
    run(stage, "worst", structure, count=12)
    analysis = stage.controller.analyses[structure]
    points = analysis.reading.atoms.xyz[analysis.reading.beta_rows]
    errors = {}
    for group in ("too_far", "too_close"):
        ends = np.linalg.norm(stage.dashes(group)[:, :, None] - points, axis=-1).argmin(-1)
        errors[group] = np.array([analysis.pair(*pair).error for pair in ends])
    assert (errors["too_far"] > 0).all() and (errors["too_close"] < 0).all()
    drawn = np.abs(np.concatenate(list(errors.values())))
    assert len(drawn) == 12
    near = analysis.prediction.chains[0].mask > 0.5
    assert drawn.min() > np.quantile(np.abs(analysis.maps("error")[0][near]), 0.9)
    run(stage, "worst", structure, count=0)
    assert not len(stage.dashes("too_far")) + len(stage.dashes("too_close"))


def test_exports_and_figures_are_written(stage, tmp_path):
    stage.open()
    lddt = run(stage, "color")["target"].lddt
    run(stage, "export", file=str(tmp_path / "scores.csv"))
    with (tmp_path / "scores.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert np.allclose([float(row["lddt"]) for row in rows], lddt, atol=1e-3)
    run(stage, "map", file=str(tmp_path / "map.svg"))
    assert "Expected error" in (tmp_path / "map.svg").read_text("utf-8")
    with pytest.raises(DeepaccError, match="png"):
        run(stage, "map", file=str(tmp_path / "map.pdb"))


@pytest.mark.parametrize("bins_last", [False, True])
def test_a_deepaccnet_file_is_opened_if_it_fits(stage, tmp_path, bins_last):
    chain, dimer = stage.open(write_model(tmp_path / "a.pdb")), stage.open(name="dimer")
    lddt, estogram = np.linspace(0.3, 0.9, 99, dtype=np.float16), np.zeros((15, 99, 99), np.float16)
    estogram[10] = 1
    estogram = np.moveaxis(estogram, 0, 2) if bins_last else estogram
    np.savez(file := str(tmp_path / "a.npz"), lddt=lddt, estogram=estogram, mask=np.ones((99, 99)))
    run(stage, "open", chain, file=file)
    assert np.array_equal(beta_colours(stage, chain), PALETTES["safe"].rgb(lddt.astype(float)))
    assert stage.controller.analysis.pair(3, 70).error == 3
    with pytest.raises(DeepaccError, match="99 residues.*198"):
        run(stage, "open", dimer, file=file)


def test_a_ranking_puts_the_sound_model_first_and_survives_a_session(stage, tmp_path):
    for name, noise in (("poor", 1.2), ("sound", 0), ("fair", 0.4)):
        stage.open(write_model(tmp_path / f"{name}.pdb", noise), name)
    stage.open(write_model(tmp_path / "few.pdb", keep=lambda line: line[12:16] == " CA "), "trace")
    rows = run(stage, "rank", file=str(tmp_path / "ranking.csv"))
    assert [row[0] for row in rows] == ["sound", "fair", "poor"]
    assert any("left out: trace: only Cα" in text for text in stage.said)
    assert (tmp_path / "ranking.csv").read_text().splitlines()[1].startswith("sound,")
    stage.save(path := tmp_path / f"saved{stage.session_suffix}")
    stage.clear()
    stage.reopen(path)
    assert [(row.structure.name, *row[1:]) for row in stage.controller.ranking.rows] == rows


@pytest.mark.parametrize("verdict", ["keep", "discard"])
def test_a_refined_structure_is_new_and_waits_for_a_verdict(stage, tmp_path, verdict):
    """The worker's answer is supplied here; the window test refines for real."""
    structure = stage.open(write_model(tmp_path / "model.pdb", 0.5))
    start, runner = structure.atoms().xyz, stage.controller.runner
    run(stage, "map", structure)
    loop = stage.controller.analysis.mask(range(34, 43))
    submitted = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner.worker, "submit", lambda *job: submitted.append(job))
        rows = stage.controller.read(structure).rows_of(loop)
        stage.controller.launch("refine", [Selection(structure, rows)])
    assert np.array_equal(submitted[0][1]["selection"], loop)
    file = {"format": "pdb", "text": write_model(tmp_path / "better.pdb").read_text()}
    runner.worker._replies.put({"result": {"summary": "better", "file": file}})
    stage.finish()

    refined = stage.controller.proposal.refined
    assert refined.name == "target_refined" and stage.controller.paints[refined].visible
    run(stage, verdict)
    assert refined.exists == (verdict == "keep") != stage.is_shown(structure)
    assert np.array_equal(structure.atoms().xyz, start)
    with pytest.raises(DeepaccError, match="no refined structure"):
        run(stage, verdict)


def test_mistakes_get_one_clear_line(stage, tmp_path):
    with pytest.raises(DeepaccError, match="no structure is open"):
        run(stage, "color")
    first, _ = stage.open(name="one"), stage.open(name="two")
    waters = np.flatnonzero(np.array(first.atoms().residue_name) == "HOH")
    for verb, selections, options, message in (
        ("color", [Selection(first, waters)], {}, "no protein residue is selected"),
        ("color", [], {"palette": "plaid"}, "choose from safe, alphafold"),
        ("color", [], {"model": str(tmp_path / "absent")}, "no model named"),
        ("map", [], {}, "select one structure, not 2"),
        ("pair", [Selection(first)], {}, "the selection has 198"),
        ("export", [Selection(first)], {}, "name a file"),
    ):
        with pytest.raises(DeepaccError, match=message):
            stage.controller.call(verb, selections, **options)
