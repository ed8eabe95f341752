"""Features kept on disk as they are computed, so that an interrupted run can go on."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import DeepaccError
from ..support.files import PathLike

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"dacc")


class Store:
    """Vectors of float32 by key. Without a database, it keeps nothing."""

    def __init__(self, database: sqlite3.Connection | None = None) -> None:
        self._database, self.written = database, False

    def get(self, key: str) -> NDArray[np.float32] | None:
        if self._database is None:
            return None
        row = self._database.execute("SELECT vector FROM features WHERE key = ?", [key]).fetchone()
        return np.frombuffer(row[0], "<f4") if row else None

    def put(self, vectors: Mapping[str, NDArray[np.float32]]) -> None:
        if self._database is not None:
            rows = [(key, vector.astype("<f4").tobytes()) for key, vector in vectors.items()]
            with self._database:
                self._database.executemany("REPLACE INTO features VALUES (?, ?)", rows)
            self.written = True


@contextmanager
def open_store(path: PathLike | None) -> Iterator[Store]:
    """An SQLite file, made if need be. Any other file is refused and left as it is."""
    if path is None:
        yield Store()
        return
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    store, made_here = Store(), not Path(path).exists()
    try:
        with closing(sqlite3.connect(Path(path).absolute(), timeout=60)) as database:
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                database.executescript(
                    f"BEGIN; PRAGMA application_id = {APPLICATION_ID};"
                    f"PRAGMA user_version = {FORMAT_VERSION};"
                    "CREATE TABLE IF NOT EXISTS features (key TEXT PRIMARY KEY, vector BLOB); END"
                )
            if database.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
                raise DeepaccError(f"{path} is not a feature cache of deepacc's")
            yield (store := Store(database))
    except sqlite3.Error as error:
        raise DeepaccError(f"{path}: the feature cache cannot be used: {error}") from error
    finally:
        if made_here and not store.written:
            Path(path).unlink(missing_ok=True)
