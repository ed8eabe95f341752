"""Measure a model's true accuracy against a reference structure."""

from __future__ import annotations

import argparse
import json
import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..molecule.protein import describe_left_out
from ..prediction.npz import chain_suffix, common_arrays, write_npz
from ..support.files import check_outputs, csv_text, spreadsheet_text, write_text
from ._shared import warn

if TYPE_CHECKING:
    from ..comparison import ChainComparison, Comparison

COLUMNS = {
    "cb_lddt": "global_lddt",
    "all_atom_lddt": "all_atom_lddt",
    "gdt_ts": "gdt_ts",
    "tm_score": "tm_score",
    "rmsd": "rmsd",
    "coverage": "coverage",
    "identity": "identity",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL")
    add("reference", type=Path, metavar="REFERENCE")
    add(
        "-o", "--output", type=Path, metavar="FILE.npz", help="write lDDT and the signed error maps"
    )
    add("--csv", type=Path, metavar="FILE", help="write each residue's true lDDT")
    add("--json", action="store_true", help="print the scores as JSON")


def run(args: argparse.Namespace) -> int:
    from ..comparison import compare
    from ..structure import read_protein

    check_outputs([(args.output, "npz"), (args.csv, "table")], (args.model, args.reference))
    model, reference = read_protein(args.model), read_protein(args.reference)
    comparison = compare(model, reference)
    for protein in (model, reference):
        if protein.left_out:
            warn(f"{protein.name}: left out: {describe_left_out(protein.left_out)}")
    for chain in comparison.unmatched_reference_chains:
        warn(f"{reference.name}: chain '{chain.residues[0].chain}' is not in the model")
    if args.output:
        _save(comparison, args.output)
    if args.csv:
        write_text(args.csv, _residue_table(comparison))
    print(_json(comparison) if args.json else _table(comparison))
    return 0


def _scores(scored: Comparison | ChainComparison) -> dict[str, float]:
    return {column: getattr(scored, attribute) for column, attribute in COLUMNS.items()}


def _chain_ids(chain: ChainComparison) -> tuple[str, str | None]:
    other = chain.reference.residues[0].chain if chain.reference else None
    return chain.model.residues[0].chain, other


def _table(comparison: Comparison) -> str:
    labelled: list[tuple[str, Comparison | ChainComparison]] = []
    for chain in comparison.chains:
        own, other = _chain_ids(chain)
        labelled.append((f"{own or '_'}/{'none' if other is None else other or '_'}", chain))
    if len(labelled) > 1:
        labelled.append(("all", comparison))
    rows = [["chain", "matched", *COLUMNS]]
    for label, scored in labelled:
        cells = ("-" if math.isnan(value) else f"{value:.3f}" for value in _scores(scored).values())
        rows.append([label, f"{scored.matched}/{scored.reference_length}", *cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)


def _json(comparison: Comparison) -> str:
    def record(scored: Comparison | ChainComparison) -> dict[str, object]:
        scores = {k: None if math.isnan(v) else round(v, 4) for k, v in _scores(scored).items()}
        return {"matched": scored.matched, "reference_length": scored.reference_length, **scores}

    chains = [
        dict(zip(("chain", "reference_chain"), _chain_ids(chain), strict=True)) | record(chain)
        for chain in comparison.chains
    ]
    return json.dumps(record(comparison) | {"chains": chains}, indent=2)


def _residue_table(comparison: Comparison) -> str:
    rows = [["chain", "number", "insertion", "name", "lddt"]]
    for residue, lddt in zip(comparison.residues, comparison.lddt, strict=True):
        chain, insertion, name = map(
            spreadsheet_text, (residue.chain, residue.insertion, residue.name)
        )
        rows.append(
            [chain, str(residue.number), insertion, name, "" if np.isnan(lddt) else f"{lddt:.4f}"]
        )
    return csv_text(rows)


def _save(comparison: Comparison, path: Path) -> None:
    arrays = common_arrays(comparison.lddt, [chain.model.residues for chain in comparison.chains])
    for index, chain in enumerate(comparison.chains):
        arrays["error" + chain_suffix(index, len(comparison.chains))] = chain.error_map().astype(
            np.float16
        )
    write_npz(path, arrays)
