"""Fetch the authors' checkpoints, and read them without running any code."""

from __future__ import annotations

import hashlib
import http.client
import os
import urllib.request
from collections.abc import Mapping
from pathlib import Path

from tqdm import tqdm

from ...errors import DeepaccError, describe_error
from ...support.files import atomic_path
from .layers import Weights, parameter_shapes
from .torch_files import read_tensors

COMMIT = "cc3c191d03b35352f6b49bf6162b275f815c8244"
ADDRESS = (
    f"https://raw.githubusercontent.com/hiranumn/DeepAccNet/{COMMIT}/models/NatComm_FA_distance3D"
)
BLOB_IDS = {
    "best.pkl": "41d2d5c04d4bc1387519ba0693fd70bd6bb4a045",
    "second.pkl": "ad7a383da0dc752c6e457aa83780a98a07d66b82",
    "third.pkl": "24528daa4e3293e1a490968964678d9aa214b047",
    "fourth.pkl": "ad76e2fd35300a1063044b6c4ae72fd5ccfd4ee7",
}
MAX_DOWNLOAD_BYTES = 100 * 2**20  # GitHub holds no larger file


def cache_folder() -> Path:
    """Where the downloads are kept."""
    root = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(root) / "deepacc" / "published"


def blob_id(data: bytes) -> str:
    """The id that git gives a file's content."""
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


def fetch_checkpoints(address: str, blob_ids: Mapping[str, str], folder: Path) -> list[Path]:
    """The checkpoints in `folder`, downloading those that are missing or damaged."""
    for name, expected in blob_ids.items():
        path = folder / name
        if path.is_file() and blob_id(path.read_bytes()) == expected:
            continue
        data = _download(f"{address}/{name}", path)
        if blob_id(data) != expected:
            raise DeepaccError(f"{address}/{name} is not the published file: its blob id differs")
        path.unlink(missing_ok=True)  # damaged, perhaps into what looks like another kind of file
        with atomic_path(path) as temporary:
            temporary.write_bytes(data)
    return [folder / name for name in blob_ids]


def _download(url: str, destination: Path) -> bytes:
    data = bytearray()
    try:
        with (
            urllib.request.urlopen(url, timeout=60) as response,
            tqdm(
                desc=destination.name,
                total=response.length,
                unit="B",
                unit_scale=True,
                disable=None,
            ) as bar,
        ):
            while len(data) <= MAX_DOWNLOAD_BYTES and (chunk := response.read(2**18)):
                data += chunk
                bar.update(len(chunk))
    except (OSError, http.client.HTTPException) as error:
        raise DeepaccError(
            f"could not download {url} ({describe_error(error)}); you can put it at {destination}"
        ) from error
    return bytes(data)


def read_checkpoint(path: Path) -> Weights:
    """The network's parameters from one of the authors' `.pkl` files."""
    try:
        state = read_tensors(path, "model_state_dict")
    except OSError:
        raise
    except Exception as error:  # unpickling a damaged file can raise nearly anything
        raise DeepaccError(
            f"{path}: not a DeepAccNet checkpoint, or one that holds more than plain data"
        ) from error
    shapes, expected = {name: tensor.shape for name, tensor in state.items()}, parameter_shapes()
    if misfits := [name for name in expected | shapes if shapes.get(name) != expected.get(name)]:
        raise DeepaccError(
            f"{path}: {misfits[0]} does not fit the network without Rosetta features; "
            "only the NatComm_FA_distance3D checkpoints do"
        )
    return {name: tensor.float() for name, tensor in state.items()}
