"""One fingerprint of an input, for resuming, caches, stored predictions and viewers.

Equal fingerprints mean the same input to the last bit. A hash cannot forgive a superposition or
the rounding of a saved file, so a fingerprint also holds a sketch of the shape: a few weighted sums
of the coordinates, which `fingerprint_mismatch` compares to within that rounding.
"""

from __future__ import annotations

import base64
import hashlib

import numpy as np
from numpy.typing import NDArray

from .geometry import length
from .protein import Protein

_SUMS, _ANCHORS = 17, 8
_ROUNDING = 0.004  # Å an atom: ten standard deviations between two files of three decimals
_CELL_ROUNDING = 0.02  # Å or degrees


def fingerprint(protein: Protein) -> str:
    """Return about 400 characters that stand for the chains, B-factors, surroundings and cell.

    The protein's name does not count. Stored predictions hold this text, so its last three parts
    must keep their meaning in every later release.
    """
    xyz, environment, crystal = protein.xyz, protein.environment, protein.environment.crystal
    present = ~np.isnan(xyz[..., 0])
    points = xyz[present].astype(float)
    exact = _digest(
        repr(protein.residues),
        *(chain.b_factors for chain in protein.chains),
        *(points, environment.xyz, environment.elements.astype("U2"), environment.kinds),
        *(environment.experimental, *(crystal or ())),
    )
    chains = _digest(*(chain.sequence for chain in protein.chains), np.packbits(present))
    others = _digest(" ".join(sorted(environment.elements.tolist())))
    sketch = np.concatenate(
        [
            [len(points), len(environment.xyz)],
            crystal.cell if crystal else np.zeros(6),
            _ripples(environment.xyz, environment.elements, points),
            _weighted_sums(points).ravel(),
        ]
    )
    packed = base64.urlsafe_b64encode(sketch.astype("<f4").tobytes()).decode()
    return ".".join([exact, chains[:12], others[:12], packed])


def fingerprint_mismatch(first: str, second: str) -> str:
    """Return what differs between two inputs, as "the coordinates differ"; "" if nothing does.

    Superposing, saving again, renumbering, other B-factors and the loss of the cell do not count.
    One atom that moves does, from about 0.1 Å in 300 residues and 1 Å in 30,000.
    Raises ValueError for text that is no fingerprint.
    """
    if first == second:
        return ""
    (_, *digests, packed), (_, *other_digests, other_packed) = first.split("."), second.split(".")
    if digests[:1] != other_digests[:1]:
        return "the protein's atoms differ"
    (atoms, foreign), cell, ripples, sums = _unpacked(packed)
    _, other_cell, other_ripples, other_sums = _unpacked(other_packed)
    left, _, right = np.linalg.svd(sums.reshape(-1, 3).T @ other_sums.reshape(-1, 3))
    left[:, 2] *= np.sign(np.linalg.det(left @ right))
    residuals = (sums.reshape(-1, 3) @ left @ right).ravel() - other_sums
    if np.abs(residuals).max() > _ROUNDING * np.sqrt(atoms / _SUMS + 1):
        return "the coordinates differ"
    moved = np.abs(ripples - other_ripples).max() > _ROUNDING * np.sqrt(foreign + 4)
    if digests != other_digests or moved:
        return "the ligands, metals or nucleic acids differ"
    if cell.any() and other_cell.any() and np.abs(cell - other_cell).max() > _CELL_ROUNDING:
        return "the unit cells differ"
    return ""


def _weighted_sums(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Vectors (_SUMS, 3) that turn with the protein. Each atom adds to one, about +1 or -1 fold."""
    index = np.arange(len(points), dtype=np.uint64)
    scrambled = ((index + np.uint64(1)) ** 2 * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(48)
    weights = np.where(scrambled & np.uint64(1), 1, -1) * (0.75 + scrambled / 2**17)
    weighted = weights[:, None] * (points - points.mean(0))
    return np.array([weighted[start::_SUMS].sum(0) for start in range(_SUMS)])


def _ripples(
    xyz: NDArray[np.float32], elements: NDArray[np.str_], points: NDArray[np.float64]
) -> list[float]:
    """Sums of waves about a few protein atoms. Viewers reorder ligands, which these ignore."""
    phases = np.array([sum(symbol.encode()) for symbol in elements.tolist()])
    anchors = points[np.arange(_ANCHORS) * len(points) // _ANCHORS]
    return [np.sin(length(xyz - anchor) + phases).sum() for anchor in anchors]


def _unpacked(packed: str) -> list[NDArray[np.float64]]:
    sketch = np.frombuffer(base64.urlsafe_b64decode(packed), "<f4").astype(float)
    return np.split(sketch, [2, 8, 8 + _ANCHORS])


def _digest(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        data = (
            part.tobytes() if isinstance(part, np.ndarray) else str(part).encode(errors="replace")
        )
        digest.update(b"%d:" % len(data) + data)
    return digest.hexdigest()[:32]
