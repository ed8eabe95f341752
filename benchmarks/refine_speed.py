"""CPU time and memory of refinement beside one `fast_relax` repeat, all warm.

python benchmarks/refine_speed.py MODEL LOOP    (about 150 residues; a loop such as A:40-51)
"""

import argparse
import resource
import time

from refine_baseline import fast_relax

import deepacc_core
from deepacc_core.refinement import warm_up


def cpu_seconds(function, *arguments, **options):
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("model")
    parser.add_argument("loop")
    args = parser.parse_args()
    protein, refine = deepacc_core.read_protein(args.model), deepacc_core.refine
    times = {
        "warming up": cpu_seconds(warm_up),
        "quick on the loop, first call": cpu_seconds(refine, protein, args.loop),
        "quick on the loop": cpu_seconds(refine, protein, args.loop),
        "thorough on the loop": cpu_seconds(refine, protein, args.loop, effort="thorough"),
        "thorough on the whole model": cpu_seconds(refine, protein, effort="thorough"),
    }
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    times["one fast_relax repeat"] = baseline = cpu_seconds(fast_relax, protein)
    print(f"{len(protein.residues)} residues; refinement's peak memory {peak:.2f} GB")
    for name, seconds in times.items():
        print(f"{name:32}{seconds:7.1f} s{seconds / baseline:7.2f} of fast_relax")


if __name__ == "__main__":
    main()
