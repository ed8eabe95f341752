"""Run one published checkpoint, or the mean of several."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from ...errors import DeepaccError
from ...molecule.protein import Chain
from ...prediction import ChainPrediction, Maps
from ...support.progress import Progress, silent, stage
from ..device import best_device
from ..predictor import ChainByChain
from ..reconciling import estogram_lddt, expected_credit
from . import checkpoints
from .inputs import RESIDUES_AT_ONCE, distance_maps, voxels
from .layers import Weights, encode_residues, pair_logits, parameter_shapes

# Its normalisation spans the whole map, so the map cannot be cut into tiles.
MAX_RESIDUES = 2_000


class PublishedPredictor(ChainByChain):
    def __init__(self, name: str, members: Sequence[Weights]) -> None:
        self.name, self.device = name, best_device()
        self.members = [
            {key: tensor.to(self.device) for key, tensor in weights.items()} for weights in members
        ]

    @torch.inference_mode()
    def predict_chain(self, chain: Chain, progress: Progress = silent) -> ChainPrediction:
        if len(chain) > MAX_RESIDUES:
            raise DeepaccError(
                f"the published network takes chains of up to {MAX_RESIDUES:,} residues, "
                f"not {len(chain):,}: use the standard model"
            )
        count = len(self.members)
        outputs = (
            self._run(weights, chain, stage(progress, index / count, (index + 1) / count))
            for index, weights in enumerate(self.members)
        )
        lddt, estogram, mask = next(outputs)
        for output in outputs:
            for total, part in zip((lddt, estogram, mask), output, strict=True):
                total += part
        if not lddt.isfinite().all():
            raise DeepaccError(f"{self.name} gave scores that are not numbers")
        errors, near = ((total / count).half().cpu().numpy() for total in (estogram, mask))
        return ChainPrediction(chain.residues, (lddt / count).cpu().numpy(), Maps((errors, near)))

    def _run(
        self, weights: Weights, chain: Chain, progress: Progress
    ) -> tuple[Tensor, Tensor, Tensor]:
        encoded = []
        for done, grids in enumerate(voxels(chain)):
            progress(0.3 * done * RESIDUES_AT_ONCE / len(chain), "reading atomic environments")
            encoded.append(encode_residues(weights, torch.from_numpy(grids).to(self.device)))
        distances = torch.from_numpy(distance_maps(chain)).to(self.device)
        errors, near = pair_logits(
            weights, torch.cat(encoded), distances, stage(progress, 0.3, 0.8)
        )
        estogram, mask = errors.softmax(0), near.sigmoid()
        lddt = estogram_lddt(expected_credit(estogram.cpu().numpy()), mask.cpu().numpy())
        return torch.from_numpy(lddt), estogram, mask


def load_published(model: str) -> PublishedPredictor:
    """The authors' ensemble of four for "published"; else a `.pkl` file, or a folder of them."""
    if model == "published":
        folder = checkpoints.cache_folder()
        name, paths = (
            model,
            checkpoints.fetch_checkpoints(checkpoints.ADDRESS, checkpoints.BLOB_IDS, folder),
        )
    else:
        path = Path(model)
        name, paths = path.resolve().name, sorted(path.glob("*.pkl")) if path.is_dir() else [path]
        if not paths:
            raise DeepaccError(f"{model}: no .pkl checkpoints in this folder")
    return PublishedPredictor(name, [checkpoints.read_checkpoint(path) for path in paths])


def random_weights(seed: int = 0) -> Weights:
    """Parameters of the published shapes. What they predict means nothing."""
    generator = torch.Generator().manual_seed(seed)
    weights = {}
    for name, shape in parameter_shapes().items():
        noise = torch.randn(shape, generator=generator)
        if len(shape) > 1:
            weights[name] = noise * 0.7 / math.sqrt(math.prod(shape[1:]))
        else:
            weights[name] = noise * 0.05 + (1.0 if name.endswith("weight") else 0.0)
    return weights


def random_published(seed: int = 0) -> PublishedPredictor:
    """One network of the published architecture with random weights, for timing."""
    return PublishedPredictor("published architecture, random weights", [random_weights(seed)])
