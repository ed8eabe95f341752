"""Fit the rules by which refinement chooses among a loop's models, on training structures.

    python benchmarks/refine_fit_choice.py WORK [--models FOLDER] [--crystals FOLDER] [--model M]

With a folder, ensembles are first made and stored in WORK. Real models give a flagged loop each,
held-out targets first. Crystal structures give a gap, with the side chains within 10 Å cut too; the
same with a wrong loop put in, or the right one; and a stretch out of register. Then the network
scores every stored ensemble afresh, and the weights for refinement/loops/choice.py are printed with
cross-validated figures.
"""

import argparse
import pickle
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares, minimize
from scipy.special import softmax

import deepacc_core
from deepacc_core.amino_acids import CA, CB
from deepacc_core.comparison.lddt import beta_lddt
from deepacc_core.executor import InProcess
from deepacc_core.molecule.geometry import backbone_torsions
from deepacc_core.prediction.regions import unreliable_stretches
from deepacc_core.refinement.candidates import loop_candidates
from deepacc_core.refinement.checkpoint import Tasks
from deepacc_core.refinement.draft import Draft
from deepacc_core.refinement.efforts import EFFORTS
from deepacc_core.refinement.judges import Judges
from deepacc_core.refinement.loops import choice
from deepacc_core.refinement.loops.ensemble import make_ensemble
from deepacc_core.refinement.site import make_site
from deepacc_core.refinement.surroundings import atoms_of, nearest_distances
from deepacc_core.support.progress import silent
from deepacc_core.training.data.targets import find_targets, native_coordinates

LONGEST_CHAIN, FOLDS, RIDGE, SOFTNESS = 450, 5, 0.1, 0.03


def site_of(protein, window, xyz=None):
    draft = Draft.of(protein)
    draft = draft if xyz is None else draft.with_xyz(xyz, draft.span(0))
    return make_site(draft, 0, np.isin(np.arange(len(protein.chains[0])), window))


def collect(path, site, window, truth, judges, shifts=()):
    """The stored ensemble, made if there is none."""
    if not path.exists() and site.can_rebuild(window):
        tasks = Tasks(InProcess(), 0, None, None)
        if found := make_ensemble(
            site, window, EFFORTS["quick"].loop, shifts, judges, tasks, silent
        ):
            path.write_bytes(pickle.dumps((site, window, found, truth)))
    return pickle.loads(path.read_bytes())[2] if path.exists() else None


def collect_models(folder, work, count, judges):
    random, targets = np.random.default_rng(0), find_targets(folder)
    targets = [targets[index] for index in random.permutation(len(targets))]
    for target in sorted(targets, key=lambda target: not target.held_out):
        if len(list(work.glob("model*"))) >= count:
            return
        protein = deepacc_core.read_protein(target.models[random.integers(len(target.models))])
        if (size := len(protein.residues)) > LONGEST_CHAIN or len(protein.chains) > 1:
            continue
        lddt = deepacc_core.predict(protein, judges.model).lddt
        truth = native_coordinates(protein, deepacc_core.read_protein(target.native))
        windows = [
            run
            for run in unreliable_stretches(protein, lddt)
            if 6 <= len(run) <= 14 and run.start > 3 and run.stop < size - 3
        ]
        if windows := [run for run in windows if not np.isnan(truth[run, CA]).any()]:
            window = min(windows, key=lambda run: lddt[run].mean())
            path = work / f"model{'-held-out' * target.held_out}.{target.name}"
            collect(path, site_of(protein, window), window, truth, judges)


