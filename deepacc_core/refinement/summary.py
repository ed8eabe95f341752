"""A refinement in words, which claim no more than the evidence does."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..prediction.regions import runs, selection_text
from .decision import Candidate, Decision
from .result import CAPPED, Refinement, Verdict

MOST_NAMED, MOST_DESCRIBED = 8, 4


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + (", ..." if len(names) > MOST_NAMED else "")


def place(decision: Decision) -> str:
    """What was refined, such as A:30-45."""
    site, residues = decision.site, decision.site.chain.residues
    if site.selected is None:
        return f"chain {residues[0].chain}".strip()
    return ",".join(selection_text(residues, run) for run in runs(decision.refined))


def describe_candidate(decision: Decision, candidate: Candidate) -> str:
    """One line: how far it is from the start, and the evidence."""
    parts = [f"moved {candidate.movement:.1f} Å"] if candidate.movement else []
    parts += [f"register shifted by {candidate.shift:+d}"] if candidate.shift else []
    parts += [f"predicted lDDT {candidate.lddt.mean():.2f}"]
    parts += [] if candidate.fit is None else [f"fit {candidate.fit:.2f}"]
    if decision.searches:
        parts += [f"found by {candidate.support} of {decision.searches} searches"]
    return ", ".join(parts)


def _describe(decision: Decision) -> str:
    spread = "" if decision.spread is None else f"; the searches differ by {decision.spread:.1f} Å"
    if decision.chosen is None:
        return f"{place(decision)} is unchanged, as no model was clearly better{spread}."
    absent = np.isnan(decision.site.xyz[decision.refined, 0, 0]).any()
    done = "built" if absent else "relaxed"
    if decision.rebuilt.any() and not absent:
        every = (decision.rebuilt == decision.refined).all()
        done = "rebuilt" if every else f"relaxed, {decision.rebuilt.sum()} residues rebuilt"
    return f"{place(decision)} {done}: {describe_candidate(decision, decision.chosen)}{spread}."


def summarise(
    result: Refinement, decisions: Sequence[Decision], refined: np.ndarray, notes: Sequence[str]
) -> str:
    """A few sentences. `refined` is a mask over the result's residues."""
    before, after = result.before.lddt, result.after.lddt
    tried = [decision for decision in decisions if decision.verdict != Verdict.UNCHANGED]
    if result.regions:
        sentences = [
            "Nothing moved: this is an experimental structure, and no map was given.",
            f"Doubtful regions, to select if you wish: {', '.join(result.regions)}.",
        ]
    elif not decisions:
        sentences = [
            f"Nothing needs refining: no region is in doubt (predicted lDDT {before.mean():.2f})."
        ]
    else:
        sentences = [f"{result.verdict.headline}.", *map(_describe, tried[:MOST_DESCRIBED])]
        if len(tried) > MOST_DESCRIBED:
            changed = sum(decision.chosen is not None for decision in tried[MOST_DESCRIBED:])
            sentences.append(f"Of {len(tried) - MOST_DESCRIBED} more stretches, {changed} changed.")
    if result.improved and (old := refined & ~result.built).any():
        was, now = before[old[~result.built]].mean(), after[old].mean()
        borne_out = result.confidence[old].mean()
        cap = f", of which the other evidence bears out {borne_out:.2f}"
        shown = f"{now:.2f}{cap if now - borne_out > CAPPED else ''}"
        sentences.append(f"Predicted lDDT there {was:.2f} to {shown}.")
    if result.fit is not None:
        first, last = result.fit
        shown = f"{first:.2f} to {last:.2f}" if result.improved else f"{first:.2f}"
        sentences.append(f"Fit to the map {f'{last:.2f}' if not first else shown}.")
    if result.verdict == Verdict.UNCERTAIN:
        sentences.append("Treat it as a guess: the evidence for it is weak.")
    held = [
        decision.site.chain.residues[index].label
        for decision in decisions
        for index in np.flatnonzero(decision.site.held & _asked(decision)).tolist()
    ]
    if held:
        names = listed(list(dict.fromkeys(held)))
        sentences.append(f"Held in place, being modified or bound to a metal or ligand: {names}.")
    return " ".join([*sentences, *notes])


def _asked(decision: Decision) -> np.ndarray | bool:
    return True if decision.site.selected is None else decision.site.selected
