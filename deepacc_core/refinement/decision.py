"""What came of refining one stretch or chain."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ..mechanics.kernels import Array
from .result import Verdict
from .site import Site
from .surroundings import Mask


class Candidate(NamedTuple):
    """A conformation (L, 14, 3) of a site's chain, and what speaks for it."""

    xyz: Array
    lddt: Array  # predicted, for each refined residue
    ceiling: Array  # likewise: what independent models bear out
    movement: float  # Å Cα RMSD from the start; 0 where there was none
    fit: float | None = None
    support: int = 0  # independent searches that ended near it
    shift: int = 0  # of the register


@dataclass(frozen=True, eq=False, kw_only=True)
class Decision:
    """`chosen` is None if the start stays. Masks are over the site's chain."""

    site: Site
    refined: Mask
    verdict: Verdict
    chosen: Candidate | None
    rebuilt: Mask
    alternatives: tuple[Candidate, ...] = ()
    searches: int = 0
    spread: float | None = None
