"""Where torch computes: the setting DEEPACC_DEVICE, or else a GPU if there is one that works."""

from __future__ import annotations

from functools import cache

import torch

from ..errors import DeepaccError
from .runtime import DEVICE_SETTING, device_setting

CPU = torch.device("cpu")


@cache
def best_device() -> torch.device:
    """The device that the setting names: "cpu", "cuda", "cuda:1"; or "auto", the default."""
    name = device_setting()
    if name == "auto":
        usable = torch.cuda.is_available() and not _failure("cuda")
        return torch.device("cuda") if usable else CPU
    if cause := _failure(name):
        raise DeepaccError(f"{DEVICE_SETTING} is {name!r}, which cannot be used: {cause}")
    return torch.device(name)


def _failure(name: str) -> str:
    """A card that is full, or too old for this build of torch, fails at its first product."""
    try:
        square = torch.ones(8, 8, device=name)
        (square @ square).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        return str(error).strip().partition("\n")[0]
    return ""


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())
