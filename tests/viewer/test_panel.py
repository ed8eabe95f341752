"""The panel, off screen: with PyMOL and PyQt5, and from test_chimerax_bundle with PyQt6."""

from functools import cache
from importlib import import_module

import numpy as np
import pytest
from stages import IN_CHIMERAX
from test_controller import write_model

from deepacc_core.worker.client import Worker
from deepacc_plugin.results import Ranked, Ranking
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
    made = Panel(stage.controller)
    assert isinstance(made, QtWidgets.QWidget)
    made.resize(760, 1100)
    made.show()
    press(made, "Colour")
    stage.finish()
    application().processEvents()
    yield made
    made.detach()
    made.deleteLater()
    application().sendPostedEvents(None, QtCore.QEvent.Type.DeferredDelete)


def press(panel, text):
    QTest.mouseClick(panel.findChild(QtWidgets.QToolButton, text), LEFT)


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


def test_the_map_is_red_for_too_far_blue_for_too_close_and_blank_between_chains(panel, stage):
    errors = stage.controller.analysis.maps("error")[1]
    errors[:], errors[60:80, 10:30], errors[10:30, 60:80] = 0, 5, -5
    panel.canvas.look_at(None)
    red, _, blue = pixel(panel, on_map(panel, 99 + 20, 99 + 70))
    assert red > blue + 80
    red, _, blue = pixel(panel, on_map(panel, 99 + 70, 99 + 20))
    assert blue > red + 80
    zero, blank = (pixel(panel, on_map(panel, column, 99 + 45)) for column in (99 + 45, 45))
    assert min(zero) > 240 > max(blank)


def test_ticks_carry_the_residues_own_numbers(panel):
    panel.canvas.look_at((95, 95, 30))
    panel.canvas.draw()
    axis = panel.canvas.drawing.map_axes[0].xaxis
    labels = {tick.get_position()[0]: tick.get_text() for tick in axis.get_ticklabels()}
    assert labels[99 + 9] == "B:10"


def test_hovering_describes_a_pair_and_shows_its_histogram(panel, stage):
    chain = stage.controller.analysis.prediction.chains[1]
    mouse(panel, "MouseMove", on_map(panel, 99 + 24, 99 + 83))
    text = panel.readout.text.text()
    assert text.startswith("Ile B:84 – Asp B:25\n")
    assert f"{abs(chain.expected_error()[83, 24]):.1f} Å" in text.splitlines()[2]
    assert np.array_equal(panel.readout.histogram.probabilities, chain.estogram[:, 83, 24])
    panel.grab()
    mouse(panel, "MouseMove", on_map(panel, 24, 99 + 24))
    assert "Not predicted between chains" in panel.readout.text.text()
    assert not panel.readout.histogram.isVisible()
    mouse(panel, "MouseMove", panel.canvas.point(panel.canvas.drawing.profile, 24, 0.9))
    assert "Touches ligand, another chain" in panel.readout.text.text()


def test_a_click_draws_the_pair_and_logs_a_command_that_does_too(panel, stage):
    stage.select(stage.controller.current, "B", 5, 6)
    drag(panel, *[on_map(panel, 24, 83)] * 2)
    assert stage.selected_labels(stage.controller.current) == ["B:5", "B:6"]
    (ends,) = stage.dashes("pair")
    distance = stage.controller.analysis.pair(24, 83).distance
    assert np.linalg.norm(ends[0] - ends[1]) == pytest.approx(distance, abs=1e-3)
    command = stage.logged[-1]
    choose(panel, "Remove dashes")
    assert not len(stage.dashes("pair"))
    stage.type(command)
    assert np.array_equal(stage.dashes("pair")[0], ends)


def test_a_box_selects_both_ranges_and_logs_a_command_that_does_too(panel, stage):
    drag(panel, on_map(panel, 14, 123), on_map(panel, 9, 119))
    expected = [*(f"A:{n}" for n in range(10, 16)), *(f"B:{n}" for n in range(21, 26))]
    assert stage.selected_labels(stage.controller.current) == expected
    stage.deselect()
    stage.type(stage.logged[-1])
    assert stage.selected_labels(stage.controller.current) == expected


def test_selecting_in_3d_marks_the_profile(panel, stage):
    place = panel.canvas.point(panel.canvas.drawing.profile, 99 + 64, 1.01)
    before = pixel(panel, place)
    stage.select(stage.controller.current, "B", 60, 70)
    panel.follow_viewer()
    assert np.flatnonzero(panel.selected).tolist() == list(range(99 + 59, 99 + 70))
    assert pixel(panel, place) != before and panel.advice.text() == "11 selected residues"


def test_zooming_keeps_the_pointer_on_its_pair_and_panning_stays_inside(panel, stage):
    point, drawing = on_map(panel, 60, 30), panel.canvas.drawing
    notch, nothing = QtCore.QPoint(0, 120), QtCore.QPoint()
    button, phase = Qt.MouseButton.NoButton, Qt.ScrollPhase.NoScrollPhase
    for _ in range(5):
        wheel = QtGui.QWheelEvent(point, point, nothing, notch, button, PLAIN, phase, False)
        QtWidgets.QApplication.sendEvent(panel.canvas, wheel)
    assert drawing.window[2] < 60 and (on_map(panel, 60, 30) - point).manhattanLength() < 2
    drag(panel, point, point + QtCore.QPointF(2000, 0), Qt.KeyboardModifier.ShiftModifier)
    assert drawing.window[0] == -0.5 and not len(stage.controller.current.selected())
    press(panel, "Fit")
    assert drawing.window == (-0.5, -0.5, 198)


def test_an_edit_shows_a_banner_and_update_finds_the_region(panel, stage):
    structure = stage.controller.current
    chain = stage.controller.analysis.reading.xyz[:99, 1]
    outward = chain[34:43].mean(0) - chain.mean(0)
    for step in range(1, 10):
        reach = 6 * np.sin(np.pi * step / 10) ** 2
        stage.move(structure, reach * outward / np.linalg.norm(outward), 34 + step)
    stage.controller.check(structure)
    assert panel.banners.stale.isVisible()
    press(panel, "Update")
    assert panel.banners.progress.isVisible()
    stage.finish()
    assert not panel.banners.stale.isVisible() and not panel.banners.progress.isVisible()
    click_row(
        panel.regions, [38 in region for region in stage.controller.analysis.regions].index(True)
    )
    assert "A:39" in stage.selected_labels(structure)
    stage.type(stage.logged[-1])
    assert stage.logged[-1].startswith(("zoom", "view"))


def test_cancel_ends_the_worker_and_changes_nothing(panel, stage, monkeypatch):
    runner = stage.controller.runner
    monkeypatch.setattr(runner, "worker", Worker(runner.worker.python, ""))
    stage.select(stage.controller.current, "A", 35, 43)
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
    rows = [Ranked(model, *pair) for model, pair in zip(models, scores, strict=True)]
    stage.controller.ranking = Ranking(rows, "")
    stage.controller.changed()
    panel.pool.sortByColumn(3, Qt.SortOrder.DescendingOrder)
    click_row(panel.pool, 0)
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
