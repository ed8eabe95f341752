"""Finding the samples and scores in the folders that structure predictors write."""

import json

import numpy as np
import pytest

from deepacc_core.executor.predictor_folders import models_in, sample_name, sample_of

TAG = "rank_001_alphafold2_multimer_v3_model_2_seed_000"


def lay_out(root, files):
    for name, content in files.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
    return root


def listed(folder):
    notes = []
    found = models_in(folder, lambda path: path.suffix in (".cif", ".pdb"), notes.append)
    return [path.relative_to(folder).as_posix() for path in found], " ".join(notes)


def alphafold_job(home, prefixed):
    files = {f"{home}job_model.cif": "# written later\nATOM 1\n"}
    for number in range(3):
        sample = f"seed-7_sample-{number}"
        start = f"{home}{sample}/{f'job_{sample}_' * prefixed}"
        files[f"{start}model.cif"] = f"ATOM {number}\n"
        files[f"{start}summary_confidences.json"] = {"ranking_score": number / 4, "iptm": None}
    return files


@pytest.mark.parametrize("prefixed", [False, True])
def test_alphafold_3_gives_each_sample_once(tmp_path, prefixed):
    found, notes = listed(lay_out(tmp_path, alphafold_job("", prefixed)))
    assert len(found) == 3 and "job_model.cif" in notes
    assert sample_name(tmp_path / found[2]) == "job_" * prefixed + "seed-7_sample-2_model"
    assert sample_of(tmp_path / found[2]).own_scores() == ("AlphaFold 3", 0.5, None)


def test_the_top_model_is_kept_when_its_sample_is_gone(tmp_path):
    files = {name: text for name, text in alphafold_job("", True).items() if "sample-1" not in name}
    assert listed(lay_out(tmp_path, files))[0][0] == "job_model.cif"


def test_a_folder_of_jobs_is_read_whole(tmp_path):
    boltz = "run/boltz_results_x/predictions/x/x_model_0.cif"
    files = alphafold_job("a/", True) | alphafold_job("b/", False) | {boltz: ""}
    found, _ = listed(lay_out(tmp_path, files))
    assert len(found) == 7 and boltz in found


@pytest.mark.parametrize(
    ("model", "scores", "content", "expected"),
    [
        ("f_model_1.cif", "f_summary_confidences_1.json", {"ranking_score": 0.9, "iptm": 0.8},
         ("AlphaFold 3", 0.9, 0.8)),
        ("x_model_0.cif", "confidence_x_model_0.json", {"confidence_score": 0.7, "iptm": 0.6},
         ("Boltz", 0.7, 0.6)),
        ("pred.rank_0.cif", "scores.rank_0.json", {"aggregate_score": 0.5, "iptm": 0.4},
         ("Chai", 0.5, 0.4)),
        (f"j_relaxed_{TAG}.pdb", f"j_scores_{TAG}.json", {"ptm": 1, "iptm": 0.5, "plddt": [9]},
         ("ColabFold", pytest.approx(0.6), 0.5)),
        ("j_unrelaxed_rank_1_model_3.pdb", "j_unrelaxed_rank_1_model_3_scores.json",
         {"ptm": 1, "plddt": [70, 90]}, ("ColabFold", 0.8, None)),
        ("x_model_0.cif", "confidence_x_model_0.json", '{"confidence_sc', ("Boltz", None, None)),
        ("x_model_0.cif", "confidence_x_model_0.json", [1], ("Boltz", None, None)),
    ],
)  # fmt: skip
def test_each_programs_own_scores_are_read(tmp_path, model, scores, content, expected):
    lay_out(tmp_path, {model: "", scores: content})
    assert sample_of(tmp_path / model).own_scores() == expected


def test_chai_trunks_are_read_with_their_arrays(tmp_path):
    names = [f"trunk_{trunk}/pred.model_idx_0.cif" for trunk in range(2)]
    assert listed(lay_out(tmp_path, dict.fromkeys(names, "")))[0] == names
    np.savez(tmp_path / "trunk_1/scores.model_idx_0.npz", aggregate_score=[0.25], iptm=[0.5])
    assert sample_of(tmp_path / names[1]).own_scores() == ("Chai", 0.25, 0.5)


def test_colabfold_twins_know_each_other_and_recycles_are_passed_over(tmp_path):
    relaxed, unrelaxed = (f"j_{state}_{TAG}.pdb" for state in ("relaxed", "unrelaxed"))
    lay_out(tmp_path, dict.fromkeys([relaxed, unrelaxed, f"j_unrelaxed_{TAG}.r1.pdb"], ""))
    assert listed(tmp_path)[0] == [relaxed, unrelaxed]
    assert sample_of(tmp_path / relaxed)[2:] == (True, tmp_path / unrelaxed)
    assert sample_of(tmp_path / unrelaxed)[2:] == (False, tmp_path / relaxed)


def test_other_subfolders_are_mentioned_and_not_read(tmp_path):
    names = "a_model_1.pdb", "templates/hit.cif", "old/pred.model_idx_0.cif"
    (lay_out(tmp_path, dict.fromkeys(names, "")) / "loop").symlink_to(tmp_path)
    found, notes = listed(tmp_path)
    assert found == ["a_model_1.pdb"] and "old (1), templates (1)" in notes
    assert sample_of(tmp_path / found[0]) is None
