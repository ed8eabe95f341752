"""Training folders: `<target>/native.pdb`, `<target>/models/*.pdb` and an optional info.json."""

from __future__ import annotations

import json
import shutil
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...errors import DeepaccError
from ...molecule.protein import Chain
from ...structure import read_protein
from ...support.files import atomic_path, write_text

HELD_OUT_PERCENT = 8
TYPICAL_RESOLUTION = 2.0


@dataclass(frozen=True)
class Target:
    name: str
    cluster: str  # homologues share one, and are drawn and held out together
    native: Path
    models: tuple[Path, ...]
    resolution: float = TYPICAL_RESOLUTION
    altered: bool = False  # the models are the native itself, with a part moved

    @property
    def held_out(self) -> bool:
        return zlib.crc32(self.cluster.encode()) % 100 < HELD_OUT_PERCENT


def find_targets(folder: Path) -> list[Target]:
    targets = []
    for native in sorted(folder.glob("*/native.*")):
        home = native.parent
        info = home / "info.json"
        try:
            details = json.loads(info.read_bytes()) if info.exists() else {}
            cluster = str(details.get("cluster", home.name))
            resolution = float(details.get("resolution") or TYPICAL_RESOLUTION)
            altered = bool(details.get("altered"))
        except (ValueError, TypeError, AttributeError) as error:
            raise DeepaccError(f"{info} cannot be read: {error}") from error
        models = tuple(sorted(home.glob("models/[!.]*")))
        targets.append(Target(home.name, cluster, native, models, resolution, altered))
    if not targets:
        raise DeepaccError(f"{folder} holds no targets: expected <target>/native.pdb inside it")
    return targets


def targets_in(folders: Iterable[Path]) -> list[Target]:
    return [target for folder in folders for target in find_targets(folder)]


def for_training(targets: Iterable[Target]) -> list[Target]:
    return [target for target in targets if not target.held_out]


def begin_target(target: Target, folder: Path, altered: bool = False) -> Path:
    """Give the target a home in another training folder, and return where its models go."""
    home = folder / target.name
    if not (home / target.native.name).exists():
        info = {"cluster": target.cluster, "resolution": target.resolution, "altered": altered}
        write_text(home / "info.json", json.dumps(info))
        with atomic_path(home / target.native.name) as temporary:
            shutil.copyfile(target.native, temporary)
    return home / "models"


def read_chain(path: Path) -> Chain:
    chains = read_protein(path).chains
    if len(chains) > 1:
        raise DeepaccError(f"{path} has {len(chains)} chains: training files must have one each")
    return chains[0]


def native_coordinates(model: Chain, native: Chain) -> NDArray[np.float32]:
    """The native's atoms for each of the model's residues; NaN where the native lacks one."""
    numbered = {residue[1:3]: index for index, residue in enumerate(native.residues)}
    pairs = [(i, numbered[r[1:3]]) for i, r in enumerate(model.residues) if r[1:3] in numbered]
    # An alignment can misplace the residue beside a gap, so shared numbering comes first.
    if len(pairs) >= 10 and all(model.sequence[i] == native.sequence[j] for i, j in pairs):
        ours, theirs = np.array(pairs).T
    else:
        from ...comparison.alignment import align

        ours, theirs = align(model.sequence, native.sequence)
    xyz = np.full_like(model.xyz, np.nan)
    xyz[ours] = native.xyz[theirs]
    return xyz
