"""Naming inputs, and writing outputs so that a failure loses nothing."""

from __future__ import annotations

import csv
import gzip
import io
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import DeepaccError

PathLike = str | os.PathLike[str]
STRUCTURE_SUFFIXES = (".pdb", ".ent", ".cif", ".mmcif", ".pdbx")


def stem(path: PathLike) -> str:
    """A file's name without `.gz` and a structure extension. Other dots are part of the name."""
    name = Path(path)
    for suffixes in ((".gz",), STRUCTURE_SUFFIXES):
        if name.suffix.lower() in suffixes:
            name = name.with_suffix("")
    return name.name


def decompressed(file: io.BufferedReader) -> io.BufferedIOBase:
    """An open file's content, whether or not it is gzipped."""
    return gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Give a temporary path with the same suffix, which replaces `path` if the block succeeds.

    Missing folders are made. A link is written through, and a device such as /dev/stdout added to.
    """
    if Path(path).is_dir():
        raise DeepaccError(f"{path} is a folder; name a file to write")
    # Standard output may be redirected to a log, which is a file but not ours to replace.
    stream = os.path.abspath(path).startswith(("/dev/std", "/dev/fd/"))
    if stream or (Path(path).exists() and not Path(path).is_file()):
        with tempfile.TemporaryDirectory() as folder, open(path, "ab") as device:
            yield (temporary := Path(folder, Path(path).name))
            with temporary.open("rb") as written:
                shutil.copyfileobj(written, device)
        return
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".partial-{uuid.uuid4().hex[:12]}{Path(path).suffix}")
    try:
        yield temporary
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_path(path) as temporary:
        temporary.write_bytes(text.encode("utf-8", "surrogateescape"))


def refuse_overwriting(output: PathLike, inputs: Iterable[PathLike]) -> None:
    """Raise if `output` is one of the inputs, under any name."""
    if Path(output).is_file():
        for path in inputs:
            if Path(path).exists() and Path(output).samefile(path):
                raise DeepaccError(f"{output} is an input; choose another name for the output")


def csv_text(rows: Iterable[Iterable[str]], delimiter: str = ",") -> str:
    """A table as text."""
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


def spreadsheet_text(text: str) -> str:
    """A name for a CSV cell: one that a spreadsheet would take for a formula gets an apostrophe."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
