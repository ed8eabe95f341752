"""What `deepacc predict` prints, writes and resumes, with a stand-in for the network."""

import json

import numpy as np
import pytest

from deepacc_core import DeepaccError, Prediction, predict, read_protein
from deepacc_core.prediction import npz

pytestmark = pytest.mark.usefixtures("fake_predictor")


def test_what_is_left_out_is_said_and_stored(run_cli, example_path, tmp_path):
    _, out, err = run_cli("predict", example_path, "-o", tmp_path)
    assert out.startswith("1hpv: 198 residues") and "(478 200); 80 water" in err
    assert len(Prediction.load(tmp_path / "1hpv.npz").left_out) == 81


@pytest.mark.parametrize("workers", [1, 2])
def test_one_bad_file_is_reported_and_the_rest_finish(
    workers, run_cli, atom_lines, write, tmp_path
):
    for name, lines in {
        "a/m.pdb": atom_lines("A"),
        "a/bad.pdb": [],
        "b/m.pdb": atom_lines("B"),
    }.items():
        write(lines, name)
    out = tmp_path / "out"
    options = "-o", out, "--csv", out / "t.csv", "-j", workers, "--scores-only"
    status, _, err = run_cli("predict", tmp_path / "a", tmp_path / "b", *options)
    assert status == 1 and "bad.pdb: the file is empty" in err and "1 of 3 files failed" in err
    assert (out / "t.csv").read_text().split()[::2] == ["sample", "a_m", "b_m"]
    arrays = np.load(out / "b_m.npz")
    assert arrays["residue_chain"][0] == "B" and "estogram" not in arrays


def test_a_result_is_reused_only_for_the_same_work(
    run_cli, atom_lines, write, tmp_path, monkeypatch
):
    def reused(*options):
        status, out, _ = run_cli("predict", tmp_path / "model.pdb", "-o", tmp_path, *options)
        assert status == 0
        return "earlier run" in out

    write(atom_lines("A"))
    assert [reused("--scores-only"), reused("--scores-only"), reused(), reused()] == [0, 1, 0, 1]
    assert not reused("--force")
    assert [reused("--alone"), reused("--alone"), reused("--with-confidence"), reused()] == [
        0,
        1,
        0,
        0,
    ]
    write([*atom_lines("A"), "HETATM  999 ZN    ZN A 200      10.000  30.000  10.000"])
    assert not reused()
    write(atom_lines("B"))
    assert not reused()
    (tmp_path / "model.npz").write_bytes(b"damaged")
    assert not reused()
    monkeypatch.setattr("deepacc_core.executor.resuming.__version__", "next")
    assert not reused()


def test_a_later_run_does_not_replace_a_namesake(run_cli, atom_lines, write, tmp_path):
    run_cli("predict", write(atom_lines("A"), "a/m.pdb"), "-o", tmp_path)
    status, _, err = run_cli("predict", write(atom_lines("B"), "b/m.pdb"), "-o", tmp_path)
    assert status == 1 and "holds the result for another file" in err
    assert Prediction.load(tmp_path / "m.npz").residues[0].chain == "A"


