"""The options that the commands which train networks share, and the data that they name."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import DeepaccError
from ._shared import positive_integer

if TYPE_CHECKING:
    from ..training.data.sources import TrainingData
    from ..training.data.targets import Target


def count(text: str) -> int:
    return 0 if text == "0" else positive_integer(text)


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"expected a number from 0 to 1, not {text!r}")
    return float(text)


def add_training_arguments(parser: argparse.ArgumentParser, native_share: float) -> None:
    add = parser.add_argument
    add("folders", nargs="+", type=Path, help="folders of <target>/native.pdb and models/*.pdb")
    add("-o", "--output", type=Path, required=True, help="the weights to write (.safetensors)")
    add("--decoys", nargs="+", type=Path, default=[], help="folders made by 'deepacc decoys'")
    add("--relaxed", nargs="+", type=Path, default=[], help="folders made with 'decoys --relax'")
    add("--natives", nargs="+", type=Path, default=[], help="experimental structures to learn from")
    add(
        "--homologues",
        nargs="+",
        type=Path,
        default=[],
        help="experimental structures to model on each other, within each cluster",
    )
    add(
        "--replicates",
        nargs="+",
        type=Path,
        default=[],
        help="experimental structures to judge by other determinations of the same protein",
    )
    add(
        "--add",
        nargs="+",
        action="append",
        default=[],
        metavar=("SHARE", "FOLDER"),
        help="more folders of models, and their share of the examples; may be repeated",
    )
    add("--decoy-share", type=share, default=0.38, help="share of examples that are decoys")
    add("--relaxed-share", type=share, default=0.12, help="share that are relaxed models")
    add("--native-share", type=share, default=native_share, help="share that are experimental")
    add("--homologue-share", type=share, default=0.1, help="share that are modelled on homologues")
    add("--replicate-share", type=share, default=0.2, help="share that are judged by replicates")
    add("--thin", type=share, default=1.0, help="share to use of targets that FOLDERS lack")

    add("--members", type=positive_integer, help="networks to train (default: --start's, or 1)")
    add("--batch", type=positive_integer, default=8, help="examples in a step")
    add(
        "--reuse", type=positive_integer, default=1, help="steps for each new batch, on a fast card"
    )
    add("--rate", type=float, default=2e-3, help="the highest learning rate")
    add("-j", "--workers", type=count, default=0, help="processes that make batches ahead")
    add("--work", type=Path, help="folder for features and checkpoints (default: OUTPUT.work)")
    add("--seed", type=int, default=0)


def training_data(args: argparse.Namespace) -> TrainingData:
    from ..training.data.sources import TrainingData
    from ..training.data.targets import targets_in, thinned

    others = [(args.decoys, args.decoy_share), (args.relaxed, args.relaxed_share)]
    others += map(_folders_and_share, args.add)
    models = targets_in(args.folders)

    def some_of(folders: list[Path]) -> list[Target]:
        return thinned(targets_in(folders), args.thin, {target.name for target in models})

    return TrainingData(
        models=models,
        natives=some_of(args.natives),
        native_share=args.native_share,
        others=[(some_of(folders), part) for folders, part in others],
        homologues=some_of(args.homologues),
        homologue_share=args.homologue_share,
        replicated=some_of(args.replicates),
        replicate_share=args.replicate_share,
    )


def _folders_and_share(words: list[str]) -> tuple[list[Path], float]:
    try:
        if len(words) > 1:
            return list(map(Path, words[1:])), share(words[0])
    except (ValueError, argparse.ArgumentTypeError):
        pass
    raise DeepaccError(f"--add takes a share from 0 to 1 and then folders, not {' '.join(words)!r}")
