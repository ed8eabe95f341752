"""Pools of known quality, made by bending one chain of a crystal structure."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from deepacc_core import Chain, Protein
from deepacc_core.structure import write_protein


def bent(chain, degrees, seed):
    """Turn the rest of the chain about every third Cα-C bond, by about this much."""
    random, xyz = np.random.default_rng(seed), chain.xyz.astype(float)
    for index in range(2, len(chain) - 1, 3):
        pivot, axis = xyz[index, 2].copy(), xyz[index, 2] - xyz[index, 1]
        turn = Rotation.from_rotvec(axis / 1.52 * random.normal(0, np.radians(degrees)))
        xyz[index, 3] = (xyz[index, 3] - pivot) @ turn.as_matrix().T + pivot
        xyz[index + 1 :] = (xyz[index + 1 :] - pivot) @ turn.as_matrix().T + pivot
    return replace(chain, xyz=xyz.astype(np.float32))


def moved(chain, seed):
    random = np.random.default_rng(seed)
    xyz = chain.xyz @ Rotation.random(None, random).as_matrix() + random.normal(0, 50, 3)
    return replace(chain, xyz=xyz.astype(np.float32))


def part(chain, *spans):
    rows = [row for start, stop in spans for row in range(start, stop)]
    sequence = "".join(chain.sequence[row] for row in rows)
    return Chain(tuple(chain.residues[row] for row in rows), sequence, chain.xyz[rows])


def graded_pool(chain, degrees=(0, 2, 3, 5, 8, 12, 20, 40)):
    return [Protein(f"bent{d:02}", (bent(chain, d, d),)) for d in degrees]


def docking_poses(dimer, degrees=(0, 8, 25, 60, 150)):
    """The second chain turned about its centre, and drawn back so that it clashes little."""
    first, second = dimer.chains
    centre, poses = second.xyz[:, 1].mean(0), []
    away = centre - first.xyz[:, 1].mean(0)
    for turn in degrees:
        matrix = Rotation.from_rotvec([turn, 0, 0], degrees=True).as_matrix()
        xyz = (second.xyz - centre) @ matrix.T + centre + away * min(turn, 60) / 200
        poses.append(Protein(f"turned{turn:02}", (first, replace(second, xyz=xyz.astype("f")))))
    return poses


def write_pool(models, folder):
    for model in models:
        write_protein(model, folder / f"{model.name}.pdb")
    return folder
