"""Measure a model's predictions against the experimental structures in a folder."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from ..errors import DeepaccError
from ._shared import progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, help="a folder of <target>/native.pdb and models/*.pdb"
    )
    parser.add_argument("--model", default="standard", help="a model's name, or a path to weights")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")


def run(args: argparse.Namespace) -> int:
    from ..training.data.targets import find_targets
    from ..training.evaluation import evaluate, format_table

    targets = [target for target in find_targets(args.folder) if target.native and target.models]
    if not targets:
        raise DeepaccError(f"{args.folder} holds no models: expected <target>/models/*.pdb")
    with progress_bar() as progress:
        table = evaluate(args.model, targets, progress)
    print(json.dumps(table, indent=2) if args.json else format_table(table))
    return 0
