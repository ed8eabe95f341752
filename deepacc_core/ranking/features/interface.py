"""What the network says of a complex's interfaces."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ...molecule.geometry import Floats

NAMES = ("interface lDDT",)


def features(interface_lddt: Floats) -> NDArray[np.float32]:
    """(models, NAMES), from each model's predicted interface lDDT."""
    return interface_lddt[:, None].astype(np.float32)
