"""A folder of finished models. The search is seeded, so replaying it from them resumes it."""

from __future__ import annotations

import contextlib
import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import DeepaccError
from ..prediction.npz import open_npz
from ..support.files import PathLike, atomic_path
from .pool import Member

FORMAT_VERSION = 1


class Checkpoint:
    """The models of one chain's search. Other runs can share the folder: names keep them apart."""

    def __init__(self, folder: PathLike | None, settings: object, arrays: Sequence[np.ndarray]):
        self.folder = None if folder is None else Path(folder)
        digest = hashlib.sha256(repr(settings).encode())
        for array in arrays:
            digest.update(array.tobytes())
        self.run = digest.hexdigest()[:16]

    def _name(self, key: Sequence[int]) -> str:
        return f"{self.run}-{'-'.join(map(str, key))}.npz"

    def holds(self, key: Sequence[int]) -> bool:
        return self.folder is not None and (self.folder / self._name(key)).exists()

    def load(self, key: Sequence[int]) -> Member | None:
        assert self.folder is not None
        path = self.folder / self._name(key)
        with open_npz(path) as file:
            if int(file["format_version"]) > FORMAT_VERSION:
                raise DeepaccError(f"{path} was written by a later deepacc")
            if "xyz" not in file:
                return None
            return Member(file["xyz"], file["lddt"], float(file["merit"]), file["rebuilt"])

    def save(self, key: Sequence[int], member: Member | None) -> None:
        """None records an attempt that gave no sound model."""
        if self.folder is not None:
            with atomic_path(self.folder / self._name(key)) as temporary:
                arrays = {} if member is None else member._asdict()
                np.savez_compressed(temporary, format_version=FORMAT_VERSION, **arrays)

    def discard(self) -> None:
        """Remove this run's files, and the folder if nothing else is in it."""
        if self.folder is not None:
            for path in self.folder.glob(f"{self.run}-*.npz"):
                path.unlink()
            with contextlib.suppress(OSError):
                self.folder.rmdir()
