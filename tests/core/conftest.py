"""Small structures cut from the example entry, as lines of PDB text."""

from dataclasses import replace

import numpy as np
import pytest


@pytest.fixture(scope="session")
def atom_lines(example_path):
    """`atom_lines("A", 1, 20)`: those residues' ATOM records, without the columns after B."""
    lines = [line[:66] for line in example_path.read_text().splitlines() if line.startswith("ATOM")]

    def cut(chain="A", first=1, last=30):
        return [line for line in lines if line[21] == chain and first <= int(line[22:26]) <= last]

    return cut


@pytest.fixture
def write(tmp_path):
    """Write lines to a file in the test's folder and give its path."""

    def write_lines(lines, name="model.pdb"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(lines) + "\n")
        return path

    return write_lines


@pytest.fixture(scope="session")
def moved():
    """`moved(protein, function)`: the protein with all its coordinates passed through it."""

    def move(protein, function):
        def mapped(part):
            return replace(part, xyz=function(part.xyz.astype(float)).astype(np.float32))

        chains = tuple(map(mapped, protein.chains))
        return replace(protein, chains=chains, environment=mapped(protein.environment))

    return move
