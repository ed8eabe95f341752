"""The viewer's end of the pipes: start the worker, send it a job, hear back, end it."""

from __future__ import annotations

import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from typing import IO

from ..errors import describe_error
from ..support.version import __version__
from . import messages
from .messages import Message

# A viewer sets these for its own Python. They would make another load the wrong packages.
_VIEWER_VARIABLES = ("PYTHONHOME", "PYTHONPATH", "PYTHONEXECUTABLE", "__PYVENV_LAUNCHER__")


class Worker:
    """Runs one job at a time in a long-lived process, which starts when first needed.

    `cure` tells a user what to do if `python` cannot run the worker.
    """

    def __init__(self, python: str, cure: str) -> None:
        self.python = python
        self.command = [python, "-m", "deepacc_core.worker"]
        self._cure = cure
        self._process: subprocess.Popen[bytes] | None = None
        self._stderr: IO[bytes] | None = None
        self._replies: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._outbox: queue.SimpleQueue[Message | None] = queue.SimpleQueue()

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process and self._process.poll() is None else None

    def submit(self, job: str, arguments: Message) -> None:
        """Start a job and return at once. Its replies come from `reply`."""
        if self.pid is None:
            self.stop()
            self._replies.put({"progress": [0.0, "Starting the worker"]})
            try:
                self._start()
            except OSError as error:
                cause = error.strerror or error
                self._replies.put({"error": f"cannot run {self.python}: {cause}. {self._cure}"})
                return
        self._outbox.put({"version": __version__, "job": job, "arguments": arguments})

    def interrupt(self) -> None:
        """Ask the running job to give up at its next progress report. The process lives on."""
        self._outbox.put({"interrupt": True})

    def reply(self, timeout: float = 0.0) -> Message | None:
        """The next reply, if one comes in time.

        A job gives any number of `{"progress": [fraction, text]}`, then one `{"result": ...}`,
        `{"error": text}` or `{"interrupted": True}`.
        """
        try:
            reply = self._replies.get(timeout=timeout)
        except queue.Empty:
            # A dead worker's children can hold its pipe open, so silence may mean death.
            if self._process is None or self.pid is not None:
                return None
            reply = {"lost": "it ended"}
        return self._obituary(reply["lost"]) if "lost" in reply else reply

    def stop(self) -> None:
        """End the worker with all its children. This is how a job is cancelled."""
        process, self._process = self._process, None
        self._outbox.put(None)
        self._replies, self._outbox = queue.SimpleQueue(), queue.SimpleQueue()
        if process:
            kill_tree(process.pid)
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout)):
                with suppress(OSError):
                    pipe.close()
        if self._stderr:
            self._stderr.close()
            self._stderr = None

    def _start(self) -> None:
        environment = dict(os.environ, PYTHONSAFEPATH="1")  # import nothing from the user's folder
        if self.python != sys.executable:
            for name in _VIEWER_VARIABLES:
                environment.pop(name, None)
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            self.command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            env=environment,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        for target, arguments in (
            (_send, (self._process.stdin, self._outbox)),
            (_receive, (self._process.stdout, self._replies)),
        ):
            threading.Thread(target=target, args=arguments, daemon=True).start()

    def _obituary(self, cause: str) -> Message:
        assert self._process and self._stderr
        with suppress(subprocess.TimeoutExpired):
            status = self._process.wait(1)
            self._stderr.seek(0)
            last_words = self._stderr.read().decode(errors="replace").strip().splitlines()[-1:]
            if status < 0:
                cause = f"killed by signal {-status}, perhaps for lack of memory"
            else:
                cause = "".join(last_words) or f"exit status {status}"
        self.stop()
        return {
            "error": f"the worker in {self.python} stopped ({cause}). "
            f"The next action starts a new one. {self._cure}"
        }


def _send(pipe: IO[bytes], outbox: queue.SimpleQueue[Message | None]) -> None:
    with suppress(OSError, ValueError):  # a closed pipe is reported by `_receive`
        while message := outbox.get():
            messages.write(pipe, message)
            del message


def _receive(pipe: IO[bytes], replies: queue.SimpleQueue[Message]) -> None:
    try:
        while True:
            replies.put(messages.read(pipe))
    except (OSError, EOFError, ValueError, MemoryError) as error:
        replies.put({"lost": describe_error(error)})


def kill_tree(pid: int) -> None:
    """End a worker and the processes that it started."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
