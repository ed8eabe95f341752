"""Ranking complexes, designs and predictors' folders, with a fake network."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from pools import bent, docking_poses, moved, write_pool
from scipy.spatial.transform import Rotation

import deepacc_core
from deepacc_core import Chain, Protein
from deepacc_core.amino_acids import ALPHABET
from deepacc_core.ranking.features import interface_pool
from deepacc_core.structure import write_protein

pytestmark = pytest.mark.usefixtures("fake_predictor")


def rank(models, **options):
    return deepacc_core.rank(models, extras=(), **options)


def by_name(ranking):
    return {model.name: model for model in ranking.models}


@pytest.fixture(scope="module")
def dimer(example_protein):
    return Protein("dimer", example_protein.chains)


def test_a_dimer_that_has_come_apart_is_last_and_no_duplicate(dimer, fake_predictor):
    first, second = dimer.chains
    apart = Protein("apart", (first, replace(second, xyz=second.xyz + 60)))
    together, last = rank([apart, dimer]).models
    assert (last.name, last.duplicate_of, last.interface_lddt) == ("apart", None, 0)
    assert last.gdt_ts < 0.51 and last.score < together.score / 2
    predicted = fake_predictor.predict(dimer)
    assert (together.lddt, together.interface_lddt) == pytest.approx(
        (predicted.global_lddt, predicted.interface_lddt)
    )


def test_a_model_that_lacks_a_chain_covers_half(dimer):
    found = rank([dimer, Protein("monomer", dimer.chains[:1])])
    assert [(m.name, m.coverage) for m in found.models] == [("dimer", 1), ("monomer", 0.5)]


def test_chains_under_one_id_get_their_interface_too(dimer):
    merged = Protein("merged", (Chain(dimer.residues, dimer.sequence, dimer.xyz),))
    first, second = rank([dimer, merged]).models
    assert first.interface_lddt == second.interface_lddt > 0 and second.coverage == 1


def test_the_order_of_like_chains_changes_nothing(dimer):
    piece = dimer.chains[0].take(np.arange(10, 60))
    xyz = piece.xyz - piece.xyz[:, 1].mean(0) + [11, 0, 0]
    turns = Rotation.create_group("C3").as_matrix()
    a, b, c = (replace(piece, xyz=(xyz @ turn.T).astype("f")) for turn in turns)
    found = rank([Protein("abc", (a, b, c)), Protein("acb", tuple(moved(x, 1) for x in (a, c, b)))])
    assert found.models[1].duplicate_of == found.models[0].name


def test_motions_lay_every_model_on_the_best(dimer):
    poses = docking_poses(dimer, (0, 8, 60))
    poses = [
        Protein(pose.name, tuple(moved(chain, seed) for chain in pose.chains))
        for seed, pose in enumerate(poses)
    ]
    found = rank(poses)
    best = next(pose for pose in poses if pose.name == found.models[0].name)
    for pose in poses:
        motion = by_name(found)[pose.name].motion
        laid = pose.xyz[:, 1] @ motion[:3, :3].T + motion[:3, 3]
        gaps = np.linalg.norm(laid[:, None] - best.xyz[:, 1], axis=2).min(1)
        assert (gaps < 2).mean() >= 0.5


def test_the_consensus_favours_the_interface_that_others_have(dimer):
    beta = np.array([pose.xyz[:, 1] for pose in docking_poses(dimer, (0, 3, 6, 90))])
    values = interface_pool.features(beta, dimer.chain_index, np.full(4, np.nan), np.arange(4))
    assert values[:3, 0].min() > 0.3 > values[3, 0]


def test_designs_are_ranked_by_their_own_chain(dimer, fake_predictor):
    target, binder = dimer.chains
    designs = []
    for seed, size in enumerate((99, 99, 99, 80)):
        sequence = "".join(np.random.default_rng(seed).choice(list(ALPHABET), size))
        own = replace(binder.take(np.arange(99 - size, 99)), sequence=sequence)
        designs.append(Protein(f"design{seed}", (target, own)))
    quality = {"design0": 0.5, "design1": 0.9, "design2": 0.3, "design3": 0.7}
    fake_predictor.scores = lambda protein, alone=False: np.where(
        protein.chain_index == 0, 0.9, quality[protein.name]
    ).astype("f")
    found = rank(designs)
    assert [model.name for model in found.models] == sorted(quality, key=quality.get)[::-1]
    assert all(m.coverage == 1 and m.duplicate_of is None for m in found.models)
    assert designs[3].chains[1].sequence in by_name(found)["design3"].sequences


def test_the_table_and_the_casp_file_have_the_interface(run_cli, dimer, tmp_path):
    folder = write_pool(docking_poses(dimer), tmp_path / "poses")
    status, printed, _ = run_cli(
        "rank", folder, "-o", tmp_path / "r.csv", "--casp", tmp_path / "H1.qa"
    )
    best = next(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
    assert status == 0 and "Interface lDDT" in printed
    assert list(best)[3:] == ["score", "interface_lddt", "pool_interface_lddt"]
    line = f"{best['model']} {best['gdt_ts']} {best['pool_interface_lddt']}"
    assert line in (tmp_path / "H1.qa").read_text().splitlines()


def test_colabfolds_twins_are_shown_as_such_and_have_one_vote(run_cli, dimer, tmp_path):
    for number, state in ((1, "relaxed"), (1, "unrelaxed"), (2, "unrelaxed")):
        tag = f"rank_00{number}_alphafold2_multimer_v3_model_{number}_seed_000"
        chains = dimer.chains[0], bent(dimer.chains[1], 3, number + len(state))
        write_protein(Protein("", chains), tmp_path / "out" / f"job_{state}_{tag}.pdb")
        scores = {"ptm": 0.5, "iptm": 1 / number}
        (tmp_path / "out" / f"job_scores_{tag}.json").write_text(json.dumps(scores))
    status, printed, _ = run_cli("rank", tmp_path / "out", "-o", tmp_path / "r.csv")
    table = csv.DictReader((tmp_path / "r.csv").read_text().splitlines())
    relaxed, unrelaxed, second = sorted(table, key=lambda row: row["model"])
    assert (relaxed["twin_of"], second["twin_of"]) == (unrelaxed["model"], "")
    assert (relaxed["program"], relaxed["program_score"]) == ("ColabFold", "0.9000")
    assert second["program_iptm"] == "0.5000" and "pool_interface_lddt" not in second
    assert status == 0 and "twin of" in printed