def collect_crystals(folder, work, count, judges):
    random, targets = np.random.default_rng(0), find_targets(folder)
    for turn, index in enumerate(random.permutation(len(targets))):
        if len(list(work.glob("gap*"))) >= count:
            return
        target, size = targets[index], random.integers(8, 13)
        protein = deepacc_core.read_protein(target.native)
        if not protein.environment.crystal or not 100 < len(protein.residues) < LONGEST_CHAIN:
            continue
        truth = protein.chains[0].xyz
        phi, psi, _ = np.degrees(backbone_torsions(truth)).T
        regular = ~(np.hypot(phi + 63, psi + 42) > 25) | ((phi < -95) & (psi > 105))
        counts = np.convolve(regular + 99 * np.isnan(phi + psi), np.ones(size + 2), "valid")
        if target.resolution > 2.1 or not (firsts := np.flatnonzero(counts < size / 2)).size:
            continue
        window = range(first := int(random.choice(firsts)) + 1, first + size)
        cut = truth.copy()
        cut[np.isfinite(nearest_distances(cut[:, CA], atoms_of(cut[window]), 10)), CB + 1 :] = (
            np.nan
        )
        cut[window] = np.nan
        gap = site_of(protein, window, cut)
        if not (found := collect(work / f"gap.{target.name}", gap, window, truth, judges)):
            continue
        wrong = choice.alpha_rmsd(found.xyz[:, window, CA], truth[window, CA]) > 2.5
        if wrong.any():
            site = site_of(protein, window, found.xyz[wrong.argmax()])
            collect(work / f"displaced.{target.name}", site, window, truth, judges)
        elif turn % 2:
            collect(work / f"right.{target.name}", site_of(protein, window), window, truth, judges)
        if turn % 3 == 0 and not (path := work / f"shifted.{target.name}").exists():
            shift, first = (
                int(random.choice([-2, -1, 1, 2])),
                int(random.integers(2, max(len(truth) - 18, 3))),
            )
            stretch = range(first, first + 15)
            for xyz in loop_candidates(protein, stretch, 1, random, shift=shift):
                collect(
                    path,
                    site_of(protein, stretch, xyz[: len(truth)]),
                    stretch,
                    truth,
                    judges,
                    [-shift],
                )


def load(path, judges):
    """The kind of case, its ensemble as this network scores it, and each residue's true lDDT."""
    site, window, ensemble, truth = pickle.loads(path.read_bytes())
    inside = np.isin(np.arange(len(truth)), window)
    lddt = np.array([judges.scores(site, xyz, inside) for xyz in ensemble.xyz])
    true = np.array([beta_lddt(xyz, truth)[inside] for xyz in ensemble.xyz])
    return path.name.partition(".")[0], ensemble._replace(lddt=lddt), true


def fit(cases, rule, size):
    """Gains over a start by least squares; in a gap only the order counts, so by what is picked."""

    def misses(weights):
        errors = [rule(one, weights) - (true.mean(1) - true[0].mean()) for _, one, true in cases]
        return np.concatenate([*errors, RIDGE * weights])

    def loss(weights):
        picked = [softmax(rule(one, weights) / SOFTNESS) @ true.mean(1) for _, one, true in cases]
        return RIDGE * weights @ weights - np.sum(picked)

    if cases[0][1].has_start:
        return least_squares(misses, np.zeros(size)).x
    return minimize(loss, np.zeros(size), bounds=[(0, None)] * size).x


def report(cases, rule, size):
    """Print the weights, and what choosing by them gains on folds that they were not fitted to."""
    print(f"weights {fit(cases, rule, size).round(3).tolist()}")
    rows = {}
    for fold in range(FOLDS):
        weights = fit([case for k, case in enumerate(cases) if k % FOLDS != fold], rule, size)
        for kind, ensemble, true in cases[fold::FOLDS]:
            means, best = true.mean(1), choice.best_row(ensemble, rule(ensemble, weights))
            gain, shown = means[best] - means[0], choice.confidence(ensemble, best).mean()
            row = gain, gain > 0.02, gain < -0.05, means.max() - means[0], shown - means[best]
            rows.setdefault(kind, []).append(row)
    print(
        f"{'':20}"
        + "".join(f"{name:>10}" for name in ("gain", "better", "harmed", "possible", "overrated"))
    )
    for kind, found in rows.items():
        print(f"{kind:16}{len(found):4}" + "".join(f"{value:10.3f}" for value in np.mean(found, 0)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("work", type=Path)
    parser.add_argument("--models", type=Path)
    parser.add_argument("--crystals", type=Path)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--model", default="standard")
    args = parser.parse_args()
    judges = Judges(args.model, None, "tmol", False)
    args.work.mkdir(parents=True, exist_ok=True)
    if args.models:
        collect_models(args.models, args.work, args.count, judges)
    if args.crystals:
        collect_crystals(args.crystals, args.work, args.count, judges)
    cases = [load(path, judges) for path in sorted(args.work.iterdir())]
    for has_start, rule, weights in (
        (True, choice.gains_over_start, choice.REPLACING),
        (False, choice.gap_merits, choice.BUILDING),
    ):
        if own := [case for case in cases if case[1].has_start == has_start]:
            report(own, rule, len(weights))


if __name__ == "__main__":
    main()
