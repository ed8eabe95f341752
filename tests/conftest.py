"""Fixtures that every area's tests share."""

import sys

import pytest
from fake_network import FakeNetwork
from hypothesis import settings

import deepacc_core
from deepacc_core import scoring
from deepacc_core.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def example_path():
    """1HPV: two chains of 99 residues, an inhibitor and 80 waters."""
    return deepacc_core.EXAMPLE


@pytest.fixture(scope="session")
def example_protein(example_path):
    return deepacc_core.read_protein(example_path)


@pytest.fixture
def fake_predictor():
    """Put a `FakeNetwork` in the place of scoring.py's predictions, in this process alone."""
    fake = FakeNetwork()
    names = "predict", "predict_near", "rescore"
    swaps = [(name, getattr(scoring, name), getattr(fake, name)) for name in names]
    for name, real, stand_in in swaps:
        _rebind(name, real, stand_in)
    yield fake
    for name, real, stand_in in swaps:
        _rebind(name, stand_in, real)


def _rebind(name, old, new):
    """Modules hold their own references, even those first imported during a test."""
    for module in list(sys.modules.values()):
        if getattr(module, "__dict__", {}).get(name) is old:
            setattr(module, name, new)


@pytest.fixture
def run_cli(capsys):
    """Run a `deepacc` command in this process; gives its exit status, output and error output."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
