"""Validating, refining and ranking. These too run in both viewers."""

import numpy as np
import pytest
from inputs import write_map, write_model

from deepacc_core import DeepaccError
from deepacc_core.amino_acids import CA
from deepacc_plugin.palettes import PALETTES
from deepacc_plugin.state.reading import moved

LOOP = list(range(34, 43))


def drawn_alpha_carbons(stage, structure):
    return moved(stage.workspace.read(structure).xyz[:, CA], structure.placement)


@pytest.fixture
def damaged(stage):
    """The example, with Leu A:24 pushed into its neighbours."""
    structure = stage.open()
    stage.move(structure, (0, 2.5, 0), residue=24)
    return structure


def test_next_and_previous_go_round_the_findings(stage, damaged):
    sticks, findings = stage.sticks(damaged), stage.run("validate").findings
    assert 23 in findings[0].residues and findings[0].serious and len(findings) > 1
    assert stage.run("next") == findings[0]
    assert "A:24" in stage.selected_labels(damaged) and stage.sticks(damaged) > sticks
    centre = drawn_alpha_carbons(stage, damaged)[23]
    assert np.linalg.norm(stage.drawing_centre("clashes") - centre) < 6
    assert not stage.has_drawing("density")
    steps = [stage.run(verb) for verb in ("next", "previous", "previous", "next")]
    assert steps == [findings[1], findings[0], findings[-1], findings[0]]
    stage.run("next", number=0)
    assert stage.sticks(damaged) == sticks and not stage.has_drawing("clashes")


@pytest.mark.parametrize("source", ["open", "file"])
@pytest.mark.parametrize("superposed", [False, True])
def test_a_map_gives_the_fit_and_a_mesh(stage, damaged, tmp_path, source, superposed):
    path = write_map(tmp_path / "example.ccp4")
    name = stage.open_map(path) if source == "open" else str(path)
    if superposed:
        stage.superpose_elsewhere(damaged)
    if superposed and source == "open":
        stage.move_map_with(name, damaged)
    fit = stage.run("validate", damaged, map=name).backbone_fit
    assert np.median(fit) > 0.9 and fit[23] < 0.7
    finding = stage.run("next")
    centre = drawn_alpha_carbons(stage, damaged)[list(finding.residues)].mean(0)
    assert np.linalg.norm(stage.drawing_centre("density") - centre) < 6
    assert list(stage.viewer.density_maps()) == [name] * (source == "open")
    assert not stage.run("validate", map="none").has_density


def test_findings_follow_an_edit_and_are_kept_in_a_session(stage, damaged, tmp_path):
    stage.run("validate", map=str(write_map(tmp_path / "a.ccp4")), folder=str(tmp_path / "report"))
    assert (tmp_path / "report/findings.csv").exists()
    first, workspace = stage.workspace.analysis, stage.workspace
    stage.move(damaged, (0, -2.5, 0), residue=24)
    stage.idle_until(lambda: workspace.analysis is not first and workspace.analysis.validation)
    mended = workspace.analysis.validation
    assert mended.backbone_fit[23] > 0.9
    stage.run("next")
    stage.save_and_reopen(tmp_path)
    assert workspace.analysis.validation.findings == mended.findings
    assert workspace.record(workspace.current).density.name == str(tmp_path / "a.ccp4")
    assert stage.has_drawing("density")
    stage.run("next", number=0)
    assert not stage.has_drawing("density")


def refine_loop(stage, structure, **options):
    return stage.controller.call("refine", [stage.residues(structure, LOOP)], **options)


