import os
import signal
from dataclasses import replace

import numpy as np
import pytest
import torch
from refinement_cases import TINY, crumpled, crystal_atoms, hairpin, made_up_prediction, rows_of

from deepacc_core import DeepaccError, Prediction, predict, refine
from deepacc_core.atoms import build_protein
from deepacc_core.executor import InProcess, open_executor
from deepacc_core.refinement import efforts, protocol
from deepacc_core.refinement.context import Context
from deepacc_core.refinement.engines import Schedule
from deepacc_core.refinement.faults import find_faults
from deepacc_core.refinement.site import nearest_distances
from deepacc_core.refinement.whole_structure import WholeStructure
from deepacc_core.structure import read_atoms, write_atoms

pytest.importorskip("deepacc_core.refinement.tmol_engine", exc_type=ImportError)

LOOP = "A:15-18"
SEARCH = replace(TINY, rounds=5, parents=1, children=1, recombined=1, partners=1)
SEARCH = replace(SEARCH, samples=8, candidates=1, schedule=Schedule(4, 12, 2))


def small_start():
    """The turn is crumpled, among the residues that it lies on."""
    atoms = crystal_atoms()
    return crumpled(atoms.take(rows_of(atoms, 9, 24) | rows_of(atoms, 61, 68)), 15, 18)


class Recording(InProcess):
    def __init__(self):
        self.moves, self.members = [], []

    def _submit(self, function, item):
        future = super()._submit(function, item)
        self.moves.append(type(item[0]).__name__)
        self.members.append(future.result())
        return future


