"""Predict the accuracy of every chain of a protein."""

from __future__ import annotations

from pathlib import Path

from .molecule.fingerprint import fingerprint
from .molecule.protein import Protein, consecutive_slices
from .prediction import Prediction
from .support.files import PathLike
from .support.limits import check_size
from .support.progress import Progress, silent, stage


def as_protein(source: PathLike | Protein) -> Protein:
    """A protein as it is, or the first model of a file."""
    if isinstance(source, Protein):
        return source
    from .structure import read_protein

    return read_protein(source)


def predict(
    source: PathLike | Protein,
    model: PathLike = "standard",
    distogram: PathLike | None = None,
    progress: Progress = silent,
) -> Prediction:
    """Predict Cβ lDDT, the estogram and the 15 Å mask of each chain, each on its own.

    `model` is "standard", "language", "published" or a path to weights. `distogram` is a
    trRosetta or AlphaFold distance prediction for the same sequence.
    """
    protein = as_protein(source)
    check_size(protein.name, [len(chain) for chain in protein.chains])
    progress(0.0, "Loading the network")
    from .network.predictor import load_predictor

    predictor = load_predictor(str(model), None if distogram is None else Path(distogram))
    shares = consecutive_slices(len(chain) ** 2 for chain in protein.chains)
    total = shares[-1].stop
    chains = []
    for number, (chain, share) in enumerate(zip(protein.chains, shares, strict=True), 1):
        progress(share.start / total, f"Scoring chain {number} of {len(shares)}")
        chain_progress = stage(progress, share.start / total, share.stop / total)
        chains.append(predictor.predict_chain(chain, chain_progress))
    progress(1.0, "Done")
    return Prediction(predictor.name, tuple(chains), protein.left_out, fingerprint=fingerprint(protein))
