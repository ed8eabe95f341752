"""What a predictor needs of an ensemble, whichever library runs it."""

from __future__ import annotations

import os
from typing import Protocol

from ..features.columns import Arrays
from .architecture import Architecture

DEVICE_SETTING = "DEEPACC_DEVICE"


def device_setting() -> str:
    """The device that the user has asked for: "auto" unless DEEPACC_DEVICE names one."""
    return os.environ.get(DEVICE_SETTING, "").strip().lower() or "auto"


class Runtime(Protocol):
    architecture: Architecture
    size: int
    maps: int
    profile_share: float

    def run(self, step: str, member: int, inputs: Arrays) -> Arrays:
        """The outputs of one member's `AccuracyNetwork.read_<step>`."""
