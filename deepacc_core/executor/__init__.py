"""Run many tasks through one interface: in this process, on local processes, or on Dask."""

from __future__ import annotations

from ..support.cores import available_cores
from .base import Executor, InProcess, Outcome
from .local import LocalProcesses

__all__ = ["Executor", "InProcess", "LocalProcesses", "Outcome", "available_cores", "open_executor"]


def open_executor(workers: int | None = None, scheduler: str | None = None) -> Executor:
    """The Dask cluster at `scheduler`, or else `workers` local processes (default: one a core).

    One worker means this process. Use the result in a `with` block.
    """
    if scheduler:
        from .cluster import DaskCluster

        return DaskCluster(scheduler)
    workers = workers or available_cores()
    return LocalProcesses(workers) if workers > 1 else InProcess()
