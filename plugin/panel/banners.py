"""The strips at the top of the panel: progress, messages, stale scores, Keep or Discard."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..controller import Controller
from ..figure import INK
from .qt import QtWidgets, button, label, row

_BLUE, _AMBER, _RED, _GREEN = "#e3effb", "#fdf0d5", "#fbe1de", "#e0f3e9"


class Banner(QtWidgets.QFrame):
    def __init__(self, *widgets: Any) -> None:
        super().__init__(objectName="banner")
        self.text, self._colour = label(wrap=True), ""
        row(self.text, *widgets, stretch=self.text, parent=self).setContentsMargins(8, 4, 4, 4)

    def say(self, text: str | None, colour: str) -> None:
        """Show text on a colour; with no text, disappear."""
        self.text.setText(text or "")
        self.setVisible(bool(text))
        if colour != self._colour:
            self._colour = colour
            self.setStyleSheet(
                f"#banner {{background: {colour}; border-radius: 4px}} QLabel {{color: {INK}}}"
            )


class Banners(QtWidgets.QVBoxLayout):
    def __init__(self, controller: Controller, update: Callable[[], None]) -> None:
        super().__init__()
        self._controller, click = controller, controller.click
        self._bar = QtWidgets.QProgressBar(textVisible=False)
        self._bar.setFixedSize(110, 10)
        self.progress = Banner(self._bar, button("Cancel", None, "Stop", lambda: click("cancel")))
        self.notice = Banner()
        self.stale = Banner(button("Update", None, "Score the structure as it is now", update))
        self.proposal = Banner(
            button("Keep", "keep", "Keep it and hide the original", lambda: click("keep")),
            button("Discard", "discard", "Delete the refined structure", lambda: click("discard")),
        )
        for banner in (self.progress, self.notice, self.stale, self.proposal):
            self.addWidget(banner)

    def refresh(self) -> None:
        controller = self._controller
        fraction, text = controller.runner.progress or (0.0, "")
        self.progress.say(text, _BLUE)
        self._bar.setValue(round(100 * fraction))
        text, is_error = controller.notice or ("", False)
        self.notice.say(text, _RED if is_error else _BLUE)
        stale = controller.analysis and controller.analysis.stale and not controller.runner.busy
        self.stale.say("The structure has changed since it was scored." if stale else None, _AMBER)
        self.proposal.say(controller.proposal.summary if controller.proposal else None, _GREEN)
