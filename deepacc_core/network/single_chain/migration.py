"""Opening the files of formats 1 to 3."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ...features.columns import Arrays
from .inputs import GROUPS

CORRECTOR_HIDDEN = 96


def migrate(
    description: dict[str, Any], arrays: Arrays, stored_name: Callable[[str, int], str]
) -> None:
    """Restate a file of format 1, 2 or 3 in today's terms, so that it predicts as it did."""
    architecture = description["architecture"]
    architecture["local"] = False
    if description["format"] < 2:  # one network, whose direct guess may be untrained
        description |= {"members": 1, "maps": 1, "profile_share": 0}
    if description["format"] < 3 and "language" in architecture["groups"]:
        architecture |= {"language_model": "35M", "distance_width": 32}
        # Inputs that it did not have get no weight.
        arrays["distances.graph.weight"] = np.zeros((64, 8), np.float32)
        for member in range(description["members"]):
            inputs = stored_name("encoder.nodes.weights.language", member)
            arrays[inputs] = np.pad(arrays[inputs], ((0, 0), (0, 12)))
            heed = np.zeros((16, len(arrays[inputs])), np.float32)
            arrays[stored_name("pairs.heed.weight", member)] = heed
            arrays[stored_name("pairs.heed.bias", member)] = heed[:, 0].copy()


def migrate_correctors(description: dict[str, Any], arrays: Arrays) -> Arrays:
    """Restate a file of correctors that names no architecture; their heads' parts stood loose."""
    description["architecture"] = {"groups": GROUPS, "local": False}
    loose = re.compile(r"^(\d+\.)?(?!\d|fit\.|encoder\.)")
    return {loose.sub(r"\1correction_head.", name): array for name, array in arrays.items()}
