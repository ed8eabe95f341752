"""Choosing among a loop's models, and saying how far the choice can be trusted.

The weights come from `benchmarks/refine_fit_choice.py`, on training structures.
"""

from __future__ import annotations

import numpy as np

from ...amino_acids import CA, CB
from ...mechanics.kernels import Array
from ...molecule.geometry import length
from ..decision import Candidate, Decision
from ..faults import find_faults
from ..result import Verdict
from ..site import Site
from .ensemble import LoopEnsemble

# The weights of the evidence in `gains_over_start` and `gap_merits`.
REPLACING = np.array([-0.046, 0.088, -0.039, 0.321, 0.837])
BUILDING = np.array([0.779, 0.308, 0.714, 0.188])
FIT_WEIGHT = 2.0  # lDDT for each unit of correlation with a map
LEAST_GAIN = 0.05  # expected, for which a backbone is replaced
CLEAR_FIT_GAIN = 0.02  # from here the map outweighs the network
CLEAR_RELIEF = 6.0  # of Rosetta's energy, for which a peptide is flipped or a side chain turned
RELIABLE_LDDT = 0.75
FIT_SHORTFALL = 0.1  # below the chain's median, at which a fit is no longer good
SAME_ANSWER, IN_PLACE = 1.5, 0.7  # Å Cα RMSD
OTHER_ANSWER = 2.0  # Å that some backbone atom differs by
AGREEMENT_MARGIN, GAIN_MARGIN = 0.1, 0.05  # of lDDT, allowed over what the evidence bears out


def _relief(ensemble: LoopEnsemble) -> Array:
    """Each model's energy for each residue, compressed, and the higher the better."""
    return -np.arcsinh((ensemble.energies - ensemble.energies.min()) / ensemble.lddt.shape[1])


def gains_over_start(ensemble: LoopEnsemble, weights: Array = REPLACING) -> Array:
    """Return each model's expected gain in true lDDT.

    A model can gain or lose only as much as it differs from the start; the evidence says which.
    """
    relief, scores, agreement = _relief(ensemble), ensemble.lddt.mean(1), ensemble.agreement.mean(1)
    evidence = np.ones(len(relief)), relief - relief[0], relief, scores - 0.7, agreement - 0.7
    return (1 - ensemble.likeness) * np.tanh(weights @ evidence)


def gap_merits(ensemble: LoopEnsemble, weights: Array = BUILDING) -> Array:
    """Return a number for each model: the higher, the likelier it is to be nearest the truth."""
    sampled = -ensemble.sampled_energies / ensemble.lddt.shape[1]
    return weights @ (ensemble.lddt.mean(1), _relief(ensemble), ensemble.agreement.mean(1), sampled)


def merits(ensemble: LoopEnsemble) -> Array:
    """Return what the evidence, and any map, says for each model, in units of lDDT."""
    found = gains_over_start(ensemble) if ensemble.has_start else gap_merits(ensemble)
    return found + FIT_WEIGHT * np.nan_to_num(ensemble.fits - ensemble.fits[0])


def _allowed(ensemble: LoopEnsemble) -> Array:
    """No new faults; no worse a fit; and no lower a score, unless the fit is clearly better."""
    scores, fits = ensemble.lddt.mean(1), np.nan_to_num(ensemble.fits - ensemble.fits[0])
    return ensemble.sound & (fits >= 0) & ((scores >= scores[0]) | (fits >= CLEAR_FIT_GAIN))


def best_row(ensemble: LoopEnsemble, found: Array) -> int:
    """Return the model with the highest merit in `found`; or 0, the start, if none is clear."""
    if not ensemble.has_start:  # a flawed loop, called uncertain, beats a hole
        return int(np.argmax(found + ensemble.sound))
    return int(np.argmax(np.where(_allowed(ensemble), found, 0) * (found >= LEAST_GAIN)))


def confidence(ensemble: LoopEnsemble, row: int) -> Array:
    """Return a model's predicted lDDT (window), capped by what the other evidence bears out."""
    return np.minimum(ensemble.lddt[row], _ceiling(ensemble, row))


def _fits_well(ensemble: LoopEnsemble, row: int) -> bool:
    return bool(ensemble.fits[row] >= ensemble.usual_fit - FIT_SHORTFALL)


def _ceiling(ensemble: LoopEnsemble, row: int) -> Array:
    """The network overrates what it was used to choose. A map that a model fits settles it."""
    if _fits_well(ensemble, row) or row < ensemble.has_start:
        return np.ones(ensemble.lddt.shape[1])
    ceiling = ensemble.agreement[row] + AGREEMENT_MARGIN
    if ensemble.has_start:
        expected = ensemble.lddt[0].mean() + gains_over_start(ensemble)[row] + GAIN_MARGIN
        return np.clip(ceiling - ceiling.mean() + expected, 0, 1)
    return np.minimum(ceiling, 1)


def alpha_rmsd(first: Array, second: Array) -> Array:
    return np.sqrt(np.square(first - second).sum(-1).mean(-1))


def decide(site: Site, window: range, ensemble: LoopEnsemble) -> Decision:
    """Keep the start's backbone unless a model is expected to be clearly better."""
    alphas, winners, found = ensemble.xyz[:, window, CA], ensemble.winners, merits(ensemble)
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
    best, backbones = best_row(ensemble, found), ensemble.xyz[:, window, :CB]
    verdict, is_new = Verdict.KEPT, best > 1 or not ensemble.has_start
    if best or is_new:
        trusted = ensemble.sound[best] and _is_trusted(ensemble, best)
        # In a gap, only a map or the other searches can bear a model out.
        found_again = 2 * candidates[best].support > len(winners)
        trusted = trusted and (ensemble.has_start or found_again or _fits_well(ensemble, best))
        verdict = Verdict.BETTER if trusted else Verdict.UNCERTAIN
    else:
        best = _repair(site, ensemble, movements)
        is_new = bool(length(backbones[best] - backbones[0]).max() > OTHER_ANSWER)
        if is_new:  # a peptide has flipped
            verdict = Verdict.BETTER if _is_trusted(ensemble, best) else Verdict.UNCERTAIN

    offered = [best]
    for row in np.argsort(-found).tolist():
        distinct = length(backbones[offered] - backbones[row]).max((1, 2)).min() > OTHER_ANSWER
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


def _is_trusted(ensemble: LoopEnsemble, row: int) -> bool:
    fits = np.isnan(ensemble.fits[row]) or _fits_well(ensemble, row)
    return bool(fits and confidence(ensemble, row).mean() >= RELIABLE_LDDT)


def _repair(site: Site, ensemble: LoopEnsemble, movements: Array) -> int:
    """The model in the start's place with the lowest energy, if it mends something; else 0.

    That is a bad bond, a clash, missing atoms, or strain that minimising alone does not relieve.
    """
    in_place = _allowed(ensemble) & (movements < np.maximum(movements[1], IN_PLACE) + 1e-6)
    in_place[0] = False
    if not in_place.any():
        return 0
    row = int(np.argmin(np.where(in_place, ensemble.energies, np.inf)))
    old, new = find_faults(site, site.xyz), find_faults(site, ensemble.xyz[row])
    mends = new.broken.sum() + new.clashes < old.broken.sum() + old.clashes
    relieved = ensemble.energies[row] < ensemble.energies[0] - CLEAR_RELIEF
    return row if mends or relieved or (site.guessed & site.moving).any() else 0
