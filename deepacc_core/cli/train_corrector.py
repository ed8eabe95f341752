"""Train the networks that move atoms at the end of refinement."""

from __future__ import annotations

import argparse
from pathlib import Path

from ._shared import (
    add_training_arguments,
    check_weights_output,
    positive_integer,
    progress_bar,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_arguments(parser)
    add = parser.add_argument
    add("--start", type=Path, help="one is trained from each of these networks (default: standard)")
    add("--steps", type=positive_integer, default=1000, help="steps of eight models")


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from ..network.corrector import save_correctors
    from ..network.ensemble import load_ensemble
    from ..network.registry import shipped_weights
    from ..training.corrector import train_corrector
    from ..training.data.targets import targets_in
    from ..training.loop import TrainingSchedule

    start = args.start or shipped_weights("standard")
    check_weights_output(args.output, [start])
    data = targets_in(args.folders), targets_in(args.decoys), targets_in(args.relaxed)
    work, correctors = args.work or args.output.with_suffix(".work"), []
    for number, donor in enumerate(load_ensemble(start).members):
        schedule = TrainingSchedule(
            f"corrector{number + 1}", args.steps, 2e-3, args.seed, decay=0.2
        )
        checkpoint = work / "checkpoints" / f"{args.output.stem}.{schedule.name}.pt"
        with progress_bar() as progress:
            correctors.append(
                train_corrector(data, donor, schedule, work, checkpoint, progress, tqdm.write)
            )
    save_correctors(correctors, args.output)
    print(f"wrote {args.output}")
    return 0
