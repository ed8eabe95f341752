"""Choosing a model by name, and running it on a chain."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from ..errors import DeepaccError
from ..estogram import BINS
from ..prediction import ChainPrediction
from ..progress import Progress, silent
from ..protein import Chain
from .accuracy import AccuracyNetwork, expected_credit
from .agreement import language_features
from .distogram import Distogram, read_distogram
from .esm import embed
from .features import Features, as_tensors, chain_arrays
from .tiles import TILE, upper_tiles
from .weights import load_network, shipped_weights

SHIPPED_MODELS = ("standard", "language")


class Predictor(Protocol):
    @property
    def name(self) -> str: ...

    def predict_chain(self, chain: Chain, progress: Progress = silent) -> ChainPrediction: ...


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@torch.no_grad()
def predict_maps(
    network: AccuracyNetwork, features: Features, progress: Progress = silent, tile: int = TILE
) -> tuple[Tensor, Tensor, Tensor]:
    """Cβ lDDT (L) by Eq. 1, the estogram (15, L, L) and the mask (L, L)."""
    residues = network.pairs.prepare(network.encoder(features), features)
    size = len(features["points"])
    estogram = torch.empty(BINS, size, size, dtype=torch.float16)
    mask, kept = torch.empty(2, size, size)
    tiles = upper_tiles(size, network.pairs.resnet.reach, tile)
    for done, (rows, columns) in enumerate(tiles):
        progress(done / len(tiles), "predicting distance errors")
        logits = network.pairs(residues, features, rows.read, columns.read)
        errors, near = (part[rows.trim, columns.trim] for part in logits)
        if rows == columns:  # symmetric but for rounding
            errors, near = (errors + errors.transpose(0, 1)) / 2, (near + near.T) / 2
        errors = errors.softmax(-1)
        pieces = errors.half().permute(2, 0, 1), near.sigmoid(), expected_credit(errors)
        for whole, piece in zip((estogram, mask, kept), pieces, strict=True):
            whole[..., rows.kept, columns.kept] = piece
            whole[..., columns.kept, rows.kept] = piece.mT
    partners = (mask + 1e-12).fill_diagonal_(0)
    lddt = (kept * partners).sum(1) / partners.sum(1).clamp(min=1e-12)
    return lddt.clamp(0, 1), estogram, mask.half()


class NetworkPredictor:
    def __init__(self, name: str, network: AccuracyNetwork, distogram: Path | None = None) -> None:
        if distogram is not None and network.distances is None:
            raise DeepaccError(f"{name} does not read distograms: use the language model")
        self.name, self.distogram = name, distogram
        self.device = best_device()
        self.network = network.to(self.device)
        # A pool's models share one sequence, and an assembly's chains a few.
        self.read_sequence = lru_cache(maxsize=2)(self._read_sequence)

    def _read_sequence(self, sequence: str) -> tuple[Tensor, Distogram]:
        assert self.network.distances is not None
        supplied = read_distogram(self.distogram, sequence) if self.distogram else None
        summary, predicted = self.network.distances.predict(embed(sequence))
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
        lddt, estogram, mask = predict_maps(self.network, self.features(chain), progress)
        if not np.isfinite(lddt.numpy()).all():
            raise DeepaccError(f"{self.name} gave scores that are not numbers: run deepacc check")
        return ChainPrediction(chain.residues, lddt.numpy(), estogram.numpy(), mask.numpy())


@lru_cache(maxsize=4)
def _load(model: str, distogram: Path | None, *_versions: int) -> Predictor:
    if model in SHIPPED_MODELS:
        return NetworkPredictor(model, load_network(shipped_weights(model)), distogram)
    path = Path(model)
    if model != "published" and not path.exists():
        raise DeepaccError(
            f"no model named {model!r}: choose standard, language, published or a weights file"
        )
    if path.suffix == ".safetensors":
        return NetworkPredictor(path.name, load_network(path), distogram)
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
    return _load(str(model), Path(distogram) if distogram else None, *versions)
