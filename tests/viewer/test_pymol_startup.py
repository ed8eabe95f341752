"""PyMOL as users start it: `deepacc view`, the installed plugin, and the real window."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import walkthrough
from inputs import write_map
from matplotlib.image import imread
from virtual_screen import MISSING, virtual_screen

import deepacc_core
from deepacc_plugin.pymol import launch

needs_pymol = pytest.mark.skipif(not find_spec("pymol"), reason="PyMOL is not installed")
needs_screen = pytest.mark.skipif(bool(MISSING), reason=f"needs {', '.join(MISSING)}")
needs_debian = pytest.mark.skipif(
    not Path("/usr/lib/python3/dist-packages/pymol").exists(),
    reason="needs Debian's pymol and python3-matplotlib",
)
WORKER_APART = "DEEPACC_PYTHON" in os.environ
IN_DEBIANS_WINDOW = """
import importlib.util, os, sys, traceback
try:
    import numpy
    from pymol import cmd
    assert not importlib.util.find_spec("torch")
    plugin = sys.modules["pmg_tk.startup.deepacc"].plugin
    workspace = plugin.controller.workspace
    cmd.load("saved.pse")
    assert not workspace.analysis.stale and not plugin.controller.runner.worker.pid
    cmd.load(os.environ["EXAMPLE"], "fresh")
    cmd.align("fresh", "target")
    numpy.save("scores.npy", cmd.deepacc_color("fresh")["fresh"].lddt)
    cmd.deepacc_compare("fresh", "target")
    cmd.deepacc_worst("fresh")
    panel = plugin.dock.widget()
    panel.gestures.select(range(3, 9), zoom=True)
    plugin.viewer.add_structure(cmd.get_pdbstr("fresh"), "pdb", "twin", workspace.current)
    panel.canvas.draw()
    assert panel.isVisible() and panel.selected.sum() == 6
    cmd.deselect()
    cmd.load("example.ccp4", "density")
    cmd.matrix_copy("fresh", "density")
    cmd.translate([0, 2.5, 0], "fresh and chain A and resi 24", camera=0)
    assert cmd.deepacc_validate("fresh", "density").has_density and cmd.deepacc_next()
    assert {"deepacc_density", "deepacc_clashes"} <= set(cmd.get_names())
    cmd.deepacc_compare("fresh", "target")
    cmd.save("debian.pse")
except BaseException:
    traceback.print_exc(file=sys.__stderr__)
    os._exit(1)
os._exit(0)
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "PYMOL_PATH", "PYMOL_DATA", "QT_API"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def run_script(home, text):
    """Run Python in a PyMOL with no window, with the user's plugins."""
    (home / "script.py").write_text(f"import pymol.plugins\npymol.plugins.initialize(-1)\n{text}")
    command = [sys.executable, "-m", "pymol", "-cq", "script.py"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@needs_pymol
@needs_screen
@pytest.mark.shipped_weights
@pytest.mark.skipif(not (find_spec("tmol") or WORKER_APART), reason="refinement needs tmol")
def test_a_walk_through_the_real_window(tmp_path):
    """Right-click to colour, edit, drag on the map, refine, save and reopen."""
    finished = walkthrough.run(tmp_path)
    assert finished.returncode == 0, finished.stderr


@pytest.mark.parametrize(
    "program", [pytest.param(None, marks=needs_pymol), pytest.param("/usr/bin", marks=needs_debian)]
)
def test_view_writes_images_where_there_is_no_display(run_cli, home, monkeypatch, program):
    if program:
        monkeypatch.setattr(launch, "find_spec", lambda name: None)
        monkeypatch.setattr(launch.sysconfig, "get_path", lambda name: program)
    shutil.copy(deepacc_core.EXAMPLE, odd := home / "it's a, b;c")
    assert run_cli("view", odd)[0] == 0
    for kind in ("structure", "map"):
        red, _, blue = np.moveaxis(imread(home / f"{odd.name}_{kind}.png")[..., :3], 2, 0)
        assert (blue > red + 0.2).mean() > 0.003


def test_view_says_so_if_there_is_no_pymol(run_cli, home, monkeypatch):
    monkeypatch.setattr(launch, "find_spec", lambda name: None)
    monkeypatch.setattr(launch.shutil, "which", lambda *_, **__: None)
    status, _, error = run_cli("view")
    assert status == 1 and "no PyMOL is in this environment or on the PATH" in error


def test_view_refuses_a_bad_file_in_one_line(run_cli, home):
    (home / "empty.pdb").touch()
    assert run_cli("view", "empty.pdb") == (1, "", "deepacc: empty.pdb: the file is empty\n")


@needs_pymol
def test_the_plugin_manager_installs_the_zip(run_cli, home):
    assert run_cli("install", "pymol", "--zip", "deepacc.zip")[0] == 0
    output = run_script(
        home,
        "from pymol.plugins import installation, legacysupport\n"
        "import types, os\n"
        "legacysupport.tkMessageBox = types.SimpleNamespace(showinfo=print, askyesno=None)\n"
        "legacysupport.tkMessageBox.showinfo = lambda *text, parent: print(*text)\n"
        "pymol.plugins.get_pmgapp = lambda: -1\n"
        "os.mkdir('plugins')\n"
        "installation.installPluginFromFile('deepacc.zip', 0, os.path.abspath('plugins'))\n"
        "cmd.do('help deepacc_color')\n",
    )
    assert "has been installed." in output and "Colour residues by predicted accuracy" in output


@needs_pymol
def test_install_keeps_the_users_settings_and_a_vanished_environment_is_named(run_cli, home):
    settings = home / ".pymolpluginsrc.py"
    settings.write_text("print('my own settings')")
    for _ in range(2):
        assert run_cli("install", "pymol")[0] == 0
    assert settings.read_text().count("set_startup_path") == 1
    link = home / ".pymol/startup/deepacc/link.json"
    link.write_text(link.read_text().replace('/deepacc_core"', '/gone"'))
    output = run_script(home, "")
    assert "my own settings" in output
    assert f"no longer installed for {sys.executable}. Run `deepacc install pymol`" in output


@needs_debian
@needs_screen
def test_debians_pymol_works_without_torch_and_shares_sessions(run_cli, home, real_stage):
    stage = real_stage
    write_map(home / "example.ccp4")
    stage.open()
    lddt = stage.cmd.deepacc_color()["target"].lddt
    stage.save(home / "saved.pse")
    assert run_cli("install", "pymol")[0] == 0
    (home / "script.py").write_text(IN_DEBIANS_WINDOW)
    with virtual_screen(home) as environment:
        environment = {name: value for name, value in environment.items() if "PYMOL" not in name}
        environment |= {"PATH": f"/usr/bin{os.pathsep}/bin", "EXAMPLE": str(deepacc_core.EXAMPLE)}
        finished = subprocess.run(
            ["/usr/bin/pymol", "-q", "script.py"],
            env=environment, capture_output=True, text=True, timeout=600,
        )  # fmt: skip
    assert finished.returncode == 0, finished.stderr
    assert np.allclose(np.load(home / "scores.npy"), lddt, atol=1e-3)
    stage.reopen(home / "debian.pse")
    assert stage.workspace.current.name == "fresh" and stage.workspace.analysis.truth
