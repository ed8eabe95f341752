"""Training the corrector: its moves should raise a model's all-atom lDDT."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..amino_acids import ATOM_SLOTS
from ..comparison.lddt import all_atom_lddt
from ..errors import DeepaccError
from ..network.accuracy import AccuracyNetwork
from ..network.corrector import Corrector
from ..network.features import NODE_WIDTHS, Features
from ..network.predictor import best_device
from ..prediction.estogram import LDDT_RADIUS
from ..support.progress import Progress
from .data.examples import Example, FeatureCache, Mixture, NetworkInputs, Pool
from .data.targets import Target, for_training
from .loop import Schedule, optimise

ATOM_PAIRS = 24_000  # drawn from each example
TYPICAL_LENGTH = 170  # longer chains are drawn less often, so that each length costs the same
# Hopeless and near-perfect models are drawn less often too: Cβ lDDT, and the chance to be kept.
WORTH = [0.25, 0.45, 0.85, 0.95], [0.1, 1, 1, 0.25]
RELAXED_SHARE, DECOY_SHARE = 0.15, 0.35
REPORT_EVERY = 500


def correction_loss(moves: Tensor, features: Features) -> Tensor:
    """The change in the mean log error of distances, which is lDDT without its steps."""
    residue, native = features["atom_residue"], features["native_atoms"]
    counts = torch.bincount(residue)
    first = counts.cumsum(0) - counts
    apart = torch.cdist(features["native_points"], features["native_points"])
    near = torch.nonzero((apart < LDDT_RADIUS + 2).triu(1))
    if not len(near):
        return 0 * moves.sum()
    residues = near[torch.randint(len(near), (ATOM_PAIRS,))].T
    i, j = (
        first[residues] + (torch.rand_like(residues, dtype=moves.dtype) * counts[residues]).long()
    )
    true = (native[i] - native[j]).norm(dim=1)
    scored = true < LDDT_RADIUS
    i, j, true, weights = i[scored], j[scored], true[scored], counts[residues].prod(0)[scored]

    def cost(atoms: Tensor) -> Tensor:
        squared = ((atoms.index_select(0, i) - atoms.index_select(0, j)).norm(dim=1) - true) ** 2
        return (torch.log((squared + 0.15) / (squared + 25)) * weights).sum() / weights.sum()

    return 20 * (cost(features["atoms"] + moves) - cost(features["atoms"]))


def _by_residue(atoms: Tensor, features: Features) -> np.ndarray:
    xyz = np.full((len(features["types"]), ATOM_SLOTS, 3), np.nan, np.float32)
    xyz[features["atom_residue"].cpu(), features["atom_slot"].cpu()] = atoms.cpu().numpy()
    return xyz


def train_corrector(
    data: tuple[Sequence[Target], Sequence[Target], Sequence[Target]],
    donor: AccuracyNetwork,
    schedule: Schedule,
    work: Path,
    checkpoint: Path,
    progress: Progress,
    report: Callable[[str], None],
) -> Corrector:
    """`data` is real models, decoys and relaxed models. The encoder starts as the `donor`'s."""
    if set(donor.architecture.groups) != set(NODE_WIDTHS) or donor.fit is None:
        raise DeepaccError("--start must have the feature groups of the standard model")
    torch.manual_seed(schedule.seed)
    corrector = Corrector(dropout=0.1)
    corrector.fit.load_state_dict(donor.fit.state_dict())
    corrector.encoder.load_state_dict(donor.encoder.state_dict())
    corrector.to(best_device()).eval()
    cache = FeatureCache(work, best_device())
    inputs = NetworkInputs(cache, donor.to(best_device()))
    models, decoys, relaxed = (Pool(for_training(part)) for part in data)
    mixture = Mixture(models, {decoys: DECOY_SHARE, relaxed: RELAXED_SHARE})

    def loss(random: np.random.Generator) -> Tensor:
        while True:
            atoms = cache.atoms(example := mixture.draw(random))
            worth = np.interp(atoms["lddt"].item(), *WORTH)
            if random.random() < worth * min(1, TYPICAL_LENGTH / atoms["length"].item()):
                features = inputs.features(example) | atoms
                return correction_loss(corrector(features), features)

    @torch.no_grad()
    def gain(example: Example) -> float:
        features = inputs.features(example) | cache.atoms(example)
        before, after, native = (
            _by_residue(atoms, features)
            for atoms in (
                features["atoms"],
                features["atoms"] + corrector(features),
                features["native_atoms"],
            )
        )
        return all_atom_lddt(after, native) - all_atom_lddt(before, native)

    def inspect(step: int) -> None:
        if step % REPORT_EVERY == 0 or step == schedule.steps:
            held_out = [Example(t.models[0], t.native) for t in data[0] if t.held_out and t.models]
            gains = [gain(one) for one in held_out if cache.atoms(one)["lddt"] < WORTH[0][2]]
            if gains:
                report(f"step {step}: {len(gains)} held-out models gain {np.mean(gains):.4f}")

    trained = [part for part in corrector.children() if part is not corrector.fit]
    optimise(trained, loss, schedule, checkpoint, progress, inspect)
    return corrector
