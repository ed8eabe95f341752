"""Prediction files, atomic writing and the naming of inputs."""

import errno
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepacc_core import ChainPrediction, DeepaccError, Prediction, Protein
from deepacc_core.executor.inputs import collect_inputs
from deepacc_core.prediction import Maps
from deepacc_core.prediction import npz as prediction_file
from deepacc_core.structure import read_protein
from deepacc_core.support.files import atomic_path, stem, write_text


def invented(protein):
    """Random numbers in a prediction's shapes."""
    random = np.random.default_rng(0)
    chains = []
    for chain in protein.chains:
        size = len(chain)
        estogram = random.dirichlet(np.ones(15), (size, size)).transpose(2, 0, 1).astype(np.float16)
        lddt = random.random(size).astype(np.float16).astype(np.float32)
        mask = random.random((size, size)).astype(np.float16)
        chains.append(ChainPrediction(chain.residues, lddt, Maps((estogram, mask))))
    return Prediction("invented", tuple(chains), protein.left_out)


def test_a_prediction_reads_back(example_protein, tmp_path):
    saved = invented(example_protein)
    saved.save(tmp_path / "no suffix")
    loaded = Prediction.load(tmp_path / "no suffix", example_protein)
    assert (loaded.model, loaded.residues, loaded.left_out) == (
        "invented",
        saved.residues,
        saved.left_out,
    )
    np.testing.assert_array_equal(loaded.lddt, saved.lddt)
    np.testing.assert_array_equal(loaded.chains[1].estogram, saved.chains[1].estogram)
    np.testing.assert_array_equal(loaded.chains[1].mask, saved.chains[1].mask)


def test_a_file_of_format_1_still_opens(tmp_path):
    columns = {"chain": ["A"], "number": [7], "insertion": ["B"], "name": ["GLY"]}
    np.savez(
        tmp_path / "old.npz",
        format_version=1,
        model="standard",
        lddt=[0.5],
        estogram=np.eye(15)[9].reshape(15, 1, 1),
        mask=[[1]],
        chain_lengths=[1],
        left_out_reason=[],
        **{f"residue_{name}": values for name, values in columns.items()},
        **{f"left_out_{name}": [] for name in columns},
    )
    loaded = Prediction.load(tmp_path / "old.npz")
    assert (loaded.residues[0].label, loaded.expected_error()[0, 0]) == ("A:7B", 1.5)


def test_derived_maps(example_protein):
    prediction = invented(example_protein)
    errors, chain = prediction.expected_error(), prediction.chains[1]
    assert np.isnan(errors[:99, 99:]).all()
    np.testing.assert_array_equal(errors[99:, 99:], chain.expected_error())
    np.testing.assert_allclose(chain.confidence(), chain.estogram[6:9].sum(0, float), atol=1e-6)


@pytest.mark.parametrize("length", [15, 30])
@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 2, 0)])
def test_deepaccnet_files_open_in_either_axis_order(length, axes, atom_lines, write, tmp_path):
    protein = read_protein(write(atom_lines("A", 11, 10 + length)))
    (chain,) = invented(protein).chains
    path = tmp_path / "theirs.npz"
    np.savez_compressed(
        path, lddt=chain.lddt, estogram=chain.estogram.transpose(axes), mask=chain.mask
    )
    loaded = Prediction.load(path, protein)
    assert loaded.residues == protein.residues
    np.testing.assert_array_equal(loaded.chains[0].estogram, chain.estogram)
    with pytest.raises(DeepaccError, match=f"has {length} residues but short has 9"):
        Prediction.load(path, read_protein(write(atom_lines("A", 1, 9), "short.pdb")))


def test_a_prediction_for_another_sequence_is_refused(atom_lines, write, tmp_path):
    invented(read_protein(write(atom_lines("A", 1, 9)))).save(tmp_path / "a.npz")
    with pytest.raises(DeepaccError, match="prediction has PRO where model has GLN A:2"):
        Prediction.load(tmp_path / "a.npz", read_protein(write(atom_lines("A", 2, 10))))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_loading_runs_no_code(tmp_path):
    trap = Trap(tmp_path / "ran")
    np.savez(tmp_path / "array.npz", lddt=np.array([trap]))
    (tmp_path / "pickle.npz").write_bytes(pickle.dumps(trap))
    for name in ("array.npz", "pickle.npz"):
        with pytest.raises(DeepaccError, match=name):
            Prediction.load(tmp_path / name)
    assert not trap.path.exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 3}, "needs a newer deepacc"),
        ({"lddt": np.full(99, np.nan)}, "not a list of scores"),
        ({"mask": np.zeros((3, 3))}, "do not fit 99 residues"),
        ({"chain_lengths": [5]}, "differ in length"),
    ],
)
def test_a_faulty_file_is_refused(change, cause, example_protein, tmp_path):
    prediction = invented(Protein("one", example_protein.chains[:1]))
    np.savez(tmp_path / "a.npz", **prediction_file.to_arrays(prediction) | change)
    with pytest.raises(DeepaccError, match=cause):
        Prediction.load(tmp_path / "a.npz")


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "Disk full")])
def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(failure, tmp_path):
    write_text(tmp_path / "result", "earlier")
    with pytest.raises(type(failure)), atomic_path(tmp_path / "result") as temporary:
        temporary.write_text("half")
        raise failure
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_replacing_a_private_file_keeps_it_private(tmp_path):
    (tmp_path / "result").touch(0o600)
    write_text(tmp_path / "result", "new")
    assert (tmp_path / "result").stat().st_mode & 0o777 == 0o600


def test_stems():
    names = ["a.pdb.gz", "tag1.relaxed.al.pdb", "B.CIF", "T1TS001_1", "model.3"]
    assert list(map(stem, names)) == ["a", "tag1.relaxed.al", "B", "T1TS001_1", "model.3"]


def test_folders_give_their_structures_and_namesakes_are_told_apart(atom_lines, write, tmp_path):
    for name in [
        "one/a.pdb",
        "one/a.cif",
        "one/m.pdb",
        "one/T1TS1_1",
        "one/.hidden.pdb",
        "two/m.pdb",
    ]:
        write(atom_lines("A", 1, 2), name)
    write(["not a structure"], "one/notes.txt")
    found = collect_inputs([tmp_path / "one", tmp_path / "two", tmp_path / "two/../two/m.pdb"])
    assert [item.name for item in found] == ["T1TS1_1", "a.cif", "a.pdb", "one_m", "two_m"]


CONFUSING_PARTS = ["/", "/x/", "/X/", "/x/x/"], ["a", "A", "x_a", "a_1"], ["", ".pdb", ".cif"]


@given(st.sets(st.tuples(*map(st.sampled_from, CONFUSING_PARTS)).map("".join)))
def test_no_two_inputs_share_a_name(paths):
    assert len({item.name.lower() for item in collect_inputs(paths)}) == len(paths)


def test_writing_to_a_redirected_stream_keeps_the_log(tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    with log.open("a") as stream:
        write_text(f"/dev/fd/{stream.fileno()}", "table\n")
    assert log.read_text() == "earlier\ntable\n"
