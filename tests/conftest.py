"""Fixtures that every area's tests share."""

import pytest
from hypothesis import settings

import deepacc_core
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
def run_cli(capsys):
    """Run a `deepacc` command in this process; gives its exit status, output and error output."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
