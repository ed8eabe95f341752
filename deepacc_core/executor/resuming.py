"""Telling whether a file on disk is the result of the very work that is asked for."""

from __future__ import annotations

import hashlib
from pathlib import Path

from ..errors import DeepaccError
from ..network.registry import LANGUAGE_MODEL, NAMED_MODELS, model_files
from ..prediction import Prediction, npz
from ..support.version import __version__


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def settings_digest(model: str, distogram: Path | None, **options: object) -> str:
    """A digest of all that decides a prediction but the protein: release, weights and options."""
    files = model_files(model) + (model_files(LANGUAGE_MODEL) if distogram else [])
    parts = [__version__, model if model in NAMED_MODELS else "", sorted(options.items())]
    for path in [*files, distogram]:
        if path and path.is_file():
            with path.open("rb") as file:
                parts.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digest(repr(parts).encode())


def earlier_scores(output: Path, stamps: dict[str, str], need_maps: bool) -> Prediction | None:
    """Return, without its maps, the result of an earlier run with these stamps, if there is one.

    Raises DeepaccError if `output` holds a result for another structure from another file.
    """
    if not output.is_file():
        return None
    try:
        with npz.open_npz(output) as arrays:
            same = {name for name, stamp in stamps.items() if str(arrays.get(name)) == stamp}
            enough = npz.has_maps(arrays) or not need_maps
            if enough and same >= {"protein_digest", "settings_digest"}:
                return Prediction.from_arrays(npz.without_maps(arrays))
    except DeepaccError:
        return None  # damaged, so there is nothing to lose
    if not same & {"source_digest", "protein_digest"}:
        raise DeepaccError(
            f"{output} holds the result for another file; choose another folder or use --force"
        )
    return None


def is_our_plot(path: Path) -> bool:
    """Whether `plots.save_plot` drew this PNG, so that it may go when its prediction does."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b"tEXtSoftware\0deepacc" in file.read(1024)
