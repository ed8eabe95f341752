"""Naming inputs, and writing outputs so that a failure loses nothing."""

from __future__ import annotations

import csv
import io
import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import DeepaccError
from .compression import STRUCTURE_SUFFIXES, compressed, uncompressed_name
from .file_kinds import FileKind, check_replaceable, kind_of

PathLike = str | os.PathLike[str]


def stem(path: PathLike) -> str:
    """A file's name without its compression and structure extensions. Other dots stay."""
    name = uncompressed_name(path)
    return name.stem if name.suffix.lower() in STRUCTURE_SUFFIXES else name.name


def check_outputs(
    outputs: Iterable[tuple[PathLike | None, FileKind]], inputs: Iterable[PathLike | None] = ()
) -> None:
    """Raise DeepaccError if an output would replace an input, another output or another kind.

    Call it once, before the work, with all that a run reads and writes. None is passed over.
    """
    read = {_identity(path) for path in inputs if path is not None and os.path.exists(path)}
    written: dict[object, PathLike] = {}
    for path, kind in outputs:
        if path is None or _is_stream(path):
            continue
        target = _target(path)
        identity = _identity(target)
        if identity in read:
            raise DeepaccError(f"{path} is an input; choose another name for the output")
        if identity in written:
            raise DeepaccError(f"two outputs would both be written to {path}; rename one")
        check_replaceable(target, kind, path)
        written[identity] = path


def _target(path: PathLike) -> Path:
    """Where writing goes, once links and `..` are followed, even through missing folders."""
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise DeepaccError(f"{path} is a folder; name a file to write")
    if not (holder := next(folder for folder in target.parents if folder.exists())).is_dir():
        raise DeepaccError(f"{path}: {holder.name} is a file, not a folder")
    return target


def _identity(path: PathLike) -> object:
    if os.path.exists(path) and (status := os.stat(path)).st_ino:
        return status.st_dev, status.st_ino
    name = os.path.realpath(path)
    return name.lower() if sys.platform in ("darwin", "win32") else name


def _is_stream(path: PathLike) -> bool:
    # Standard output may be redirected to a log, which is a file but not ours to replace.
    if os.path.abspath(path).startswith(("/dev/std", "/dev/fd/")):
        return True
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Give a temporary path with the same suffix, which replaces `path` if the block succeeds.

    Missing folders are made. A link is written through, and a device such as /dev/stdout added to.
    A file of another kind is never replaced; `check_outputs` says so sooner, and guards inputs.
    """
    if _is_stream(path):
        with tempfile.TemporaryDirectory() as folder, open(path, "ab") as device:
            yield (temporary := Path(folder, Path(path).name))
            with temporary.open("rb") as written:
                shutil.copyfileobj(written, device)
        return
    target = _target(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".partial-{uuid.uuid4().hex[:12]}{Path(path).suffix}")
    try:
        yield temporary
        if target.exists():
            kind = kind_of(temporary)
            check_replaceable(target, "text" if kind == "table" else kind, path)
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text atomically; compressed if the name ends in `.gz`, `.bz2` or `.xz`."""
    with atomic_path(path) as temporary:
        temporary.write_bytes(compressed(text.encode("utf-8", "surrogateescape"), path))


def csv_text(rows: Iterable[Iterable[str]], delimiter: str = ",") -> str:
    """A table as text."""
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


def spreadsheet_text(text: str) -> str:
    """A name for a CSV cell: one that a spreadsheet would take for a formula gets an apostrophe."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
