"""Each kind of file that users bring gives the same protein as a clean one, or a clear error."""

import gzip
import os
import subprocess
import sys
from dataclasses import replace

import gemmi
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepacc_core import DeepaccError, Residue
from deepacc_core.amino_acids import CB
from deepacc_core.atoms import AtomTable, assemble, build_protein, protein_atoms
from deepacc_core.molecule.protein import describe_left_out
from deepacc_core.structure import (
    read_atoms,
    read_protein,
    read_proteins,
    write_atoms,
    write_protein,
)
from deepacc_core.support import limits


def put(line, column, text):
    """Overwrite a line from a column, counted from 1 as the PDB format does."""
    return line.ljust(column - 1)[: column - 1] + text + line[column - 1 + len(text) :]


def each(lines, column, text):
    return [put(line, column, text) for line in lines]


def number(line):
    return int(line[22:26])


def shifted(line, distance):
    return put(line, 31, f"{float(line[30:38]) + distance:8.3f}")


def assert_same(found, expected):
    assert [chain.sequence for chain in found.chains] == [c.sequence for c in expected.chains]
    for own, other in zip(found.chains, expected.chains, strict=True):
        np.testing.assert_array_equal(own.xyz, other.xyz)


@pytest.fixture
def clean(atom_lines, write):
    return read_protein(write(atom_lines(), "clean.pdb"))


@pytest.fixture
def dimer(atom_lines, write):
    return read_protein(write(atom_lines("A") + atom_lines("B"), "dimer.pdb"))


def test_an_old_entry_gives_its_chains_and_lists_the_rest(example_protein):
    assert [len(chain) for chain in example_protein.chains] == [99, 99]
    assert example_protein.chains[0].sequence.startswith("PQITLWQRPLVTIKIGGQLKEALLDTGADD")
    assert example_protein.chains[0].xyz[0, 1].tolist() == pytest.approx([12.941, 39.418, 6.575])
    assert describe_left_out(example_protein.left_out) == (
        "1 ligand, ion or other group (478 200); 80 water"
    )


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.rstrip().encode(),
        lambda text: gzip.compress(text.encode()),
        lambda text: f"REMARK 1.9 Å\n{text}".encode("latin-1"),
        lambda text: f"PFRMAT TS\nTARGET T1\nMODEL  1\nPARENT N/A\n{text}TER\nEND\n".encode(),
        lambda text: f"{text}TER\n#BEGIN_POSE_ENERGIES_TABLE\nlabel fa_atr\nPRO_1 -1.2\n".encode(),
        lambda text: "\n".join(line[:54] for line in text.splitlines()).encode(),
    ],
    ids="crlf cr bom no-newline gzip latin-1 casp rosetta no-occupancy".split(),
)
def test_the_content_decides_and_not_the_name(encode, atom_lines, tmp_path, clean):
    (tmp_path / "T1TS001_1").write_bytes(encode("\n".join(atom_lines()) + "\n"))
    assert_same(read_protein(tmp_path / "T1TS001_1"), clean)


@pytest.mark.parametrize("name", ["a.pdb", "a.cif", "a b.cif.gz", "a.ent.gz"])
def test_written_files_read_back(name, example_path, example_protein, tmp_path):
    write_protein(example_protein, tmp_path / name)
    assert_same(read_protein(tmp_path / name), example_protein)
    write_atoms(read_atoms(example_path), tmp_path / name)
    found = read_protein(tmp_path / name)
    assert (found.residues, found.left_out) == (example_protein.residues, example_protein.left_out)


def test_mmcif_named_outside_ascii(clean, tmp_path):
    write_protein(clean, tmp_path / "named.cif")
    text = (tmp_path / "named.cif").read_text().replace("named", "modèle")
    (tmp_path / "named.cif").write_text(text, "utf-8")
    assert_same(read_protein(tmp_path / "named.cif"), clean)


