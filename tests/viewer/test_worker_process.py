"""The worker process and the pipes to it."""

import io
import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from deepacc_core import refinement
from deepacc_core.atoms import AtomTable
from deepacc_core.structure import read_atoms
from deepacc_core.worker import client, messages
from deepacc_core.worker.client import Worker
from deepacc_core.worker.warming import Warming

DTYPES = st.sampled_from(["<f2", ">f4", "<i8", "?", "<U3"])


def outcome(worker, job, arguments):
    worker.submit(job, arguments)
    while True:
        if (reply := worker.reply(0.05)) and "progress" not in reply:
            return reply


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout[:1] not in ("", "Z")


@pytest.fixture
def worker():
    made = Worker(sys.executable, "The cure.")
    yield made
    made.stop()


@pytest.fixture(scope="module")
def comparison(example_path):
    """A job that needs no torch."""
    structure = {"name": "1hpv", "atoms": read_atoms(example_path).to_arrays()}
    return "compare", {"model": structure, "reference": structure}


@given(st.lists(arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0))), st.text())
def test_a_message_arrives_as_it_was_sent(sent, text):
    stream = io.BytesIO()
    messages.write(stream, {"text": text, "nested": [{"array": each.T} for each in sent]})
    stream.seek(0)
    received = messages.read(stream)
    assert received["text"] == text and not stream.read()
    for entry, array in zip(received["nested"], sent, strict=True):
        np.testing.assert_array_equal(entry["array"], array.T, strict=True)


def test_python_objects_are_neither_sent_nor_received():
    with pytest.raises(TypeError):
        messages.write(io.BytesIO(), {"array": np.array([print], object)})
    stream = io.BytesIO()
    messages.write(stream, {"array": np.zeros(1)})
    with pytest.raises(ValueError):
        messages.read(io.BytesIO(stream.getvalue().replace(b"<f8", b"|O8")))


def test_one_process_serves_many_jobs_and_outlives_an_error(worker, comparison):
    assert outcome(worker, *comparison)["result"]["lddt"].min() == 1
    pid, (job, arguments) = worker.pid, comparison
    atoms = AtomTable.from_arrays(arguments["model"]["atoms"])
    waters = {"name": "wet", "atoms": atoms.take(np.array(atoms.residue_name) == "HOH").to_arrays()}
    assert outcome(worker, job, arguments | {"model": waters}) == {"error": "wet: no protein"}
    assert "result" in outcome(worker, *comparison) and worker.pid == pid


def test_a_missing_interpreter_is_named_with_the_cure(tmp_path, comparison):
    python = str(tmp_path / "gone" / "python")
    error = outcome(Worker(python, "The cure."), *comparison)["error"]
    assert python in error and error.endswith("The cure.")


def test_an_interpreter_without_deepacc_is_named_with_its_complaint(tmp_path, comparison):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    python = str(tmp_path / "bin" / "python")
    error = outcome(Worker(python, "The cure."), *comparison)["error"]
    assert python in error and "No module named 'deepacc_core'" in error and "The cure." in error


def test_a_killed_worker_is_reported_and_replaced(worker, comparison):
    worker.submit(*comparison)
    os.kill(worker.pid, signal.SIGKILL)
    while "error" not in (reply := worker.reply(0.05) or {}):
        assert "result" not in reply
    assert sys.executable in reply["error"] and "signal 9" in reply["error"]
    assert "result" in outcome(worker, *comparison)


def test_a_plugin_of_another_version_is_told_to_reinstall(worker, comparison, monkeypatch):
    monkeypatch.setattr(client, "__version__", "0.0.1")
    assert "deepacc install" in outcome(worker, *comparison)["error"]


def test_modules_in_the_users_folder_are_not_imported(worker, comparison, tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("raise SystemExit('imported from the folder')")
    monkeypatch.chdir(tmp_path)
    assert "result" in outcome(worker, *comparison)


def test_the_worker_ends_with_a_viewer_that_is_killed():
    script = (
        "import sys, time; from deepacc_core.worker.client import Worker\n"
        "worker = Worker(sys.executable, ''); worker.submit('score', {})\n"
        "while 'error' not in (worker.reply(1) or {}): pass\n"
        "print(worker.pid, flush=True); time.sleep(600)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as viewer:
        pid = int(viewer.stdout.readline())
        assert is_running(pid)
        viewer.kill()
    deadline = time.monotonic() + 60
    while is_running(pid):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_an_interrupted_job_gives_up_and_the_process_goes_on(worker, comparison):
    worker.submit(*comparison)
    worker.interrupt()
    while not (reply := worker.reply(0.05)) or "progress" in reply:
        pass
    pid = worker.pid
    assert reply == {"interrupted": True}
    assert "result" in outcome(worker, *comparison) and worker.pid == pid


def test_warming_up_pauses_for_a_job_and_a_refinement_waits_for_its_end(monkeypatch):
    reached, steps = threading.Event(), []

    def warm_up(progress):
        reached.set()
        progress(0.5, "Compiling")
        steps.append("compiled")

    monkeypatch.setitem(vars(refinement), "warm_up", warm_up)
    warming = Warming()
    warming.start()
    assert reached.wait(60) and not steps
    warming.finish(lambda *report: None)
    assert steps == ["compiled"]
