"""Compressed files, and what their names say that they hold."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import os
import zlib
from pathlib import Path

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz")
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


def uncompressed_name(path: str | os.PathLike[str]) -> Path:
    """The path without `.gz`, `.bz2` or `.xz`."""
    name = Path(path)
    return name.with_suffix("") if name.suffix.lower() in COMPRESSION_SUFFIXES else name


def content_suffix(path: str | os.PathLike[str]) -> str:
    """The lower-case extension of what a file holds: `.cif` for `model.CIF.gz`."""
    return uncompressed_name(path).suffix.lower()
