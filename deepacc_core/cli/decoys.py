"""Make well-built models with known mistakes from crystal structures, to train on."""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import DeepaccError
from ..support.progress import Progress
from ._shared import positive_integer, progress_bar

if TYPE_CHECKING:
    from ..training.data.targets import Target
    from ..training.decoys.folders import Maker


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", type=Path, help="folders of <target>/native.pdb")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the folder to fill")
    parser.add_argument("--each", type=positive_integer, default=3, help="decoys for each cluster")
    parser.add_argument("--most", type=positive_integer, help="stop at so many decoys in all")
    parser.add_argument("--longest", type=positive_integer, default=220, help="residues at most")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--swings", action="store_true", help="only move parts aside")
    kind.add_argument(
        "--dock", action="store_true", help="only put pairs of chains together wrongly"
    )
    kind.add_argument("--relax", action="store_true", help="only relax the folders' models (tmol)")
    kind.add_argument("--refine", action="store_true", help="only refine them whole (tmol)")
    kind.add_argument(
        "--mine",
        metavar="MODEL",
        help="only rebuild loops as refinement does, keeping those that this model likes (tmol)",
    )
    parser.add_argument("--seed", type=int, default=0)


def run(args: argparse.Namespace) -> int:
    from ..training.data.targets import targets_in
    from ..training.decoys.folders import fill_folder

    if args.output.resolve() in (folder.resolve() for folder in args.folders):
        raise DeepaccError(f"{args.output} is an input; choose another folder for the decoys")
    targets = [target for target in targets_in(args.folders) if target.native]
    with progress_bar() as progress:
        maker = _maker(args, targets, progress)
        if not (args.relax or args.refine):
            targets = list({target.cluster: target for target in reversed(targets)}.values())
        count = fill_folder(targets, maker, args.output, args.each, args.most, args.seed, progress)
    if not count:
        raise DeepaccError(f"no target suits this kind of decoy within {args.longest} residues")
    print(f"{count} decoys in {args.output}")
    return 0


def _maker(args: argparse.Namespace, targets: list[Target], progress: Progress) -> Maker:
    from ..training.decoys import displaced, docked, mined, rebuilt, relaxed

    if args.swings:
        return partial(displaced.displaced, args.longest)
    if args.dock:
        return partial(docked.docked, args.longest)
    if args.mine:
        return partial(mined.mined, args.mine, args.longest)
    if args.relax or args.refine:
        tidy = relaxed.relaxed if args.relax else relaxed.refined
        return partial(relaxed.tidied_model, tidy, args.longest)
    return partial(rebuilt.rebuilt, rebuilt.template_library(targets, progress), args.longest)
