"""Training an ensemble: first the parts that learn from crystal structures, then the rest."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..network.architecture import PRETRAINED, Architecture
from ..network.device import best_device
from ..network.ensemble import save_ensemble
from ..support.progress import Progress
from .calibration import calibrate
from .data.batches import Batch, plain_batch, training_batch
from .data.feature_noise import with_feature_noise
from .data.network_inputs import BatchReader
from .data.prepared import PreparedData
from .data.sampling import Example, ExamplePool, Mixture
from .data.targets import Target, for_training
from .data.teacher import Teacher
from .evaluation import format_table, profile_figures, summarise
from .loop import Lesson, TrainingSchedule, optimise
from .losses import accuracy_loss
from .pretraining import distance_lesson, fit_lesson
from .warm_start import starting_ensemble

HELD_OUT_MODELS, TAUGHT_MODELS = 3, 3  # of each target
PRETRAINING_RATE = 3e-3


@dataclass(frozen=True)
class TrainingSettings:
    """Each is the option of `deepacc train` that has its name."""

    steps: int
    fit_steps: int
    distance_steps: int
    batch: int
    map_share: float
    rate: float
    dropout: float
    noise: float
    caution: float
    seed: int
    members: int | None
    maps: int | None
    workers: int
    float32: bool
    calibrate: bool
    report_every: int
    start: Sequence[Path]
    pretrained: Path | None
    teacher: Path | None
    dilations: Sequence[int] = ()


@dataclass(frozen=True)
class TrainingData:
    """`others` are more models, each kind with its share of the examples."""

    models: Sequence[Target]
    natives: Sequence[Target]
    native_share: float
    others: Sequence[tuple[Sequence[Target], float]]


def _draw(
    data: PreparedData, mixture: Mixture, size: int, pieces: int, random: np.random.Generator
) -> Batch:
    return training_batch(data, mixture.draw(size, random), pieces, random)


class Training:
    def __init__(
        self,
        data: TrainingData,
        architecture: Architecture,
        settings: TrainingSettings,
        work: Path,
        output: Path,
    ) -> None:
        self.data, self.settings, self.work, self.output = data, settings, work, output
        taught = (path for t in for_training(data.models) for path in t.models[:TAUGHT_MODELS])
        teacher = Teacher(settings.teacher, taught) if settings.teacher else None
        self.prepared = PreparedData(work, teacher)
        natives = ExamplePool(for_training(data.natives or data.models), natives=True)
        others = [(ExamplePool(for_training(targets)), share) for targets, share in data.others]
        models = ExamplePool(for_training(data.models))
        self.mixture = Mixture(models, [(natives, data.native_share), *others])
        torch.manual_seed(settings.seed)
        self.ensemble, self.finished = starting_ensemble(
            architecture,
            settings.members,
            settings.dropout,
            settings.start,
            settings.pretrained,
            settings.dilations,
        )
        self.ensemble.maps = min(settings.maps or self.ensemble.size, self.ensemble.size)
        self.ensemble.to(best_device()).eval()

    def _optimise(
        self,
        modules: Sequence[nn.Module],
        lesson: Lesson[Any],
        schedule: TrainingSchedule,
        progress: Progress,
        inspect: Callable[[int], None] | None = None,
    ) -> None:
        checkpoint = self.work / "checkpoints" / f"{self.output.stem}.{schedule.name}.pt"
        mixed = lesson.mixed_precision and not self.settings.float32
        lesson = replace(lesson, workers=self.settings.workers, mixed_precision=mixed)
        optimise(modules, lesson, schedule, checkpoint, progress, inspect)

    def pretrain(self, progress: Progress) -> None:
        fit, head, settings = self.ensemble.fit, self.ensemble.distances, self.settings
        if fit is not None and "fit" not in self.finished:
            # Remembered proteins fit too well, and the network would expect that of new ones too.
            modelled = {target.cluster for target in self.data.models}
            unseen = [t for t in for_training(self.data.natives) if t.cluster not in modelled]
            natives = Mixture(ExamplePool(unseen or for_training(self.data.models), natives=True))
            rate = PRETRAINING_RATE / (2 if fit.background.any() else 1)
            schedule = TrainingSchedule("fit", settings.fit_steps, rate, settings.seed)
            lesson = fit_lesson(fit, self.prepared, natives, settings.batch)
            self._optimise([fit], lesson, schedule, progress)
        if head is not None and "distances" not in self.finished:
            models = Mixture(ExamplePool(for_training(self.data.models)))
            steps = settings.distance_steps
            schedule = TrainingSchedule("distances", steps, PRETRAINING_RATE, settings.seed)
            self._optimise(
                [head],
                distance_lesson(head, self.prepared, models, settings.batch),
                schedule,
                progress,
            )

    def held_out(self, pieces: int = 0) -> Iterator[tuple[list[Example], Batch]]:
        examples = [
            Example(target, path)
            for target in self.data.models
            for path in target.models[: HELD_OUT_MODELS * target.held_out]
        ]
        for start in range(0, len(examples), self.settings.batch):
            some = examples[start : start + self.settings.batch]
            yield some, plain_batch(self.prepared, some, pieces)

    @torch.no_grad()
    def held_out_table(self, read: BatchReader) -> str:
        models_of = defaultdict(list)
        for examples, batch in self.held_out():
            features, _ = read(batch)
            scores = [member.read_residues(features)["lddt"] for member in self.ensemble.members]
            lddt = torch.stack(scores).mean(0).cpu().numpy()
            for index, example in enumerate(examples):
                own = batch.labels["example"] == index
                figures = profile_figures(lddt[own], batch.labels["lddt"][own])
                models_of[example.target.name].append(figures)
        return format_table(summarise(models_of))

    def train_accuracy(self, progress: Progress, report: Callable[[str], None]) -> None:
        ensemble, settings = self.ensemble, self.settings
        read = BatchReader(self.prepared, ensemble)

        def losses(batch: Batch, random: np.random.Generator) -> Iterator[Tensor]:
            features, labels = read(batch, random)
            unmapped = {name: value for name, value in labels.items() if name != "map_rows"}
            for number, member in enumerate(ensemble.members):
                noisy = with_feature_noise(features, labels["example"], settings.noise)
                own = labels if number < ensemble.maps else unmapped
                yield accuracy_loss(member, noisy, own, settings.caution)

        def inspect(step: int) -> None:
            save_ensemble(ensemble, self.output)
            if step % settings.report_every == 0 or step == settings.steps:
                report(f"held-out clusters after step {step}\n{self.held_out_table(read)}")

        pieces = round(settings.map_share * settings.batch)
        lesson = Lesson(partial(_draw, self.prepared, self.mixture, settings.batch, pieces), losses)
        schedule = TrainingSchedule("accuracy", settings.steps, settings.rate, settings.seed, 0.25)
        trained = [
            part
            for member in ensemble.members
            for name, part in member.named_children()
            if name not in PRETRAINED
        ]
        self._optimise(trained, lesson, schedule, progress, inspect)
        for member in ensemble.members[: ensemble.maps * settings.calibrate]:
            temperature = calibrate(
                member, (read(each) for _, each in self.held_out(settings.batch))
            )
            report(f"calibrated at temperature {temperature:.2f}")

    def run(self, progress: Progress, report: Callable[[str], None]) -> None:
        self.pretrain(progress)
        self.train_accuracy(progress, report)
        save_ensemble(self.ensemble, self.output)
