"""A small crystal structure to spoil, and maps calculated from it."""

import gemmi
import numpy as np
import pytest

from deepacc_core import scoring
from deepacc_core.validation.subject import Subject

RESOLUTION = 2.2


@pytest.fixture(scope="session")
def sound(example_protein):
    return Subject(example_protein)


@pytest.fixture
def no_network(fake_predictor, monkeypatch):
    """Every residue scores 0.95, and the backbone prefers no amino acid."""
    fake_predictor.scores = lambda protein, alone=False: np.full(len(protein.sequence), 0.95, "f4")
    monkeypatch.setattr(
        scoring, "sequence_log_odds", lambda protein: np.zeros((len(protein.sequence), 20)), False
    )
    return fake_predictor


@pytest.fixture(scope="session")
def coefficients(example_path):
    """The example's structure factors, by gemmi: an (n, 5) of H, K, L, amplitude and phase."""
    structure = gemmi.read_pdb(str(example_path), max_line_length=72)
    for each in structure[0].all():
        each.atom.element = gemmi.Element(each.atom.name[0])
    calculator = gemmi.DensityCalculatorX()
    calculator.d_min = RESOLUTION
    calculator.grid.setup_from(structure)
    calculator.put_model_density_on_grid(structure[0])
    data = gemmi.transform_map_to_f_phi(calculator.grid, True).prepare_asu_data(dmin=RESOLUTION)
    values = data.value_array
    return np.column_stack([data.miller_array, np.abs(values), np.degrees(np.angle(values))])


@pytest.fixture(scope="session")
def write_mtz(coefficients, example_protein, tmp_path_factory):
    """Write the coefficients under any two labels and types; gives the path."""
    crystal = example_protein.environment.crystal

    def write(labels=("FWT", "PHWT"), types="FP", rows=coefficients, cell=crystal.cell):
        mtz = gemmi.Mtz(with_base=True)
        mtz.spacegroup = gemmi.SpaceGroup(crystal.space_group)
        mtz.add_dataset("calculated")
        mtz.set_cell_for_all(gemmi.UnitCell(*cell))
        for label, kind in zip(labels, types, strict=True):
            mtz.add_column(label, kind)
        mtz.set_data(rows.astype(np.float32))
        path = tmp_path_factory.mktemp("maps") / "data.mtz"
        mtz.write_to_file(str(path))
        return path

    return write


@pytest.fixture(scope="session")
def mtz_path(write_mtz):
    return write_mtz()


@pytest.fixture(scope="session")
def matched(example_protein, mtz_path):
    from deepacc_core.validation.matching import match_density

    return match_density(example_protein, mtz_path)
