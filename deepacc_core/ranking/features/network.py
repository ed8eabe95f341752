"""Summaries of a domain's lDDT and estogram when it is scored alone, for rankers of format 1."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ...prediction import ChainPrediction
from ...prediction.estogram import BINS, CENTRE_BIN, CENTRES

NAMES = (
    "mean lDDT",
    "lDDT, lowest tenth",
    "lDDT, median",
    "lDDT, highest quarter",
    "lDDT of buried residues",
    "all distances kept",
    "remote distances kept",
    "distances kept by the best half",
    "distances within 10 Å of true",
    "mean signed error",
)
UNDIRECTED = ("mean signed error",)
REMOTE = 24
_STEPS_FROM_CENTRE = np.abs(np.arange(BINS) - CENTRE_BIN)
# An analogue of GDT-TS on distances: the share of 1, 2, 4 and 10 Å that an error stays within.
_KEPT = np.clip((5 - _STEPS_FROM_CENTRE) / 4, 0, 1)
_READOUTS = np.array([_KEPT, _STEPS_FROM_CENTRE <= 4, CENTRES], np.float32)


def features(prediction: ChainPrediction) -> NDArray[np.float32]:
    """The values of NAMES. This draws the chain's maps."""
    lddt, size = prediction.lddt, len(prediction)
    # Every third partner tells as much, in a third of the time.
    partners = np.arange(0, size, 3)
    kept, roughly, signed = np.tensordot(_READOUTS, prediction.estogram[:, partners], 1)
    remote = np.abs(partners[:, None] - np.arange(size)) >= min(REMOTE, size // 2)
    best = lddt >= min(np.median(lddt), lddt[partners].max())
    neighbours = prediction.mask[partners].sum(0, dtype=np.float32) + 1e-3
    values = [
        lddt.mean(),
        *np.quantile(lddt, [0.1, 0.5, 0.75]),
        np.average(lddt, weights=neighbours**2),
        kept.mean(),
        kept[remote].mean(),
        kept[best[partners]][:, best].mean(),
        roughly.mean(),
        signed.mean(),
    ]
    return np.array(values, np.float32)
