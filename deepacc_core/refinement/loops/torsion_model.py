"""Backbone torsions that suit a sequence, from a hidden Markov model."""

from __future__ import annotations

import numpy as np

from ...amino_acids import ALPHABET, type_indices
from ...mechanics.kernels import Array
from ...mechanics.torsion_tree import OMEGA, PHI
from ..tables import tables

# How much the previous, own and next residue count; transitions already carry part of the two.
NEIGHBOUR_POWERS = (0.3, 1.0, 0.7)
PROLINE_PHI = np.radians([-85, -50])
MOST_TWIST = np.radians(6)
BLUR = np.radians([8, 8, 20])  # added to a state's spread when torsions are held against it


def _fit_to_states(torsions: Array) -> Array:
    """The density (..., states) of torsions (..., 3) in each state. NaN says nothing."""
    model = tables().torsions
    precision = 1 / (model.spreads**2 + BLUR**2)
    known = ~np.isnan(torsions)
    cosines, sines = (np.nan_to_num(turn(torsions)) for turn in (np.cos, np.sin))
    exponent = cosines @ (precision * np.cos(model.means)).T
    exponent += sines @ (precision * np.sin(model.means)).T
    exponent += known @ (np.log(precision) / 2 - precision).T
    return np.exp(np.maximum(exponent, -12))


class TorsionModel:
    """The chain of states of one stretch, given its sequence and the torsions (n, 3) not NaN."""

    def __init__(self, sequence: str, known: Array) -> None:
        self.model = model = tables().torsions
        types = type_indices(f"X{sequence}X")
        self.prolines = types[1:-1] == ALPHABET.index("P")
        self.cis = np.cos(model.means[:, OMEGA]) > 0
        likelihood = _fit_to_states(known)
        for offset, power in enumerate(NEIGHBOUR_POWERS):
            likelihood *= model.emissions[offset, types[offset : offset + len(sequence)]] ** power
        likelihood[np.ix_(types[2:] != ALPHABET.index("P"), self.cis)] = 0

        # Each residue's states, given all that is known after it; and before it.
        ahead, behind = likelihood.copy(), likelihood.copy()
        behind[0] *= model.transitions.mean(0)
        for i in range(1, len(sequence)):
            ahead[-1 - i] *= model.transitions @ _shares(ahead[-i])
            behind[i] *= _shares(behind[i - 1]) @ model.transitions
        self.forward = _shares(model.transitions * ahead[:, None])
        self.forward[0] = _shares(model.transitions.mean(0) * ahead[0])
        self.backward = _shares(model.transitions.T * behind[:, None])
        self.backward[-1] = _shares(behind[-1])

    def next_states(
        self, residue: int, states: Array, forward: bool, random: np.random.Generator
    ) -> Array:
        """Draw this residue's states, given those of the one before it in the order of growth."""
        odds = (self.forward if forward else self.backward)[residue].cumsum(1)
        odds += np.arange(len(odds))[:, None]
        drawn = odds.ravel().searchsorted(states + random.random(len(states)))
        return np.clip(drawn - len(odds) * states, 0, len(odds) - 1)

    def torsions(self, residue: int, states: Array, random: np.random.Generator) -> Array:
        """Draw phi, psi and the following omega (n, 3) of this residue in these states."""
        spreads = np.minimum(self.model.spreads, [np.inf, np.inf, MOST_TWIST])
        drawn = self.model.means[states] + spreads[states] * random.normal(size=(len(states), 3))
        if self.prolines[residue]:
            drawn[:, PHI] = np.clip(drawn[:, PHI], *PROLINE_PHI)
        return drawn

    def draw(self, count: int, random: np.random.Generator) -> Array:
        """Draw conformations (count, n, 3). Any stretch of one is a fragment for that position."""
        states, drawn = np.zeros(count, np.int64), []
        for residue in range(len(self.forward)):
            states = self.next_states(residue, states, True, random)
            drawn.append(self.torsions(residue, states, random))
        return np.stack(drawn, 1)

    def surprise(self, torsions: Array) -> Array:
        """Return -ln p of each conformation (count, n, 3), up to a constant. NaN says nothing."""
        fits, total = _fit_to_states(torsions), np.zeros(len(torsions))
        shares = np.eye(len(self.cis))[:1]
        for residue, transitions in enumerate(self.forward):
            shares = (shares @ transitions) * fits[:, residue]
            total -= np.log(shares.sum(1))
            shares = _shares(shares)
        return total


def _shares(weights: Array) -> Array:
    return weights / weights.sum(-1, keepdims=True)
