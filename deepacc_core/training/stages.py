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
from ..network.tensors import Features
from ..support.progress import Progress
from .calibration import calibrate
from .data.batches import Wanted, plain_batch
from .data.feature_noise import as_if_unseen, with_feature_noise
from .data.network_inputs import BatchReader, Tensors, drawn_batch
from .data.prepared import PreparedData
from .data.sampling import Example
from .data.sources import TrainingData
from .data.targets import for_training
from .data.teacher import Teacher
from .evaluation import format_table, profile_figures, summarise
from .loop import Lesson, TrainingSchedule, optimise
from .losses import LossWeights, accuracy_loss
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
    distance_side: int
    batch: int
    reuse: int
    map_share: float
    rate: float
    dropout: float
    noise: float
    caution: float
    twins: float
    correction: float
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
    skip: int = 0
    refit: Sequence[str] = ()
    alarms: float = 0.0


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
        self.mixture = data.mixture(self.prepared)
        torch.manual_seed(settings.seed)
        self.ensemble, self.finished = starting_ensemble(
            architecture,
            settings.members,
            settings.dropout,
            settings.start,
            settings.pretrained,
            settings.dilations,
            settings.skip,
        )
        self.ensemble.maps = min(settings.maps or self.ensemble.size, self.ensemble.size)
        self.ensemble.to(best_device()).eval()

    def _optimise(
        self,
        modules: Sequence[nn.Module],
        lesson: Lesson[Any, Any],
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
        natives, finished = self.data.unmodelled(), self.finished.difference(settings.refit)
        if fit is not None and "fit" not in finished:
            schedule = TrainingSchedule("fit", settings.fit_steps, PRETRAINING_RATE, settings.seed)
            lesson = fit_lesson(fit, self.prepared, natives, settings.batch)
            self._optimise([fit], lesson, schedule, progress)
        if head is not None and "distances" not in finished:
            steps, side = settings.distance_steps, settings.distance_side
            schedule = TrainingSchedule("distances", steps, PRETRAINING_RATE, settings.seed)
            chains = distance_lesson(head, self.prepared, natives, settings.batch, side)
            self._optimise([head], chains, schedule, progress)

    def held_out(self, pieces: int = 0) -> Iterator[tuple[list[Example], Tensors]]:
        examples = [
            Example(target, path)
            for target in self.data.models
            for path in target.models[: HELD_OUT_MODELS * target.held_out]
        ]
        for start in range(0, len(examples), self.settings.batch):
            some = examples[start : start + self.settings.batch]
            yield some, Tensors.of(plain_batch(self.prepared, some, Wanted(pieces)))

    @torch.no_grad()
    def held_out_table(self, read: BatchReader) -> str:
        models_of = defaultdict(list)
        for examples, batch in self.held_out():
            features, _ = read(batch)
            scores = [member.read_residues(features)["lddt"] for member in self.ensemble.members]
            lddt = torch.stack(scores).mean(0).cpu().numpy()
            for index, example in enumerate(examples):
                own = (batch.labels["example"] == index).numpy()
                figures = profile_figures(lddt[own], batch.labels["lddt"].numpy()[own])
                models_of[example.target.name].append(figures)
        return format_table(summarise(models_of))

    def train_accuracy(self, progress: Progress, report: Callable[[str], None]) -> None:
        ensemble, settings = self.ensemble, self.settings
        read = BatchReader(self.prepared, ensemble.fit, ensemble.distances, ensemble.device)
        weights = LossWeights(*(getattr(settings, name) for name in LossWeights._fields))

        def losses(ready: tuple[Features, Features], _: np.random.Generator) -> Iterator[Tensor]:
            features, labels = ready
            unmapped = {name: value for name, value in labels.items() if name != "map_rows"}
            for number, member in enumerate(ensemble.members):
                noisy = with_feature_noise(as_if_unseen(features, labels), labels, settings.noise)
                own = labels if number < ensemble.maps else unmapped
                yield accuracy_loss(member, noisy, own, weights)

        def inspect(step: int) -> None:
            save_ensemble(ensemble, self.output)
            if step % settings.report_every == 0 or step == settings.steps:
                report(f"held-out clusters after step {step}\n{self.held_out_table(read)}")

        pieces = round(settings.map_share * settings.batch)
        wanted = Wanted(pieces, corrections=weights.correction > 0, twins=weights.twins > 0)
        draw = partial(drawn_batch, self.prepared, self.mixture, settings.batch, wanted)
        schedule = TrainingSchedule(
            "accuracy", settings.steps, settings.rate, settings.seed, 0.25, settings.reuse
        )
        trained = [
            part
            for member in ensemble.members
            for name, part in member.named_children()
            if name not in PRETRAINED
        ]
        self._optimise(trained, Lesson(draw, losses, read), schedule, progress, inspect)
        for member in ensemble.members[: ensemble.maps * settings.calibrate]:
            temperature = calibrate(
                member, (read(each) for _, each in self.held_out(settings.batch))
            )
            report(f"calibrated at temperature {temperature:.2f}")

    def run(self, progress: Progress, report: Callable[[str], None]) -> None:
        self.pretrain(progress)
        self.train_accuracy(progress, report)
        save_ensemble(self.ensemble, self.output)
