"""What a supplied distogram adds to the language model.

    python benchmarks/predict_distogram.py TARGETS

For each target with ten or more models, the distances in all its other models make a file in
trRosetta's layout. The native is not used. The first three whole models are scored with and
without it.
"""

from __future__ import annotations

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import cdist

from deepacc_core.molecule.protein import Protein, beta_carbons
from deepacc_core.network.language.distogram import TRROSETTA_EDGES
from deepacc_core.scoring import predict
from deepacc_core.structure import read_protein
from deepacc_core.training.data.targets import find_targets, native_coordinates
from deepacc_core.training.evaluation import (
    SMALLEST_POOL,
    Figures,
    format_table,
    model_figures,
    summarise,
)

SCORED = 3
FAR = len(TRROSETTA_EDGES)


def write_consensus(path: Path, model: Protein, others: list[Protein]) -> None:
    counts = np.full((len(model.sequence),) * 2 + (FAR + 1,), 0.002, np.float32)
    for other in others:
        points = beta_carbons(native_coordinates(model, other))
        distance = cdist(points, points)
        i, j = np.nonzero(~np.isnan(distance))
        counts[i, j, np.digitize(distance[i, j], TRROSETTA_EDGES)] += 1
    counts[..., :FAR] = gaussian_filter1d(counts[..., :FAR], 1)
    np.savez(path, dist=np.roll(counts / counts.sum(-1, keepdims=True), 1, -1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("targets", type=Path)
    figures: dict[str, dict[str, list[Figures]]] = defaultdict(lambda: defaultdict(list))
    for target in find_targets(parser.parse_args().targets):
        if len(target.models) < SMALLEST_POOL:
            continue
        models, native = [read_protein(path) for path in target.models], read_protein(target.native)
        longest = max(models, key=lambda model: len(model.sequence))
        scored = [model for model in models if model.sequence == longest.sequence][:SCORED]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "consensus.npz"
            write_consensus(path, longest, [model for model in models if model not in scored])
            for name, distogram in (("its own map", None), ("the supplied map", path)):
                for model in scored:
                    found = predict(model, "language", distogram)
                    true = beta_carbons(native_coordinates(model, native))
                    row = model_figures(found, beta_carbons(model.xyz), true)
                    figures[name][target.name].append(row)
    for name, models_of in figures.items():
        print(f"\n{name}\n{format_table(summarise(models_of))}")


if __name__ == "__main__":
    main()
