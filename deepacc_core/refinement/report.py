"""Putting a refinement's decisions together as its result."""

from __future__ import annotations

from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from ..amino_acids import CA
from ..mechanics.kernels import Array
from ..molecule.density import Density
from ..molecule.protein import Protein
from ..prediction import Prediction
from ..scoring import predict
from ..validation.correlation import density_fit
from .decision import Candidate, Decision
from .draft import Draft
from .loops.choice import alpha_rmsd
from .plan import RefinementPlan
from .result import Alternative, Refinement, Verdict
from .source import Source
from .steps import Steps
from .summary import describe_candidate, listed, place, summarise
from .surroundings import Mask


def report(
    source: Source, plan: RefinementPlan, steps: Steps, before: Prediction, count: int
) -> Refinement:
    """Return the result, with up to `count` alternatives: each stretch's best, then its next."""
    draft, decisions, judges = steps.draft, steps.decisions, steps.judges
    improved = any(decision.chosen is not None for decision in decisions)
    protein = draft.protein if improved else source.protein
    after = predict(protein, judges.model, judges.distogram) if improved else before
    refined, rebuilt = np.zeros((2, len(draft.origin)), bool)
    confidence = after.lddt.copy()
    for decision in decisions:
        span = draft.span(decision.site.index)
        refined[span] |= decision.refined
        rebuilt[span] |= decision.rebuilt
        if decision.chosen is not None and (decision.rebuilt.any() or not decision.searches):
            own = confidence[span][decision.refined]
            confidence[span][decision.refined] = np.minimum(own, decision.chosen.ceiling)

    built, fit = draft.origin < 0, None
    old = refined & ~built
    if draft.density is not None and refined.any():
        first = _fit_sum(source.protein, draft.density, refined[~built])
        fit = first / refined.sum(), _fit_sum(protein, draft.density, refined) / refined.sum()
    alphas = protein.xyz[old, CA], source.protein.xyz[old[~built], CA]
    spreads = [decision.spread for decision in decisions if decision.spread is not None]
    queues = ([(one, other) for other in one.alternatives] for one in decisions)
    offered = [pair for turn in zip_longest(*queues) for pair in turn if pair][:count]
    structure = _structure(source, draft)
    structure["protein"] = protein
    result = Refinement(
        **structure,
        confidence=confidence,
        movement=float(alpha_rmsd(*alphas)) if old.any() else 0.0,
        before=before,
        after=after,
        verdict=max(
            (one.verdict for one in decisions), key=list(Verdict).index, default=Verdict.UNCHANGED
        ),
        improved=improved,
        rebuilt=rebuilt,
        built=built,
        spread=max(spreads, default=None),
        fit=fit,
        regions=plan.regions,
        alternatives=tuple(_alternative(source, draft, confidence, *pair) for pair in offered),
        summary="",
    )
    notes = list(plan.notes)
    if improved and (waters := source.displaced_waters(draft)):
        notes.append(
            f"Waters that now overlap it, and were left for you to remove: {listed(waters)}."
        )
    return replace(result, summary=summarise(result, decisions, refined, notes))


def _fit_sum(protein: Protein, density: Density, residues: Mask) -> float:
    return float(np.nansum(density_fit(protein, density, residues).whole[residues]))


def _structure(source: Source, draft: Draft) -> dict[str, Any]:
    edit = source.edit(draft)
    atoms = None if source.is_protein else edit.atoms
    return {"protein": draft.protein, "atoms": atoms, "edit": edit, "source": source.path}


def _alternative(
    source: Source, draft: Draft, confidence: Array, decision: Decision, candidate: Candidate
) -> Alternative:
    """The result, with what this decision moved put back, and the candidate's changes made."""
    site, span = decision.site, draft.span(decision.site.index)
    xyz, own = draft.protein.xyz[span], site.only_changes(candidate.xyz)
    for changed in (candidate, decision.chosen or candidate):
        rows = (np.nan_to_num(changed.xyz) != np.nan_to_num(site.xyz)).any((1, 2))
        xyz[rows] = own[rows]
    confidence = confidence.copy()
    confidence[span][decision.refined] = np.minimum(candidate.lddt, candidate.ceiling)
    return Alternative(
        **_structure(source, draft.with_xyz(xyz, span)),
        confidence=confidence,
        movement=candidate.movement,
        lddt=float(candidate.lddt.mean()),
        fit=candidate.fit,
        support=candidate.support,
        label=f"{place(decision)}: {describe_candidate(decision, candidate)}",
    )