def test_a_long_chain_id_survives_mmcif_and_is_refused_for_pdb(clean, tmp_path):
    atoms = protein_atoms(clean)
    atoms = replace(atoms, chain=["heavy_chain.1"] * len(atoms))
    write_atoms(atoms, tmp_path / "long.cif")
    assert read_protein(tmp_path / "long.cif").residues[0] == Residue("heavy_chain.1", 1, "", "PRO")
    with pytest.raises(DeepaccError, match=r"write a \.cif"):
        write_atoms(atoms, tmp_path / "long.pdb")


@pytest.mark.parametrize(
    "optional", ["type_symbol", "occupancy", "B_iso_or_equiv", "label_alt_id", "auth_seq_id"]
)
def test_mmcif_without_an_optional_column(optional, clean, tmp_path):
    structure = gemmi.read_structure(str(tmp_path / "clean.pdb"))
    structure.setup_entities()
    for residue in structure[0][0]:
        residue.label_seq = residue.seqid.num
    document = structure.make_mmcif_document()
    document[0].find_loop_item("_atom_site.id").loop.remove_column(f"_atom_site.{optional}")
    document.write_file(str(tmp_path / "lean.cif"))
    assert_same(read_protein(tmp_path / "lean.cif"), clean)


@pytest.mark.parametrize(("occupancy", "shift"), [("0.30", 0), ("0.50", 0), ("0.70", 0.5)])
def test_the_most_occupied_conformer_is_used(occupancy, shift, atom_lines, write, clean):
    lines = []
    for line in atom_lines():
        if number(line) == 5:
            lines.append(put(put(shifted(line, 0.5), 17, "B"), 57, occupancy))
            line = put(put(line, 17, "A"), 57, f"{1 - float(occupancy):.2f}")
        lines.append(line)
    (chain,) = read_protein(write(lines)).chains
    np.testing.assert_allclose(chain.xyz[4], clean.chains[0].xyz[4] + [shift, 0, 0], atol=1e-4)


def test_alternative_residues_are_one_position(atom_lines, write):
    leucine = each(each(atom_lines("A", 5, 5), 17, "A"), 57, "0.40")
    alanine = each(each([shifted(line, 0.1) for line in leucine[:5]], 17, "BALA"), 57, "0.60")
    lines = atom_lines("A", 1, 4) + leucine + alanine + atom_lines("A", 6, 8)
    (chain,) = read_protein(write(lines)).chains
    assert chain.sequence == "PQITAWQR"
    assert np.isnan(chain.xyz[4, CB + 1 :]).all()


@pytest.mark.parametrize(
    "label",
    [
        lambda n: f"{n - 10:4} ",
        lambda n: f"{1:4}{chr(91 - n)}" if n < 5 else f"{n:4} ",
        lambda n: f"{n // 2:4} ",
        lambda n: f"{n % 7:4} ",
        lambda n: f"{100 - n:4} ",
        lambda n: f"{1:4} ",
    ],
    ids="negative insertions doubled wrapping descending constant".split(),
)
def test_numbering_never_reorders_or_merges_residues(label, atom_lines, write, clean):
    found = read_protein(write([put(line, 23, label(number(line))) for line in atom_lines()]))
    assert_same(found, clean)
    assert [f"{r.number:4}{r.insertion:1}" for r in found.residues] == list(
        map(label, range(1, 31))
    )


@pytest.mark.parametrize(
    "renames",
    [
        {"ASP A": "ASH A", "LYS A": "LYN A"},
        {"LYS A": "LYSHA", "PRO A   1": "NPROA   1"},
        {"CD1 ILE": "CD  ILE", "O   ASP A  30": "OT1 ASP A  30"},
        {"THR A  12": "TPO A  12", "ATOM  ": "HETATM"},
    ],
    ids="amber four-letters charmm modified".split(),
)
def test_other_names_for_the_same_amino_acid(renames, atom_lines, write, clean):
    text = "\n".join(atom_lines())
    for old, new in renames.items():
        assert old in text
        text = text.replace(old, new)
    found = read_protein(write([text]))
    assert_same(found, clean)
    assert {residue.chain for residue in found.residues} == {"A"}


def test_selenomethionine_is_methionine(atom_lines, write):
    lines = atom_lines("A", 34, 38)
    selenium = [line.replace(" SD  MET", "SE   MET").replace("MET", "MSE") for line in lines]
    found = read_protein(write(selenium, "mse.pdb"))
    assert_same(found, read_protein(write(lines)))
    assert found.residues[2].name == "MSE"


