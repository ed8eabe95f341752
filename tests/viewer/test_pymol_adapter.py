"""What is particular to PyMOL: its parser, menus, states, names and sorting."""

import json
from pathlib import Path

import numpy as np
import pytest
from inputs import write_model

from deepacc_core import EXAMPLE, read_protein
from deepacc_plugin.commands import COMMANDS
from deepacc_plugin.state.pairs import measure_pair
from deepacc_plugin.viewer import Selection

pymol = pytest.importorskip("pymol")
cmd = pymol.cmd
ATOMS = [line[:66] for line in EXAMPLE.read_text().splitlines() if line.startswith("ATOM")]
FIRST, SECOND = ([line for line in ATOMS if line[21] == chain] for chain in "AB")


def relabelled(lines, label):
    """`label` gives columns 22-27 (chain, number, insertion) for a residue's old number."""
    return [line[:21] + label(int(line[22:26])) + line[27:] for line in lines]


def with_second_conformer(line):
    if int(line[22:26]) != 14:
        return [line]
    moved = f"{float(line[30:38]) + 0.7:8.3f}"
    return [
        f"{line[:16]}A{line[17:54]}  0.30{line[60:]}",
        f"{line[:16]}B{line[17:30]}{moved}{line[38:54]}  0.70{line[60:]}",
    ]


FILES = {
    "plain": [*FIRST, "TER", *SECOND],
    "chains out of order": [*SECOND, "TER", *FIRST],
    "chains told apart by TER": [*FIRST, "TER", *relabelled(SECOND, lambda n: f"A{n:4} ")],
    "chains told apart by segment": [
        line.ljust(72) + segment
        for lines, segment in ((FIRST, "PROB"), (SECOND, "PROA"))
        for line in relabelled(lines, lambda n: f" {n:4} ")
    ],
    "negative numbers": relabelled(FIRST, lambda n: f"A{n - 20:4} "),
    "descending insertion codes": relabelled(
        FIRST, lambda n: f"A   1{'DCBA'[n - 1]}" if n < 5 else f"A{n - 4:4} "
    ),
    "numbers that go back": relabelled(FIRST, lambda n: f"A{n + 1000 * (30 < n < 50):4} "),
    "two conformers": [each for line in FIRST for each in with_second_conformer(line)],
}


def assert_same_protein(protein, expected):
    assert protein.residues == expected.residues
    np.testing.assert_array_equal(*(np.sort(p.environment.xyz, 0) for p in (protein, expected)))
    for chain, other in zip(protein.chains, expected.chains, strict=True):
        np.testing.assert_array_equal(chain.xyz, other.xyz)


@pytest.mark.parametrize("kind", FILES)
def test_an_object_reads_as_its_file_does_and_its_residues_can_be_named(stage, tmp_path, kind):
    (path := tmp_path / "model.pdb").write_text("\n".join([*FILES[kind], "END\n"]))
    structure = stage.open(path)
    reading = stage.workspace.read(structure)
    assert_same_protein(reading.protein, read_protein(path))
    rows = reading.rows_of(np.isin(np.arange(len(reading.residues)), [1, 2, 13, 18, 19, 20, 60]))
    (selection,) = stage.viewer.resolve(structure.expression(rows))
    assert np.array_equal(selection.rows, rows)


def test_pymol_gives_the_scores_that_the_file_gets_even_once_superposed(real_stage):
    from deepacc_core import predict

    expected = predict(EXAMPLE).lddt
    real_stage.open()
    real_stage.superpose_elsewhere(real_stage.open(name="moved"))
    found = cmd.deepacc_color()
    assert np.allclose(found["target"].lddt, expected, atol=1e-5)
    assert np.allclose(found["moved"].lddt, expected, atol=2e-3)


def test_b_factors_tell_a_cryo_em_model_from_a_prediction(stage, tmp_path):
    structure = stage.open(write_model(tmp_path / "no_cell.pdb"))
    assert stage.workspace.read(structure).protein.environment.experimental
    for column, experimental in (("30 + resv / 2", False), ("60 + resv", True)):
        cmd.alter("target", f"b = {column}")
        assert stage.workspace.read(structure).protein.environment.experimental == experimental


