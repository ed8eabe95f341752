"""CPU time and memory of ranking 150 and 1,500 models, side by side.

    python benchmarks/rank_speed.py [STRUCTURE]

The models are smooth random deformations of the structure's first chain, written to files.
"""

import argparse
import resource
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

import deepacc_core
from deepacc_core.network.predictor import NetworkPredictor
from deepacc_core.ranking import pipeline
from deepacc_core.structure import write_protein

SIZES = (150, 1500)
spent = Counter()


def time_calls(owner, name, part):
    function = getattr(owner, name)

    def timed(*arguments):
        start = time.process_time()
        result = function(*arguments)
        spent[part] += time.process_time() - start
        return result

    setattr(owner, name, timed)


def write_models(chain, folder):
    random, paths = np.random.default_rng(0), []
    for number in range(max(SIZES)):
        waves = np.sin(chain.xyz @ random.normal(0, 0.08, (3, 6)) + random.uniform(0, 7, 6))
        xyz = chain.xyz + waves @ random.normal(0, random.uniform(0.3, 2), (6, 3))
        paths.append(folder / f"{number}.pdb")
        write_protein(deepacc_core.Protein("model", (replace(chain, xyz=xyz),)), paths[-1])
    return paths


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("structure", nargs="?", default=deepacc_core.EXAMPLE)
    chain = deepacc_core.read_protein(parser.parse_args().structure).chains[0]
    time_calls(NetworkPredictor, "predict_chain", "network")
    time_calls(pipeline, "first_copies", "pool")
    time_calls(pipeline.pool_features, "features", "pool")
    print(f"{len(chain)} residues; CPU seconds\nmodels   network      pool     whole   peak MB")
    with tempfile.TemporaryDirectory() as folder:
        paths = write_models(chain, Path(folder))
        deepacc_core.rank(paths[:5], extras=())
        for size in SIZES:
            spent.clear()
            start = time.process_time()
            deepacc_core.rank(paths[:size], extras=())
            whole = time.process_time() - start
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(f"{size:6}{spent['network']:10.1f}{spent['pool']:10.1f}{whole:10.1f}{peak:10.0f}")


if __name__ == "__main__":
    main()