def test_an_unknown_residue_keeps_its_place_and_a_cofactor_does_not_gain_one(atom_lines, write):
    lines = [line.replace("TRP", "BP5") for line in atom_lines("A", 1, 8)]
    found = read_protein(write(lines + each(atom_lines("B", 50, 50), 18, "SAH A 401")))
    assert [chain.sequence for chain in found.chains] == ["PQITLXQR"]
    assert [entry.residue.name for entry in found.left_out] == ["SAH"]


def renumbered(lines, offset):
    return [put(line, 23, f"{number(line) + offset:4}") for line in lines]


@pytest.mark.parametrize(
    "join",
    [
        lambda a, b: a + b,
        lambda a, b: [*a, "TER", *b],
        lambda a, b: [*a, "TER", *renumbered(b, 30)],
        lambda a, b: each(a, 73, "PROA") + each(b, 73, "PROB"),
        lambda a, b: each(a, 73, "PROA") + each(renumbered(b, 100), 73, "PROB"),
        lambda a, b: [*a, put(shifted(a[-1], 1), 14, "OXT"), *renumbered(b, 30)],
    ],
    ids="numbers-restart ter ter-only segment segment-only terminal-oxygen".split(),
)
def test_chains_with_no_id_are_told_apart(join, atom_lines, write, dimer):
    first, second = (each(atom_lines(chain), 22, " ") for chain in "AB")
    assert_same(read_protein(write(join(first, second))), dimer)


@pytest.mark.parametrize("between", [[], ["TER"]])
def test_an_unresolved_loop_does_not_end_a_chain(between, atom_lines, write):
    found = read_protein(write(atom_lines("A", 1, 30) + between + atom_lines("A", 51, 70)))
    assert [len(chain) for chain in found.chains] == [50]


def test_a_fusion_numbered_out_of_order_is_one_chain(atom_lines, write):
    lines = (
        atom_lines("A", 1, 10) + renumbered(atom_lines("A", 13, 20), 1000) + atom_lines("A", 23, 30)
    )
    assert [len(chain) for chain in read_protein(write(lines)).chains] == [26]


def test_atoms_listed_after_the_chain_join_their_residues(atom_lines, write, clean):
    lines = sorted(atom_lines(), key=lambda line: line[12:16].strip() not in ("N", "CA", "C"))
    found = read_protein(write(lines))
    assert_same(found, clean)
    assert not found.left_out


def test_a_residue_without_backbone_is_listed(atom_lines, write):
    found = read_protein(write([line for line in atom_lines() if "N   LEU A   5" not in line]))
    assert len(found.residues) == 29
    assert describe_left_out(found.left_out) == "1 without N, CA or C (LEU A:5)"


@pytest.mark.parametrize("end", ["ENDMDL", "END"])
def test_each_model_on_request(end, atom_lines, write):
    lines = ["MODEL        1", *atom_lines("A"), end, "MODEL        2", *atom_lines("B", 1, 9), end]
    path = write(lines, "nmr.pdb")
    assert len(read_protein(path).residues) == 30
    assert len(read_protein(path, model=2).residues) == 9
    assert [protein.name for protein in read_proteins(path)] == ["nmr_model1", "nmr_model2"]
    with pytest.raises(DeepaccError, match="no model 3; the file has 2"):
        read_protein(path, model=3)


def test_frames_parted_only_by_end_are_models(atom_lines, write):
    path = write([*atom_lines("A"), "END", *atom_lines("B", 1, 9), "END"])
    assert [len(protein.residues) for protein in read_proteins(path)] == [30, 9]


