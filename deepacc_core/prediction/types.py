"""What a network says about a protein, as plain data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..molecule.protein import LeftOut, Protein, Residue, consecutive_slices
from ..support.files import PathLike
from ..support.progress import Progress, silent, stage
from .fitting import MismatchError, fit_prediction
from .npz import Arrays, has_maps, open_npz, prediction_fields, to_arrays, without_maps, write_npz
from .parts import ChainPrediction, InterfacePrediction


@dataclass(frozen=True, eq=False)
class Prediction:
    """The predictions for a protein's chains and interfaces, and the model that made them.

    `interface_lddt` covers all interfaces, and is None without one. `plddt` (residues) is the
    maker's own confidence, 0-1, if the network read it. `notes` are for the user to read.
    `fingerprint` is that of the input, or "" if it is not known.
    """

    model: str
    chains: tuple[ChainPrediction, ...]
    left_out: tuple[LeftOut, ...] = ()
    interfaces: tuple[InterfacePrediction, ...] = ()
    interface_lddt: float | None = None
    plddt: NDArray[np.float32] | None = None
    notes: tuple[str, ...] = ()
    fingerprint: str = ""

    @property
    def residues(self) -> tuple[Residue, ...]:
        return tuple(residue for chain in self.chains for residue in chain.residues)

    @property
    def lddt(self) -> NDArray[np.float32]:
        return np.concatenate([chain.lddt for chain in self.chains])

    @property
    def global_lddt(self) -> float:
        """The mean over all residues."""
        return float(self.lddt.mean())

    @property
    def chain_slices(self) -> tuple[slice, ...]:
        """Where each chain lies in `residues` and `lddt`."""
        return consecutive_slices(map(len, self.chains))

    def expected_error(self) -> NDArray[np.float32]:
        """Mean signed errors in Å over all residues, (L, L); NaN between chains that are apart."""
        return block_map(
            [chain.expected_error() for chain in self.chains],
            {interface.chains: interface.expected_error() for interface in self.interfaces},
        )

    def draw_maps(self, progress: Progress = silent) -> None:
        """Compute now, with progress, every map that would otherwise be computed when read."""
        sizes = [len(chain) for chain in self.chains]
        areas = [size**2 / 2 for size in sizes]
        areas += [sizes[each.chains[0]] * sizes[each.chains[1]] for each in self.interfaces]
        shares = (np.cumsum([0, *areas]) / sum(areas)).tolist()
        for index, block in enumerate([*self.chains, *self.interfaces]):
            block.maps.draw(stage(progress, *shares[index : index + 2]))

    def save(self, path: PathLike) -> None:
        """Write an npz file, atomically."""
        write_npz(path, to_arrays(self))

    @staticmethod
    def load(path: PathLike, protein: Protein | None = None, maps: bool = True) -> Prediction:
        """Read an npz file of deepacc's or DeepAccNet's; with `protein`, check that it fits.

        Without `maps`, only the scores are read, so a file that has no maps will do.
        """
        with open_npz(path) as arrays:
            if maps and "lddt" in arrays and not has_maps(arrays):
                raise ValueError("it holds scores only, with no estogram")
            try:
                return Prediction.from_arrays(arrays if maps else without_maps(arrays), protein)
            except MismatchError as error:
                raise ValueError(str(error)) from error

    @staticmethod
    def from_arrays(arrays: Arrays, protein: Protein | None = None) -> Prediction:
        """The inverse of `npz.to_arrays`; with `protein`, passed through `fit_prediction`.

        A map that the arrays lack is not `drawn`, and raises DeepaccError if it is read.
        """
        prediction = Prediction(**prediction_fields(arrays))
        return prediction if protein is None else fit_prediction(prediction, protein)


def block_map(
    blocks: Sequence[NDArray[np.floating]],
    between: Mapping[tuple[int, int], NDArray[np.floating]] | None = None,
) -> NDArray[np.float32]:
    """Lay each chain's square map along one diagonal, and the maps `between` pairs beside them.

    Returns (residues, residues), NaN wherever there is no map.
    """
    parts = consecutive_slices(map(len, blocks))
    whole = np.full((parts[-1].stop,) * 2, np.nan, np.float32)
    for part, block in zip(parts, blocks, strict=True):
        whole[part, part] = block
    for (first, second), block in (between or {}).items():
        whole[parts[first], parts[second]], whole[parts[second], parts[first]] = block, block.T
    return whole
