"""Worker processes on this machine, reached over pipes.

multiprocessing's pools would lose every running task when one worker dies, and would re-run the
caller's script in each worker.
"""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from ..errors import DeepaccError
from ..support.cores import available_cores
from .base import Executor, Item, Value

ATTEMPTS = 3
WORKERS_ON_A_CARD = 4  # each holds a CUDA context and its own weights; further ones use the CPU
_WITHOUT_CARD = {"DEEPACC_DEVICE": "cpu", "CUDA_VISIBLE_DEVICES": "-1"}
# Ctrl-C reaches the whole process group; the parent alone answers it.
_START = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = sys.argv[1:]; "
    f"from {__name__} import serve; serve()"
)


class LocalProcesses(Executor):
    """Each of `workers` threads drives one process, started when first needed."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._threads = ThreadPoolExecutor(workers)
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._places: dict[int, int] = {}
        self._lock = threading.Lock()
        self._closed = False

    def _submit(self, function: Callable[[Item], Value], item: Item) -> Future[Value]:
        return self._threads.submit(self._run, pickle.dumps((function, item)))

    def _run(self, task: bytes) -> Any:
        for _ in range(ATTEMPTS):
            process = self._own_process()
            assert process.stdin and process.stdout
            try:
                pickle.dump(task, process.stdin)
                process.stdin.flush()
                reply = pickle.load(process.stdout)
            except (OSError, EOFError, pickle.UnpicklingError):
                process.kill()
                process.wait()
                continue
            value, error = pickle.loads(reply)
            if error:
                raise error
            return value
        raise DeepaccError(
            f"a worker process died {ATTEMPTS} times on one task (status {process.returncode}); "
            "if memory ran out, use fewer workers"
        )

    def _own_process(self) -> subprocess.Popen[bytes]:
        thread = threading.get_ident()
        with self._lock:
            if self._closed:
                raise DeepaccError("the executor is closed")
            if thread in self._processes and self._processes[thread].poll() is not None:
                _end(self._processes.pop(thread))
            if thread not in self._processes:
                place = self._places.setdefault(thread, len(self._places))
                self._processes[thread] = subprocess.Popen(
                    [sys.executable, "-P", "-c", _START, *sys.path],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=self._variables(place),
                )
            return self._processes[thread]

    def _variables(self, place: int) -> dict[str, str]:
        threads = str(max(available_cores() // self.workers, 1))
        variables = {"OMP_NUM_THREADS": threads, "NUMBA_NUM_THREADS": threads, **os.environ}
        return variables if place < WORKERS_ON_A_CARD else variables | _WITHOUT_CARD

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for process in self._processes.values():
            process.terminate()
        for process in self._processes.values():
            try:
                process.wait(2)
            except subprocess.TimeoutExpired:
                process.kill()
        self._threads.shutdown(cancel_futures=True)
        while self._processes:
            _end(self._processes.popitem()[1])


def _end(process: subprocess.Popen[bytes]) -> None:
    """Close a dead process's pipes and collect its status."""
    with suppress(OSError), process:
        pass


def serve() -> None:
    """A worker's life: answer tasks until the parent closes the pipe or ends the process."""
    # An exception, unlike the default action, lets a half-written file be removed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    with suppress(EOFError, OSError, SystemExit):
        while True:
            pickle.dump(_answer(pickle.load(sys.stdin.buffer)), replies)
            replies.flush()
    os._exit(0)  # unloading torch takes a second and saves nothing


def _answer(task: bytes) -> bytes:
    try:
        function, item = pickle.loads(task)
        return pickle.dumps((function(item), None))
    except Exception as error:
        error.add_note("In a worker process:\n" + traceback.format_exc())
        return pickle.dumps((None, error))
