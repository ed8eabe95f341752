"""Selections such as A:30-45,A:80-86."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import DeepaccError
from ..molecule.protein import Residue

_SPAN = re.compile(r"(-?\d+)([A-Za-z]?)(?:-(-?\d+)([A-Za-z]?))?")


def selected_residues(selection: str | ArrayLike, residues: Sequence[Residue]) -> NDArray[np.bool_]:
    """A mask over the residues, from text or from a mask."""
    if isinstance(selection, str):
        return np.any([_part(part.strip(), residues) for part in selection.split(",")], axis=0)
    mask = np.asarray(selection)
    if mask.dtype != bool or mask.shape != (len(residues),):
        raise DeepaccError(
            f"a selection is text, or {len(residues)} booleans: one for each residue"
        )
    if not mask.any():
        raise DeepaccError("the selection holds no protein residue")
    return mask


def _part(text: str, residues: Sequence[Residue]) -> NDArray[np.bool_]:
    chains = list(dict.fromkeys(residue.chain for residue in residues))
    chain, colon, span = text.rpartition(":")
    if not colon and text and text in chains:
        chain, span = text, ""
    elif not colon and len(chains) == 1:
        chain = chains[0]
    found = _SPAN.fullmatch(span)
    if not text or (span and not found):
        raise DeepaccError(f"cannot read the selection {text!r}: write A:30-45, A:52B or A")
    if chain not in chains:
        problem = "names a chain that is not there" if colon else "needs a chain, as in A:30-45"
        raise DeepaccError(f"{text!r} {problem}; the chains are {', '.join(map(repr, chains))}")
    mask = np.array([residue.chain == chain for residue in residues])
    if found:
        first = int(found[1]), found[2]
        last = (int(found[3]), found[4]) if found[3] else (first[0], first[1] or "~")
        # A lone 52 takes in 52A.
        for rows in _molecules(np.flatnonzero(mask).tolist(), residues):
            labels = [(residues[row].number, residues[row].insertion) for row in rows]
            mask[rows] = _between(labels, first, last)
    if not mask.any():
        raise DeepaccError(f"the selection {text!r} matches no protein residue")
    return mask


def _molecules(rows: list[int], residues: Sequence[Residue]) -> list[list[int]]:
    """Molecules may share a chain id: the next one starts where a number comes again."""
    groups: list[dict[tuple[int, str], int]] = [{}]
    for row in rows:
        label = residues[row].number, residues[row].insertion
        if label in groups[-1]:
            groups.append({})
        groups[-1][label] = row
    return [list(group.values()) for group in groups]


def _between(
    labels: list[tuple[int, str]], first: tuple[int, str], last: tuple[int, str]
) -> NDArray[np.bool_]:
    """From the first named to the last in chain order, which insertion codes need not follow.

    An end that no residue has stands for the nearest within the range.
    """
    inside = np.array([first <= label <= last for label in labels])
    ends = [labels.index(end) if end in labels else None for end in (first, last)]
    if last[1] == "~" or (None in ends and not inside.any()):
        return inside
    start = np.flatnonzero(inside)[0] if ends[0] is None else ends[0]
    stop = np.flatnonzero(inside)[-1] if ends[1] is None else ends[1]
    # A partner that is fused into the range under far numbers was not meant.
    numbered = [first[0] <= number <= last[0] for number, _ in labels]
    order = np.arange(len(labels))
    return (order >= start) & (order <= stop) & (numbered if None in ends else True)
