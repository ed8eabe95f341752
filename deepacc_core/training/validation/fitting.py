"""Train a detector of validation on errors planted in crystal structures.

    python -m deepacc_core.training.validation.fitting flips|crowding CRYSTALS -o FILE

CRYSTALS holds <target>/native.pdb and info.json, best with ligands and cells.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import nn

from ...molecule.geometry import Floats
from ...structure import read_protein, symmetry_mates
from ...validation.crowding import crowding_features, side_chain_contacts, squeezed_residues
from ...validation.detector import PRIOR, Detector
from ...validation.flips import flip_features, flippable
from ...validation.subject import Subject
from .counting import crystal_files, save_arrays
from .planting import plant_clashes, plant_flips
from .regularising import Tidying

HIDDEN, EPOCHS, BATCH = 64, 12, 512
SPACING = 9.0  # Å between planted errors

Examples = Iterator[tuple[Floats, int]]


def _random_tidying(random: np.random.Generator) -> Tidying:
    return Tidying(np.exp(random.uniform(-2.3, 0.2)), int(random.choice([0, 0, 1, 2, 5])))


def flip_examples(sound: Subject, random: np.random.Generator) -> Examples:
    """Features (n, features) and their label. The flips' regularised neighbours count as sound."""
    planted = plant_flips(sound, random, _random_tidying(random), SPACING)
    wrong = Subject(planted.protein, sound.mates)
    flips = np.array([place[0] for place in planted.places], np.int64)
    beside = np.setdiff1d(flips + random.choice([-1, 1], len(flips)), flips)
    yield flip_features(sound, np.flatnonzero(flippable(sound))), 0
    yield flip_features(wrong, np.intersect1d(beside, np.flatnonzero(flippable(wrong)))), 0
    yield flip_features(wrong, flips), 1


def crowding_examples(sound: Subject, random: np.random.Generator) -> Examples:
    """As `flip_examples`, for the side chains that `squeezed_residues` picks."""
    tidying = _random_tidying(random)
    if random.random() < 0.6:  # a force field pushes atoms much further apart than restraints do
        walls = np.exp(random.uniform(-2.8, -1.6)), random.uniform(-0.2, 0.1)
        tidying = Tidying(random.uniform(0.5, 2), tidying.ramachandran, *walls)
    planted = plant_clashes(sound, random, tidying, SPACING)
    for subject, label in ((sound, 0), (Subject(planted.protein, sound.mates), 1)):
        contacts = side_chain_contacts(subject)
        residues = squeezed_residues(subject, contacts)
        if label:
            residues = residues[np.isin(residues, [place[0] for place in planted.places])]
        if len(residues):
            yield crowding_features(subject, contacts, residues), label


# The examples, the coarsest resolution in Å, and one structure in how many is read.
RECIPES = {"flips": (flip_examples, 1.8, 2), "crowding": (crowding_examples, 2.2, 4)}


def training_files(folder: Path, name: str) -> list[Path]:
    _, coarsest, every = RECIPES[name]
    return list(crystal_files(folder, coarsest))[::every]


def fit_detector(features: Floats, labels: Floats) -> Detector:
    torch.manual_seed(0)
    layers = [nn.Linear(features.shape[1], HIDDEN), nn.Linear(HIDDEN, HIDDEN), nn.Linear(HIDDEN, 1)]
    network = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
    inputs, targets = torch.from_numpy(features), torch.from_numpy(labels)
    batches = [b for _ in range(EPOCHS) for b in torch.randperm(len(labels)).split(BATCH)]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, total_steps=len(batches))
    for batch in batches:
        # Noise, so that it learns the error and not the habits of our regulariser.
        noisy = inputs[batch] + 0.1 * torch.randn(len(batch), inputs.shape[1])
        loss = nn.functional.binary_cross_entropy_with_logits(network(noisy)[:, 0], targets[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    matrices = [torch.vstack([layer.weight.T, layer.bias]).detach().numpy() for layer in layers]
    matrices[-1][-1] += np.log(PRIOR / (1 - PRIOR)) - np.log(labels.mean() / (1 - labels.mean()))
    return Detector(*matrices)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=RECIPES)
    parser.add_argument("crystals", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()
    random, paths = np.random.default_rng(0), training_files(args.crystals, args.name)
    examples: list[tuple[Floats, int]] = []
    for protein in map(read_protein, paths):
        examples += RECIPES[args.name][0](Subject(protein, symmetry_mates(protein, 5.0)), random)
    features = np.concatenate([rows for rows, _ in examples])
    labels = np.concatenate([np.full(len(rows), label, np.float32) for rows, label in examples])
    save_arrays(fit_detector(features, labels)._asdict(), args.output)
    print(f"{len(paths)} structures, {len(labels)} examples, {labels.sum():.0f} of them planted")


if __name__ == "__main__":
    main()
