"""How well predictions match the true errors of models."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from ..comparison.lddt import beta_points, distances, interface_lddt, point_lddt
from ..prediction import Prediction
from ..prediction.estogram import CENTRES, EDGES
from ..scoring import predict
from ..structure import read_protein
from ..support.progress import Progress
from .data.targets import Target, native_coordinates

Figures = dict[str, float]
Floats = NDArray[np.floating]

SOUND = 0.6  # CAMEO's line between a well and a badly modelled residue
SMALLEST_POOL = 10
COLUMNS = (
    "targets", "models", "true", "predicted", "local_r", "local_auc", "local_mae", "global_rho",
    "estogram_ce", "signed_r", "interface_error",
)  # fmt: skip


def _pearson(first: Floats, second: Floats) -> float:
    varied = len(first) > 2 and np.ptp(first) > 0 and np.ptp(second) > 0
    return float(np.corrcoef(first, second)[0, 1]) if varied else 0.0


def profile_figures(predicted: Floats, true: Floats) -> Figures:
    """Residues whose true score is NaN are left out."""
    predicted, true = predicted[~np.isnan(true)].astype(float), true[~np.isnan(true)]
    figures = {
        "true": float(true.mean()),
        "predicted": float(predicted.mean()),
        "local_r": _pearson(predicted, true),
        "local_mae": float(np.abs(predicted - true).mean()),
    }
    sound = true >= SOUND
    if sound.any() and not sound.all():
        ranks = rankdata(predicted)
        figures["local_auc"] = 0.5 + (ranks[sound].mean() - ranks[~sound].mean()) / len(true)
    return figures


def model_figures(prediction: Prediction, points: Floats, native: Floats) -> Figures:
    """`points` and `native` are the Cβ atoms of the same residues. Maps count within chains."""
    chances, expected, true = [], [], []
    for chain, part in zip(prediction.chains, prediction.chain_slices, strict=True):
        distance = distances(points[part])
        error = distance - distances(native[part])
        known = ~np.isnan(error)
        true_bin = np.digitize(np.nan_to_num(error), EDGES)
        chances.append(np.take_along_axis(chain.estogram, true_bin[None], 0)[0][known])
        close = known & (distance < 20)
        expected.append(CENTRES @ chain.estogram[:, close].astype(np.float32))
        true.append(np.clip(error[close], -20, 20))
    figures = profile_figures(prediction.lddt, point_lddt(points, native)) | {
        "estogram_ce": float(-np.log(np.concatenate(chances, dtype=float).clip(1e-6)).mean()),
        "signed_r": _pearson(np.concatenate(expected), np.concatenate(true)),
    }
    chain_index = np.repeat(range(len(prediction.chains)), list(map(len, prediction.chains)))
    if not np.isnan(interface := interface_lddt(points, native, chain_index).overall):
        figures["interface_error"] = abs((prediction.interface_lddt or 0) - interface)
    return figures


def _means(rows: Iterable[Figures]) -> Figures:
    values = defaultdict(list)
    for row in rows:
        for name, value in row.items():
            values[name].append(value)
    return {name: float(np.mean(column)) for name, column in values.items()}


def summarise(models_of: Mapping[str, Sequence[Figures]]) -> dict[str, Figures]:
    """Means in which each target counts once: by the part of its name before `__`, and overall."""
    groups: dict[str, list[Figures]] = defaultdict(list)
    for name, models in models_of.items():
        row = _means(models) | {"models": len(models)}
        if len(models) >= SMALLEST_POOL:
            ranks = (rankdata([model[key] for model in models]) for key in ("predicted", "true"))
            row["global_rho"] = _pearson(*ranks)
        groups["all"].append(row)
        if "__" in name:
            groups[name.partition("__")[0]].append(row)
    return {
        source: _means(rows) | {"targets": len(rows), "models": sum(r["models"] for r in rows)}
        for source, rows in sorted(groups.items(), key=lambda item: (item[0] == "all", item[0]))
    }


def format_table(table: Mapping[str, Figures]) -> str:
    def cell(row: Figures, name: str) -> str:
        text = f"{row[name]:.{0 if name in COLUMNS[:2] else 3}f}" if name in row else "-"
        return text.rjust(len(name) + 2 + 2 * (name == "true"))

    width = max(map(len, table), default=0)
    shown = [name for name in COLUMNS if any(name in row for row in table.values())]
    header = " " * width + "".join(n.rjust(len(n) + 2 + 2 * (n == "true")) for n in shown)
    lines = [s.ljust(width) + "".join(cell(row, n) for n in shown) for s, row in table.items()]
    return "\n".join([header, *lines])


def evaluate(model: str, targets: Sequence[Target], progress: Progress) -> dict[str, Figures]:
    """Return the figures of a model's predictions for these targets, as `summarise` groups them."""
    models_of = defaultdict(list)
    for done, target in enumerate(targets):
        progress(done / len(targets), target.name)
        assert target.native
        native = read_protein(target.native)
        for path in target.models:
            protein = read_protein(path)
            points = beta_points(protein.xyz, native_coordinates(protein, native))
            models_of[target.name].append(model_figures(predict(protein, model), *points))
    return summarise(models_of)
