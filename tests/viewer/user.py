"""A user of PyMOL's real window, with a real pointer."""

import subprocess
import time
from pathlib import Path

import numpy as np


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
        self.controller, self.workspace = self.plugin.controller, self.plugin.controller.workspace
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
            notice = self.workspace.notice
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

    def click_in(self, widget, find_rectangle):
        self.wait_for(widget.isVisible)
        centre = self.ask(lambda: find_rectangle().center())
        self.move(widget, centre.x(), centre.y())
        self.xdotool("click", 1)

    def open_tab(self, name):
        tabs = self.panel.tabs
        self.click_in(tabs, lambda: tabs.tabRect(list(self.panel.pages).index(name)))
        return self.panel.pages[name]

    def wait_for_map(self):
        self.wait_for(lambda: (shown := self.workspace.analysis) and shown.has_maps)

    def wait_for_worker(self):
        self.wait_for(lambda: not self.controller.runner.busy, 900)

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
