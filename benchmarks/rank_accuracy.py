"""How well each setting ranks pools of ten models or more, with 95% bootstrap intervals.

    python benchmarks/rank_accuracy.py FOLDER [--cache FILE] [--tables DIR] [--plot FILE.png]

FOLDER is laid out as for `deepacc train-ranker`. Where a target's info.json has `gdt_ts`, a score
for each model from the TM-score program, that is the truth; otherwise `deepacc compare`'s is.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.stats import bootstrap

import deepacc_core
from deepacc_core.comparison import matched_reference
from deepacc_core.comparison.lddt import beta_lddt
from deepacc_core.executor import InProcess
from deepacc_core.ranking.features import BASE, EXTRAS, MAP_GROUPS, names_of
from deepacc_core.ranking.ranker import load_rankers
from deepacc_core.ranking.store import open_store
from deepacc_core.support.files import stem
from deepacc_core.training.data.targets import find_targets
from deepacc_core.training.ranker.evaluation import MEASURES, SMALLEST_POOL, pool_measures
from deepacc_core.training.ranker.examples import make_examples

SETTINGS = {
    f"{'single-' * single}{name}": {"single": single, "extras": extras}
    for single in (False, True)
    for name, extras in (("none", ()), ("maps-images", MAP_GROUPS), ("all", EXTRAS))
}
GROUPS = (*BASE, *EXTRAS, "pool")
COLOURS = dict(zip(GROUPS, ("#0072B2", "#E69F00", "#D55E00", "#CC79A7", "#555555"), strict=True))


def true_scores(target):
    """Each model's GDT-TS, and its lDDT out of the native's residues."""
    info = target.native.with_name("info.json")
    stated = json.loads(info.read_bytes()).get("gdt_ts", {}) if info.exists() else {}
    native, truth = deepacc_core.read_protein(target.native), {}
    for path in target.models:
        model = deepacc_core.read_protein(path)
        lddt = np.nansum(beta_lddt(model.xyz, matched_reference(model, native)))
        gdt_ts = stated.get(stem(path)) or deepacc_core.compare(model, native).gdt_ts
        truth[stem(path)] = gdt_ts, lddt / len(native.sequence)
    return truth


def network_alone(model):
    return (model.lddt * model.coverage,) * 2


def ranker(model):
    return model.gdt_ts, model.pool_lddt or model.lddt * model.coverage


def consensus_alone(model):
    return (np.nan_to_num(model.consensus).mean(),) * 2


def report(label, rankings, truths, scores):
    pools = [
        (np.array([truth[m.name] for m in found.models]), np.array(list(map(scores, found.models))))
        for found, truth in zip(rankings, truths, strict=True)
    ]
    cells = []
    for values in pool_measures(pools).T:
        low, high = bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
        cells.append(f"{values.mean():.3f} ({low:.3f}-{high:.3f})")
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def report_settings(targets, cache, tables):
    truths = list(map(true_scores, targets))
    print(f"{len(targets)} pools, {sum(map(len, truths))} models\n| | {' | '.join(MEASURES)} |")
    for label, settings in SETTINGS.items():
        rankings = [deepacc_core.rank(t.models, cache=cache, **settings) for t in targets]
        report(label, rankings, truths, ranker)
        if label == "none":
            report("the network alone", rankings, truths, network_alone)
            report("the consensus alone", rankings, truths, consensus_alone)
        for target, ranking in zip(targets if tables else (), rankings, strict=False):
            ranking.save(tables / label / f"{target.name}.csv")


def importances(ranker, examples):
    """How far predicted GDT-TS moves when a feature is shuffled among a pool's models."""
    random, found = np.random.default_rng(0), {}
    for group in ranker.groups:
        for column, name in enumerate(names_of(group)):
            moves = []
            for example in examples * 5:
                values = example.groups[group].copy()
                random.shuffle(values[:, column])
                changed = ranker.predict(example.groups | {group: values})
                moves.append(np.abs(changed - ranker.predict(example.groups))[:, 0].mean())
            found[group, name] = np.mean(moves)
    return found


def plot_importances(examples, path, shown=25):
    figure, rankers = Figure((11, 6.5), layout="constrained"), load_rankers()
    panels = (("With the pool", GROUPS), ("--single", (*BASE, *EXTRAS)))
    for axes, (title, groups) in zip(figure.subplots(1, 2, sharex=True), panels, strict=True):
        top = sorted(importances(rankers[groups], examples).items(), key=lambda i: i[1])[-shown:]
        names, colours = [name for (_, name), _ in top], [COLOURS[group] for (group, _), _ in top]
        axes.barh(names, [move for _, move in top], color=colours)
        axes.set(title=title, xlabel="change in GDT-TS when shuffled")
        axes.margins(y=0.01)
        axes.spines[["top", "right"]].set_visible(False)
    axes.legend([Patch(color=colour) for colour in COLOURS.values()], COLOURS, frameon=False)
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--tables", type=Path, help="keep each setting's rankings in this folder")
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    targets = [t for t in find_targets(args.folder) if len(t.models) >= SMALLEST_POOL]
    with tempfile.TemporaryDirectory() as scratch:
        cache = args.cache or Path(scratch) / "cache"
        report_settings(targets, cache, args.tables)
        if args.plot:
            most = max(len(target.models) for target in targets)
            with open_store(cache) as store:
                examples, _ = make_examples(targets, GROUPS, "standard", most, InProcess(), store)
            plot_importances([e for e in examples if "pool" in e.groups], args.plot)


if __name__ == "__main__":
    main()
