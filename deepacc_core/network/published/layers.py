"""The published architecture, as functions of a checkpoint's own parameters."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ...prediction.estogram import BINS
from ...support.progress import Progress, silent
from .inputs import CHANNELS

Weights = dict[str, Tensor]
RESIDUE_WIDTH, PAIR_WIDTH, BOTTLENECK = 64, 128, 64
DISTANCE_MAPS = 5


class Block(NamedTuple):
    prefix: str
    dilation: int


def _prefix(resnet: str) -> str:
    return f"{resnet}_resnet.resnet_{resnet}_resnet"


def _blocks(resnet: str) -> Iterator[Block]:
    """The trunk ("base") has five cycles of dilations; an arm has one, and two blocks more."""
    for cycle in range(5 if resnet == "base" else 1):
        for dilation in (1, 2, 4, 8):
            yield Block(f"{_prefix(resnet)}_{cycle}_{dilation}", dilation)
    for extra in range(0 if resnet == "base" else 2):
        yield Block(f"{_prefix(resnet)}_extra{extra}", 1)


def parameter_shapes() -> dict[str, tuple[int, ...]]:
    """Every key of a checkpoint's `model_state_dict`, and its shape."""
    layers: dict[str, tuple[int, ...]] = {
        "conv3d_1": (20, CHANNELS, 3, 3, 3),
        "conv3d_2": (30, 20, 4, 4, 4),
        "conv3d_3": (10, 30, 4, 4, 4),
        "conv1d_1": (RESIDUE_WIDTH, 640, 1),
        "conv2d_1": (PAIR_WIDTH, 2 * RESIDUE_WIDTH + DISTANCE_MAPS, 1, 1),
        "inorm_1": (PAIR_WIDTH,),
        "conv2d_error": (BINS, PAIR_WIDTH, 1, 1),
        "conv2d_mask": (1, PAIR_WIDTH, 1, 1),
    }
    steps: list[tuple[int, ...]] = [
        (BOTTLENECK, PAIR_WIDTH, 1, 1),
        (BOTTLENECK, BOTTLENECK, 3, 3),
        (PAIR_WIDTH, BOTTLENECK, 1, 1),
    ]
    for resnet in ("base", "error", "mask"):
        layers[f"{_prefix(resnet)}_init_proj"] = (PAIR_WIDTH, PAIR_WIDTH, 1, 1)
        for block in _blocks(resnet):
            for step, shape in enumerate(steps, 1):
                layers[f"{block.prefix}_conv2d_{step}"] = shape
                if resnet == "base":
                    layers[f"{block.prefix}_inorm_{step}"] = (shape[1],)
    shapes: dict[str, tuple[int, ...]] = {"retype.weight": (CHANNELS, CHANNELS, 1, 1, 1)}
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return shapes


def _layer(weights: Weights, name: str) -> tuple[Tensor, Tensor]:
    return weights[f"{name}.weight"], weights[f"{name}.bias"]


def encode_residues(weights: Weights, grids: Tensor) -> Tensor:
    """Voxels (residues, x, y, z, channel) to (residues, 64)."""
    x = functional.conv3d(grids.permute(0, 4, 1, 2, 3), weights["retype.weight"])
    for name in ("conv3d_1", "conv3d_2", "conv3d_3"):
        x = functional.elu_(functional.conv3d(x, *_layer(weights, name)))
    flat = functional.avg_pool3d(x, 4).permute(0, 2, 3, 4, 1).flatten(1)
    return functional.elu(functional.conv1d(flat[..., None], *_layer(weights, "conv1d_1")))[..., 0]


def pair_logits(
    weights: Weights, residues: Tensor, distances: Tensor, progress: Progress = silent
) -> tuple[Tensor, Tensor]:
    """Symmetric estogram logits (15, L, L) and mask logits (L, L)."""
    # The first 1x1 convolution, applied to its three inputs without tiling them.
    weight, bias = _layer(weights, "conv2d_1")
    rows, columns, maps = weight[..., 0, 0].split([RESIDUE_WIDTH, RESIDUE_WIDTH, DISTANCE_MAPS], 1)
    x = functional.linear(distances, maps, bias)
    x += (residues @ rows.T)[:, None]
    x += (residues @ columns.T)[None]
    x = functional.elu_(_normalise(weights, "inorm_1", x.permute(2, 0, 1)[None].contiguous()))
    x = _resnet(weights, "base", x, progress)
    errors, mask = (
        functional.conv2d(_resnet(weights, arm, x), *_layer(weights, f"conv2d_{arm}"))[0]
        for arm in ("error", "mask")
    )
    return (errors + errors.mT) / 2, (mask[0] + mask[0].T) / 2


def _normalise(weights: Weights, name: str, x: Tensor) -> Tensor:
    # One group a channel is instance normalisation, which torch refuses for a single pair.
    return torch.group_norm(x, x.shape[1], *_layer(weights, name), eps=1e-6)


def _resnet(weights: Weights, name: str, x: Tensor, progress: Progress = silent) -> Tensor:
    x = functional.conv2d(x, *_layer(weights, f"{_prefix(name)}_init_proj"))
    blocks = list(_blocks(name))
    for done, (prefix, dilation) in enumerate(blocks):
        progress(done / len(blocks), "predicting distance errors")
        branch = x
        for step in (1, 2, 3):
            if name == "base":
                branch = _normalise(weights, f"{prefix}_inorm_{step}", branch)
            branch = functional.conv2d(
                functional.elu(branch, inplace=branch is not x),
                *_layer(weights, f"{prefix}_conv2d_{step}"),
                padding=dilation if step == 2 else 0,
                dilation=dilation if step == 2 else 1,
            )
        x += branch
    return functional.elu_(x)
