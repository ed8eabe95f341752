"""Rank the models of a protein or complex by predicted GDT-TS and interface lDDT."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..errors import DeepaccError
from ..ranking.features import EXTRAS
from ..support.files import check_outputs
from ._shared import add_executor_arguments, add_model_arguments, progress_bar, say, warn
from .export import add_casp_arguments

SHOWN = 5


def extras_list(text: str) -> list[str]:
    """An argparse type."""
    named = {"none": [], "all": list(EXTRAS)}
    return named.get(text, text.split(","))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "inputs",
        nargs="+",
        type=Path,
        metavar="FILE_OR_FOLDER",
        help="models, or a predictor's output",
    )
    add("-o", "--output", type=Path, metavar="CSV", help="write the scores, best first")
    add("--single", action="store_true", help="judge each model alone, without the pool")
    add("--sequence", metavar="FASTA", help="the target (default: what most models hold)")
    add_model_arguments(parser)
    add(
        "--extras",
        type=extras_list,
        metavar="LIST",
        help=f"optional features: any of {','.join(EXTRAS)}, or all, or none",
    )
    add("--ranker", type=Path, metavar="FILE", help="weights from train-ranker")
    add("--stages", type=int, choices=(1, 2), default=2, help="1: the mean of the folds' networks")
    add("--details", action="store_true", help="add coverage, duplicates, features and files")
    add("--residues", type=Path, metavar="CSV", help="write each residue's lDDT and consensus")
    add("--casp", type=Path, metavar="FILE", help="write a CASP QA file")
    add("--qmode", type=int, choices=(1, 2), default=1, help="2 adds each residue's error")
    add_casp_arguments(parser)
    add("--cache", type=Path, metavar="FILE", help="keep features in this file between runs")
    add_executor_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from ..executor import open_executor
    from ..executor.inputs import collect_inputs, workers_for
    from ..ranking import TITLES, rank

    files = [item.path for item in collect_inputs(args.inputs, warn)]
    _check_outputs(args, files)
    resume = None if args.cache else _resume_file(args.output)
    with (
        open_executor(args.workers or workers_for(len(files)), args.scheduler) as executor,
        progress_bar() as progress,
    ):
        ranking = rank(
            files,
            single=args.single,
            model=args.model,
            distogram=args.distogram,
            sequence=args.sequence,
            extras=args.extras,
            ranker=args.ranker,
            stages=args.stages,
            executor=executor,
            cache=args.cache or resume,
            progress=progress,
        )
    if args.output:
        ranking.save(args.output, args.details)
    if args.residues:
        ranking.save_residues(args.residues)
    if args.casp:
        ranking.save_casp(args.casp, args.target or args.casp.stem, args.qmode, args.author)
    if resume:
        resume.unlink(missing_ok=True)

    for entry in ranking.left_out:
        warn(f"left out: {entry.reason}")
    for note in ranking.notes:
        warn(note)
    say(ranking.summary())
    columns = ranking.columns()
    for model in ranking.models[: SHOWN if args.output else None]:
        cells = (f"{TITLES[name]} {_cell(getattr(model, name))}" for name in columns)
        twin = f"  (twin of {model.twin_of})" if model.twin_of else ""
        say(f"  {'  '.join(cells)}  {model.name}{twin}")
    return int(bool(ranking.left_out))


def _cell(score: float | None) -> str:
    return f"{'-':5}" if score is None else f"{score:.3f}"


def _check_outputs(args: argparse.Namespace, files: list[Path]) -> None:
    """Refuse now what would otherwise fail, or do harm, after all the work."""
    check_outputs(
        [
            (args.output, "table"),
            (args.residues, "table"),
            (args.casp, "text"),
            (args.cache, "database"),
        ],
        [*files, args.distogram, args.ranker, args.model, args.sequence],
    )
    if args.casp and args.qmode == 2 and not args.sequence:
        raise DeepaccError("QMODE 2 has a value for each residue of the target: add --sequence")


def _resume_file(output: Path | None) -> Path | None:
    """Where an interrupted run leaves its work. A device such as /dev/stdout has no such place."""
    if output is None or output.parent == Path("/dev") or output.exists() != output.is_file():
        return None
    return output.with_name(f".{output.name}.resume")
