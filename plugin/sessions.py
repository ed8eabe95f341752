"""Results as they are stored in a viewer's session file.

They take the form of one ASCII string, which any later Python and numpy can read. Structures are
saved by the viewer itself, so the string refers to them by their place in a list.
"""

from __future__ import annotations

import base64
import io
import zlib
from collections.abc import Sequence

from deepacc_core.atoms import AtomTable
from deepacc_core.errors import DeepaccError
from deepacc_core.worker import messages
from deepacc_core.worker.messages import Message

from .analysis import Analysis, Reading, Source, Truth
from .controller import Controller
from .results import Proposal, Ranked, Ranking
from .viewer import Structure

FORMAT_VERSION = 1


def save(controller: Controller) -> tuple[list[Structure], str]:
    """The structures that have results, and those results."""
    controller.prune()
    places: dict[Structure, int] = {}

    def place(structure: Structure) -> int:
        return places.setdefault(structure, len(places))

    proposal, ranking = controller.proposal, controller.ranking
    state = {
        "version": FORMAT_VERSION,
        "palette": controller.palette,
        "map": controller.map,
        "current": controller.current and place(controller.current),
        "analyses": [
            analysis.reading.message()
            | analysis.message()
            | {
                "structure": place(structure),
                "source": analysis.source,
                "truth": analysis.truth,
                "stale": analysis.stale,
                "earlier_colours": controller.paint(structure).earlier,
            }
            for structure, analysis in controller.analyses.items()
        ],
        "proposal": proposal and [*map(place, proposal[:2]), proposal.summary],
        "ranking": ranking
        and [[[place(row.structure), *row[1:]] for row in ranking.rows], ranking.summary],
    }
    stream = io.BytesIO()
    messages.write(stream, state)
    return list(places), base64.b64encode(zlib.compress(stream.getbuffer(), 1)).decode()


def restore(controller: Controller, structures: Sequence[Structure], text: str) -> None:
    """Undo `save`. Results that cannot be read are reported, and the session opens without them."""
    controller.reset()
    try:
        state = messages.read(io.BytesIO(zlib.decompress(base64.b64decode(text))))
        if state["version"] > FORMAT_VERSION:
            raise DeepaccError("they were saved by a newer deepacc")
        _restore(controller, structures, state)
    except (DeepaccError, zlib.error, EOFError, LookupError, TypeError, ValueError) as error:
        controller.reset()
        controller.viewer.warn(f"the session's results were not restored: {error}")
    controller.prune()
    for structure in controller.analyses:
        controller.check(structure)
    controller.changed()


def _restore(controller: Controller, structures: Sequence[Structure], state: Message) -> None:
    controller.palette, controller.map = state["palette"], state["map"]
    for saved in state["analyses"]:
        structure = structures[saved["structure"]]
        reading = Reading(saved["name"], AtomTable(**saved["atoms"]))
        analysis = Analysis.from_message(reading, Source(*saved["source"]), saved)
        analysis.truth, analysis.stale = saved["truth"] and Truth(*saved["truth"]), saved["stale"]
        controller.analyses[structure] = analysis
        controller.paint(structure).earlier = saved["earlier_colours"]
    if state["current"] is not None:
        controller.current = structures[state["current"]]
    if state["proposal"]:
        original, refined, summary = state["proposal"]
        controller.proposal = Proposal(structures[original], structures[refined], summary)
    if state["ranking"]:
        rows, summary = state["ranking"]
        controller.ranking = Ranking(
            [Ranked(structures[row[0]], *row[1:]) for row in rows], summary
        )
