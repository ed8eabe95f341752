"""Score a model against a reference: as a whole, chain by chain, and interface by interface."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import CA
from ..molecule.protein import Chain, Protein, consecutive_slices
from ..support.files import PathLike
from .dockq import docking_scores
from .lddt import all_atom_lddt, beta_lddt, beta_points, interface_lddt
from .matching import laid_out, match_residues
from .results import ChainComparison, Comparison, InterfaceComparison
from .superposition import gdt_and_tm, rmsd

Rows = NDArray[np.int64]


def compare(model: PathLike | Protein, reference: PathLike | Protein) -> Comparison:
    """Score a model against a reference. Residues are matched by sequence, copies by geometry.

    A reference chain that the model lacks altogether lowers no score; it is listed in the result's
    `unmatched_reference_chains`. A path stands for its file's first model.
    """
    from ..structure import read_protein  # not at the top: viewers have no gemmi

    scorer = _Scorer(
        *(x if isinstance(x, Protein) else read_protein(x) for x in (model, reference))
    )
    places = consecutive_slices(map(len, scorer.model.chains))
    alone = [scorer.scores(place) for place in places]
    chains = tuple(
        ChainComparison(model=chain, reference=scorer.reference_chain(place), **scores)
        for chain, place, scores in zip(scorer.model.chains, places, alone, strict=True)
    )
    found = interface_lddt(*beta_points(scorer.xyz, scorer.true_xyz), scorer.subunits)
    interfaces = sorted(scorer.interfaces(found.by_chains, chains), key=lambda each: each.chains)
    reached = set(scorer.reference_chain_index[scorer.reference_rows(slice(None))].tolist())
    return Comparison(
        chains=chains,
        interfaces=tuple(interfaces),
        interface_lddt=found.overall if interfaces else None,
        unmatched_reference_chains=tuple(
            chain for index, chain in enumerate(scorer.reference.chains) if index not in reached
        ),
        **(scorer.scores(slice(None)) if len(chains) > 1 else alone[0]),
    )


class _Scorer:
    def __init__(self, model: Protein, reference: Protein) -> None:
        self.model, self.reference = model, reference
        self.partners, self.reference_subunits = match_residues(model, reference)
        self.xyz, self.true_xyz = model.xyz, laid_out(model, reference, self.partners)
        self.joined = Chain(reference.residues, reference.sequence, reference.xyz)
        self.chain_index, self.reference_chain_index = model.chain_index, reference.chain_index
        self.matched = self.partners >= 0
        letters = np.array(list(model.sequence)), np.array(list(reference.sequence))
        self.identical = letters[0] == letters[1][self.partners]
        # The reference says what an interface is, unless it has everything in one chain.
        self.subunits = self.reference_subunits[self.partners]
        self.by_reference = len(np.unique(self.subunits[self.matched])) > 1
        if not self.by_reference:
            self.subunits = self.chain_index

    def reference_rows(self, part: slice | Rows) -> Rows:
        """All residues of the reference's subunits that this part of the model reaches."""
        reached = self.reference_subunits[self.partners[part][self.matched[part]]]
        return np.flatnonzero(np.isin(self.reference_subunits, reached))

    def reference_chain(self, part: slice) -> Chain | None:
        rows = self.reference_rows(part)
        if not len(rows):
            return None
        first, last = self.reference_chain_index[rows[[0, -1]]]
        whole = self.reference.chains[first]
        return whole if first == last and len(whole) == len(rows) else self.joined.take(rows)

    def scores(self, part: slice) -> dict[str, Any]:
        """The fields of TrueScores for these residues, taken by themselves."""
        own, true, matched = self.xyz[part], self.true_xyz[part], self.matched[part]
        fields = {"model_xyz": own, "reference_xyz": true, "lddt": beta_lddt(own, true)}
        if not matched.any():
            return fields
        alphas, length = (own[matched, CA], true[matched, CA]), len(self.reference_rows(part))
        gdt_ts, tm_score = gdt_and_tm(*alphas, length)
        return fields | {
            "matched": int(matched.sum()),
            "reference_length": length,
            "identity": float(self.identical[part][matched].mean()),
            "all_atom_lddt": all_atom_lddt(own, true),
            "gdt_ts": gdt_ts,
            "tm_score": tm_score,
            "rmsd": rmsd(*alphas),
        }

    def interfaces(
        self, lddts: dict[tuple[int, int], float], chains: tuple[ChainComparison, ...]
    ) -> Iterator[InterfaceComparison]:
        for pair, lddt in lddts.items():
            sides = [np.flatnonzero(self.matched & (self.subunits == each)) for each in pair]
            (own, true), (other_own, other_true) = map(self._on_reference, sides)
            scores = docking_scores((own, other_own), (true, other_true))
            (first, first_id), (second, second_id) = sorted(map(self._home, sides))
            yield InterfaceComparison(
                chains=(first, second),
                sides=(chains[first], chains[second]),
                reference_ids=(first_id, second_id),
                lddt=lddt,
                **scores._asdict(),
            )

    def _on_reference(self, rows: Rows) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The atoms of both, on the reference's residues: a contact that is left out is missed."""
        theirs = self.reference_rows(rows) if self.by_reference else np.sort(self.partners[rows])
        own = np.full((len(theirs), *self.xyz.shape[1:]), np.nan, np.float32)
        own[np.searchsorted(theirs, self.partners[rows])] = self.xyz[rows]
        return own, self.joined.xyz[theirs]

    def _home(self, rows: Rows) -> tuple[int, str]:
        """The model's chain that holds most of these residues, and the reference's chain id."""
        chain = int(np.bincount(self.chain_index[rows]).argmax())
        return chain, self.joined.residues[self.partners[rows[0]]].chain
