"""The all-atom step as one repeat of PyRosetta's Cartesian FastRelax. It has not been run.

Obstacles are not in the pose: a model that walks into one is discarded afterwards.
"""

from __future__ import annotations

import tempfile
import threading
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyrosetta
from pyrosetta import rosetta

from ..amino_acids import ATOM_NAMES, RESIDUE_NAMES
from ..atoms import protein_atoms
from ..mechanics.kernels import Array
from ..molecule.protein import Chain, Protein, Residue
from ..structure import to_structure
from .engines import Relaxation
from .rosetta_files import constraint_lines
from .site import Site

_ONE_AT_A_TIME = threading.Lock()  # for Rosetta's one random generator


@cache
def _score_function() -> Any:
    pyrosetta.init("-mute all")
    function = pyrosetta.create_score_function("ref2015_cart")
    function.set_weight(rosetta.core.scoring.ScoreType.atom_pair_constraint, 1.0)
    function.set_weight(rosetta.core.scoring.ScoreType.coordinate_constraint, 1.0)
    return function


def _pose(site: Site, chain_xyz: Array) -> Any:
    """Each unbroken stretch is a chain of its own, so that Rosetta does not join them."""
    sequence, chains = site.sequence, []
    breaks = np.flatnonzero(~site.bonded[1:-1]) + 1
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


def _restrain(pose: Any, job: Relaxation) -> None:
    sequence = job.site.sequence
    lines = list(constraint_lines(sequence, job.restraints, coarse=False))
    for index, slot in np.argwhere(job.movable & (job.tethers > 0)):
        atom, (x, y, z) = ATOM_NAMES[sequence[index]][slot], job.targets[index, slot]
        lines.append(
            f"CoordinateConstraint {atom} {index + 1} ORIG {pose.total_residue()} "
            f"{x:.3f} {y:.3f} {z:.3f} HARMONIC 0 {job.tethers[index, slot] ** -0.5:.3f}\n"
        )
    if lines:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "restraints.cst")
            path.write_text("".join(lines))
            mover = rosetta.protocols.constraint_movers.ConstraintSetMover()
            mover.constraint_file(str(path))
            mover.apply(pose)


def relax(job: Relaxation) -> Array:
    with _ONE_AT_A_TIME:
        protocol = rosetta.protocols.relax.FastRelax(_score_function(), 1)
        rosetta.numeric.random.rg().set_seed(job.seed)
        pose = _pose(job.site, job.xyz)
        _restrain(pose, job)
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
    xyz = job.xyz.copy()
    for index, slot in np.argwhere(job.movable).tolist():
        point = pose.residue(index + 1).xyz(ATOM_NAMES[job.site.sequence[index]][slot])
        xyz[index, slot] = point.x, point.y, point.z
    return xyz


def energy(site: Site, xyz: Array) -> float:
    with _ONE_AT_A_TIME:
        function = _score_function()
        return float(function(_pose(site, xyz)))
