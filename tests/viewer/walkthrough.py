"""The manual's walk through PyMOL's real window, with a real pointer, checked at every step.

    python tests/viewer/walkthrough.py docs/images

makes the screenshots of the README and the manual.
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from pathlib import Path

import numpy as np

from deepacc_core import EXAMPLE, read_protein
from deepacc_core.amino_acids import CA

LOOP = range(35, 44)  # of chain A: the flap's elbow, on the surface and far from chain B


def run(folder, scale=1):
    """Walk on a virtual screen. Gives the finished process."""
    from virtual_screen import virtual_screen

    with tempfile.TemporaryDirectory() as home, virtual_screen(home, scale) as environment:
        command = [sys.executable, __file__, Path(folder).resolve(), "inside"]
        return subprocess.run(
            command, env=environment, cwd=home, capture_output=True, text=True, timeout=900
        )


class User:
    """Acts from a second thread, as a person does, while the window's own thread runs freely."""

    def __init__(self, folder):
        from pymol import cmd
        from pymol.Qt import QtCore

        from deepacc_plugin.pymol.plugin import activate
        from deepacc_plugin.pymol.viewer import main_window

        class Relay(QtCore.QObject):
            requested = QtCore.pyqtSignal(object)

            @QtCore.pyqtSlot(object)
            def serve(self, function):
                function()

        self.cmd, self.QtCore, self.folder = cmd, QtCore, Path(folder)
        self.plugin, self.window = activate(), main_window()
        self.controller = self.plugin.controller
        self._relay = Relay()
        self._relay.requested.connect(self._relay.serve)

    @property
    def panel(self):
        return self.plugin.dock.widget()

    def ask(self, function):
        """Call a function on the window's thread. This fails if the window has frozen."""
        from concurrent.futures import Future

        answer = Future()

        def call():
            try:
                answer.set_result(function())
            except Exception as error:
                answer.set_exception(error)

        self._relay.requested.emit(call)
        return answer.result(60)

    def wait_for(self, condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not self.ask(condition):
            notice = self.controller.notice
            assert not (notice and notice.is_error), notice.text
            assert time.monotonic() < deadline, f"timed out; the panel says {notice}"
            time.sleep(0.1)

    def xdotool(self, *arguments):
        subprocess.run(["xdotool", *map(str, arguments)], check=True)
        time.sleep(0.2)
        self.ask(lambda: None)

    def move(self, widget, x, y):
        point = self.ask(lambda: widget.mapToGlobal(self.QtCore.QPoint(round(x), round(y))))
        scale = round(self.window.pymolwidget.fb_scale)
        self.xdotool("mousemove", point.x() * scale, point.y() * scale)
        if scale > 1:  # the window may begin on half a logical pixel
            self.xdotool("mousemove_relative", "--", -1, -1)

    def move_on_map(self, column, row):
        canvas = self.panel.canvas
        point = self.ask(lambda: canvas.point(canvas.drawing.map_axes[0], column, row))
        self.move(canvas, point.x(), point.y())

    def press(self, text):
        button = self.ask(lambda: self.panel.findChild(self.QtCore.QObject, text))
        self.wait_for(button.isVisible)
        time.sleep(0.3)  # a banner that has just appeared is still being laid out
        self.move(button, button.width() / 2, button.height() / 2)
        self.xdotool("click", 1)

    def type(self, command):
        self.move(self.window.lineedit, 30, 8)
        self.xdotool("click", 1)
        self.ask(lambda: self.window.lineedit.setText(command))
        self.xdotool("key", "Return")

    def colours(self, selection):
        found = []
        self.ask(lambda: self.cmd.iterate(selection, "add(color)", space={"add": found.append}))
        return found

    def photograph(self, name):
        self.ask(self.window.update_feedback)
        time.sleep(0.7)
        self.ask(lambda: self.window.pymolwidget.repaint())
        picture = self.ask(lambda: self.window.screen().grabWindow(self.window.winId()).toImage())
        assert picture.save(str(self.folder / f"{name}.png"))


def place_on_screen(user, atom):
    view = np.array(user.cmd.get_view())
    width, height = np.divide(user.cmd.get_viewport(), user.window.pymolwidget.fb_scale)
    x, y, z = (user.cmd.get_atom_coords(atom) - view[12:15]) @ view[:9].reshape(3, 3) + view[9:12]
    scale = height / 2 / np.tan(np.radians(abs(view[17]) / 2)) / -z
    return width / 2 + x * scale, height / 2 - y * scale


def right_click_to_colour(user):
    """Gives the colours from before."""
    viewport, before = user.window.pymolwidget, user.colours("1hpv")
    x, y = user.ask(lambda: place_on_screen(user, "1hpv and chain A and resi 39 and name CA"))
    user.move(viewport, x, y)
    time.sleep(0.3)
    user.xdotool("click", 3)
    time.sleep(0.5)  # PyMOL waits to see whether it is a double click
    # The menu opens 20 screen pixels above the pointer, and its first entry lies under its title.
    user.move(viewport, x + 30, y - 20 / viewport.fb_scale + 31)
    user.photograph("right-click")
    user.xdotool("click", 1)
    user.wait_for(lambda: user.controller.runner.busy or user.controller.analysis, 10)
    user.wait_for(lambda: user.controller.analysis)
    user.wait_for(user.plugin.legend.isVisible)
    assert len(set(user.colours("1hpv and name CA"))) > 10
    assert not set(user.colours("1hpv and name CA")) & set(before)
    return before


def inspect_a_pair(user):
    analysis = user.controller.analysis
    user.move_on_map(38, 67)
    user.xdotool("click", 1)
    user.wait_for(lambda: "deepacc_pair" in user.cmd.get_names())
    assert user.panel.readout.text.text().startswith("Gly A:68 – Pro A:39\n")
    assert np.allclose(user.panel.readout.histogram.probabilities, analysis.pair(67, 38).histogram)
    user.photograph("crystal")
    user.type("deepacc_worst count=0")


def pull_a_loop_out_of_place(user):
    def pull():
        loop = f"1hpv and chain A and resi {LOOP[0]}-{LOOP[-1]}"
        outward = np.subtract(*map(user.cmd.centerofmass, (loop, "1hpv and chain A")))
        for number in LOOP:
            reach = 6 * np.sin(np.pi * (number - LOOP[0] + 1) / (len(LOOP) + 1)) ** 2
            shift = reach * outward / np.linalg.norm(outward)
            user.cmd.translate(shift.tolist(), f"1hpv and chain A and resi {number}", camera=0)

    sound = user.controller.analysis
    user.ask(pull)
    user.ask(lambda: user.cmd.zoom("name CA", 0, complete=1))
    user.wait_for(lambda: sound.stale)
    user.photograph("stale")
    user.press("Update")
    user.wait_for(lambda: not user.controller.analysis.stale)
    loop = slice(LOOP[0] - 1, LOOP[-1])
    assert user.controller.analysis.lddt[loop].mean() < sound.lddt[loop].mean() - 0.1


def drag_on_the_map(user):
    user.move_on_map(20, 20)
    for _ in range(3):
        user.xdotool("click", 4)
    assert user.panel.canvas.drawing.window[2] < 100
    user.type("deepacc_worst count=6")
    user.wait_for(lambda: "deepacc_too_far" in user.cmd.get_names())
    user.move_on_map(LOOP[4] - 1, 76)
    user.photograph("pymol")
    user.type("deepacc_worst count=0")
    user.move_on_map(LOOP[0] - 1, LOOP[0] - 1)
    user.xdotool("mousedown", 1)
    user.move_on_map(LOOP[-1] - 1, LOOP[-1] - 1)
    user.xdotool("mouseup", 1)
    user.wait_for(lambda: user.panel.selected.any())
    atoms = user.ask(lambda: user.cmd.get_model("sele and name CA").atom)
    assert [(atom.chain, atom.resi_number) for atom in atoms] == [("A", n) for n in LOOP]
    user.move_on_map(LOOP[4] - 1, 76)
    user.photograph("select")


def refine_the_selection(user):
    def coordinates(selection):
        return np.array(user.ask(lambda: user.cmd.get_model(selection).get_coord_list()))

    start, before = coordinates("1hpv"), user.controller.analysis
    user.press("Refine")
    user.wait_for(lambda: "best predicted lDDT" in user.panel.banners.progress.text.text(), 600)
    user.wait_for(lambda: not user.controller.runner.busy, 600)
    assert user.controller.proposal, user.controller.notice
    user.photograph("refine")
    after, loop = user.controller.analysis, slice(LOOP[0] - 1, LOOP[-1])
    assert after.lddt[loop].mean() > before.lddt[loop].mean() + 0.1
    crystal = read_protein(EXAMPLE).chains[0].xyz[loop, CA]
    was, now = (np.linalg.norm(each.reading.xyz[loop, CA] - crystal) for each in (before, after))
    assert now < was
    assert np.array_equal(coordinates("1hpv"), start)
    rest = f"name CA and not (chain A and resi {LOOP[0] - 2}-{LOOP[-1] + 2})"
    fixed = [coordinates(f"{name} and {rest}") for name in ("1hpv", "1hpv_refined")]
    assert np.allclose(*fixed, atol=1e-3)
    assert user.ask(lambda: user.cmd.count_atoms("1hpv_refined and organic")) == 35
    user.press("Keep")
    user.wait_for(lambda: "1hpv" not in user.cmd.get_names(enabled_only=1))


def rank_and_compare(user):
    user.ask(lambda: user.cmd.load(str(EXAMPLE), "crystal", zoom=0))
    user.ask(lambda: user.cmd.deselect() or user.cmd.disable("crystal"))
    user.ask(lambda: user.window.lineedit.setText("deepacc_rank") or user.window.doPrompt())
    assert user.controller.runner.busy, "a typed command must give the prompt back at once"
    user.wait_for(lambda: user.controller.ranking)
    table = user.panel.pool
    names = user.ask(lambda: [table.topLevelItem(row).text(1) for row in range(3)])
    assert sorted(names) == ["1hpv", "1hpv_refined", "crystal"]
    cell = user.ask(lambda: table.visualItemRect(table.topLevelItem(names.index("1hpv"))).center())
    user.move(table.viewport(), cell.x(), cell.y())
    user.xdotool("click", 1)
    user.wait_for(lambda: "1hpv_refined" not in user.cmd.get_names(enabled_only=1))
    user.type("deepacc_compare 1hpv, crystal")
    user.wait_for(lambda: user.controller.analysis.truth)
    user.type("deepacc_worst 1hpv and chain A and resi 35-43, 12")
    user.wait_for(lambda: "deepacc_too_far" in user.cmd.get_names())
    user.move_on_map(LOOP[4] - 1, 76)
    user.photograph("compare")
    user.type("deepacc_worst count=0; deepacc_show 1hpv_refined")
    user.wait_for(lambda: user.controller.current.name == "1hpv_refined")


def save_and_reopen(user, colours):
    lddt = user.controller.analysis.lddt
    user.type("save refined.pse")
    user.type("delete all")
    user.wait_for(lambda: not user.controller.analyses)
    user.ask(user.controller.runner.worker.stop)
    user.type("load refined.pse")
    user.wait_for(lambda: user.panel.canvas.drawing)
    assert user.ask(lambda: user.controller.current.name) == "1hpv_refined"
    assert np.array_equal(user.controller.analysis.lddt, lddt)
    assert not user.controller.analysis.stale
    assert user.controller.runner.worker.pid is None
    user.photograph("reopened")
    user.type("deepacc_restore 1hpv")
    assert user.colours("1hpv") == colours


def walk(user):
    status = 1
    try:
        colours = right_click_to_colour(user)
        inspect_a_pair(user)
        pull_a_loop_out_of_place(user)
        drag_on_the_map(user)
        refine_the_selection(user)
        rank_and_compare(user)
        save_and_reopen(user, colours)
        log = user.ask(user.window.browser.toPlainText)
        assert "PyMOL>deepacc_refine 1hpv and chain A and resi 35-43, effort=quick" in log
        assert "Traceback" not in log
        status = 0
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
        print(user.window.browser.toPlainText(), file=sys.__stderr__, flush=True)
        user.photograph("failure")
    finally:
        os._exit(status)


def inside(folder):
    import pymol

    from deepacc_plugin.pymol import view

    def start():
        view.open_in_window(str(EXAMPLE), "pdb")
        pymol.cmd.turn("x", 180)
        threading.Thread(target=walk, args=[User(folder)], daemon=True).start()

    pymol.cmd.start_walk = start
    pymol.launch(["pymol", "-q", "-d", "_ cmd.start_walk()"])


if __name__ == "__main__":
    if sys.argv[2:]:
        inside(sys.argv[1])
    else:
        finished = run(sys.argv[1], scale=2)
        sys.exit(finished.returncode and finished.stderr)
