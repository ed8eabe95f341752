"""Pair a model's chains with a reference's, and score each pair."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import CA, CB
from ..errors import DeepaccError
from ..molecule.protein import Chain, Protein, Residue, beta_carbons
from ..prediction.types import block_map
from ..scoring import as_protein
from ..support.files import PathLike
from .alignment import align_chains, are_related, count_identical
from .lddt import all_atom_lddt, beta_lddt, distances
from .superposition import gdt_and_tm, rmsd

NAN = float("nan")


@dataclass(frozen=True, eq=False)
class ChainComparison:
    """One chain of a model against its reference chain. With none, the scores are NaN.

    `lddt` (L) is each residue's Cβ lDDT, NaN where it has no match or no neighbour. lDDT and
    RMSD cover the matched residues; GDT-TS and TM-score are out of the whole reference chain.
    """

    model: Chain
    reference: Chain | None
    reference_xyz: NDArray[np.float32]  # (L, 14, 3), laid out on the model's residues
    lddt: NDArray[np.float32]
    matched: int = 0
    identity: float = NAN
    all_atom_lddt: float = NAN
    gdt_ts: float = NAN
    tm_score: float = NAN
    rmsd: float = NAN

    @property
    def reference_length(self) -> int:
        return len(self.reference) if self.reference else 0

    @property
    def coverage(self) -> float:
        """The share of the reference chain's residues that the model has."""
        return self.matched / self.reference_length if self.reference else NAN

    @property
    def global_lddt(self) -> float:
        return _mean_of_known(self.lddt)

    def error_map(self) -> NDArray[np.float32]:
        """The model's Cβ distances minus the true ones in Å, (L, L); NaN where unmatched."""
        return distances(beta_carbons(self.model.xyz)) - distances(beta_carbons(self.reference_xyz))


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every chain of a model, each compared on its own. The totals weight chains by size."""

    chains: tuple[ChainComparison, ...]
    unmatched_reference_chains: tuple[Chain, ...] = ()

    @property
    def residues(self) -> tuple[Residue, ...]:
        return tuple(residue for chain in self.chains for residue in chain.model.residues)

    @property
    def lddt(self) -> NDArray[np.float32]:
        return np.concatenate([chain.lddt for chain in self.chains])

    @property
    def global_lddt(self) -> float:
        return _mean_of_known(self.lddt)

    @property
    def matched(self) -> int:
        return sum(chain.matched for chain in self.chains)

    @property
    def reference_length(self) -> int:
        return sum(chain.reference_length for chain in self.chains)

    @property
    def coverage(self) -> float:
        """The share of the matched reference chains' residues that the model has."""
        return self.matched / self.reference_length

    @property
    def identity(self) -> float:
        return self._mean(lambda chain: (chain.identity, chain.matched))

    @property
    def all_atom_lddt(self) -> float:
        return self._mean(lambda chain: (chain.all_atom_lddt, chain.matched))

    @property
    def gdt_ts(self) -> float:
        return self._mean(lambda chain: (chain.gdt_ts, chain.reference_length))

    @property
    def tm_score(self) -> float:
        return self._mean(lambda chain: (chain.tm_score, chain.reference_length))

    @property
    def rmsd(self) -> float:
        return self._mean(lambda chain: (chain.rmsd**2, chain.matched)) ** 0.5

    def error_map(self) -> NDArray[np.float32]:
        """True signed errors in Å over all the model's residues; NaN between chains."""
        return block_map([chain.error_map() for chain in self.chains])

    def _mean(self, value_and_weight: Callable[[ChainComparison], tuple[float, int]]) -> float:
        return _mean_of_known(*np.array([value_and_weight(chain) for chain in self.chains]).T)


def _mean_of_known(
    values: NDArray[np.floating], weights: NDArray[np.floating] | None = None
) -> float:
    known = ~np.isnan(values)
    if not known.any():
        return NAN
    return float(np.average(values[known], weights=None if weights is None else weights[known]))


def compare(model: PathLike | Protein, reference: PathLike | Protein) -> Comparison:
    """Score a model against a reference. Chains and residues are matched by sequence."""
    model, reference = as_protein(model), as_protein(reference)
    partners = _pair_chains(model, reference)
    if not partners:
        raise DeepaccError(f"no chain of {model.name} has the sequence of one in {reference.name}")
    return Comparison(
        tuple(compare_chains(chain, partners.get(chain)) for chain in model.chains),
        tuple(chain for chain in reference.chains if chain not in partners.values()),
    )


def _pair_chains(model: Protein, reference: Protein) -> dict[Chain, Chain]:
    """One to one. Among copies of a protein the same chain id wins, and then the file's order."""
    candidates = []
    for own in model.chains:
        for other in reference.chains:
            sequences, indices = (own.sequence, other.sequence), align_chains(own, other)
            if are_related(*sequences, indices):
                identical = count_identical(*sequences, indices)
                copy = identical >= 0.95 * len(indices[0]) and identical >= len(own) / 2
                same_id = own.residues[0].chain == other.residues[0].chain
                candidates.append(((copy and same_id, identical), own, other))
    partners: dict[Chain, Chain] = {}
    for _, own, other in sorted(candidates, key=lambda candidate: candidate[0], reverse=True):
        if own not in partners and other not in partners.values():
            partners[own] = other
    return partners


def compare_chains(model: Chain, reference: Chain | None) -> ChainComparison:
    """Score one chain against another."""
    laid_out = np.full_like(model.xyz, np.nan)
    if reference is None:
        return ChainComparison(model, None, laid_out, np.full(len(model), np.nan, np.float32))
    own, other = align_chains(model, reference)
    laid_out[own] = reference.xyz[other]
    types = np.array(list(model.sequence))[own], np.array(list(reference.sequence))[other]
    mutated = types[0] != types[1]
    # Past Cβ, different amino acids share no atoms; glycine has no Cβ to compare either.
    laid_out[own[mutated], CB + 1 :] = np.nan
    laid_out[own[mutated & (types[0] == "G")], CB] = np.nan
    alphas = model.xyz[own, CA], reference.xyz[other, CA]
    gdt_ts, tm_score = gdt_and_tm(*alphas, len(reference))
    return ChainComparison(
        model,
        reference,
        laid_out,
        beta_lddt(model.xyz, laid_out),
        matched=len(own),
        identity=1 - float(mutated.mean()),
        all_atom_lddt=all_atom_lddt(model.xyz, laid_out),
        gdt_ts=gdt_ts,
        tm_score=tm_score,
        rmsd=rmsd(*alphas),
    )
