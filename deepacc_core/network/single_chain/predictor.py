"""Predicting with weights of formats 1 to 3."""

from __future__ import annotations

import numpy as np

from ...features.columns import Arrays
from ...features.pairs import SIDE_ARRAYS
from ...molecule.environment import Mates
from ...molecule.geometry import Floats
from ...molecule.protein import Chain, Protein, virtual_beta_carbons
from ...prediction import ChainPrediction, Maps
from ...support.progress import Progress, silent
from ..drawing import ChainSides, chain_maps
from ..predictor import ChainByChain, ReadLanguage, Scores
from ..reconciling import reconcile_chain
from ..runtime import Runtime
from .inputs import chain_arrays


class SingleChainPredictor(ChainByChain):
    """The score is Eq. 1, once the maps are tilted toward the residue heads' mean guess."""

    def __init__(self, name: str, runtime: Runtime, language: ReadLanguage | None = None) -> None:
        self.name, self.runtime, self.language = name, runtime, language

    def log_odds(self, protein: Protein, mates: Mates) -> Scores:
        chains = (chain_arrays(chain.sequence, chain.xyz) for chain in protein.chains)
        return np.concatenate([self.runtime.run("fit", 0, each)["log_odds"] for each in chains])

    def _read(self, sequence: str, xyz: Floats) -> tuple[Arrays, Arrays, list[Arrays]]:
        """The arrays over residues and over pairs, and what each member makes of the residues."""
        runtime, arrays = self.runtime, chain_arrays(sequence, xyz)
        pair_arrays = {"covariance": arrays.pop("covariance")}
        if "fit" in runtime.architecture.groups:
            arrays |= runtime.run("fit", 0, arrays)
        if self.language is not None:
            group, (pairs,) = self.language(arrays, [sequence], [pair_arrays])
            arrays, pair_arrays = arrays | group, pair_arrays | pairs
        read = [runtime.run("residues", member, arrays) for member in range(runtime.size)]
        return arrays, pair_arrays, read

    def profile(self, sequence: str, xyz: Floats) -> Scores:
        """The residue heads' mean guess, which costs no maps."""
        return np.stack([each["lddt"] for each in self._read(sequence, xyz)[2]]).mean(0)

    def predict_chain(self, chain: Chain, progress: Progress = silent) -> ChainPrediction:
        runtime = self.runtime
        arrays, pair_arrays, read = self._read(chain.sequence, chain.xyz)
        plain = {name: arrays[name] for name in SIDE_ARRAYS}
        sides = [plain | runtime.run("sides", k, arrays | read[k]) for k in range(runtime.maps)]
        own = ChainSides(sides, virtual_beta_carbons(chain.xyz), pair_arrays)
        estogram, mask, lddt = chain_maps(runtime, own, progress)
        if share := runtime.profile_share:
            wanted = (1 - share) * lddt + share * np.mean([each["lddt"] for each in read], 0)
            lddt = reconcile_chain(estogram, mask, lddt, wanted)
        maps = Maps((estogram, mask.astype(np.float16)))
        return ChainPrediction(chain.residues, self.checked(lddt.clip(0, 1)), maps)
