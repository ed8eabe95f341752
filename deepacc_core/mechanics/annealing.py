"""Choosing one rotamer for each residue, given their energies."""

from __future__ import annotations

import math

import numpy as np

from .kernels import Array, compiled


def anneal(
    first: Array,
    own: Array,
    pairs: Array,
    energies: Array,
    temperatures: Array,
    random: np.random.Generator,
) -> Array:
    """Return each residue's rotamer after a sweep of Gibbs sampling at each temperature.

    Residue i has the rotamers from `first[i]` to `first[i + 1]`, with energies `own`. `pairs`
    (2, n) index the rotamers that each of the `energies` is between; repeats add up.
    """
    chosen = np.full(len(first) - 1, -1)
    draws = random.random((len(temperatures), len(chosen)))
    pairs, energies = np.ascontiguousarray(pairs, np.int32), np.ascontiguousarray(energies, "f4")
    _anneal(chosen, first, own.astype(float), pairs, energies, temperatures, draws)
    return chosen


@compiled
def _anneal(
    chosen: Array, first: Array, field: Array, pairs: Array, energies: Array, temperatures: Array,
    draws: Array,
) -> None:  # fmt: skip
    """`field` is kept as each rotamer's energy among those now chosen."""
    starts = np.zeros(len(field) + 2, np.int64)
    for k in range(len(energies)):
        starts[pairs[0, k] + 2] += 1
        starts[pairs[1, k] + 2] += 1
    for rotamer in range(len(field)):
        starts[rotamer + 2] += starts[rotamer + 1]
    entries = np.zeros(2 * len(energies), np.int64)
    for k in range(len(energies)):
        if pairs[0, k] == pairs[1, k]:
            field[pairs[0, k]] += energies[k]
        for side in range(2):
            entries[starts[pairs[side, k] + 1]] = k
            starts[pairs[side, k] + 1] += 1

    odds = np.zeros(len(field))
    for sweep in range(len(temperatures)):
        for turn in range(len(chosen)):
            residue = turn if sweep % 2 else len(chosen) - 1 - turn
            new, lowest, running = first[residue], field[first[residue]], 0.0
            for rotamer in range(first[residue], first[residue + 1]):
                lowest = min(lowest, field[rotamer])
            for rotamer in range(first[residue], first[residue + 1]):
                running += math.exp((lowest - field[rotamer]) / temperatures[sweep])
                odds[rotamer] = running
            while odds[new] < draws[sweep, residue] * running:
                new += 1
            old, chosen[residue] = chosen[residue], new
            for rotamer, sign in ((old, -1), (new, 1)):
                if rotamer >= 0 and new != old:
                    for entry in range(starts[rotamer], starts[rotamer + 1]):
                        k = entries[entry]
                        partner = pairs[0, k] + pairs[1, k] - rotamer
                        field[partner] += sign * energies[k] * (partner != rotamer)
