import os
import signal
from dataclasses import replace

import numpy as np
import pytest
import torch
from refinement_cases import (
    TINY,
    as_model,
    crumpled,
    crystal_atoms,
    hairpin,
    made_up_prediction,
    rows_of,
    site_of,
)
from scipy.ndimage import gaussian_filter
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from deepacc_core import DeepaccError, Prediction, Protein, predict, read_protein, refine
from deepacc_core.amino_acids import CA, CB
from deepacc_core.atoms import build_protein
from deepacc_core.executor import InProcess, open_executor
from deepacc_core.mechanics.chemistry import SG
from deepacc_core.mechanics.engines import Schedule
from deepacc_core.molecule.density import Density
from deepacc_core.molecule.geometry import length
from deepacc_core.refinement import Verdict, efforts, warm_up
from deepacc_core.refinement.faults import find_faults
from deepacc_core.refinement.surroundings import nearest_distances
from deepacc_core.structure import read_atoms, write_atoms

pytest.importorskip("deepacc_core.mechanics.engines.tmol_engine", exc_type=ImportError)

LOOP = "A:15-18"
SEARCH = replace(TINY, chain=replace(TINY.chain, rounds=5, schedule=Schedule(4, 14, 2)))
RELAX_ONLY = replace(TINY, chain=replace(TINY.chain, diversified=0))


def small_start():
    """The turn is crumpled, among the residues that it lies on."""
    atoms = as_model(crystal_atoms())
    return crumpled(atoms.take(rows_of(atoms, 9, 24) | rows_of(atoms, 61, 68)), 15, 18)


def map_of(atoms):
    """The atoms as Gaussians, as they look at about 2.2 Å."""
    low = np.floor(atoms.xyz.min(0)) - 8
    counts = np.zeros(((atoms.xyz.max(0) + 8 - low) / 0.5).astype(int), np.float32)
    np.add.at(counts, tuple(((atoms.xyz - low) / 0.5).round().astype(int).T), 1)
    return Density(gaussian_filter(counts, 1.6), np.eye(3) / 2, low, resolution=2.2)


class Recording(InProcess):
    def __init__(self):
        self.moves, self.futures = [], []

    def _submit(self, function, item):
        self.moves.append(type(item[0]).__name__)
        self.futures.append(super()._submit(function, item))
        return self.futures[-1]


class Cancelled(Exception):
    pass


