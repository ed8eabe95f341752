"""Weights files: safetensors, which run no code on loading, with the architecture as metadata."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from ..errors import DeepaccError
from ..support.files import atomic_path
from .accuracy import PRETRAINED, AccuracyNetwork, Architecture
from .ensemble import Ensemble

FORMAT_VERSION = 3


def write_weights(path: Path, tensors: Mapping[str, Tensor], **description: object) -> None:
    stored = {name: value.cpu().contiguous() for name, value in tensors.items()}
    metadata = {"deepacc": json.dumps({"format": FORMAT_VERSION, **description})}
    with atomic_path(path) as temporary:
        temporary.write_bytes(safetensors.torch.save(stored, metadata))


@contextmanager
def reading_weights(path: Path, kind: str) -> Iterator[tuple[dict[str, Any], dict[str, Tensor]]]:
    """The description and the tensors. A failure to make sense of them is blamed on the file."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            description = json.loads((file.metadata() or {})["deepacc"])
        if description["format"] > FORMAT_VERSION:
            raise DeepaccError(f"{path} was written by a newer deepacc: upgrade to use it")
        yield description, safetensors.torch.load_file(path)
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError, RuntimeError) as error:
        raise DeepaccError(f"{path} is damaged, or does not hold deepacc {kind}") from error


def _stored_name(name: str, member: int) -> str:
    """The first member's tensors, and those that all share, have their plain names."""
    return name if member == 0 or name.partition(".")[0] in PRETRAINED else f"{member}.{name}"


def tensors_of(members: Sequence[nn.Module]) -> dict[str, Tensor]:
    return {
        _stored_name(name, number): value
        for number, member in enumerate(members)
        for name, value in member.state_dict().items()
    }


def fill(members: Sequence[nn.Module], tensors: Mapping[str, Tensor]) -> None:
    """The inverse of `tensors_of`."""
    for number, member in enumerate(members):
        names = member.state_dict()
        member.load_state_dict({name: tensors[_stored_name(name, number)] for name in names})


def save_ensemble(ensemble: Ensemble, path: Path) -> None:
    write_weights(
        path,
        tensors_of(ensemble.members),
        architecture=asdict(ensemble.architecture),
        members=len(ensemble.members),
        maps=ensemble.maps,
        profile_share=ensemble.profile_share,
    )


def _migrate(description: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    """Restate an earlier format's file in this one's terms, so that it predicts as it did."""
    if description["format"] < 2:  # one network, whose direct guess may be untrained
        description |= {"members": 1, "maps": 1, "profile_share": 0}
    if description["format"] < 3 and "language" in description["architecture"]["groups"]:
        description["architecture"] |= {"language_model": "35M", "distance_width": 32}
        # Inputs that it did not have get no weight.
        tensors["distances.graph.weight"] = torch.zeros(64, 8)
        for member in range(description["members"]):
            inputs = _stored_name("encoder.nodes.weights.language", member)
            tensors[inputs] = nn.functional.pad(tensors[inputs], (0, 12))
            tensors[_stored_name("pairs.heed.weight", member)] = torch.zeros(
                16, len(tensors[inputs])
            )
            tensors[_stored_name("pairs.heed.bias", member)] = torch.zeros(16)


def load_ensemble(path: Path) -> Ensemble:
    with reading_weights(path, "weights") as (description, tensors):
        _migrate(description, tensors)
        sizes = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in description["architecture"].items()
        }
        architecture = Architecture(**sizes)  # type: ignore[arg-type]
        members = [AccuracyNetwork(architecture) for _ in range(description["members"])]
        fill(members, tensors)
        return Ensemble(members, float(description["profile_share"]), description["maps"]).eval()
