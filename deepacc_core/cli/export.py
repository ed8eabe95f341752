"""Write a structure's scores in a format that another program reads."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..export.formats import FORMATS, format_of
from ._shared import add_model_arguments, progress_bar, warn


def add_casp_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--target` and `--author`."""
    parser.add_argument("--target", metavar="ID", help="the target named in a CASP file")
    parser.add_argument("--author", metavar="CODE", help="the registration code in a CASP file")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("structure", type=Path, help="a PDB or mmCIF file")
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
    add_model_arguments(parser)
    add_casp_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from .. import Prediction, predict
    from ..export import export
    from ..molecule.protein import describe_left_out
    from ..structure import read_protein
    from ..support.files import check_outputs

    format = format_of(args.output, args.format)
    inputs = args.structure, args.prediction, args.distogram, args.model
    check_outputs([(args.output, FORMATS[format].kind)], inputs)
    protein = read_protein(args.structure)
    if args.prediction:
        prediction = Prediction.load(args.prediction, protein)
    else:
        with progress_bar() as progress:
            prediction = predict(protein, args.model, args.distogram, progress)
    export(args.structure, prediction, args.output, format, target=args.target, author=args.author)
    if protein.left_out:
        warn(f"not scored: {describe_left_out(protein.left_out)}")
    print(f"{args.output}: {FORMATS[format].description}; mean lDDT {prediction.global_lddt:.3f}")
    return 0
