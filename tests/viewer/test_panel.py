"""The panel, off screen: with PyMOL and PyQt5, and from test_chimerax_bundle with PyQt6."""

from functools import cache
from importlib import import_module

import numpy as np
import pytest
from inputs import write_map, write_model
from stages import IN_CHIMERAX

from deepacc_core.worker.client import Worker
from deepacc_plugin.state.pairs import measure_pair
from deepacc_plugin.state.results import PoolRow, PoolTable
from deepacc_plugin.viewer import Selection

BINDING = "PyQt6" if IN_CHIMERAX else "PyQt5"
QtWidgets = pytest.importorskip(f"{BINDING}.QtWidgets")
QtCore, QtGui = (import_module(f"{BINDING}.{name}") for name in ("QtCore", "QtGui"))
QTest, Qt = import_module(f"{BINDING}.QtTest").QTest, QtCore.Qt
LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


@cache
def application():
    return QtWidgets.QApplication(["test", "-platform", "offscreen"])


@pytest.fixture
def panel(stage):
    from deepacc_plugin.panel.window import Panel

    application()
    stage.open()
    made = Panel(stage.upkeep)
    assert isinstance(made, QtWidgets.QWidget)
    made.resize(760, 1100)
    made.show()
    press(made, "Colour")
    stage.idle_until(lambda: stage.workspace.analysis and stage.workspace.analysis.has_maps)
    stage.finish()
    application().processEvents()
    yield made
    made.detach()
    made.deleteLater()
    application().sendPostedEvents(None, QtCore.QEvent.Type.DeferredDelete)


def press(panel, text):
    QTest.mouseClick(panel.findChild(QtWidgets.QToolButton, text), LEFT)


def open_tab(panel, name):
    place = panel.tabs.tabRect(list(panel.pages).index(name)).center()
    QTest.mouseClick(panel.tabs, LEFT, PLAIN, place)
    return panel.pages[name]


def texts(table):
    items = map(table.topLevelItem, range(table.topLevelItemCount()))
    return [[item.text(column) for column in range(table.columnCount())] for item in items]


def click_row(table, row):
    QtWidgets.QApplication.processEvents()
    place = table.visualItemRect(table.topLevelItem(row)).center()
    QTest.mouseClick(table.viewport(), LEFT, PLAIN, place)


def on_map(panel, column, row):
    return panel.canvas.point(panel.canvas.drawing.map_axes[0], column, row)


def mouse(panel, kind, point, modifier=PLAIN):
    event = QtGui.QMouseEvent(getattr(QtCore.QEvent.Type, kind), point, point, LEFT, LEFT, modifier)
    QtWidgets.QApplication.sendEvent(panel.canvas, event)


def drag(panel, start, end, modifier=PLAIN):
    mouse(panel, "MouseButtonPress", start, modifier)
    mouse(panel, "MouseMove", end, modifier)
    panel.grab()  # the box is painted
    mouse(panel, "MouseButtonRelease", end, modifier)


def pixel(panel, point):
    panel.canvas.draw()
    return panel.canvas.grab().toImage().pixelColor(point.toPoint()).getRgb()[:3]


def choose(panel, *path):
    menu = QtWidgets.QMenu(panel)
    panel.fill_menu(menu)
    for text in path:
        action = next(each for each in menu.actions() if each.text() == text)
        menu = action.menu()
    action.trigger()


def test_the_map_is_red_for_too_far_and_blue_for_too_close_also_between_chains(panel, stage):
    errors = stage.workspace.analysis.map("error").blocks[0, 1]
    errors[:], errors[60:80, 10:30], errors[10:30, 60:80] = 0, 5, -0.5
    panel.canvas.look_at(None)
    for place in ((99 + 20, 70), (70, 99 + 20)):
        red, _, blue = pixel(panel, on_map(panel, *place))
        assert red > blue + 80
    faint = pixel(panel, on_map(panel, 99 + 70, 20))
    assert min(pixel(panel, on_map(panel, 45, 99 + 45))) > 240
    stage.run("map", show="stretched")
    red, _, blue = pixel(panel, on_map(panel, 99 + 70, 20))
    assert blue - red > 80 > faint[2] - faint[0] > 0

    choose(panel, "Score each chain alone")
    stage.finish()
    stage.run("map")
    assert 200 < max(pixel(panel, on_map(panel, 45, 99 + 45))) < 240
    mouse(panel, "MouseMove", on_map(panel, 24, 99 + 24))
    assert "Not predicted" in panel.map.readout.text.text()
    assert not panel.map.readout.histogram.isVisible()


