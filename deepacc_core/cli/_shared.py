"""Options and output that several commands share."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from ..errors import DeepaccError
from ..network.registry import DEFAULT_MODEL, NAMED_MODELS
from ..support.files import check_outputs
from ..support.progress import Progress, silent

if TYPE_CHECKING:
    from ..atoms import AtomTable


def positive_integer(text: str) -> int:
    """An argparse type."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--model` and `--distogram`."""
    parser.add_argument(
        "--model",
        default=DEFAULT_MODEL,
        help=f"{', '.join(NAMED_MODELS)}, or a path to weights (default: %(default)s)",
    )
    parser.add_argument(
        "--distogram",
        type=Path,
        metavar="FILE",
        help="a trRosetta or AlphaFold distance prediction for the same sequence",
    )


def add_scoring_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--alone` and `--with-confidence`."""
    parser.add_argument(
        "--alone",
        action="store_true",
        help="score each chain by itself, without the other chains and the surroundings",
    )
    parser.add_argument(
        "--with-confidence",
        action="store_true",
        help="also read the maker's confidence (pLDDT, 0-1 or 0-100) from the B-factor column",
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
    if not sys.stderr.isatty():
        yield silent
        return
    from tqdm import tqdm

    layout = "{percentage:3.0f}%|{bar:25}| {elapsed}<{remaining} {desc}"
    with tqdm(total=1.0, bar_format=layout, leave=False, miniters=0) as bar:

        def report(fraction: float, message: str) -> None:
            # The first step is shown at once, since it may be long before the next report.
            bar.set_description_str(message, refresh=not bar.desc)
            bar.update(min(fraction, 1.0) - bar.n)

        yield report


def say(line: str, stream: TextIO | None = None) -> None:
    """Print a line without breaking a progress bar."""
    if bars := sys.modules.get("tqdm"):
        bars.tqdm.write(line, file=stream or sys.stdout)
    else:
        print(line, file=stream)


def warn(message: str) -> None:
    """As `say`, on standard error."""
    say(f"deepacc: {message}", sys.stderr)


def add_frame_argument(parser: argparse.ArgumentParser) -> None:
    """Add `--frame`, for `read_frame`."""
    parser.add_argument(
        "--frame",
        type=positive_integer,
        metavar="N",
        help="which of the file's models to read, counted from 1 (default: the first)",
    )


def read_frame(path: Path, frame: int | None, option: str = "--frame") -> AtomTable:
    """The atoms of one model of a file. If it has several and none was chosen, say so."""
    from ..structure import model_atoms, read_structure

    structure = read_structure(path)
    if frame is None and len(structure) > 1:
        warn(f"{path}: took model 1 of {len(structure)}; {option} N takes another")
    return model_atoms(path, structure, frame or 1)


def check_weights_output(output: Path, inputs: Sequence[Path]) -> None:
    if output.suffix != ".safetensors":
        raise DeepaccError(f"{output} must end in .safetensors")
    check_outputs([(output, "weights")], inputs)
