"""Compressed files, and what their names say that they hold."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import os
import zlib
from collections.abc import Callable
from pathlib import Path

_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
}
STRUCTURE_SUFFIXES = (".pdb", ".ent", ".cif", ".mmcif", ".pdbx", ".bcif", ".gro", ".pqr")
DAMAGED_ARCHIVE = (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile)


def decompressed(file: io.BufferedReader) -> io.BufferedIOBase:
    """An open file's content, whether it is plain or compressed by gzip, bzip2 or xz."""
    start = file.peek(6)
    if start.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=file)
    if start.startswith(b"BZh"):
        return bz2.BZ2File(file)
    return lzma.LZMAFile(file) if start.startswith(b"\xfd7zXZ\0") else file


def compressed(data: bytes, path: str | os.PathLike[str]) -> bytes:
    """The data as a file of that name should hold it."""
    return _COMPRESSORS.get(Path(path).suffix.lower(), bytes)(data)


def uncompressed_name(path: str | os.PathLike[str]) -> Path:
    """The path without `.gz`, `.bz2` or `.xz`."""
    name = Path(path)
    return name.with_suffix("") if name.suffix.lower() in _COMPRESSORS else name


def content_suffix(path: str | os.PathLike[str]) -> str:
    """The lower-case extension of what a file holds: `.cif` for `model.CIF.gz`."""
    return uncompressed_name(path).suffix.lower()
