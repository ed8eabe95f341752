"""Accuracy networks whose predictions are averaged, in torch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from torch import nn

from ..errors import DeepaccError
from ..features.columns import Arrays
from .accuracy import AccuracyNetwork
from .architecture import PRETRAINED
from .device import CPU
from .tensors import as_tensors
from .weights import blaming, load_weights, stored_name, write_weights


def _same_weights(first: nn.Module, second: nn.Module) -> bool:
    return all(map(torch.equal, first.state_dict().values(), second.state_dict().values()))


class Ensemble(nn.Module):
    """The members read the same features, so they must share their pre-trained parts.

    Maps take most of the time and gain least from averaging, so only the first `maps` draw them.
    """

    def __init__(
        self, members: Sequence[AccuracyNetwork], maps: int | None = None, profile_share: float = 1
    ) -> None:
        super().__init__()
        first = members[0]
        for member in members[1:]:
            if member.architecture != first.architecture:
                raise DeepaccError("networks of different architectures cannot be joined")
            for name in PRETRAINED:
                part = getattr(first, name)
                if part and not _same_weights(part, getattr(member, name)):
                    raise DeepaccError(
                        "these networks were pre-trained apart: train the later ones with "
                        "--pretrained and the first one's weights"
                    )
                setattr(member, name, part)
        self.members, self.profile_share = tuple(members), profile_share
        self.size, self.maps = len(members), len(members[:maps])
        self.registered = nn.ModuleList(members)
        self.architecture, self.fit, self.distances = first.architecture, first.fit, first.distances

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @torch.no_grad()
    def run(self, step: str, member: int, inputs: Arrays) -> Arrays:
        """One `read_<step>` of one member. If the card is full, all moves to the CPU for good."""
        try:
            read = getattr(self.members[member], f"read_{step}")
            outputs = read(as_tensors(inputs, self.device))
        except torch.OutOfMemoryError:
            if self.device == CPU:
                raise
            return self.to(CPU).run(step, member, inputs)
        return {name: tensor.cpu().numpy() for name, tensor in outputs.items()}


def joined(ensembles: Sequence[Ensemble], maps: int | None = None) -> Ensemble:
    """All their members. Those that were trained to draw maps come first, and at most `maps` do."""
    drawing = [member for each in ensembles for member in each.members[: each.maps]]
    others = [member for each in ensembles for member in each.members[each.maps :]]
    share = max(each.profile_share for each in ensembles)
    return Ensemble(drawing + others, len(drawing[:maps]), share)


def tensors_of(members: Sequence[nn.Module]) -> Arrays:
    return {
        stored_name(name, number): value.cpu().contiguous().numpy()
        for number, member in enumerate(members)
        for name, value in member.state_dict().items()
    }


def fill(members: Sequence[nn.Module], arrays: Arrays) -> None:
    """The inverse of `tensors_of`."""
    for number, member in enumerate(members):
        names = member.state_dict()
        member.load_state_dict({n: torch.tensor(arrays[stored_name(n, number)]) for n in names})


def save_ensemble(ensemble: Ensemble, path: Path) -> None:
    write_weights(
        path,
        tensors_of(ensemble.members),
        architecture=asdict(ensemble.architecture),
        members=ensemble.size,
        maps=ensemble.maps,
        profile_share=ensemble.profile_share,
    )


def load_ensemble(path: Path) -> Ensemble:
    weights = load_weights(path)
    with blaming(path, "weights"):
        members = [AccuracyNetwork(weights.architecture) for _ in range(weights.members)]
        fill(members, weights.arrays)
        return Ensemble(members, weights.maps, weights.profile_share).eval()