@pytest.mark.parametrize("decision", ["keep", "discard"])
def test_alternatives_are_stepped_through_before_a_decision(stage, tmp_path, decision):
    original = stage.open()
    stage.superpose_elsewhere(original)
    start, atoms = drawn_alpha_carbons(stage, original), original.atoms().xyz

    def shift():
        refined = stage.workspace.proposal.refined
        shifts = np.linalg.norm(drawn_alpha_carbons(stage, refined) - start, axis=1)
        assert np.delete(shifts, LOOP).max() < 0.01 and len(stage.viewer.structures()) == 2
        middle = (start[LOOP].min(0) + start[LOOP].max(0)) / 2
        assert np.linalg.norm(stage.drawing_centre("start") - middle) < 2
        assert not stage.is_shown(original)
        return round(shifts[LOOP].mean())

    assert refine_loop(stage, original, alternatives=2) == "target_refined" and shift() == 1
    assert stage.run("alternative") == "target_refined" and shift() == 2
    assert stage.run("alternative", number=0) is None and stage.is_shown(original)
    assert not stage.has_drawing("start")
    stage.save_and_reopen(tmp_path)
    original = stage.workspace.proposal.original
    assert stage.run("alternative", number=3) and shift() == 3
    refined = stage.workspace.proposal.refined
    crystals = [stage.workspace.read(each).atoms.crystal for each in (original, refined)]
    assert crystals[0][:2] == crystals[1][:2]
    assert np.allclose(*(np.eye(4) if c.motion is None else c.motion for c in crystals), atol=1e-3)
    stage.run(decision)
    assert refined.exists == (decision == "keep") != stage.is_shown(original)
    assert np.array_equal(original.atoms().xyz, atoms) and not stage.has_drawing("start")
    with pytest.raises(DeepaccError, match="no refined structure"):
        stage.run(decision)


def test_a_refined_loop_is_coloured_by_its_confidence_even_after_an_edit(stage, tmp_path):
    refine_loop(stage, stage.open())
    stage.run("keep")
    stage.save_and_reopen(tmp_path)
    refined = stage.workspace.current
    stage.move(refined, (0, 1, 0), residue=70)
    stage.run("color", refined)
    assert stage.run("map", refined).lddt[LOOP].max() == pytest.approx(0.3)
    assert set(stage.beta_colours(refined)[LOOP]) == {PALETTES["safe"].rgb(0.3)}


def test_a_start_that_was_not_beaten_stays_in_view(stage):
    original = stage.open()
    assert refine_loop(stage, original, seed=2) is None
    assert stage.viewer.structures() == [original] and len(stage.workspace.proposal.offers) == 3
    stage.run("keep")
    assert stage.is_shown(original)
    assert refine_loop(stage, original, seed=3) is None and not stage.workspace.proposal


def test_a_model_follows_an_original_that_was_superposed_meanwhile(stage):
    original = stage.open()
    refine_loop(stage, original)
    stage.superpose_elsewhere(original)
    stage.run("alternative")
    both = (drawn_alpha_carbons(stage, each) for each in (original, stage.workspace.current))
    assert np.median(np.linalg.norm(np.subtract(*both), axis=1)) < 0.3


def test_an_experimental_structure_is_not_moved_unasked(stage, tmp_path):
    crystal = stage.open(write_model(tmp_path / "a.pdb", 1.0, header=["CRYST1"]), "crystal")
    assert stage.run("refine", crystal) is None and not stage.workspace.proposal
    assert "nothing was moved" in stage.said[-1] and "A:" in stage.said[-1]
    model = write_model(tmp_path / "b.pdb", 1.0)
    model.write_text("".join(f"{line[:60]}  0.00\n" for line in model.read_text().splitlines()))
    assert stage.run("refine", stage.open(model)) == "target_refined"


def test_a_ranking_is_saved_and_its_models_are_shown_superposed(stage, tmp_path):
    for name, noise in (("poor", 1.2), ("sound", 0), ("fair", 0.4)):
        model = write_model(tmp_path / f"{name}.pdb", noise, keep=lambda line: True)
        stage.open(model, name)
    stage.open(write_model(tmp_path / "few.pdb", keep=lambda line: line[12:16] == " CA "), "trace")
    rows = stage.run("rank", file=str(tmp_path / "ranking.csv"))
    assert [row[0] for row in rows] == ["sound", "fair", "poor"]
    assert any("left out: trace: only Cα" in text for text in stage.said)
    assert (tmp_path / "ranking.csv").read_text().splitlines()[1].startswith("sound,")
    before = [(row.structure.name, row.scores) for row in stage.workspace.ranking.rows]
    stage.save_and_reopen(tmp_path)
    ranking = stage.workspace.ranking
    assert [(row.structure.name, row.scores) for row in ranking.rows] == before
    assert "Interface lDDT" in ranking.titles

    sound, fair, poor = (row.structure for row in ranking.rows)
    stage.superpose_elsewhere(fair)
    stage.run("show", fair)
    assert list(map(stage.is_shown, (sound, fair, poor))) == [False, True, False]
    apart = drawn_alpha_carbons(stage, fair) - drawn_alpha_carbons(stage, sound)
    assert np.linalg.norm(apart, axis=1).mean() < 1
