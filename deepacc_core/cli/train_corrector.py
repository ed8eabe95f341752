"""Train the networks that move atoms at the end of refinement."""

from __future__ import annotations

import argparse
from pathlib import Path

from ._shared import check_weights_output, positive_integer, progress_bar
from ._training import add_training_arguments, training_data


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_arguments(parser, native_share=0.0)
    add = parser.add_argument
    add("--start", type=Path, help="networks or correctors to go on from (default: standard)")
    add("--steps", type=positive_integer, default=1000)


def run(args: argparse.Namespace) -> int:
    import torch
    from tqdm import tqdm

    from ..network.registry import shipped_weights
    from ..training.corrector import starting_correctors, train_correctors
    from ..training.data.prepared import PreparedData
    from ..training.loop import TrainingSchedule

    start = args.start or shipped_weights("standard")
    check_weights_output(args.output, [start])
    data = training_data(args)
    work = args.work or args.output.with_suffix(".work")
    torch.manual_seed(args.seed)
    correctors = starting_correctors(start, args.members)
    with progress_bar() as progress:
        train_correctors(
            correctors,
            data.mixture(PreparedData(work)),
            data.models,
            schedule=TrainingSchedule(
                "corrector", args.steps, args.rate, args.seed, 0.2, args.reuse
            ),
            batch=args.batch,
            workers=args.workers,
            work=work,
            output=args.output,
            progress=progress,
            report=tqdm.write,
        )
    print(f"wrote {args.output}")
    return 0
