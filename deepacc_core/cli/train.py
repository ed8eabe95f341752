"""Train an accuracy network on folders of models and their experimental structures."""

from __future__ import annotations

import argparse
from dataclasses import fields, replace
from pathlib import Path

from ._shared import check_weights_output, positive_integer, progress_bar
from ._training import add_training_arguments, count, share, training_data

OPTIONAL_GROUPS = ("angles", "secondary", "atoms", "sequence", "fit", "surroundings", "confidence")
DISTANCE_BLOCKS = (1, 2, 4, 8, 1, 2, 4, 8, 1, 1)  # the dilations of a new distance head


def share_under_1(text: str) -> float:
    if not 0 <= float(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a number from 0 to under 1, not {text!r}")
    return float(text)


def weight(text: str) -> float:
    if not 0 <= float(text) < float("inf"):
        raise argparse.ArgumentTypeError(f"expected a number of 0 or more, not {text!r}")
    return float(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_arguments(parser, native_share=0.14)
    add = parser.add_argument
    add("--start", nargs="+", type=Path, default=[], help="go on from the mean of these weights")
    add("--skip", type=count, default=0, help="leave out the first so many networks of --start")
    add("--refit", nargs="+", choices=("fit", "distances"), default=[], help="train these further")
    add("--pretrained", type=Path, help="take only the sequence fit and distance head from these")
    add("--teacher", type=Path, help="single-chain weights whose profiles are also learnt")
    add("--language", action="store_true", help="add the language model's features")
    add("--without", nargs="+", choices=OPTIONAL_GROUPS, default=[], help="feature groups to omit")
    add("--maps", type=positive_integer, help="only the first so many learn to draw maps")
    add("--width", type=positive_integer, default=128, help="numbers for each residue, if new")
    add("--layers", type=positive_integer, default=4, help="message-passing layers, if new")
    add("--dilations", nargs="+", type=positive_integer, default=[], help="of the maps' ResNet")

    add("--steps", type=count, default=6000, help="0 only averages")
    add("--fit-steps", type=positive_integer, default=2500, help="steps for the sequence fit")
    add("--distance-steps", type=positive_integer, default=2000, help="steps for the distance head")
    add("--distance-side", type=positive_integer, default=48, help="of its pieces of map")
    add("--map-share", type=share, default=1.0, help="pieces of map for each example")
    add("--dropout", type=share, default=0.12)
    add("--noise", type=share, default=0.0, help="how much residue features are scaled and shifted")
    add("--caution", type=share_under_1, default=0.0, help="extra cost of scoring too high")
    add("--twins", type=weight, default=0.0, help="weight of the change between two forms")
    add("--alarms", type=weight, default=0.0, help="weight of doubting well-ordered residues")
    add("--correction", type=weight, default=0.0, help="weight of also learning to move atoms")
    add("--calibrate", action="store_true", help="end by fitting a temperature on held-out models")
    add("--float32", action="store_true", help="no bfloat16, even where the hardware has it")
    add("--report-every", type=positive_integer, default=1000, help="steps between reports")


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from ..network.architecture import Architecture
    from ..training.stages import Training, TrainingSettings

    check_weights_output(args.output, [*args.start, *filter(None, [args.pretrained, args.teacher])])
    optional = [group for group in OPTIONAL_GROUPS if group not in args.without]
    groups = ("distances", *optional, *["language"] * args.language)
    architecture = Architecture(groups, args.width, 3 * args.width // 8, args.layers)
    architecture = replace(architecture, corrects=args.correction > 0)
    if args.language:
        architecture = replace(architecture, distance_width=64, distance_dilations=DISTANCE_BLOCKS)
    settings = TrainingSettings(**{f.name: getattr(args, f.name) for f in fields(TrainingSettings)})
    data = training_data(args)
    work = args.work or args.output.with_suffix(".work")
    training = Training(data, architecture, settings, work, args.output)
    with progress_bar() as progress:
        training.run(progress, tqdm.write)
    print(f"wrote {args.output}")
    return 0
