"""Match a model's residues with a reference's, and lay one on the other."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import CA, CB
from ..errors import DeepaccError
from ..molecule.protein import Protein
from .chain_mapping import best_mapping
from .placements import divide, find_placements
from .superposition import core_motion


class ResidueMatch(NamedTuple):
    """Each model residue's index in the reference or -1, (L); and each reference residue's subunit.

    Subunits are the reference's chains, and the copies that share a chain id there.
    """

    partners: NDArray[np.int64]
    subunit_index: NDArray[np.int64]


def match_residues(model: Protein, reference: Protein) -> ResidueMatch:
    """Match by sequence, and among copies by geometry. Raises DeepaccError if nothing matches."""
    own, other = divide(model, reference)
    if not (placements := find_placements(own, other)):
        raise DeepaccError(f"no chain of {model.name} has the sequence of one in {reference.name}")
    partners = best_mapping(placements, model.xyz[:, CA], reference.xyz[:, CA])
    return ResidueMatch(partners, np.repeat(np.arange(len(other)), [len(s.chain) for s in other]))


def laid_out(
    model: Protein, reference: Protein, partners: NDArray[np.int64]
) -> NDArray[np.float32]:
    """The reference's atoms on the model's residues, (L, 14, 3); NaN where there is no match."""
    xyz = np.where(partners[:, None, None] >= 0, reference.xyz[partners], np.float32("nan"))
    mutated = np.array(list(model.sequence)) != np.array(list(reference.sequence))[partners]
    # Past Cβ, different amino acids share no atoms; glycine has no Cβ to compare either.
    xyz[mutated, CB + 1 :] = np.nan
    xyz[mutated & np.isnan(model.xyz[:, CB, 0]), CB] = np.nan
    return xyz


def matched_reference(model: Protein, reference: Protein) -> NDArray[np.float32]:
    """The reference's atoms on the model's residues, (L, 14, 3), with copies paired by geometry."""
    return laid_out(model, reference, match_residues(model, reference).partners)


def superposition_onto(mobile: Protein, target: Protein) -> NDArray[np.float64]:
    """The rigid motion (4, 4) that lays one protein on another, fitted on the part that agrees."""
    return core_motion(mobile.xyz[:, CA], matched_reference(mobile, target)[:, CA])
