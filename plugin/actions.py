"""What each command does. The first line of a docstring is the command's help in both viewers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deepacc_core.errors import DeepaccError
from deepacc_core.prediction import Prediction

from .analysis import Source, Truth
from .palettes import PAIR, PALETTES, TOO_CLOSE, TOO_FAR
from .results import Proposal, Ranked, Ranking
from .tasks import Job, Steps
from .viewer import Selection, Structure

if TYPE_CHECKING:
    from .controller import Controller

_ELSEWHERE = 5.0  # Å between two models' centres, past which the camera must follow


class Target(NamedTuple):
    """A selection as residues, which unlike atom rows outlast the wait for the worker."""

    structure: Structure
    residues: NDArray[np.bool_]


def color(
    controller: Controller,
    selections: Sequence[Selection],
    palette: str | None = None,
    model: str | None = None,
    distogram: str | None = None,
) -> Steps[dict[str, Prediction]]:
    """Colour residues by predicted accuracy (Cβ lDDT)."""
    targets, predictions = _targets(controller, selections), {}
    if palette:
        _set_palette(controller, palette)
    for structure, residues in targets:
        analysis = yield from controller.scored(structure, _source(model, distogram))
        if len(residues) != len(analysis.lddt):
            raise DeepaccError(f"{structure.name} changed while it was waiting; try again")
        scores = analysis.reading.per_atom(np.where(residues, analysis.lddt, np.nan))
        controller.paint(structure).apply(scores, PALETTES[controller.palette])
        controller.viewer.show_legend(PALETTES[controller.palette])
        controller.current = structure
        predictions[structure.name] = analysis.prediction
    return predictions


def restore(controller: Controller, selections: Sequence[Selection]) -> None:
    """Put back the colours from before deepacc's."""
    for structure, rows in selections:
        if structure in controller.paints:
            atoms = np.full(len(structure.atoms()), rows is None)
            atoms[rows] = True
            controller.paints[structure].remove(atoms)
    controller.update_legend()


def palette(controller: Controller, name: str = "safe") -> None:
    """Choose the colour scale, and recolour what is coloured."""
    _set_palette(controller, name)
    controller.update_legend()


def show_map(
    controller: Controller,
    selections: Sequence[Selection],
    show: str | None = None,
    file: str | None = None,
    model: str | None = None,
    distogram: str | None = None,
) -> Steps[Prediction]:
    """Open the panel with the error map and the profile, or save them as an image."""
    structure = _target(controller, selections).structure
    if not file and not controller.viewer.show_panel():
        controller.viewer.warn("there is no window for the panel; name a file to save the map in")
    analysis = yield from controller.scored(structure, _source(model, distogram))
    window = controller.figure_window if structure is controller.current else None
    controller.current, controller.map = structure, show or controller.map
    if file:
        from .figure import save_figure

        save_figure(analysis, controller.map, PALETTES[controller.palette], window, file)
        controller.tell(f"Saved {file}")
    return analysis.prediction


def pair(controller: Controller, selections: Sequence[Selection]) -> Steps[None]:
    """Draw the distance between two residues, and report its expected error."""
    structure, residues = _target(controller, selections)
    if residues.sum() != 2:
        raise DeepaccError(f"a pair is two residues, but the selection has {residues.sum()}")
    analysis = yield from controller.scored(structure)
    ends = np.flatnonzero(residues)
    structure.draw_pairs("pair", analysis.reading.beta_rows[ends][None], PAIR, labelled=True)
    distance, error, *_ = analysis.pair(*ends)
    verdict = "not predicted between chains" if error is None else f"expected error {error:+.1f} Å"
    names = " to ".join(map(analysis.label, ends.tolist()))
    controller.viewer.inform(f"{names}: {distance:.1f} Å, {verdict}")


