"""Residues that fit the density much worse than the rest of their structure does."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..molecule.density import Density
from ..molecule.geometry import Floats
from .correlation import DensityFit
from .subject import Subject
from .types import Reason, tapered

# Shares of the structure's median correlation that are lost.
BACKBONE_LOSS, SIDE_CHAIN_LOSS = 0.2, 0.3
SERIOUS_BACKBONE_LOSS, SERIOUS_SIDE_CHAIN_LOSS = 0.45, 0.6
LEAST_DEVIATIONS = 2.0  # robust standard deviations, which counts in noisy maps
OFTEN_DISORDERED = "EKQR"
CONFIRMED_FIT, FINE_RESOLUTION = 0.87, 2.8  # a correlation that outweighs a detector; Å


def confirmed_residues(fit: DensityFit, density: Density | None) -> np.ndarray:
    """(L): whether a map fine enough to tell shows both backbone and side chain to be right."""
    fine = density is not None and (density.resolution or np.inf) <= FINE_RESOLUTION
    return (np.fmin(fit.backbone, fit.side_chain) >= CONFIRMED_FIT) & fine


def check_density_fit(subject: Subject, fit: DensityFit) -> Iterator[Reason]:
    """Stretches of poor backbone, then single side chains on a backbone that fits."""
    loss = _losses(fit.backbone, BACKBONE_LOSS)
    for stretch in subject.stretches(loss > 0):
        size = float(np.linalg.norm(loss[stretch])) / SERIOUS_BACKBONE_LOSS
        measured = _correlations(fit.backbone, stretch)
        text = f"the backbone of {subject.span(stretch)} fits the density poorly ({measured})"
        yield Reason("density", tuple(stretch), text, tapered(size))

    side_loss = _losses(fit.side_chain, SIDE_CHAIN_LOSS) * (loss == 0)
    mobile = subject.is_one_of(OFTEN_DISORDERED) | (subject.altlocs != "").any(1)
    ceilings = np.where(mobile, 0.7, 1.5)
    for index in np.flatnonzero(side_loss).tolist():
        measured = _correlations(fit.side_chain, range(index, index + 1))
        text = f"the side chain of {subject.name(index)} fits the density poorly ({measured})"
        severity = min(side_loss[index] / SERIOUS_SIDE_CHAIN_LOSS, ceilings[index])
        yield Reason("density", (index,), text, float(severity))


def _losses(correlations: Floats, least: float) -> Floats:
    """(L): the share of the median correlation that each residue lacks; 0 unless it stands out."""
    if np.isnan(correlations).all():
        return np.zeros(len(correlations))
    median = max(float(np.nanmedian(correlations)), 0.1)
    spread = 1.48 * float(np.nanmedian(np.abs(correlations - median)))
    lack = median - correlations
    return np.where(lack > max(least * median, LEAST_DEVIATIONS * spread), lack / median, 0)


def _correlations(correlations: Floats, stretch: range) -> str:
    lowest = f"{'down to ' * (len(stretch) > 1)}{np.nanmin(correlations[stretch]):.2f}"
    return f"correlation {lowest}, median {np.nanmedian(correlations):.2f}"
