"""`predict` from Python and from the command line, with the shipped weights."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation

from deepacc_core import Prediction, compare, known_answer, predict
from deepacc_core.atoms import build_protein
from deepacc_core.cli import check
from deepacc_core.plots import draw_prediction
from deepacc_core.structure import read_atoms

DEEPACC = [sys.executable, "-m", "deepacc_core"]
seeds = st.integers(0, 2**32 - 1)


@pytest.fixture(scope="module")
def atoms(example_path):
    whole = read_atoms(example_path)
    return whole.take(np.array(whole.number) <= np.where(np.array(whole.chain) == "A", 40, 25))


@pytest.fixture(scope="module")
def baseline(atoms):
    return predict(build_protein("baseline", atoms))


def assert_unchanged(atoms, baseline, order=(0, 1), tolerance=0):
    found = predict(build_protein("changed", atoms))
    for chain, index in zip(found.chains, order, strict=True):
        np.testing.assert_allclose(chain.lddt, baseline.chains[index].lddt, atol=tolerance)
        np.testing.assert_allclose(chain.estogram, baseline.chains[index].estogram, atol=tolerance)


@settings(max_examples=5)
@given(seeds)
def test_rigid_motion_changes_nothing(atoms, baseline, seed):
    motion = np.eye(4)
    motion[:3] = np.c_[Rotation.random(random_state=seed).as_matrix(), [seed % 500] * 3]
    xyz = atoms.xyz @ motion[:3, :3].T + motion[:3, 3]
    crystal = atoms.crystal._replace(motion=motion)
    assert_unchanged(replace(atoms, xyz=xyz, crystal=crystal), baseline, tolerance=0.005)


@settings(max_examples=5)
@given(st.integers(-999, 5000), st.sampled_from([1, 2, 10, -1]))
def test_renumbering_changes_nothing(atoms, baseline, offset, step):
    assert_unchanged(replace(atoms, number=np.array(atoms.number) * step + offset), baseline)


def test_chain_order_changes_nothing(atoms, baseline):
    swapped = atoms.take(np.argsort(np.array(atoms.chain) == "A", kind="stable"))
    # Sums over both chains come in another order, and the maps are float16.
    assert_unchanged(swapped, baseline, order=(1, 0), tolerance=0.001)


@settings(max_examples=5)
@given(seeds)
def test_hydrogens_water_and_b_factors_change_nothing(atoms, baseline, seed):
    random = np.random.default_rng(seed)
    nitrogens = atoms.take(np.array(atoms.name) == "N")
    count = len(nitrogens)
    hydrogens = replace(
        nitrogens, name=["H"] * count, xyz=nitrogens.xyz + random.random((count, 3))
    )
    waters = replace(hydrogens, name=["O"] * count, residue_name=["HOH"] * count)
    parts = [table.columns() for table in (atoms, hydrogens, waters)]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    columns["b_factor"] = random.uniform(0, 100, len(columns["name"]))
    assert_unchanged(replace(atoms, **columns), baseline)


@settings(max_examples=10)
@given(st.sets(st.integers(1, 40), min_size=1), st.booleans())
def test_any_fragments_give_symmetric_distributions(atoms, numbers, backbone_only):
    wanted = np.isin(atoms.name, ["N", "CA", "C"]) | (not backbone_only)
    fragments = atoms.take(np.isin(atoms.number, list(numbers)) & wanted)
    for chain in predict(build_protein("fragments", fragments)).chains:
        assert ((chain.lddt >= 0) & (chain.lddt <= 1)).all()
        np.testing.assert_allclose(chain.estogram.sum(0, float), 1, atol=2e-3)
        np.testing.assert_array_equal(chain.estogram, chain.estogram.transpose(0, 2, 1))
        np.testing.assert_array_equal(chain.mask, chain.mask.T)


def test_a_residue_with_no_neighbour_spoils_no_mean(atoms):
    far = atoms.xyz + 300 * (np.array(atoms.number) == 20)[:, None]
    assert 0 < predict(build_protein("far", replace(atoms, xyz=far))).global_lddt < 1


def test_progress_rises_to_one_and_can_cancel(atoms):
    protein, fractions = build_protein("dimer", atoms), []
    predict(protein, progress=lambda fraction, _: fractions.append(fraction))
    assert fractions == sorted(fractions) and fractions[-1] == 1
    with pytest.raises(ZeroDivisionError):
        predict(protein, progress=lambda fraction, _: 1 / (fraction < 0.5))


def test_the_plot_shows_both_maps_with_residue_numbers(atoms, baseline):
    protein, figure = build_protein("dimer", atoms), Figure()
    draw_prediction(figure, baseline, compare(protein, protein))
    expected, true = (axes.images[0] for axes in figure.axes[:2])
    apart = ~np.eye(len(baseline.lddt), dtype=bool)
    shown = expected.get_array().filled(np.nan)
    np.testing.assert_allclose(shown[apart], baseline.expected_error()[apart], atol=0.02)
    assert not shown.diagonal().any()
    assert true.get_array().max() == 0
    assert figure.axes[0].xaxis.get_major_formatter()(42) == "B:3"
    red, _, blue, _ = expected.to_rgba(5.0)
    assert red > blue


def test_one_chain_is_a_drop_in_for_deepaccnet(run_cli, atom_lines, write, example_path, tmp_path):
    model, out = write(atom_lines(), "=cmd; 'a' $x$.pdb"), tmp_path / "out"
    status, *_ = run_cli("predict", model, "-o", out, "--csv", out / "t.csv", "--plot")
    arrays = np.load(out / f"{model.stem}.npz")
    assert status == 0
    assert [(arrays[name].shape, arrays[name].dtype) for name in ("lddt", "estogram", "mask")] == [
        (shape, np.float16) for shape in [(30,), (15, 30, 30), (30, 30)]
    ]
    np.testing.assert_allclose(arrays["lddt"], predict(model).lddt, atol=1e-3)
    mean = arrays["lddt"].mean(dtype=float)
    assert (out / "t.csv").read_text() == f"sample\tcb-lddt\n'{model.stem}\t{mean:.4f}\n"
    assert (out / f"{model.stem}.png").read_bytes().startswith(b"\x89PNG")
    assert ", true 1.000" in run_cli("predict", model, "--reference", example_path)[1]


def test_ctrl_c_leaves_whole_results_and_the_batch_resumes(run_cli, atom_lines, write, tmp_path):
    for index in range(30):
        write(atom_lines("A", 1, 70 + index), f"in/{index}.pdb")
    arguments = ["predict", tmp_path / "in", "-o", tmp_path / "out"]
    with subprocess.Popen(
        [*DEEPACC, *arguments, "-j", "2"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A test run in the background ignores Ctrl-C, and its children would too.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not any(tmp_path.glob("out/[0-9]*.npz")):
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGINT)
        assert process.stderr.read() == "deepacc: interrupted\n"
    finished = [Prediction.load(path) for path in (tmp_path / "out").iterdir()]
    status, out, _ = run_cli(*arguments, "-j", "1")
    assert (process.returncode, status) == (130, 0)
    assert out.count("earlier run") == len(finished) < out.count("\n") == 30


def test_check_passes_and_lists_the_parts(run_cli, monkeypatch):
    parts = check.Part("text", "json", "import json", ""), check.Part("x", "absent_", "", "get it")
    monkeypatch.setattr(check, "OPTIONAL_PARTS", parts)
    status, out, _ = run_cli("check")
    assert status == 0, out
    assert "json is installed" in out and "absent_ is not installed: get it" in out


def test_check_fails_on_plausible_wrong_scores_and_names_a_broken_part(run_cli, monkeypatch):
    answer = known_answer.answer
    monkeypatch.setattr(known_answer, "answer", lambda model: answer(model) * 0.95)
    monkeypatch.setattr(check, "OPTIONAL_PARTS", [check.Part("text", "json", "import absent_", "")])
    status, out, err = run_cli("check")
    assert status == 1 and "FAILED" in out and "do not trust" in err
    assert "json is BROKEN: ModuleNotFoundError" in out
