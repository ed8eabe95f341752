"""Training the corrector: its moves should raise a model's all-atom lDDT."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..amino_acids import ATOM_SLOTS
from ..comparison.lddt import all_atom_lddt, beta_lddt
from ..errors import DeepaccError
from ..features.columns import Arrays
from ..molecule.protein import beta_carbons
from ..network.accuracy import AccuracyNetwork
from ..network.corrector import WIDTH, Corrector, load_correctors
from ..network.device import best_device
from ..network.ensemble import load_ensemble
from ..network.single_chain.inputs import GROUPS, chain_arrays
from ..network.tensors import Features, as_tensors
from ..network.weights import blaming, read_weights
from ..prediction.estogram import LDDT_RADIUS
from ..support.progress import Progress
from .data.prepared import Labelled, PreparedData
from .data.sampling import Example, ExamplePool, Mixture
from .data.targets import Target, for_training
from .loop import Lesson, TrainingSchedule, optimise
from .warm_start import inherit

BATCH, DROPOUT = 8, 0.1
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


def _longest_chain(labelled: Labelled) -> Labelled:
    chains = labelled.structure.chains
    return labelled.take(chains == np.bincount(chains).argmax())


def _mean_lddt(labelled: Labelled) -> float:
    return float(np.nanmean(beta_lddt(labelled.structure.xyz, labelled.truth)))


def _arrays(labelled: Labelled) -> Arrays:
    xyz = labelled.structure.xyz
    present = ~np.isnan(xyz[..., 0])
    return chain_arrays(labelled.structure.sequence, xyz) | {
        "atoms": xyz[present],
        "atom_slot": np.nonzero(present)[1],
        "native_atoms": labelled.truth[present],
        "native_points": beta_carbons(labelled.truth),
    }


def _draw(data: PreparedData, mixture: Mixture, random: np.random.Generator) -> list[Arrays]:
    drawn: list[Arrays] = []
    while len(drawn) < BATCH:
        labelled = _longest_chain(data.labelled(*mixture.draw(1, random)))
        worth = np.interp(_mean_lddt(labelled), *WORTH)
        if random.random() < worth * min(1, TYPICAL_LENGTH / len(labelled.structure)):
            drawn.append(_arrays(labelled))
    return drawn


def starting_correctors(path: Path) -> list[Corrector]:
    """One for each network of the file: a corrector whole, or an accuracy network's encoder."""
    with blaming(path, "weights"):
        goes_on = "correctors" in read_weights(path)[0]
    if goes_on:
        return [_from_corrector(donor) for donor in load_correctors(path)]
    return [_from_network(donor) for donor in load_ensemble(path).members]


def _from_corrector(donor: Corrector) -> Corrector:
    inherit(corrector := Corrector(DROPOUT), donor)
    return corrector


def _from_network(donor: AccuracyNetwork) -> Corrector:
    groups, sizes = set(donor.architecture.groups), donor.architecture
    if not set(GROUPS) <= groups or donor.fit is None or (sizes.width, sizes.layers) != (WIDTH, 4):
        raise DeepaccError("--start must have the sizes and feature groups of the standard model")
    corrector = Corrector(DROPOUT)
    inherit(corrector.fit, donor.fit)
    inherit(corrector.encoder, donor.encoder)
    return corrector


def train_corrector(
    data: tuple[Sequence[Target], Sequence[Target], Sequence[Target]],
    corrector: Corrector,
    schedule: TrainingSchedule,
    work: Path,
    checkpoint: Path,
    progress: Progress,
    report: Callable[[str], None],
) -> None:
    """`data` is real models, decoys and relaxed models."""
    corrector.to(best_device()).eval()
    prepared = PreparedData(work)
    models, decoys, relaxed = (ExamplePool(for_training(part)) for part in data)
    mixture = Mixture(models, [(decoys, DECOY_SHARE), (relaxed, RELAXED_SHARE)])

    def read(arrays: Arrays) -> Features:
        features = as_tensors(arrays, best_device())
        return features | corrector.fit.read(features)

    def losses(drawn: list[Arrays], _: np.random.Generator) -> Iterator[Tensor]:
        for features in map(read, drawn):
            yield correction_loss(corrector(features), features) / BATCH

    @torch.no_grad()
    def gain(labelled: Labelled) -> float:
        features = read(_arrays(labelled))
        after = _by_residue(features["atoms"] + corrector(features), features)
        before = labelled.structure.xyz
        return all_atom_lddt(after, labelled.truth) - all_atom_lddt(before, labelled.truth)

    def inspect(step: int) -> None:
        if step % REPORT_EVERY == 0 or step == schedule.steps:
            examples = [Example(t, t.models[0]) for t in data[0] if t.held_out and t.models]
            held_out = (_longest_chain(prepared.labelled(example)) for example in examples)
            if gains := [gain(one) for one in held_out if _mean_lddt(one) < WORTH[0][2]]:
                report(f"step {step}: {len(gains)} held-out models gain {np.mean(gains):.4f}")

    trained = [part for part in corrector.children() if part is not corrector.fit]
    lesson = Lesson(partial(_draw, prepared, mixture), losses, mixed_precision=False)
    optimise(trained, lesson, schedule, checkpoint, progress, inspect)
