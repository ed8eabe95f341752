"""A ranking as plain data, and its files."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..export.score_table import score_table
from ..support.files import PathLike, write_text


class LeftOut(NamedTuple):
    """A model that has no rank. The reason names it."""

    name: str
    reason: str


@dataclass(frozen=True, eq=False)
class RankedModel:
    """Predicted GDT-TS and Cβ lDDT, 0-1, both already scaled by `coverage` of the target.

    The arrays follow the target's residues, NaN where the model has none. `residue_lddt` is the
    network's; `consensus` is the mean lDDT against the other models, NaN without a pool.
    """

    name: str
    gdt_ts: float
    lddt: float
    coverage: float
    duplicate_of: str | None
    source: str
    residue_lddt: NDArray[np.float32]
    consensus: NDArray[np.float32]

    @property
    def local_estimate(self) -> NDArray[np.float32]:
        """Each residue's lDDT: the mean of the network's and the consensus, where there is one."""
        both = (self.residue_lddt + self.consensus) / 2
        return np.where(np.isnan(both), self.residue_lddt, both)


@dataclass(frozen=True, eq=False)
class Ranking:
    """The models, best first. `domains` are the stretches of the target scored on their own."""

    models: tuple[RankedModel, ...]
    left_out: tuple[LeftOut, ...]
    features: tuple[str, ...]
    sequences: tuple[str, ...]
    domains: tuple[slice, ...]

    def summary(self) -> str:
        """One line: what was ranked, with which features."""
        parts = f" in {len(self.domains)} parts" if len(self.domains) > 1 else ""
        counts = {
            "partial": sum(model.coverage < 1 for model in self.models),
            "duplicate": sum(model.duplicate_of is not None for model in self.models),
            "left out": len(self.left_out),
        }
        remarks = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
        return (
            f"{len(self.models)} model{'s' * (len(self.models) > 1)} of "
            f"{sum(map(len, self.sequences))} residues{parts}{f' ({remarks})' * bool(remarks)}; "
            f"features: {', '.join(self.features)}"
        )

    def save(self, path: PathLike, details: bool = False) -> None:
        """Write `model`, `gdt_ts` and `lddt` as CSV; with `details`, four more columns."""
        header = ["model", "gdt_ts", "lddt", "coverage", "duplicate_of", "features", "file"]
        used, width = " ".join(self.features), len(header) if details else 3
        rows = (
            [m.name, m.gdt_ts, m.lddt, m.coverage, m.duplicate_of, used, m.source][:width]
            for m in self.models
        )
        write_text(path, score_table(header[:width], rows))

    def save_residues(self, path: PathLike) -> None:
        """Write a CSV row for each residue of each model. Chains and positions count from 1."""
        places = [
            (chain, position, code)
            for chain, sequence in enumerate(self.sequences, 1)
            for position, code in enumerate(sequence, 1)
        ]
        rows = (
            [model.name, *place, lddt, consensus]
            for model in self.models
            for place, lddt, consensus in zip(
                places, model.residue_lddt.tolist(), model.consensus.tolist(), strict=True
            )
            if not np.isnan(lddt)
        )
        header = ["model", "chain", "position", "amino_acid", "lddt", "consensus"]
        write_text(path, score_table(header, rows))

    def save_casp(
        self, path: PathLike, target: str, mode: int = 1, author: str | None = None
    ) -> None:
        """Write a CASP QA file. For QMODE 2, rank with the target's `sequence`."""
        from ..export.casp import Estimate, qa_text

        estimates = (Estimate(m.name, m.gdt_ts, m.local_estimate) for m in self.models)
        write_text(path, qa_text(estimates, mode, "predicted GDT-TS", target, author))
