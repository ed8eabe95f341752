"""Rebuild and relax a model's unreliable regions, or a selection."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..errors import DeepaccError
from ..executor import available_cores, open_executor
from ..support.files import check_outputs
from ._shared import add_executor_arguments, add_model_arguments, progress_bar, say

# More workers than a step has models would only wait; each takes seconds and 1 GB to start.
USEFUL_WORKERS = {"quick": 1, "thorough": 5, "paper": 120}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="MODEL", help="PDB or mmCIF, gzipped or not")
    add("-o", "--output", type=Path, metavar="FILE", help="the refined model: .pdb or .cif")
    add("--select", metavar="A:30-45,...", help="refine only these (default: the whole model)")
    add("--effort", choices=USEFUL_WORKERS, default="quick", help="default: quick")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add_model_arguments(parser)
    add("--prediction", type=Path, metavar="NPZ", help="start from this, deepacc's or DeepAccNet's")
    add("--engine", choices=("tmol", "pyrosetta"), default="tmol", help="default: tmol")
    add("--write-restraints", type=Path, metavar="DIR", help="write Rosetta .cst files here")
    add("--checkpoint", type=Path, metavar="DIR", help="default: FILE.checkpoint, except at quick")
    add_executor_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if not args.output and not args.write_restraints:
        raise DeepaccError("nothing to write: add -o FILE or --write-restraints DIR")
    if args.output:
        inputs = args.input, args.prediction, args.distogram, args.model
        check_outputs([(args.output, "structure")], inputs)
    if args.write_restraints:
        _write_restraints(args)
    if args.output:
        _refine(args)
    return 0


def _write_restraints(args: argparse.Namespace) -> None:
    from .. import predict, read_protein
    from ..refinement.protocol import fitting_prediction
    from ..refinement.rosetta_files import write_restraints

    protein = read_protein(args.input)
    if args.prediction:
        prediction = fitting_prediction(args.prediction, protein)
    else:
        prediction = predict(protein, args.model, args.distogram)
    paths = write_restraints(protein, prediction, args.write_restraints, args.select)
    say(f"Wrote {len(paths)} constraint files to {args.write_restraints}")


def _refine(args: argparse.Namespace) -> None:
    from ..refinement.protocol import refine
    from ..structure import write_atoms

    checkpoint = args.checkpoint
    if checkpoint is None and args.effort != "quick":
        checkpoint = args.output.with_name(f"{args.output.name}.checkpoint")
    _check_writable(args.input, args.output)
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
            engine=args.engine,
            executor=executor,
            checkpoint=checkpoint,
            progress=progress,
        )
    assert result.atoms is not None
    write_atoms(result.atoms, args.output)
    say(result.summary)


def _check_writable(source: Path, output: Path) -> None:
    """Fail before the search, not after it, if the folder or the format cannot take the result."""
    import tempfile

    from ..structure import read_atoms, write_atoms

    atoms = read_atoms(source)
    if output.is_dir():
        raise DeepaccError(f"{output} is a folder; name a file to write")
    if output.exists() and not output.is_file():
        return
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent) as folder:
        trial = Path(folder, output.name)
        try:
            write_atoms(atoms, trial)
        except DeepaccError as error:
            raise DeepaccError(str(error).replace(str(trial), str(output))) from error