def test_each_model_is_scored_on_request(run_cli, atom_lines, write, tmp_path):
    path = write(["MODEL 1", *atom_lines("A"), "ENDMDL", "MODEL 2", *atom_lines("B"), "ENDMDL"])
    assert "scored model 1 of 2" in run_cli("predict", path)[2]
    run_cli("predict", path, "--all-models", "-o", tmp_path)
    assert Prediction.load(tmp_path / "model_model2.npz").residues == read_protein(path, 2).residues


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.pdb"], "No such file"),
        (["empty"], "no PDB or mmCIF files"),
        (["model.pdb", "--csv", "model.pdb"], "is an input"),
        (["model.pdb", "-o", "model.pdb"], "-o names a folder"),
        (["model.pdb", "--plot"], "add -o"),
        (["model.pdb", "other.pdb", "--model", "standrad"], "no model named 'standrad'"),
    ],
)
def test_misuse_is_one_line(arguments, cause, run_cli, atom_lines, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    text = write(atom_lines()).read_text()
    status, _, err = run_cli("predict", *arguments)
    assert status == 1 and cause in err and err.count("\n") == 1
    assert (tmp_path / "model.pdb").read_text() == text


def test_chains_and_interfaces_are_printed_and_tabled(run_cli, example_path, tmp_path):
    expected = predict(example_path)
    arguments = (
        "predict",
        example_path,
        "-o",
        tmp_path,
        "--scores-only",
        "--csv",
        tmp_path / "t.tsv",
    )
    first, again = (run_cli(*arguments)[1] for _ in range(2))
    assert again.replace(" (from an earlier run)", "") == first != again
    assert first.splitlines()[0].endswith(f"interface lDDT {expected.interface_lddt:.3f}")
    assert first.splitlines()[1].startswith("  chains: A 0.")
    assert first.splitlines()[2] == f"  interfaces: A-B {expected.interfaces[0].lddt:.3f}"
    header, row = map(str.split, (tmp_path / "t.tsv").read_text().splitlines())
    assert (header[2], row[2]) == ("interface-lddt", f"{expected.interface_lddt:.4f}")
    assert np.load(tmp_path / "1hpv.npz")["interface_lddt"] == pytest.approx(
        expected.interface_lddt
    )
    assert "interface" not in run_cli("predict", example_path, "--alone")[1]


def test_maps_are_drawn_only_to_be_written(run_cli, example_path, fake_predictor, tmp_path):
    run_cli("predict", example_path)
    run_cli("predict", example_path, "-o", tmp_path, "--scores-only")
    for options in ([], ["--prediction", tmp_path / "1hpv.npz"]):
        assert run_cli("export", example_path, "-o", tmp_path / "a.csv", *options)[0] == 0
    assert fake_predictor.maps_drawn == 0
    run_cli("predict", example_path, "-o", tmp_path)
    assert fake_predictor.maps_drawn == 3


def test_interfaces_past_the_size_limit_keep_their_scores(example_path, tmp_path, monkeypatch):
    monkeypatch.setattr(npz, "MAX_PAIRS", 2 * 99**2 + 100)
    (saved := predict(example_path)).save(tmp_path / "a.npz")
    loaded = Prediction.load(tmp_path / "a.npz")
    assert loaded.interfaces[0].lddt == pytest.approx(saved.interfaces[0].lddt)
    assert loaded.chains[1].maps.drawn and not saved.interfaces[0].maps.drawn
    assert "past the size limit" in loaded.notes[0]
    with pytest.raises(DeepaccError, match="not stored"):
        loaded.interfaces[0].expected_error()


def test_a_predictors_samples_come_with_its_own_scores(run_cli, atom_lines, write, tmp_path):
    for number in range(2):
        folder = f"job/seed-1_sample-{number}"
        write(atom_lines("A", 1, 20 + number), f"{folder}/model.cif")
        scores = {"ranking_score": 0.8 - number / 10, "iptm": 0.5}
        write([json.dumps(scores)], f"{folder}/summary_confidences.json")
    assert run_cli("predict", tmp_path / "job", "--csv", tmp_path / "t.tsv")[0] == 0
    header, *rows = (line.split("\t") for line in (tmp_path / "t.tsv").read_text().splitlines())
    assert header[2:] == ["program", "program-score", "program-iptm"]
    assert [row[2:] for row in rows] == [["AlphaFold 3", s, "0.5000"] for s in ("0.8000", "0.7000")]


def test_a_models_output_does_not_take_another_inputs_name(run_cli, atom_lines, write, tmp_path):
    several = write(["MODEL 1", *atom_lines("A"), "MODEL 2", *atom_lines("B")], "a.pdb")
    namesake = write(atom_lines("A", 1, 9), "a_model2.pdb")
    status, _, errors = run_cli(
        "predict", namesake, several, "--all-models", "--force", "-o", tmp_path
    )
    assert status == 1 and "another input's name" in errors
    assert len(Prediction.load(tmp_path / "a_model2.npz").lddt) == 9
