"""Networks to train, with whatever they take over from earlier weights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from torch import nn

from ..errors import DeepaccError
from ..network.accuracy import AccuracyNetwork
from ..network.architecture import PRETRAINED, Architecture
from ..network.ensemble import Ensemble, load_ensemble
from ..network.pairs import ResNet

# These feed nothing, so need not be mute.
_NEW_HEADS = ("interface_head", "flexibility_head", "correction_head")


def averaged(paths: Sequence[Path]) -> Ensemble:
    """The mean of checkpoints that lie on one training run's way."""
    first, *others = map(load_ensemble, paths)
    if any(
        (other.architecture, other.size) != (first.architecture, first.size) for other in others
    ):
        raise DeepaccError("weights of different architectures cannot be averaged")
    states = [ensemble.state_dict() for ensemble in (first, *others)]
    means = {
        name: weight + sum(state[name] - weight for state in states) / len(states)
        for name, weight in states[0].items()
    }
    first.load_state_dict(means)
    return first


def inherit(module: nn.Module, donor: nn.Module, skipped: Sequence[str] = ()) -> None:
    """Take over a donor's weights. Inputs that it lacked begin at zero, and so are mute."""
    inherited = donor.state_dict()
    for name, weight in module.state_dict().items():
        part = name.partition(".")[0]
        if part not in skipped and (name in inherited or part not in _NEW_HEADS):
            weight[...] = inherited.get(name, 0)


def _inherit_blocks(resnet: ResNet, donor: ResNet) -> None:
    """Each block takes after the donor's whose dilation is nearest its own."""
    for block, dilation in zip(resnet, resnet.dilations, strict=True):
        inherit(block, donor[int(np.abs(np.subtract(donor.dilations, dilation)).argmin())])


def starting_ensemble(
    wanted: Architecture,
    members: int | None,
    dropout: float,
    starts: Sequence[Path],
    pretrained: Path | None,
    dilations: Sequence[int] = (),
    skip: int = 0,
) -> tuple[Ensemble, set[str]]:
    """The networks, and the names of their pre-trained parts that need no more training.

    With `starts` they have that ensemble's sizes, and by default all its members after the first
    `skip`.
    """
    start = averaged(starts) if starts else None
    if start and skip + (members or 1) > start.size:
        raise DeepaccError(f"--start holds {start.size} networks, not {skip + (members or 1)}")
    donors = [start, load_ensemble(pretrained) if pretrained else None]
    donor_of = {
        part: donor for donor in donors for part in PRETRAINED if donor and getattr(donor, part)
    }
    if start and start.fit and start.architecture.local and not donor_of["fit"].architecture.local:
        donor_of["fit"] = start
    head = donor_of["distances"].architecture if "distances" in donor_of else wanted
    architecture = replace(
        start.architecture if start else wanted,
        groups=wanted.groups,
        language_model=head.language_model,
        distance_width=head.distance_width,
        distance_dilations=head.distance_dilations,
        corrects=wanted.corrects,
        dilations=tuple(dilations) or (start.architecture if start else wanted).dilations,
        local=True,
    )
    count = members or (start.size - skip if start else 1)
    networks = [AccuracyNetwork(architecture, dropout) for _ in range(count)]
    for network, donor in zip(networks, start.members[skip:] if start else (), strict=False):
        inherit(network, donor, skipped=PRETRAINED)
        if network.architecture.dilations != donor.architecture.dilations:
            _inherit_blocks(network.pairs.resnet, donor.pairs.resnet)
    finished = set()
    for part in PRETRAINED:
        if shared := getattr(networks[0], part):
            if part in donor_of:
                inherit(shared, getattr(donor_of[part], part))
                # A single-chain network's fit has yet to learn today's features.
                if part != "fit" or donor_of[part].architecture.local:
                    finished.add(part)
            for network in networks[1:]:
                setattr(network, part, shared)
    return Ensemble(networks), finished
