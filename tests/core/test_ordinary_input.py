"""Other formats, and the ways in which simulations and other programs save a structure."""

import bz2
import lzma
from dataclasses import replace

import biotite.structure.io as biotite_io
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepacc_core import DeepaccError, read_protein
from deepacc_core.atoms import build_protein
from deepacc_core.executor.inputs import collect_inputs
from deepacc_core.molecule.environment import Crystal
from deepacc_core.molecule.fingerprint import fingerprint, fingerprint_mismatch
from deepacc_core.structure import read_atoms, read_structure, write_atoms

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def clean(atom_lines, write):
    return write(atom_lines(), "clean.pdb")


def assert_same(path, clean, tolerance=1e-5):
    found, expected = read_protein(path), read_protein(clean)
    assert found.sequence == expected.sequence and len(found.chains) == len(expected.chains)
    np.testing.assert_allclose(found.xyz, expected.xyz, atol=tolerance)
    return found


def frames(*models):
    return [line for lines in models for line in ("MODEL", *lines, "ENDMDL")]


@pytest.mark.parametrize(("suffix", "compress"), [("bz2", bz2.compress), ("xz", lzma.compress)])
def test_compressed_files(clean, tmp_path, suffix, compress):
    (path := tmp_path / f"a.pdb.{suffix}").write_bytes(compress(clean.read_bytes()))
    assert assert_same(path, clean).name == "a"
    write_atoms(read_atoms(clean), path)
    assert path.read_bytes()[:2] == compress(b"")[:2]
    assert_same(path, clean)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(DeepaccError, match="damaged compressed"):
        read_protein(path)


@pytest.mark.parametrize(("suffix", "name"), [("bcif", "BinaryCIF"), ("gro", "GROMACS")])
def test_binary_cif_and_gro(clean, tmp_path, suffix, name):
    biotite_io.save_structure(path := tmp_path / f"a.{suffix}", biotite_io.load_structure(clean))
    assert_same(path, clean, 0.0051)
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(DeepaccError, match=f"truncated.*{name}"):
        read_protein(path)


@pytest.mark.parametrize("chain", ["", "A "])
@pytest.mark.parametrize("name", ["a.pqr", "no_suffix"])
def test_pqr_with_fields_parted_by_spaces(clean, atom_lines, write, chain, name):
    lines = [
        f"ATOM {line[6:20]} {chain}{line[22:26]} {' '.join(line[30:54].split())} -0.2500 1.5000"
        for line in atom_lines()
    ]
    assert not assert_same(write(lines, name), clean).chains[0].b_factors.any()


@pytest.mark.parametrize(
    ("start", "name"),
    [
        (b"T\0\0\0CORD", "DCD trajectory"),
        (b"\0\0\x07\xcb", "XTC"),
        (b"\xde\0\x20\xabmmtfVersion", "MMTF"),
        (b"@<TRIPOS>MOLECULE\n", "MOL2"),
        (b">target\nMKV\n", "FASTA"),
        (b"PK\x03\x04\0", "zip"),
    ],
)
def test_other_formats_are_refused_by_name(start, name, tmp_path):
    (tmp_path / "file").write_bytes(start)
    with pytest.raises(DeepaccError, match=name):
        read_protein(tmp_path / "file")


@pytest.mark.parametrize("chain_id", ["A1", "Axp", "heavy"])
def test_a_long_chain_id_that_shifts_its_line(clean, atom_lines, write, chain_id):
    lines = [line[:21] + chain_id + line[22:] for line in atom_lines()]
    assert assert_same(write(lines), clean).residues[0].chain == chain_id


def test_names_in_mixed_case(clean, atom_lines, write):
    lines = [line[:12] + line[12:20].title() + line[20:] for line in atom_lines()]
    assert assert_same(write(lines), clean).residues == read_protein(clean).residues


def test_charmm_ions_and_lipids_keep_their_names_and_get_their_elements(
    atom_lines, write, run_cli, fake_predictor, tmp_path
):
    names = [("SOD", "SOD"), ("CLA", "CLA"), ("OH2", "TIP3"), ("P", "POPC")]
    others = [
        f"ATOM    999  {name:4}{residue:4}{number:5}    {9.0 * number:8.3f}  70.000  70.000"
        for number, (name, residue) in enumerate(names, 1)
    ]
    assert run_cli("export", write(atom_lines() + others), "-o", tmp_path / "e.pdb")[0] == 0
    written = (tmp_path / "e.pdb").read_text().splitlines()[-5:-1]
    assert [line[17:21].strip() for line in written] == [residue for _, residue in names]
    assert [line[76:78].strip() for line in written] == ["NA", "CL", "O", "P"]