def cancel_at(words):
    def progress(fraction, message):
        if words in message:
            raise Cancelled

    return progress


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """Sums depend on the number of threads, and dynamics magnifies the difference."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def search():
    executor, reports = Recording(), []
    result = refine(
        small_start(), effort=SEARCH, executor=executor, progress=lambda *r: reports.append(r)
    )
    return result, executor, reports


def test_the_command_mends_a_loop_and_keeps_all_else(
    run_cli, tmp_path, monkeypatch, fake_predictor
):
    monkeypatch.setitem(efforts.EFFORTS, "thorough", TINY)
    source, output = tmp_path / "in.pdb", tmp_path / "out.cif"
    write_atoms(crumpled(crystal_atoms(), 15, 18), source)
    options = "--select", LOOP, "--effort", "thorough", "-j", 1, "--alternatives", 9
    status, printed, _ = run_cli("refine", source, "-o", output, *options)
    assert status == 0
    assert "of the 9 alternatives" in printed
    written = [line.partition(": ")[0] for line in printed.splitlines() if "_alt" in line]
    assert sorted(map(str, tmp_path.iterdir())) == [str(source), str(output), *written]

    start, result = read_atoms(source), read_atoms(output)
    for column in ("chain", "number", "residue_name", "name", "b_factor", "crystal"):
        assert getattr(result, column) == getattr(start, column)
    moved = (np.abs(result.xyz - start.xyz) > 2e-3).any(1)
    side_chains = rows_of(start, 1, 99) & ~np.isin(start.name, ["N", "CA", "C", "O", "CB"])
    assert not moved[~rows_of(start, 13, 20) & ~side_chains].any()
    assert moved[rows_of(start, 15, 18)].all()
    site = site_of(result)
    assert nearest_distances(result.xyz[moved], site.obstacles, 9).min() > 2.4
    faults = find_faults(site, site.xyz)
    assert (faults.broken.sum(), faults.clashes) == (0, 0)


def test_a_gap_is_built_from_the_files_sequence(example_path, tmp_path, fake_predictor):
    lines = example_path.read_text().splitlines(keepends=True)
    cut = [f"A{number:4d}" for number in range(77, 83)]
    (source := tmp_path / "in.pdb").write_text(
        "".join(line for line in lines if line[:4] != "ATOM" or line[21:26] not in cut)
    )
    reports = []
    result = refine(source, "A:77-82", effort=TINY, progress=lambda *r: reports.append(r))
    result.save(tmp_path / "out.pdb")
    built, truth = read_protein(tmp_path / "out.pdb"), read_protein(example_path)
    assert built.residues == truth.residues == result.after.residues
    assert np.flatnonzero(result.built).tolist() == list(range(76, 82))
    assert length(built.xyz - truth.xyz)[76:82, CA].mean() < 2
    assert "A:77-82 built" in result.summary
    assert (result.confidence <= result.after.lddt).all()
    fractions = [fraction for fraction, _ in reports]
    assert (fractions, fractions[-1]) == (sorted(fractions), 1)
    with pytest.raises(DeepaccError, match="is an input"):
        result.save(source)


def test_a_map_leads_a_free_tail_to_its_density(fake_predictor):
    atoms = as_model(crystal_atoms().take(rows_of(crystal_atoms(), 1, 99)))
    truth, start = build_protein("", atoms), atoms.take(~rows_of(atoms, 94, 99))
    guided, free = (
        refine(start, "A:94-99", sequence=truth.sequence, density=density, effort=TINY)
        for density in (map_of(atoms), None)
    )
    misses = [length(one.protein.xyz - truth.xyz)[93:, CA].mean() for one in (guided, free)]
    assert misses[0] < 1 < 2 < misses[1]
    assert guided.fit[1] > 0.7
    assert free.fit is None


def test_a_loop_that_fits_its_map_is_not_swapped_for_one_that_scores_higher(fake_predictor):
    atoms, start = hairpin(), build_protein("", hairpin()).xyz[:, CA]
    fake_predictor.scores = lambda protein, alone=False: np.clip(
        0.5 + length(protein.xyz[:, CA] - start), 0, 1
    )
    result = refine(atoms, LOOP, density=map_of(atoms), effort=TINY)
    assert result.fit[1] >= result.fit[0]
    assert result.movement < 0.5


@pytest.mark.parametrize("with_map", [True, False])
def test_a_flipped_peptide_is_turned_back(fake_predictor, with_map):
    atoms = crystal_atoms()
    xyz, peptide = np.array(atoms.xyz), rows_of(atoms, 75) & np.isin(atoms.name, ["C", "O"])
    peptide |= rows_of(atoms, 76, name="N")
    first, second = xyz[rows_of(atoms, 75, 76, name="CA")]
    turn = Rotation.from_rotvec(np.pi * (second - first) / length(second - first))
    xyz[peptide] = turn.apply(xyz[peptide] - first) + first
    fake_predictor.scores = lambda protein, alone=False: np.full(198, 0.9, np.float32)
    density = map_of(atoms) if with_map else None
    result = refine(replace(atoms, xyz=xyz), "A:75-76", density=density, effort=TINY)
    assert length(result.atoms.xyz - atoms.xyz)[peptide].max() < 0.8
    assert result.verdict == Verdict.BETTER
    bonds = cKDTree(atoms.xyz).query_pairs(1.9, output_type="ndarray").T
    before, after = (
        length(each.xyz[bonds[0]] - each.xyz[bonds[1]]) for each in (atoms, result.atoms)
    )
    assert (before - after).max() < 0.1


def test_an_experimental_structure_is_not_moved_unasked(example_path, fake_predictor):
    scores = np.where(np.abs(np.arange(198) - 40) < 6, 0.3, 0.8).astype(np.float32)
    fake_predictor.scores = lambda protein, alone=False: scores
    result = refine(replace(crystal_atoms(), experimental=True))
    assert (result.verdict, result.improved) == (Verdict.UNCHANGED, False)
    assert np.array_equal(result.atoms.xyz, crystal_atoms().xyz)
    (region,) = result.regions
    assert region.startswith("A:3")
    assert region in result.summary


def test_a_search_diversifies_recombines_in_the_fifth_round_and_averages(search):
    result, executor, _ = search
    first_consensus = executor.futures[7].result()
    again = first_consensus.lddt.mean() < result.before.lddt.mean()  # as the shipped network says
    assert executor.moves == ["Rebuild"] * 6 + ["Recombine"] + ["Consensus"] * (1 + int(again))


def test_a_second_consensus_is_made_only_if_the_first_scores_below_the_start(fake_predictor):
    start, executor = build_protein("", small_start()), Recording()

    def scores(protein, alone=False):
        is_start = np.allclose(protein.xyz, start.xyz, atol=0.01, equal_nan=True)
        return np.full(len(protein.xyz), 0.5 + 0.1 * is_start, np.float32)

    fake_predictor.scores = scores
    assert not refine(small_start(), effort=RELAX_ONLY, executor=executor).improved
    assert executor.moves == ["Rebuild", "Consensus", "Consensus"]


def test_a_cysteine_in_a_gap_finds_its_partner(fake_predictor, example_protein):
    """In the entry, the Cβ atoms of Ala71 and Gln92 are as near as a disulfide's."""
    chain = example_protein.chains[0]
    xyz, letters = chain.xyz.copy(), list(chain.sequence)
    residues = list(chain.residues)
    for index in (70, 91):
        xyz[index, CB + 1 :], letters[index] = np.nan, "C"
        residues[index] = residues[index]._replace(name="CYS")
    chain = replace(chain, residues=tuple(residues), sequence="".join(letters), xyz=xyz)
    gapped = Protein("gapped", (chain.take(np.r_[:69, 73:99]),))
    fake_predictor.scores = lambda protein, alone=False: np.full(len(protein.xyz), 0.9, np.float32)
    built = refine(gapped, "A:70-73", sequence=chain.sequence, effort=TINY).protein.xyz
    assert length(built[70, SG] - built[91, SG]) == pytest.approx(2.05, abs=0.25)


