"""Merging reasons into one finding for each place."""

from __future__ import annotations

from collections.abc import Iterable

from .subject import Subject
from .types import Finding, Reason

CORROBORATION = 0.3  # the share of its severity that a reason of another kind adds
# Reasons of one family mostly say the same thing twice.
_FAMILIES = {
    "bond": "angle", "chirality": "angle", "twisted": "cis", "flip": "ramachandran",
    "crowding": "clash",
}  # fmt: skip


def merge_reasons(subject: Subject, reasons: Iterable[Reason]) -> tuple[Finding, ...]:
    """Join reasons that share a residue; the worst place comes first.

    A gap's two sides lie apart, so a minor gap joins the side that has other reasons, and does not
    join the sides to each other.
    """
    reasons = list(reasons)
    gaps = [each for each in reasons if each.kind == "gap" and each.severity < 1]
    groups: list[list[Reason]] = []
    group_of: dict[int, list[Reason]] = {}
    for reason in sorted(set(reasons) - set(gaps), key=lambda each: (each.residues, each.text)):
        if reason.residues[0] not in group_of:
            groups.append([])
        groups[-1].append(reason)
        group_of |= dict.fromkeys(reason.residues, groups[-1])
    for gap in gaps:
        sides = [index for index in gap.residues if index in group_of]
        if sides:
            group_of[sides[0]].append(gap._replace(residues=(sides[0],)))
        else:
            groups.append([gap])
            group_of |= dict.fromkeys(gap.residues, groups[-1])
    findings = [_finding(subject, group) for group in groups]
    return tuple(sorted(findings, key=lambda each: (-each.severity, each.residues)))


def _finding(subject: Subject, reasons: list[Reason]) -> Finding:
    reasons.sort(key=lambda reason: -reason.severity)
    worst_of_family: dict[str, float] = {}
    for reason in reasons:
        worst_of_family.setdefault(_FAMILIES.get(reason.kind, reason.kind), reason.severity)
    worst, *others = worst_of_family.values()
    residues = tuple(sorted({int(index) for reason in reasons for index in reason.residues}))
    selection = subject.span(residues)
    place = subject.name(residues[0]) if len(residues) == 1 else selection
    severity = round(worst + CORROBORATION * sum(others), 2)
    return Finding(residues, place, selection, severity, tuple(reasons))
