"""The result is the input with the moved atoms changed."""

import gzip
from dataclasses import replace

import gemmi
import numpy as np
import pytest
from refinement_cases import crystal_atoms, hairpin, rows_of, with_atom
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from deepacc_core.amino_acids import ALPHABET, ATOM_NAMES, CA, C
from deepacc_core.atoms import build_protein
from deepacc_core.mechanics.chemistry import SG
from deepacc_core.refinement.draft import Draft
from deepacc_core.refinement.gaps import find_gaps
from deepacc_core.refinement.output.files import write_edit
from deepacc_core.refinement.output.hydrogens import residue_hydrogens
from deepacc_core.refinement.source import Source
from deepacc_core.refinement.tables import tables
from deepacc_core.structure import read_atoms, read_structure, write_atoms, write_structure

FULL = build_protein("", hairpin())
HYDROGEN_COUNTS = dict(
    zip(ALPHABET, [5, 5, 4, 6, 9, 3, 7, 11, 13, 11, 9, 6, 7, 8, 13, 5, 7, 9, 10, 9], strict=True)
)


def row(atoms, number, name):
    return int(rows_of(atoms, number, name=name).argmax())


def filled(structure):
    """The edit that gives part of the hairpin all of it back."""
    source = Source(structure)
    draft = Draft.of(source.protein, find_gaps(source.protein, FULL.sequence, ends=True))
    return source.edit(draft.with_xyz(FULL.xyz))


def with_hydrogens(atoms):
    for index, (residue, code) in enumerate(zip(FULL.residues, FULL.sequence, strict=True)):
        found = residue_hydrogens(code, FULL.xyz[index], FULL.xyz[index - 1, C] if index else None)
        for name, xyz in found.items():
            last = np.flatnonzero(rows_of(atoms, residue.number))[-1]
            atoms = with_atom(atoms, last, last + 1, name=name, element="H", xyz=xyz)
    return atoms


@pytest.mark.parametrize("code", ALPHABET)
def test_each_residue_gets_its_hydrogens_clear_of_each_other(code):
    library = tables().rotamers
    xyz = library.rotamers[library.first_rotamer[ALPHABET.index(code)]]
    found = residue_hydrogens(code, xyz, xyz[0] + [-0.6, 0.5, -1.1])
    assert len(found) == HYDROGEN_COUNTS[code]
    points = np.array(list(found.values()))
    heavy = np.sort(cdist(points, xyz[: len(ATOM_NAMES[code])]))
    assert heavy[:, 0] == pytest.approx(1.1, abs=0.25)
    assert heavy[:, 1].min() > 1.8
    assert np.sort(cdist(points, points))[:, 1].min() > 1.55


def test_a_moved_residue_carries_its_oxt_and_hydrogens_and_sheds_conformers():
    atoms = with_hydrogens(hairpin())
    for number in (10, 24):
        at = row(atoms, number, "CB")
        atoms = with_atom(atoms, at, at + 1, altloc="B", occupancy=0.3, xyz=atoms.xyz[at] + 0.2)
    oxt = 2 * atoms.xyz[row(atoms, 24, "C")] - atoms.xyz[row(atoms, 24, "O")]
    atoms = with_atom(atoms, row(atoms, 24, "O"), name="OXT", xyz=oxt)
    source, turn = Source(atoms), Rotation.from_rotvec([0.3, 0.2, 0.1]).as_matrix()
    result = source.edit(
        Draft.of(source.protein).with_xyz(FULL.xyz[5:] @ turn, slice(5, None))
    ).atoms
    assert len(result) == len(atoms) - 1
    kept = atoms.take(~(rows_of(atoms, 24) & (np.array(atoms.altloc) == "B")))
    assert (result.name, result.altloc) == (kept.name, kept.altloc)
    moved, still = rows_of(kept, 15, 24), rows_of(kept, 9, 13)
    assert result.xyz[moved] == pytest.approx(kept.xyz[moved] @ turn, abs=1e-3)
    assert np.array_equal(result.xyz[still], kept.xyz[still])


@pytest.mark.parametrize("hydrogens", [False, True])
@pytest.mark.parametrize("suffix", [".pdb", ".cif"])
@pytest.mark.parametrize("cut", [(15, 18), (9, 11), (23, 24)])
def test_built_residues_join_the_file_with_hydrogens_if_it_has_them(
    tmp_path, cut, suffix, hydrogens
):
    atoms = with_hydrogens(hairpin()) if hydrogens else hairpin()
    source, output = tmp_path / f"in{suffix}", tmp_path / f"out{suffix}"
    tip = rows_of(atoms, 21) & np.isin(atoms.name, ["OE1", "OE2"])
    write_atoms(atoms.take(~rows_of(atoms, *cut) & ~tip), source)
    edit = filled(source)
    write_edit(edit, source, output)
    for result in (edit.atoms, read_atoms(output)):
        assert (result.name, result.number) == (atoms.name, atoms.number)
        assert (result.residue_name, result.element) == (atoms.residue_name, atoms.element)
        assert result.xyz == pytest.approx(atoms.xyz, abs=2e-3)


