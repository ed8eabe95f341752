"""Tasks for the executor tests, in a module that workers can import."""

import os
import signal
import time


def reciprocal(number):
    print("a task's output must not corrupt the replies")
    return 1 / number


def process_id(_):
    return os.getpid()


def die_once(folder, number):
    marker = folder / "died"
    if number == 3 and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return number


def die_on_zero(number):
    return number or os._exit(9)


def sleep(seconds):
    time.sleep(seconds)
    return os.getpid()


def device_setting(folder, count, number):
    """Waits until `count` workers hold a task each."""
    (folder / str(number)).touch()
    while len(list(folder.iterdir())) < count:
        time.sleep(0.01)
    return os.environ["DEEPACC_DEVICE"]
