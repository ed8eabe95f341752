"""Train an accuracy network on folders of models and their experimental structures."""

from __future__ import annotations

import argparse
from dataclasses import fields
from pathlib import Path

from ..errors import DeepaccError
from ._shared import (
    add_training_arguments,
    check_weights_output,
    positive_integer,
    progress_bar,
)

OPTIONAL_GROUPS = ("angles", "secondary", "atoms", "sequence", "fit", "surroundings", "confidence")


def count(text: str) -> int:
    return 0 if text == "0" else positive_integer(text)


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"expected a number from 0 to 1, not {text!r}")
    return float(text)


def share_under_1(text: str) -> float:
    if not 0 <= float(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a number from 0 to under 1, not {text!r}")
    return float(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_arguments(parser)
    add = parser.add_argument
    add("--natives", nargs="+", type=Path, default=[], help="experimental structures to learn from")
    add(
        "--add",
        nargs="+",
        action="append",
        default=[],
        metavar=("SHARE", "FOLDER"),
        help="more folders of models, and their share of the examples; may be repeated",
    )
    add("--decoy-share", type=share, default=0.38, help="share of examples that are decoys")
    add("--native-share", type=share, default=0.14, help="share that are experimental structures")
    add("--relaxed-share", type=share, default=0.12, help="share that are relaxed models")
    add("--thin", type=share, default=1.0, help="share to use of targets that FOLDERS lack")

    add("--start", nargs="+", type=Path, default=[], help="go on from the mean of these weights")
    add("--pretrained", type=Path, help="take only the sequence fit and distance head from these")
    add("--teacher", type=Path, help="single-chain weights whose profiles are also learnt")
    add("--language", action="store_true", help="add the language model's features")
    add("--without", nargs="+", choices=OPTIONAL_GROUPS, default=[], help="feature groups to omit")
    add("--members", type=positive_integer, help="networks to train (default: --start's, or 1)")
    add("--maps", type=positive_integer, help="only the first so many learn to draw maps")
    add("--width", type=positive_integer, default=128, help="numbers for each residue, if new")
    add("--layers", type=positive_integer, default=4, help="message-passing layers, if new")
    add("--dilations", nargs="+", type=positive_integer, default=[], help="of the maps' ResNet")

    add("--steps", type=count, default=6000, help="0 only averages")
    add("--fit-steps", type=positive_integer, default=2500, help="steps for the sequence fit")
    add("--distance-steps", type=positive_integer, default=2000, help="steps for the distance head")
    add("--batch", type=positive_integer, default=8, help="examples in a step")
    add("--map-share", type=share, default=1.0, help="pieces of map for each example")
    add("--rate", type=float, default=2e-3, help="the highest learning rate")
    add("--dropout", type=share, default=0.12)
    add("--noise", type=share, default=0.0, help="how much residue features are scaled and shifted")
    add("--caution", type=share_under_1, default=0.0, help="extra cost of scoring too high")
    add("--calibrate", action="store_true", help="end by fitting a temperature on held-out models")
    add("-j", "--workers", type=count, default=0, help="processes that make batches ahead")
    add("--float32", action="store_true", help="no bfloat16, even where the hardware has it")
    add("--report-every", type=positive_integer, default=1000, help="steps between reports")


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from ..network.architecture import Architecture
    from ..training.data.targets import Target, targets_in, thinned
    from ..training.stages import Training, TrainingData, TrainingSettings

    check_weights_output(args.output, [*args.start, *filter(None, [args.pretrained, args.teacher])])
    optional = [group for group in OPTIONAL_GROUPS if group not in args.without]
    groups = ("distances", *optional, *["language"] * args.language)
    architecture = Architecture(groups, args.width, 3 * args.width // 8, args.layers)
    settings = TrainingSettings(**{f.name: getattr(args, f.name) for f in fields(TrainingSettings)})
    others = [(args.decoys, args.decoy_share), (args.relaxed, args.relaxed_share)]
    others += map(_folders_and_share, args.add)
    models = targets_in(args.folders)

    def some_of(folders: list[Path]) -> list[Target]:
        return thinned(targets_in(folders), args.thin, {target.name for target in models})

    data = TrainingData(
        models=models,
        natives=some_of(args.natives),
        native_share=args.native_share,
        others=[(some_of(folders), part) for folders, part in others],
    )
    work = args.work or args.output.with_suffix(".work")
    training = Training(data, architecture, settings, work, args.output)
    with progress_bar() as progress:
        training.run(progress, tqdm.write)
    print(f"wrote {args.output}")
    return 0


def _folders_and_share(words: list[str]) -> tuple[list[Path], float]:
    try:
        if len(words) > 1:
            return list(map(Path, words[1:])), share(words[0])
    except (ValueError, argparse.ArgumentTypeError):
        pass
    raise DeepaccError(f"--add takes a share from 0 to 1 and then folders, not {' '.join(words)!r}")