@pytest.mark.parametrize(("height", "side"), [(830, 350), (600, 230)])
def test_the_map_gets_the_room_of_a_laptops_dock(panel, height, side):
    """PyMOL's dock has the window's height; ChimeraX's lies between the toolbar and the prompt."""
    panel.resize(panel.sizeHint().width(), height)
    application().processEvents()
    assert panel.minimumSizeHint().height() < 400 and panel.width() <= 500
    assert panel.canvas.drawing.map_axes[0].bbox.width > side


def test_no_other_structures_results_stand_under_a_name(panel, stage):
    stage.clear()
    stage.open(name="second")
    panel.follow_viewer()
    assert panel.structures.currentText() == "second"
    assert panel.canvas.drawing is None and not panel.headline.text()
    stage.run("color")
    stage.open(name="third")
    panel.follow_viewer()
    panel.structures.activated.emit([*map(panel.structures.itemText, (0, 1))].index("third"))
    assert panel.structures.currentText() == "third" and panel.canvas.drawing is None
    stage.finish()
    assert panel.canvas.drawing.analysis.reading.protein.name == "third"


def test_a_large_map_waits_for_a_click(panel, stage, monkeypatch):
    monkeypatch.setattr("deepacc_plugin.upkeep.MOST_PAIRS_UNASKED", 100)
    stage.run("color", alone=True)
    stage.upkeep.look()
    stage.finish()
    assert panel.map.draw.isVisible() and not stage.workspace.analysis.has_maps
    press(panel, "Draw map")
    stage.finish()
    assert not panel.map.draw.isVisible() and stage.workspace.analysis.has_maps


def test_the_checkbox_adds_plddt_to_the_profile(panel, stage):
    panel.confidence.click()
    stage.finish()
    assert "pLDDT" in [line.get_label() for line in panel.canvas.drawing.profile.lines]
    assert panel.confidence.isChecked()
    command = stage.logged[-1]
    stage.run("score", with_confidence=False)
    assert not panel.confidence.isChecked()
    stage.type(command)
    assert panel.confidence.isChecked()


def test_chains_and_interfaces_are_listed_and_selected(panel, stage):
    table, prediction = open_tab(panel, "chains").table, stage.workspace.analysis.prediction
    assert texts(table)[1:] == [
        ["Chain B", "99", f"{prediction.chains[1].lddt.mean():.2f}"],
        ["Interface A–B", "", f"{prediction.interfaces[0].lddt:.2f}"],
    ]
    click_row(table, 1)
    assert stage.selected_labels(stage.workspace.current) == [f"B:{n}" for n in range(1, 100)]


def test_the_findings_tab_takes_an_open_map_and_leads_to_refinement(panel, stage, tmp_path):
    stage.move(stage.workspace.current, (0, 2.5, 0), residue=24)
    stage.open_map(write_map(tmp_path / "a.ccp4"))
    page = open_tab(panel, "findings")
    page.maps.activated.emit(1)
    stage.finish()
    validation = stage.workspace.analysis.validation
    assert validation.has_density and page.maps.currentIndex() == 1
    assert len(panel.canvas.drawing.tracks.get_yticks()) == len(validation.tracks()) >= 3
    click_row(page.table, 1)
    press(panel, "Previous")
    stage.finish()
    assert page.table.chosen == 0 and validation.findings[0].reasons[0].text in page.reason.text()
    press(panel, "Refine")
    stage.finish()
    assert stage.workspace.proposal.offers[0].changed[23] and stage.has_drawing("density")


def test_the_banner_follows_the_verdict_and_an_alternative_is_never_green(panel, stage):
    from deepacc_plugin.panel.banners import AMBER, GREEN, GREY

    banner, loop = panel.banners.proposal, stage.residues(stage.workspace.current, range(34, 43))
    for seed, colour in ((2, GREY), (1, AMBER), (0, GREEN)):
        stage.controller.call("refine", [loop], seed=seed)
        assert banner.colour == colour and banner.text.text().startswith("The verdict is")
        press(panel, "The next model")
        stage.finish()
        assert banner.colour == AMBER and panel.banners.offers.currentText() == "Shifted 2 Å"
        press(panel, "Discard")
        assert not banner.isVisible()


