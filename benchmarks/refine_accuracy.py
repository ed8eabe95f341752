"""How much true all-atom lDDT refinement gains.

    python benchmarks/refine_accuracy.py FOLDER LIST -o OUT [--method METHOD]

FOLDER is laid out as for training. LIST names its starting models, one on each line, as
<target>/models/<model>.pdb. Results go to OUT/<target>/<model>.pdb; those already there are kept.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import deepacc_core
from deepacc_core.comparison.lddt import all_atom_lddt, beta_lddt
from deepacc_core.refinement.efforts import EFFORTS
from deepacc_core.refinement.faults import find_faults
from deepacc_core.refinement.side_chains import conventionally_named
from deepacc_core.refinement.whole_structure import WholeStructure
from deepacc_core.structure import write_protein
from deepacc_core.training.data.targets import native_coordinates, read_chain

COLUMNS = "start", "gain", "named alike", "gain Cβ", "predicted", "clashes"


def refined(protein, args):
    if args.method == "fast_relax":
        from refine_baseline import fast_relax

        return fast_relax(protein, args.seed)
    effort = replace(EFFORTS[args.effort], pair_restraints=args.method == "guided")
    return deepacc_core.refine(protein, effort=effort, seed=args.seed).protein


def measure(start, result, native):
    """`named alike` is the gain once all three name their symmetric atoms by one rule."""
    chain = start.chains[0]
    before, after, truth = chain.xyz, result.chains[0].xyz, native_coordinates(chain, native)
    every = np.ones(len(chain), bool)
    named = [conventionally_named(chain.sequence, xyz, every) for xyz in (before, after, truth)]
    return (
        all_atom_lddt(before, truth),
        all_atom_lddt(after, truth) - all_atom_lddt(before, truth),
        all_atom_lddt(named[1], named[2]) - all_atom_lddt(named[0], named[2]),
        np.nanmean(beta_lddt(after, truth) - beta_lddt(before, truth)),
        deepacc_core.predict(result).global_lddt - deepacc_core.predict(start).global_lddt,
        find_faults(WholeStructure(start).site(0, None), after).clashes,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("list", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument(
        "--method", choices=("guided", "unrestrained", "fast_relax"), default="guided"
    )
    parser.add_argument("--effort", choices=EFFORTS, default="thorough")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print(f"{'':36}" + "".join(f"{name:>12}" for name in (*COLUMNS, "CPU s")))
    rows = []
    for line in args.list.read_text().split():
        path, began = args.folder / line, time.process_time()
        target, start = path.parent.parent, deepacc_core.read_protein(path)
        output = args.output / target.name / path.name
        if not output.exists():
            write_protein(refined(start, args), output)
        spent = time.process_time() - began
        result = deepacc_core.read_protein(output)
        rows.append((*measure(start, result, read_chain(target / "native.pdb")), spent))
        print(f"{target.name:36}" + "".join(f"{value:12.3f}" for value in rows[-1]), flush=True)
    print(f"{f'mean of {len(rows)}':36}" + "".join(f"{value:12.3f}" for value in np.mean(rows, 0)))
    gains = np.array(rows)[:, 1]
    print(
        f"better {np.mean(gains > 0):.2f}, harmed by over 0.02 {np.mean(gains < -0.02):.2f}, "
        f"standard error of the gain {gains.std(ddof=1) / len(gains) ** 0.5:.3f}"
    )


if __name__ == "__main__":
    main()
