"""What an ensemble has made of a structure's residues, and all that follows from it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from ..features.arrays import graph_arrays
from ..features.columns import Arrays
from ..features.graph import Graph
from ..features.inputs import NetworkInput
from ..features.pairs import SIDE_ARRAYS, interface_arrays
from ..molecule.protein import Protein, virtual_beta_carbons
from ..prediction import ChainPrediction, InterfacePrediction, Maps, Prediction
from ..prediction.maps import Drawn
from ..support.progress import Progress
from .drawing import ChainSides, draw_chain, draw_interface
from .runtime import Runtime

PAIRS_AT_ONCE = 30_000
FOR_MAPS = (*SIDE_ARRAYS, "frames", "region_members", "region_weights")


@dataclass(frozen=True, eq=False)
class Encoding:
    """`nodes` is (members, L, width). The rest is what the maps read of the language model."""

    runtime: Runtime
    structure: NetworkInput
    nodes: NDArray[np.float32]
    lddt: NDArray[np.float32]
    pulls: Arrays
    pair_arrays: list[Arrays]
    graph: Arrays | None  # the arrays `FOR_MAPS`, unless the structure has been edited since

    def prediction(self, name: str, protein: Protein) -> Prediction:
        """The scores of residues and interfaces. Each map is drawn when it is first read."""
        found: list[InterfacePrediction] = []
        within, overall = self.lddt, None
        if len(protein.chains) > 1:
            within, found, overall = self._interfaces()
        chains = tuple(
            ChainPrediction(
                chain.residues,
                self.lddt[part],
                Maps(partial(self._draw_chain, index, within[part])),
            )
            for index, (chain, part) in enumerate(
                zip(protein.chains, self.structure.chain_slices, strict=True)
            )
        )
        return Prediction(name, chains, protein.left_out, tuple(found), overall)

    def _interfaces(self) -> tuple[NDArray[np.float32], list[InterfacePrediction], float | None]:
        """Each residue's lDDT within its own chain; the chains that touch; the score of all."""
        points = self.structure.points
        arrays = interface_arrays(points, self.structure.chains)
        touching = np.flatnonzero(arrays["interface_contacts"])
        if not len(touching):
            return self.lddt, [], None
        interface = arrays["pair_interface"]
        sizes = np.bincount(interface)
        credit, counted = np.zeros(len(interface)), np.zeros(len(sizes))
        batches = (np.cumsum(sizes) // PAIRS_AT_ONCE)[interface]
        for batch in np.unique(batches):
            rows = batches == batch
            inputs = arrays | {n: arrays[n][rows] for n in arrays if n.startswith("pair_")}
            for member, nodes in enumerate(self.nodes):
                read = self.runtime.run(
                    "interfaces", member, inputs | {"nodes": nodes, "points": points}
                )
                credit[rows] += read["credit"] / len(self.nodes)
                counted += read["pairs"] / len(self.nodes)
        kept = np.bincount(interface, credit)

        def by_residue(values: NDArray[np.float64]) -> NDArray[np.float64]:
            ends = arrays["pair_first"], arrays["pair_second"]
            return np.sum([np.bincount(end, values, len(points)) for end in ends], 0)

        own = arrays["own_partners"] + 1e-3
        partners = own + by_residue((counted / sizes)[interface])
        within = ((self.lddt * partners - by_residue(credit)) / own).clip(0.01, 0.999)
        found = []
        for index in touching:
            first, second = arrays["interface_chains"][index].tolist()
            lddt = float(kept[index] / counted[index])
            maps = Maps(partial(self._draw_interface, first, second, lddt))
            found.append(InterfacePrediction((first, second), lddt, maps))
        return within.astype(np.float32), found, float(kept.sum() / counted.sum())

    @cached_property
    def _sides(self) -> list[ChainSides]:
        structure = self.structure
        arrays = self.graph or graph_arrays(structure, Graph(structure.xyz, structure.chains))
        arrays, plain = arrays | self.pulls, {name: arrays[name] for name in SIDE_ARRAYS}
        beta = virtual_beta_carbons(structure.xyz)
        sides = [
            plain | self.runtime.run("sides", member, arrays | {"nodes": self.nodes[member]})
            for member in range(self.runtime.maps)
        ]
        return [
            ChainSides(
                [{name: array[part] for name, array in side.items()} for side in sides],
                beta[part],
                self.pair_arrays[index] if self.pair_arrays else {},
            )
            for index, part in enumerate(structure.chain_slices)
        ]

    def _draw_chain(self, index: int, lddt: NDArray[np.float32], progress: Progress) -> Drawn:
        return draw_chain(self.runtime, self._sides[index], lddt, progress)

    def _draw_interface(self, first: int, second: int, lddt: float, progress: Progress) -> Drawn:
        return draw_interface(self.runtime, self._sides[first], self._sides[second], lddt, progress)
