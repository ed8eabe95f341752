"""The structure that is being refined, with room for the residues that are to be built."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..amino_acids import CA
from ..mechanics.kernels import Array
from ..molecule.density import Density
from ..molecule.protein import Chain, Protein, consecutive_slices
from .gaps import Gap, find_gaps
from .surroundings import Mask


@dataclass(frozen=True, eq=False)
class Draft:
    """`protein` may have residues with no atoms yet; all else here is over its residues.

    `origin` is each one's index in the input, or -1. `joined` says whether it is bonded to the one
    before, once both are there. `undecided` ones have several conformers in the input. `density`
    has been through `match_density`.
    """

    protein: Protein
    origin: Array
    joined: Mask
    undecided: Mask
    waters: Array = field(default_factory=lambda: np.zeros((0, 3)))
    density: Density | None = None

    @staticmethod
    def of(protein: Protein, gaps: Sequence[Gap] = ()) -> Draft:
        """With empty residues in these of the protein's gaps."""
        starts = [span.start for span in consecutive_slices(map(len, protein.chains))]
        joined = np.ones(len(protein.residues), bool)
        joined[starts] = False
        joined[[starts[gap.chain] + gap.position for gap in find_gaps(protein)]] = False
        chains, origin = list(protein.chains), np.arange(len(joined))
        for gap in sorted(gaps, reverse=True):
            at, count = starts[gap.chain] + gap.position, len(gap.residues)
            if gap.position < len(chains[gap.chain]):
                joined[at] = True
            chains[gap.chain] = _with_room(chains[gap.chain], gap)
            origin = np.insert(origin, at, [-1] * count)
            joined = np.insert(joined, at, [gap.position > 0] + [True] * (count - 1))
        if gaps:
            # A residue that was too incomplete to count gives way to the one that is built.
            new, around = {residue for gap in gaps for residue in gap.residues}, protein.environment
            if new.intersection(around.residues):
                around = around.take([residue not in new for residue in around.residues])
            left_out = tuple(one for one in protein.left_out if one.residue not in new)
            protein = replace(
                protein,
                chains=tuple(chains),
                left_out=left_out,
                environment=around,
                file_order=None,
            )
        return Draft(protein, origin, joined, np.zeros(len(origin), bool))

    @property
    def present(self) -> Mask:
        return ~np.isnan(self.protein.xyz[:, CA, 0])

    def span(self, index: int) -> slice:
        """Where the chain at `index` lies among the residues."""
        return consecutive_slices(map(len, self.protein.chains))[index]

    def with_xyz(self, xyz: Array, rows: slice | Array = slice(None)) -> Draft:
        """With these atoms (n, 14, 3) in those rows of the residues."""
        every, chains = self.protein.xyz, self.protein.chains
        every[rows] = xyz
        spans = consecutive_slices(map(len, chains))
        chains = tuple(replace(one, xyz=every[at]) for one, at in zip(chains, spans, strict=True))
        return replace(self, protein=replace(self.protein, chains=chains))

    def built(self) -> Protein:
        """The protein without the residues that are still empty."""
        if self.present.all():
            return self.protein
        there = (np.flatnonzero(~np.isnan(chain.xyz[:, CA, 0])) for chain in self.protein.chains)
        return replace(self.protein, chains=tuple(map(Chain.take, self.protein.chains, there)))


def _with_room(chain: Chain, gap: Gap) -> Chain:
    at, count, b_factors = gap.position, len(gap.residues), chain.b_factors
    if b_factors is not None:
        b_factors = np.insert(b_factors, at, [b_factors[max(at - 1, 0)]] * count)
    return Chain(
        residues=chain.residues[:at] + gap.residues + chain.residues[at:],
        sequence=chain.sequence[:at] + gap.sequence + chain.sequence[at:],
        xyz=np.insert(chain.xyz, [at] * count, np.nan, 0),
        b_factors=b_factors,
    )
