"""Work that waits for the worker without blocking the window.

A task is a generator: it yields a `WorkerJob`, and is resumed with the job's result.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from deepacc_core.errors import DeepaccError
from deepacc_core.worker.client import Worker
from deepacc_core.worker.messages import Message


class WorkerJob(NamedTuple):
    name: str
    arguments: Message


T = TypeVar("T")
Steps = Generator[WorkerJob, Message, T]


class Cancelled(DeepaccError):
    pass


@dataclass(eq=False)
class Task:
    steps: Steps[Any]
    on_end: Callable[[Task], None]
    background: bool = False  # nobody asked for it, so it gives way to any other task
    done: bool = False
    value: Any = None
    error: Exception | None = None


class Runner:
    """Gives the worker one job at a time, first come first served."""

    def __init__(self, worker: Worker, on_progress: Callable[[], None]) -> None:
        self.worker = worker
        self.progress: tuple[float, str] | None = None
        self._on_progress = on_progress
        self._waiting: deque[tuple[Task, WorkerJob]] = deque()
        self._running: Task | None = None

    @property
    def busy(self) -> bool:
        return self._running is not None

    @property
    def in_background(self) -> bool:
        """Whether the running task is one that nobody asked for, and none waits."""
        return bool(self._running and self._running.background and not self._waiting)

    def start(self, task: Task) -> Task:
        """Run a task up to its first job. One that needs no job ends here, ahead of the queue."""
        self._advance(task, lambda: next(task.steps))
        return task

    def interrupt(self) -> None:
        """Have a running background task give up, at no cost to the worker."""
        if self._running and self._running.background:
            self.worker.interrupt()

    def poll(self, timeout: float = 0.0) -> None:
        """Take what the worker has said, and resume the task that it answers."""
        while (task := self._running) and (reply := self.worker.reply(timeout)):
            timeout = 0.0
            if "progress" in reply:
                self._report(tuple(reply["progress"]))
                continue
            self._running = None
            self._resume(task, reply)

    def cancel(self) -> None:
        """End the running task and those that wait."""
        tasks = [task for task, _ in self._waiting]
        self._waiting.clear()
        if self._running:
            tasks.insert(0, self._running)
            self._running = None
            self.worker.stop()
        for task in tasks:
            task.steps.close()
            self._end(task, error=Cancelled("cancelled"))
        self._report(None)

    def _resume(self, task: Task, reply: Message) -> None:
        if "interrupted" in reply:
            self._advance(task, lambda: task.steps.throw(Cancelled("interrupted")))
        elif "error" in reply:
            self._advance(task, lambda: task.steps.throw(DeepaccError(reply["error"])))
        else:
            self._advance(task, lambda: task.steps.send(reply["result"]))

    def _advance(self, task: Task, step: Callable[[], WorkerJob]) -> None:
        try:
            self._waiting.append((task, step()))
            if not task.background:
                self.interrupt()
        except StopIteration as stop:
            self._end(task, value=stop.value)
        except Exception as error:
            self._end(task, error=error)
        if self._running is None:
            if self._waiting:
                self._running, job = self._waiting.popleft()
                self.worker.submit(*job)
            self._report((0.0, "Working") if self._running else None)

    def _end(self, task: Task, value: object = None, error: Exception | None = None) -> None:
        task.done, task.value, task.error = True, value, error
        task.on_end(task)

    def _report(self, progress: tuple[float, str] | None) -> None:
        if progress != self.progress:
            self.progress = progress
            self._on_progress()
