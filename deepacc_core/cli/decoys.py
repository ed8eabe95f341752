"""Make well-built models with known mistakes from crystal structures, to train on."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..errors import DeepaccError
from ._shared import positive_integer, progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", type=Path, help="folders of <target>/native.pdb")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the folder to fill")
    parser.add_argument("--each", type=positive_integer, default=3, help="decoys for each cluster")
    parser.add_argument("--longest", type=positive_integer, default=220, help="residues at most")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--swings", action="store_true", help="only move parts aside")
    kind.add_argument("--relax", action="store_true", help="only relax the folders' models (tmol)")
    parser.add_argument("--seed", type=int, default=0)


def run(args: argparse.Namespace) -> int:
    from ..training.data.targets import targets_in
    from ..training.decoys.rebuilt import make_decoys
    from ..training.decoys.relaxed import relax_models

    if args.output.resolve() in (folder.resolve() for folder in args.folders):
        raise DeepaccError(f"{args.output} is an input; choose another folder for the decoys")
    targets = targets_in(args.folders)
    with progress_bar() as progress:
        sizes = args.each, args.longest, args.seed
        if args.relax:
            count = relax_models(targets, args.output, *sizes, progress)
        else:
            count = make_decoys(targets, args.output, *sizes, args.swings, progress)
    print(f"{count} decoys in {args.output}")
    return 0
