"""Scoring for a viewer. The latest predictions are remembered, for their maps and for edits."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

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
_memory: dict[str, Prediction] = {}


def score(
    key: str, structure: Message, scorer: Message, earlier: str | None, progress: Progress
) -> Message:
    """Predict, or read a file that must fit the atoms. `earlier` is its key before an edit."""
    protein = protein_of(structure)
    if scorer["file"]:
        return pack(Prediction.load(scorer["file"], protein), maps=True)
    options = _options(scorer)
    if (before := _memory.pop(earlier or "", None)) and not options.pop("alone"):
        prediction = scoring.rescore(protein, before, **options)
    else:
        prediction = scoring.predict(protein, progress=progress, **_options(scorer))
    _remember(key, prediction)
    return pack(prediction, maps=False)


def draw_maps(scored: Message, progress: Progress) -> Message:
    protein = protein_of(scored)
    prediction = _drawable(scored, protein, progress)
    _remember(scored["key"], prediction)  # so that an interruption loses no finished block
    prediction.draw_maps(progress)
    # The viewer keeps the maps from here on. Only the first chain's stay, by which `rescore`
    # knows its own earlier work.
    bare = {"key": "", "scorer": scored["scorer"], "scores": pack(prediction, maps=False)}
    lean = prediction_of(bare, protein)
    _remember(scored["key"], replace(lean, chains=(prediction.chains[0], *lean.chains[1:])))
    return pack(prediction, maps=True)


def protein_of(structure: Message) -> Protein:
    return build_protein(structure["name"], AtomTable.from_arrays(structure["atoms"]))


def prediction_of(scored: Message, protein: Protein) -> Prediction:
    """The prediction that the viewer shows. Maps that it has not yet had are drawn when read."""
    blocks = cache(lambda: mapped_blocks(_drawable(scored, protein, silent)))
    return unpack(scored["scores"], protein, lambda pair, report: blocks()[pair].maps.draw(report))


def _drawable(scored: Message, protein: Protein, progress: Progress) -> Prediction:
    if known := _memory.get(scored["key"]):
        return known
    return scoring.predict(protein, progress=progress, **_options(scored["scorer"]))


def _options(scorer: Message) -> Message:
    return {name: value for name, value in scorer.items() if name != "file"}


def _remember(key: str, prediction: Prediction) -> None:
    _memory.pop(key, None)
    _memory[key] = prediction
    for oldest in list(_memory)[:-_REMEMBERED]:
        del _memory[oldest]
