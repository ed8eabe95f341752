"""Rebuild and relax a selection or a model's doubtful regions, and build what is missing."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..errors import DeepaccError
from ..executor import available_cores, open_executor
from ..support.compression import uncompressed_name
from ..support.files import check_outputs
from ._shared import add_executor_arguments, add_model_arguments, progress_bar, say
from .validate import add_map_arguments

# More workers than a step has models would only wait; each takes seconds and 1 GB to start.
USEFUL_WORKERS = {"quick": 1, "thorough": 5, "paper": 120}
MOST_ALTERNATIVES = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="MODEL", help="PDB or mmCIF, gzipped or not")
    add("-o", "--output", type=Path, metavar="FILE", help="the refined model: .pdb or .cif")
    add("--select", metavar="A:30-45,...", help="refine only these, and build any gap among them")
    add("--sequence", type=Path, metavar="FASTA", help="for gaps (default: the file's own)")
    add_map_arguments(parser)
    add("--alternatives", type=int, default=0, metavar="N", help="also write FILE_alt1, ...")
    add("--effort", choices=USEFUL_WORKERS, default="quick", help="default: quick")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add_model_arguments(parser)
    add(
        "--restraints", action="store_true", help="also restrain by the estogram, as the paper does"
    )
    add(
        "--prediction", type=Path, metavar="NPZ", help="restrain by this, deepacc's or DeepAccNet's"
    )
    add("--engine", choices=("tmol", "pyrosetta"), default="tmol", help="default: tmol")
    add("--write-restraints", type=Path, metavar="DIR", help="write Rosetta .cst files here")
    add("--checkpoint", type=Path, metavar="DIR", help="default: FILE.checkpoint, except at quick")
    add_executor_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if not args.output and not args.write_restraints:
        raise DeepaccError("nothing to write: add -o FILE or --write-restraints DIR")
    if not 0 <= args.alternatives <= MOST_ALTERNATIVES:
        raise DeepaccError(f"--alternatives takes a number from 0 to {MOST_ALTERNATIVES}")
    if not args.map and (args.columns or args.resolution):
        raise DeepaccError("--columns and --resolution describe a map: add --map FILE")
    if args.output:
        inputs = args.input, args.prediction, args.distogram, args.model, args.map, args.sequence
        outputs = [args.output, *_alternative_paths(args.output, args.alternatives)]
        check_outputs([(path, "structure") for path in outputs], inputs)
    if args.write_restraints:
        _write_restraints(args)
    if args.output:
        _refine(args)
    return 0


def _alternative_paths(output: Path, count: int) -> list[Path]:
    """loop.pdb.gz has loop_alt1.pdb.gz, and so on."""
    stem = uncompressed_name(output).stem
    return [
        output.parent / f"{stem}_alt{number}{output.name[len(stem) :]}"
        for number in range(1, count + 1)
    ]


def _write_restraints(args: argparse.Namespace) -> None:
    from ..refinement.protocol import fitting_prediction
    from ..refinement.rosetta_files import write_restraints
    from ..scoring import predict
    from ..structure import read_protein

    protein = read_protein(args.input)
    if args.prediction:
        prediction = fitting_prediction(args.prediction, protein)
    else:
        prediction = predict(protein, args.model, args.distogram)
    paths = write_restraints(protein, prediction, args.write_restraints, args.select)
    say(f"Wrote {len(paths)} constraint files to {args.write_restraints}")


def _refine(args: argparse.Namespace) -> None:
    from ..refinement.output.files import check_writable
    from ..refinement.protocol import refine
    from ..structure import read_protein
    from ..validation.matching import match_density

    checkpoint, density = args.checkpoint, None
    if checkpoint is None and args.effort != "quick":
        checkpoint = args.output.with_name(f"{args.output.name}.checkpoint")
    check_writable(args.input, args.output)
    if args.map:
        density = match_density(read_protein(args.input), args.map, args.resolution, args.columns)
    workers = args.workers or min(USEFUL_WORKERS[args.effort], available_cores())
    with open_executor(workers, args.scheduler) as executor, progress_bar() as progress:
        result = refine(
            args.input,
            args.select,
            effort=args.effort,
            seed=args.seed,
            model=args.model,
            distogram=args.distogram,
            prediction=args.prediction,
            sequence=args.sequence,
            density=density,
            alternatives=args.alternatives,
            restraints=args.restraints,
            engine=args.engine,
            executor=executor,
            checkpoint=checkpoint,
            progress=progress,
        )
    result.save(args.output)
    say(result.summary)
    paths = _alternative_paths(args.output, args.alternatives)
    for path, alternative in zip(paths, result.alternatives, strict=False):
        alternative.save(path)
        say(f"{path}: {alternative.label}")
    if unwritten := paths[len(result.alternatives) :]:
        earlier = ", ".join(str(path) for path in unwritten if path.exists())
        say(
            f"Found {len(result.alternatives)} of the {len(paths)} alternatives asked for."
            + (f" Left from an earlier run: {earlier}." if earlier else "")
        )
