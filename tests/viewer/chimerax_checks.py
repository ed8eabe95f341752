"""What is particular to ChimeraX. test_chimerax_bundle runs this in the ChimeraX library."""

import os
import sys
import types
from pathlib import Path

import numpy as np
import pytest
from chimerax.core.commands import Command
from chimerax.core.errors import UserError
from test_controller import colours
from test_panel import QtWidgets, application

import deepacc_plugin
from deepacc_core import EXAMPLE
from deepacc_plugin.chimerax import bundle
from deepacc_plugin.chimerax.viewer import key_command
from deepacc_plugin.commands import COMMANDS
from deepacc_plugin.palettes import PALETTES


@pytest.fixture
def info(stage):
    return stage.session.toolshed.find_bundle("ChimeraX-deepacc", stage.session.logger)


def test_the_installed_bundle_is_found_with_all_that_it_declares(info):
    assert Path(deepacc_plugin.__file__).is_relative_to(os.environ["CHIMERAX_TEST_HOME"])
    assert {command.name for command in info.commands} == {f"deepacc {verb}" for verb in COMMANDS}
    assert [tool.name for tool in info.tools] == ["deepacc"]
    page = Path(info.get_path("docs/user/commands/deepacc.html")).read_text("utf-8")
    for verb, command in COMMANDS.items():
        entry = page.partition(f'id="{verb}"')[2].partition("</dt>")[0]
        assert entry and all(f"<b>{name}</b>" in entry for name in {*command.options} - {"name"})


def test_toolbar_buttons_have_icons_and_run_their_commands(stage, info):
    from chimerax.toolbar.manager import ToolbarManager

    toolbar = ToolbarManager(stage.session, "toolbar")
    sections = toolbar._toolbar["deepacc"].values()
    buttons = {name: icon for section in sections for name, _, icon, *_ in section.values()}
    assert len(buttons) == 6 and buttons.keys() < COMMANDS.keys() and all(buttons.values())
    structure = stage.open()
    info.run_provider(stage.session, "color", toolbar)
    assert stage.controller.paints[structure].visible


def test_the_scores_are_those_of_the_file_with_no_torch_in_chimerax(stage):
    stage.open()
    lddt = stage.type("deepacc color")["target"].lddt
    assert np.allclose(lddt, np.load(os.environ["EXPECTED_SCORES"]), atol=1e-4)
    assert not {"torch", "gemmi"} & sys.modules.keys()


def test_the_attribute_selects_and_colours_and_is_withdrawn_when_stale(stage):
    structure = stage.open()
    lddt = stage.type("deepacc map #1")
    cut = round(float(np.median(lddt.lddt)), 4)
    stage.type(f"select ::deepacc_lddt<{cut}")
    low = [
        residue.label
        for residue, score in zip(lddt.residues, lddt.lddt, strict=True)
        if score < cut
    ]
    assert stage.selected_labels(structure) == low
    stage.type("color byattribute r:deepacc_lddt palette black:white")
    ribbon = structure.model.residues.ribbon_colors[:198, 0]
    assert ribbon[lddt.lddt.argmin()] == 0 and ribbon[lddt.lddt.argmax()] == 255
    stage.move(structure, (2, 0, 0), residue=5)
    stage.controller.check(structure)
    assert not any(hasattr(residue, "deepacc_lddt") for residue in structure.model.residues)


def test_colouring_and_restoring_can_be_undone_and_keep_transparency(stage):
    structure = stage.open()
    stage.type("transparency 40 target c")
    before = colours(structure)
    stage.type("deepacc color /A palette alphafold")
    painted = colours(structure)
    assert painted != before and np.array_equal(*(np.array([painted, before]) >> 24))
    for command, expected in (
        ("undo", before),
        ("redo", painted),
        ("deepacc restore", before),
        ("undo", painted),
        ("deepacc restore #1", before),
    ):
        stage.type(command)
        assert colours(structure) == expected


def test_colours_are_restored_after_the_structure_is_saved_as_pdb(stage, tmp_path):
    from chimerax.pdb import save_pdb

    structure = stage.open()
    stage.type("delete /A:1-3")
    before = colours(structure)
    stage.type("deepacc color")
    save_pdb(stage.session, str(tmp_path / "saved.pdb"))
    stage.type("deepacc restore")
    assert colours(structure) == before


def test_mistakes_are_user_errors(stage):
    stage.open()
    for command, message in (("color /Z", "matches no atoms"), ("pair /A:1-3", "two residues")):
        with pytest.raises(UserError, match=message):
            stage.type(f"deepacc {command}")


def test_menu_entries_act_on_the_selection(stage):
    structure, entry = stage.open(), bundle.MENU_ENTRIES[0]
    assert not entry.criteria(stage.session, None)
    stage.select(structure, "A", 5, 6)
    assert entry.criteria(stage.session, None)
    entry.callback(stage.session, None)
    assert stage.controller.paints[structure].visible


def test_a_structure_is_added_from_mmcif_in_the_place_of_another(stage):
    original = stage.open(EXAMPLE)
    stage.type("move x 12 models #1")
    text = Path(os.environ["CHAIN_AS_MMCIF"]).read_text()
    added = stage.viewer.add_structure(text, "cif", "twin", original)
    first = [each.model.atoms[0].scene_coord for each in (original, added)]
    assert added.name == "twin" and np.allclose(*first, atol=1e-3)


@pytest.mark.parametrize("palette", PALETTES)
def test_chimerax_accepts_the_legends_command(stage, palette):
    from chimerax.color_key.cmd import register_command

    register_command(stage.session.logger)
    Command(stage.session).run(key_command(PALETTES[palette]), log_only=True)


def test_the_tool_fills_a_window_and_its_context_menu(stage, monkeypatch):
    """The library has no MainToolWindow, so a stand-in gives the members that the tool uses."""
    from deepacc_plugin.chimerax.tool import Tool

    application()
    placed = []
    window = types.SimpleNamespace(ui_area=QtWidgets.QWidget(), manage=placed.append)
    ui = types.SimpleNamespace(MainToolWindow=lambda tool: window)
    monkeypatch.setitem(sys.modules, "chimerax.ui", ui)
    stage.open()
    tool = Tool(stage.session, "deepacc")
    window.fill_context_menu(menu := QtWidgets.QMenu(), 0, 0)
    assert placed == ["side"] and "Export…" in [action.text() for action in menu.actions()]
    assert tool.panel.parent() is window.ui_area
    tool.delete()
    assert not stage.controller.listeners