def test_a_gap_is_listed_and_built_and_no_region_spans_it(panel, stage, tmp_path, monkeypatch):
    def outside_gap(line):
        return line[21] == "A" and not 36 <= int(line[22:26]) <= 41

    path = write_model(tmp_path / "gap.pdb", 1.0, keep=outside_gap, header=["SEQRES"])
    stage.run("color", stage.open(path, "gapped"))
    page = open_tab(panel, "regions")
    for region in stage.workspace.analysis.regions:
        assert not {34, 35} <= set(region)
    at = next(k for k, (label, _) in enumerate(texts(page.gaps)) if "36" in label or "35" in label)
    click_row(page.gaps, at)
    assert stage.selected_labels(stage.workspace.current) == ["A:35", "A:42"]
    monkeypatch.setattr("deepacc_plugin.panel.pages.ask_to_open", lambda *_: str(path))
    press(panel, "Build")
    stage.finish()
    assert "EEMSLPGRW" in stage.workspace.proposal.summary


def test_ticks_carry_the_residues_own_numbers(panel):
    panel.canvas.look_at((95, 95, 30))
    panel.canvas.draw()
    axis = panel.canvas.drawing.map_axes[0].xaxis
    labels = {tick.get_position()[0]: tick.get_text() for tick in axis.get_ticklabels()}
    assert labels[99 + 9] == "B:10"


def test_hovering_describes_a_pair_and_shows_its_histogram(panel, stage):
    chain = stage.workspace.analysis.prediction.chains[1]
    mouse(panel, "MouseMove", on_map(panel, 99 + 24, 99 + 83))
    text = panel.map.readout.text.text()
    assert text.startswith("Ile B:84 – Asp B:25\n")
    assert f"{abs(chain.expected_error()[83, 24]):.1f}" in text
    assert np.array_equal(panel.map.readout.histogram.probabilities, chain.estogram[:, 83, 24])
    panel.grab()
    mouse(panel, "MouseMove", on_map(panel, 24, 99 + 30))
    between = stage.workspace.analysis.prediction.interfaces[0].estogram[:, 24, 30]
    assert np.array_equal(panel.map.readout.histogram.probabilities, between)
    mouse(panel, "MouseMove", panel.canvas.point(panel.canvas.drawing.profile, 24, 0.9))
    assert panel.map.readout.text.text().startswith("Asp A:25\nPredicted Cβ lDDT 0.")


def test_a_click_draws_the_pair_and_logs_a_command_that_does_too(panel, stage):
    stage.select(stage.workspace.current, "B", 5, 6)
    drag(panel, *[on_map(panel, 24, 83)] * 2)
    assert stage.selected_labels(stage.workspace.current) == ["B:5", "B:6"]
    (ends,) = stage.dashes("pair")
    distance = measure_pair(stage.workspace.analysis, 24, 83).distance
    assert np.linalg.norm(ends[0] - ends[1]) == pytest.approx(distance, abs=1e-3)
    command = stage.logged[-1]
    choose(panel, "Remove dashes")
    assert not len(stage.dashes("pair"))
    stage.type(command)
    assert np.array_equal(stage.dashes("pair")[0], ends)


def test_a_box_selects_both_ranges_and_logs_a_command_that_does_too(panel, stage):
    drag(panel, on_map(panel, 14, 123), on_map(panel, 9, 119))
    expected = [*(f"A:{n}" for n in range(10, 16)), *(f"B:{n}" for n in range(21, 26))]
    assert stage.selected_labels(stage.workspace.current) == expected
    stage.deselect()
    stage.type(stage.logged[-1])
    assert stage.selected_labels(stage.workspace.current) == expected


def test_selecting_in_3d_marks_the_profile(panel, stage):
    place = panel.canvas.point(panel.canvas.drawing.profile, 99 + 64, 1.01)
    before = pixel(panel, place)
    stage.select(stage.workspace.current, "B", 60, 70)
    panel.follow_viewer()
    assert np.flatnonzero(panel.selected).tolist() == list(range(99 + 59, 99 + 70))
    assert pixel(panel, place) != before and panel.refine.text() == "Refine 11"


