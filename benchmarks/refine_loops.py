"""How near the crystal structure a missing loop is built.

    python benchmarks/refine_loops.py FOLDER -o OUT [--effort thorough]

Each folder of FOLDER has native.pdb, models/gapped.pdb with its SEQRES, and info.json, whose
"select" names the gap. The RMSD is of N, Cα, C and O, with no superposition.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np

import deepacc_core
from deepacc_core.amino_acids import CB
from deepacc_core.refinement import warm_up
from deepacc_core.refinement.efforts import EFFORTS
from deepacc_core.refinement.loops.sampling import backbone_rmsd
from deepacc_core.training.data.targets import native_coordinates


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--effort", choices=EFFORTS, default="thorough")
    args = parser.parse_args()
    warm_up()
    print(f"{'':16}{'RMSD':>8}{'of 4':>8}{'shown':>8}{'CPU s':>8}")
    rows = []
    for target in sorted(args.folder.iterdir()):
        selection, began = (
            json.loads((target / "info.json").read_text())["select"],
            time.process_time(),
        )
        result = deepacc_core.refine(target / "models/gapped.pdb", selection, effort=args.effort)
        spent, built = time.process_time() - began, result.built
        result.save(args.output / target.name / "gapped.pdb")
        truth = native_coordinates(result.protein, deepacc_core.read_protein(target / "native.pdb"))
        misses = [
            backbone_rmsd(one.protein.xyz[built, :CB], truth[built, :CB])
            for one in (result, *result.alternatives)
        ]
        rows.append((misses[0], min(misses), result.confidence[built].mean(), spent))
        cells = "".join(f"{value:8.2f}" for value in rows[-1])
        print(f"{target.name:16}{cells}  {result.verdict}", flush=True)
    print(
        f"{f'median of {len(rows)}':16}" + "".join(f"{value:8.2f}" for value in np.median(rows, 0))
    )
    print(f"under 1 Å: {np.mean(np.array(rows)[:, 0] < 1):.2f}")


if __name__ == "__main__":
    main()
