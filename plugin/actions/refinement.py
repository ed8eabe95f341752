"""Refinement, and choosing among the models that it offers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from deepacc_core.amino_acids import CA
from deepacc_core.comparison.superposition import superpose
from deepacc_core.errors import DeepaccError

from ..palettes import START
from ..state.analysis import Analysis
from ..state.reading import crystal_motion, moved
from ..state.results import Offer, Proposal
from ..state.workspace import Workspace
from ..tasks import Steps, WorkerJob
from ..viewer import Selection, Structure
from .colouring import color
from .density import chosen_map, density_message
from .findings import leave_finding, show_in_density
from .scoring import scored
from .selections import ChosenResidues, one_protein

_START_RADIUS = 0.09  # Å
_ELSEWHERE = 3.0  # Å; refinement leaves most residues far nearer their start than this


def refine(
    workspace: Workspace,
    selections: Sequence[Selection],
    effort: str = "quick",
    seed: int = 0,
    map: str | None = None,
    sequence: str | None = None,
    alternatives: int = 3,
) -> Steps[str | None]:
    """Rebuild the selected residues in a new structure; of whole chains, the unreliable ones."""
    chosen, viewer = one_protein(workspace, selections), workspace.viewer
    structure, record = chosen.structure, workspace.record(chosen.structure)
    choice = chosen_map(viewer, record, map)
    viewer.show_panel()
    analysis = yield from scored(workspace, structure)
    workspace.make_current(structure)
    residues = _residues_to_refine(chosen, analysis, has_map=choice is not None)
    if residues is not None and not residues.any():
        workspace.tab = "regions"
        workspace.tell(_why_nothing(analysis))
        return None
    reading = analysis.reading
    arguments = {
        "scored": analysis.message(maps=analysis.scorer.file is not None),
        "selection": residues,
        "sequence": sequence or reading.sequences or None,
        "density": density_message(viewer, record, reading, choice),
        "effort": effort,
        "seed": seed,
        "alternatives": alternatives,
    }
    found = yield WorkerJob("refine", arguments)
    record.density = choice
    if not found["offers"]:
        workspace.tell(found["summary"])
        return None
    if not structure.exists:
        raise DeepaccError("the structure was deleted while it was being refined")
    viewer.inform(found["summary"])
    _withdraw(workspace)
    offers = [Offer(**offer) for offer in found["offers"]]
    frame = crystal_motion(reading.atoms)
    proposal = Proposal(
        structure, found["verdict"], found["summary"], offers, found["improved"], frame
    )
    workspace.proposal = proposal
    return (yield from _show(workspace, proposal, proposal.recommended))


def alternative(workspace: Workspace, number: int | None = None) -> Steps[str | None]:
    """Show the next of the models that refinement offers, or this number. 0 is the start."""
    proposal = _waiting(workspace)
    last = len(proposal.offers)
    if not last:
        raise DeepaccError("this refinement has no alternatives")
    if number is not None and number > last:
        raise DeepaccError(f"there is no alternative {number}; the last is {last}")
    following = (proposal.shown + 1) % (last + 1)
    return (yield from _show(workspace, proposal, following if number is None else number))


def keep(workspace: Workspace) -> None:
    """Keep the model that is shown. The original stays as it was, hidden."""
    proposal = _waiting(workspace)
    _withdraw(workspace)
    if proposal.refined:
        proposal.original.set_shown(False)
        kept = proposal.refined.name
        workspace.tell(f"Kept {kept}. {proposal.original.name} is hidden, and unchanged.")


def discard(workspace: Workspace) -> None:
    """Delete the refined structure, and go back to the original."""
    _return_to_start(workspace, _waiting(workspace))
    workspace.proposal = None


def _residues_to_refine(
    chosen: ChosenResidues, analysis: Analysis, has_map: bool
) -> NDArray[np.bool_] | None:
    """None leaves the choice to refinement. A whole chain stands for its unreliable regions."""
    chosen.check_fits(analysis)
    residues = chosen.residues
    left_alone = analysis.reading.protein.environment.experimental and not has_map
    if residues.all() and not left_alone and (analysis.regions or has_map):
        return None
    doubtful = analysis.mask(*([] if left_alone else analysis.regions))
    for part in analysis.prediction.chain_slices:
        if residues[part].all():
            residues[part] = doubtful[part]
    return residues


def _why_nothing(analysis: Analysis) -> str:
    if not (analysis.regions and analysis.reading.protein.environment.experimental):
        return "Nothing needs refining. Select residues to rebuild them all the same."
    regions = ", ".join(map(analysis.span, analysis.regions))
    return (
        "This is an experimental structure, so nothing was moved. "
        f"Select residues, or give it a map. Doubtful: {regions}."
    )


def _waiting(workspace: Workspace) -> Proposal:
    if workspace.proposal is None:
        raise DeepaccError("no refined structure is waiting")
    return workspace.proposal


def _withdraw(workspace: Workspace) -> None:
    """End the choice, and leave the model that is shown."""
    proposal, workspace.proposal = workspace.proposal, None
    if proposal and proposal.refined:
        _erase_start(proposal.refined)


def _erase_start(refined: Structure) -> None:
    refined.draw_lines("start", np.zeros((0, 2, 3)), START, _START_RADIUS)


def _return_to_start(workspace: Workspace, proposal: Proposal) -> None:
    refined, proposal.refined, proposal.shown = proposal.refined, None, 0
    workspace.make_current(proposal.original)
    if refined:
        _erase_start(refined)
        leave_finding(workspace, refined)
        refined.delete()
        proposal.original.set_shown(True)
    workspace.prune()


def _show(workspace: Workspace, proposal: Proposal, number: int) -> Steps[str | None]:
    """Put an offer in the place of the start, of which a thin trace remains where they differ."""
    original, viewer = proposal.original, workspace.viewer
    _return_to_start(workspace, proposal)
    if number == 0:
        return None
    offer, record = proposal.offers[number - 1], workspace.record(original)
    leave_finding(workspace, original)
    refined = viewer.add_structure(offer.text, offer.format, f"{original.name}_refined", original)
    proposal.refined, proposal.shown = refined, number
    workspace.record(refined).inherit(record, proposal.frame)
    reading = workspace.read(refined)
    _catch_up(workspace, refined, original)
    original.set_shown(False)
    step = reading.motion_to(workspace.read(refined))
    trace = offer.start if step is None else moved(offer.start, step)
    refined.draw_lines("start", trace, START, _START_RADIUS)
    workspace.make_current(refined)
    source = record.analysis.scorer if record.analysis else None
    choices = source._asdict() if source and not source.file else {}
    try:
        yield from color(workspace, [Selection(refined)], confidence=offer.confidence, **choices)
    except DeepaccError:
        if refined.exists:
            raise
        return None  # the user has stepped on already
    if record.density and offer.changed.any() and len(offer.changed) == len(reading.residues):
        yield from show_in_density(workspace, refined, offer.changed)
    return refined.name


def _catch_up(workspace: Workspace, refined: Structure, original: Structure) -> None:
    """If the original has been superposed since it was refined, lay the model on it."""
    new, old = workspace.read(refined), workspace.read(original)
    places = dict(zip(old.residues, old.xyz[:, CA], strict=True))
    shared = [index for index, residue in enumerate(new.residues) if residue in places]
    if len(shared) < 3:
        return
    own = moved(new.xyz[shared, CA], refined.placement)
    others = moved(np.array([places[new.residues[index]] for index in shared]), original.placement)
    if np.median(np.linalg.norm(own - others, axis=1)) > _ELSEWHERE:
        motion = np.eye(4)
        motion[:3, :3], motion[:3, 3] = superpose(own, others)
        refined.move(motion)
