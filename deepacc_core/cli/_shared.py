"""Options and output that several commands share."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

from ..errors import DeepaccError
from ..support.progress import Progress


def positive_integer(text: str) -> int:
    """An argparse type."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--model` and `--distogram`."""
    parser.add_argument(
        "--model",
        default="standard",
        help="standard (the default), language, published, or a path to weights",
    )
    parser.add_argument(
        "--distogram",
        type=Path,
        metavar="FILE",
        help="a trRosetta or AlphaFold distance prediction for the same sequence",
    )


def add_executor_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--workers` and `--scheduler`, for `executor.open_executor`."""
    parser.add_argument(
        "-j",
        "--workers",
        type=positive_integer,
        metavar="N",
        help="local processes (default: chosen from the cores and the amount of work)",
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A Progress that draws on standard error when that is a terminal."""
    layout = "{percentage:3.0f}%|{bar:25}| {elapsed}<{remaining} {desc}"
    with tqdm(total=1.0, bar_format=layout, disable=None, leave=False, miniters=0) as bar:

        def report(fraction: float, message: str) -> None:
            bar.set_description_str(message, refresh=False)
            bar.update(min(fraction, 1.0) - bar.n)

        yield report


def say(line: str) -> None:
    """Print a line without breaking a progress bar."""
    tqdm.write(line, file=sys.stdout)


def warn(message: str) -> None:
    """As `say`, on standard error."""
    tqdm.write(f"deepacc: {message}", file=sys.stderr)


def add_training_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the training folders, `--output`, `--work` and `--seed`."""
    add = parser.add_argument
    add("folders", nargs="+", type=Path, help="folders of <target>/native.pdb and models/*.pdb")
    add("-o", "--output", type=Path, required=True, help="the weights to write (.safetensors)")
    add("--decoys", nargs="+", type=Path, default=[], help="folders made by 'deepacc decoys'")
    add("--relaxed", nargs="+", type=Path, default=[], help="folders made with 'decoys --relax'")
    add("--work", type=Path, help="folder for features and checkpoints (default: OUTPUT.work)")
    add("--seed", type=int, default=0)


def check_weights_output(output: Path, inputs: Sequence[Path]) -> None:
    from ..support.files import check_outputs

    if output.suffix != ".safetensors":
        raise DeepaccError(f"{output} must end in .safetensors")
    check_outputs([(output, "weights")], inputs)
