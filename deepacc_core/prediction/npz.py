"""Predictions as npz files: deepacc's own, and those that DeepAccNet writes."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..errors import DeepaccError
from ..molecule.protein import LeftOut, Residue, consecutive_slices
from ..support.files import PathLike, atomic_path
from ..support.limits import MAX_PAIRS
from ..support.progress import Progress, silent, stage
from .estogram import BINS
from .fitting import UNNAMED
from .maps import Drawn, Maps
from .parts import ChainPrediction, InterfacePrediction

if TYPE_CHECKING:
    from .types import Prediction

FORMAT_VERSION = 2
_MAX_BYTES = 34 * MAX_PAIRS
_RESIDUE_COLUMNS = ("chain", "number", "insertion", "name")
Arrays = Mapping[str, NDArray[Any]]


def common_arrays(
    lddt: NDArray[np.float32], chains: Sequence[Sequence[Residue]]
) -> dict[str, NDArray[Any]]:
    """What every npz file of ours holds: the format version, the residues and their scores."""
    return {
        "format_version": np.array(FORMAT_VERSION),
        "lddt": lddt.astype(np.float16),
        "chain_lengths": np.array([len(chain) for chain in chains]),
        **_residue_columns("residue", [residue for chain in chains for residue in chain]),
    }


def has_maps(arrays: Arrays) -> bool:
    return any(name.startswith("estogram") for name in arrays)


def without_maps(arrays: Arrays) -> dict[str, NDArray[Any]]:
    """The small arrays alone; of an open file, the maps are not even read."""
    return {name: arrays[name] for name in arrays if not name.startswith(("estogram", "mask"))}


def to_arrays(
    prediction: Prediction, maps: bool = True, progress: Progress = silent
) -> dict[str, NDArray[Any]]:
    """The arrays of an npz file. Without `maps`, the scores alone, and no map is drawn.

    Interfaces whose maps would take the whole past `MAX_PAIRS` keep their scores alone.
    """
    arrays = {
        "model": np.array(prediction.model),
        **common_arrays(prediction.lddt, [chain.residues for chain in prediction.chains]),
        **_residue_columns("left_out", [entry.residue for entry in prediction.left_out]),
        "left_out_reason": np.array([entry.reason for entry in prediction.left_out], str),
        "notes": np.array(prediction.notes, str),
        "fingerprint": np.array(prediction.fingerprint),
    }
    if prediction.plddt is not None:
        arrays["plddt"] = prediction.plddt.astype(np.float16)
    if interfaces := prediction.interfaces:
        arrays["interface_lddt"] = np.array(prediction.interface_lddt, np.float32)
        arrays["interface_chains"] = np.array([each.chains for each in interfaces])
        arrays["interface_lddts"] = np.array([each.lddt for each in interfaces], np.float32)
    return arrays | _map_arrays(prediction, progress) if maps else arrays


def _map_arrays(prediction: Prediction, progress: Progress) -> dict[str, NDArray[Any]]:
    sizes = [len(chain) for chain in prediction.chains]
    blocks = {chain_suffix(k, len(sizes)): each.maps for k, each in enumerate(prediction.chains)}
    pairs = [size**2 for size in sizes]
    room, dropped = MAX_PAIRS - sum(pairs), 0
    for interface in prediction.interfaces:
        area = sizes[interface.chains[0]] * sizes[interface.chains[1]]
        if area > room:
            dropped += 1
            continue
        blocks[interface_suffix(interface.chains)] = interface.maps
        pairs.append(area)
        room -= area
    arrays = {}
    shares = (np.cumsum([0, *pairs]) / sum(pairs)).tolist()
    for index, (suffix, block) in enumerate(blocks.items()):
        drawn = block.draw(stage(progress, *shares[index : index + 2]))
        for name, array in zip(("estogram", "mask"), drawn, strict=True):
            arrays[name + suffix] = np.asarray(array, np.float16)
    if dropped:
        note = f"the maps of {dropped} interfaces are past the size limit; their scores are kept"
        arrays["notes"] = np.array(list(dict.fromkeys((*prediction.notes, note))), str)
    return arrays


def write_npz(path: PathLike, arrays: Mapping[str, Any]) -> None:
    """Write atomically, and uncompressed: deflating an estogram takes longer than predicting it."""
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        np.savez(file, **arrays)


@contextmanager
def open_npz(path: PathLike) -> Iterator[Arrays]:
    """An npz file's arrays, read on demand and never unpickled. Damage raises DeepaccError."""
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            members = arrays.zip.infolist() if arrays.zip else []
            if sum(member.file_size for member in members) > _MAX_BYTES:
                raise DeepaccError(f"{path}: larger than any prediction within the size limits")
            yield arrays
    except OSError as error:
        raise DeepaccError(f"{path}: {error.strerror or error}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, MemoryError) as error:
        raise DeepaccError(f"{path}: not an npz file, or a damaged one") from error
    except (KeyError, ValueError, TypeError) as error:
        raise DeepaccError(f"{path}: cannot be used: {error.args[0]}") from error


def prediction_fields(arrays: Arrays) -> dict[str, Any]:
    """The arguments of `Prediction`. Raises ValueError or KeyError for arrays that do not fit."""
    lddt = np.asarray(arrays["lddt"], np.float32)
    if lddt.ndim != 1 or not lddt.size or not ((lddt >= 0) & (lddt <= 1.001)).all():
        raise ValueError("its lddt is not a list of scores from 0 to 1")
    if "format_version" not in arrays:
        return _from_deepaccnet(arrays, lddt)
    if (version := int(arrays["format_version"])) > FORMAT_VERSION:
        raise ValueError(f"its format version {version} needs a newer deepacc")

    residues, lengths = _residues("residue", arrays), arrays["chain_lengths"].tolist()
    if not len(residues) == sum(lengths) == len(lddt) or min(lengths) < 1:
        raise ValueError("its residue list and its scores differ in length")
    chains = []
    for index, part in enumerate(consecutive_slices(lengths)):
        maps = _maps(arrays, chain_suffix(index, len(lengths)), lengths[index], lengths[index])
        chains.append(ChainPrediction(residues[part], lddt[part], maps))
    reasons = arrays["left_out_reason"].tolist()
    left_out = tuple(map(LeftOut, _residues("left_out", arrays), reasons))
    interfaces = tuple(_interfaces(arrays, lengths))
    return {
        "model": str(arrays["model"]),
        "chains": tuple(chains),
        "left_out": left_out,
        "interfaces": interfaces,
        "interface_lddt": float(arrays["interface_lddt"]) if interfaces else None,
        "plddt": np.asarray(arrays["plddt"], np.float32) if "plddt" in arrays else None,
        "notes": tuple(map(str, arrays.get("notes", ()))),
        "fingerprint": str(arrays.get("fingerprint", "")),
    }


def _interfaces(arrays: Arrays, lengths: list[int]) -> Iterator[InterfacePrediction]:
    if "interface_chains" not in arrays:
        return
    listed = zip(arrays["interface_chains"].tolist(), arrays["interface_lddts"], strict=True)
    for (first, second), lddt in listed:
        if not 0 <= first < second < len(lengths):
            raise ValueError("one of its interfaces is between chains that it does not have")
        maps = _maps(arrays, interface_suffix((first, second)), lengths[first], lengths[second])
        yield InterfacePrediction((first, second), float(lddt), maps)


def _from_deepaccnet(arrays: Arrays, lddt: NDArray[np.float32]) -> dict[str, Any]:
    """DeepAccNet names no residues, and treats a complex as one chain."""
    residues = tuple(Residue("A", number, "", UNNAMED) for number in range(1, len(lddt) + 1))
    chain = ChainPrediction(residues, lddt, _maps(arrays, "", len(lddt), len(lddt)))
    return {"model": "DeepAccNet", "chains": (chain,)}


def _maps(arrays: Arrays, suffix: str, length: int, columns: int) -> Maps:
    if "estogram" + suffix not in arrays:
        return Maps(_absent)
    estogram, mask = (
        np.asarray(arrays[name + suffix], np.float16) for name in ("estogram", "mask")
    )
    if estogram.shape == (length, length, BINS) and length == columns:
        # At 15 residues the shape cannot tell: the bins are the axis that sums to one.
        first, last = (np.abs(estogram[:BINS, :BINS].sum(axis) - 1).mean() for axis in (0, 2))
        if length != BINS or last < first:
            estogram = np.ascontiguousarray(np.moveaxis(estogram, 2, 0))
    if estogram.shape != (BINS, length, columns) or mask.shape != (length, columns):
        raise ValueError(
            f"its estogram {estogram.shape} and mask {mask.shape} do not fit {length} residues"
        )
    return Maps((estogram, mask))


def _absent(progress: Progress) -> Drawn:
    raise DeepaccError("this map was not stored with the prediction; predict again")


def chain_suffix(index: int, chains: int) -> str:
    """What ends the names of a chain's maps: nothing if it is the only chain."""
    return f"_{index}" if chains > 1 else ""


def interface_suffix(chains: tuple[int, int]) -> str:
    """What ends the names of the maps between two chains."""
    return "_{}_{}".format(*chains)


def _residue_columns(prefix: str, residues: Sequence[Residue]) -> dict[str, NDArray[Any]]:
    return {
        f"{prefix}_{column}": np.array(
            [residue[index] for residue in residues], np.int32 if column == "number" else str
        )
        for index, column in enumerate(_RESIDUE_COLUMNS)
    }


def _residues(prefix: str, arrays: Arrays) -> tuple[Residue, ...]:
    return tuple(map(Residue, *(arrays[f"{prefix}_{name}"].tolist() for name in _RESIDUE_COLUMNS)))
