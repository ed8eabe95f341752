"""Run every check on a protein."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from .. import scoring
from ..errors import DeepaccError
from ..molecule.density import Density
from ..molecule.protein import Protein
from ..prediction import Prediction
from ..prediction.fitting import fit_prediction
from ..structure import symmetry_mates
from ..support.files import PathLike
from ..support.progress import Progress, silent, stage
from .accuracy import check_accuracy
from .clashes import check_clashes
from .correlation import DensityFit, density_fit
from .covalent import check_bonds_and_angles, check_chirality
from .crowding import check_crowding
from .findings import merge_reasons
from .flips import check_flips
from .gaps import check_gaps
from .matching import match_density
from .poor_fit import check_density_fit, confirmed_residues
from .register import check_register
from .subject import Subject
from .summary import summarise
from .torsions import check_peptides, check_ramachandran, check_rotamers
from .types import GEOMETRY_KINDS, Reason, Validation

MATE_REACH = 5.0  # Å
POOR_MEDIAN_FIT = 0.6


def validate(
    source: PathLike | Protein,
    density: PathLike | Density | None = None,
    *,
    prediction: Prediction | None = None,
    model: PathLike = "standard",
    resolution: float | None = None,
    columns: Sequence[str] | None = None,
    progress: Progress = silent,
) -> Validation:
    """List what is wrong with a structure, worst place first, with a track for each measure.

    `density` is an MTZ, sf-mmCIF, CCP4 or MRC file, or a `Density`. `resolution` (Å) and `columns`
    (the amplitude and the phase) are found where they are not given. `prediction` saves making one
    with `model`, and must be of these coordinates. Of alternative conformers, only the most
    occupied one is judged.
    """
    protein = scoring.as_protein(source)
    if density is not None:
        progress(0.0, "Reading the map")
        density = match_density(protein, density, resolution, columns)
    elif resolution is not None or columns:
        raise DeepaccError("a resolution or columns were given, but no map")
    if prediction is None:
        prediction = scoring.predict(protein, model, progress=stage(progress, 0.1, 0.5))
    else:
        prediction = fit_prediction(prediction, protein)

    subject = Subject(protein, symmetry_mates(protein, MATE_REACH))
    fit = DensityFit(*np.full((3, len(subject)), np.nan, np.float32))
    if density is not None:
        progress(0.5, "Comparing with the map")
        fit = density_fit(protein, density, mates=subject.mates)
    progress(0.55, "Checking the geometry")
    confirmed = confirmed_residues(fit, density)
    reasons = [*check_geometry(subject, density, confirmed), *check_density_fit(subject, fit)]
    progress(0.65, "Trying other registers")
    reasons += check_register(subject, density)
    progress(0.8, "Finding the distances in error")
    reasons += check_accuracy(subject, prediction, confirmed)
    findings = merge_reasons(subject, reasons)
    progress(1.0, "Done")
    return Validation(
        name=protein.name,
        residues=subject.residues,
        findings=findings,
        lddt=prediction.lddt,
        geometry=_geometry_track(len(subject), reasons),
        backbone_fit=fit.backbone,
        side_chain_fit=fit.side_chain,
        b_factors=_b_factors(protein),
        torsions=np.degrees(subject.torsions),
        summary=summarise(subject, prediction, findings, density, fit),
        notes=(*prediction.notes, *_notes(subject, density, fit)),
        prediction=prediction,
    )


def check_geometry(
    subject: Subject, density: Density | None = None, confirmed: np.ndarray | None = None
) -> Iterator[Reason]:
    """The reasons of GEOMETRY_KINDS, which need no prediction."""
    clashes = list(check_clashes(subject))
    yield from clashes
    yield from check_crowding(subject, clashes, confirmed)
    yield from check_ramachandran(subject)
    yield from check_rotamers(subject)
    yield from check_peptides(subject)
    yield from check_flips(subject, density)
    yield from check_bonds_and_angles(subject)
    yield from check_chirality(subject)
    yield from check_gaps(subject)


def _geometry_track(size: int, reasons: Sequence[Reason]) -> np.ndarray:
    track = np.zeros(size, np.float32)
    for reason in reasons:
        if reason.kind in GEOMETRY_KINDS:
            np.maximum.at(track, list(reason.residues), reason.severity)
    return track


def _b_factors(protein: Protein) -> np.ndarray:
    """NaN throughout where the column holds something else, such as pLDDT or one constant."""
    columns = [
        np.full(len(chain), np.nan) if chain.b_factors is None else chain.b_factors
        for chain in protein.chains
    ]
    values = np.concatenate(columns).astype(np.float32)
    real = protein.environment.experimental and (values != values[0]).any()
    return values if real else np.full_like(values, np.nan)


def _notes(subject: Subject, density: Density | None, fit: DensityFit) -> Iterator[str]:
    crystal = subject.protein.environment.crystal
    if crystal is not None and crystal.has_symmetry and not len(subject.mates.xyz):
        yield "The copies that the unit cell gives do not pack, so symmetry mates were not checked."
    if density is None:
        return
    if outside := np.isnan(fit.backbone).sum():
        yield f"{outside} of {len(subject)} residues lie outside the map and have no correlation."
    if outside < len(subject) and np.nanmedian(fit.backbone) < POOR_MEDIAN_FIT:
        yield "The whole model fits the map poorly; only the places that fit worst are listed."
