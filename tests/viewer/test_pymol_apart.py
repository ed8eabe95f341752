"""Where PyMOL has a Python of its own, its tests run there, with the worker in this one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PYTHON = os.environ.get("DEEPACC_PYMOL_PYTHON")
NAMES = "both_viewers", "findings_and_models", "panel", "pymol_adapter", "pymol_startup"


@pytest.mark.skipif(not PYTHON, reason="DEEPACC_PYMOL_PYTHON is not set: ./quickstart sets it")
def test_pymols_tests_pass_in_its_own_python():
    tests = [HERE / f"test_{name}.py" for name in NAMES]
    tests.append(f"{HERE.parent}/export/test_exports.py::test_pymol_finds_scores_as_b_factors")
    tested = subprocess.run(
        [PYTHON, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", *tests],
        env=os.environ | {"DEEPACC_PYTHON": sys.executable}, capture_output=True, text=True,
    )  # fmt: skip
    assert tested.returncode == 0, tested.stdout + tested.stderr
    skips = [line for line in tested.stdout.splitlines() if line.startswith("SKIPPED")]
    assert not [line for line in skips if "pymol'" in line or "PyMOL" in line or "PyQt" in line]
