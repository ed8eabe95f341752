"""How many crystal structures keep their symmetry mates, as deposited, damaged and displaced.

    python benchmarks/packing.py TARGETS

TARGETS holds <target>/native.pdb. Every fourth is read, and used if it has a cell and is small.
"""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from deepacc_core.amino_acids import CA
from deepacc_core.structure import read_protein, symmetry_mates

MOST_RESIDUES = 600


def moved(protein, turn, shift):
    def mapped(part):
        return replace(part, xyz=(part.xyz @ turn + shift).astype(np.float32))

    chains = tuple(map(mapped, protein.chains))
    return replace(protein, chains=chains, environment=mapped(protein.environment))


def with_loop_in_a_mate(protein, mates):
    chain = protein.chains[0]
    apart, nearest = KDTree(mates.xyz[::5]).query(chain.xyz[:, CA])
    middle, xyz = apart.argmin(), chain.xyz.copy()
    xyz[max(middle - 6, 0) : middle + 6] += 1.5 * (mates.xyz[5 * nearest[middle]] - xyz[middle, CA])
    return replace(protein, chains=(replace(chain, xyz=xyz), *protein.chains[1:]))


def main(folder):
    kept, count = Counter(), 0
    for path in sorted(Path(folder).glob("*/native.pdb"))[::4]:
        if "CRYST1" not in path.read_text():
            continue
        if len((protein := read_protein(path)).residues) > MOST_RESIDUES:
            continue
        count += 1
        if not len((mates := symmetry_mates(protein, 4)).xyz):
            continue
        kept["as deposited"] += 1
        turn = Rotation.random(random_state=count).as_matrix()
        for name, changed in {
            "twelve residues pushed into a mate": with_loop_in_a_mate(protein, mates),
            "turned at random and moved by 10 Å": moved(protein, turn, 10 * turn[0]),
            "moved to the origin": moved(protein, np.eye(3), -np.nanmean(protein.xyz, (0, 1))),
            "moved by 3 Å": moved(protein, np.eye(3), 3 * turn[0]),
        }.items():
            kept[name] += len(symmetry_mates(changed, 4).xyz) > 0
    for name, number in kept.items():
        print(f"| {name} | {number} |")
    print(f"of {count} structures")


if __name__ == "__main__":
    main(sys.argv[1])
