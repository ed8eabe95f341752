"""Serve one viewer over standard input and output, for as long as it lives."""

from __future__ import annotations

import os
import queue
import sys
import threading
import traceback
from typing import IO

from ..errors import DeepaccError, describe_error
from ..support.version import __version__
from . import messages
from .client import kill_tree
from .messages import Message


class Interrupted(BaseException):
    """Raised from a progress report when the viewer has more urgent work."""


def main() -> None:
    # Libraries print and children inherit, so the pipes move to descriptors that are ours alone.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    from .jobs import JOBS
    from .warming import WARMING

    interrupt = threading.Event()

    def progress(fraction: float, text: str) -> None:
        if interrupt.is_set():
            raise Interrupted
        messages.write(replies, {"progress": [float(fraction), text]})

    inbox: queue.SimpleQueue[Message] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox, interrupt), daemon=True).start()
    while True:
        with WARMING.allowed():
            request = inbox.get()
        reply: Message
        try:
            if request["version"] != __version__:
                raise DeepaccError(
                    f"the plugin is version {request['version']} but {sys.executable} has deepacc "
                    f"{__version__}. Run `deepacc install` again, then restart the viewer."
                )
            reply = {"result": JOBS[request["job"]](progress=progress, **request["arguments"])}
        except Interrupted:
            reply = {"interrupted": True}
        except ImportError as error:
            cure = "Run `deepacc check` in that environment."
            reply = {"error": f"{sys.executable} lacks a part of deepacc ({error}). {cure}"}
        except Exception as error:
            traceback.print_exc()
            reply = {"error": describe_error(error)}
        messages.write(replies, reply)
        del request, reply  # an idle worker should not hold on to an estogram


def _listen(
    requests: IO[bytes], inbox: queue.SimpleQueue[Message], interrupt: threading.Event
) -> None:
    """The pipe closes however the viewer ends, even in the middle of a job."""
    try:
        while True:
            if "interrupt" in (message := messages.read(requests)):
                interrupt.set()
            else:
                interrupt.clear()
                inbox.put(message)
            del message
    finally:
        kill_tree(os.getpid())
        os._exit(0)


if __name__ == "__main__":
    main()
