"""Checking that a stored prediction is for a given protein, and laying it along its residues."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..errors import DeepaccError
from ..molecule.fingerprint import fingerprint, fingerprint_mismatch
from ..molecule.protein import Chain, Protein, consecutive_slices
from ..molecule.residue_names import PARENTS
from ..support.progress import Progress
from .maps import Drawn, Maps
from .parts import ChainPrediction

if TYPE_CHECKING:
    from .types import Prediction

UNNAMED = "UNK"  # every residue of a DeepAccNet file


class MismatchError(DeepaccError):
    """A prediction is for another structure."""


def fit_prediction(prediction: Prediction, protein: Protein) -> Prediction:
    """Return the prediction in the order of the protein's residues, under their names and numbers.

    Raises DeepaccError if it is for other residues, coordinates or surroundings. One that has no
    fingerprint (npz format 1, DeepAccNet) can be checked for its residues alone, and gains a note.
    """
    if (count := len(prediction.residues)) != len(protein.residues):
        raise MismatchError(
            f"the prediction has {count} residues but {protein.name} has {len(protein.residues)}"
        )
    lengths = [len(chain) for chain in protein.chains]
    parts = consecutive_slices(lengths)
    listed = protein.file_order
    if listed is None or prediction.fingerprint:
        listed = np.arange(count)
    if len(prediction.chains) == 1 and all(each.name == UNNAMED for each in prediction.residues):
        # DeepAccNet names no residues, and treats a complex as one chain.
        sources, orders = [prediction.chains[0]] * len(parts), [listed[part] for part in parts]
    elif (own := [len(chain) for chain in prediction.chains]) != lengths:
        raise MismatchError(
            f"the prediction's chains have {own} residues but {protein.name}'s have {lengths}"
        )
    else:
        sources = list(prediction.chains)
        orders = [
            _order(source, chain, listed[part] - part.start, protein.name)
            for source, chain, part in zip(sources, protein.chains, parts, strict=True)
        ]
    notes = prediction.notes
    if not prediction.fingerprint:
        unchecked = "this prediction does not record its coordinates, so they could not be checked"
        notes = tuple(dict.fromkeys((*notes, unchecked)))
    elif cause := fingerprint_mismatch(prediction.fingerprint, fingerprint(protein)):
        raise MismatchError(f"the prediction is not for {protein.name}: {cause}; predict again")
    chains = tuple(map(_laid_along, sources, protein.chains, orders))
    return replace(prediction, chains=chains, left_out=protein.left_out, notes=notes)


def _order(
    found: ChainPrediction, chain: Chain, listed: NDArray[np.int64], name: str
) -> NDArray[np.int64]:
    """Each residue's place in the prediction. Format 1 follows the file, not the bonds."""
    places = {residue: place for place, residue in enumerate(found.residues)}
    if len(places) == len(chain) and places.keys() == set(chain.residues):
        return np.array([places[residue] for residue in chain.residues])
    for place, other in zip(listed.tolist(), chain.residues, strict=True):
        if PARENTS.get((own := found.residues[place]).name.upper()) != PARENTS.get(other.name):
            raise MismatchError(
                f"the prediction has {own.name} where {name} has {other.name} {other.label}"
            )
    return listed


def _laid_along(found: ChainPrediction, chain: Chain, order: NDArray[np.int64]) -> ChainPrediction:
    if np.array_equal(order, np.arange(len(found))):  # the usual case, and the maps are large
        return replace(found, residues=chain.residues)
    maps = Maps(partial(_picked, found.maps, order))
    return ChainPrediction(chain.residues, found.lddt[order], maps)


def _picked(maps: Maps, order: NDArray[np.int64], progress: Progress) -> Drawn:
    estogram, mask = maps.draw(progress)
    return estogram[:, order[:, None], order], mask[order[:, None], order]
