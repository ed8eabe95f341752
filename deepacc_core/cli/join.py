"""Join trained networks into an ensemble, which averages their predictions."""

from __future__ import annotations

import argparse
from pathlib import Path

from ._shared import check_weights_output, positive_integer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("weights", nargs="+", type=Path, help="files written by 'deepacc train' or 'deepacc join'")
    add("-o", "--output", type=Path, required=True, help="the weights to write (.safetensors)")
    add("--maps", type=positive_integer, help="only the first so many draw maps, which is faster")


def run(args: argparse.Namespace) -> int:
    from ..network.ensemble import joined, load_ensemble, save_ensemble

    check_weights_output(args.output, args.weights)
    ensemble = joined([load_ensemble(path) for path in args.weights], args.maps)
    save_ensemble(ensemble, args.output)
    print(f"wrote {args.output}, with {ensemble.size} networks")
    return 0
