import os
import socket
from functools import partial
from itertools import count, islice

import executor_tasks as tasks
import pytest

from deepacc_core import DeepaccError
from deepacc_core.executor import open_executor


@pytest.fixture(scope="module")
def scheduler():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def executor(request):
    address = request.getfixturevalue("scheduler") if request.param == "dask" else None
    with open_executor(1 if request.param == "here" else 2, address) as opened:
        yield opened


@pytest.mark.parametrize("executor", ["here", "local", "dask"], indirect=True)
def test_values_keep_their_order_and_an_error_stops_no_other_task(executor):
    assert executor.map(tasks.reciprocal, range(1, 9)) == [1 / n for n in range(1, 9)]
    outcomes = sorted(executor.outcomes(tasks.reciprocal, [1, 0, 4]))
    assert [outcome.value for outcome in outcomes] == [1, None, 0.25]
    assert isinstance(outcomes[1].error, ZeroDivisionError)
    with pytest.raises(ZeroDivisionError):
        executor.map(tasks.reciprocal, [0])


@pytest.mark.parametrize("executor", ["local", "dask"], indirect=True)
def test_a_killed_worker_loses_no_task(executor, tmp_path):
    assert executor.map(partial(tasks.die_once, tmp_path), range(8)) == list(range(8))
    assert (tmp_path / "died").exists()


def test_predict_runs_on_a_cluster(scheduler, run_cli, atom_lines, write, tmp_path, monkeypatch):
    write(atom_lines())
    monkeypatch.chdir(tmp_path)
    status, out, _ = run_cli("predict", "model.pdb", "-o", "out", "--scheduler", scheduler)
    assert status == 0 and out.startswith("model: 30 residues")
    assert (tmp_path / "out/model.npz").exists()


def test_a_task_that_always_kills_its_worker_fails_alone():
    with open_executor(2) as executor:
        outcomes = sorted(executor.outcomes(tasks.die_on_zero, [1, 0, 2]))
    assert [outcome.value for outcome in outcomes] == [1, None, 2]
    assert "died 3 times" in str(outcomes[1].error)


def test_only_so_many_workers_share_the_card(tmp_path, monkeypatch):
    monkeypatch.setenv("DEEPACC_DEVICE", "cuda")
    monkeypatch.setattr("deepacc_core.executor.local.WORKERS_ON_A_CARD", 2)
    with open_executor(3) as executor:
        devices = executor.map(partial(tasks.device_setting, tmp_path, 3), range(3))
    assert sorted(devices) == ["cpu", "cuda", "cuda"]


def test_items_are_drawn_only_as_needed():
    items = count(1)
    with open_executor(2) as executor:
        assert len(list(islice(executor.outcomes(tasks.reciprocal, items), 5))) == 5
    assert next(items) < 12


def test_local_workers_stay_warm_open_no_port_and_end_with_the_executor():
    psutil = pytest.importorskip("psutil")
    with open_executor(2) as executor:
        workers = set(executor.map(tasks.process_id, range(20)))
        assert len(workers) <= 2 and os.getpid() not in workers
        assert not any(psutil.Process(pid).net_connections() for pid in workers)
        workers.add(next(executor.outcomes(tasks.sleep, [600, 0])).value)
    assert not any(map(psutil.pid_exists, workers))


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("deepacc_core.executor.cluster.CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(DeepaccError, match=f"no Dask scheduler answers at {address}"):
            open_executor(scheduler=address)
