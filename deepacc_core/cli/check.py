"""Test this installation on a known answer, and list which parts it has."""

from __future__ import annotations

import argparse
import subprocess
import sys
from importlib.util import find_spec
from typing import NamedTuple

from ..errors import DeepaccError, describe_error
from ..network.registry import DEFAULT_MODEL, SHIPPED_MODELS
from ..support.version import __version__


class Part(NamedTuple):
    purpose: str
    package: str
    statement: str  # loads enough of the package to show that it works
    cure: str


def _extra(name: str, systems: str = "") -> str:
    return f"install deepacc's '{name}' extra" + (f", which needs {systems}" if systems else "")


_VIEWER = "a PyMOL on the PATH, or one after `deepacc install pymol`, does as well"
OPTIONAL_PARTS = (
    Part("training, a GPU", "torch", "import torch", "conda-forge has it for Intel Macs"),
    Part("deepacc view", "pymol", "import pymol", _VIEWER),
    Part("the panel", "PyQt5", "import PyQt5.QtWidgets", _VIEWER),
    Part("refinement", "tmol", "import tmol", _extra("refine", "Linux or Apple silicon")),
    Part("--engine pyrosetta", "pyrosetta", "import pyrosetta", "it needs a Rosetta licence"),
    Part("--model language", "transformers", "import transformers", _extra("language")),
    Part("--scheduler", "distributed", "import distributed", _extra("dask")),
    Part(".bcif and .gro", "biotite", "import biotite.structure", "pip install biotite"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        choices=SHIPPED_MODELS,
        default=DEFAULT_MODEL,
        help="the model to test; language downloads ESM-2 on first use",
    )


def run(args: argparse.Namespace) -> int:
    print(f"deepacc {__version__} in {sys.executable}", flush=True)
    sound, verdict = _known_answer(args.model)
    print(f"{'known answer':20}{verdict}", flush=True)
    broken = []
    for part in OPTIONAL_PARTS:
        state = "installed"
        if find_spec(part.package) is None:
            state = f"not installed: {part.cure}"
        elif cause := _import_failure(part):
            state = f"BROKEN: {cause}"
            broken.append(part.package)
        print(f"{part.purpose:20}{part.package} is {state}", flush=True)
    if not sound:
        raise DeepaccError(
            "do not trust this installation's scores; reinstall it in a new environment"
        )
    if broken:
        raise DeepaccError(f"prediction works, but {' and '.join(broken)} cannot be loaded")
    return 0


def _known_answer(model: str) -> tuple[bool, str]:
    try:
        from ..known_answer import TOLERANCE, deviation

        difference = deviation(model)
    except Exception as error:  # a broken library can raise anything
        return False, f"FAILED: {describe_error(error)}"
    sound = difference <= TOLERANCE
    detail = f"{model} model, largest difference {difference:.3f}, allowed {TOLERANCE}"
    return sound, f"{'passed' if sound else 'FAILED'} ({detail})"


def _import_failure(part: Part) -> str:
    """Why a package does not load. Tried in another process, because a broken one may crash."""
    command = [sys.executable, "-P", "-c", part.statement]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode == 0:
        return ""
    return result.stderr.strip().rpartition("\n")[2] or f"exit status {result.returncode}"
