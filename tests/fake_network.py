"""A stand-in for the network in tests of logic: cheap, local, deterministic and free of torch.

Well packed residues score about 0.9; stretched bonds, clashes and exposure lower that.
"""

from functools import partial
from itertools import combinations

import numpy as np

from deepacc_core.amino_acids import CA
from deepacc_core.molecule.fingerprint import fingerprint
from deepacc_core.molecule.geometry import length
from deepacc_core.molecule.neighbours import close_pairs
from deepacc_core.molecule.protein import beta_carbons, consecutive_slices
from deepacc_core.network.registry import resolve_model
from deepacc_core.prediction import ChainPrediction, InterfacePrediction, Maps, Prediction
from deepacc_core.prediction.estogram import BINS, CENTRE_BIN
from deepacc_core.scoring import as_protein
from deepacc_core.support.progress import silent


class FakeNetwork:
    """`calls` lists the proteins that were scored, and `maps_drawn` counts the maps."""

    def __init__(self):
        self.calls, self.maps_drawn = [], 0

    def scores(self, protein, alone=False):
        """Replace this on the fixture's object to dictate the scores."""
        alpha, chain = protein.xyz[:, CA], protein.chain_index
        own, other, apart = close_pairs(alpha, alpha, 12.0)
        weight = (own != other) & ((chain[own] == chain[other]) | (not alone))
        packing = np.bincount(own, weight * (1 - apart / 12), len(alpha))
        strain = np.bincount(own, weight * np.maximum(3.7 - apart, 0), len(alpha))
        stretch = np.clip(length(np.diff(alpha, axis=0)) - 3.9, 0, 2) * (np.diff(chain) == 0)
        strain += np.pad(stretch, (0, 1)) + np.pad(stretch, (1, 0))
        return ((0.95 - 0.5 * np.exp(-packing / 2)) / (1 + strain)).astype(np.float32)

    def predict_near(self, protein, residues, model="standard", distogram=None, **_):
        self.calls.append(protein)
        return self.scores(protein)[residues]

    def rescore(self, protein, earlier, model="standard", distogram=None, **options):
        return self.predict(protein, model, distogram, **options)

    def predict(
        self,
        source,
        model="standard",
        distogram=None,
        progress=silent,
        *,
        alone=False,
        with_confidence=False,
        mates=None,
    ):
        protein = as_protein(source)
        resolve_model(model)
        self.calls.append(protein)
        progress(0.0, "Scoring")
        lddt, points = self.scores(protein, alone), beta_carbons(protein.xyz)
        parts = consecutive_slices(map(len, protein.chains))

        def maps(rows, columns):
            return Maps(partial(self._draw, lddt, points, rows, columns))

        chains = tuple(
            ChainPrediction(chain.residues, lddt[part], maps(part, part))
            for chain, part in zip(protein.chains, parts, strict=True)
        )
        interfaces = []
        for (i, rows), (j, columns) in combinations(enumerate([] if alone else parts), 2):
            if len(touching := close_pairs(points[rows], points[columns], 8.0)[0]):
                score = float(lddt[rows][touching].mean())
                interfaces.append(InterfacePrediction((i, j), score, maps(rows, columns)))
        plddt = None
        if with_confidence:
            plddt = np.concatenate([chain.b_factors for chain in protein.chains]) / 100
        progress(1.0, "Done")
        return Prediction(
            model=str(model),
            chains=chains,
            left_out=protein.left_out,
            interfaces=tuple(interfaces),
            interface_lddt=float(np.mean([i.lddt for i in interfaces])) if interfaces else None,
            plddt=plddt,
            fingerprint=fingerprint(protein),
        )

    def _draw(self, lddt, points, rows, columns, progress):
        self.maps_drawn += 1
        apart = length(points[rows, None] - points[columns])
        spread = np.where(apart > 0, 0.2 + 3 * (2 - lddt[rows, None] - lddt[columns]), 0.01)
        estogram = np.exp(-np.abs(np.arange(BINS) - CENTRE_BIN)[:, None, None] / spread)
        mask = 1 / (1 + np.exp(np.clip(apart - 15, -20, 20)))
        return (estogram / estogram.sum(0)).astype(np.float16), mask.astype(np.float16)
