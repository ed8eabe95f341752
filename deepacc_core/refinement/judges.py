"""Who says how good a conformation is: the network, Rosetta's energy, and the map."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..amino_acids import CA
from ..mechanics.kernels import Array
from ..prediction import ChainPrediction
from ..prediction.estogram import BINS
from ..scoring import predict, predict_near
from ..validation.correlation import density_fit
from .loops.expectation import Expectation
from .site import Site
from .surroundings import Mask, nearest_distances

MOST_READ = 500  # residues around a loop for which an estogram is drawn


class Judges(NamedTuple):
    """The network and the engine by name, and whether the estogram also restrains."""

    model: str
    distogram: Path | None
    engine: str
    restraints: bool

    def scores(self, site: Site, xyz: Array, residues: Mask) -> Array:
        """Return the predicted lDDT of these residues of the site's chain, were it `xyz`."""
        draft = site.drafted(xyz)
        marked = site.among_built(draft, residues)
        return predict_near(draft.built(), marked, self.model, self.distogram)

    def chain_prediction(self, site: Site, xyz: Array) -> ChainPrediction:
        protein = site.drafted(xyz).built()
        return predict(protein, self.model, self.distogram).chains[site.index]

    def expectation(self, site: Site, window: range) -> Expectation:
        """What the start's estogram expects. Of a large structure only the near part is read."""
        draft, span = site.draft, site.draft.span(site.index)
        xyz = draft.protein.xyz
        apart = nearest_distances(xyz[:, CA], site.xyz[window, CA], np.inf)
        near = np.sort(np.argsort(apart)[: min(MOST_READ, draft.present.sum())])
        chains = draft.protein.chain_index[near]
        cut = tuple(
            draft.protein.chains[index].take(near[chains == index] - draft.span(index).start)
            for index in np.unique(chains).tolist()
        )
        protein = replace(draft.protein, chains=cut, file_order=None)
        # A distogram is of whole chains, so it has no say in a part.
        distogram = self.distogram if len(near) == len(xyz) else None
        found = predict(protein, self.model, distogram).chains[
            np.unique(chains).searchsorted(site.index)
        ]
        own = near[chains == site.index] - span.start
        estogram = np.zeros((BINS, len(window), len(site.xyz)), np.float32)
        estogram[:, :, own] = found.estogram[:, own.searchsorted(window)]
        return Expectation.of(site.xyz, window, estogram)

    def fit(self, site: Site, xyz: Array, residues: Mask) -> float | None:
        """Return the residues' mean correlation with the map, 0 outside it; None with no map."""
        if site.draft.density is None:
            return None
        draft = site.drafted(xyz)
        marked = site.among_built(draft, residues)
        found = density_fit(draft.built(), site.draft.density, marked).whole[marked]
        return float(np.nan_to_num(found).mean())
