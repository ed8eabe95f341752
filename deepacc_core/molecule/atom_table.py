"""Every atom of one model, as files and viewers hand it over."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .environment import Crystal

_NOT_COLUMNS = ("crystal", "experimental", "seqres")


@dataclass(frozen=True, eq=False, repr=False)
class AtomTable:
    """Every atom of one model in file order, one column for each property; "" where blank.

    `part` counts the TER records before each atom, where those are known. Elements that are
    missing are guessed from the names. `crystal` and `experimental` describe the whole model;
    where `experimental` is not known, a space group other than P 1 is taken as a sign of it.
    `seqres` gives each chain id's full sequence as residue names, unmodelled residues included.
    """

    chain: Sequence[str]
    segment: Sequence[str]
    number: Sequence[int]
    insertion: Sequence[str]
    residue_name: Sequence[str]
    name: Sequence[str]
    altloc: Sequence[str]
    occupancy: Sequence[float]
    xyz: NDArray[np.floating]
    part: Sequence[int] | None = None
    element: Sequence[str] | None = None
    hetero: Sequence[bool] | None = None
    b_factor: Sequence[float] | None = None
    charge: Sequence[int] | None = None
    crystal: Crystal | None = None
    experimental: bool | None = None
    seqres: Mapping[str, Sequence[str]] | None = None

    def __len__(self) -> int:
        return len(self.name)

    def __repr__(self) -> str:
        return f"<AtomTable of {len(self)} atoms>"

    def columns(self) -> dict[str, NDArray[Any]]:
        """The columns that are present, as arrays. `replace(table, **columns)` puts them back."""
        return {
            name: np.asarray(column)
            for name, column in vars(self).items()
            if column is not None and name not in _NOT_COLUMNS
        }

    def take(self, rows: ArrayLike) -> AtomTable:
        """The rows that an index array or a mask picks."""
        index = np.asarray(rows)
        picked: dict[str, Any] = {name: array[index] for name, array in self.columns().items()}
        return replace(self, **picked)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """The whole table, cell included, as plain arrays that another process can be sent."""
        whole: dict[str, Any] = {"experimental": self.experimental}
        if self.seqres:
            whole["seqres"] = json.dumps({key: list(names) for key, names in self.seqres.items()})
        if self.crystal is not None:
            whole |= self.crystal._asdict()
        return self.columns() | {
            name: np.asarray(value) for name, value in whole.items() if value is not None
        }

    @staticmethod
    def from_arrays(arrays: Mapping[str, Any]) -> AtomTable:
        """The inverse of `to_arrays`."""
        fields = dict(arrays)
        if "cell" in fields:
            cell, space_group, motion = (fields.pop(name, None) for name in Crystal._fields)
            fields["crystal"] = Crystal(tuple(map(float, cell)), str(space_group), motion)
        if "seqres" in fields:
            fields["seqres"] = json.loads(str(fields["seqres"]))
        return AtomTable(**fields)

    def __post_init__(self) -> None:
        # Lists index many times faster than arrays, and hold plain str and int.
        for name, column in vars(self).items():
            if name != "xyz" and isinstance(column, np.ndarray):
                object.__setattr__(self, name, column.tolist())