def test_the_stub_of_a_residue_gives_way_to_the_built_one():
    atoms = hairpin()
    edit = filled(atoms.take(~rows_of(atoms, 15, 18) | rows_of(atoms, 15, name="N")))
    assert (edit.atoms.name, edit.atoms.number) == (atoms.name, atoms.number)


def test_a_ter_that_marked_the_gap_goes(tmp_path):
    atoms = hairpin().take(~rows_of(hairpin(), 15, 18))
    write_atoms(replace(atoms, part=np.array(atoms.number) // 16), source := tmp_path / "in.pdb")
    write_edit(filled(source), source, output := tmp_path / "out.pdb")
    assert (source.read_text().count("\nTER"), output.read_text().count("\nTER")) == (2, 1)


def nudged(source):
    source = Source(source)
    return source.edit(
        Draft.of(source.protein).with_xyz(source.protein.xyz[20:22] + 0.25, slice(20, 22))
    )


@pytest.fixture
def rich(example_path):
    """Two identical models, with the header, links and anisotropic B-factors."""
    structure = read_structure(example_path)
    for found in structure[0].all():
        found.atom.aniso = gemmi.SMat33f(0.2, 0.3, 0.4, 0, 0, 0)
    structure.add_model(structure[0])
    structure.renumber_models()
    return structure


@pytest.mark.parametrize("suffix", [".pdb", ".cif"])
def test_only_the_moved_atoms_lines_change(tmp_path, rich, suffix):
    source, output = tmp_path / f"in{suffix}", tmp_path / f"out{suffix}.gz"
    write_structure(rich, source)
    own = "REMARK 999 mine\n" if suffix == ".pdb" else "_my_own.category 'is kept'\n"
    source.write_text(source.read_text() + own)
    write_edit(nudged(source), source, output)
    old, new = (
        source.read_text().splitlines(),
        gzip.decompress(output.read_bytes()).decode().splitlines(),
    )
    old, new = ([line.split() for line in lines if line.strip("# ")] for lines in (old, new))
    changed = [after for before, after in zip(old, new, strict=True) if before != after]
    assert len(changed) == rows_of(crystal_atoms(), 21, 22).sum()
    assert {words[0] for words in changed} == {"ATOM"}
    assert np.array_equal(read_atoms(output, 2).xyz, read_atoms(source, 2).xyz)


@pytest.mark.parametrize(("given", "wanted"), [(".pdb", ".cif"), (".cif", ".pdb")])
def test_another_format_keeps_the_cell_the_models_and_anisotropy(tmp_path, rich, given, wanted):
    source, output = tmp_path / f"in{given}", tmp_path / f"out{wanted}"
    write_structure(rich, source)
    write_edit(nudged(source), source, output)
    found = read_structure(output)
    assert (found.cell.parameters, len(found)) == (rich.cell.parameters, 2)
    assert found[0][0][0][0].aniso.nonzero()
    moves = Source(output).protein.xyz[:, CA] - Source(source).protein.xyz[:, CA]
    assert np.flatnonzero(np.abs(moves).max(1) > 0.01).tolist() == [20, 21]


def test_cysteines_that_are_joined_lose_their_thiol_hydrogens():
    atoms, pair = with_hydrogens(hairpin()), (11, 21)
    for number in pair:
        own, names = rows_of(atoms, number), np.array(atoms.name)
        atoms = replace(atoms, residue_name=np.where(own, "CYS", atoms.residue_name).tolist())
        atoms = atoms.take(~own | np.isin(names, ["N", "CA", "C", "O", "CB", "H", "HA"]))
        at = row(atoms, number, "CB")
        outward = atoms.xyz[at] - atoms.xyz[row(atoms, number, "C")]
        for name, reach in (("HG", 1.2), ("SG", 0.7)):
            xyz = atoms.xyz[at] + reach * outward
            atoms = with_atom(atoms, at, at + 1, name=name, element=name[0], xyz=xyz)
    source = Source(atoms)
    xyz, (first, second) = source.protein.xyz, np.subtract(pair, 9)
    xyz[first, SG] = xyz[second, SG] + [2.05, 0, 0]
    result = source.edit(Draft.of(source.protein).with_xyz(xyz)).atoms
    for number in pair:
        names = set(np.array(result.name)[rows_of(result, number)])
        assert {"SG", "HB2", "HA"} <= names
        assert "HG" not in names
