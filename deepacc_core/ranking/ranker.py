"""The ranker's two stages of small networks, and their weights file."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray
from scipy.special import expit

from ..errors import DeepaccError
from ..support.files import PathLike, atomic_path
from .features import BASE, GROUPS, INTERFACE_GROUPS, names_of

FORMAT_VERSION = 2
SHIPPED = Path(__file__).parent / "weights" / "ranker.safetensors"
LARGEST_INPUT = 3.5  # standard deviations; unfamiliar input must not be extrapolated from
Floats = NDArray[np.float32]
Groups = tuple[str, ...]


def run_networks(weights: Mapping[str, Any], inputs: Any, tanh: Any = np.tanh) -> Any:
    """K networks at once, in numpy or torch: (models, features) to logits (K, models, 2)."""
    hidden = tanh(inputs @ weights["hidden"] + weights["hidden_bias"])
    return inputs @ weights["direct"] + hidden @ weights["output"] + weights["output_bias"]


@dataclass(frozen=True, eq=False)
class Ranker:
    """Predicts two scores, 0-1, from these groups of features.

    For a domain they are GDT-TS and lDDT, out of a model's own residues. From the interface groups
    they are the share of the other chains that the largest one's superposition places, and the
    interface lDDT.
    """

    groups: Groups
    mean: Floats
    scale: Floats
    first: Mapping[str, Floats]
    second: Mapping[str, Floats]

    def standardise(self, features: Mapping[str, Floats]) -> Floats:
        """A feature that could not be computed counts as average."""
        values = (np.hstack([features[group] for group in self.groups]) - self.mean) / self.scale
        return np.nan_to_num(values).clip(-LARGEST_INPUT, LARGEST_INPUT)

    def first_stage(self, inputs: Floats) -> tuple[Floats, Floats]:
        """The folds' mean logits, and the second stage's input: each fold's, and the features."""
        logits = run_networks(self.first, inputs)
        return logits.mean(0), np.hstack([inputs, *logits])

    def predict(self, features: Mapping[str, Floats], stages: int = 2) -> Floats:
        """(models, 2). The second stage corrects the first's mean."""
        logits, stacked = self.first_stage(self.standardise(features))
        return expit(logits + run_networks(self.second, stacked)[0] if stages == 2 else logits)


def base_groups(rankers: Mapping[Groups, Ranker]) -> Groups:
    """The groups that all of a file's rankers of domains read."""
    return min(
        (groups for groups in rankers if INTERFACE_GROUPS[0] not in groups), key=len, default=BASE
    )


def save_rankers(rankers: list[Ranker], path: PathLike) -> None:
    """Write them to one safetensors file, with the names of the features that they read."""
    tensors: dict[str, Floats] = {}
    for index, ranker in enumerate(rankers):
        tensors |= {f"{index}.mean": ranker.mean, f"{index}.scale": ranker.scale}
        for stage, weights in (("first", ranker.first), ("second", ranker.second)):
            tensors |= {f"{index}.{stage}.{name}": value for name, value in weights.items()}
    description = {
        "format": FORMAT_VERSION,
        "rankers": [ranker.groups for ranker in rankers],
        "features": {g: names_of(g) for g in GROUPS if any(g in r.groups for r in rankers)},
    }
    with atomic_path(path) as temporary:
        metadata = {"deepacc ranker": json.dumps(description)}
        temporary.write_bytes(safetensors.numpy.save(tensors, metadata))


def load_rankers(path: PathLike | None = None) -> dict[Groups, Ranker]:
    """One ranker for each combination of feature groups that was trained."""
    path = path or SHIPPED
    try:
        with safetensors.safe_open(path, "np") as file:
            description = json.loads((file.metadata() or {})["deepacc ranker"])
        if description["format"] > FORMAT_VERSION or any(
            group not in GROUPS or tuple(names) != names_of(group)
            for group, names in description["features"].items()
        ):
            raise DeepaccError(f"{path} was written by a newer deepacc: upgrade to use it")
        tensors = safetensors.numpy.load_file(path)
        rankers = [
            _ranker(tuple(groups), _under(f"{index}.", tensors))
            for index, groups in enumerate(description["rankers"])
        ]
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, ImportError) as error:
        raise DeepaccError(f"{path} is damaged, or does not hold a deepacc ranker") from error
    return {ranker.groups: ranker for ranker in rankers}


def _ranker(groups: Groups, tensors: Mapping[str, Floats]) -> Ranker:
    stages = _under("first.", tensors), _under("second.", tensors)
    ranker = Ranker(groups, tensors["mean"], tensors["scale"], *stages)
    trial = ranker.predict({g: np.zeros((1, len(names_of(g))), np.float32) for g in groups})
    if trial.shape != (1, 2) or not np.isfinite(trial).all():
        raise ValueError("its weights give no scores")
    return ranker


def _under(prefix: str, tensors: Mapping[str, Floats]) -> dict[str, Floats]:
    return {name.removeprefix(prefix): v for name, v in tensors.items() if name.startswith(prefix)}