def test_an_mmcif_files_absent_residues_give_the_sequence(stage, tmp_path):
    import gemmi

    gapped = write_model(
        tmp_path / "gap.pdb",
        keep=lambda line: line[21] == "A" and not 36 <= int(line[22:26]) <= 41,
        header=["SEQRES"],
    )
    structure = gemmi.read_structure(str(gapped))
    structure.setup_entities()
    structure.assign_label_seq_id()
    structure.make_mmcif_document().write_file(str(tmp_path / "gap.cif"))
    reading = stage.workspace.read(stage.open(tmp_path / "gap.cif"))
    assert len(reading.residues) == 93
    assert reading.sequences == {"A": read_protein(EXAMPLE).chains[0].sequence}


@pytest.mark.parametrize("residue", ["A/1", "A/40", "B/1"])
def test_added_hydrogens_and_a_mutation_keep_the_order_of_residues(stage, tmp_path, residue):
    (path := tmp_path / "model.pdb").write_text("\n".join(FILES["chains out of order"]) + "\n")
    structure = stage.open(path)
    cmd.h_add("target")
    assert_same_protein(stage.workspace.read(structure).protein, read_protein(path))
    cmd.wizard("mutagenesis")
    cmd.get_wizard().set_mode("TRP")
    cmd.get_wizard().do_select(f"/target//{residue}/")
    cmd.get_wizard().apply()
    cmd.set_wizard()
    residues = stage.workspace.read(structure).residues
    assert [each.label for each in residues] == [each.label for each in read_protein(path).residues]
    assert [each.name for each in residues if each.label == residue.replace("/", ":")] == ["TRP"]


def test_the_current_state_is_scored(stage, tmp_path):
    structure = stage.open(write_model(tmp_path / "sound.pdb"), "movie")
    cmd.load(str(write_model(tmp_path / "poor.pdb", 1.0)), "movie")
    cmd.frame(1)
    sound = cmd.deepacc_color()["movie"].global_lddt
    cmd.frame(2)
    stage.workspace.check(structure)
    assert stage.workspace.analysis.stale
    assert cmd.deepacc_color()["movie"].global_lddt < sound - 0.1


def test_restoring_leaves_a_users_later_colours_and_removes_the_legend(stage):
    structure = stage.open()
    cmd.spectrum("count")
    before = stage.beta_colours(structure)
    stage.type("deepacc_color target and chain A")
    assert cmd.get_type("deepacc_lDDT") == "object:ramp"
    before[9] = cmd.get_color_index("red")
    cmd.color("red", "chain A and resi 10")
    stage.type("deepacc_restore")
    assert np.array_equal(stage.beta_colours(structure), before)
    assert "deepacc_lDDT" not in cmd.get_names()


@pytest.mark.parametrize(
    ("menu", "arguments", "coloured"),
    [
        ("pick_menu", ("title", "(protease`12)"), 198),
        ("pick_sele", ("loop", "title"), 9),
        ("main_menu", ((0, 0, 0), (0, 0)), 198),
        ("mol_color", ("protease",), 198),
        ("mol_action", ("protease",), 198),
        ("sele_action", ("loop",), 9),
    ],
)
def test_every_menu_colours(stage, menu, arguments, coloured):
    structure = stage.open(name="protease")
    before = stage.beta_colours(structure)
    stage.open(name="hidden")
    cmd.disable("hidden")
    cmd.select("loop", "protease and chain A and resi 35-43", enable=1)
    rows = getattr(pymol.menu, menu)(cmd, *arguments)
    stage.type(next(action for _, label, action in rows if label == "Colour by accuracy"))
    stage.finish()
    assert (stage.beta_colours(structure) != before).sum() == coloured
    assert "loop" in cmd.get_names("selections", enabled_only=1)
    cmd.deepacc_restore()
    stage.type(stage.logged[-1])
    assert (stage.beta_colours(structure) != before).sum() == coloured


def test_a_name_with_spaces_quotes_and_semicolons_stays_text(stage):
    cmd.set("validate_object_names", 0)
    name = """bystander "b" it's; delete all"""
    structure, bystander = stage.open(name=name), stage.open(name="bystander")
    assert list(cmd.deepacc_color(name)) == [name]
    rows = stage.workspace.read(structure).beta_rows[[3, 60]]
    stage.controller.click("pair", [Selection(structure, rows)])
    stage.type(stage.logged[-1])
    assert len(stage.dashes("pair")) == 1
    structure.set_shown(False)
    structure.delete()
    assert bystander.exists and stage.is_shown(bystander) and not structure.exists


