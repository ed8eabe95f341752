"""Runs commands and clicks, as tasks over the workspace."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Sequence
from typing import Any

from deepacc_core.errors import DeepaccError, describe_error
from deepacc_core.worker.client import Worker

from .actions.scoring import draw_maps
from .commands import COMMANDS
from .state.analysis import Analysis
from .state.workspace import Notice, Workspace
from .tasks import Cancelled, Runner, Steps, Task
from .viewer import Selection, Viewer


class Controller:
    """One for each running viewer. Every method is for the viewer's main thread."""

    def __init__(self, viewer: Viewer, worker: Worker) -> None:
        self.viewer = viewer
        self.workspace = Workspace(viewer, self._fetch_maps)
        self.runner = Runner(worker, self.workspace.changed)
        self.while_waiting: Callable[[], None] = lambda: None
        self.is_waiting = False  # in `call`

    def reset(self) -> None:
        """Stop all work and forget everything, as when a session is closed."""
        self.runner.cancel()
        self.workspace.clear()

    def call(self, verb: str, selections: Sequence[Selection], **options: Any) -> Any:
        """Run a command to its end, and return its value or raise its error."""
        return self._wait(self._start(self._steps(verb, selections, options), report=False))

    def launch(self, verb: str, selections: Sequence[Selection], **options: Any) -> None:
        """Start a command and return. `runner.poll` carries it on; an error is shown."""
        self._start(self._steps(verb, selections, options), report=True)

    def click(self, verb: str, selections: Sequence[Selection] = (), **options: Any) -> None:
        """Launch a command for a button or a menu, and log how to type it."""
        self.viewer.log_command(verb, selections, **options)
        self.launch(verb, selections, **options)

    def volunteer(self, steps: Steps[Any]) -> Task:
        """Start work that nobody asked for, and that gives way to any command."""
        return self._start(steps, report=True, background=True)

    def _steps(
        self, verb: str, selections: Sequence[Selection], options: dict[str, Any]
    ) -> Steps[Any]:
        self.workspace.prune()
        self.workspace.notice = None
        return COMMANDS[verb].steps(self, selections, options)

    def _start(self, steps: Steps[Any], report: bool, background: bool = False) -> Task:
        def end(task: Task) -> None:
            workspace = self.workspace
            if isinstance(task.error, Cancelled):
                if not background:
                    workspace.notice = Notice("Cancelled. Nothing was changed.")
            elif task.error:
                workspace.notice = Notice(describe_error(task.error), is_error=True)
                if report:
                    self.viewer.warn(workspace.notice.text)
                    if not isinstance(task.error, DeepaccError | OSError):
                        traceback.print_exception(task.error)
            workspace.changed()

        return self.runner.start(Task(steps, end, background))

    def _wait(self, task: Task) -> Any:
        was_waiting, self.is_waiting = self.is_waiting, True
        try:
            while not task.done:
                self.runner.poll(0.02)
                self.while_waiting()
        except KeyboardInterrupt:
            self.runner.cancel()
            raise
        finally:
            self.is_waiting = was_waiting
        if task.error:
            raise task.error
        return task.value

    def _fetch_maps(self, analysis: Analysis) -> None:
        """For a script that reads an estogram before the panel has needed it."""
        self.viewer.on_main_thread(
            lambda: self._wait(self._start(draw_maps(self.workspace, analysis), report=False))
        )
