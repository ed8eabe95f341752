"""Train the ranker on folders of models with their experimental structures."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import DeepaccError
from ..network.registry import DEFAULT_MODEL, resolve_model
from ..ranking.features import BASE, EXTRAS
from ..support.files import check_outputs
from ._shared import add_executor_arguments, positive_integer, progress_bar, say, warn
from .rank import extras_list

if TYPE_CHECKING:
    from ..ranking.ranker import Ranker
    from ..training.ranker.examples import PoolExample


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", type=Path, help="folders of <target>/native.pdb and models/*")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="a .safetensors file")
    add("--model", default=DEFAULT_MODEL, help="the network whose scores the ranker reads")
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
    from ..ranking.extras import checked_extras
    from ..ranking.ranker import save_rankers
    from ..ranking.store import open_store
    from ..training.data.targets import targets_in
    from ..training.ranker.examples import choose_targets, make_examples

    model = resolve_model(args.model)
    extras = checked_extras(args.extras)
    targets = choose_targets(targets_in(args.folders), args.fewest_models, args.per_cluster)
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
    save_rankers(_fit_all(examples, extras, args), args.output)
    return int(bool(left_out))


def _fit_all(
    examples: list[PoolExample], extras: Sequence[str], args: argparse.Namespace
) -> list[Ranker]:
    from ..training.ranker.evaluation import summary_line
    from ..training.ranker.fitting import FitSettings, examples_with, fit_ranker, group_combinations

    rankers = []
    for groups in group_combinations(extras):
        clusters = len({example.cluster for example in examples_with(examples, groups)})
        if clusters < args.folds and groups != BASE:
            say(f"{' '.join(groups)}: not trained, with {clusters} unrelated pools")
            continue
        ranker, unseen = fit_ranker(examples, groups, FitSettings(args.folds, seed=args.seed))
        rankers.append(ranker)
        say(summary_line(groups, [(example.truth, scores) for example, scores in unseen]))
    return rankers


def _check(args: argparse.Namespace, clusters: int) -> None:
    if args.output.suffix != ".safetensors":
        raise DeepaccError(f"{args.output}: name a file that ends in .safetensors")
    check_outputs([(args.output, "weights"), (args.cache, "database")], [args.model])
    if args.seed < 0 or args.folds < 2:
        raise DeepaccError("the seed must be 0 or more, and the folds 2 or more")
    if clusters < args.folds:
        raise DeepaccError(
            f"{args.folds} folds need as many unrelated targets with {args.fewest_models} models "
            f"or more; there are {clusters}"
        )
