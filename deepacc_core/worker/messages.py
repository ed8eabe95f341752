"""Messages between a viewer and its worker: JSON, followed by the raw bytes of its arrays.

Nothing is pickled, so the two ends may have different numpy versions and a message runs no code.
"""

from __future__ import annotations

import json
import math
import struct
from typing import IO, Any

import numpy as np

Message = dict[str, Any]

_MAGIC = b"dacc"
_PREFIX = struct.Struct("<4sQ")
_ARRAY = "__array__"


def write(stream: IO[bytes], message: Message) -> None:
    """Send a message whose values are JSON types and numpy arrays, nested at will."""
    arrays: list[np.ndarray] = []

    def placeholder(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.hasobject:
            raise TypeError(f"a message cannot hold {value!r}")
        arrays.append(value)
        return {_ARRAY: value.dtype.str, "shape": value.shape}

    text = json.dumps(message, default=placeholder).encode()
    stream.write(_PREFIX.pack(_MAGIC, len(text)) + text)
    for array in arrays:
        stream.write(array.ravel().view(np.uint8).data)
    stream.flush()


def read(stream: IO[bytes]) -> Message:
    """The next message. EOFError if the stream ends first; ValueError if it holds none."""

    def take(size: int) -> bytes:
        if len(data := stream.read(size)) < size:
            raise EOFError("the stream ended")
        return data

    def fill(entry: Message) -> object:
        if _ARRAY not in entry:
            return entry
        dtype, shape = np.dtype(entry[_ARRAY]), entry["shape"]
        return np.frombuffer(take(dtype.itemsize * math.prod(shape)), dtype).reshape(shape)

    magic, size = _PREFIX.unpack(take(_PREFIX.size))
    if magic != _MAGIC:
        raise ValueError("not a deepacc message")
    # Placeholders are decoded in the order in which their arrays were written.
    return json.loads(take(size), object_hook=fill)
