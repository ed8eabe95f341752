"""Predict each residue's accuracy and each distance's error, for files and folders."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import DeepaccError, describe_error
from ..executor import InProcess, open_executor
from ..executor.inputs import Input, collect_inputs, workers_for
from ..network.registry import resolve_model
from ..support.files import check_outputs, csv_text, spreadsheet_text, write_text
from ._shared import add_executor_arguments, add_model_arguments, progress_bar, say, warn

if TYPE_CHECKING:
    from ..executor.batch_prediction import PredictionJob, Score


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "inputs",
        nargs="+",
        type=Path,
        metavar="FILE_OR_FOLDER",
        help="PDB or mmCIF, gzipped or not",
    )
    add("-o", "--output", type=Path, metavar="DIR", help="write DIR/<stem>.npz for each file")
    add_model_arguments(parser)
    add("--csv", type=Path, metavar="FILE", help="write each file's mean score, tab-separated")
    add("--plot", action="store_true", help="draw the error map and profile in DIR/<stem>.png")
    add("--reference", type=Path, metavar="FILE", help="show true scores beside the predicted")
    add("--scores-only", action="store_true", help="leave the L x L maps out of the npz files")
    add("--all-models", action="store_true", help="score each model of a file, not just the first")
    add("--force", action="store_true", help="predict again, and replace whatever is in DIR")
    add_executor_arguments(parser)


def run(args: argparse.Namespace) -> int:
    inputs = collect_inputs(args.inputs)
    job = _job(args, inputs)
    results: dict[int, list[Score]] = {}
    with (
        open_executor(args.workers or workers_for(len(inputs)), args.scheduler) as executor,
        progress_bar() as progress,
    ):
        alone = len(inputs) == 1 and isinstance(executor, InProcess)
        outcomes = executor.outcomes(partial(job, progress=progress) if alone else job, inputs)
        for done, (index, result, error) in enumerate(outcomes, 1):
            progress(done / len(inputs), f"{done} of {len(inputs)} files")
            path = str(inputs[index].path)
            if error:
                cause = describe_error(error)
                warn(cause if path in cause else f"{path}: {cause}")
                continue
            results[index] = result.scores
            for note in result.notes:
                warn(f"{inputs[index].name}: {note}")
            for score in result.scores:
                say(_line(score))
    if args.csv and results:
        scores = (score for index in sorted(results) for score in results[index])
        write_text(args.csv, _table(scores, with_truth=job.reference is not None))
    if len(results) < len(inputs) > 1:
        warn(f"{len(inputs) - len(results)} of {len(inputs)} files failed")
    return int(len(results) < len(inputs))


def _job(args: argparse.Namespace, inputs: list[Input]) -> PredictionJob:
    """Check once, before any work, what would otherwise fail for every file or at the very end."""
    from ..executor.batch_prediction import PredictionJob, settings_digest
    from ..structure import read_protein

    if args.plot and not args.output:
        raise DeepaccError("--plot needs a folder to write to: add -o DIR")
    others = [path for path in (args.reference, args.distogram, args.model) if path]
    if args.csv:
        check_outputs([(args.csv, "table")], [*(item.path for item in inputs), *others])
    if args.output:
        if args.output.is_file():
            raise DeepaccError(f"{args.output} is a file; -o names a folder")
        for item in inputs if args.distogram else ():
            check_outputs([(args.output / f"{item.name}.npz", "npz")], others)
    model = resolve_model(args.model)
    distogram = args.distogram and args.distogram.absolute()
    if len(inputs) > 1 and not args.scheduler and (model != "standard" or distogram):
        from ..network.predictor import load_predictor

        load_predictor(model, distogram)
    return PredictionJob(
        folder=args.output and args.output.absolute(),
        model=model,
        distogram=distogram,
        reference=args.reference and read_protein(args.reference),
        maps=not args.scores_only,
        plot=args.plot,
        all_models=args.all_models,
        force=args.force,
        settings=settings_digest(model, distogram),
    )


def _line(score: Score) -> str:
    true = "" if score.true_lddt is None else f", true {score.true_lddt:.3f}"
    reused = " (from an earlier run)" if score.reused else ""
    return f"{score.name}: {score.residues} residues, predicted lDDT {score.lddt:.3f}{true}{reused}"


def _table(scores: Iterable[Score], with_truth: bool) -> str:
    rows = [["sample", "cb-lddt", *(["true-cb-lddt"] if with_truth else [])]]
    for score in scores:
        values = [score.lddt, *([score.true_lddt] if with_truth else [])]
        rows.append([spreadsheet_text(score.name), *(f"{value:.4f}" for value in values)])
    return csv_text(rows, "\t")