def test_zooming_keeps_the_pointer_on_its_pair_and_panning_stays_inside(panel, stage):
    point, drawing = on_map(panel, 60, 30), panel.canvas.drawing
    notch, nothing = QtCore.QPoint(0, 120), QtCore.QPoint()
    button, phase = Qt.MouseButton.NoButton, Qt.ScrollPhase.NoScrollPhase
    for _ in range(5):
        wheel = QtGui.QWheelEvent(point, point, nothing, notch, button, PLAIN, phase, False)
        QtWidgets.QApplication.sendEvent(panel.canvas, wheel)
    assert drawing.window[2] < 60 and (on_map(panel, 60, 30) - point).manhattanLength() < 2
    drag(panel, point, point + QtCore.QPointF(2000, 0), Qt.KeyboardModifier.ShiftModifier)
    assert drawing.window[0] == -0.5 and not len(stage.workspace.current.selected())
    press(panel, "Fit")
    assert drawing.window == (-0.5, -0.5, 198)


def test_an_edit_shows_a_banner_and_update_finds_the_region(panel, stage):
    structure = stage.workspace.current
    chain = stage.workspace.analysis.reading.xyz[:99, 1]
    outward = chain[34:43].mean(0) - chain.mean(0)
    for step in range(1, 10):
        reach = 6 * np.sin(np.pi * step / 10) ** 2
        stage.move(structure, reach * outward / np.linalg.norm(outward), 34 + step)
    choose(panel, "Colours follow edits")
    stage.workspace.check(structure)
    assert panel.banners.stale.isVisible()
    press(panel, "Update")
    assert panel.banners.progress.isVisible()
    stage.finish()
    assert not panel.banners.stale.isVisible() and not panel.banners.progress.isVisible()
    click_row(
        open_tab(panel, "regions").regions,
        [38 in region for region in stage.workspace.analysis.regions].index(True),
    )
    assert "A:39" in stage.selected_labels(structure)
    stage.type(stage.logged[-1])
    assert stage.logged[-1].startswith(("zoom", "view"))


def test_cancel_ends_the_worker_and_changes_nothing(panel, stage, monkeypatch):
    runner = stage.controller.runner
    monkeypatch.setattr(runner, "worker", Worker(runner.worker.python, ""))
    stage.select(stage.workspace.current, "A", 35, 43)
    press(panel, "Refine")
    assert "35-43" in stage.logged[-1] and runner.worker.pid
    press(panel, "Cancel")
    assert not runner.busy and runner.worker.pid is None
    assert len(stage.viewer.structures()) == 1 and "Cancelled" in panel.banners.notice.text.text()


def test_a_reference_puts_the_true_map_beside_the_predicted_one(panel, stage, tmp_path):
    model = stage.open(write_model(tmp_path / "noisy.pdb", 0.6), "noisy")
    stage.controller.call("map", [Selection(model)], show="confidence")
    choose(panel, "Compare with", "target")
    stage.finish()
    titles = [axes.get_title() for axes in panel.canvas.drawing.map_axes]
    assert titles == ["P(error within 1 Å)", "True error (Å)"]
    command = stage.logged[-1]
    choose(panel, "Compare with", "Nothing")
    assert len(panel.canvas.drawing.map_axes) == 1
    stage.type(command)
    assert len(panel.canvas.drawing.map_axes) == 2


def test_the_ranking_sorts_by_number_and_a_click_shows_that_model_alone(panel, stage):
    models = [stage.open(name=name) for name in ("one", "two", "three")]
    scores = [(0.9, 0.5), (0.8, 0.7), (0.7, 0.6)]
    stage.workspace.ranking = PoolTable(["GDT-TS", "lDDT"], [*map(PoolRow, models, scores)], "")
    table = open_tab(panel, "ranking").table
    table.sortByColumn(3, Qt.SortOrder.DescendingOrder)
    click_row(table, 0)
    assert table.height() > 0.75 * panel.height()
    stage.finish()
    assert list(map(stage.is_shown, models)) == [False, True, False]
    assert panel.structures.currentText() == "two"


def test_a_path_with_spaces_quotes_and_semicolons_stays_text(panel, stage, tmp_path):
    path = tmp_path / """it's "a" map; close (1), 2.png"""

    def answer():
        dialog = QtWidgets.QApplication.activeModalWidget()
        dialog.selectedFiles = lambda: [str(path)]
        dialog.done(1)

    QtCore.QTimer.singleShot(0, answer)
    choose(panel, "Save figure…")
    path.unlink()
    stage.type(stage.logged[-1])
    assert path.read_bytes().startswith(b"\x89PNG")