def worst(controller: Controller, selections: Sequence[Selection], count: int = 20) -> Steps[None]:
    """Draw the worst distances: red too far, blue too close. A count of 0 removes all dashes."""
    structure, residues = _target(controller, selections)
    far = close = np.empty((0, 2), np.int64)
    if count:
        analysis = yield from controller.scored(structure)
        found = np.array(analysis.worst_pairs(residues, count)).reshape(-1, 3)
        rows, errors = analysis.reading.beta_rows[found[:, :2].astype(int)], found[:, 2]
        far, close = rows[errors > 0], rows[errors <= 0]
        largest = np.abs(errors).max(initial=0)
        controller.tell(f"{len(far)} too far (red), {len(close)} too close (blue); "
                        f"the largest expected error is {largest:.1f} Å")  # fmt: skip
    else:
        structure.draw_pairs("pair", far, PAIR, labelled=True)
    structure.draw_pairs("too_far", far, TOO_FAR, labelled=False)
    structure.draw_pairs("too_close", close, TOO_CLOSE, labelled=False)


def compare(
    controller: Controller, selections: Sequence[Selection], reference: Structure | None = None
) -> Steps[Truth | None]:
    """Show the true errors against a reference beside the predicted ones; without one, stop."""
    others = [selection for selection in selections if selection.structure is not reference]
    structure = _target(controller, others or selections).structure
    analysis = yield from controller.scored(structure)
    controller.current, analysis.truth = structure, None
    if reference:
        controller.viewer.show_panel()
        both = {"model": analysis.reading, "reference": controller.read(reference)}
        name = reference.name
        result = yield Job("compare", {role: each.message() for role, each in both.items()})
        analysis.truth = Truth(name, **result)
        controller.tell(f"Against {name}: {analysis.truth.summary}")
    return analysis.truth


def refine(
    controller: Controller, selections: Sequence[Selection], effort: str = "quick", seed: int = 0
) -> Steps[str | None]:
    """Rebuild the selected residues in a new structure; of whole chains, the unreliable ones."""
    structure, residues = _target(controller, selections)
    controller.viewer.show_panel()
    analysis = yield from controller.scored(structure)
    controller.current, whole = structure, residues.all()
    for part in analysis.prediction.chain_slices:
        if residues[part].all():
            residues[part] = analysis.mask(*analysis.regions)[part]
    if not residues.any():
        controller.tell("Nothing needs refining. Select residues to rebuild them all the same.")
        return None
    source = analysis.source
    result = yield Job(
        "refine",
        {
            "atoms": analysis.reading.atoms.columns(),
            "selection": None if whole else residues,
            "effort": effort,
            "seed": seed,
            "model": source.model,
            "distogram": source.distogram,
            "prediction": analysis.message()["prediction"] if source.file else None,
        },
    )
    if result["file"] is None:
        controller.tell(result["summary"])
        return None
    controller.viewer.inform(result["summary"])
    name = f"{analysis.reading.protein.name}_refined"
    refined = controller.viewer.add_structure(**result["file"], name=name, like=structure)
    controller.proposal = Proposal(structure, refined, result["summary"])
    yield from color(controller, [Selection(refined)], None, source.model, source.distogram)
    return refined.name


def keep(controller: Controller) -> None:
    """Keep the refined structure, and hide the original."""
    original, refined, _ = _decide(controller)
    original.set_shown(False)
    controller.tell(f"Kept {refined.name}. {original.name} is hidden, and unchanged.")


def discard(controller: Controller) -> None:
    """Delete the refined structure."""
    original, refined, _ = _decide(controller)
    refined.delete()
    controller.current = original
    controller.prune()


def cancel(controller: Controller) -> None:
    """Stop the running prediction, refinement or ranking."""
    controller.runner.cancel()