@pytest.fixture(scope="module")
def one_thread():
    """Sums depend on the number of threads, and dynamics magnifies the difference."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def search(one_thread):
    executor, reports = Recording(), []
    result = refine(
        small_start(), LOOP, effort=SEARCH, executor=executor, progress=lambda *r: reports.append(r)
    )
    return result, executor, reports


def test_the_command_mends_a_loop_and_keeps_all_else(run_cli, tmp_path, monkeypatch):
    monkeypatch.setitem(efforts.EFFORTS, "thorough", TINY)
    source, output = tmp_path / "in.pdb", tmp_path / "out.cif"
    write_atoms(crumpled(crystal_atoms(), 15, 18), source)
    status, printed, _ = run_cli(
        "refine", source, "-o", output, "--select", LOOP, "--effort", "thorough", "-j", 1
    )
    assert status == 0
    assert printed.startswith("Predicted lDDT")
    assert sorted(tmp_path.iterdir()) == [source, output]

    start, result = read_atoms(source), read_atoms(output)
    for column in ("chain", "number", "residue_name", "name", "b_factor"):
        assert getattr(result, column) == getattr(start, column)
    moved = (np.abs(result.xyz - start.xyz) > 2e-3).any(1)
    side_chains = rows_of(start, 1, 99) & ~np.isin(start.name, ["N", "CA", "C", "O", "CB"])
    assert not moved[~rows_of(start, 13, 20) & ~side_chains].any()
    assert moved[rows_of(start, 15, 18)].all()
    others = start.xyz[~rows_of(start, 1, 99)]
    assert nearest_distances(result.xyz[moved], others, 9).min() > 2.4
    site = WholeStructure(result).site(0, None)
    faults = find_faults(site, build_protein("", result).chains[0].xyz)
    assert (faults.broken.sum(), faults.clashes) == (0, 0)


def test_a_search_diversifies_recombines_in_the_fifth_round_and_averages(search):
    assert search[1].moves == ["Rebuild"] * 6 + ["Recombine", "Regularise"]


def test_the_scores_are_those_of_the_structures(search):
    result = search[0]
    assert result.improved
    assert result.before.lddt == pytest.approx(predict(build_protein("", small_start())).lddt)
    assert result.after.lddt == pytest.approx(predict(build_protein("", result.atoms)).lddt)


def test_progress_rises_to_the_end_and_shows_the_best_score(search):
    fractions, messages = zip(*search[2], strict=True)
    assert list(fractions) == sorted(fractions)
    assert fractions[-1] == pytest.approx(1)
    best = [float(text.split()[-1]) for text in messages if "best predicted lDDT" in text]
    assert best == sorted(best)
    assert best[-1] > best[0]


def test_a_cancelled_run_resumes_to_the_same_result(search, tmp_path):
    def cancel(fraction, message):
        if message.startswith("Round 3"):
            raise KeyboardInterrupt

    options = {"effort": SEARCH, "checkpoint": tmp_path / "kept"}
    with pytest.raises(KeyboardInterrupt):
        refine(small_start(), LOOP, progress=cancel, **options)
    executor = Recording()
    resumed = refine(small_start(), LOOP, executor=executor, **options)
    assert len(executor.moves) == 4
    assert resumed.atoms.xyz == pytest.approx(search[0].atoms.xyz, abs=1e-3)
    assert not (tmp_path / "kept").exists()


def test_another_seed_does_not_resume_it(tmp_path):
    def cancel(fraction, message):
        if message.startswith("Averaging"):
            raise KeyboardInterrupt

    for seed in (0, 1):
        with pytest.raises(KeyboardInterrupt):
            effort = replace(TINY, diversified=0, schedule=Schedule(0, 2))
            refine(hairpin(), LOOP, effort=effort, seed=seed, checkpoint=tmp_path, progress=cancel)
            raise KeyboardInterrupt
    assert len(list(tmp_path.iterdir())) == 2


def test_a_cluster_that_loses_a_worker_gives_the_same_result(search):
    distributed = pytest.importorskip("distributed")
    from tornado.ioloop import PeriodicCallback

    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        killed = []

        def kill_a_busy_worker():
            for worker in list(cluster.scheduler.workers.values()):
                if worker.processing and not killed:
                    killed.append(cluster.workers[worker.name].pid)
                    os.kill(killed[0], signal.SIGKILL)

        watcher = PeriodicCallback(kill_a_busy_worker, 200)
        cluster.loop.add_callback(watcher.start)
        with open_executor(scheduler=cluster.scheduler_address) as executor:
            result = refine(small_start(), LOOP, effort=SEARCH, executor=executor)
        cluster.loop.add_callback(watcher.stop)
    assert killed
    assert result.atoms.xyz == pytest.approx(search[0].atoms.xyz, abs=1e-2)


def test_a_supplied_prediction_chooses_the_regions():
    protein = build_protein("start", small_start())
    accuracy = np.ones(24)
    sound = Prediction("theirs", (made_up_prediction(accuracy, protein.residues),))
    result = refine(protein, prediction=sound)
    assert result.summary.startswith("Nothing needs refining")
    assert result.protein is protein
    assert not result.improved
    with pytest.raises(DeepaccError, match=r"\[5\] residues.*\[24\]"):
        refine(protein, prediction=Prediction("theirs", (made_up_prediction(np.ones(5)),)))


def test_the_crystal_structure_needs_no_refining(example_path):
    assert refine(example_path).summary.startswith("Nothing needs refining")


def test_a_whole_bare_backbone_gets_side_chains():
    atoms = hairpin()
    result = refine(atoms.take(np.isin(atoms.name, ["N", "CA", "C", "O"])), effort=TINY)
    assert result.improved
    assert result.atoms.name == atoms.name


def test_residues_listed_against_their_bonds_are_refined_as_if_in_order(one_thread):
    atoms, effort = crumpled(hairpin(), 15, 18), replace(TINY, diversified=0)
    listed = np.argsort(np.where(rows_of(atoms, 11), 13.5, atoms.number), kind="stable")
    clean, found = (refine(one, LOOP, effort=effort) for one in (atoms, atoms.take(listed)))
    assert found.improved
    assert found.atoms.xyz == pytest.approx(clean.atoms.xyz[listed], abs=1e-3)
    assert found.after.residues == found.before.residues


def test_when_nothing_beats_the_start_it_is_returned(monkeypatch):
    honest = Context.predict

    def pessimist(context, xyz):
        prediction = honest(context, xyz)
        return replace(prediction, lddt=prediction.lddt / 10)

    monkeypatch.setattr(Context, "predict", pessimist)
    result = refine(hairpin(), LOOP, effort=replace(TINY, diversified=0))
    assert not result.improved
    assert result.summary.startswith("Nothing beat the start")
    assert np.array_equal(result.atoms.xyz, hairpin().xyz)
    assert np.array_equal(result.after.lddt, result.before.lddt)


@pytest.mark.parametrize(
    ("before", "after", "kept"), [(0.6, 0.57, True), (0.6, 0.5, False), (0.91, 0.88, False)]
)
def test_only_a_poor_chain_may_score_a_little_lower(monkeypatch, before, after, kept):
    def scoring(score):
        return made_up_prediction(np.full(16, score), build_protein("", hairpin()).residues)

    monkeypatch.setattr(protocol, "predict", lambda *_: Prediction("", (scoring(before),)))
    monkeypatch.setattr(Context, "predict", lambda *_: scoring(after))
    result = refine(hairpin(), effort=replace(TINY, diversified=0))
    assert result.improved == kept
    assert ("cannot tell" in result.summary) == kept


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "in.pdb"], "is an input"),
        (["-o", "."], "is a folder"),
        (["-o", "out.pdb", "--select", "A:200-210"], "matches no"),
        (["-o", "out.pdb", "--seed", "-1"], "seed"),
        ([], "nothing to write"),
    ],
)
def test_a_bad_command_is_refused_and_leaves_no_file(
    run_cli, tmp_path, monkeypatch, arguments, cause
):
    monkeypatch.chdir(tmp_path)
    write_atoms(hairpin(), "in.pdb")
    text = (tmp_path / "in.pdb").read_text()
    status, _, message = run_cli("refine", "in.pdb", *arguments)
    assert status != 0
    assert cause in message
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]
