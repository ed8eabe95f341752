"""CPU time of ranking, beside that of predicting the same files.

    python benchmarks/rank_speed.py [--model WEIGHTS] [--large]

The models are smooth random deformations of the example: 25 of a 586-residue complex made of three
copies of its dimer, and 150 of one chain. `--large` adds 1,500 of one chain. Predicting here draws
no maps and writes nothing, and both are timed with the network already loaded.
"""

import argparse
import resource
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import deepacc_core
from deepacc_core.structure import write_protein

REPEATS = 3


def three_dimers(dimer):
    """Two chains of three domains each."""
    chains, rows = [], np.r_[:98, 1:98, 1:99]  # trimmed, or they would be taken for six chains
    shifts = np.outer(np.repeat(range(3), (98, 97, 98)), [32, 0, 0])[:, None]
    for chain in (own.take(rows) for own in dimer.chains):
        residues = tuple(r._replace(number=n) for n, r in enumerate(chain.residues, 1))
        chains.append(replace(chain, residues=residues, xyz=chain.xyz + shifts))
    return chains


def write_models(chains, count, folder):
    random, paths = np.random.default_rng(0), []
    for number in range(count):
        waves, phases = random.normal(0, 0.08, (3, 6)), random.uniform(0, 7, 6)
        moves = random.normal(0, random.uniform(0.3, 2), (6, 3))
        bent = (replace(c, xyz=c.xyz + np.sin(c.xyz @ waves + phases) @ moves) for c in chains)
        paths.append(folder / f"{number}.pdb")
        write_protein(deepacc_core.Protein("model", tuple(bent)), paths[-1])
    return paths


def seconds(function, *arguments, **options):
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


def predict_all(paths, model):
    return [deepacc_core.predict(path, model).global_lddt for path in paths]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", default="standard")
    parser.add_argument("--large", action="store_true")
    args = parser.parse_args()
    dimer = deepacc_core.read_protein(deepacc_core.EXAMPLE)
    pools = [(three_dimers(dimer), 25, REPEATS), (dimer.chains[:1], 150, 1)]
    print("models  residues  predict (s)  rank (s)  ratio  peak MB")
    for chains, count, repeats in pools + [(dimer.chains[:1], 1500, 1)] * args.large:
        with tempfile.TemporaryDirectory() as folder:
            paths = write_models(chains, count, Path(folder))
            options = {"model": args.model, "extras": None if len(chains) > 1 else ()}
            deepacc_core.rank(paths[:3], **options)
            times = [
                (
                    seconds(predict_all, paths, args.model),
                    seconds(deepacc_core.rank, paths, **options),
                )
                for _ in range(repeats)
            ]
        predicting, ranking = np.median(times, 0)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"{count:6}{sum(map(len, chains)):10}{predicting:13.2f}{ranking:10.2f}"
            f"{ranking / predicting:7.2f}{peak:9.0f}"
        )


if __name__ == "__main__":
    main()
