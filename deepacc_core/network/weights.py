"""Weights files: safetensors, which run no code on loading, with the architecture as metadata."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path

import safetensors
import safetensors.torch

from ..errors import DeepaccError
from ..files import atomic_path
from .accuracy import AccuracyNetwork, Architecture

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "weights"


def shipped_weights(model: str) -> Path:
    return SHIPPED / f"{model}.safetensors"


def save_network(network: AccuracyNetwork, path: Path) -> None:
    tensors = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
    description = {"format": FORMAT_VERSION, "architecture": asdict(network.architecture)}
    with atomic_path(path) as temporary:
        temporary.write_bytes(safetensors.torch.save(tensors, {"deepacc": json.dumps(description)}))


def load_network(path: Path) -> AccuracyNetwork:
    try:
        with safetensors.safe_open(path, "pt") as file:
            description = json.loads((file.metadata() or {})["deepacc"])
        if description["format"] > FORMAT_VERSION:
            raise DeepaccError(f"{path} was written by a newer deepacc: upgrade to use it")
        sizes = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in description["architecture"].items()
        }
        network = AccuracyNetwork(Architecture(**sizes))  # type: ignore[arg-type]
        network.load_state_dict(safetensors.torch.load_file(path))
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise DeepaccError(f"{path} is damaged, or does not hold deepacc weights") from error
    return network.eval()
