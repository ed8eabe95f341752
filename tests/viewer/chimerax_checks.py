"""What is particular to ChimeraX. test_chimerax_bundle runs this in the ChimeraX library."""

import os
import sys
import types
from pathlib import Path

import numpy as np
import pytest
from chimerax.core.errors import UserError
from chimerax.core.models import Surface
from inputs import write_model
from test_panel import QtWidgets, application

import deepacc_plugin
from deepacc_core import EXAMPLE
from deepacc_plugin.chimerax import bundle
from deepacc_plugin.chimerax.legend import KEY_ID, show_key
from deepacc_plugin.commands import COMMANDS, Scope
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
        assert entry and all(
            f"<b>{name.replace('_', '')}</b>" in entry.lower()
            for name in command.options
            if command.scope is not Scope.NOTHING
        )


def test_toolbar_buttons_have_icons_and_run_their_commands(stage, info):
    from chimerax.toolbar.manager import ToolbarManager

    toolbar = ToolbarManager(stage.session, "toolbar")
    sections = toolbar._toolbar["deepacc"].values()
    buttons = {name: icon for section in sections for name, _, icon, *_ in section.values()}
    assert len(buttons) == 9 and buttons.keys() < COMMANDS.keys() and all(buttons.values())
    structure = stage.open()
    stage.session.models.add([surface := Surface("a selected surface", stage.session)])
    surface.selected = True
    assert not stage.session.selection.empty()
    info.run_provider(stage.session, "color", toolbar)
    assert stage.workspace.record(structure).paint.visible


def test_the_scores_are_those_of_the_file_with_no_torch_in_chimerax(real_stage):
    real_stage.open()
    lddt = real_stage.type("deepacc color")["target"].lddt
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
    stage.workspace.check(structure)
    assert not any(hasattr(residue, "deepacc_lddt") for residue in structure.model.residues)


def test_colouring_and_restoring_can_be_undone_and_keep_transparency(stage):
    structure = stage.open()
    stage.type("transparency 40 target c")
    before = stage.colours(structure)
    stage.type("deepacc color /A palette alphafold")
    painted = stage.colours(structure)
    assert painted != before and np.array_equal(*(np.array([painted, before]) >> 24))
    for command, expected in (
        ("undo", before),
        ("redo", painted),
        ("deepacc restore", before),
        ("undo", painted),
        ("deepacc restore #1", before),
    ):
        stage.type(command)
        assert stage.colours(structure) == expected


def test_colours_are_restored_after_the_structure_is_saved_as_pdb(stage, tmp_path):
    from chimerax.pdb import save_pdb

    structure = stage.open()
    stage.type("delete /A:1-3")
    before = stage.colours(structure)
    stage.type("deepacc color")
    save_pdb(stage.session, str(tmp_path / "saved.pdb"))
    stage.type("deepacc restore")
    assert stage.colours(structure) == before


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
    assert stage.workspace.record(structure).paint.visible


def test_a_structure_is_added_from_mmcif_in_the_place_of_another(stage):
    original = stage.open(EXAMPLE)
    stage.type("move x 12 models #1")
    text = Path(os.environ["CHAIN_AS_MMCIF"]).read_text()
    added = stage.viewer.add_structure(text, "cif", "twin", original)
    first = [each.model.atoms[0].scene_coord for each in (original, added)]
    assert added.name == "twin" and np.allclose(*first, atol=1e-3)


@pytest.mark.parametrize("palette", PALETTES.values())
def test_the_key_takes_no_model_number_and_leaves_a_users_key_alone(stage, palette):
    from chimerax.color_key.cmd import register_command
    from chimerax.color_key.model import get_model

    register_command(stage.session.logger)
    stage.open()
    show_key(stage.session, palette)
    assert get_model(stage.session).id == KEY_ID and stage.open(name="second").model.id == (2,)
    show_key(stage.session, None)
    assert get_model(stage.session, create=False) is None
    show_key(stage.session, palette)
    stage.type("key red:mine blue:too")
    for wanted in (palette, None):
        show_key(stage.session, wanted)
        assert get_model(stage.session).rgbas_and_labels[0][1] == "mine"


def test_the_header_gives_the_method_and_the_sequence(stage, tmp_path):
    path = write_model(tmp_path / "a.pdb", header=["SEQRES"])
    path.write_text("EXPDTA    ELECTRON MICROSCOPY\n" + path.read_text())
    reading = stage.workspace.read(stage.open(path))
    assert reading.protein.environment.experimental and reading.protein.environment.crystal is None
    assert reading.sequences["A"] == reading.protein.sequence


def test_the_tool_fills_a_window_and_its_context_menu(stage, monkeypatch):
    """The library has no MainToolWindow, so a stand-in gives the members that the tool uses."""
    from deepacc_plugin.chimerax.tool import Tool

    application()
    placed = []
    window = types.SimpleNamespace(ui_area=QtWidgets.QWidget(), manage=placed.append)
    ui = types.SimpleNamespace(MainToolWindow=lambda tool: window)
    monkeypatch.setitem(sys.modules, "chimerax.ui", ui)
    settings = types.SimpleNamespace(default_tool_window_side="right")
    monkeypatch.setattr(stage.session.ui, "settings", settings, raising=False)
    stage.open()
    with monkeypatch.context() as patch:
        patch.setattr(stage.session.ui, "is_gui", True, raising=False)
        patch.setattr(stage.session.ui, "set_tool_shown", lambda *_: None, raising=False)
        assert stage.viewer.show_panel()
    (tool,) = stage.session.tools.find_by_class(Tool)
    window.fill_context_menu(menu := QtWidgets.QMenu(), 0, 0)
    assert placed == ["left"] and "Export…" in [action.text() for action in menu.actions()]
    assert tool.panel.parent() is window.ui_area
    tool.delete()
    assert not stage.workspace.listeners
