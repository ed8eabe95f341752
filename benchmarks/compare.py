"""CPU time of comparing assemblies of many copies, and agreement with the DockQ program.

    python benchmarks/compare.py [--dockq PROGRAM FOLDER]

FOLDER holds <target>/native.pdb and <target>/models/*, of complexes. DockQ 2 needs numpy 1, so it
has an environment of its own. Both programs choose the pairing of like chains themselves.
"""

import argparse
import json
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import deepacc_core
from deepacc_core.comparison.matching import match_residues
from deepacc_core.training.data.targets import find_targets

CAGES = {"T": 30, "O": 42, "I": 66}  # each group, and a radius in Å at which its copies touch
TARGETS = 20


def cage(chain, group, noise, random):
    """Copies of a chain under a point group, each displaced at random, in a random order."""
    xyz = chain.xyz - chain.xyz[:, 1].mean(0) + CAGES[group] * np.array([0.27, 0.53, 0.8])
    turns = random.permutation(Rotation.create_group(group).as_matrix())
    copies = [(xyz @ turn.T + random.normal(0, noise, 3)).astype("f") for turn in turns]
    return deepacc_core.Protein(group, tuple(replace(chain, xyz=copy) for copy in copies))


def report_speed():
    chain = deepacc_core.read_protein(deepacc_core.EXAMPLE).chains[0]
    random = np.random.default_rng(0)
    print("copies  residues  pairing (s)  whole (s)  RMSD (1.7 Å if rightly paired)")
    for group in CAGES:
        model, reference = (cage(chain, group, noise, random) for noise in (1, 0))
        start = time.process_time()
        match_residues(model, reference)
        paired = time.process_time()
        found = deepacc_core.compare(model, reference)
        times = f"{paired - start:13.2f}{time.process_time() - paired:11.2f}"
        print(f"{len(model.chains):6}{found.matched:10}{times}{found.rmsd:6.1f}")


def report_dockq(program, folder):
    targets, gaps = find_targets(folder), []
    for target in targets[:: max(len(targets) // TARGETS, 1)][:TARGETS]:
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch, "scores.json")
            command = program, target.models[0], target.native, "--n_cpu", "1", "--json", output
            if subprocess.run(command, capture_output=True, check=False).returncode:
                print(f"{target.name}: DockQ failed")
                continue
            theirs = json.loads(output.read_bytes())["GlobalDockQ"]
        ours = deepacc_core.compare(target.models[0], target.native).dockq
        print(f"{target.name:40}{ours:8.3f}{theirs:8.3f}")
        gaps.append(abs(ours - theirs))
    print(f"{len(gaps)} models: mean difference {np.mean(gaps):.4f}, largest {max(gaps):.4f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--dockq", nargs=2, type=Path, metavar=("PROGRAM", "FOLDER"))
    if dockq := parser.parse_args().dockq:
        report_dockq(*dockq)
    else:
        report_speed()


if __name__ == "__main__":
    main()
