"""Per-residue accuracy beside VoroMQA's and the model makers' own, on the same models.

    python benchmarks/predict_baselines.py TARGETS PREDICTIONS... [--voromqa-every N]

Each PREDICTIONS folder holds <target>/<model>.npz from `deepacc predict`. A maker's confidence is
read from the B-factor column (0-100) of the models that have one. VoroMQA (Debian's voronota) is
slow, so it scores only each target's first model; its scale is not lDDT's, so ignore its mean
error.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from deepacc_core.comparison.lddt import beta_lddt
from deepacc_core.structure import read_atoms, read_protein
from deepacc_core.support.files import stem
from deepacc_core.training.data.targets import Target, find_targets, native_coordinates
from deepacc_core.training.evaluation import Figures, format_table, profile_figures, summarise


def makers_confidence(model: Path) -> np.ndarray | None:
    atoms = read_atoms(model).columns()
    confidence = atoms["b_factor"][atoms["name"] == "CA"] / 100
    return confidence if np.ptp(confidence) > 0 else None


def voromqa(model: Path) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        scores = Path(folder) / "scores"
        command = ["voronota-voromqa", "-i", str(model), "--output-residue-scores", str(scores)]
        subprocess.run(command, check=True, capture_output=True)
        found = dict(re.findall(r"r<(-?\d+)>\S* (\S+)", scores.read_text()))
    return np.array([float(found[str(residue.number)]) for residue in read_protein(model).residues])


def compare(
    baseline: Callable[[Path], np.ndarray | None],
    models: list[tuple[Target, Path]],
    folders: list[Path],
) -> None:
    figures: dict[str, dict[str, list[Figures]]] = defaultdict(lambda: defaultdict(list))
    for target, path in models:
        if (theirs := baseline(path)) is None:
            continue
        model = read_protein(path)
        true = beta_lddt(model.xyz, native_coordinates(model, read_protein(target.native)))
        ours = {f.name: np.load(f / target.name / f"{stem(path)}.npz")["lddt"] for f in folders}
        for name, profile in {baseline.__name__: theirs, **ours}.items():
            figures[name][target.name].append(profile_figures(profile, true))
    for name, models_of in figures.items():
        print(f"\n{name}\n{format_table(summarise(models_of))}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("targets", type=Path)
    parser.add_argument("predictions", nargs="+", type=Path)
    parser.add_argument("--voromqa-every", type=int, default=1)
    args = parser.parse_args()
    targets = find_targets(args.targets)
    compare(makers_confidence, [(t, m) for t in targets for m in t.models], args.predictions)
    compare(voromqa, [(t, t.models[0]) for t in targets[:: args.voromqa_every]], args.predictions)


if __name__ == "__main__":
    main()