BOXES = [(80, 80, 80, 90, 90, 90), (90, 90, 90, 60, 60, 90)]


@pytest.fixture(scope="module")
def dimer(example_path):
    return replace(read_atoms(example_path), crystal=None, experimental=None)


@given(st.sampled_from(BOXES), st.integers(0, 2**32 - 1), st.sampled_from(["atom", "chain"]))
def test_a_structure_wrapped_into_its_box_is_made_whole(dimer, cell, seed, unit):
    box = Crystal(cell, "P 1")
    fractions = dimer.xyz @ np.linalg.inv(box.axes) + np.random.default_rng(seed).random(3)
    shifts = np.floor(fractions)
    if unit == "chain":
        shifts = np.outer(np.array(dimer.chain) == "B", [1, 0, -1])
    wrapped = replace(dimer, xyz=(fractions - shifts) @ box.axes, crystal=box)
    found, whole = (fingerprint(build_protein("a", atoms)) for atoms in (wrapped, dimer))
    assert not fingerprint_mismatch(found, whole)


def test_chains_that_lie_apart_in_a_box_stay_where_they_are(dimer):
    xyz = dimer.xyz + np.outer(np.array(dimer.chain) == "B", [110, 0, 0])
    apart = replace(dimer, xyz=xyz, crystal=Crystal((200, 200, 200, 90, 90, 90), "P 1"))
    expected = build_protein("a", replace(apart, crystal=None)).xyz
    np.testing.assert_array_equal(build_protein("a", apart).xyz, expected)


@pytest.mark.parametrize("damage", ["     nan", "********"])
def test_one_bad_frame_costs_only_itself(
    damage, atom_lines, write, run_cli, fake_predictor, tmp_path
):
    good, bad = atom_lines(), atom_lines()
    bad[9] = bad[9][:30] + damage + bad[9][38:]
    path = write(frames(good, bad, good))
    status, _, errors = run_cli("predict", path, "--all-models", "--csv", tmp_path / "t.tsv")
    assert status == 1 and "model.pdb, model 2:" in errors
    assert (tmp_path / "t.tsv").read_text().split()[2::2] == ["model_model1", "model_model3"]


def test_export_says_which_model_it_took(atom_lines, write, run_cli, fake_predictor, tmp_path):
    path, output = write(frames(atom_lines("A"), atom_lines("B"))), tmp_path / "a.pdb"
    assert "took model 1 of 2" in run_cli("export", path, "-o", output)[2]
    assert "took" not in run_cli("export", path, "-o", output, "--frame", 2)[2]
    assert read_protein(output).residues[0].chain == "B"


def test_an_assembly_file_is_one_structure(atom_lines, write):
    copy = [line[:21] + "A" + line[22:] for line in atom_lines("B")]
    path = write(frames(atom_lines("A"), copy), "entry.pdb1")
    assert len(read_structure(path)) == 1
    assert [chain.residues[0].chain for chain in read_protein(path).chains] == ["A", "A2"]


def test_patterns_are_expanded_and_unread_files_counted(atom_lines, write, tmp_path):
    for name in ("a.pdb", "b[1].pdb", "deep/c.pdb"):
        write(atom_lines("A", 1, 2), name)
    for name in ("a.dcd", "b.dcd", "notes.txt"):
        write(["something"], name)

    def names(path, report=print):
        return [item.name for item in collect_inputs([tmp_path / path], report)]

    assert (names("*.pdb"), names("b[1].pdb")) == (["a", "b[1]"], ["b[1]"])
    assert names("**/c.p?b") == ["c"]
    with pytest.raises(DeepaccError, match="no file matches"):
        names("*.cif")
    reports = []
    assert names(".", reports.append) == ["a", "b[1]"]
    assert "deep (1)" in reports[0] and reports[1].endswith("3 of 5 files not read: 2 .dcd, 1 .txt")
