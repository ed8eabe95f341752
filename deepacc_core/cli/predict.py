"""Predict each residue's accuracy and each distance's error, for files and folders."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import DeepaccError, describe_error
from ..executor import InProcess, open_executor
from ..executor.inputs import Input, collect_inputs, workers_for
from ..executor.predictor_folders import sample_of
from ..executor.resuming import settings_digest
from ..export.score_table import score_table
from ..network.registry import DEFAULT_MODEL, resolve_model
from ..support.file_kinds import FileKind
from ..support.files import check_outputs, write_text
from ._shared import (
    add_executor_arguments,
    add_model_arguments,
    add_scoring_arguments,
    progress_bar,
    say,
    warn,
)

if TYPE_CHECKING:
    from ..executor.batch_prediction import FileResult, ModelSummary, PredictionJob
    from ..molecule.protein import Protein

MOST_LISTED = 12  # chains or interfaces on one line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "inputs",
        nargs="+",
        type=Path,
        metavar="FILE_OR_FOLDER",
        help="structure files, compressed or not; folders of them; or patterns",
    )
    add("-o", "--output", type=Path, metavar="DIR", help="write DIR/<stem>.npz for each file")
    add_model_arguments(parser)
    add_scoring_arguments(parser)
    add("--csv", type=Path, metavar="FILE", help="write each file's mean score, tab-separated")
    add("--plot", action="store_true", help="draw the error map and profile in DIR/<stem>.png")
    add("--reference", type=Path, metavar="FILE", help="show true scores beside the predicted")
    add("--scores-only", action="store_true", help="leave the L x L maps out of the npz files")
    add("--all-models", action="store_true", help="score each model of a file, not just the first")
    add("--force", action="store_true", help="predict again, and replace the results in DIR")
    add_executor_arguments(parser)


def run(args: argparse.Namespace) -> int:
    inputs = collect_inputs(args.inputs, warn)
    job = _job(args, inputs)
    results: dict[int, FileResult] = {}
    with (
        open_executor(args.workers or workers_for(len(inputs)), args.scheduler) as executor,
        progress_bar() as progress,
    ):
        only = len(inputs) == 1 and isinstance(executor, InProcess)
        outcomes = executor.outcomes(partial(job, progress=progress) if only else job, inputs)
        for done, (index, result, error) in enumerate(outcomes, 1):
            progress(done / len(inputs), f"{done} of {len(inputs)} files")
            name, path = inputs[index]
            for cause in [describe_error(error)] if error else dict.fromkeys(result.failures):
                warn(cause if str(path) in cause else f"{path}: {cause}")
            if error or not result.models:
                continue
            results[index] = result
            for note in result.notes:
                warn(f"{name}: {note}")
            for model in result.models:
                say("\n".join(_lines(model)))
    if args.csv and results:
        write_text(args.csv, _table([(inputs[index], results[index]) for index in sorted(results)]))
    if len(results) < len(inputs) > 1:
        warn(f"{len(inputs) - len(results)} of {len(inputs)} files failed")
    return int(len(results) < len(inputs) or any(each.failures for each in results.values()))


def _job(args: argparse.Namespace, inputs: list[Input]) -> PredictionJob:
    """Check once, before any work, what would otherwise fail for every file or at the very end."""
    from ..executor.batch_prediction import PredictionJob

    _check_outputs(args, inputs)
    model = resolve_model(args.model)
    distogram = args.distogram and args.distogram.absolute()
    if len(inputs) > 1 and not args.scheduler and (model != DEFAULT_MODEL or distogram):
        from ..network.loading import load_predictor

        load_predictor(model, distogram)
    options = {"alone": args.alone, "with_confidence": args.with_confidence}
    names = [item.name.casefold() for item in inputs]
    return PredictionJob(
        folder=args.output and args.output.absolute(),
        model=model,
        distogram=distogram,
        reference=args.reference and _reference(args.reference),
        maps=not args.scores_only,
        plot=args.plot,
        all_models=args.all_models,
        force=args.force,
        settings=settings_digest(model, distogram, **options) if args.output else "",
        taken=frozenset(name for name in names if re.search(r"_model\d+$", name)),
        **options,
    )


def _reference(path: Path) -> Protein:
    from ..structure import model_protein, read_structure

    structure = read_structure(path)
    if len(structure) > 1:
        warn(f"{path}: the reference is model 1 of {len(structure)}")
    return model_protein(path, structure, 1)


def _check_outputs(args: argparse.Namespace, inputs: list[Input]) -> None:
    outputs: list[tuple[Path | None, FileKind]] = [(args.csv, "table")]
    if args.output:
        if args.output.is_file():
            raise DeepaccError(f"{args.output} is a file; -o names a folder")
        if args.csv and args.csv.resolve() == args.output.resolve():
            raise DeepaccError(f"{args.csv} is the folder of -o; name a file for --csv")
        outputs += [(args.output / f"{item.name}.npz", "npz") for item in inputs]
        outputs += [(args.output / f"{item.name}.png", "image") for item in inputs if args.plot]
    elif args.plot:
        raise DeepaccError("--plot needs a folder to write to: add -o DIR")
    others = args.reference, args.distogram, args.model
    check_outputs(outputs, [*(item.path for item in inputs), *others])


def _lines(model: ModelSummary) -> Iterator[str]:
    line = f"{model.name}: {model.residues} residues, predicted lDDT {model.lddt:.3f}"
    if model.true_lddt is not None:
        line += f", true {model.true_lddt:.3f}"
    if model.interface_lddt is not None:
        line += f"; interface lDDT {model.interface_lddt:.3f}"
    yield line + (" (from an earlier run)" if model.reused else "")
    if len(model.chains) > 1:
        yield _listing("chains", model.chains)
    if model.interfaces:
        yield _listing("interfaces", model.interfaces)


def _listing(title: str, scores: list[tuple[str, float]]) -> str:
    if len(scores) > MOST_LISTED:
        title = f"lowest {MOST_LISTED} of {len(scores)} {title}"
        scores = sorted(scores, key=lambda entry: entry[1])[:MOST_LISTED]
    return f"  {title}: " + ", ".join(f"{label} {score:.3f}" for label, score in scores)


def _table(results: list[tuple[Input, FileResult]]) -> str:
    """DeepAccNet's two columns, then each further one that any model has a value for."""
    rows = {
        model.name: {
            "cb-lddt": model.lddt,
            "true-cb-lddt": model.true_lddt,
            "interface-lddt": model.interface_lddt,
            **_own_scores(item.path),
        }
        for item, result in results
        for model in result.models
    }
    columns = [
        column
        for column in next(iter(rows.values()))
        if any(row[column] is not None for row in rows.values())
    ]
    return score_table(
        ["sample", *columns], ([name, *map(row.get, columns)] for name, row in rows.items()), "\t"
    )


def _own_scores(path: Path) -> dict[str, object]:
    """What the program that made this file said of it, where that is on record beside it."""
    sample = sample_of(path)
    values = sample.own_scores() if sample else [None] * 3
    return dict(zip(("program", "program-score", "program-iptm"), values, strict=True))
