"""The interface that every executor has."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from typing import Any, NamedTuple, Self, TypeVar

from ..errors import DeepaccError

Item = TypeVar("Item")
Value = TypeVar("Value")


class Outcome(NamedTuple):
    """What became of the item at `index`: its value, or else the error that it raised."""

    index: int  # type: ignore[assignment]
    value: Any
    error: BaseException | None


class Executor(ABC):
    """Workers that live until `close`, so that what they cache stays warm.

    A function must be importable by name, or a `functools.partial` of one. It may be run again
    if its worker dies.
    """

    workers = 1

    @abstractmethod
    def _submit(self, function: Callable[[Item], Value], item: Item) -> Future[Value]: ...

    @property
    def _window(self) -> int:
        """How many tasks are out at once: enough to keep workers busy, with flat memory."""
        return 2 * self.workers

    def outcomes(self, function: Callable[[Item], Any], items: Iterable[Item]) -> Iterator[Outcome]:
        """Run the function on each item, yielding as they finish. An error stops no other task."""
        waiting = enumerate(items)
        running: dict[Future[Any], int] = {}
        try:
            while True:
                for index, item in islice(waiting, self._window - len(running)):
                    running[self._submit(function, item)] = index
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    if future.cancelled():
                        raise DeepaccError("the work was cancelled, or its scheduler has gone")
                    error = future.exception()
                    yield Outcome(running.pop(future), None if error else future.result(), error)
        finally:
            for future in running:
                future.cancel()

    def map(self, function: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
        """The function's values in the items' order. Raises the first error."""
        values = {}
        for outcome in self.outcomes(function, items):
            if outcome.error:
                raise outcome.error
            values[outcome.index] = outcome.value
        return [values[index] for index in range(len(values))]

    def close(self) -> None:  # noqa: B027
        """End the workers, and any task that is still running."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class InProcess(Executor):
    """Runs each task here, when its outcome is asked for."""

    _window = 1

    def _submit(self, function: Callable[[Item], Value], item: Item) -> Future[Value]:
        future: Future[Value] = Future()
        try:
            future.set_result(function(item))
        except Exception as error:
            future.set_exception(error)
        return future
