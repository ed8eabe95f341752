"""From what the user asked for to what is refined, and in what way."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ..amino_acids import CA
from ..errors import DeepaccError
from ..molecule.density import Density
from ..molecule.geometry import length, peptide_bonds
from ..molecule.protein import Protein, consecutive_slices
from ..prediction import Prediction
from ..prediction.regions import runs, selection_text, unreliable_residues, unreliable_stretches
from ..validation.correlation import density_fit
from .draft import Draft
from .gaps import Gap, Sequences, find_gaps
from .selection import selected_residues
from .surroundings import Mask
from .windows import LONGEST

LONGEST_GAP = 30  # residues
SOUND_MEAN, SOUND_MEDIAN = 0.92, 0.94  # relaxing a chain this good gains nothing
POOR_FIT = 0.2  # below the median residue's correlation with the map


@dataclass(frozen=True, eq=False)
class RefinementPlan:
    """`selected` is over the draft's residues, whose empty ones are all to be built.

    `whole` are the indices of chains to refine whole. `regions` are left for the user to choose.
    """

    draft: Draft
    selected: Mask
    whole: tuple[int, ...] = ()
    regions: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)


def plan_unselected(
    protein: Protein, scores: Prediction, guide: Prediction | None, density: Density | None
) -> RefinementPlan:
    """Poor chains whole, and the doubtful regions of the others.

    An experimental structure is never taken whole, and without its map is not moved at all.
    """
    draft, lddt = Draft.of(protein), (guide or scores).lddt
    doubtful = np.zeros(len(lddt), bool)
    if guide is not None:
        doubtful = np.concatenate([unreliable_residues(chain) for chain in guide.chains])
    else:
        doubtful[[index for run in unreliable_stretches(protein, lddt) for index in run]] = True
    if density is not None:
        from ..validation.register import register_shifts

        fits = density_fit(protein, density).backbone
        doubtful &= ~(fits > np.nanmedian(fits) - POOR_FIT / 4)
        doubtful |= fits < np.nanmedian(fits) - POOR_FIT
        for reason in register_shifts(protein, density):
            doubtful[list(reason.residues)] = True
    if protein.environment.experimental and density is None:
        stretches = runs(doubtful, draft.joined[1:])
        regions = tuple(selection_text(protein.residues, run) for run in stretches)
        return RefinementPlan(draft, np.zeros_like(doubtful), regions=regions)
    whole = []
    for index, span in enumerate(scores.chain_slices):
        poor = lddt[span].mean() < SOUND_MEAN or np.median(lddt[span]) < SOUND_MEDIAN
        if poor and not protein.environment.experimental:
            whole.append(index)
            doubtful[span] = False
    return RefinementPlan(draft, doubtful, tuple(whole))


def plan_selected(
    protein: Protein, selection: str | ArrayLike, sequences: Sequences | None
) -> RefinementPlan:
    """The selection, with the gaps that it names or crosses, and the absent ends that it names."""
    gaps = find_gaps(protein, sequences, ends=True)
    every = Draft.of(protein, [gap for gap in gaps if gap.sequence])
    named = np.zeros(len(every.origin), bool)
    if isinstance(selection, str):
        named = _named(selection, every, gaps)
    else:
        named[every.present] = selected_residues(selection, protein.residues)
    selected, notes, wanted = named[every.present], [], []
    asked = {residue for residue, one in zip(every.protein.residues, named, strict=True) if one}
    starts = [span.start for span in consecutive_slices(map(len, protein.chains))]
    for gap in gaps:
        at, inner = (
            starts[gap.chain] + gap.position,
            0 < gap.position < len(protein.chains[gap.chain]),
        )
        own = [index for index, residue in enumerate(gap.residues) if residue in asked]
        if not own and not (inner and selected[at - 1] and selected[at]):
            continue
        if not inner:
            part = slice(own[-1] + 1) if gap.position else slice(own[0], None)
            gap = gap._replace(residues=gap.residues[part], sequence=gap.sequence[part])
        if not (cause := _obstacle(protein, gap, inner, sequences)):
            wanted.append(gap)
        elif selected[protein.chain_index == gap.chain].sum() > LONGEST:
            notes.append(f"Left open: {cause}.")
        else:
            raise DeepaccError(f"nothing was moved: {cause}")
    draft = Draft.of(protein, wanted)
    chosen = ~draft.present
    chosen[draft.present] = selected
    return RefinementPlan(draft, chosen, notes=notes)


def _named(text: str, every: Draft, gaps: tuple[Gap, ...]) -> Mask:
    """A chain's name alone does not ask for its absent ends."""
    residues, named = every.protein.residues, np.zeros(len(every.origin), bool)
    for part in text.split(","):
        try:
            found = selected_residues(part, residues)
        except DeepaccError as error:
            if "matches no" in str(error) and (unknown := [g for g in gaps if not g.sequence]):
                raise DeepaccError(f"{error}. To build {_how(unknown[0], None)}") from None
            raise
        by_name = part.strip().removesuffix(":") in {residue.chain for residue in residues}
        named |= found & (every.present | (not by_name))
    return named


def _how(gap: Gap, sequences: Sequences | None) -> str:
    lacking = (
        "no sequence given or in the file fits it" if sequences else "the file has no sequence"
    )
    return f"the {gap.label.partition(',')[0]}, give the full sequence (--sequence): {lacking}"


def _obstacle(protein: Protein, gap: Gap, inner: bool, sequences: Sequences | None) -> str:
    """Why a gap cannot be built, or nothing."""
    count, xyz = len(gap.sequence), protein.chains[gap.chain].xyz
    if not count:
        return f"to build {_how(gap, sequences)}"
    if count > LONGEST_GAP:
        return f"{gap.label}, and at most {LONGEST_GAP} are built at once"
    if inner and not peptide_bonds(xyz[gap.position - 1 : gap.position + 1]).any():
        apart = length(xyz[gap.position, CA] - xyz[gap.position - 1, CA])
        if apart > 3.6 * (count + 1) + 3:
            return f"{gap.label}, too few to span the {apart:.0f} Å between their neighbours"
    return ""
