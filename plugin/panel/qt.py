"""The viewer's own Qt, and small makers of widgets."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

from ..resources import resource

_binding = import_module("matplotlib.backends.qt_compat")
QtCore, QtGui, QtWidgets = _binding.QtCore, _binding.QtGui, _binding.QtWidgets
Qt = QtCore.Qt


def icon(name: str) -> Any:
    return QtGui.QIcon(str(resource("icons") / f"{name}.svg"))


def button(text: str, picture: str | None, tip: str, action: Callable[[], object] | None) -> Any:
    made = QtWidgets.QToolButton(text=text, toolTip=tip, objectName=text)
    if picture:
        made.setIcon(icon(picture))
        made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    if action:
        made.clicked.connect(lambda *_: action())
    return made


def label(text: str = "", wrap: bool = False) -> Any:
    """A label that shows markup in a user's names as it is, and never widens the panel."""
    made = QtWidgets.QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    policy = made.sizePolicy()
    policy.setHorizontalPolicy(QtWidgets.QSizePolicy.Policy.Ignored)
    made.setSizePolicy(policy)
    return made


def row(*widgets: Any, stretch: Any = None, parent: Any = None) -> Any:
    """Widgets side by side. `stretch` takes the spare width, as does a None among them."""
    layout = QtWidgets.QHBoxLayout(parent) if parent else QtWidgets.QHBoxLayout()
    layout.setSpacing(4)
    for widget in widgets:
        if widget is None:
            layout.addStretch(1)
        else:
            layout.addWidget(widget, int(widget is stretch))
    return layout


def column(parent: Any, *parts: Any, stretch: Any = None, margin: int = 0) -> Any:
    """Widgets and rows, one under the other. `stretch` takes the spare height."""
    layout = QtWidgets.QVBoxLayout(parent)
    layout.setContentsMargins(*[margin] * 4)
    layout.setSpacing(4)
    for part in parts:
        add = layout.addLayout if isinstance(part, QtWidgets.QLayout) else layout.addWidget
        add(part, int(part is stretch))
    return layout


def combo(tip: str, on_choice: Callable[[int], object], letters: int = 0) -> Any:
    """A drop-down list. With `letters`, it asks for only that much width, whatever it holds."""
    made = QtWidgets.QComboBox(toolTip=tip)
    if letters:
        made.setMinimumContentsLength(letters)
        made.setSizeAdjustPolicy(made.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    made.activated.connect(on_choice)
    return made


def set_items(box: Any, items: list[str], chosen: int) -> None:
    """Change a drop-down list only if need be, so that it does not close under the pointer."""
    if items != [box.itemText(index) for index in range(box.count())]:
        box.clear()
        box.addItems(items)
    if chosen != box.currentIndex():
        box.setCurrentIndex(chosen)


def icon_button(picture: str, tip: str, action: Callable[[], object]) -> Any:
    made = button(tip, picture, tip, action)
    made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonIconOnly)
    return made
