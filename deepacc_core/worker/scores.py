"""Scoring for a viewer. The latest predictions are remembered, for their maps and for edits."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from .. import scoring
from ..molecule.assembly import build_protein
from ..molecule.atom_table import AtomTable
from ..molecule.protein import Protein
from ..prediction import Prediction
from ..prediction.blocks import mapped_blocks
from ..support.progress import Progress, silent
from .messages import Message
from .predictions import pack, unpack

_REMEMBERED = 4


class Remembered(NamedTuple):
    protein: Protein
    scorer: Message
    prediction: Prediction


_memory: dict[str, Remembered] = {}


def score(
    key: str, structure: Message, scorer: Message, earlier: str | None, progress: Progress
) -> Message:
    """Predict, or read a file that must fit the atoms. `earlier` is the key from before an edit."""
    protein = protein_of(structure)
    if scorer["file"]:
        return pack(Prediction.load(scorer["file"], protein), maps=True)
    before = _memory.get(earlier or "")
    if before and before.scorer == scorer:
        prediction = scoring.rescore(
            protein, before.protein, before.prediction, progress=progress, **_options(scorer)
        )
        del _memory[earlier or ""]
    else:
        prediction = scoring.predict(protein, progress=progress, **_options(scorer))
    _remember(key, Remembered(protein, scorer, prediction))
    return pack(prediction, maps=False)


def draw_maps(scored: Message, progress: Progress) -> Message:
    protein = protein_of(scored)
    prediction = _drawable(scored, protein, progress)
    prediction.draw_maps(progress)
    # The viewer keeps the maps from here on; an idle worker should not hold them too.
    bare = {"key": "", "scorer": scored["scorer"], "scores": pack(prediction, maps=False)}
    _remember(scored["key"], Remembered(protein, scored["scorer"], prediction_of(bare, protein)))
    return pack(prediction, maps=True)


def protein_of(structure: Message) -> Protein:
    return build_protein(structure["name"], AtomTable.from_arrays(structure["atoms"]))


def prediction_of(scored: Message, protein: Protein) -> Prediction:
    """The prediction that the viewer shows. Maps that it has not yet had are drawn when read."""
    blocks = cache(lambda: mapped_blocks(_drawable(scored, protein, silent)))
    return unpack(scored["scores"], protein, lambda pair, report: blocks()[pair].maps.draw(report))


def _drawable(scored: Message, protein: Protein, progress: Progress) -> Prediction:
    if known := _memory.get(scored["key"]):
        return known.prediction
    return scoring.predict(protein, progress=progress, **_options(scored["scorer"]))


def _options(scorer: Message) -> Message:
    return {name: value for name, value in scorer.items() if name != "file"}


def _remember(key: str, entry: Remembered) -> None:
    _memory.pop(key, None)
    _memory[key] = entry
    for oldest in list(_memory)[:-_REMEMBERED]:
        del _memory[oldest]
