"""Train an accuracy network on folders of models and their experimental structures."""

from __future__ import annotations

import argparse
from dataclasses import fields
from pathlib import Path

from ._shared import add_training_arguments, check_weights_output, positive_integer, progress_bar

OPTIONAL_GROUPS = ("angles", "secondary", "atoms", "sequence", "fit")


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
    add("--natives", nargs="+", type=Path, default=[], help="more crystal structures to learn from")
    add("--start", nargs="+", type=Path, default=[], help="go on from the mean of these weights")
    add("--pretrained", type=Path, help="take only the sequence fit and distance head from these")
    add("--calibrate", action="store_true", help="end by fitting a temperature on held-out models")
    add("--language", action="store_true", help="add the language model's features")
    add("--without", nargs="+", choices=OPTIONAL_GROUPS, default=[], help="feature groups to omit")
    add("--steps", type=count, default=6000, help="steps of eight models; 0 only averages")
    add("--fit-steps", type=positive_integer, default=2500, help="steps for the sequence fit")
    add("--distance-steps", type=positive_integer, default=2000, help="steps for the distance head")
    add("--rate", type=float, default=2e-3, help="the highest learning rate")
    add("--dropout", type=share, default=0.12)
    add("--decoy-share", type=share, default=0.38, help="share of examples that are decoys")
    add("--native-share", type=share, default=0.14, help="share that are experimental structures")
    add("--relaxed-share", type=share, default=0.12, help="share that are relaxed models")
    add("--whole-share", type=share, default=0.0, help="share of short chains trained uncropped")
    add("--noise", type=share, default=0.0, help="how much residue features are disguised")
    add("--caution", type=share_under_1, default=0.0, help="extra cost of scoring too high")
    add("--report-every", type=positive_integer, default=1000, help="steps between reports")


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from ..training.data.targets import targets_in
    from ..training.stages import Data, Settings, Training

    check_weights_output(args.output, [*args.start, *filter(None, [args.pretrained])])
    optional = [group for group in OPTIONAL_GROUPS if group not in args.without]
    args.groups = ("distances", *optional, *["language"] * args.language)
    settings = Settings(**{field.name: getattr(args, field.name) for field in fields(Settings)})
    data = Data(*map(targets_in, (args.folders, args.natives, args.decoys, args.relaxed)))
    training = Training(data, settings, args.work or args.output.with_suffix(".work"), args.output)
    with progress_bar() as progress:
        training.run(progress, tqdm.write)
    print(f"wrote {args.output}")
    return 0
