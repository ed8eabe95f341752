"""Training the correctors that refinement moves atoms by."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..comparison.lddt import all_atom_lddt, beta_lddt
from ..errors import DeepaccError
from ..network.accuracy import AccuracyNetwork
from ..network.architecture import Architecture
from ..network.corrector import Corrector, load_correctors, save_correctors
from ..network.device import best_device
from ..network.ensemble import load_ensemble
from ..network.tensors import Features
from ..network.weights import blaming, read_weights
from ..support.progress import Progress
from .correction_loss import correction_loss
from .data.batches import Wanted, plain_batch
from .data.feature_noise import with_feature_noise
from .data.network_inputs import BatchReader, Tensors, drawn_batch
from .data.prepared import PreparedData
from .data.sampling import Example, Mixture
from .data.targets import Target
from .loop import Lesson, TrainingSchedule, optimise
from .warm_start import inherit

DROPOUT, NOISE = 0.08, 0.05
REPORT_EVERY, REPORTED_UNDER = 500, 0.85  # steps; the Cβ lDDT of models that are worth refining
WANTED = Wanted(corrections=True, stripped=False)


def starting_correctors(path: Path, members: int | None = None) -> list[Corrector]:
    """One for each network of the file, with its fit, its encoder and any correction head."""
    with blaming(path, "weights"):
        goes_on = "correctors" in read_weights(path)[0]
    donors: Sequence[Corrector | AccuracyNetwork] = (
        load_correctors(path) if goes_on else load_ensemble(path).members
    )
    sizes = donors[0].architecture
    if donors[0].fit is None:
        raise DeepaccError("--start must have the feature group 'fit', as the standard model has")
    architecture = replace(sizes, groups=Architecture.groups, local=True)
    correctors = [Corrector(architecture, DROPOUT) for _ in donors[:members]]
    for corrector, donor in zip(correctors, donors, strict=False):
        # A single-chain corrector's head is narrower, so it is begun again.
        inherit(corrector, donor, skipped=() if sizes.local else ("correction_head",))
    return correctors


@torch.no_grad()
def held_out_gains(
    correctors: Sequence[Corrector], read: BatchReader, targets: Sequence[Target]
) -> Iterator[float]:
    """What the mean move adds to the all-atom lDDT of each held-out target's first model."""
    for example in (Example(t, t.models[0]) for t in targets if t.held_out and t.models):
        labelled = read.data.labelled(example)
        before, truth = labelled.structure.xyz, labelled.truth
        if np.nanmean(beta_lddt(before, truth)) < REPORTED_UNDER:
            features, _ = read(Tensors.of(plain_batch(read.data, [example], WANTED)))
            moves = torch.stack([corrector(features) for corrector in correctors]).mean(0)
            after = before.copy()
            after[~np.isnan(before[..., 0])] += moves.cpu().numpy()
            yield all_atom_lddt(after, truth) - all_atom_lddt(before, truth)


def train_correctors(
    correctors: Sequence[Corrector],
    mixture: Mixture,
    models: Sequence[Target],
    *,
    schedule: TrainingSchedule,
    batch: int,
    workers: int,
    work: Path,
    output: Path,
    progress: Progress,
    report: Callable[[str], None],
) -> None:
    """Train them on the same batches, and write them. The held-out `models` are reported on."""
    for corrector in correctors:
        corrector.to(best_device()).eval()
    read = BatchReader(PreparedData(work), correctors[0].fit, None, best_device())

    def losses(ready: tuple[Features, Features], _: np.random.Generator) -> Iterator[Tensor]:
        features, labels = ready
        for corrector in correctors:
            yield correction_loss(corrector(with_feature_noise(features, labels, NOISE)), labels)

    def inspect(step: int) -> None:
        save_correctors(correctors, output)
        due = step % REPORT_EVERY == 0 or step == schedule.steps
        if due and (gains := list(held_out_gains(correctors, read, models))):
            report(f"step {step}: {len(gains)} held-out models gain {np.mean(gains):.4f}")

    trained = [part for each in correctors for part in (each.encoder, each.correction_head)]
    lesson = Lesson(partial(drawn_batch, read.data, mixture, batch, WANTED), losses, read, workers)
    checkpoint = work / "checkpoints" / f"{output.stem}.{schedule.name}.pt"
    optimise(trained, lesson, schedule, checkpoint, progress, inspect)
    save_correctors(correctors, output)
