"""Named tensors, and the means over nearby residues that every network takes of them."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

Features = dict[str, Tensor]


def as_tensors(arrays: Mapping[str, Any], device: torch.device | str = "cpu") -> Features:
    tensors = {name: torch.as_tensor(array, device=device) for name, array in arrays.items()}
    return {
        name: tensor.float() if tensor.is_floating_point() else tensor.long()
        for name, tensor in tensors.items()
    }


def rows_of(values: Tensor, index: Tensor) -> Tensor:
    """`values[index]` for (L, n) values, several times faster, above all backward."""
    return values.contiguous().index_select(0, index.flatten()).view(*index.shape, values.shape[1])


def looked_up(table: Tensor, index: Tensor) -> Tensor:
    """`rows_of` a small table. Backward, a card would add up its many uses in half precision."""
    return nn.functional.embedding(index, table) if table.is_cuda else rows_of(table, index)


def constant(values: ArrayLike, like: Tensor) -> Tensor:
    """A few numbers, kept on that tensor's device: each copy to a card waits for all its work."""
    return _constant(tuple(np.ravel(values).tolist()), like.device)


@cache
@torch.inference_mode(False)
def _constant(values: tuple[float, ...], device: torch.device) -> Tensor:
    return torch.tensor(values, dtype=torch.float32, device=device)


def region_means(
    values: Tensor, features: Features, wide: bool = False, size: int | None = None
) -> Tensor:
    """(L, n) values, averaged over each residue's region; if `wide`, over its `wide_weights`.

    `size` is the number of residues that the features are of, if that is not all L.
    """
    weights = features["wide_weights" if wide and "wide_weights" in features else "region_weights"]
    means = (weights @ rows_of(values, features["region_members"])).flatten(0, 1)
    return means[: values.shape[0] if size is None else size]


def with_empty_row(values: Tensor) -> Tensor:
    return nn.functional.pad(values, (0, 0, 0, 1))


def along_chain(values: Tensor, features: Features) -> Tensor:
    """(L, 9, n): the values of the residues around each; 0 past an end or a break."""
    return rows_of(with_empty_row(values), features["stretches"])
