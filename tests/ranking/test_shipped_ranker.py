"""Ranking with the shipped network and ranker."""

from dataclasses import replace

import numpy as np
import pytest
from pools import docking_poses, graded_pool, write_pool

import deepacc_core
from deepacc_core import Protein

pytestmark = pytest.mark.shipped_weights


def rank(models, **options):
    return deepacc_core.rank(models, extras=(), **options)


@pytest.fixture(scope="module")
def chain(example_protein):
    return example_protein.chains[0]


@pytest.fixture(scope="module")
def models(chain):
    return graded_pool(chain)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache") / "features.db"


@pytest.mark.parametrize("options", [{}, {"single": True}, {"stages": 1}])
def test_predicted_scores_follow_the_true_ones(models, options, cache):
    truth = {model.name: deepacc_core.compare(model, models[0]).gdt_ts for model in models}
    found = rank(models, cache=cache, **options)
    assert ("pool" in found.features) != ("single" in options)
    predicted = [model.gdt_ts for model in found.models]
    assert predicted == sorted(predicted, reverse=True)
    assert np.corrcoef(predicted, [truth[model.name] for model in found.models])[0, 1] > 0.85


@pytest.mark.parametrize("single", [False, True])
def test_the_right_docking_pose_comes_first(example_protein, single, cache):
    found = rank(docking_poses(example_protein), single=single, cache=cache)
    assert found.models[0].name == "turned00"
    assert found.models[0].gdt_ts > found.models[-1].gdt_ts + 0.15


def test_workers_and_a_cluster_give_the_same_ranking(run_cli, models, tmp_path):
    distributed = pytest.importorskip("distributed")
    folder = write_pool(models[::3], tmp_path)
    command = "rank", folder, "--extras", "none"
    expected = run_cli(*command)[:2]
    assert run_cli(*command, "-j", 2)[:2] == expected
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert run_cli(*command, "--scheduler", cluster.scheduler_address)[:2] == expected


def with_a_loop_pulled_out(chain):
    def pulled(reach):
        xyz = chain.xyz.copy()
        outward = xyz[34:43, 1].mean(0) - xyz[:, 1].mean(0)
        bump = reach * np.sin(np.pi * np.arange(1, 10) / 10)[:, None, None] ** 2
        xyz[34:43] += bump * outward / np.linalg.norm(outward)
        return Protein(f"pulled{reach}", (replace(chain, xyz=xyz),))

    return [pulled(reach) for reach in (6, 0, 3)]


@pytest.mark.parametrize("single", [False, True])
def test_a_crystal_structure_beats_its_copies_with_a_loop_pulled_out(chain, single):
    assert rank(with_a_loop_pulled_out(chain), single=single).models[0].name == "pulled0"


@pytest.mark.parametrize("single", [False, True])
def test_a_loop_pulled_further_out_ranks_lower(chain, single):
    assert rank(with_a_loop_pulled_out(chain), single=single).models[-1].name == "pulled6"
