"""Workers of a Dask cluster. Its scheduler gives a dead worker's tasks to the others."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future

from ..errors import DeepaccError
from .base import Executor, Item, Value

CONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 600  # a batch queue may take a while to start one


class DaskCluster(Executor):
    """Each worker needs deepacc, and must see files under the same paths as this machine."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise DeepaccError("--scheduler needs Dask: pip install distributed") from error
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise DeepaccError(f"no Dask scheduler answers at {address}") from error
        try:
            self._client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
        except TimeoutError as error:
            self._client.close()
            raise DeepaccError(f"the Dask scheduler at {address} has no workers") from error
        self._executor = self._client.get_executor(pure=False)
        self.workers = sum(self._client.nthreads().values())

    @property
    def _window(self) -> int:
        return max(2 * self.workers, 256)  # room for workers that join later

    def _submit(self, function: Callable[[Item], Value], item: Item) -> Future[Value]:
        return self._executor.submit(function, item)

    def close(self) -> None:
        self._executor.shutdown(wait=False)
        self._client.close()
