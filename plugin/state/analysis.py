"""What the network, a reference and validation say about one reading of a structure."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deepacc_core.errors import DeepaccError
from deepacc_core.network.registry import DEFAULT_MODEL
from deepacc_core.prediction.blocks import BlockMap, ChainPair, chain_starts, mapped_blocks
from deepacc_core.prediction.maps import Drawn, Mapped
from deepacc_core.prediction.regions import unreliable_stretches
from deepacc_core.support.progress import Progress
from deepacc_core.validation import Validation
from deepacc_core.worker.messages import Message
from deepacc_core.worker.predictions import pack, unpack

from .reading import AtomReading

# How each map is made, and its value for a residue with itself.
_MAPS: dict[str, tuple[Callable[[Mapped], NDArray[np.floating]], float]] = {
    "error": (Mapped.expected_error, 0),
    "stretched": (Mapped.expected_error, 0),
    "confidence": (Mapped.confidence, 1),
    "contact": (lambda block: block.mask, 1),
}
MAPS = tuple(_MAPS)


class Scorer(NamedTuple):
    """Where a prediction comes from: a model with its options, or else a file."""

    model: str = DEFAULT_MODEL
    distogram: str | None = None
    file: str | None = None
    alone: bool = False
    with_confidence: bool = False


class Truth(NamedTuple):
    """A comparison with a reference: true lDDT (residues), and the true signed errors."""

    reference: str
    lddt: NDArray[np.float32]
    errors: BlockMap
    summary: str

    def message(self) -> Message:
        blocks = [[*pair, block] for pair, block in self.errors.blocks.items()]
        return self._asdict() | {"errors": blocks}

    @classmethod
    def from_message(cls, message: Message, starts: NDArray[np.int64]) -> Truth:
        errors = BlockMap(starts, {(i, j): block for i, j, block in message["errors"]})
        return cls(message["reference"], message["lddt"], errors, message["summary"])


class Analysis:
    """A prediction with the reading that it describes. Residues are counted over all chains.

    Unless `has_maps`, reading an estogram calls `fetch_maps`, which waits for the worker.
    `ceiling` (residues) caps the scores where refinement's independent models disagreed.
    """

    def __init__(
        self,
        reading: AtomReading,
        scorer: Scorer,
        scores: Message,
        fetch_maps: Callable[[Analysis], None],
        key: str = "",
        ceiling: NDArray[np.float32] | None = None,
    ) -> None:
        self.reading, self.scorer, self.ceiling = reading, scorer, ceiling
        self.key = key or uuid.uuid4().hex  # under which the worker remembers the prediction
        self.starts = chain_starts(map(len, reading.protein.chains))
        self.truth: Truth | None = None
        self.validation: Validation | None = None
        self.stale = False
        self._fetch_maps = fetch_maps
        self.take(scores)

    def take(self, scores: Message) -> None:
        """Take on a prediction as the worker packed it."""
        if self.ceiling is not None:
            scores = scores | {"lddt": np.minimum(scores["lddt"], self.ceiling)}
        self.prediction = unpack(scores, self.reading.protein, self._draw_block)
        self.lddt = self.prediction.lddt
        self.has_maps = bool(scores["maps"])
        self.regions = unreliable_stretches(self.reading.protein, self.lddt)
        self._maps: dict[object, BlockMap] = {}

    def message(self, maps: bool = True) -> Message:
        """All that the worker needs to rebuild the prediction, or to draw the maps it lacks."""
        scores = pack(self.prediction, maps and self.has_maps)
        return self.reading.message() | {
            "key": self.key,
            "scorer": self.scorer._asdict(),
            "scores": scores,
        }

    def follow(self, reading: AtomReading) -> None:
        """Take on a later reading that scores alike. Findings hold names and coordinates."""
        earlier, self.reading = self.reading, reading
        if reading.fingerprint != earlier.fingerprint:
            self.validation = None
        if reading.residues != earlier.residues:
            self.take(pack(self.prediction, self.has_maps))

    def ceiling_for(self, later: AtomReading) -> NDArray[np.float32] | None:
        """The ceiling, laid on the residues of a later reading."""
        if self.ceiling is None or len(later.residues) == len(self.ceiling):
            return self.ceiling
        known = dict(zip(self.reading.residues, self.ceiling, strict=True))
        return np.array([known.get(residue, 1) for residue in later.residues], np.float32)

    @property
    def map_pairs(self) -> int:
        """How many pairs of residues the maps hold."""
        sizes = np.diff(self.starts).tolist()
        return sum(sizes[i] * sizes[j] for i, j in mapped_blocks(self.prediction))

    def map(self, kind: str) -> BlockMap:
        """One of MAPS."""
        if (recipe := _MAPS[kind]) not in self._maps:
            self._maps[recipe] = BlockMap.of(self.prediction, *recipe)
        return self._maps[recipe]

    def mask(self, *groups: Iterable[int]) -> NDArray[np.bool_]:
        marked = np.zeros(len(self.lddt), bool)
        marked[[index for group in groups for index in group]] = True
        return marked

    def label(self, index: int) -> str:
        residue = self.reading.residues[index]
        return f"{residue.name.capitalize()} {residue.label}"

    def span(self, region: range) -> str:
        """A stretch of one chain as "A:30–45"."""
        first, last = (self.reading.residues[region[end]] for end in (0, -1))
        return f"{first.label}–{last.number}{last.insertion}"

    def _draw_block(self, pair: ChainPair, progress: Progress) -> Drawn:
        if not self.has_maps:
            self._fetch_maps(self)
        if (block := mapped_blocks(self.prediction).get(pair)) is None:
            raise DeepaccError("the model has changed since these scores were made; score again")
        return block.maps.draw()
