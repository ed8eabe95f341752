import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from deepacc_core import EXAMPLE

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


@pytest.mark.parametrize("command", ["predict", "export"])
def test_commands_load_no_library_before_they_need_it(command, tmp_path):
    """With a stand-in for the network, which decides its own imports."""
    arguments = [command, str(EXAMPLE), "-o", str(tmp_path / "out.csv")]
    modules = imported_after(
        f"sys.path.insert(0, {str(ROOT / 'tests')!r}); import fake_network, deepacc_core; "
        "deepacc_core.scoring.predict = fake_network.FakeNetwork().predict; "
        f"from deepacc_core.cli import main; assert main({arguments!r}) == 0"
    )
    assert not modules & {"torch", "scipy", "matplotlib", "tqdm", "numba", "biotite", "pandas"}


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


@pytest.mark.parametrize(
    ("system", "machine", "python", "expected"),
    [
        ("linux", "x86_64", "3.13", {"torch", "tmol", "pymol-open-source"}),
        ("linux", "x86_64", "3.14", {"torch", "tmol"}),
        ("linux", "aarch64", "3.13", {"torch"}),
        ("darwin", "arm64", "3.13", {"torch", "tmol"}),
        ("darwin", "x86_64", "3.13", set()),
        ("win32", "AMD64", "3.13", {"torch"}),
    ],
)
def test_each_system_is_asked_only_for_wheels_that_it_has(
    system, machine, python, expected, monkeypatch
):
    given = {}
    monkeypatch.setattr("setuptools.setup", lambda **arguments: given.update(arguments))
    runpy.run_path(str(ROOT / "setup.py"))
    platform = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    wanted = {
        each.name
        for each in map(Requirement, given["install_requires"] + given["extras_require"]["all"])
        if each.marker is None or each.marker.evaluate(platform)
    }
    assert wanted & {"torch", "tmol", "pymol-open-source"} == expected
