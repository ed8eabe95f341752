"""Choosing among a loop's models, and saying how far the choice can be trusted.

The weights come from `benchmarks/refine_fit_choice.py`, on training structures.
"""

from __future__ import annotations

import numpy as np

from ...amino_acids import CA
from ...mechanics.kernels import Array
from ..decision import Candidate, Decision
from ..faults import find_faults
from ..result import Verdict
from ..site import Site
from .ensemble import Ensemble

EVIDENCE = "score", "energy", "agreement", "likeness", "sampled energy"
# True lDDT gained for each unit of evidence: in place of a model's loop, and in a gap.
REPLACING = np.array([0.4, 0.02, 0.4, 0.1, 0.0])
BUILDING = np.array([0.3, 0.05, 0.4, 0.0, 0.05])
FIT_WEIGHT = 2.0
LEAST_GAIN = 0.02  # expected, for which a backbone is replaced
CLEAR_FIT_GAIN = 0.03  # from here the map outweighs the network
RELIABLE_LDDT, GOOD_FIT = 0.75, 0.7
SAME_ANSWER, OTHER_ANSWER = 1.5, 1.0  # Å Cα RMSD
AGREEMENT_MARGIN = 0.1  # a model is that much nearer the truth than to other models


def evidence(ensemble: Ensemble) -> Array:
    """Return (n, len(EVIDENCE)): what each model has over the start, or over the average model."""
    size = ensemble.lddt.shape[1]
    columns = np.column_stack(
        [
            ensemble.lddt.mean(1),
            -np.arcsinh((ensemble.energies - ensemble.energies.min()) / size),
            ensemble.agreement.mean(1),
            ensemble.likeness * ensemble.has_start,
            -np.nan_to_num(ensemble.sampled_energies) / size * (not ensemble.has_start),
        ]
    )
    return columns - (columns[0] if ensemble.has_start else columns.mean(0))


def expected_gains(ensemble: Ensemble) -> Array:
    """Return each model's expected gain in true lDDT; -inf for one that may not be the result.

    That is one with new faults, or that fits the map worse than the start, or that scores lower
    unless it fits clearly better.
    """
    found, fits = evidence(ensemble), np.nan_to_num(ensemble.fits - ensemble.fits[0])
    gains = found @ (REPLACING if ensemble.has_start else BUILDING) + FIT_WEIGHT * fits
    allowed = ensemble.sound
    if ensemble.has_start:
        allowed = allowed & (fits >= 0) & ((found[:, 0] >= 0) | (fits >= CLEAR_FIT_GAIN))
    return np.where(allowed, gains, -np.inf)


def alpha_rmsd(first: Array, second: Array) -> Array:
    return np.sqrt(np.square(first - second).sum(-1).mean(-1))


def decide(site: Site, window: range, ensemble: Ensemble) -> Decision:
    """Keep the start's backbone unless a model is expected to be clearly better."""
    alphas, winners, gains = ensemble.xyz[:, window, CA], ensemble.winners, expected_gains(ensemble)
    movements = alpha_rmsd(alphas, alphas[0]) * ensemble.has_start
    candidates = [
        Candidate(
            xyz=ensemble.xyz[row],
            lddt=ensemble.lddt[row],
            ceiling=_ceiling(ensemble, row),
            movement=float(movements[row]),
            fit=None if np.isnan(ensemble.fits[row]) else float(ensemble.fits[row]),
            support=int((alpha_rmsd(winners, alphas[row]) < SAME_ANSWER).sum()),
            shift=int(ensemble.shifts[row]),
        )
        for row in range(len(alphas))
    ]
    best = int(gains.argmax())
    if not ensemble.has_start and np.isinf(gains[best]):
        best = int(ensemble.energies.argmin())  # a flawed loop, called uncertain, beats a hole
    mended = ensemble.has_start and _mends(site, ensemble.xyz[1]) and np.isfinite(gains[1])
    if ensemble.has_start and gains[best] < LEAST_GAIN:
        best = int(mended)
    is_new = best > 1 or not ensemble.has_start

    verdict = Verdict.KEPT
    if is_new or (best and gains[best] >= LEAST_GAIN):
        trusted = ensemble.sound[best] and _is_trusted(candidates[best])
        verdict = Verdict.BETTER if trusted else Verdict.UNCERTAIN
    offered = [best]
    merits = evidence(ensemble) @ (REPLACING if ensemble.has_start else BUILDING)
    for row in np.argsort(-merits - FIT_WEIGHT * np.nan_to_num(ensemble.fits)).tolist():
        distinct = alpha_rmsd(alphas[offered], alphas[row]).min() > OTHER_ANSWER
        if distinct and ensemble.sound[row] and row >= 2 * ensemble.has_start:
            offered.append(row)
    inside = np.isin(np.arange(len(site.xyz)), window)
    apart = alpha_rmsd(winners[:, None], winners)[np.triu_indices(len(winners), 1)]
    return Decision(
        site=site,
        refined=inside,
        verdict=verdict,
        chosen=candidates[best] if best or is_new else None,
        rebuilt=inside & is_new,
        alternatives=tuple(candidates[row] for row in offered[1:]),
        searches=len(winners),
        spread=float(apart.mean()) if len(apart) else None,
    )


def _ceiling(ensemble: Ensemble, row: int) -> Array:
    """With a map that a model fits, the other models' opinion no longer limits it."""
    if ensemble.fits[row] >= GOOD_FIT:
        return np.ones(ensemble.lddt.shape[1])
    return np.minimum(ensemble.agreement[row] + AGREEMENT_MARGIN, 1)


def _is_trusted(candidate: Candidate) -> bool:
    fits = candidate.fit is None or candidate.fit >= GOOD_FIT
    return fits and np.minimum(candidate.lddt, candidate.ceiling).mean() >= RELIABLE_LDDT


def _mends(site: Site, xyz: Array) -> bool:
    """Whether relaxing has removed bad bonds or clashes, or added atoms that were missing."""
    old, new = find_faults(site, site.xyz), find_faults(site, xyz)
    fewer = new.broken.sum() + new.clashes < old.broken.sum() + old.clashes
    return bool(fewer or (site.guessed & site.moving).any())
