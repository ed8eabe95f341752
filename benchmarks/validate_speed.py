"""The CPU time of validation with a map, beside that of a prediction with its error maps.

    OMP_NUM_THREADS=1 python benchmarks/validate_speed.py DENSITY/*/

Each folder holds a model.* and a data* or map.*. Times are warm, the best of three, and leave out
reading the files; validation includes its own prediction.
"""

import argparse
import time
from pathlib import Path

from deepacc_core import predict, read_protein, validate
from deepacc_core.structure.density import read_density


def best_time(function, *arguments):
    times = []
    for _ in range(3):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    print("model\tresidues\tpredict (s)\tvalidate (s)\tratio")
    for folder in parser.parse_args().folders:
        protein = read_protein(next(folder.glob("model.*")))
        density = read_density(next(path for path in folder.iterdir() if "model" not in path.name))
        predicting = best_time(lambda each: predict(each).draw_maps(), protein)
        validating = best_time(validate, protein, density)
        times = f"{predicting:.3f}\t{validating:.3f}\t{validating / predicting:.1f}"
        print(folder.name, len(protein.sequence), times, sep="\t")


if __name__ == "__main__":
    main()
