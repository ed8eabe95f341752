"""How well pools of complexes are ranked by interface, beside VoroMQA's interface energy.

    python benchmarks/rank_interfaces.py FOLDER [--cache FILE] [--voromqa FILE.json]

FOLDER is laid out as for `deepacc train-ranker`. A pool counts if it has five models whose true
interface lDDT, from `deepacc compare`, spans more than 0.2. `--voromqa` runs Debian's
`voronota-voromqa`, and keeps its answers in that file.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import deepacc_core
from deepacc_core.comparison.lddt import lddt_pairs
from deepacc_core.molecule.protein import consecutive_slices
from deepacc_core.ranking.features.maps import correlation
from deepacc_core.structure import write_protein
from deepacc_core.support.files import stem
from deepacc_core.training.data.targets import find_targets
from deepacc_core.training.ranker.evaluation import SMALLEST_INTERFACE_POOL

SMALLEST_SPAN = 0.2
REACH = 7.0  # Å; atoms further from another chain cannot shape a contact with it


def interface_energy(path, known):
    """VoroMQA's pseudo-energy between chains: lower is better, and 0 if they do not touch.

    It is given only the residues near an interface, which saves most of its time.
    """
    if str(path) not in known:
        protein = deepacc_core.read_protein(path)
        present = ~np.isnan(protein.xyz[..., 0])
        residue = np.nonzero(present)[0]
        pairs = residue[lddt_pairs(protein.xyz[present], REACH)]
        across = pairs[:, protein.chain_index[pairs[0]] != protein.chain_index[pairs[1]]]
        near = np.isin(np.arange(len(present)), across)
        parts = zip(protein.chains, consecutive_slices(map(len, protein.chains)), strict=True)
        chains = tuple(chain.take(near[part]) for chain, part in parts if near[part].any())
        known[str(path)] = run_voromqa(deepacc_core.Protein("", chains)) if chains else 0.0
    return known[str(path)]


def run_voromqa(protein):
    with tempfile.TemporaryDirectory() as scratch:
        write_protein(protein, path := Path(scratch, "interface.pdb"))
        command = "voronota-voromqa", "--input", path, "--score-inter-chain", "--print-header"
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    scores = dict(zip(*map(str.split, lines.splitlines()[-2:]), strict=False))
    return float(scores.get("sel_voromqa_v1_energy", 0))


def pool_scores(target, cache, energies):
    """The true interface lDDT and GDT-TS, and each method's scores, in the order of the files."""
    native = deepacc_core.read_protein(target.native)
    compared = [deepacc_core.compare(path, native) for path in target.models]
    truth = np.array([found.interface_lddt or 0 for found in compared])
    if np.ptp(truth) <= SMALLEST_SPAN:
        return None
    pooled, alone = (
        {m.name: m for m in deepacc_core.rank(target.models, single=single, cache=cache).models}
        for single in (False, True)
    )
    names = list(map(stem, target.models))
    scores = {
        "rank": [pooled[name].score for name in names],
        "rank --single": [alone[name].score for name in names],
        "interface_lddt": [alone[name].interface_lddt for name in names],
        "pool_interface_lddt": [pooled[name].interface_estimate for name in names],
    }
    if energies is not None:
        scores["VoroMQA's interface energy"] = [
            -interface_energy(p, energies) for p in target.models
        ]
    gdt_ts = np.array([[pooled[n].gdt_ts, c.gdt_ts] for n, c in zip(names, compared, strict=True)])
    return truth, {method: np.array(values) for method, values in scores.items()}, gdt_ts


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--voromqa", type=Path)
    args = parser.parse_args()
    energies = None
    if args.voromqa:
        energies = json.loads(args.voromqa.read_bytes()) if args.voromqa.exists() else {}
    targets = [t for t in find_targets(args.folder) if len(t.models) >= SMALLEST_INTERFACE_POOL]
    with tempfile.TemporaryDirectory() as scratch:
        cache = args.cache or Path(scratch) / "cache"
        pools = [found for target in targets if (found := pool_scores(target, cache, energies))]
    if args.voromqa:
        args.voromqa.write_text(json.dumps(energies))

    print(f"{len(pools)} pools, {sum(len(truth) for truth, *_ in pools)} models")
    print("| | r | loss | error |")
    for method in pools[0][1]:
        r, loss, error = np.mean(
            [
                (correlation(true, own), true.max() - true[own.argmax()], np.abs(true - own).mean())
                for true, own in ((truth, scores[method]) for truth, scores, _ in pools)
            ],
            0,
        )
        print(f"| {method} | {r:.3f} | {loss:.3f} | {f'{error:.3f}' * method.endswith('lddt')} |")
    chance = np.mean([truth.max() - truth.mean() for truth, *_ in pools])
    print(f"| a random pick | | {chance:.3f} | |")
    r, error = np.mean([(correlation(*g.T), np.abs(np.diff(g)).mean()) for *_, g in pools], 0)
    print(f"GDT-TS of the assembly: r {r:.3f}, error {error:.3f}")


if __name__ == "__main__":
    main()
