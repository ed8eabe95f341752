"""Training a network: first the parts that learn from crystal structures, then the whole."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ..amino_acids import ALPHABET
from ..network.ensemble import Ensemble
from ..network.features import Features
from ..network.predictor import best_device
from ..network.weights import save_ensemble
from ..support.progress import Progress
from .calibration import calibrate
from .data.examples import (
    Example,
    FeatureCache,
    Mixture,
    NetworkInputs,
    Pool,
    plausible_truth,
    sequence_of,
)
from .data.feature_noise import disguised
from .data.outside_distograms import outside_distogram
from .data.targets import Target, for_training
from .evaluation import format_table, model_figures, summarise
from .loop import Schedule, optimise
from .losses import accuracy_loss, distance_loss, fit_loss
from .warm_start import starting_network

BACKBONE_ONLY_SHARE = 0.04
OUTSIDE_DISTOGRAM_SHARE = 0.08
HELD_OUT_MODELS = 3  # of each target
LONGEST_WHOLE_MAP = 200


@dataclass(frozen=True)
class Settings:
    groups: tuple[str, ...]
    steps: int
    fit_steps: int
    distance_steps: int
    rate: float
    dropout: float
    decoy_share: float
    native_share: float
    relaxed_share: float
    whole_share: float
    noise: float
    caution: float
    seed: int
    calibrate: bool
    report_every: int
    start: Sequence[Path]
    pretrained: Path | None


@dataclass(frozen=True)
class Data:
    models: Sequence[Target]
    natives: Sequence[Target]
    decoys: Sequence[Target]
    relaxed: Sequence[Target]


class Training:
    def __init__(self, data: Data, settings: Settings, work: Path, output: Path) -> None:
        self.data, self.settings, self.work, self.output = data, settings, work, output
        self.natives = Pool(for_training([*data.natives, *data.models]), natives=True)
        shares = {
            Pool(for_training(data.decoys)): settings.decoy_share,
            self.natives: settings.native_share,
            Pool(for_training(data.relaxed)): settings.relaxed_share,
        }
        self.mixture = Mixture(Pool(for_training(data.models)), shares)
        torch.manual_seed(settings.seed)
        self.network, self.taken = starting_network(
            settings.groups, settings.dropout, settings.start, settings.pretrained
        )
        self.network.to(best_device()).eval()
        self.cache = FeatureCache(work, best_device())

    def _optimise(
        self,
        modules: Sequence[nn.Module],
        loss: Callable[[np.random.Generator], Tensor],
        schedule: Schedule,
        progress: Progress,
        inspect: Callable[[int], None] | None = None,
    ) -> None:
        checkpoint = self.work / "checkpoints" / f"{self.output.stem}.{schedule.name}.pt"
        optimise(modules, loss, schedule, checkpoint, progress, inspect)

    def pretrain_fit(self, progress: Progress) -> None:
        fit = self.network.fit
        if fit is None or "fit" in self.taken:
            return
        sample = self.natives.examples[:: len(self.natives) // 200 + 1]
        types = torch.cat([self.cache.structure(example)["types"] for example in sample])
        counts = torch.bincount(types, minlength=len(ALPHABET))[: len(ALPHABET)] + 1
        fit.background.copy_(torch.log(counts / counts.sum()))

        def learn(name: str, pool: Pool, steps: int) -> None:
            def loss(random: np.random.Generator) -> Tensor:
                return fit_loss(fit, self.cache.structure(pool.draw(random)))

            schedule = Schedule(name, steps, 3e-3, self.settings.seed, batch=12)
            self._optimise([fit], loss, schedule, progress)

        learn("fit", self.natives, self.settings.fit_steps)
        # Remembered proteins fit too well, and the network would expect that of new ones too.
        # Ending on proteins that the last stage never sees makes it forget the others.
        seen = {target.cluster for target in (*self.data.models, *self.data.decoys)}
        unseen = [
            target for target in for_training(self.data.natives) if target.cluster not in seen
        ]
        if unseen:
            learn("forget", Pool(unseen, natives=True), 1 + self.settings.fit_steps * 2 // 5)

    def pretrain_distances(self, progress: Progress) -> None:
        head = self.network.distances
        if head is None or "distances" in self.taken:
            return
        # The last stage needs these sequences embedded anyway, and embedding is the slow part.
        pool = Pool(for_training([*self.data.models, *self.data.decoys]))

        def loss(random: np.random.Generator) -> Tensor:
            features = self.cache.structure(pool.draw(random))
            embedding = self.cache.embedding(sequence_of(features), head.source)
            return distance_loss(head, embedding, features, random)

        schedule = Schedule("distances", self.settings.distance_steps, 3e-3, self.settings.seed)
        self._optimise([head], loss, schedule, progress)

    def held_out(self) -> Iterator[tuple[str, Features]]:
        inputs = NetworkInputs(self.cache, self.network)
        for target in (target for target in self.data.models if target.held_out):
            for path in target.models[:HELD_OUT_MODELS]:
                yield target.name, inputs.features(Example(path, target.native))

    def held_out_table(self) -> str:
        models_of: dict[str, list[dict[str, float]]] = {}
        for name, features in self.held_out():
            lddt, estogram, _ = Ensemble([self.network])(features)
            tensors = lddt, estogram, features["points"], features["native_points"]
            figures = model_figures(*(tensor.cpu().numpy() for tensor in tensors))
            models_of.setdefault(name, []).append(figures)
        return format_table(summarise(models_of))

    def train_accuracy(self, progress: Progress, report: Callable[[str], None]) -> None:
        network, settings = self.network, self.settings
        inputs = NetworkInputs(self.cache, network)

        def loss(random: np.random.Generator) -> Tensor:
            example = self.mixture.draw(random, BACKBONE_ONLY_SHARE)
            outside = outside_distogram if random.random() < OUTSIDE_DISTOGRAM_SHARE else None
            features = inputs.features(example, outside)
            if example.resolution is not None:
                features["native_points"] = plausible_truth(features, example.resolution)
            small = len(features["types"]) <= LONGEST_WHOLE_MAP
            whole = random.random() < settings.whole_share and small
            features = disguised(features, settings.noise, random)
            return accuracy_loss(network, features, random, whole, settings.caution)

        def inspect(step: int) -> None:
            save_ensemble(Ensemble([network]), self.output)
            if step % settings.report_every == 0 or step == settings.steps:
                report(f"held-out clusters after step {step}\n{self.held_out_table()}")

        schedule = Schedule("accuracy", settings.steps, settings.rate, settings.seed, decay=0.25)
        trained = [network.encoder, network.pairs, network.residue_head]
        self._optimise(trained, loss, schedule, progress, inspect)

    def run(self, progress: Progress, report: Callable[[str], None]) -> None:
        self.pretrain_fit(progress)
        self.pretrain_distances(progress)
        self.train_accuracy(progress, report)
        if self.settings.calibrate:
            temperature = calibrate(self.network, (features for _, features in self.held_out()))
            report(f"calibrated at temperature {temperature:.2f}")
        save_ensemble(Ensemble([self.network]), self.output)
