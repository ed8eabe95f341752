"""Choosing a model by name, and running it on a chain."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from ..errors import DeepaccError
from ..molecule.protein import Chain
from ..prediction import ChainPrediction, Maps
from ..support.progress import Progress, silent
from .agreement import language_features
from .distogram import Distogram, read_distogram
from .ensemble import Ensemble
from .esm import embed
from .features import Features, as_tensors, chain_arrays
from .registry import SHIPPED_MODELS, resolve_model, shipped_weights
from .weights import load_ensemble


class Predictor(Protocol):
    @property
    def name(self) -> str: ...

    def predict_chain(self, chain: Chain, progress: Progress = silent) -> ChainPrediction: ...


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class NetworkPredictor:
    def __init__(self, name: str, network: Ensemble, distogram: Path | None = None) -> None:
        if distogram is not None and network.distances is None:
            raise DeepaccError(f"{name} does not read distograms: use the language model")
        self.name, self.distogram = name, distogram
        self.device = best_device()
        self.network = network.to(self.device)
        # A pool's models share one sequence, and an assembly's chains a few.
        self.read_sequence = lru_cache(maxsize=2)(self._read_sequence)

    def _read_sequence(self, sequence: str) -> tuple[Tensor, Distogram]:
        head = self.network.distances
        assert head is not None
        supplied = read_distogram(self.distogram, sequence) if self.distogram else None
        summary, predicted = head.predict(embed(sequence, head.source))
        return summary, supplied or predicted

    def features(self, chain: Chain) -> Features:
        features = as_tensors(chain_arrays(chain.sequence, chain.xyz), self.device)
        if self.network.fit is not None:
            features["node_fit"] = self.network.fit.node_features(features)
        if self.network.distances is not None:
            features |= language_features(features, *self.read_sequence(chain.sequence))
        return features

    def predict_chain(self, chain: Chain, progress: Progress = silent) -> ChainPrediction:
        progress(0, "reading atomic environments")
        lddt, estogram, mask = self.network(self.features(chain), progress)
        if not np.isfinite(lddt.numpy()).all():
            raise DeepaccError(f"{self.name} gave scores that are not numbers: run deepacc check")
        return ChainPrediction(chain.residues, lddt.numpy(), Maps((estogram.numpy(), mask.numpy())))


@lru_cache(maxsize=4)
def _load(model: str, distogram: Path | None, *_versions: int) -> Predictor:
    if model in SHIPPED_MODELS:
        return NetworkPredictor(model, load_ensemble(shipped_weights(model)), distogram)
    path = Path(model)
    if path.suffix == ".safetensors":
        return NetworkPredictor(path.name, load_ensemble(path), distogram)
    if distogram is not None:
        raise DeepaccError("the published network does not read distograms: use the language model")
    from .published import load_published

    return load_published(model)


def load_predictor(model: str | Path = "standard", distogram: Path | None = None) -> Predictor:
    """The model of that name or at that path. With a distogram, `standard` means `language`."""
    if distogram is not None and model == "standard":
        model = "language"
    # A long-lived process must notice when a file it has read is replaced.
    files = [Path(file) for file in (model, distogram) if file and Path(file).exists()]
    versions = [file.stat().st_mtime_ns for file in files]
    return _load(resolve_model(model), Path(distogram) if distogram else None, *versions)
