"""Surface, packing and secondary structure."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from ...amino_acids import ALPHABET, ATOM_COUNTS, CA, HYDROPATHY, SLOT_ELEMENTS, type_indices
from ...features.backbone import secondary_structure_features
from ...features.graph import Graph
from ...molecule.geometry import Floats, backbone_torsions, length, residue_frames
from ...molecule.protein import Chain

NAMES = (
    "log length",
    "total surface",
    "non-polar share of surface",
    "burial follows hydropathy",
    "radius of gyration",
    "remote contacts",
    "clashes",
    "chain breaks",
    "helix",
    "strand",
    "hydrogen bonds",
    "unlikely phi angles",
    "atoms absent",
)
WORSE_WHEN_HIGH = (
    "total surface",
    "non-polar share of surface",
    "radius of gyration",
    "clashes",
    "chain breaks",
    "unlikely phi angles",
)
UNDIRECTED = ("log length", "helix", "strand", "atoms absent")
REACH = 3.2  # Å: a heavy atom's radius and a water's
CLASH = 2.8
_NON_POLAR = np.isin(SLOT_ELEMENTS, ("C", "S"))


def _sphere(count: int) -> Floats:
    height, turn = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - 5**0.5)
    ring = np.sqrt(1 - height**2)
    return np.array([ring * np.cos(turn), ring * np.sin(turn), height], np.float32)


_DIRECTIONS = _sphere(32)


def exposed_area(points: Floats) -> Floats:
    """Each atom's solvent-accessible area in Å² (Shrake and Rupley 1973, one radius for all)."""
    first, second = cKDTree(points).query_pairs(2 * REACH, output_type="ndarray").T
    gaps = points[second] - points[first]
    along = gaps @ _DIRECTIONS
    plane = (length(gaps) ** 2 / (2 * REACH))[:, None]
    covered = np.zeros(len(points), np.uint32)
    for atoms, hidden in ((first, along > plane), (second, along < -plane)):
        np.bitwise_or.at(covered, atoms, np.packbits(hidden).view(np.uint32))
    hidden_share = np.unpackbits(covered.view(np.uint8)).reshape(len(points), -1).mean(1)
    return 4 * np.pi * REACH**2 * (1 - hidden_share)


def features(chain: Chain) -> NDArray[np.float32]:
    """The values of NAMES for one chain."""
    size, types = len(chain), type_indices(chain.sequence)
    present = ~np.isnan(chain.xyz[..., 0])
    owner = np.nonzero(present)[0]
    # In a frame of the chain's own, so that turning it does not change the sampled surface.
    middle = chain.xyz[size // 2]
    points = (chain.xyz[present] - middle[CA]) @ residue_frames(middle).T
    area = exposed_area(points)
    close = owner[cKDTree(points).query_pairs(CLASH, output_type="ndarray")]

    backbone = Graph(chain.xyz, np.zeros(size, np.int64))
    separation = np.abs(backbone.position[:, None] - backbone.position[backbone.partners])
    burial = np.clip((12 - backbone.distance) / 4, 0, 1).sum(1)
    hydropathy = HYDROPATHY[types] - HYDROPATHY[types].mean()
    spread = np.sqrt(np.mean(length(backbone.beta - backbone.beta.mean(0)) ** 2))
    bonds = secondary_structure_features(backbone)[1]
    donated, bridged = bonds[..., 0], bonds[..., 2:].sum((1, 2))
    phi = backbone_torsions(chain.xyz)[:, 0]
    takes_positive_phi = np.isin(types, [ALPHABET.index(code) for code in "GND"])
    values = [
        np.log(size),
        np.log(area.sum() / size**0.76),
        area[_NON_POLAR[types][present]].sum() / area.sum(),
        np.mean(hydropathy * (burial - burial.mean())) / (burial.std() + 0.1),
        np.log(spread / size**0.38),
        ((backbone.distance < 8) & (separation >= 12)).sum() / size,
        np.log1p(100 * (np.abs(close[:, 0] - close[:, 1]) > 1).sum() / size),
        np.log1p((~backbone.bonded).sum()),
        np.minimum((donated * (backbone.offset == -4)).sum(1) * 2, 1).mean(),
        np.minimum(bridged, 1).mean(),
        np.minimum(donated.max(1), 1).mean(),
        np.sqrt(np.mean((phi > 0) & ~takes_positive_phi)),
        1 - present.sum() / ATOM_COUNTS[types].sum(),
    ]
    return np.array(values, np.float32)
