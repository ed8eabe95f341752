"""Predicted Cβ distance distributions, and the files that other predictors write them to."""

from __future__ import annotations

import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...amino_acids import UNKNOWN
from ...errors import DeepaccError
from ...prediction.npz import open_npz
from ...support.compression import DAMAGED_ARCHIVE, content_suffix, decompressed

DISTANCE_EDGES = np.arange(4, 21, dtype=np.float32)
DISTANCE_CENTRES = np.r_[3.5, DISTANCE_EDGES[:-1] + 0.5, 22].astype(np.float32)
DISTANCE_BINS = len(DISTANCE_CENTRES)
TRROSETTA_EDGES = np.arange(2.5, 20.1, 0.5)
ALPHAFOLD_ALPHABET = "ARNDCQEGHILKMFPSTWYVX"
_READ = ("dist", "logits", "bin_edges", "aatype", "sequence")
_JAX_BUILDERS = {
    ("jax._src.array", "_reconstruct_array"),
    ("jax._src.device_array", "reconstruct_device_array"),  # AlphaFold 2.2.4 to 2.3.1
}


@dataclass(frozen=True, eq=False)
class Distogram:
    """`probabilities` is (L, L, 18): under 4 Å, sixteen bins of 1 Å, and 20 Å or more."""

    probabilities: NDArray[np.floating]

    def expected_distance(self) -> NDArray[np.float32]:
        """The last bin counts as 22 Å."""
        return self.probabilities @ DISTANCE_CENTRES

    def contact_probability(self, limit: float = 8) -> NDArray[np.float32]:
        return self.probabilities @ (limit > DISTANCE_CENTRES).astype(np.float32)


def _rebinned(probabilities: NDArray[Any], edges: NDArray[Any]) -> NDArray[np.float32]:
    """Move probability to our bins, taking it to be even within each bin of the file's."""
    below = np.tril(np.ones((len(edges), len(edges) + 1)))
    shares = np.array([np.interp(DISTANCE_EDGES, edges, column) for column in below.T])
    return probabilities @ np.diff(shares, axis=1, prepend=0, append=1).astype(np.float32)


def _array_from_jax(rebuild: Any, arguments: Any, state: Any, _: Any) -> Any:
    array = rebuild(*arguments)
    array.__setstate__(state)
    return array


class _ArraysOnly(pickle.Unpickler):
    """AlphaFold writes pickles, and a pickle may name any function: allow only array builders."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) in _JAX_BUILDERS:
            return _array_from_jax
        module = module.replace("numpy.core", "numpy._core")
        if (module, name) in {
            ("numpy", "ndarray"),
            ("numpy", "dtype"),
            ("numpy._core.multiarray", "_reconstruct"),
            ("numpy._core.multiarray", "scalar"),
            ("numpy._core.numeric", "_frombuffer"),
        }:
            return super().find_class(module, name)
        raise pickle.UnpicklingError(f"it holds {module}.{name}, which is not an array")


def _contents(path: Path) -> Mapping[str, Any]:
    if content_suffix(path) in (".pkl", ".pickle"):
        with path.open("rb") as file:
            result = _ArraysOnly(decompressed(file)).load()
        return {**result, **result.get("distogram", {})}
    with open_npz(path) as archive:
        return {name: archive[name] for name in _READ if name in archive}


def _bins(contents: Mapping[str, Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    if "dist" in contents:
        # trRosetta puts "20 Å or more" first.
        return np.roll(np.asarray(contents["dist"], np.float32), -1, -1), TRROSETTA_EDGES
    if "logits" in contents and "bin_edges" in contents:
        logits = np.asarray(contents["logits"], np.float32)
        odds = np.exp(logits - logits.max(-1, keepdims=True))
        return odds / odds.sum(-1, keepdims=True), np.asarray(contents["bin_edges"], float).ravel()
    raise ValueError("it has neither trRosetta's 'dist' nor AlphaFold's 'logits' and 'bin_edges'")


def _stated_sequence(contents: Mapping[str, Any]) -> str | None:
    if "aatype" in contents:
        return "".join(ALPHAFOLD_ALPHABET[index] for index in contents["aatype"])
    return str(contents["sequence"]) if "sequence" in contents else None


def read_distogram(path: Path, sequence: str) -> Distogram:
    """Read a trRosetta npz, or an AlphaFold result as pickle or npz, made for `sequence`."""
    try:
        contents = _contents(path)
        (probabilities, edges), stated = _bins(contents), _stated_sequence(contents)
        if probabilities.ndim != 3 or probabilities.shape[1:] != (
            len(probabilities),
            len(edges) + 1,
        ):
            raise ValueError(f"its shape is {probabilities.shape}, not (L, L, {len(edges) + 1})")
        if not np.allclose(probabilities.sum(-1), 1, atol=0.05) or (probabilities < 0).any():
            raise ValueError("its probabilities do not sum to 1")
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        *DAMAGED_ARCHIVE,
        pickle.PickleError,
    ) as error:
        raise DeepaccError(f"{path} is not a distogram: {error}") from error
    for size in (len(probabilities), len(stated or sequence)):
        if size != len(sequence):
            raise DeepaccError(f"{path} is for {size} residues, but the chain has {len(sequence)}")
    for place, (theirs, ours) in enumerate(zip(stated or sequence, sequence, strict=True), 1):
        if theirs != ours and UNKNOWN not in (theirs, ours):
            raise DeepaccError(
                f"{path} is for another sequence: its residue {place} is {theirs}, not {ours}"
            )
    rebinned = _rebinned(probabilities, edges)
    rebinned += rebinned.swapaxes(0, 1)
    return Distogram(rebinned / rebinned.sum(-1, keepdims=True))
