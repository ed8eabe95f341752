"""The strips at the top of the panel: progress, messages, stale scores, and refinement's offers."""

from __future__ import annotations

from collections.abc import Callable
from textwrap import shorten
from typing import Any

from ..figure.style import INK
from ..state.results import Proposal
from ..upkeep import Upkeep
from .qt import QtWidgets, button, column, combo, icon_button, label, row, set_items

BLUE, AMBER, RED, GREEN, GREY = "#e3effb", "#fdf0d5", "#fbe1de", "#e0f3e9", "#e4e7eb"
_LONGEST = 400  # characters; more would take the map's room
_VERDICT_COLOURS = {"better": GREEN, "uncertain": AMBER}


class Banner(QtWidgets.QFrame):
    """Text with widgets `beside` it, or in a row `below`."""

    def __init__(self, *beside: Any, below: Any = None) -> None:
        super().__init__(objectName="banner")
        self.text, self.colour = label(wrap=True), ""
        rows = [row(self.text, *beside, stretch=self.text), *([below] if below else [])]
        column(self, *rows).setContentsMargins(8, 4, 4, 4)

    def say(self, text: str | None, colour: str) -> None:
        """Show text on a colour; with no text, disappear."""
        self.text.setText(shorten(text or "", _LONGEST, placeholder=" … The log has the rest."))
        self.setVisible(bool(text))
        if colour != self.colour:
            self.colour = colour
            self.setStyleSheet(
                f"#banner {{background: {colour}; border-radius: 4px}} QLabel {{color: {INK}}}"
            )


class Banners(QtWidgets.QVBoxLayout):
    def __init__(self, upkeep: Upkeep, update: Callable[[], None]) -> None:
        super().__init__()
        self._upkeep, click = upkeep, upkeep.controller.click
        self._bar = QtWidgets.QProgressBar(textVisible=False)
        self._bar.setFixedSize(110, 10)
        self.progress = Banner(self._bar, button("Cancel", None, "Stop", lambda: click("cancel")))
        self.notice, self.notes = Banner(), Banner()
        self.stale = Banner(button("Update", None, "Score the structure as it is now", update))
        self.offers = combo("The model shown", lambda at: click("alternative", number=at), 8)
        choices = row(
            icon_button("previous", "The model before", lambda: self._step(-1)),
            icon_button("next", "The next model", lambda: self._step(1)),
            self.offers,
            button("Keep", "keep", "Keep the model that is shown", lambda: click("keep")),
            button("Discard", "discard", "Go back to the original", lambda: click("discard")),
            stretch=self.offers,
        )
        self.proposal = Banner(below=choices)
        for banner in (self.progress, self.notice, self.notes, self.stale, self.proposal):
            self.addWidget(banner)

    def refresh(self) -> None:
        runner, workspace = self._upkeep.controller.runner, self._upkeep.controller.workspace
        # Work that nobody asked for must not make the panel jump.
        fraction, text = (not runner.in_background and runner.progress) or (0.0, "")
        self.progress.say(text, BLUE)
        self._bar.setValue(round(100 * fraction))
        text, is_error = workspace.notice or ("", False)
        self.notice.say(text, RED if is_error else BLUE)
        analysis, structure = workspace.analysis, workspace.current
        notes = analysis.prediction.notes if analysis else ()
        self.notes.say(
            " ".join(f"{each[0].upper()}{each[1:].rstrip('.')}." for each in notes), AMBER
        )
        stale = analysis and analysis.stale and not runner.busy
        stuck = stale and structure and not self._upkeep.follows(workspace.record(structure))
        self.stale.say("The structure has changed since it was scored." if stuck else None, AMBER)
        if proposal := workspace.proposal:
            labels = ["The start", *(offer.label for offer in proposal.offers)]
            set_items(self.offers, labels, proposal.shown)
        self.proposal.say(*_wording(proposal))

    def _step(self, step: int) -> None:
        number = (self.offers.currentIndex() + step) % self.offers.count()
        self._upkeep.controller.click("alternative", number=number)


def _wording(proposal: Proposal | None) -> tuple[str | None, str]:
    """Only the model that refinement chose is shown under its verdict."""
    if proposal is None:
        return None, GREY
    trace = " The thin violet line is the start."
    if proposal.shown == proposal.recommended:
        traced = proposal.shown and proposal.offers and len(proposal.offers[0].start)
        return proposal.summary + trace * bool(traced), _VERDICT_COLOURS.get(proposal.verdict, GREY)
    if proposal.shown == 0:
        return "This is the start, as it was.", GREY
    offer = proposal.offers[proposal.shown - 1]
    text = f"An alternative, not shown to be better. {offer.label.rstrip('.')}."
    return text + trace * bool(len(offer.start)), AMBER
