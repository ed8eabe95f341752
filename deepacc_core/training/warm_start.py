"""A network to train, with whatever it takes over from earlier weights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import DeepaccError
from ..network.accuracy import PRETRAINED, AccuracyNetwork, Architecture
from ..network.weights import load_ensemble


def _averaged(paths: Sequence[Path]) -> AccuracyNetwork:
    """The mean of checkpoints that lie on one training run's way; of an ensemble, its first."""
    first, *others = (load_ensemble(path).members[0] for path in paths)
    if any(other.architecture != first.architecture for other in others):
        raise DeepaccError("weights of different architectures cannot be averaged")
    states = [network.state_dict() for network in (first, *others)]
    for name, weight in states[0].items():
        weight += sum(state[name] - weight for state in states) / len(states)
    return first


def _inherit(network: AccuracyNetwork, start: AccuracyNetwork) -> None:
    """Take over the last stage's weights. Inputs that it lacked begin at zero, and so are mute."""
    inherited = start.state_dict()
    for name, weight in network.state_dict().items():
        if name.partition(".")[0] not in PRETRAINED:
            weight[...] = inherited.get(name, 0)


def starting_network(
    groups: tuple[str, ...], dropout: float, starts: Sequence[Path], pretrained: Path | None
) -> tuple[AccuracyNetwork, set[str]]:
    """The network, and the names of its pre-trained parts that need no more training."""
    start = _averaged(starts) if starts else None
    donors = [start, load_ensemble(pretrained).members[0] if pretrained else None]
    donor_of = {
        part: donor for donor in donors for part in PRETRAINED if donor and getattr(donor, part)
    }
    head = donor_of["distances"].architecture if "distances" in donor_of else Architecture()
    architecture = replace(
        start.architecture if start else Architecture(),
        groups=groups,
        language_model=head.language_model,
        distance_width=head.distance_width,
    )
    network = AccuracyNetwork(architecture, dropout)
    if start is not None:
        _inherit(network, start)
    taken = {part for part in donor_of if getattr(network, part)}
    for part in taken:
        setattr(network, part, getattr(donor_of[part], part))
    return network, taken
