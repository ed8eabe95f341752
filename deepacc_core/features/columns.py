"""Small makers of feature columns."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..molecule.geometry import Floats

Arrays = dict[str, NDArray[Any]]
Lookup = Callable[[NDArray[np.integer]], NDArray[Any]]


def fade(values: Floats, start: float, end: float) -> Floats:
    """1 before `start`, 0 after `end`. Hard cut-offs would let rounding change the answer."""
    return np.clip((end - values) / (end - start), 0, 1)


def on_circle(angles: Floats) -> Floats:
    """Sines and cosines along the last axis; both 0 for an undefined angle."""
    return np.nan_to_num(np.concatenate([np.sin(angles), np.cos(angles)], -1), copy=False)


def columns(*parts: NDArray[np.generic]) -> NDArray[np.float32]:
    return np.column_stack(parts).astype(np.float32, copy=False)


def lookup(keys: NDArray[np.integer], values: NDArray[Any]) -> Lookup:
    """A function that gives each wanted key's value, and 0 for one that is not among the keys."""
    order = keys.argsort()
    keys, values = np.r_[keys[order], -1], np.append(values[order], values.dtype.type(0))

    def find(wanted: NDArray[np.integer]) -> NDArray[Any]:
        places = keys[:-1].searchsorted(wanted)
        return values.take(places) * (keys.take(places) == wanted)

    return find


def totals(index: NDArray[np.integer], weights: Floats, *shape: int) -> NDArray[np.float32]:
    """Sum the weights into an array of that shape, by flat index."""
    return np.bincount(index, weights, int(np.prod(shape))).reshape(shape).astype(np.float32)
