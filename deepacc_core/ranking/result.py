"""A ranking as plain data, and its files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..export.score_table import score_table
from ..support.files import PathLike, write_text

TITLES = {
    "score": "Score",
    "gdt_ts": "GDT-TS",
    "lddt": "lDDT",
    "pool_lddt": "lDDT with pool",
    "interface_lddt": "Interface lDDT",
    "pool_interface_lddt": "Interface with pool",
    "program_score": "Program's score",
    "program_iptm": "ipTM",
}
_ALWAYS_SAVED = ("gdt_ts", "lddt")


class Unranked(NamedTuple):
    """A model that has no rank. The reason names it."""

    name: str
    reason: str


@dataclass(frozen=True, eq=False, kw_only=True)
class RankedModel:
    """One model's predicted scores, 0-1. One that does not apply is None.

    `lddt` and `interface_lddt` are what `predict` gives. `gdt_ts` and `pool_lddt` are scaled by
    `coverage` of the target. The order follows `score`: GDT-TS, or for a complex its mean with the
    estimate of the interfaces.

    The arrays follow `sequences`, NaN where the model has no residue. `residue_lddt` is the
    network's; `consensus` is the mean lDDT against the other models, NaN without a pool. `motion`
    (4, 4) lays the model on the top-ranked one.
    """

    name: str
    score: float
    gdt_ts: float
    lddt: float
    pool_lddt: float | None
    interface_lddt: float | None
    pool_interface_lddt: float | None
    coverage: float
    duplicate_of: str | None
    source: str
    sequences: tuple[str, ...]
    residue_lddt: NDArray[np.float32]
    consensus: NDArray[np.float32]
    motion: NDArray[np.float64]
    program: str | None  # the structure predictor that wrote it, with that program's own scores
    program_score: float | None
    program_iptm: float | None
    twin_of: str | None  # the same sample, relaxed or not

    @property
    def interface_estimate(self) -> float | None:
        """The interface lDDT with the pool's say, where there is a pool."""
        return self.interface_lddt if self.pool_interface_lddt is None else self.pool_interface_lddt

    @property
    def local_estimate(self) -> NDArray[np.float32]:
        """Each residue's lDDT: the mean of the network's and the consensus, where there is one."""
        both = (self.residue_lddt + self.consensus) / 2
        return np.where(np.isnan(both), self.residue_lddt, both)


@dataclass(frozen=True, eq=False)
class Ranking:
    """The models, best first, and `notes` for the user to read.

    `sequences` are the target's, or those of the design with most models. `domains` are the
    stretches of it whose folds were judged on their own.
    """

    models: tuple[RankedModel, ...]
    left_out: tuple[Unranked, ...]
    features: tuple[str, ...]
    sequences: tuple[str, ...]
    domains: tuple[slice, ...]
    notes: tuple[str, ...] = ()

    def columns(self) -> list[str]:
        """The scores that these models have, as attribute names; TITLES has their headings."""
        is_complex = len(self.sequences) > 1
        return self._given(name for name in TITLES if is_complex or name != "score")

    def _given(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if any(getattr(m, name) is not None for m in self.models)]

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
        """Write a CSV: `model`, `gdt_ts`, `lddt`, the `details` if asked, then other scores."""
        more = [name for name in self.columns() if name not in _ALWAYS_SAVED]
        more += self._given(("program", "twin_of"))
        explained = ["coverage", "duplicate_of", "features", "file"] * details
        rows = (
            [m.name, m.gdt_ts, m.lddt]
            + [m.coverage, m.duplicate_of, " ".join(self.features), m.source] * details
            + [getattr(m, name) for name in more]
            for m in self.models
        )
        write_text(path, score_table(["model", *_ALWAYS_SAVED, *explained, *more], rows))

    def save_residues(self, path: PathLike) -> None:
        """Write a CSV row for each residue of each model. Chains and positions count from 1."""
        rows = (
            [model.name, *place, lddt, consensus]
            for model in self.models
            for place, lddt, consensus in zip(
                _places(model.sequences),
                model.residue_lddt.tolist(),
                model.consensus.tolist(),
                strict=True,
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

        estimates = (
            Estimate(m.name, m.gdt_ts, m.local_estimate, m.interface_estimate) for m in self.models
        )
        write_text(path, qa_text(estimates, mode, "predicted GDT-TS", target, author))


def _places(sequences: tuple[str, ...]) -> Iterator[tuple[int, int, str]]:
    for chain, sequence in enumerate(sequences, 1):
        for position, code in enumerate(sequence, 1):
            yield chain, position, code
