"""How well each setting ranks pools of ten models or more, with 95% bootstrap intervals.

    python benchmarks/rank_accuracy.py FOLDER [--cache FILE] [--plot docs/ranking_features.png]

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
from deepacc_core.executor import InProcess
from deepacc_core.ranking.features import BASE, EXTRAS, GROUPS, MAP_GROUPS, names_of
from deepacc_core.ranking.features.maps import correlation
from deepacc_core.ranking.ranker import load_rankers
from deepacc_core.ranking.store import open_store
from deepacc_core.support.files import stem
from deepacc_core.training.data.targets import find_targets
from deepacc_core.training.ranker.evaluation import MEASURES, SMALLEST_POOL, pool_measures
from deepacc_core.training.ranker.examples import make_examples

SETTINGS = [
    {"single": single, "extras": extras}
    for single in (False, True)
    for extras in ((), MAP_GROUPS, EXTRAS)
]
COLOURS = dict(
    zip(GROUPS, ("#0072B2", "#009E73", "#E69F00", "#D55E00", "#CC79A7", "#555555"), strict=True)
)


def true_scores(target):
    info = target.native.with_name("info.json")
    stated = json.loads(info.read_bytes()).get("gdt_ts", {}) if info.exists() else {}
    native, truth, local = deepacc_core.read_protein(target.native), {}, {}
    for path in target.models:
        found = deepacc_core.compare(path, native)
        truth[stem(path)] = stated.get(stem(path), found.gdt_ts), found.global_lddt * found.coverage
        local[stem(path)] = found.lddt
    return truth, local


def local_r(model, true):
    present, known = ~np.isnan(model.residue_lddt), ~np.isnan(true)
    estimates = model.residue_lddt, model.consensus, model.local_estimate
    return [correlation(values[present][known], true[known]) for values in estimates]


def report(label, pools):
    cells = []
    for values in pool_measures(pools).T:
        low, high = bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
        cells.append(f"{values.mean():.3f} ({low:.3f}-{high:.3f})")
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def report_settings(targets, cache):
    truths, local_truths = zip(*map(true_scores, targets), strict=True)
    print(f"{len(targets)} pools, {sum(map(len, truths))} models\n| | {' | '.join(MEASURES)} |")
    for settings in SETTINGS:
        pools, local = [], []
        for target, truth, local_truth in zip(targets, truths, local_truths, strict=True):
            models = deepacc_core.rank(target.models, cache=cache, **settings).models
            scores = [(model.gdt_ts, model.lddt) for model in models]
            pools.append((np.array([truth[model.name] for model in models]), np.array(scores)))
            local.append(np.mean([local_r(m, local_truth[m.name]) for m in models], 0))
        extras = ",".join(settings["extras"]) or "none"
        report(f"{'--single ' * settings['single']}--extras {extras}", pools)
        if settings is SETTINGS[0]:
            print("per-residue r of network, consensus and their mean:", np.mean(local, 0).round(3))


def report_baselines(examples):
    """One feature in the ranker's place, on the distinct models, against `compare`'s truth."""
    for label, group, names in (
        ("plain consensus", "pool", ("pool GDT-TS", "pool lDDT")),
        ("the network alone", "network", ("mean lDDT", "mean lDDT")),
    ):
        columns = [names_of(group).index(name) for name in names]
        report(
            label, [(e.truth, e.groups[group][:, columns] * e.coverage[:, None]) for e in examples]
        )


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
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    targets = [t for t in find_targets(args.folder) if len(t.models) >= SMALLEST_POOL]
    with tempfile.TemporaryDirectory() as scratch:
        cache = args.cache or Path(scratch) / "cache"
        report_settings(targets, cache)
        with open_store(cache) as store:
            groups, most = (*BASE, *EXTRAS), max(len(target.models) for target in targets)
            examples, _ = make_examples(targets, groups, "standard", most, InProcess(), store)
    examples = [example for example in examples if "pool" in example.groups]
    report_baselines(examples)
    if args.plot:
        plot_importances(examples, args.plot)


if __name__ == "__main__":
    main()