def answer(result):
    return (result if result.improved else result.alternatives[0]).atoms.xyz


def test_the_scores_are_those_of_the_structures(search):
    result = search[0]
    assert result.before.lddt == pytest.approx(predict(build_protein("", small_start())).lddt)
    assert result.after.lddt == pytest.approx(predict(build_protein("", result.atoms)).lddt)


def test_progress_rises_to_the_end_and_shows_the_best_score(search):
    fractions, messages = zip(*search[2], strict=True)
    assert list(fractions) == sorted(fractions)
    assert fractions[-1] == pytest.approx(1)
    best = [float(text.split()[-1]) for text in messages if "best predicted lDDT" in text]
    assert best == sorted(best)
    assert len(best) > 8


def test_a_cancelled_run_resumes_to_the_same_result(search, tmp_path):
    options, executor = {"effort": SEARCH, "checkpoint": tmp_path / "kept"}, Recording()
    with pytest.raises(Cancelled):
        refine(small_start(), progress=cancel_at("round 3"), **options)
    resumed = refine(small_start(), executor=executor, **options)
    assert executor.moves == search[1].moves[4:]
    assert answer(resumed) == pytest.approx(answer(search[0]), abs=1e-3)
    assert not (tmp_path / "kept").exists()


def test_only_the_same_seed_resumes_a_loop(tmp_path, fake_predictor):
    made = []
    for seed in (0, 1, 0):
        options = {"executor": Recording(), "progress": cancel_at("Relaxing the best")}
        with pytest.raises(Cancelled):
            refine(hairpin(), LOOP, effort=TINY, seed=seed, checkpoint=tmp_path, **options)
        made.append(len(options["executor"].moves))
    assert made == [3, 3, 0]


