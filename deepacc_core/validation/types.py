"""What validation says about a protein, as plain data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..molecule.protein import Residue
from ..prediction import Prediction

SERIOUS = 1.0  # the severity from which a finding is serious; below it, minor
GEOMETRY_KINDS = (
    "clash", "crowding", "ramachandran", "rotamer", "cis", "twisted", "flip", "bond", "angle",
    "chirality", "gap",
)  # fmt: skip
KINDS = ("lddt", "register", "density", *GEOMETRY_KINDS)

Point = tuple[float, float, float]


def tapered(size: float) -> float:
    """A severity from a fault's size, given as a multiple of the least serious one.

    It grows slowly past 1, so that one extreme number does not outrank a place with many faults.
    """
    return float(size if size < SERIOUS else SERIOUS + np.log(size))


class AtomPair(NamedTuple):
    """Two atoms whose distance is wrong.

    `residues` index `Validation.residues`; the second is -1 for a ligand or a symmetry mate, which
    a viewer can only draw from `xyz`. `error` is in Å: negative is too close, positive too far.
    """

    residues: tuple[int, int]
    atoms: tuple[str, str]
    xyz: tuple[Point, Point]
    error: float


class Reason(NamedTuple):
    """One thing that is wrong: one of KINDS, the residues' indices, and plain words.

    `shift` is 0 except for "register": there the place of each residue i better suits the residue
    `shift` further along the chain.
    """

    kind: str
    residues: tuple[int, ...]
    text: str
    severity: float
    pairs: tuple[AtomPair, ...] = ()
    shift: int = 0


class Finding(NamedTuple):
    """A place and all that is wrong there, worst reason first.

    `residues` index `Validation.residues`, in the order of the chain. `place` is for people
    ("Trp A:14"), and `selection` is what `refine` takes ("A:14", "A:30-45").
    """

    residues: tuple[int, ...]
    place: str
    selection: str
    severity: float
    reasons: tuple[Reason, ...]

    @property
    def serious(self) -> bool:
        return self.severity >= SERIOUS

    @property
    def level(self) -> str:
        return "serious" if self.serious else "minor"

    @property
    def text(self) -> str:
        return "; ".join(reason.text for reason in self.reasons)

    @property
    def pairs(self) -> tuple[AtomPair, ...]:
        return tuple(pair for reason in self.reasons for pair in reason.pairs)


@dataclass(frozen=True, eq=False)
class Validation:
    """The findings, worst first, and tracks with a value for each residue; NaN where there is none.

    `geometry` is the severity of the residue's worst geometric reason, 0 without one. The two fits
    are real-space correlations, all NaN without a map. `b_factors` are the Cα atoms', all NaN for
    a model that is not experimental. `torsions` (residues, 3) are φ, ψ and the ω
    that follows, in degrees. `summary` holds rows of a label and a value, for people.
    `prediction` is the one that was used; messages leave it out.
    """

    name: str
    residues: tuple[Residue, ...]
    findings: tuple[Finding, ...]
    lddt: NDArray[np.float32]
    geometry: NDArray[np.float32]
    backbone_fit: NDArray[np.float32]
    side_chain_fit: NDArray[np.float32]
    b_factors: NDArray[np.float32]
    torsions: NDArray[np.float32]
    summary: tuple[tuple[str, str], ...] = ()
    notes: tuple[str, ...] = ()
    prediction: Prediction | None = None

    @property
    def has_density(self) -> bool:
        return bool(np.isfinite(self.backbone_fit).any())

    def tracks(self) -> dict[str, NDArray[np.floating]]:
        """Named tracks (residues) for drawing, from 0 (fine) to 1 (bad); NaN where unknown."""
        tracks: dict[str, NDArray[np.floating]] = {"Geometry": self.geometry / (1.5 * SERIOUS)}
        if self.has_density:
            good = max(float(np.nanmedian(self.backbone_fit)), 0.6)
            tracks["Backbone fit"] = (1 - self.backbone_fit / good) / 0.5
            tracks["Side-chain fit"] = (1 - self.side_chain_fit / good) / 0.7
        if np.isfinite(self.b_factors).any():
            usual = max(float(np.nanmedian(self.b_factors)), 1)
            tracks["B-factor"] = (self.b_factors / usual - 0.8) / 2
        return {name: np.clip(values, 0, 1) for name, values in tracks.items()}

    def to_message(self) -> dict[str, Any]:
        """JSON types and arrays only, without the prediction."""
        return {name: value for name, value in vars(self).items() if name != "prediction"}

    @staticmethod
    def from_message(message: dict[str, Any]) -> Validation:
        fields = {name: _tuples(value) for name, value in message.items()}
        fields["residues"] = tuple(Residue(*residue) for residue in fields["residues"])
        fields["findings"] = tuple(_finding(Finding(*each)) for each in fields["findings"])
        return Validation(**fields)


def _tuples(value: Any) -> Any:
    """Undo JSON's turning of tuples into lists."""
    return tuple(map(_tuples, value)) if isinstance(value, list | tuple) else value


def _finding(flat: Finding) -> Finding:
    reasons = [Reason(*reason) for reason in flat.reasons]
    reasons = [r._replace(pairs=tuple(AtomPair(*pair) for pair in r.pairs)) for r in reasons]
    return flat._replace(reasons=tuple(reasons))
