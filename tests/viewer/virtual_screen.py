"""An X server and a window manager of our own, for PyMOL's real window."""

import os
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager

MISSING = [name for name in ("Xvfb", "openbox", "xdotool") if not shutil.which(name)]


@contextmanager
def virtual_screen(home, scale=1):
    """The environment in which a program draws on a laptop's screen, with settings in `home`."""
    with ExitStack() as stack:

        def start(*command, **options):
            process = stack.enter_context(
                subprocess.Popen(command, stderr=subprocess.DEVNULL, **options)
            )
            stack.callback(process.terminate)
            return process

        server = start(
            *f"Xvfb -displayfd 1 -nolisten tcp -screen 0 {1440 * scale}x{900 * scale}x24".split(),
            stdout=subprocess.PIPE,
        )
        environment = os.environ | {
            "DISPLAY": f":{int(server.stdout.readline())}",
            "HOME": str(home),
            "XDG_RUNTIME_DIR": str(home),
            "LIBGL_ALWAYS_SOFTWARE": "1",
            "QT_QPA_PLATFORM": "xcb",
            "QT_SCALE_FACTOR": str(scale),
        }
        start("openbox", env=environment, stdout=subprocess.DEVNULL)
        for _ in range(200):
            probe = subprocess.run(["xdotool", "get_desktop"], env=environment, capture_output=True)
            if probe.returncode == 0:
                break
            time.sleep(0.05)
        yield environment