def test_a_refined_object_takes_the_place_and_the_look_of_the_original(stage):
    original = stage.open()
    cmd.hide("everything", "solvent")
    cmd.show("spheres", "chain A and resi 25")
    cmd.rotate("y", 70, object="target")
    cmd.translate([9, 0, 0], object="target")
    added = stage.viewer.add_structure(EXAMPLE.read_text(), "pdb", "twin", original)
    shown = [cmd.get_model(each.everything).get_coord_list() for each in (original, added)]
    assert np.allclose(*shown, atol=1e-2)
    assert cmd.count_atoms("twin and rep spheres") == 8
    assert cmd.count_atoms("twin and solvent and visible") == 0


def test_a_partial_load_and_a_session_without_results_leave_nothing_wrong(stage, tmp_path):
    stage.open(name="other")
    cmd.save(path := str(tmp_path / "plain.pse"))
    stage.clear()
    stage.open()
    cmd.deepacc_color()
    cmd.load(path, partial=1)
    assert stage.workspace.current.name == "target"
    cmd.load(path)
    assert not stage.workspace.analyses


def test_a_session_in_the_first_format_gives_its_values(stage):
    """Two models of residues 1-20, compared, ranked, and one waiting for Keep. The JSON file holds
    what the release that saved it showed. Never regenerate either."""
    stored = Path(__file__).with_name("session_format_1_results")
    stage.reopen(stored.with_suffix(".pse"))
    workspace, expected = stage.workspace, json.loads(stored.with_suffix(".json").read_text())
    analysis, pair = workspace.analysis, measure_pair(workspace.analysis, 2, 12)
    assert not any(each.stale for each in workspace.analyses.values()) and not stage.said
    assert np.allclose(analysis.lddt, expected["lddt"])
    assert np.allclose(analysis.truth.lddt, expected["true_lddt"])
    assert np.allclose(pair.histogram, expected["histogram"])
    assert np.allclose([pair.error, pair.true_error], expected["errors"])
    assert [[row.structure.name, *row.scores] for row in workspace.ranking.rows] == expected["rows"]
    assert workspace.palette == "alphafold" and workspace.proposal.summary == "Better."
    cmd.deepacc_discard()
    assert [each.name for each in stage.viewer.structures()] == ["start"]


def test_a_session_in_the_first_format_restores_its_colours(stage):
    """Residues 1-20 of the example, coloured over green. Never regenerate this file."""
    stage.reopen(Path(__file__).with_name("session_format_1.pse"))
    analysis = stage.workspace.analysis
    assert not analysis.stale and analysis.prediction.chains[0].estogram.shape == (15, 20, 20)
    cmd.deepacc_restore()
    assert set(stage.beta_colours(stage.workspace.current)) == {cmd.get_color_index("green")}


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        (["chain Z"], {}, "matches no atoms"),
        (["nonsense"], {}, "not an object or a selection"),
        (["all", "many"], {}, "count must be a whole number"),
        ([], {"colour": "red"}, r"usage: deepacc_worst \[selection\], \[count\]"),
    ],
)
def test_a_bad_command_raises_pymols_own_exception(stage, arguments, keywords, message):
    stage.open()
    with pytest.raises(pymol.CmdException, match=message):
        cmd.deepacc_worst(*arguments, **keywords)


def test_every_command_has_help(stage):
    for verb, command in COMMANDS.items():
        assert command.synopsis in cmd.keyword[f"deepacc_{verb}"][0].__doc__


@pytest.mark.parametrize("renamed", [False, True])
def test_a_few_moved_atoms_are_read_as_a_whole_reading_would(stage, monkeypatch, renamed):
    structure = stage.open(EXAMPLE)
    before, residue = structure.atoms(), f"{structure.name} and chain B and resi 30"
    cmd.translate([0, 1, 0], residue, camera=0)
    if renamed:  # as by a mutation to as many atoms
        cmd.alter(residue, "resn = 'ASN'")
    with monkeypatch.context() as patch:
        if not renamed:
            patch.setattr(structure, "atoms", lambda: pytest.fail("every atom was read"))
        nudged = structure.nudged_atoms()
    whole = structure.atoms()
    assert (nudged.xyz != before.xyz).any(1).sum() == 8
    np.testing.assert_array_equal(nudged.xyz, whole.xyz)
    assert nudged.residue_name == whole.residue_name
