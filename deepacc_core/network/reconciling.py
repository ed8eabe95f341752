"""Bending an estogram as little as will make it give the scores, so that the two never disagree.

Every score gets a tilt, which multiplies the odds of its pairs' bins by exp(tilt x credit).
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..molecule.geometry import Floats
from ..prediction.estogram import LDDT_CREDIT

FAINTEST_PARTNER = 0.02  # pairs that the mask rates lower are left as they are
ROUNDS, DAMPING, LONGEST_STEP = 4, 0.65, 1.5
STEEPEST_TILT, BISECTIONS = 16.0, 12
_LEVELS, _LEVEL_OF_BIN = np.unique(LDDT_CREDIT, return_inverse=True)
_IN_LEVEL = np.eye(len(_LEVELS), dtype=np.float32)[:, _LEVEL_OF_BIN]


def expected_credit(estogram: Floats) -> Floats:
    """The share of lDDT's thresholds that each pair is expected to keep, from (15, ...)."""
    return np.tensordot(LDDT_CREDIT, estogram, 1)


def estogram_lddt(credit: Floats, mask: Floats) -> NDArray[np.float32]:
    """Eq. 1: each residue's mean expected credit (L, L) over the partners that the mask gives."""
    partners = mask.astype(np.float32) + np.float32(1e-12)
    np.fill_diagonal(partners, 0)
    return np.einsum("ij,ij->i", credit, partners) / np.maximum(partners.sum(1), 1e-12)


def _halved(probabilities: Floats) -> NDArray[np.float16]:
    """Rounded first to float16's smallest step, as numpy is very slow to cast what underflows."""
    return (probabilities.astype(np.float32) + np.float32(0.5) - np.float32(0.5)).astype(np.float16)


def reconcile_chain(
    estogram: NDArray[np.float16], mask: Floats, lddt: Floats, wanted: Floats, rounds: int = ROUNDS
) -> NDArray[np.float32]:
    """Tilt a chain's estogram (15, L, L), in place, from its `lddt` by Eq. 1 toward `wanted` (L).

    Returns the lDDT that it then gives.
    """
    i, j = np.nonzero(np.triu(mask > FAINTEST_PARTNER, 1))
    count = np.maximum(mask.sum(1) - mask.diagonal(), 1e-12)

    def means(values: Floats) -> Floats:
        values = values.astype(float)
        return (np.bincount(i, values, len(count)) + np.bincount(j, values, len(count))) / count

    upper, lower = i * len(mask) + j, j * len(mask) + i
    bins = estogram.reshape(len(estogram), -1).take(upper, 1).astype(np.float32)
    bins, weight = bins + np.float32(1e-9), mask.take(upper)
    strength, start = weight - FAINTEST_PARTNER, _IN_LEVEL @ bins
    levels, tilt = start / start.sum(0), np.zeros(len(count))
    untouched = lddt - means(weight * (_LEVELS @ levels))
    for _ in range(rounds):  # damped Newton steps
        response = means(weight * strength * (_LEVELS**2 @ levels - (_LEVELS @ levels) ** 2))
        tilt += np.clip(DAMPING * (wanted - lddt) / (response + 2e-3), -LONGEST_STEP, LONGEST_STEP)
        pair_tilt = strength * (tilt.take(i) + tilt.take(j)).astype(np.float32)
        levels = start * np.exp(_LEVELS[:, None] * pair_tilt)
        levels /= levels.sum(0)
        lddt = untouched + means(weight * (_LEVELS @ levels))
    tilted = _halved(bins * (levels / start)[_LEVEL_OF_BIN])
    for plane, values in zip(estogram, tilted, strict=True):
        plane.put(upper, values)
        plane.put(lower, values)
    return lddt.clip(0, 1).astype(np.float32)


def reconcile_interface(estogram: NDArray[np.float16], counted: Floats, wanted: float) -> None:
    """Tilt an interface's estogram, in place, until its `counted` pairs' mean credit is wanted.

    Far pairs take the same tilt: they are right or wrong with the pose, as the near ones are.
    """
    near = counted > FAINTEST_PARTNER
    levels = _IN_LEVEL @ (estogram[:, near].astype(np.float32) + np.float32(1e-9))
    low, high = -STEEPEST_TILT, STEEPEST_TILT
    for _ in range(BISECTIONS):
        tilt = (low + high) / 2
        odds = np.exp(tilt * _LEVELS)
        credit = np.average((odds * _LEVELS) @ levels / (odds @ levels), weights=counted[near])
        low, high = (tilt, high) if credit < wanted else (low, tilt)
    for row in estogram.swapaxes(0, 1):
        bins = (row.astype(np.float32) + np.float32(1e-9)) * odds[_LEVEL_OF_BIN, None]
        row[:] = _halved(bins / bins.sum(0))
