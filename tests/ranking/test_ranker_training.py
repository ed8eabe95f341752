"""Training the ranker from folders."""

import numpy as np
import pytest
from pools import graded_pool, part, write_pool

import deepacc_core
from deepacc_core import DeepaccError, Protein
from deepacc_core.ranking.features import directions_of
from deepacc_core.ranking.ranker import load_rankers
from deepacc_core.structure import write_protein
from deepacc_core.training.ranker.evaluation import pool_measures
from deepacc_core.training.ranker.examples import PoolExample
from deepacc_core.training.ranker.fitting import assign_folds


@pytest.fixture(scope="module")
def folder(example_protein, tmp_path_factory):
    root = tmp_path_factory.mktemp("targets")
    for index, span in enumerate([(0, 60), (20, 90), (35, 99)]):
        chain = part(example_protein.chains[0], span)
        write_protein(Protein("native", (chain,)), root / f"t{index}" / "native.pdb")
        write_pool(graded_pool(chain, (2, 6, 12, 25, 50)), root / f"t{index}" / "models")
    return root


def test_training_is_seeded_and_its_ranker_orders_a_pool(run_cli, folder, tmp_path, fake_predictor):
    for name in ("a", "b"):
        status, printed, _ = run_cli(
            *("train-ranker", folder, "-o", tmp_path / f"{name}.safetensors"),
            *("--folds", 3, "-j", 1, "--cache", tmp_path / "cache"),
        )
        assert status == 0 and "15 models in 3 pools" in printed
    ranker = tmp_path / "a.safetensors"
    assert ranker.read_bytes() == (tmp_path / "b.safetensors").read_bytes()
    pool = folder / "t1" / "models"
    found = deepacc_core.rank(pool, ranker=ranker, extras=())
    truth = [
        deepacc_core.compare(m.source, pool.parent / "native.pdb").gdt_ts for m in found.models
    ]
    assert [model.gdt_ts for model in found.models] == pytest.approx(truth, abs=0.1)
    with pytest.raises(DeepaccError, match="not trained on .*maps"):
        deepacc_core.rank(pool, ranker=ranker, extras=["maps"])


def test_too_few_pools_are_refused_before_any_work(run_cli, folder, tmp_path):
    status, _, errors = run_cli("train-ranker", folder, "-o", tmp_path / "a.safetensors")
    assert status == 1 and "10 folds" in errors and "there are 3" in errors


def test_homologues_share_a_fold():
    examples = [PoolExample("", f"c{n % 7}", {}, np.ones(n), np.ones((n, 2))) for n in range(1, 30)]
    folds = assign_folds(examples, 4, seed=0)
    assert set(folds) == {0, 1, 2, 3} and (folds[7:] == folds[:-7]).all()


def test_the_loss_is_what_picking_the_top_model_costs():
    truth = np.array([[0.9, 0.5], [0.7, 0.6], [0.2, 0.7]])
    ((_, loss, error, lddt_r, lddt_loss, _),) = pool_measures(
        [(truth, np.array([[0.6, 0.1], [0.7, 0.2], [0.2, 0.3]]))]
    )
    assert (loss, error, lddt_r, lddt_loss) == pytest.approx((0.2, 0.1, 1, 0))


@pytest.mark.parametrize("groups", list(load_rankers()), ids="+".join)
def test_improving_a_feature_never_lowers_a_shipped_rankers_score(groups):
    ranker, random = load_rankers()[groups], np.random.default_rng(0)
    directions = np.concatenate([directions_of(group) for group in groups])
    ends = np.cumsum([len(directions_of(group)) for group in groups])[:-1]
    start = random.normal(size=(50, len(directions)))
    better = start + directions * (random.random(start.shape) < 0.1)
    before, after = (
        ranker.predict(
            dict(zip(groups, np.split(ranker.mean + z * ranker.scale, ends, 1), strict=True))
        )
        for z in (start, better)
    )
    assert (after >= before - 1e-6).all() and after.mean() > before.mean()
