"""What a protein keeps of its surroundings."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepacc_core import read_protein
from deepacc_core.atoms import AtomTable, build_protein
from deepacc_core.molecule.elements import element_of
from deepacc_core.molecule.environment import LIGAND, METAL, NUCLEIC_ACID, Crystal
from deepacc_core.molecule.fingerprint import fingerprint
from deepacc_core.molecule.neighbours import close_pairs
from deepacc_core.structure import read_atoms, write_protein


def hetero(name, residue, number, x, altloc=" ", occupancy=1.0, chain="A"):
    labels = f"{name:^4}{altloc}{residue:>3} {chain}{number:4}"
    return f"HETATM    1 {labels}    {x:8.3f}  60.000  60.000{occupancy:6.2f}  0.00"


def test_the_example_keeps_its_inhibitor_and_cell_but_no_water(example_protein):
    environment = example_protein.environment
    assert {residue.name for residue in environment.residues} == {"478"}
    assert environment.xyz.shape == (35, 3) and set(environment.elements) == {"C", "N", "O", "S"}
    assert environment.experimental and environment.crystal.space_group == "P 61"
    assert example_protein.chains[0].b_factors.shape == (99,)


def test_kinds_and_what_is_passed_over(atom_lines, write):
    others = [
        hetero("CA", "CA", 101, 0),
        hetero("FE", "HEM", 102, 5),
        hetero("NA", "HEM", 102, 7),
        hetero("H1", "HEM", 102, 8),
        hetero("O", "HOH", 103, 12),
        hetero("N", "DUM", 104, 15),
        hetero("P", "DA", 1, 20, chain="D"),
        *(
            hetero(name, "5CM", 2, 25 + x, chain="D")
            for x, name in enumerate(["C1'", "C4'", "O3'"])
        ),
        hetero("CA", "ALA", 31, 35),
    ]
    found = read_protein(write(atom_lines() + others)).environment
    assert found.elements.tolist() == ["CA", "FE", "N", "P", "C", "C", "O", "C"]
    assert found.kinds.tolist() == [METAL, METAL, LIGAND, *[NUCLEIC_ACID] * 4, LIGAND]
    assert found.crystal is None and not found.experimental


def test_only_the_major_conformer_is_kept_within_and_between_ligands(atom_lines, write):
    others = [
        hetero("C1", "LIG", 101, 0, "A", 0.3),
        hetero("C1", "LIG", 101, 5, "B", 0.7),
        hetero("C1", "ONE", 102, 10, "A", 0.4),
        hetero("C2", "ONE", 102, 14, "A", 0.4),
        hetero("C1", "TWO", 103, 11, "B", 0.6),
        hetero("C1", "FAR", 104, 30, "B", 0.2),
    ]
    lines = [line[:16] + "C" + line[17:] if "CB  PRO" in line else line for line in atom_lines()]
    protein = read_protein(write(lines + others))
    assert protein.environment.xyz[:, 0].tolist() == [5, 11, 30]
    assert protein.environment.altlocs.tolist() == ["B"] * 3
    assert protein.chains[0].take([0]).altlocs.tolist() == [[""] * 4 + ["C"] + [""] * 9]


@pytest.mark.parametrize("suffix", ["pdb", "cif"])
def test_a_modified_residue_and_a_ligand_survive_writing(atom_lines, write, tmp_path, suffix):
    lines = [line.replace("THR A   4", "TPO A   4") for line in atom_lines("A", 1, 4)]
    lines += [hetero("P", "TPO", 4, 9), *atom_lines("A", 5, 9), hetero("ZN", "ZN", 10, 20)]
    cell = "CRYST1   63.400   63.400   83.800  90.00  90.00 120.00 P 61"
    protein = read_protein(write([cell, *lines]))
    assert protein.environment.names == ("P", "ZN") and protein.sequence[3] == "T"
    write_protein(protein, tmp_path / f"again.{suffix}", protein.chains[0].b_factors)
    assert fingerprint(read_protein(tmp_path / f"again.{suffix}")) == fingerprint(protein)


def test_a_table_crosses_to_another_process_whole(example_path):
    atoms = read_atoms(example_path)
    atoms = replace(atoms, crystal=atoms.crystal._replace(motion=np.eye(4)))
    arrays = atoms.to_arrays()
    assert all(array.dtype != object for array in arrays.values())
    again = AtomTable.from_arrays(arrays)
    assert again.seqres == atoms.seqres and len(atoms.seqres["A"]) == 99
    assert fingerprint(build_protein("a", again)) == fingerprint(build_protein("b", atoms))


@pytest.mark.parametrize("cell", [(1, 1, 1, 90, 90, 90), (0,) * 6, (50, 50, 50, 0, 0, 0)])
def test_a_placeholder_is_no_cell(example_path, cell):
    atoms = replace(read_atoms(example_path), crystal=Crystal(cell, "P 1"), experimental=None)
    environment = build_protein("a", atoms).environment
    assert environment.crystal is None and not environment.experimental


@pytest.mark.parametrize(
    ("residue", "name", "given", "element"),
    [
        ("CLA", "CLA", "C", "CL"),
        ("SOD", "SOD", "S", "NA"),
        ("Na+", "Na+", "", "NA"),
        ("ZN2", "ZN", "", "ZN"),
        ("CLA", "MG", "", "MG"),
        ("CLA", "CAA", "", "C"),
        ("ALA", "CA", "Ca", "C"),
        ("MSE", "SE", "", "SE"),
        ("LIG", "CL1", "", "CL"),
        ("LIG", "1HB", "", "H"),
        ("LIG", "EP1", "X", ""),
        ("MMC", "HG", "Hg", "HG"),
    ],
)
def test_elements(residue, name, given, element):
    assert element_of(residue, name, given) == element


@given(st.integers(0, 2**32 - 1), st.integers(0, 60), st.floats(0.5, 30))
def test_close_pairs_are_those_that_brute_force_finds(seed, count, distance):
    random = np.random.default_rng(seed)
    first, second = random.uniform(-20, 20, (count, 3)), random.uniform(-15, 30, (80, 3))
    apart = np.linalg.norm(first[:, None] - second, axis=2)
    rows, columns, found = close_pairs(first, second, distance)
    assert sorted(np.c_[rows, columns].tolist()) == np.argwhere(apart < distance).tolist()
    np.testing.assert_allclose(found, apart[rows, columns])