def test_a_cluster_that_loses_a_worker_gives_the_same_result():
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
            result = refine(small_start(), LOOP, effort=TINY, executor=executor)
        cluster.loop.add_callback(watcher.stop)
    assert killed
    assert result.atoms.xyz == pytest.approx(
        refine(small_start(), LOOP, effort=TINY).atoms.xyz, abs=1e-2
    )


def test_a_supplied_prediction_chooses_the_regions(fake_predictor):
    protein = build_protein("start", small_start())
    sound = Prediction("theirs", (made_up_prediction(np.ones(24), protein.residues),))
    result = refine(protein, prediction=sound)
    assert result.summary.startswith("Nothing needs refining")
    assert (result.protein, result.atoms, result.improved) == (protein, None, False)


def test_a_prediction_of_other_coordinates_is_refused(fake_predictor):
    stored = fake_predictor.predict(build_protein("", hairpin()))
    with pytest.raises(DeepaccError, match="coordinates differ"):
        refine(crumpled(hairpin(), 15, 18), prediction=stored)


@pytest.mark.parametrize("selection", [LOOP, None])
def test_restraints_change_the_models(fake_predictor, selection):
    plain, restrained = (
        refine(small_start(), selection, effort=RELAX_ONLY, restraints=wanted)
        for wanted in (False, True)
    )
    assert plain.spread != restrained.spread or (answer(plain) != answer(restrained)).any()


def test_a_whole_bare_backbone_gets_side_chains(fake_predictor):
    atoms = hairpin()
    fake_predictor.scores = lambda protein, alone=False: np.full(16, 0.6, np.float32)
    result = refine(atoms.take(np.isin(atoms.name, ["N", "CA", "C", "O"])), effort=TINY)
    assert result.atoms.name == atoms.name


def test_residues_listed_against_their_bonds_are_refined_as_if_in_order(fake_predictor):
    atoms = crumpled(hairpin(), 15, 18)
    listed = np.argsort(np.where(rows_of(atoms, 11), 13.5, atoms.number), kind="stable")
    clean, found = (refine(one, LOOP, effort=TINY) for one in (atoms, atoms.take(listed)))
    assert found.improved
    assert found.atoms.xyz == pytest.approx(clean.atoms.xyz[listed], abs=1e-3)


@pytest.mark.parametrize("selection", [LOOP, None])
def test_a_result_whose_score_fell_however_little_is_only_offered(fake_predictor, selection):
    start = build_protein("", hairpin()).xyz
    fake_predictor.scores = lambda protein, alone=False: np.full(
        16, 0.6 if np.array_equal(protein.xyz, start, equal_nan=True) else 0.595, np.float32
    )
    result = refine(hairpin(), selection, effort=RELAX_ONLY)
    assert (result.verdict, result.improved) == (Verdict.KEPT, False)
    assert np.array_equal(result.atoms.xyz, hairpin().xyz)
    assert result.after is result.before
    assert not np.array_equal(result.alternatives[0].atoms.xyz, hairpin().xyz)


def test_warming_up_names_its_steps():
    messages = []
    warm_up(lambda _, message: messages.append(message))
    assert "Loading Rosetta's energy function" in messages


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "in.pdb"], "is an input"),
        (["-o", "."], "is a folder"),
        (["-o", "out.pdb", "--select", "A:200-210"], "matches no"),
        (["-o", "out.pdb", "--seed", "-1"], "seed"),
        (["-o", "out.pdb", "--alternatives", "-1"], "--alternatives"),
        (["-o", "out.pdb", "--resolution", "2"], "--map"),
        (["-o", "out.pdb", "--map", "in.pdb"], "not an MTZ"),
        (["-o", "out.pdb", "--sequence", "in.pdb"], "not a FASTA"),
        (["-o", "out.gro"], "not written"),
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
