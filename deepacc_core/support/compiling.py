"""Compiling with numba, wherever the package is installed."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any


def compiled(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit`, bare or with its options, cached on disk if any folder can be written.

    numba tries NUMBA_CACHE_DIR, the package's folder and the user's cache, and raises if all are
    read-only. The function is then compiled again in each process.
    """
    import numba

    if function is None:
        return partial(compiled, **options)
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:
        return numba.njit(**options)(function)
