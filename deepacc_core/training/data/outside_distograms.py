"""Stand-ins for trRosetta's and AlphaFold's distance maps, so that training sees sharp ones too."""

from __future__ import annotations

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from ...network.language.distogram import DISTANCE_EDGES


def outside_distogram(native: Tensor, predicted: Tensor, random: np.random.Generator) -> Tensor:
    """The distances of a native moved by smooth noise, about as unsure as they are wrong."""

    def smooth(*shape: int) -> Tensor:
        noise = gaussian_filter1d(random.normal(size=(len(native), *shape)), 3, axis=0)
        return torch.from_numpy(noise / noise.std()).to(native)

    doubt = float(random.uniform(0.3, 2.5)) * torch.exp(0.6 * smooth())
    moved = native.nan_to_num() + doubt[:, None] * smooth(3)
    stated = doubt * torch.exp(0.3 * smooth())
    spread = (stated[:, None] ** 2 + stated**2).sqrt()[..., None]
    edges = torch.from_numpy(DISTANCE_EDGES).to(native)
    below = torch.sigmoid(1.7 * (edges - torch.cdist(moved, moved)[..., None]) / spread)
    ends = torch.zeros_like(below[..., :1])
    sharp = below.diff(prepend=ends, append=ends + 1)
    known = ~native[:, 0].isnan()
    return torch.where(
        (known[:, None] & known)[..., None], 0.95 * sharp + 0.05 * predicted, predicted
    )
