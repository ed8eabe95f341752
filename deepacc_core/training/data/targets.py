"""Training folders: `<target>/native.pdb`, `<target>/models/*.pdb` and an optional info.json."""

from __future__ import annotations

import json
import shutil
import zlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...amino_acids import type_indices
from ...comparison import matched_reference
from ...errors import DeepaccError
from ...molecule.protein import Protein
from ...support.files import atomic_path, write_text

HELD_OUT_PERCENT = 8
TYPICAL_RESOLUTION, NMR_RESOLUTION = 2.0, 3.5  # Å, where none is given
FEWEST_NUMBERED = 10


@dataclass(frozen=True)
class Target:
    """With no `native`, the models' own confidence is their label."""

    name: str
    cluster: str  # homologues share one, and are drawn and held out together
    native: Path | None
    models: tuple[Path, ...]
    resolution: float = TYPICAL_RESOLUTION
    altered: bool = False  # each model is some chains of the native, changed where they lie

    @property
    def held_out(self) -> bool:
        return zlib.crc32(self.cluster.encode()) % 100 < HELD_OUT_PERCENT


def find_targets(folder: Path) -> list[Target]:
    """Return the targets in a folder by name. Raises DeepaccError if it has none."""
    natives = {path.parent: path for path in folder.glob("*/native.*")}
    targets = []
    for home in sorted({*natives, *(path.parent for path in folder.glob("*/models"))}):
        info = home / "info.json"
        try:
            details = json.loads(info.read_bytes()) if info.exists() else {}
            cluster = str(details.get("cluster", home.name))
            usual = NMR_RESOLUTION if details.get("method") == "NMR" else TYPICAL_RESOLUTION
            resolution = float(details.get("resolution") or usual)
            altered = bool(details.get("altered"))
        except (ValueError, TypeError, AttributeError) as error:
            raise DeepaccError(f"{info} cannot be read: {error}") from error
        models = tuple(sorted(home.glob("models/[!.]*")))
        targets.append(Target(home.name, cluster, natives.get(home), models, resolution, altered))
    if not targets:
        raise DeepaccError(f"{folder} holds no targets: expected <target>/native.pdb inside it")
    return targets


def targets_in(folders: Iterable[Path]) -> list[Target]:
    return [target for folder in folders for target in find_targets(folder)]


def for_training(targets: Iterable[Target]) -> list[Target]:
    return [target for target in targets if not target.held_out]


def thinned(targets: Iterable[Target], share: float, spared: Collection[str]) -> list[Target]:
    """That share of the targets, the same ones in every folder; and all whose name is `spared`."""
    limit = share * 2**32
    return [t for t in targets if t.name in spared or zlib.crc32(t.name.encode()) < limit]


def begin_target(target: Target, folder: Path, altered: bool = False) -> Path:
    """Give the target a home in another training folder, and return where its models go."""
    assert target.native
    home = folder / target.name
    if not (home / target.native.name).exists():
        info = {"cluster": target.cluster, "resolution": target.resolution, "altered": altered}
        write_text(home / "info.json", json.dumps(info))
        with atomic_path(home / target.native.name) as temporary:
            shutil.copyfile(target.native, temporary)
    return home / "models"


def parent_path(model: Path) -> Path:
    """Where a folder keeps the model that this one was made from."""
    return model.parent.with_name("parents") / model.name


def residue_keys(protein: Protein) -> NDArray[np.int64]:
    """One number for each residue's number, insertion code and chain id."""
    return np.array(
        [
            zlib.crc32(f"{residue.chain}:{residue.insertion}".encode()) << 24
            | residue.number % 2**24
            for residue in protein.residues
        ]
    )


def rows_by_number(
    keys: NDArray[np.int64],
    types: NDArray[np.int64],
    native_keys: NDArray[np.int64],
    native_types: NDArray[np.int64],
) -> NDArray[np.int64] | None:
    """Each residue's row in the native, or -1; None unless the two share their numbering.

    An alignment can misplace the residue beside a gap, so shared numbering comes first.
    """
    _, own, other = np.intersect1d(keys, native_keys, return_indices=True)
    if len(own) < max(FEWEST_NUMBERED, len(keys) / 4) or (types[own] != native_types[other]).any():
        return None
    rows = np.full(len(keys), -1)
    rows[own] = other
    return rows


def native_coordinates(model: Protein, native: Protein) -> NDArray[np.float32]:
    """The native's atoms for each of the model's residues, (L, 14, 3); NaN where it lacks one."""
    rows = rows_by_number(
        residue_keys(model), type_indices(model.sequence),
        residue_keys(native), type_indices(native.sequence),
    )  # fmt: skip
    if rows is None:
        return matched_reference(model, native)
    return np.where((rows >= 0)[:, None, None], native.xyz[rows], np.float32("nan"))
