"""Write a structure's scores in a format that another program reads."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path

from ..atoms import assemble
from ..errors import DeepaccError
from ..export.formats import FORMATS, format_of
from ..molecule.protein import Protein, describe_left_out
from ..prediction import Prediction
from ..scoring import predict
from ..support.files import check_outputs, stem
from ._shared import (
    add_frame_argument,
    add_model_arguments,
    add_scoring_arguments,
    progress_bar,
    read_frame,
    warn,
)


def add_casp_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--target` and `--author`."""
    parser.add_argument("--target", metavar="ID", help="the target named in a CASP file")
    parser.add_argument("--author", metavar="CODE", help="the registration code in a CASP file")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("structure", type=Path, help="a structure file")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE")
    parser.add_argument(
        "-f",
        "--format",
        choices=FORMATS,
        metavar="FORMAT",
        help="; ".join(f"{name}: {entry.description}" for name, entry in FORMATS.items())
        + " (default: by the output's suffix)",
    )
    parser.add_argument(
        "--prediction",
        type=Path,
        metavar="NPZ",
        help="export this file of deepacc's or DeepAccNet's instead of predicting",
    )
    add_frame_argument(parser)
    add_model_arguments(parser)
    add_scoring_arguments(parser)
    add_casp_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from ..export.scored import Scored
    from ..export.writers import write

    format = format_of(args.output, args.format)
    inputs = args.structure, args.prediction, args.distogram, args.model
    check_outputs([(args.output, FORMATS[format].kind)], inputs)
    if args.prediction and (args.alone or args.with_confidence or args.distogram):
        raise DeepaccError("--alone, --with-confidence and --distogram cannot change --prediction")
    atoms = read_frame(args.structure, args.frame)
    protein, residue_of_atom, _ = assemble(str(args.structure), atoms)
    protein = replace(protein, name=stem(args.structure))
    prediction = _prediction(args, protein)
    scored = Scored(protein, prediction, atoms, residue_of_atom)
    write(scored, args.output, format, args.target, args.author)
    if protein.left_out:
        warn(f"not scored: {describe_left_out(protein.left_out)}")
    for note in prediction.notes:
        warn(note)
    print(f"{args.output}: {FORMATS[format].description}; mean lDDT {prediction.global_lddt:.3f}")
    return 0


def _prediction(args: argparse.Namespace, protein: Protein) -> Prediction:
    if args.prediction:
        return Prediction.load(args.prediction, protein, maps=False)
    with progress_bar() as progress:
        return predict(
            protein,
            args.model,
            args.distogram,
            progress,
            alone=args.alone,
            with_confidence=args.with_confidence,
        )
