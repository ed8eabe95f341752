"""The tensors in a file of `torch.save`, read without running any code.

torch reads its older container, which the authors' checkpoints have, only as a trusted pickle.
"""

from __future__ import annotations

import pickle
import struct
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import IO, Any, NamedTuple

import torch
from torch import Tensor

_STORAGES = {
    "HalfStorage": torch.float16,
    "FloatStorage": torch.float32,
    "DoubleStorage": torch.float64,
    "LongStorage": torch.int64,
}
_NUMPY_MAKERS = "ndarray", "dtype", "_reconstruct", "scalar"
_HEADERS = 3  # pickles that open the older container


class _Ignored:
    """Stands for the numpy objects of a loss history."""

    def __init__(self, *_: object) -> None: ...

    def __setstate__(self, _: object) -> None: ...


class _View(NamedTuple):
    storage: str
    offset: int
    size: tuple[int, ...]
    stride: tuple[int, ...]


class _PlainData(pickle.Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.dtypes: dict[str, torch.dtype] = {}

    def find_class(self, module: str, name: str) -> Any:
        if module == "torch" and name in _STORAGES:
            return _STORAGES[name]
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda *arguments: _View(*arguments[:4])
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        from_numpy = module.partition(".")[0] == "numpy" and name in _NUMPY_MAKERS
        if from_numpy or (module, name) == ("_codecs", "encode"):
            return _Ignored
        raise pickle.UnpicklingError(f"it holds {module}.{name}, which is not plain data")

    def persistent_load(self, reference: Any) -> str:
        _, dtype, storage, *_ = reference
        self.dtypes[storage] = dtype
        return str(storage)


def read_tensors(path: Path, entry: str) -> dict[str, Tensor]:
    """The named tensors under `entry` of the saved dict. A damaged file may raise anything."""
    stored = {}
    with path.open("rb") as file:
        if file.peek().startswith(b"PK"):
            with zipfile.ZipFile(file) as archive:
                root = archive.namelist()[0].partition("/")[0]
                content = (reader := _PlainData(archive.open(f"{root}/data.pkl"))).load()
                stored = {key: archive.read(f"{root}/data/{key}") for key in reader.dtypes}
        else:
            for _ in range(_HEADERS):
                _PlainData(file).load()
            content = (reader := _PlainData(file)).load()
            for key in _PlainData(file).load():
                (count,) = struct.unpack("<Q", file.read(8))
                stored[key] = file.read(count * reader.dtypes[key].itemsize)

    def tensor(view: _View) -> Tensor:
        values = torch.frombuffer(
            bytearray(stored[view.storage]), dtype=reader.dtypes[view.storage]
        )
        return values.as_strided(view.size, view.stride, view.offset)

    return {name: tensor(view) for name, view in content[entry].items()}
