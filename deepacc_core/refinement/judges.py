"""Who says how good a conformation is: the network, Rosetta's energy, and the map."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..mechanics.kernels import Array
from ..prediction import ChainPrediction
from ..scoring import predict, predict_near
from ..validation.correlation import density_fit
from .site import Site
from .surroundings import Mask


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

    def usual_fit(self, site: Site) -> float:
        """Return the median correlation of the chain's residues with the map; 1 with no map."""
        if site.draft.density is None:
            return 1.0
        marked = site.among_built(site.draft, np.ones(len(site.xyz), bool))
        return float(
            np.nanmedian(density_fit(site.draft.built(), site.draft.density, marked).whole)
        )

    def fit(self, site: Site, xyz: Array, residues: Mask) -> float | None:
        """Return the residues' mean correlation with the map, 0 outside it; None with no map."""
        if site.draft.density is None:
            return None
        draft = site.drafted(xyz)
        marked = site.among_built(draft, residues)
        found = density_fit(draft.built(), site.draft.density, marked).whole[marked]
        return float(np.nan_to_num(found).mean())
