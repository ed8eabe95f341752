"""Build the bundle that `deepacc install chimerax` lays out, and test it in ChimeraX."""

import os
import subprocess
import xml.etree.ElementTree as ElementTree
import zipfile
from pathlib import Path

import numpy as np
import pytest

import deepacc_core
from deepacc_core.structure import write_protein
from deepacc_plugin.resources import resource

HERE = Path(__file__).parent
PYTHON = os.environ.get("DEEPACC_CHIMERAX_PYTHON")
BUILD = """
import logging, sys
from chimerax.bundle_builder import BundleBuilder
BundleBuilder(logging.getLogger(), sys.argv[1]).make_wheel()
"""


def test_the_bundle_has_the_packages_version():
    manifest = ElementTree.parse(resource("bundle_info.xml")).getroot()
    assert manifest.get("version") == deepacc_core.__version__


def test_install_hands_the_folder_to_chimerax_and_reports_its_failure(run_cli, tmp_path):
    chimerax, folder = tmp_path / "chimerax", tmp_path / "a b;c"
    chimerax.write_text('#!/bin/sh\nprintf "%s\\n" "$@" > "$0.arguments"\nexit 70\n')
    chimerax.chmod(0o755)
    status, _, error = run_cli("install", "chimerax", "--executable", chimerax, "--folder", folder)
    command = f'devel install "{folder}"'
    assert status == 1 and command in error
    arguments = (tmp_path / "chimerax.arguments").read_text().splitlines()
    assert arguments == ["--nogui", "--safemode", "--exit", "--cmd", f"{command} exit true"]


def test_install_leaves_a_folder_of_the_users_alone(run_cli, tmp_path):
    (tmp_path / "plugin").write_text("mine")
    status, _, error = run_cli("install", "chimerax", "--folder", tmp_path)
    assert status == 1 and "not empty" in error and (tmp_path / "plugin").read_text() == "mine"


@pytest.mark.skipif(not PYTHON, reason="DEEPACC_CHIMERAX_PYTHON is not set: see docs/chimerax.md")
def test_the_bundle_builds_and_works_in_chimerax(run_cli, tmp_path, example_protein):
    source, home = tmp_path / "source", tmp_path / "home"
    assert run_cli("install", "chimerax", "--executable", "true", "--folder", source)[0] == 0
    built = subprocess.run([PYTHON, "-c", BUILD, source], capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    (wheel,) = (source / "dist").glob("*.whl")
    assert wheel.stat().st_size < 1e6
    zipfile.ZipFile(wheel).extractall(home / "site")

    np.save(tmp_path / "scores.npy", deepacc_core.predict(example_protein).lddt)
    write_protein(example_protein, tmp_path / "protein.cif")
    # The bundle has no example of its own.
    example = home / "site/deepacc_core/examples" / deepacc_core.EXAMPLE.name
    example.parent.mkdir()
    example.symlink_to(deepacc_core.EXAMPLE)
    environment = os.environ | {
        "CHIMERAX_TEST_HOME": str(home),
        "EXPECTED_SCORES": str(tmp_path / "scores.npy"),
        "CHAIN_AS_MMCIF": str(tmp_path / "protein.cif"),
        "PYTHONPATH": os.pathsep.join([str(home / "site"), str(HERE)]),
    }
    environment.pop("QT_API", None)
    names = ("chimerax_checks", "test_both_viewers", "test_findings_and_models", "test_panel")
    files = [HERE / f"{name}.py" for name in names]
    options = [
        "-q",
        "--tb=short",
        "--disable-warnings",
        "--confcutdir",
        HERE,
        "-c",
        os.devnull,
        "-p",
        "no:cacheprovider",
    ]
    tested = subprocess.run(
        [PYTHON, "-m", "pytest", *options, *files],
        cwd=tmp_path, env=environment, capture_output=True, text=True,
    )  # fmt: skip
    assert tested.returncode == 0 and "skipped" not in tested.stdout, tested.stdout + tested.stderr
