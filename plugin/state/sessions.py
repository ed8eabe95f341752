"""Results as they are stored in a viewer's session file.

They take the form of one ASCII string, which any later Python and numpy can read. Structures are
saved by the viewer itself, so the string refers to them by their place in a list.
"""

from __future__ import annotations

import base64
import io
import zlib
from collections.abc import Sequence

from deepacc_core.errors import DeepaccError
from deepacc_core.validation import Validation
from deepacc_core.worker import messages
from deepacc_core.worker.messages import Message

from ..viewer import Structure
from .analysis import Analysis, Scorer, Truth
from .first_format import upgrade
from .reading import AtomReading
from .record import MapChoice, Record
from .results import Offer, PoolRow, PoolTable, Proposal
from .workspace import Workspace

FORMAT_VERSION = 2
_RECORD_FIELDS = ("drift", "header", "file", "validated")


def save(workspace: Workspace) -> tuple[list[Structure], str]:
    """The structures that have results, and those results."""
    workspace.prune()
    places: dict[Structure, int] = {}

    def place(structure: Structure | None) -> int | None:
        return None if structure is None else places.setdefault(structure, len(places))

    state: Message = {
        "version": FORMAT_VERSION,
        "palette": workspace.palette,
        "map": workspace.map,
        "current": place(workspace.current),
        "records": [
            _record_message(workspace.record(structure), analysis) | {"structure": place(structure)}
            for structure, analysis in workspace.analyses.items()
        ],
    }
    if proposal := workspace.proposal:
        ends = {"original": place(proposal.original), "refined": place(proposal.refined)}
        state["proposal"] = vars(proposal) | ends
    if ranking := workspace.ranking:
        rows = [[place(row.structure), row.scores] for row in ranking.rows]
        state["ranking"] = ranking._replace(rows=rows)  # type: ignore[arg-type]
    stream = io.BytesIO()
    messages.write(stream, state)
    return list(places), base64.b64encode(zlib.compress(stream.getbuffer(), 1)).decode()


def restore(workspace: Workspace, structures: Sequence[Structure], text: str) -> None:
    """Undo `save`. Results that cannot be read are reported, and the session opens without them."""
    workspace.clear()
    try:
        state = messages.read(io.BytesIO(zlib.decompress(base64.b64decode(text))))
        if state["version"] > FORMAT_VERSION:
            raise DeepaccError("they were saved by a newer deepacc")
        _restore(
            workspace, structures, upgrade(state, structures) if state["version"] == 1 else state
        )
    except (DeepaccError, zlib.error, EOFError, LookupError, TypeError, ValueError) as error:
        workspace.clear()
        workspace.viewer.warn(f"the session's results were not restored: {error}")
    workspace.prune()
    for structure in workspace.analyses:
        workspace.check(structure)
    workspace.changed()


def _record_message(record: Record, analysis: Analysis) -> Message:
    return (
        analysis.message()
        | {name: getattr(record, name) for name in _RECORD_FIELDS}
        | {
            "ceiling": analysis.ceiling,
            "truth": analysis.truth and analysis.truth.message(),
            "validation": analysis.validation and analysis.validation.to_message(),
            "stale": analysis.stale,
            "density": record.density,
            "earlier_colours": record.paint.earlier,
        }
    )


def _restore_record(workspace: Workspace, record: Record, saved: Message) -> None:
    analysis = record.analysis = Analysis(
        AtomReading.from_message(saved),
        Scorer(**saved["scorer"]),
        saved["scores"],
        workspace.fetch_maps,
        ceiling=saved.get("ceiling"),
    )
    analysis.stale = saved["stale"]
    if saved["truth"]:
        analysis.truth = Truth.from_message(saved["truth"], analysis.starts)
    if saved.get("validation"):
        analysis.validation = Validation.from_message(saved["validation"])
    if saved.get("density"):
        record.density = MapChoice(*saved["density"])
    for name in saved.keys() & _RECORD_FIELDS:
        setattr(record, name, saved[name])
    record.paint.earlier = saved["earlier_colours"]


def _restore(workspace: Workspace, structures: Sequence[Structure], state: Message) -> None:
    def at(place: int | None) -> Structure | None:
        return None if place is None else structures[place]

    workspace.palette, workspace.map = state["palette"], state["map"]
    workspace.current = at(state["current"])
    for saved in state["records"]:
        _restore_record(workspace, workspace.record(structures[saved["structure"]]), saved)
    if saved := state.get("proposal"):
        ends = {name: at(saved[name]) for name in ("original", "refined")}
        offers = [Offer(*offer) for offer in saved["offers"]]
        workspace.proposal = Proposal(**saved | ends | {"offers": offers})
    if state.get("ranking"):
        titles, rows, summary = state["ranking"]
        rows = [PoolRow(structures[place], scores) for place, scores in rows]
        workspace.ranking = PoolTable(titles, rows, summary)
