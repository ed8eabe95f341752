"""Small structures cut from the example entry, as lines of PDB text."""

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
