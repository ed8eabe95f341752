"""Rank the models of a protein or complex, as MULTICOM does (Chen et al. 2021, Sci Rep 11:10943).

Importing this package needs numpy alone; `rank` brings in the rest when first used.
"""

from typing import TYPE_CHECKING, Any

from .result import TITLES, RankedModel, Ranking, Unranked

if TYPE_CHECKING:
    from .pipeline import rank

__all__ = ["TITLES", "RankedModel", "Ranking", "Unranked", "rank"]


def __getattr__(name: str) -> Any:
    if name != "rank":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .pipeline import rank

    return rank
