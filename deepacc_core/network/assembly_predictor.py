"""Predicting a whole assembly in its surroundings, or only the part of it that has changed."""

from __future__ import annotations

from collections import deque
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import CA
from ..errors import DeepaccError
from ..features.arrays import backbone_arrays, structure_arrays
from ..features.columns import Arrays
from ..features.graph import Graph
from ..features.inputs import NetworkInput, network_input
from ..features.neighbourhood import changed_places, residues_near
from ..features.pairs import elastic_covariance
from ..molecule.environment import NO_MATES, Mates
from ..molecule.protein import Protein
from ..prediction import Maps, Prediction
from ..support.progress import Progress, silent
from .encoding import FOR_MAPS, Encoding
from .predictor import Predictor, ReadLanguage, Scores
from .runtime import Runtime

REACH = 32.0  # Å between Cα atoms, past which a residue is hardly felt
# The maker's part in a score, chosen on held-out clusters. Its lift is limited because the column
# stays as it was when a model is edited.
MAKER_SHARE, MAKER_LIFT = 0.55, 0.15
REMEMBERED = 2  # predictions that can be updated rather than made again


class AssemblyPredictor(Predictor):
    sees_surroundings = True

    def __init__(self, name: str, runtime: Runtime, language: ReadLanguage | None = None) -> None:
        self.name, self.runtime, self.language = name, runtime, language
        self._latest: deque[tuple[Maps, Encoding]] = deque(maxlen=REMEMBERED)

    def predict(
        self,
        protein: Protein,
        mates: Mates = NO_MATES,
        confidence: Scores | None = None,
        progress: Progress = silent,
    ) -> Prediction:
        structure = network_input(protein, mates, confidence)
        return self._conclude(self._encode(structure, progress), protein)

    def predict_near(
        self, protein: Protein, residues: NDArray[np.bool_], mates: Mates, confidence: Scores | None
    ) -> Scores:
        structure = network_input(protein, mates, confidence)
        read = residues_near(structure, structure.xyz[residues, CA], REACH)
        if self.language:  # it reads whole sequences
            read = np.isin(structure.chains, structure.chains[read])
        return self._encode(structure.cut_out(read)).lddt[residues[read]]

    def update(
        self, earlier: Prediction, protein: Protein, mates: Mates, confidence: Scores | None
    ) -> Prediction:
        structure = network_input(protein, mates, confidence)
        known = next((own for maps, own in self._latest if maps is earlier.chains[0].maps), None)
        if (
            known is None
            or self.language
            or not np.array_equal(known.structure.chains, structure.chains)
        ):
            return self._conclude(self._encode(structure), protein)
        return self._conclude(self._updated(known, structure), protein)

    def _updated(self, known: Encoding, structure: NetworkInput) -> Encoding:
        """Reads the neighbourhood before and after, so that cutting it out has no net effect."""
        near = residues_near(structure, changed_places(known.structure, structure), REACH)
        if 2 * near.sum() >= len(near):
            return self._encode(structure)
        nodes, lddt = known.nodes.copy(), known.lddt.copy()
        if near.any():
            before, after = (self._encode(s.cut_out(near)) for s in (known.structure, structure))
            nodes[:, near] += after.nodes - before.nodes
            lddt[near] += after.lddt - before.lddt
        return replace(known, structure=structure, nodes=nodes, lddt=lddt.clip(0, 1), graph=None)

    def log_odds(self, protein: Protein, mates: Mates) -> Scores:
        structure = network_input(protein, mates)
        arrays = backbone_arrays(structure, Graph(structure.xyz, structure.chains))
        return self.runtime.run("fit", 0, arrays)["log_odds"]

    def _conclude(self, encoding: Encoding, protein: Protein) -> Prediction:
        prediction = encoding.prediction(self.name, protein)
        # Keyed by an object that every `replace` of the prediction shares.
        self._latest.append((prediction.chains[0].maps, encoding))
        return prediction

    def _encode(self, structure: NetworkInput, progress: Progress = silent) -> Encoding:
        runtime, groups = self.runtime, self.runtime.architecture.groups
        if "confidence" not in groups and not np.isnan(structure.confidence).all():
            raise DeepaccError(f"{self.name} was trained without makers' confidence")
        progress(0, "Reading each residue's surroundings")
        graph = Graph(structure.xyz, structure.chains)
        arrays = structure_arrays(structure, graph)
        if "fit" in groups:
            arrays |= runtime.run("fit", 0, arrays)
        pulls: Arrays = {}
        pair_arrays: list[Arrays] = []
        if self.language is not None:
            progress(0.1, "Reading the sequence")
            parts = structure.chain_slices
            covariances = [{"covariance": elastic_covariance(graph.beta[part])} for part in parts]
            sequences = [structure.take(part).sequence for part in parts]
            group, pair_arrays = self.language(arrays, sequences, covariances)
            arrays, pulls = arrays | group, {"pulls": group["pulls"]}
        del graph
        # Two opinions: members that read the maker's confidence, and members that do not.
        opinions = arrays, arrays | {"node_confidence": np.zeros_like(arrays["node_confidence"])}
        read = []
        for member in range(runtime.size):
            progress(0.4 + 0.6 * member / runtime.size, "Scoring the residues")
            read.append(runtime.run("residues", member, opinions[member % 2]))
        lddt = self.checked(np.mean([each["lddt"] for each in read], 0, np.float32))
        lddt = lddt + MAKER_SHARE * np.nan_to_num(structure.confidence - lddt).clip(max=MAKER_LIFT)
        nodes = np.stack([each["nodes"] for each in read])
        kept = {name: arrays[name] for name in FOR_MAPS}
        return Encoding(runtime, structure, nodes, lddt, pulls, pair_arrays, kept)
