"""Independent models of one loop, relaxed, with all the evidence on each."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import cycle
from typing import NamedTuple

import numpy as np

from ...amino_acids import CA, CB
from ...comparison.lddt import LDDT_RADIUS, kept_share
from ...mechanics.engines import load_engine
from ...mechanics.kernels import Array
from ...mechanics.restraints import NO_RESTRAINTS, Restraints
from ...molecule.geometry import length
from ...molecule.protein import beta_carbons
from ...support.progress import Progress
from ..checkpoint import Tasks
from ..efforts import LoopEffort
from ..faults import find_faults
from ..judges import Judges
from ..restraints import AGGRESSIVE, make_restraints
from ..site import Site
from .disulfides import DISULFIDE_GAIN, Pair, possible_disulfides, with_disulfides
from .finalists import relax_finalists, tidied_start
from .loop import Loop
from .sampling import DISTINCT_RESULTS, LoopSample, Sampling, distinct_best, sample_loop

KEPT_OF_A_RUN = 5
GUESSES = 3  # disulfides that the searches of a gap take turns to try, beside none
SAMPLE_TEMPERATURE = 8.0  # at which a search's models count toward agreement
RANK_PENALTY = 2.0
NEARBY = Sampling(halves=0, relaxed=3, generations=1, children=16)


class _Plan(NamedTuple):
    """A search from nothing if `shift` is None; else from the start, its register shifted so."""

    shift: int | None = None
    disulfide: Pair | None = None


class LoopEnsemble(NamedTuple):
    """The finalists (n) of one window, and the searches (r) that began from nothing.

    If the window had a conformation, row 0 is that as it was, with the energy that it has once
    relaxed; and row 1 is it relaxed.
    """

    has_start: bool
    xyz: Array  # (n, L, 14, 3)
    sound: Array  # whether it has gained no fault
    energies: Array  # Rosetta's
    sampled_energies: Array  # the search's own; NaN for the start
    lddt: Array  # (n, window), predicted
    agreement: Array  # (n, window): lDDT against the searches that it did not come from
    likeness: Array  # lDDT against the start
    fits: Array  # correlation with the map; NaN with none
    shifts: Array
    winners: Array  # (r, window, 3): the Cα of each search's best
    usual_fit: float = 1.0  # the chain's median correlation with the map


def make_ensemble(
    site: Site,
    window: range,
    effort: LoopEffort,
    shifts: Sequence[int],
    judges: Judges,
    tasks: Tasks,
    progress: Progress,
) -> LoopEnsemble | None:
    """Search from nothing, near the start, and with its register shifted. None if none closes."""
    inside = np.isin(np.arange(len(site.xyz)), window)
    has_start = not np.isnan(site.xyz[window, CA]).any()
    restraints = NO_RESTRAINTS
    if judges.restraints and site.draft.present.all():
        prediction = judges.chain_prediction(site, site.xyz)
        restraints = make_restraints(site.xyz, prediction, AGGRESSIVE, inside, inside, splines=True)
    guesses = cycle([*possible_disulfides(site, window)[:GUESSES], None])
    plans = [_Plan(disulfide=next(guesses)) for _ in range(effort.runs)]
    plans += [_Plan(shift) for shift in dict.fromkeys([0, *shifts]) if has_start]
    finished = iter(range(1, len(plans) + 1))

    def report(_: LoopSample | None) -> None:
        done = next(finished)
        progress(
            0.7 * done / len(plans), f"Building the loop: {done} of {len(plans)} searches done"
        )

    progress(0.0, "Building the loop")
    search = partial(_search, site, window, effort.sampling, restraints)
    samples: list[LoopSample] = tasks.run(search, plans, LoopSample, report)
    runs = np.repeat(np.arange(len(plans)), [len(sample.energies) for sample in samples])
    every = LoopSample(*map(np.concatenate, zip(*samples, strict=True)))
    rows = _finalists(every, runs, window, effort.finalists)
    starts = every.xyz[rows]
    if has_start:
        starts = np.concatenate([[tidied_start(site, window, tasks.random())], starts])
    if not len(starts):
        return None

    progress(0.7, "Loading Rosetta's energy function")
    load_engine(judges.engine).load()
    relaxed = []
    for one in relax_finalists(site, window, starts, effort.schedule, judges.engine):
        relaxed.append(one)
        progress(0.7 + 0.2 * len(relaxed) / len(starts), "Relaxing the best models")
    xyz = np.array([site.xyz] * has_start + [one.xyz for one in relaxed])
    progress(0.9, "Scoring the best models")

    def of_finalists(values: Array, of_start: float) -> Array:
        return np.append(np.full(2 * has_start, of_start), values[rows])

    allowed = find_faults(site, site.xyz)
    independent = [sample for sample in samples[: effort.runs] if len(sample.energies)]
    return LoopEnsemble(
        has_start=has_start,
        xyz=xyz,
        sound=np.array([not find_faults(site, one).worse_than(allowed) for one in xyz]),
        energies=np.array([one.energy for one in relaxed[:has_start] + relaxed]),
        sampled_energies=of_finalists(every.energies, np.nan),
        lddt=np.array([judges.scores(site, one, inside) for one in xyz]),
        agreement=_agreement(xyz, of_finalists(runs, -1), samples[: effort.runs], window),
        likeness=window_lddt(xyz, xyz[:1], window).mean((1, 2)),
        fits=np.array([judges.fit(site, one, inside) for one in xyz], float),
        usual_fit=judges.usual_fit(site),
        shifts=of_finalists(np.array([plan.shift or 0 for plan in plans])[runs], 0).astype(int),
        winners=np.array([one.xyz[0, window, CA] for one in independent]).reshape(
            -1, len(window), 3
        ),
    )


def _search(
    site: Site,
    window: range,
    sampling: Sampling,
    restraints: Restraints,
    plan: _Plan,
    random: np.random.Generator,
) -> LoopSample:
    loop, shift = Loop(site, site.xyz, window, restraints, plan.disulfide), plan.shift
    if shift is None:
        xyz, energies = sample_loop(loop, sampling, KEPT_OF_A_RUN, random)
        possible = possible_disulfides(site, window)
        energies = energies - [DISULFIDE_GAIN * len(with_disulfides(x, possible)[1]) for x in xyz]
        return LoopSample(xyz[np.argsort(energies)], np.sort(energies))
    relaxed = NEARBY.children if shift else NEARBY.relaxed
    nearby = NEARBY._replace(relaxed=relaxed, generations=sampling.generations)
    return sample_loop(loop, nearby, KEPT_OF_A_RUN, random, site.xyz, shift)


def _finalists(every: LoopSample, runs: Array, window: range, count: int) -> Array:
    """The rows of each search's best, and then of the distinct ones that come nearest to theirs."""
    ranks = np.arange(len(runs)) - runs.searchsorted(runs)
    behind = every.energies - every.energies[runs.searchsorted(runs)]
    order = behind + RANK_PENALTY * ranks + 1e-3 * every.energies
    return distinct_best(every.xyz[:, window, :CB], order, count, DISTINCT_RESULTS / 2)


def window_lddt(models: Array, references: Array, window: range) -> Array:
    """Return the Cβ lDDT (models, references, window) between chains (n, L, 14, 3)."""
    own, theirs = (
        length(points[:, window, None] - points[:, None])
        for points in (beta_carbons(models), beta_carbons(references))
    )
    near = (theirs < LDDT_RADIUS) & (theirs > 0)
    columns = near.any((0, 1))
    own, theirs, near = own[..., columns], theirs[..., columns], near[..., columns]
    return (kept_share(own[:, None] - theirs) * near).sum(-1) / np.maximum(near.sum(-1), 1)


def _agreement(xyz: Array, origins: Array, samples: Sequence[LoopSample], window: range) -> Array:
    total, votes = np.zeros((len(xyz), len(window))), np.zeros((len(xyz), 1))
    for run, sample in enumerate(samples):
        if len(sample.energies):
            weights = np.exp((sample.energies[0] - sample.energies) / SAMPLE_TEMPERATURE)
            others = (origins != run)[:, None]
            total += others * np.average(window_lddt(xyz, sample.xyz, window), 1, weights)
            votes += others
    return total / np.maximum(votes, 1)