def test_every_row_of_a_table_can_be_traced(example_path):
    atoms = AtomTable(**read_atoms(example_path).columns())
    protein, residue_of_atom, slot_of_atom = assemble("example", atoms)
    xyz, used = np.concatenate([chain.xyz for chain in protein.chains]), slot_of_atom >= 0
    np.testing.assert_allclose(
        xyz[residue_of_atom[used], slot_of_atom[used]], atoms.xyz[used], 1e-6
    )
    assert ((residue_of_atom < 0) == np.array(atoms.hetero)).all()
    assert {atoms.name[row] for row in np.flatnonzero(~used & (residue_of_atom >= 0))} == {"OXT"}


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda lines: [], "empty"),
        (lambda lines: ["<html>Not found</html>"], "a web page"),
        (lambda lines: ["\0\1\2"], "binary"),
        (
            lambda lines: ["data_x", "loop_", "_atom_site.id", "_atom_site.Cartn_x", "1"],
            "truncated",
        ),
        (lambda lines: [*lines[:-1], lines[-1][:40]], "truncated"),
        (lambda lines: ["HEADER    X", "SEQRES   1 A    1  PRO", *lines], "truncated"),
        (lambda lines: [line for line in lines if " CA " in line], "only Cα"),
        (lambda lines: each(lines, 18, "HOH"), "no protein"),
        (lambda lines: [put(lines[0], 31, "     nan"), *lines[1:]], "N of PRO A:1 .* NaN"),
        (lambda lines: [put(lines[0], 31, "********"), *lines[1:]], "line 1 has no x, y and z"),
        (lambda lines: [put(lines[0], 31, "  1O.000"), *lines[1:]], "line 1 has no x, y and z"),
        (lambda lines: [put(lines[0], 31, lines[9][30:54]), *lines[1:]], "coincident atoms"),
    ],
)
def test_bad_input_is_one_line_that_names_file_and_cause(spoil, cause, atom_lines, write):
    path = write(spoil(atom_lines()))
    with pytest.raises(DeepaccError, match=cause) as caught:
        read_protein(path)
    assert str(caught.value).startswith(str(path))
    assert "\n" not in str(caught.value)


def test_truncated_gzip(example_path, tmp_path):
    (tmp_path / "cut.pdb.gz").write_bytes(gzip.compress(example_path.read_bytes())[:9000])
    with pytest.raises(DeepaccError, match="truncated"):
        read_protein(tmp_path / "cut.pdb.gz")


@pytest.mark.parametrize("suffix", [".pdb", ".cif"])
def test_damage_never_escapes_as_another_exception(suffix, clean, tmp_path):
    path = tmp_path / f"damaged{suffix}"
    write_protein(clean, path)
    whole = path.read_bytes()

    @given(st.integers(0, len(whole)), st.integers(0, 200), st.binary(max_size=4))
    def check(start, length, insert):
        path.write_bytes(whole[:start] + insert + whole[start + length :])
        try:
            assert read_protein(path).residues
        except DeepaccError as error:
            assert str(path) in str(error)

    check()


def test_a_chain_past_the_limit_is_refused(clean):
    one = protein_atoms(clean).take(np.arange(3)).columns()
    count = limits.MAX_CHAIN_RESIDUES + 1
    columns = {name: np.concatenate([column] * count) for name, column in one.items()}
    columns["number"] = np.repeat(np.arange(count), 3)
    with pytest.raises(
        DeepaccError, match="4,001 residues in one chain is past the limit of 4,000"
    ):
        build_protein("long", AtomTable(**columns))


def test_the_limits_admit_an_assembly_of_30000_residues_in_any_chains():
    limits.check_size("assembly", [4000] * 7 + [2000])
    with pytest.raises(DeepaccError, match="residue pairs"):
        limits.check_size("assembly", [4000] * 8)


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space as Linux does")
def test_a_gzip_bomb_is_refused_within_a_memory_cap(tmp_path):
    bomb = tmp_path / "bomb.pdb.gz"
    bomb.write_bytes(gzip.compress(b"REMARK \n" * 2**21) * 512)  # 8 GB of text
    result = subprocess.run(
        ["sh", "-c", 'ulimit -v 1500000; exec "$@"', "sh"]
        + [sys.executable, "-m", "deepacc_core", "predict", bomb],
        capture_output=True,
        text=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )
    assert result.returncode == 1
    assert result.stderr == f"deepacc: {bomb}: past the limit of 256 MB of text in a file\n"
