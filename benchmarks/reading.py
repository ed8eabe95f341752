"""CPU seconds to read a file, fingerprint it and find its symmetry mates, at three sizes.

python benchmarks/reading.py

The inputs are blocks of unit cells of the example crystal, so that their own copies pack.
"""

import tempfile
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import gemmi
import numpy as np

import deepacc_core
from deepacc_core.molecule.environment import Crystal, Environment
from deepacc_core.molecule.fingerprint import fingerprint
from deepacc_core.structure import read_protein, symmetry_mates, write_protein

BLOCKS = ((1, 1, 1), (2, 2, 1), (3, 3, 3))


def block_of_cells(protein, counts):
    crystal = protein.environment.crystal
    axes, chains = crystal.axes, []
    for operation in gemmi.SpaceGroup(crystal.space_group).operations():
        matrix = np.array(operation.float_seitz())
        for shift, chain in product(product(*map(range, counts)), protein.chains):
            fractions = chain.xyz @ np.linalg.inv(axes) @ matrix[:3, :3].T + matrix[:3, 3]
            name = chr(65 + len(chains) // 26) + chr(65 + len(chains) % 26)
            residues = tuple(residue._replace(chain=name) for residue in chain.residues)
            chains.append(replace(chain, residues=residues, xyz=(fractions + shift) @ axes))
    cell = (*np.multiply(crystal.cell[:3], counts), *crystal.cell[3:])
    environment = Environment(crystal=Crystal(cell, "P 1"))
    return replace(protein, chains=tuple(chains), environment=environment)


def seconds(function, *arguments):
    times = []
    for _ in range(2):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def main():
    example = read_protein(deepacc_core.EXAMPLE)
    print("residues      PDB    mmCIF  fingerprint    mates")
    with tempfile.TemporaryDirectory() as folder:
        for protein in [example, *(block_of_cells(example, counts) for counts in BLOCKS)]:
            paths = [Path(folder, f"model.{suffix}") for suffix in ("pdb", "cif")]
            for path in paths:
                write_protein(protein, path)
            pdb, cif = (seconds(read_protein, path) for path in paths)
            assert len(symmetry_mates(protein, 12).xyz)
            print(
                f"{len(protein.residues):8}{pdb:9.3f}{cif:9.3f}"
                f"{seconds(fingerprint, protein):13.3f}{seconds(symmetry_mates, protein, 12):9.3f}"
            )


if __name__ == "__main__":
    main()
