"""Small inputs for the refinement tests, cut from 1HPV or made up."""

from dataclasses import replace
from functools import cache

import numpy as np

import deepacc_core
from deepacc_core import ChainPrediction, Residue
from deepacc_core.mechanics.engines import Schedule
from deepacc_core.prediction import Maps
from deepacc_core.prediction.estogram import BINS, CENTRE_BIN
from deepacc_core.refinement.draft import Draft
from deepacc_core.refinement.efforts import ChainEffort, Effort, LoopEffort
from deepacc_core.refinement.loops.sampling import Sampling
from deepacc_core.refinement.site import make_site
from deepacc_core.refinement.source import Source
from deepacc_core.structure import read_atoms

TINY = Effort(
    LoopEffort(2, Sampling(300, 6), 3, Schedule(4, 14, repack=False)),
    ChainEffort(1, 1, Sampling(100, 2), 1, Schedule(6, 20, 4)),
)


@cache
def crystal_atoms():
    return read_atoms(deepacc_core.EXAMPLE)


def rows_of(atoms, first, last=None, chain="A", name=None):
    number = np.array(atoms.number)
    rows = (np.array(atoms.chain) == chain) & (number >= first) & (number <= (last or first))
    return rows if name is None else rows & (np.array(atoms.name) == name)


def hairpin():
    """Residues 9-24 of chain A: two strands and a turn."""
    return as_model(crystal_atoms().take(rows_of(crystal_atoms(), 9, 24)))


def site_of(atoms, window=None):
    """The first chain's, whole or for these positions."""
    source = Source(atoms)
    selected = window and np.isin(np.arange(len(source.protein.chains[0])), window)
    return make_site(source.furnished(Draft.of(source.protein), None), 0, selected)


def as_model(atoms):
    return replace(atoms, experimental=False, crystal=None)


def crumpled(atoms, first, last):
    """With those residues' atoms scattered, which any refinement should beat."""
    xyz, rows = np.array(atoms.xyz), rows_of(atoms, first, last)
    xyz[rows] += np.random.default_rng(0).normal(0, 0.35, (rows.sum(), 3)) + [1.2, 0, 0]
    return replace(atoms, xyz=xyz)


def with_atom(atoms, like, at=None, **changes):
    """One more row, a copy of row `like` but for the changes; by default at the end."""
    columns = {name: list(column) for name, column in atoms.columns().items()}
    for name, column in columns.items():
        column.insert(len(atoms) if at is None else at, changes.get(name, column[like]))
    return replace(atoms, **{name: np.array(column) for name, column in columns.items()})


def made_up_prediction(accuracy, residues=None):
    """Each pair is right with the product of its residues' accuracies, or else 7 Å too far."""
    accuracy = np.asarray(accuracy, np.float32)
    estogram = np.zeros((BINS, len(accuracy), len(accuracy)), np.float16)
    estogram[CENTRE_BIN] = np.outer(accuracy, accuracy)
    estogram[CENTRE_BIN + 4] = 1 - estogram[CENTRE_BIN]
    residues = residues or tuple(Residue("A", n, "", "ALA") for n in range(len(accuracy)))
    return ChainPrediction(residues, accuracy, Maps((estogram, np.ones_like(estogram[0]))))


def slope_along(function, point, direction, step=1e-5):
    return (function(point + step * direction) - function(point - step * direction)) / (2 * step)
