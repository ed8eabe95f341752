"""Weights files: safetensors, which run no code on loading, with a description as metadata."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from ..errors import DeepaccError
from ..features.columns import Arrays
from ..support.files import atomic_path
from .architecture import PRETRAINED, Architecture
from .single_chain.migration import migrate

FORMAT_VERSION = 4


class Weights(NamedTuple):
    """An ensemble as it is stored. Only the first `maps` members draw maps.

    `profile_share` is for single-chain networks: see `single_chain`.
    """

    architecture: Architecture
    members: int
    maps: int
    arrays: Arrays
    profile_share: float = 1.0


def stored_name(name: str, member: int) -> str:
    """The first member's tensors, and those that all share, have their plain names."""
    return name if member == 0 or name.partition(".")[0] in PRETRAINED else f"{member}.{name}"


def _checksum(arrays: Mapping[str, Any]) -> int:
    checksum = 0
    for name in sorted(arrays):
        checksum = zlib.crc32(np.ascontiguousarray(arrays[name]).data, checksum)
    return checksum


def write_weights(path: Path, arrays: Arrays, **description: object) -> None:
    description = {"format": FORMAT_VERSION, "checksum": _checksum(arrays), **description}
    with atomic_path(path) as temporary:
        temporary.write_bytes(safetensors.numpy.save(arrays, {"deepacc": json.dumps(description)}))


@contextmanager
def blaming(path: Path, kind: str) -> Iterator[None]:
    """Blame the file for any failure to make sense of what it holds."""
    try:
        yield
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError, RuntimeError) as error:
        raise DeepaccError(f"{path} is damaged, or does not hold deepacc {kind}") from error


def read_weights(path: Path) -> tuple[dict[str, Any], Arrays]:
    """The description and the arrays. Files before format 4 have no checksum to verify."""
    with safetensors.safe_open(path, "np") as file:
        description = json.loads((file.metadata() or {})["deepacc"])
    if description["format"] > FORMAT_VERSION:
        raise DeepaccError(f"{path} was written by a newer deepacc: upgrade to use it")
    arrays = safetensors.numpy.load_file(path)
    if description["format"] >= 4 and description["checksum"] != _checksum(arrays):
        raise ValueError("its checksum is wrong")
    return description, arrays


def load_weights(path: Path) -> Weights:
    """Read an ensemble's file, of any format so far."""
    with blaming(path, "weights"):
        description, arrays = read_weights(path)
        if description["format"] < 4:
            migrate(description, arrays, stored_name)
        architecture = Architecture.described(description["architecture"])
        members, maps = int(description["members"]), int(description["maps"])
        share = float(description["profile_share"])
        return Weights(architecture, members, maps, arrays, share)
