"""What every model can be asked, and what those that see one chain at a time have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..errors import DeepaccError
from ..features.columns import Arrays
from ..molecule.environment import NO_MATES, Mates
from ..molecule.protein import Chain, Protein, consecutive_slices
from ..prediction import ChainPrediction, Prediction
from ..support.progress import Progress, silent, stage

Scores = NDArray[np.float32]
ReadLanguage = Callable[[Arrays, Sequence[str], Sequence[Arrays]], tuple[Arrays, list[Arrays]]]


class Predictor(ABC):
    name: str
    language: ReadLanguage | None = None
    sees_surroundings = False

    @abstractmethod
    def predict(
        self,
        protein: Protein,
        mates: Mates = NO_MATES,
        confidence: Scores | None = None,
        progress: Progress = silent,
    ) -> Prediction:
        """`confidence` is the maker's own for each residue, 0-1."""

    def predict_near(
        self, protein: Protein, residues: NDArray[np.bool_], mates: Mates, confidence: Scores | None
    ) -> Scores:
        """The lDDT of the marked residues, reading no more than it takes."""
        return self.predict(protein, mates, confidence).lddt[residues]

    def update(
        self, earlier: Prediction, protein: Protein, mates: Mates, confidence: Scores | None
    ) -> Prediction:
        """Predict an edited protein, using what is left of the `earlier` prediction's work."""
        return self.predict(protein, mates, confidence)

    def log_odds(self, protein: Protein, mates: Mates) -> Scores:
        """(residues, 20): how much likelier each amino acid is in each place than anywhere."""
        raise DeepaccError(f"{self.name} does not judge how well a sequence fits")

    def checked(self, lddt: Scores) -> Scores:
        if not np.isfinite(lddt).all():
            raise DeepaccError(f"{self.name} gave scores that are not numbers: run deepacc check")
        return lddt


class ChainByChain(Predictor):
    """A model that sees nothing but one chain."""

    @abstractmethod
    def predict_chain(self, chain: Chain, progress: Progress = silent) -> ChainPrediction: ...

    def predict(
        self,
        protein: Protein,
        mates: Mates = NO_MATES,
        confidence: Scores | None = None,
        progress: Progress = silent,
    ) -> Prediction:
        if confidence is not None:
            raise DeepaccError(f"{self.name} does not read a maker's confidence: use standard")
        shares = consecutive_slices(len(chain) ** 2 for chain in protein.chains)
        total, chains = shares[-1].stop, []
        for number, (chain, share) in enumerate(zip(protein.chains, shares, strict=True), 1):
            progress(share.start / total, f"Scoring chain {number} of {len(shares)}")
            own = stage(progress, share.start / total, share.stop / total)
            chains.append(self.predict_chain(chain, own))
        return Prediction(self.name, tuple(chains), protein.left_out)

    def predict_near(
        self, protein: Protein, residues: NDArray[np.bool_], mates: Mates, confidence: Scores | None
    ) -> Scores:
        involved = np.unique(protein.chain_index[residues])
        part = Protein(protein.name, tuple(protein.chains[index] for index in involved))
        lddt = self.predict(part, confidence=confidence).lddt
        return lddt[residues[np.isin(protein.chain_index, involved)]]