def rank(
    controller: Controller,
    selections: Sequence[Selection],
    file: str | None = None,
    single: bool = False,
    model: str = "standard",
) -> Steps[list[tuple[str, float, float]]]:
    """Rank models of one protein by predicted GDT-TS."""
    structures = [selection.structure for selection in selections]
    counts = Counter(structure.name for structure in structures)
    by_name = {
        each.name if counts[each.name] == 1 else f"{each.name} ({number})": each
        for number, each in enumerate(structures, 1)
    }
    models = [{"name": name, "atoms": each.atoms().columns()} for name, each in by_name.items()]
    controller.viewer.show_panel()
    result = yield Job("rank", {"models": models, "single": single, "model": model, "file": file})
    rows = [Ranked(by_name[name], gdt_ts, lddt) for name, gdt_ts, lddt in result["rows"]]
    controller.ranking = Ranking(rows, result["summary"])
    controller.prune()
    for place, (name, gdt_ts, lddt) in enumerate(result["rows"], 1):
        controller.viewer.inform(f"{place}. {name}: predicted GDT-TS {gdt_ts:.3f}, lDDT {lddt:.3f}")
    for reason in result["left_out"]:
        controller.viewer.warn(f"left out: {reason}")
    controller.tell(result["summary"])
    return [tuple(row) for row in result["rows"]]


def show(controller: Controller, selections: Sequence[Selection]) -> Steps[None]:
    """Show one model, coloured, and hide the other ranked ones."""
    structure, before = _target(controller, selections).structure, controller.current
    for row in controller.ranking.rows if controller.ranking else ():
        row.structure.set_shown(False)
    structure.set_shown(True)
    # Superposed models are best compared from a fixed camera.
    centres = [np.nanmean(each.atoms().xyz, 0) for each in (structure, before) if each]
    if len(centres) == 1 or np.linalg.norm(centres[0] - centres[1]) > _ELSEWHERE:
        controller.viewer.zoom(Selection(structure))
    yield from color(controller, [Selection(structure)])


def export(
    controller: Controller,
    selections: Sequence[Selection],
    file: str | None = None,
    format: str | None = None,
) -> Steps[None]:
    """Write a structure's scores to a file. Its suffix chooses the format, unless one is named."""
    if not file:
        raise DeepaccError("name a file to write")
    analysis = yield from controller.scored(_target(controller, selections).structure)
    data = {
        "atoms": analysis.reading.atoms.columns(),
        "prediction": analysis.message()["prediction"],
    }
    yield Job("export", data | {"file": file, "format": format})
    controller.tell(f"Saved {file}")


def open_prediction(
    controller: Controller, selections: Sequence[Selection], file: str | None = None
) -> Steps[Prediction]:
    """Colour a structure by the prediction in an npz file from deepacc or DeepAccNet."""
    if not file:
        raise DeepaccError("name an npz file to open")
    structure = _target(controller, selections).structure
    analysis = yield from controller.scored(structure, Source(file=file))
    yield from color(controller, [Selection(structure)])
    controller.viewer.show_panel()
    return analysis.prediction


def _targets(controller: Controller, selections: Sequence[Selection]) -> list[Target]:
    """The protein residues among the selections. A ligand's own object is passed over."""
    targets, problems = [], []
    for structure, rows in selections:
        try:
            residues = controller.read(structure).residues_of(rows)
        except DeepaccError as error:
            problems.append(str(error))
            continue
        if residues.any():
            targets.append(Target(structure, residues))
        else:
            problems.append(f"{structure.name}: no protein residue is selected")
    if not targets:
        raise DeepaccError("; ".join(problems))
    for problem in problems:
        controller.viewer.inform(f"Passed over {problem}")
    return targets


def _target(controller: Controller, selections: Sequence[Selection]) -> Target:
    first, *others = targets = _targets(controller, selections)
    if others:
        names = ", ".join(target.structure.name for target in targets[:4])
        raise DeepaccError(f"select one structure, not {len(targets)} ({names})")
    return first


def _source(model: str | None, distogram: str | None) -> Source | None:
    return Source(model or "standard", distogram) if model or distogram else None


def _set_palette(controller: Controller, name: str) -> None:
    controller.palette = name
    for structure in controller.analyses:
        controller.check(structure)
        controller.show_scores(structure)


def _decide(controller: Controller) -> Proposal:
    proposal, controller.proposal = controller.proposal, None
    if proposal is None:
        raise DeepaccError("no refined structure is waiting")
    return proposal
