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
    add("--start", type=Path, help="networks or correctors to go on from (default: standard)")
    add("--steps", type=positive_integer, default=1000, help="steps of eight models")


def run(args: argparse.Namespace) -> int:
    import torch
    from tqdm import tqdm

    from ..network.corrector import save_correctors
    from ..network.registry import shipped_weights
    from ..training.corrector import starting_correctors, train_corrector
    from ..training.data.targets import targets_in
    from ..training.loop import TrainingSchedule

    start = args.start or shipped_weights("standard")
    check_weights_output(args.output, [start])
    data = targets_in(args.folders), targets_in(args.decoys), targets_in(args.relaxed)
    work = args.work or args.output.with_suffix(".work")
    torch.manual_seed(args.seed)
    correctors = starting_correctors(start)
    for number, corrector in enumerate(correctors, 1):
        schedule = TrainingSchedule(f"corrector{number}", args.steps, 2e-3, args.seed, decay=0.2)
        checkpoint = work / "checkpoints" / f"{args.output.stem}.{schedule.name}.pt"
        with progress_bar() as progress:
            train_corrector(data, corrector, schedule, work, checkpoint, progress, tqdm.write)
    save_correctors(correctors, args.output)
    print(f"wrote {args.output}")
    return 0
