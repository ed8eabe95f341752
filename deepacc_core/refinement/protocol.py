"""`refine`: from a structure to a refined one, chain by chain."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..atoms import AtomTable
from ..errors import DeepaccError
from ..executor import Executor, InProcess
from ..mechanics.kernels import Array
from ..molecule.protein import Protein
from ..network.registry import resolve_model
from ..prediction import Prediction
from ..scoring import predict
from ..support.files import PathLike
from ..support.progress import Progress, silent, stage
from .checkpoint import Checkpoint
from .context import Context
from .efforts import EFFORTS, Effort
from .engines import check_engine
from .faults import find_faults
from .pool import CLASH_PENALTY, Member
from .search import Search
from .selection import selected_residues
from .site import Mask, Site, bound_residues
from .whole_structure import WholeStructure
from .windows import default_selection

# A selection's new backbone has beaten the relaxed start with energy counted, so it wins a tie.
TIE = 0.015
# The network favours some programs' geometry, so between two forms of a poor model it cannot judge
# a small difference, and the refined one has nearly always been truer. By the start's score:
WHOLE_CHAIN_TIE = [0.85, 0.92], [0.06, 0]


@dataclass(frozen=True, eq=False)
class Refinement:
    """The result. Masks are over `protein.residues`; `atoms` is None if a Protein was given."""

    protein: Protein
    atoms: AtomTable | None
    before: Prediction
    after: Prediction
    improved: bool  # if not, `protein` and `atoms` are the start
    rebuilt: Mask
    summary: str


def refine(
    structure: PathLike | AtomTable | Protein,
    selection: str | ArrayLike | None = None,
    *,
    effort: str | Effort = "quick",
    seed: int = 0,
    model: PathLike = "standard",
    distogram: PathLike | None = None,
    prediction: Prediction | PathLike | None = None,
    engine: str = "tmol",
    executor: Executor | None = None,
    checkpoint: PathLike | None = None,
    progress: Progress = silent,
) -> Refinement:
    """Rebuild and relax a selection, or else whatever is not sound.

    `selection` is text such as "A:30-45,A:80-86" or a mask over the protein's residues.
    `prediction` (an npz of DeepAccNet's will do) picks the first regions and restraints; scores
    always come from `model`. `checkpoint` is a folder that lets the same call resume, and is
    emptied when it ends. To cancel, raise from `progress`.
    """
    sizes = _effort(effort)
    if seed < 0:
        raise DeepaccError(f"the seed must be 0 or more, not {seed}")
    check_engine(engine)
    whole = WholeStructure(structure)
    selected = None if selection is None else selected_residues(selection, whole.protein.residues)
    guide = None if prediction is None else fitting_prediction(prediction, whole.protein)
    before = predict(whole.protein, model, distogram, stage(progress, 0, 0.02))
    guide = guide or before
    wanted = _chains_to_refine(whole, selected, guide)

    after, checkpoints, cleared = list(before.chains), [], 0
    rebuilt, held = np.zeros((2, len(whole.xyz)), bool)
    for turn, (index, chosen) in enumerate(wanted.items()):
        site, rows = whole.site(index, chosen), whole.rows(index)
        held[rows] = site.held if site.selected is None else site.held & site.selected
        if not site.moving.any():
            continue
        own, guiding = before.chains[index], guide.chains[index]
        distances = None if distogram is None else Path(distogram).resolve()
        context = Context(site, sizes, engine, resolve_model(model), distances)
        scores = own.lddt.round(2), guiding.lddt.round(2)
        settings = index, seed, site.sequence, sizes, engine, context.model, distances
        arrays = site.chain.xyz, site.moving, site.obstacles, *scores
        checkpoints.append(Checkpoint(checkpoint, settings, arrays))
        share = stage(progress, *np.interp([turn, turn + 1], [0, len(wanted)], [0.02, 1]))
        search = Search(context, (seed, index), executor or InProcess(), checkpoints[-1], share)
        for member in search.run(guiding):
            xyz = _only_changes(whole.start[rows], site.chain.xyz, member.xyz)
            predicted = context.predict(xyz)
            old, new = (find_faults(site, one).clashes for one in (site.chain.xyz, member.xyz))
            if _beats_start(site, member, own.lddt, predicted.lddt, old - new):
                cleared += old - new
                whole.xyz[rows], rebuilt[rows] = xyz, member.rebuilt
                after[index] = predicted
                break
    for finished in checkpoints:
        finished.discard()

    improved = any(new is not old for new, old in zip(after, before.chains, strict=True))
    result = Refinement(
        protein=whole.refined_protein() if improved else whole.protein,
        atoms=None if isinstance(structure, Protein) else whole.refined_atoms(),
        before=before,
        after=replace(before, chains=tuple(after)),
        improved=improved,
        rebuilt=rebuilt,
        summary="",
    )
    return replace(result, summary=_summary(result, bool(wanted), selected, held, cleared))


def fitting_prediction(source: Prediction | PathLike, protein: Protein) -> Prediction:
    """The prediction, once it is known to have the protein's chains' lengths."""
    prediction = source if isinstance(source, Prediction) else Prediction.load(source, protein)
    theirs, ours = ([len(chain) for chain in one.chains] for one in (prediction, protein))
    if theirs != ours:
        raise DeepaccError(
            f"the prediction's chains have {theirs} residues, the structure's {ours}"
        )
    return prediction


def _chains_to_refine(
    whole: WholeStructure, selected: Mask | None, guide: Prediction
) -> dict[int, Mask | None]:
    """Each such chain's index, and its selection: None for all of it."""
    if selected is not None:
        choices: list[Mask | None] = [selected[span] for span in whole.slices]
    else:
        choices = [
            default_selection(predicted, bound_residues(chain, whole.surroundings(index)))
            for index, (chain, predicted) in enumerate(
                zip(whole.protein.chains, guide.chains, strict=True)
            )
        ]
    return {index: mask for index, mask in enumerate(choices) if mask is None or mask.any()}


def _beats_start(
    site: Site, member: Member, before: Array, after: Array, clashes_removed: int
) -> bool:
    """Better by the prediction, once clashes are counted too.

    A selection is judged by its own residues: the network marks down the whole of a crystal
    structure once a part of it looks modelled.
    """
    gains = after - before
    if site.selected is None:
        gain = gains.mean() + np.interp(before.mean(), *WHOLE_CHAIN_TIE)
    else:
        gain = gains[site.selected].mean() + TIE * member.rebuilt.any()
    return bool(gain + CLASH_PENALTY * clashes_removed > 0)


def _effort(effort: str | Effort) -> Effort:
    if isinstance(effort, Effort):
        return effort
    if effort not in EFFORTS:
        raise DeepaccError(f"no effort named {effort!r}: choose {', '.join(EFFORTS)}")
    return EFFORTS[effort]


def _only_changes(start: Array, completed: Array, refined: Array) -> Array:
    """Atoms that were built only for the engine's sake go again."""
    changed = (np.nan_to_num(refined) != np.nan_to_num(completed)).any((1, 2))
    return np.where(changed[:, None, None], refined, start)


def _summary(
    result: Refinement, tried: bool, selected: Mask | None, held: Mask, cleared: int
) -> str:
    before, after = result.before.lddt, result.after.lddt
    if not tried:
        return (
            f"Nothing needs refining: the structure is sound (predicted lDDT {before.mean():.2f})."
        )
    if result.improved:
        text = f"Predicted lDDT {before.mean():.3f} to {after.mean():.3f}"
        if selected is not None:
            text += (
                f", in the selection {before[selected].mean():.3f} to {after[selected].mean():.3f}"
            )
        count = result.rebuilt.sum()
        text += f"; {count} residues rebuilt" if count else "; relaxed, not rebuilt"
        text += f"; {cleared} fewer clashes." if cleared > 1 else "."
        if selected is None and after.mean() < before.mean():
            text += " The network cannot tell so small a fall from a gain: compare the two."
    else:
        text = f"Nothing beat the start (predicted lDDT {before.mean():.3f}), so it is unchanged."
    if held.any():
        residues = result.protein.residues
        labels = [residues[index].label for index in np.flatnonzero(held)]
        shown = ", ".join(labels[:8]) + (", ..." if len(labels) > 8 else "")
        text += f" Held in place, being modified or bound to a metal or ligand: {shown}."
    return text
