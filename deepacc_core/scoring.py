"""Predict the accuracy of a protein. Everything that needs a network's answer comes here."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .amino_acids import has_placeholder_sequence
from .features.inputs import FOREIGN_REACH
from .molecule.environment import NO_MATES, Mates
from .molecule.fingerprint import fingerprint
from .molecule.protein import Protein, consecutive_slices
from .network.registry import DEFAULT_MODEL
from .prediction import ChainPrediction, Prediction
from .prediction.notes import clash_notes
from .support.files import PathLike
from .support.limits import check_size
from .support.progress import Progress, silent, stage

if TYPE_CHECKING:
    from .network.predictor import Predictor


def as_protein(source: PathLike | Protein) -> Protein:
    """A protein as it is, or the first model of a file."""
    if isinstance(source, Protein):
        return source
    from .structure import read_protein

    return read_protein(source)


def predict(
    source: PathLike | Protein,
    model: PathLike = DEFAULT_MODEL,
    distogram: PathLike | None = None,
    progress: Progress = silent,
    *,
    alone: bool = False,
    with_confidence: bool = False,
    mates: Mates | None = None,
) -> Prediction:
    """Predict each residue's Cβ lDDT and each interface's lDDT, among all that surrounds them.

    `model` is "standard", "language", "published" or a path to weights. `distogram` is a
    trRosetta or AlphaFold distance prediction for the same sequence. With `alone`, each chain is
    seen by itself; `with_confidence` also reads the maker's pLDDT from the B-factor column.
    `mates` take the place of those that the protein's crystal gives.

    A map is drawn when it is first read, which takes longer than the scores did.
    """
    protein = as_protein(source)
    check_size(protein.name, [len(chain) for chain in protein.chains])
    confidence = _confidence(protein, with_confidence)
    progress(0.0, "Loading the network")
    predictor = _predictor(model, distogram)
    if alone:
        prediction = _each_alone(predictor, protein, confidence, progress)
    else:
        mates = _mates(protein, predictor, mates)
        prediction = predictor.predict(protein, mates, confidence, progress)
    progress(1.0, "Done")
    return _annotated(prediction, protein, confidence, predictor)


def predict_near(
    protein: Protein,
    residues: NDArray[np.bool_],
    model: PathLike = DEFAULT_MODEL,
    distogram: PathLike | None = None,
    *,
    mates: Mates | None = None,
    with_confidence: bool = False,
) -> NDArray[np.float32]:
    """Return the Cβ lDDT of the marked residues, reading only their neighbourhood.

    It is near what `predict` gives them, but not the same: compare like with like.
    """
    predictor, confidence = _predictor(model, distogram), _confidence(protein, with_confidence)
    return predictor.predict_near(protein, residues, _mates(protein, predictor, mates), confidence)


def rescore(
    protein: Protein,
    earlier: Prediction,
    model: PathLike = DEFAULT_MODEL,
    distogram: PathLike | None = None,
    *,
    with_confidence: bool = False,
) -> Prediction:
    """Predict an edited protein, scoring again only around what has changed since `earlier`.

    Unless that is one of this process's two latest predictions by this model, with the same
    chains and in the same frame, it takes as long as `predict`.
    """
    predictor, confidence = _predictor(model, distogram), _confidence(protein, with_confidence)
    prediction = predictor.update(earlier, protein, _mates(protein, predictor, None), confidence)
    return _annotated(prediction, protein, confidence, predictor)


def sequence_log_odds(protein: Protein, mates: Mates | None = None) -> NDArray[np.float32]:
    """Return each amino acid's log odds at each position, (residues, 20) in ALPHABET's order.

    They follow from the backbone and its surroundings, never from the present side chains.
    """
    predictor = _predictor(DEFAULT_MODEL, None)
    return predictor.log_odds(protein, _mates(protein, predictor, mates))


def _predictor(model: PathLike, distogram: PathLike | None) -> Predictor:
    from .network.loading import load_predictor

    return load_predictor(model, distogram)


def _confidence(protein: Protein, wanted: bool) -> NDArray[np.float32] | None:
    if not wanted:
        return None
    from .features.confidence import maker_confidence

    return maker_confidence(protein)


def _mates(protein: Protein, predictor: Predictor, given: Mates | None) -> Mates:
    if given is not None or not (protein.environment.crystal and predictor.sees_surroundings):
        return given or NO_MATES
    from .structure import symmetry_mates

    return symmetry_mates(protein, FOREIGN_REACH)


def _each_alone(
    predictor: Predictor,
    protein: Protein,
    confidence: NDArray[np.float32] | None,
    progress: Progress,
) -> Prediction:
    parts = consecutive_slices(map(len, protein.chains))
    chains: list[ChainPrediction] = []
    for chain, part in zip(protein.chains, parts, strict=True):
        own = None if confidence is None else confidence[part]
        share = stage(progress, part.start / parts[-1].stop, part.stop / parts[-1].stop)
        chains += predictor.predict(Protein(protein.name, (chain,)), NO_MATES, own, share).chains
    return Prediction(predictor.name, tuple(chains), protein.left_out)


def _annotated(
    prediction: Prediction,
    protein: Protein,
    confidence: NDArray[np.float32] | None,
    predictor: Predictor,
) -> Prediction:
    notes = [
        f"chain {chain.residues[0].chain!r} is judged as a backbone of unknown sequence"
        for chain in protein.chains
        if predictor.sees_surroundings and has_placeholder_sequence(chain.sequence)
    ]
    notes += clash_notes(protein, prediction.interfaces)
    return replace(
        prediction, plddt=confidence, notes=tuple(notes), fingerprint=fingerprint(protein)
    )
