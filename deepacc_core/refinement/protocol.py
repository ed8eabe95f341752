"""`refine`: from a structure to a refined one."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from numpy.typing import ArrayLike

from ..atoms import AtomTable
from ..errors import DeepaccError
from ..executor import Executor, InProcess
from ..mechanics.engines import check_engine
from ..molecule.density import Density
from ..molecule.fingerprint import fingerprint
from ..molecule.protein import Protein
from ..network.registry import DEFAULT_MODEL, resolve_model
from ..prediction import Prediction
from ..prediction.fitting import fit_prediction
from ..scoring import predict
from ..support.files import PathLike
from ..support.progress import Progress, silent, stage
from ..validation.matching import match_density
from .checkpoint import Tasks
from .efforts import Effort, named_effort
from .judges import Judges
from .plan import plan_selected, plan_unselected
from .report import report
from .result import Refinement
from .sequences import as_sequences, table_sequences
from .source import Source
from .steps import Steps
from .warming import compile_kernels


def refine(
    structure: PathLike | AtomTable | Protein,
    selection: str | ArrayLike | None = None,
    *,
    effort: str | Effort = "quick",
    seed: int = 0,
    model: PathLike = DEFAULT_MODEL,
    distogram: PathLike | None = None,
    prediction: Prediction | PathLike | None = None,
    sequence: PathLike | Mapping[str, str] | None = None,
    density: PathLike | Density | None = None,
    alternatives: int = 3,
    restraints: bool = False,
    engine: str = "tmol",
    executor: Executor | None = None,
    checkpoint: PathLike | None = None,
    progress: Progress = silent,
) -> Refinement:
    """Rebuild and relax a selection, or else whatever is in doubt, and say how far to trust it.

    `selection` is text such as "A:30-45,A:80-86" or a mask over the protein's residues. A gap in it
    is built from the file's sequence or from `sequence`: a FASTA file, letters, or letters for each
    chain id. `density` is a map to refine in. `restraints` adds the estogram's, and so does a
    `prediction` (an npz of DeepAccNet's will do), which also picks the first regions; scores always
    come from `model`. `checkpoint` is a folder that lets the same call resume, and is emptied when
    it ends. To cancel, raise from `progress`.

    The start comes back, with `improved` False, unless the evidence favours a change.
    """
    sizes = named_effort(effort)
    for name, value in (("the seed", seed), ("the number of alternatives", alternatives)):
        if value < 0:
            raise DeepaccError(f"{name} must be 0 or more, not {value}")
    check_engine(engine)
    source = Source(structure)
    protein = source.protein
    sequences = table_sequences(source.atoms) if sequence is None else as_sequences(sequence)
    plan = None if selection is None else plan_selected(protein, selection, sequences)
    guide = None if prediction is None else fitting_prediction(prediction, protein)
    if density is not None and not (isinstance(density, Density) and density.atom_width):
        progress(0.0, "Reading the map")
        density = match_density(protein, density)
    before = predict(protein, model, distogram, lambda *_: progress(0.01, "Scoring the start"))
    plan = plan or plan_unselected(protein, before, guide, density)

    distances = None if distogram is None else Path(distogram).resolve()
    judges = Judges(resolve_model(model), distances, engine, restraints or guide is not None)
    settings = (
        fingerprint(protein), plan.draft.protein.sequence, plan.selected.tolist(), sizes, judges,
        (guide or before).lddt.round(2).tolist(), source.waters.tolist(),
        density and (density.resolution, float(density.values.sum())),
    )  # fmt: skip
    tasks = Tasks(executor or InProcess(), seed, checkpoint, settings)
    steps = Steps(source.furnished(plan.draft, density), sizes, judges, tasks, guide)
    if plan.selected.any() or plan.whole:
        compile_kernels(stage(progress, 0.01, 0.03))
    steps.carry_out(plan, stage(progress, 0.03, 0.97))
    progress(0.97, "Scoring the result")
    result = report(source, plan, steps, before, alternatives)
    tasks.discard()
    progress(1.0, "Done")
    return result


def fitting_prediction(source: Prediction | PathLike, protein: Protein) -> Prediction:
    """Return the prediction, or raise DeepaccError if it is for other residues or coordinates."""
    if isinstance(source, Prediction):
        return fit_prediction(source, protein)
    return Prediction.load(source, protein)
