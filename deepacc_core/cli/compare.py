"""Measure a model's true accuracy against a reference structure."""

from __future__ import annotations

import argparse
import json
import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..molecule.protein import Chain, Protein, describe_left_out
from ..prediction.npz import chain_suffix, common_arrays, interface_suffix, write_npz
from ..support.files import check_outputs, csv_text, spreadsheet_text, stem, write_text
from ._shared import add_frame_argument, positive_integer, read_frame, warn

if TYPE_CHECKING:
    from ..comparison import Comparison, InterfaceComparison
    from ..comparison.results import TrueScores

COLUMNS = {
    "cb_lddt": "global_lddt",
    "all_atom_lddt": "all_atom_lddt",
    "gdt_ts": "gdt_ts",
    "tm_score": "tm_score",
    "rmsd": "rmsd",
    "coverage": "coverage",
    "identity": "identity",
}
INTERFACE_COLUMNS = {
    "interface_lddt": "lddt",
    "dockq": "dockq",
    "fnat": "fnat",
    "interface_rmsd": "interface_rmsd",
    "ligand_rmsd": "ligand_rmsd",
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
    add_frame_argument(parser)
    add("--reference-frame", type=positive_integer, metavar="N", help="the same for the reference")


def run(args: argparse.Namespace) -> int:
    from ..comparison import compare

    check_outputs([(args.output, "npz"), (args.csv, "table")], (args.model, args.reference))
    model = _read(args.model, args.frame, "--frame")
    reference = _read(args.reference, args.reference_frame, "--reference-frame")
    comparison = compare(model, reference)
    for protein in (model, reference):
        if protein.left_out:
            warn(f"{protein.name}: left out: {describe_left_out(protein.left_out)}")
    for chain in comparison.unmatched_reference_chains:
        warn(f"{reference.name}: chain '{_chain_id(chain)}' is not in the model")
    if args.output:
        _save(comparison, args.output)
    if args.csv:
        write_text(args.csv, _residue_table(comparison))
    print(_json(comparison) if args.json else _tables(comparison))
    return 0


def _read(path: Path, frame: int | None, option: str) -> Protein:
    from ..atoms import build_protein

    return build_protein(stem(path), read_frame(path, frame, option))


def _chain_id(chain: Chain) -> str:
    """`A`, or `A+B` for chains that were joined."""
    return "+".join(dict.fromkeys(residue.chain for residue in chain.residues))


def _interface_ids(interface: InterfaceComparison) -> list[str]:
    return [_chain_id(side.model) for side in interface.sides]


def _scores(scored: object, columns: dict[str, str]) -> dict[str, float | None]:
    values = {column: getattr(scored, attribute) for column, attribute in columns.items()}
    return {column: None if math.isnan(value) else value for column, value in values.items()}


def _cells(*values: float | None) -> list[str]:
    return ["-" if value is None else f"{value:.3f}" for value in values]


def _aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)


def _tables(comparison: Comparison) -> str:
    def row(label: str, scored: TrueScores) -> list[str]:
        matched = f"{scored.matched}/{scored.reference_length}"
        return [label, matched, *_cells(*_scores(scored, COLUMNS).values())]

    rows = [["chain", "matched", *COLUMNS]]
    for chain in comparison.chains:
        other = "none" if chain.reference is None else _chain_id(chain.reference) or "_"
        rows.append(row(f"{_chain_id(chain.model) or '_'}/{other}", chain))
    if len(comparison.chains) > 1:
        rows.append(row("all", comparison))
    if not comparison.interfaces:
        return _aligned(rows)

    between = [["interface", *INTERFACE_COLUMNS]]
    for interface in comparison.interfaces:
        pairs = _interface_ids(interface), interface.reference_ids
        label = "/".join("-".join(name or "_" for name in pair) for pair in pairs)
        between.append([label, *_cells(*_scores(interface, INTERFACE_COLUMNS).values())])
    if len(comparison.interfaces) > 1:
        totals = comparison.interface_lddt, comparison.dockq, None, None, None
        between.append(["all", *_cells(*totals)])
    return f"{_aligned(rows)}\n\n{_aligned(between)}"


def _json(comparison: Comparison) -> str:
    def rounded(scores: dict[str, float | None]) -> dict[str, object]:
        return {name: value and round(value, 4) for name, value in scores.items()}

    def record(scored: TrueScores) -> dict[str, object]:
        counts = {"matched": scored.matched, "reference_length": scored.reference_length}
        return counts | rounded(_scores(scored, COLUMNS))

    chains = [
        {
            "chain": _chain_id(chain.model),
            "reference_chain": _chain_id(chain.reference) if chain.reference else None,
            **record(chain),
        }
        for chain in comparison.chains
    ]
    interfaces = [
        {
            "chains": _interface_ids(interface),
            "reference_chains": interface.reference_ids,
            **rounded(_scores(interface, INTERFACE_COLUMNS)),
        }
        for interface in comparison.interfaces
    ]
    totals = rounded({"interface_lddt": comparison.interface_lddt, "dockq": comparison.dockq})
    parts = {"chains": chains, "interfaces": interfaces}
    return json.dumps({**record(comparison), **totals, **parts}, indent=2)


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
        suffix = chain_suffix(index, len(comparison.chains))
        arrays[f"error{suffix}"] = chain.error_map().astype(np.float16)
    for interface in comparison.interfaces:
        if interface.chains[0] != interface.chains[1]:
            suffix = interface_suffix(interface.chains)
            arrays[f"error{suffix}"] = interface.error_map().astype(np.float16)
    if comparison.interfaces:
        arrays["interface_lddt"] = np.array(comparison.interface_lddt, np.float32)
    write_npz(path, arrays)
