"""Crystal structures as raw material for decoys: fragments, and folds to thread a sequence on."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from ...amino_acids import ALPHABET, CB, UNKNOWN, type_indices
from ...mechanics.kernels import Array, compiled
from ...mechanics.statistics import count_statistics
from ...molecule.geometry import backbone_torsions, peptide_bonds
from ...molecule.protein import Chain, Protein, virtual_beta_carbons

HELIX, STRAND, LOOP = range(3)
BURIAL_LEVELS = 4
PLACES = 3 * BURIAL_LEVELS
GAP_OPENING, GAP_EXTENSION = 3.0, 0.25
FRAGMENT = 5


def is_whole(chain: Chain) -> bool:
    """Whether a chain can be rebuilt, or serve as a template."""
    complete = UNKNOWN not in chain.sequence and not np.isnan(chain.xyz[:, :CB]).any()
    return complete and len(chain) >= 30 and bool(peptide_bonds(chain.xyz).all())


def choose_chain(native: Protein, longest: int, random: np.random.Generator) -> Chain | None:
    """One of the unbroken chains of at most `longest` residues, if there is one."""
    chains = [chain for chain in native.chains if len(chain) <= longest and is_whole(chain)]
    return chains[random.integers(len(chains))] if chains else None


class Template:
    def __init__(self, chain: Chain) -> None:
        self.chain, self.types = chain, type_indices(chain.sequence)
        beta = virtual_beta_carbons(chain.xyz)
        self.backbone = np.concatenate([chain.xyz[:, :CB], beta[:, None]], 1).astype(float)
        torsions = backbone_torsions(self.backbone)
        self.torsions = np.where(np.isnan(torsions), [-1.5, 2.4, np.pi], torsions)
        phi, psi = np.degrees(self.torsions[:, :2]).T
        self.secondary = np.full(len(chain), LOOP)
        for kind, region, run in (
            (STRAND, (phi < -75) & ((psi > 95) | (psi < -165)), 3),
            (HELIX, (phi < -35) & (phi > -105) & (psi < -5) & (psi > -75), 4),
        ):
            starts = np.convolve(region, np.ones(run), "valid") == run
            self.secondary[np.convolve(starts, np.ones(run)) > 0] = kind
        self.burial = np.digitize((cdist(beta, beta) < 10).sum(1), [12, 17, 22])
        self.place = self.secondary * BURIAL_LEVELS + self.burial

    def __len__(self) -> int:
        return len(self.types)


@compiled
def _align(scores: Array, states: Array, moves: Array) -> tuple[float, int]:
    """Fit the whole query into part of a template: the best score, and the column it ends in."""
    size = len(states)
    best, skipping = np.zeros(size + 1, np.float32), np.full(size + 1, -1e3, np.float32)
    for i in range(len(scores)):
        row, diagonal, passing = scores[i], best[0], -1e3
        best[0] = left = -0.4 * (i + 1)
        for j in range(1, size + 1):
            matched, above = diagonal + row[states[j - 1]], best[j]
            skip = max(above - GAP_OPENING, skipping[j] - GAP_EXTENSION)
            passing = max(left - GAP_OPENING, passing - GAP_EXTENSION)
            left = max(matched, max(skip, passing))
            if len(moves):
                moves[i, j, 0] = 0 if left == matched else 1 if left == skip else 2
                moves[i, j, 1] = skip > above - GAP_OPENING
                moves[i, j, 2] = passing > best[j - 1] - GAP_OPENING + 1e-4
            skipping[j], best[j], diagonal = skip, left, above
    return float(best.max()), int(best.argmax())


def _matches(scores: Array, states: Array) -> Array:
    """The template residue for each of the query's, or -1."""
    moves = np.zeros((len(scores), len(states) + 1, 3), np.int8)
    i, j = len(scores) - 1, _align(scores, states, moves)[1]
    matches, gap = np.full(len(scores), -1), 0
    while i >= 0 and j > 0:
        move = gap or int(moves[i, j, 0])
        gap = move if move and moves[i, j, move] else 0
        if move == 0:
            matches[i] = j - 1
        i, j = i - (move != 2), j - (move != 1)
    return matches


class Library:
    def __init__(self, chains: Sequence[Chain]) -> None:
        self.statistics = count_statistics(chains)
        self.templates = [Template(chain) for chain in chains]
        self.types, self.places, self.torsions = (
            np.concatenate([getattr(template, name) for template in self.templates])
            for name in ("types", "place", "torsions")
        )
        counts = np.ones((len(ALPHABET), PLACES))
        np.add.at(counts, (self.types, self.places), 1)
        self.suitability = np.log(counts * counts.sum() / np.outer(counts.sum(1), counts.sum(0)))
        self.similarity = 1.1 * np.eye(len(ALPHABET)) + 0.3 * np.corrcoef(self.suitability)

    @cached_property
    def _states(self) -> list[Array]:
        return [t.types * PLACES + t.place for t in self.templates]

    def fragments(self, types: Array, random: np.random.Generator) -> Array:
        """Torsions (L, 3) for a sequence, from stretches of other proteins that would suit it."""
        pieces = []
        for window in np.array_split(types, max(len(types) // FRAGMENT, 1)):
            rows = random.integers(len(self.types) - len(window), size=(600, 1))
            rows = rows + np.arange(len(window))
            scores = self.similarity[window, self.types[rows]]
            scores += 0.5 * self.suitability[window, self.places[rows]]
            # Only glycine and asparagine take a positive phi lightly, and proline never does.
            strained = ~np.isin(window, type_indices("GN")) * (self.torsions[rows, 0] > 0)
            pieces.append(self.torsions[rows[(scores - strained).sum(1).argmax()]])
        return np.concatenate(pieces)

    def threadings(
        self, query: Template, insight: float, count: int, random: np.random.Generator
    ) -> list[tuple[Template, Array]]:
        """The templates that suit the sequence best, each with its match for every residue.

        `insight` is how much the search knows of the true secondary structure and burial, as a
        good predictor of them would: with more, the wrong folds that it finds are more plausible.
        """
        secondary, burial = np.divmod(np.arange(PLACES), BURIAL_LEVELS)
        known = 1.1 * (query.secondary[:, None] == secondary) - 0.1
        known -= 0.35 * np.abs(query.burial[:, None] - burial)
        by_place = 0.7 * self.suitability[query.types] + insight * known
        scores = self.similarity[query.types][:, :, None] + by_place[:, None]
        scores = scores.reshape(len(query), -1).astype(np.float32)
        sized = [k for k, t in enumerate(self.templates) if 0.85 < len(t) / len(query) < 1.35]
        no_moves = np.zeros((0, 0, 3), np.int8)
        tried = random.permutation(sized)[:700]
        totals = np.array([_align(scores, self._states[k], no_moves)[0] for k in tried])
        found = []
        for k in tried[np.argsort(-totals)[: count + 4]]:
            template, matches = self.templates[k], _matches(scores, self._states[k])
            identity = np.mean((template.types[matches] == query.types) & (matches >= 0))
            if identity < 0.9 and np.mean(matches >= 0) > 0.6:
                found.append((template, matches))
        return found[:count]
