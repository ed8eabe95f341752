"""One answer from a network's two: an estogram, and a direct guess at each residue's lDDT.

A blend of the two profiles is more accurate than either. The estogram is bent as little as will
make it give that blend, so that scores and maps never disagree.
"""

from __future__ import annotations

import torch
from torch import Tensor

from ..prediction.estogram import LDDT_CREDIT

FAINTEST_PARTNER = 0.02  # pairs that the mask rates lower are left as they are
ROUNDS, DAMPING, LONGEST_STEP = 4, 0.65, 1.5


def reconcile(
    estogram: Tensor, mask: Tensor, kept: Tensor, profile: Tensor, share: float
) -> Tensor:
    """Change the estogram (15, L, L) in place, and return its lDDT (L) by Eq. 1.

    `kept` (L, L) is each pair's expected credit. Every residue gets a tilt, which multiplies the
    odds of its pairs' bins by exp(tilt x credit); damped Newton steps find the tilts.
    """
    partners = (mask + 1e-12).fill_diagonal_(0)
    count = partners.sum(1).clamp(min=1e-12)
    lddt = (kept * partners).sum(1) / count
    if not share:
        return lddt.clamp(0, 1)
    i, j = torch.nonzero((partners > FAINTEST_PARTNER).triu()).T

    def totals(values: Tensor) -> Tensor:
        return torch.zeros_like(lddt).index_add_(0, i, values).index_add_(0, j, values) / count

    credit, weight = torch.from_numpy(LDDT_CREDIT), partners[i, j]
    strength, logits = weight - FAINTEST_PARTNER, estogram[:, i, j].float().add_(1e-9).log_()
    bins = logits.softmax(0)
    untouched = lddt - totals(weight * (credit @ bins))
    wanted, tilt = lddt.lerp(profile, share), torch.zeros_like(lddt)
    for _ in range(ROUNDS):
        response = totals(weight * strength * (credit**2 @ bins - (credit @ bins) ** 2))
        tilt += (DAMPING * (wanted - lddt) / (response + 2e-3)).clamp(-LONGEST_STEP, LONGEST_STEP)
        bins = torch.addr(logits, credit, strength * (tilt[i] + tilt[j])).softmax(0)
        lddt = untouched + totals(weight * (credit @ bins))
    estogram[:, i, j] = estogram[:, j, i] = bins.half()
    return lddt.clamp(0, 1)
