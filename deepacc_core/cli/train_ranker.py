"""Train the ranker on folders of models with their experimental structures."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..errors import DeepaccError
from ..ranking.features import BASE, EXTRAS
from ._shared import add_executor_arguments, positive_integer, progress_bar, say, warn
from .rank import extras_list


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, help="holds <target>/native.pdb and <target>/models/*")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="a .safetensors file")
    add("--model", default="standard", help="the network whose scores the ranker reads")
    add(
        "--extras",
        type=extras_list,
        default=[],
        metavar="LIST",
        help=f"optional features to train for too: any of {','.join(EXTRAS)}, or all",
    )
    for name, default, meaning in (
        ("--folds", 10, "networks in the first stage"),
        ("--fewest-models", 3, "skip targets with fewer models"),
        ("--most-models", 60, "draw this many from a larger pool"),
        ("--per-cluster", 3, "use this many targets of each cluster of homologues"),
    ):
        add(
            name, type=positive_integer, default=default, metavar="N", help=f"{meaning} ({default})"
        )
    add("--seed", type=int, default=0, metavar="N")
    add("--cache", type=Path, metavar="FILE", help="keep features in this file between runs")
    add_executor_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from ..executor import open_executor
    from ..network.registry import resolve_model
    from ..ranking.extras import checked_extras
    from ..ranking.ranker import save_rankers
    from ..ranking.store import open_store
    from ..training.data.targets import find_targets
    from ..training.ranker.evaluation import MEASURES, SMALLEST_POOL, pool_measures
    from ..training.ranker.examples import choose_targets, make_examples
    from ..training.ranker.fitting import Settings, fit_ranker, group_combinations

    model = resolve_model(args.model)
    extras = checked_extras(args.extras)
    targets = choose_targets(find_targets(args.folder), args.fewest_models, args.per_cluster)
    _check(args, len({target.cluster for target in targets}))
    with (
        open_store(args.cache) as store,
        open_executor(args.workers, args.scheduler) as executor,
        progress_bar() as progress,
    ):
        examples, left_out = make_examples(
            targets, (*BASE, *extras), model, args.most_models, executor, store, progress
        )
    for entry in left_out:
        warn(f"left out: {entry.reason}")

    say(f"{sum(map(len, examples))} models in {len(examples)} pools. First stage, out of fold:")
    say("".join(f"{name:>14}" for name in ("pools", *MEASURES)) + "  features")
    rankers = []
    for groups in group_combinations(extras):
        ranker, unseen = fit_ranker(examples, groups, Settings(args.folds, seed=args.seed))
        rankers.append(ranker)
        large = [(e, scores) for e, scores in unseen if len(e) >= SMALLEST_POOL] or unseen
        means = pool_measures((e.truth, scores) for e, scores in large).mean(0)
        say(f"{len(large):14}{''.join(f'{mean:14.3f}' for mean in means)}  {' '.join(groups)}")
    save_rankers(rankers, args.output)
    return int(bool(left_out))


def _check(args: argparse.Namespace, clusters: int) -> None:
    from ..support.files import check_outputs

    if args.output.suffix != ".safetensors" or args.output.is_dir():
        raise DeepaccError(f"{args.output}: name a file that ends in .safetensors")
    check_outputs([(args.output, "weights")], [args.model, args.cache])
    if args.seed < 0 or args.folds < 2:
        raise DeepaccError("the seed must be 0 or more, and the folds 2 or more")
    if clusters < args.folds:
        raise DeepaccError(
            f"{args.folds} folds need as many unrelated targets with {args.fewest_models} models "
            f"or more; {args.folder} has {clusters}"
        )
