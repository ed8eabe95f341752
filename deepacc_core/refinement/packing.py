"""Choosing one rotamer for each residue, given a table of their energies."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ..mechanics.kernels import Array, compiled

TEMPERATURES = np.geomspace(10.0, 0.3, 60)


@compiled
def _sweep(
    chosen: Array, field: Array, first: Array, table: tuple[Array, ...], order: Array, noise: Array
) -> None:
    """Gibbs sampling. `field` is each rotamer's energy among those now chosen."""
    row_starts, partners, energies = table
    for residue in order:
        old, new = chosen[residue], first[residue]
        for rotamer in range(first[residue], first[residue + 1]):
            if field[rotamer] - noise[rotamer] < field[new] - noise[new]:
                new = rotamer
        chosen[residue] = new
        for rotamer, sign in ((old, -1), (new, 1)):
            if rotamer >= 0 and new != old:
                for entry in range(row_starts[rotamer], row_starts[rotamer + 1]):
                    field[partners[entry]] += sign * energies[entry]


def anneal(
    residue: Array, pairs: Array, energies: Array, bias: Array, random: np.random.Generator
) -> Array:
    """Each residue's rotamer. `residue` gives each rotamer's owner, in ascending order.

    `pairs` (2, n) index the rotamers that each energy is between; a rotamer's own is with itself.
    """
    table = sparse.csr_matrix((energies, tuple(pairs)), (len(residue),) * 2)
    field = table.diagonal() + bias
    table = sparse.triu(table, 1) + sparse.tril(table, -1)
    table = sparse.csr_matrix(table + table.T)
    first = np.searchsorted(residue, np.arange(residue[-1] + 2))
    chosen, rows = np.full(len(first) - 1, -1), (table.indptr, table.indices, table.data)
    for temperature in TEMPERATURES:
        noise = random.gumbel(0, temperature, len(field))
        _sweep(chosen, field, first, rows, random.permutation(len(chosen)), noise)
    return chosen
