"""The all-atom step as one repeat of PyRosetta's Cartesian FastRelax. It has not been run.

A job's potentials, of other molecules and of a map, are not in the pose. They count in the energy
that is returned, and a model that walks into another molecule is discarded afterwards.
"""

from __future__ import annotations

import tempfile
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyrosetta
from pyrosetta import rosetta

from ...amino_acids import ATOM_NAMES, RESIDUE_NAMES, type_indices
from ...atoms import protein_atoms
from ...molecule.protein import Chain, Protein, Residue
from ...structure import to_structure
from ..chemistry import atom_types, with_hydrogens
from ..kernels import Array
from ..potentials import atom_energies
from . import Relaxation, Relaxed, Topology
from .rosetta_constraints import constraint_lines, tether_lines

_ONE_AT_A_TIME = threading.Lock()  # for Rosetta's one random generator


@cache
def _score_function() -> Any:
    pyrosetta.init("-mute all")
    function = pyrosetta.create_score_function("ref2015_cart")
    function.set_weight(rosetta.core.scoring.ScoreType.atom_pair_constraint, 1.0)
    function.set_weight(rosetta.core.scoring.ScoreType.coordinate_constraint, 1.0)
    return function


def _pose(topology: Topology, chain_xyz: Array) -> Any:
    """Each unbroken stretch is a chain of its own, so that Rosetta does not join them."""
    sequence, chains = topology.sequence, []
    breaks = np.flatnonzero(~topology.bonded[1:-1]) + 1
    for count, (start, stop) in enumerate(pairwise([0, *breaks.tolist(), len(sequence)])):
        label = "AB"[count % 2]
        residues = [
            Residue(label, i + 1, "", RESIDUE_NAMES[sequence[i]]) for i in range(start, stop)
        ]
        xyz = chain_xyz[start:stop].copy()
        xyz[[code == "G" for code in sequence[start:stop]], 4:] = np.nan
        chains.append(Chain(tuple(residues), sequence[start:stop], xyz))
    structure = to_structure(protein_atoms(Protein("model", tuple(chains))))
    structure.setup_entities()
    pose = pyrosetta.Pose()
    rosetta.core.import_pose.pose_from_pdbstring(pose, structure.make_pdb_string())
    rosetta.core.pose.addVirtualResAsRoot(pose)
    return pose


def _restrain(pose: Any, job: Relaxation, start: Array) -> None:
    lines = list(constraint_lines(job.topology.sequence, job.restraints, coarse=False))
    lines += tether_lines(job, start, pose.total_residue())
    if lines:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "restraints.cst")
            path.write_text("".join(lines))
            mover = rosetta.protocols.constraint_movers.ConstraintSetMover()
            mover.constraint_file(str(path))
            mover.apply(pose)


def load() -> None:
    _score_function()


def relax(job: Relaxation, starts: Sequence[Array]) -> Iterator[Relaxed]:
    atoms = atom_types(type_indices(job.topology.sequence))
    for start in starts:
        xyz, energy = _fast_relax(job, start)
        outside = atom_energies(job.potentials, with_hydrogens(xyz).reshape(1, -1, 3), atoms)
        yield Relaxed(xyz, energy + float(outside.reshape(len(xyz), -1)[job.flexible].sum()))


def _fast_relax(job: Relaxation, start: Array) -> tuple[Array, float]:
    with _ONE_AT_A_TIME:
        protocol = rosetta.protocols.relax.FastRelax(_score_function(), 1)
        rosetta.numeric.random.rg().set_seed(job.seed)
        pose = _pose(job.topology, start)
        _restrain(pose, job, start)
        move_map = rosetta.core.kinematics.MoveMap()
        for index in np.flatnonzero(job.flexible).tolist():
            move_map.set_bb(index + 1, bool(job.moving[index]))
            move_map.set_chi(index + 1, True)
        protocol.set_movemap(move_map)
        protocol.set_movemap_disables_packing_of_fixed_chi_positions(True)
        protocol.cartesian(True)
        protocol.ramp_down_constraints(False)
        protocol.max_iter(200)
        protocol.apply(pose)
        pose.remove_constraints()
        energy = float(_score_function()(pose))
    xyz = start.copy()
    for index, slot in np.argwhere(job.movable).tolist():
        point = pose.residue(index + 1).xyz(ATOM_NAMES[job.topology.sequence[index]][slot])
        xyz[index, slot] = point.x, point.y, point.z
    return xyz, energy
