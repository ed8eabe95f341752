"""List what is wrong with a structure, where and why, and whether the density agrees."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..support.files import check_outputs, stem
from ._shared import add_frame_argument, progress_bar, read_frame, say, warn

MOST_PRINTED, MOST_REASONS = 10, 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="FILE", help="PDB or mmCIF, gzipped or not")
    add("-o", "--output", type=Path, metavar="DIR", help="findings.csv, residues.csv, report.pdf")
    add_map_arguments(parser)
    add_frame_argument(parser)
    add("--model", default="standard", help="standard (the default), language, or weights")


def add_map_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--map`, `--columns` and `--resolution`, for `validation.matching.match_density`."""
    add = parser.add_argument
    add("--map", type=Path, metavar="FILE", help="MTZ or sf-mmCIF coefficients; CCP4 or MRC map")
    add("--columns", type=lambda text: text.split(","), metavar="F,PHI", help="default: the usual")
    add("--resolution", type=float, metavar="Å", help="the map's (default: read or estimated)")


def run(args: argparse.Namespace) -> int:
    from ..atoms import build_protein
    from ..validation.pipeline import validate

    if args.output:
        from ..validation.report import report_files, write_report

        check_outputs(report_files(args.output), [args.input, args.map, args.model])
    protein = build_protein(stem(args.input), read_frame(args.input, args.frame))
    with progress_bar() as progress:
        validation = validate(
            protein,
            args.map,
            model=args.model,
            resolution=args.resolution,
            columns=args.columns,
            progress=progress,
        )
    for note in validation.notes:
        warn(note)
    findings = validation.findings
    serious = sum(finding.serious for finding in findings)
    minor = len(findings) - serious
    if args.output:
        write_report(validation, args.output)
        findings = findings[:MOST_PRINTED]
    say(f"{validation.name}: {serious} serious and {minor} minor findings")
    for rank, finding in enumerate(findings, 1):
        texts = [reason.text for reason in finding.reasons]
        if len(texts) > MOST_REASONS + 1:
            texts[MOST_REASONS:] = [f"and {len(texts) - MOST_REASONS} more reasons"]
        say(f"{rank:3} {finding.level:7} {finding.selection:10} " + f"\n{'':23}".join(texts))
    if args.output:
        say(f"Wrote findings.csv, residues.csv and report.pdf to {args.output}")
    return 0
