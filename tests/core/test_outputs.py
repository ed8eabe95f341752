"""No output replaces an input, another output, or a file of another kind."""

import gzip
import os

import pytest

from deepacc_core import DeepaccError, predict
from deepacc_core.support.files import check_outputs, write_text


@pytest.fixture
def pool(atom_lines, write, tmp_path, monkeypatch, fake_predictor):
    """Three structures in the working folder, which must be untouched at the end."""
    monkeypatch.chdir(tmp_path)
    texts = {path: path.read_text() for path in (write(atom_lines(), f"{n}.pdb") for n in "abc")}
    yield
    assert {path: path.read_text() for path in texts} == texts


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("predict --csv a.pdb b.pdb", "another kind"),
        ("rank -o a.pdb b.pdb c.pdb", "another kind"),
        ("rank --casp a.pdb b.pdb c.pdb", "another kind"),
        ("rank --residues a.pdb b.pdb c.pdb", "another kind"),
        ("compare -o a.pdb b.pdb c.pdb", "another kind"),
        ("compare --csv a.pdb b.pdb c.pdb", "another kind"),
        ("predict a.pdb --csv nodir/../a.pdb", "is an input"),
        ("export a.pdb -o nodir/../a.pdb", "is an input"),
        ("refine a.pdb -o nodir/../a.pdb", "is an input"),
        ("rank a.pdb b.pdb -o nodir/../a.pdb", "is an input"),
        ("compare a.pdb b.pdb --csv nodir/../b.pdb", "is an input"),
        ("predict a.pdb -o out --csv out/a.npz", "two outputs"),
        ("compare a.pdb b.pdb -o x --csv nodir/../x", "two outputs"),
        ("predict a.pdb -o out --csv out", "name a file"),
        ("predict a.pdb --csv b.pdb/t.tsv", "not a folder"),
    ],
)
def test_a_command_refuses_before_any_work(command, cause, pool, run_cli, fake_predictor):
    status, _, errors = run_cli(*command.split())
    assert status == 1 and cause in errors
    assert not fake_predictor.calls and sorted(os.listdir()) == ["a.pdb", "b.pdb", "c.pdb"]


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_known_under_any_name(pool, link):
    link("a.pdb", "twin.pdb")
    with pytest.raises(DeepaccError, match="is an input"):
        check_outputs([("twin.pdb", "structure")], ["a.pdb"])


def test_python_callers_are_guarded_too(pool):
    with pytest.raises(DeepaccError, match="another kind"):
        predict("a.pdb").save("b.pdb")
    with pytest.raises(DeepaccError, match="another kind"):
        write_text("b.pdb", "sample,score\n")
    assert sorted(os.listdir()) == ["a.pdb", "b.pdb", "c.pdb"]


@pytest.mark.parametrize(
    ("name", "content", "allowed"),
    [
        ("T1TS1_1", b"PFRMAT TS\nATOM      1  N   PRO", False),
        ("model.txt", b"ATOM      1  N   PRO", False),
        ("packed", gzip.compress(b"data_model\n", mtime=0), False),
        ("target.txt", b">a, b\nMKV\n", False),
        ("notes.md", b"my notes\n", False),
        ("scores", b"sample\tcb-lddt\n", True),
        ("scores.csv", b"half a li", True),
        ("empty.pdb", b"", True),
    ],
)
def test_what_a_table_may_replace(name, content, allowed, tmp_path):
    (tmp_path / name).write_bytes(content)
    if allowed:
        check_outputs([(tmp_path / name, "table")])
    else:
        with pytest.raises(DeepaccError, match="another kind"):
            check_outputs([(tmp_path / name, "table")])


def test_a_plot_goes_with_its_prediction_but_a_users_image_stays(
    pool, run_cli, atom_lines, write, tmp_path
):
    model, plot = write(atom_lines("A")), tmp_path / "model.png"
    run_cli("predict", model, "-o", ".", "--plot")
    run_cli("predict", model, "-o", ".")
    assert plot.exists()
    run_cli("predict", write(atom_lines("B")), "-o", ".")
    assert not plot.exists()
    plot.write_bytes(b"\x89PNG of my own")
    assert "model.png is older" in run_cli("predict", write(atom_lines("A")), "-o", ".")[2]
    assert plot.read_bytes() == b"\x89PNG of my own"
