"""Make an environment with the ChimeraX library and PyQt6, for the tests of the bundle.

    python3.11 tests/viewer/make_chimerax_env.py .venv-chimerax

The library wheel is ChimeraX 1.7.1 without its window. Its makers have yanked it, and its own list
of requirements is far longer than the tests need, so both are pinned here.
"""

import subprocess
import sys
import venv
from pathlib import Path

LIBRARY = "chimerax==0.1.71"
REQUIREMENTS = """
numpy==1.26.4 scipy==1.12.0 matplotlib==3.8.2 tinyarray==1.2.4 grako==3.16.5 pydicom==2.3.0
tcia_utils==1.5.1 wheel-filename==1.4.1 setuptools==65.5.0 appdirs filelock msgpack lz4
sortedcontainers packaging psutil distro lxml pillow requests html2text beautifulsoup4 pkginfo build
Cython wheel webcolors tomli pytest PyQt6
"""


def main(folder):
    done = folder / "requirements.txt"
    if done.exists() and done.read_text() == LIBRARY + REQUIREMENTS:
        return
    venv.create(folder, with_pip=True, symlinks=True)
    install = [folder / "bin/python", "-m", "pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*install, *REQUIREMENTS.split()], check=True)
    subprocess.run([*install, "--no-deps", LIBRARY], check=True)
    done.write_text(LIBRARY + REQUIREMENTS)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
