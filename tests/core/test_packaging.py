import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def imported_after(code):
    script = (
        f"import contextlib, sys\nwith contextlib.suppress(SystemExit): {code}\nprint(*sys.modules)"
    )
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(result.stdout.splitlines()[-1].split())


def test_help_does_not_import_torch():
    modules = imported_after("from deepacc_core.cli import main; main(['--help'])")
    assert "deepacc_core.cli.predict" in modules and "torch" not in modules


def test_what_viewers_import_needs_numpy_alone():
    modules = imported_after(
        "from deepacc_core import atoms, comparison; from deepacc_core.prediction import npz"
    )
    assert not modules & {"torch", "scipy", "gemmi", "matplotlib", "tqdm", "numba"}


def test_the_wheel_holds_every_file_of_the_packages(tmp_path):
    folders = {
        "deepacc_core": "deepacc_core",
        "plugin": "deepacc_plugin",
        "icons": "deepacc_plugin/icons",
    }
    expected = {
        "deepacc_plugin/bundle_info.xml",
        "deepacc_core/network/weights/standard.safetensors",
    }
    for folder, installed in folders.items():
        unwanted = shutil.ignore_patterns("__pycache__", ".*")
        copy = shutil.copytree(ROOT / folder, tmp_path / folder, ignore=unwanted)
        files = (path for path in copy.rglob("*") if path.is_file())
        expected |= {f"{installed}/{path.relative_to(copy).as_posix()}" for path in files}
    for name in ("setup.py", "pyproject.toml", "bundle_info.xml"):
        shutil.copy(ROOT / name, tmp_path)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, capture_output=True, check=True)
    (wheel,) = (tmp_path / "dist").iterdir()
    assert expected - set(zipfile.ZipFile(wheel).namelist()) == set()
