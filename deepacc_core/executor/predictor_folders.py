"""The output folders of AlphaFold 3, Boltz, Chai and ColabFold: their samples and own scores."""

from __future__ import annotations

import json
import math
import os
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..support.compression import DAMAGED_ARCHIVE, decompressed
from ..support.files import stem

ALPHAFOLD, BOLTZ, CHAI, COLABFOLD = "AlphaFold 3", "Boltz", "Chai", "ColabFold"
DEEPEST = 4  # out/boltz_results_job/predictions/job, below a folder of such runs
MOST_FOLDERS_NAMED = 5
_SEED_FOLDER = re.compile(r"seed-\d+_sample-\d+")
_OWN_FOLDER = re.compile(rf"{_SEED_FOLDER.pattern}|trunk_\d+|predictions|boltz_results_.*")
_NUMBERED = re.compile(r"(?P<job>.+)_model_(?P<number>\d+)")
_CHAI = re.compile(r"pred\.(?P<tag>(model_idx|rank)_\d+)")
_COLABFOLD = re.compile(r"(?P<job>.+)_(?P<state>relaxed|unrelaxed)_(?P<tag>.*model_\d.*)")
_RECYCLE = re.compile(r".+_unrelaxed_.*\.r\d+")
_RANKING_KEYS = {ALPHAFOLD: "ranking_score", BOLTZ: "confidence_score", CHAI: "aggregate_score"}


class Sample(NamedTuple):
    """A structure that one of the programs wrote, and where its scores would be.

    `relaxed` is None unless the program writes both forms; `twin` is the other form, if it exists.
    """

    program: str
    score_files: tuple[Path, ...]
    relaxed: bool | None = None
    twin: Path | None = None

    def own_scores(self) -> OwnScores:
        """What the program said of it. A score that is missing or cannot be read is None."""
        path = next(filter(Path.is_file, self.score_files), None)
        try:
            return _own_scores(self.program, _read_scores(path) if path else {})
        except (OSError, ValueError, TypeError, AttributeError, EOFError, zipfile.BadZipFile):
            return OwnScores(self.program)


class OwnScores(NamedTuple):
    """The number that a program ranks its samples by, and its ipTM."""

    program: str
    ranking_score: float | None = None
    iptm: float | None = None


def sample_of(path: Path) -> Sample | None:
    """Recognise a structure file by its name, its folder and the files beside it."""
    name, folder = stem(path), path.parent
    if found := _CHAI.fullmatch(name):
        return Sample(CHAI, tuple(folder / f"scores.{found['tag']}.{e}" for e in ("npz", "json")))
    if (found := _COLABFOLD.fullmatch(name)) and not _RECYCLE.fullmatch(name):
        job, tag, relaxed = found["job"], found["tag"], found["state"] == "relaxed"
        twin = (
            folder / f"{job}_{'unrelaxed' if relaxed else 'relaxed'}_{tag}{path.name[len(name) :]}"
        )
        scores = folder / f"{job}_scores_{tag}.json", folder / f"{job}_unrelaxed_{tag}_scores.json"
        return Sample(COLABFOLD, scores, relaxed, twin if twin.is_file() else None)
    if name == "model" or name.endswith("_model"):
        summary = folder / f"{name.removesuffix('model')}summary_confidences.json"
        if _SEED_FOLDER.fullmatch(folder.name) or summary.is_file():
            return Sample(ALPHAFOLD, (summary,))
    if found := _NUMBERED.fullmatch(name):
        summary = folder / f"{found['job']}_summary_confidences_{found['number']}.json"
        if summary.is_file():  # as the AlphaFold Server names them
            return Sample(ALPHAFOLD, (summary,))
        confidence = folder / f"confidence_{name}.json"
        if confidence.is_file() or folder.parts[-2:] == ("predictions", found["job"]):
            return Sample(BOLTZ, (confidence,))
    return None


def sample_name(path: Path) -> str:
    """A file's stem; with its folder's name where AlphaFold 3 calls every sample `model`."""
    bare = stem(path) == "model" and _SEED_FOLDER.fullmatch(path.parent.name)
    return f"{path.parent.name}_model" if bare else stem(path)


def models_in(
    folder: Path, is_structure: Callable[[Path], bool], report: Callable[[str], None]
) -> list[Path]:
    """The structures in a folder and the programs' samples below it, each sample once.

    A folder with no structures of its own may hold many jobs. `report` is told of every structure
    that is passed over.
    """
    folder = Path(os.path.abspath(folder))
    found = dict(_walk(folder, is_structure))
    own, passed_over = found.pop(folder), []
    taken = list(own)
    seeds: dict[Path, list[Path]] = {}  # the samples of each job of AlphaFold 3's
    for home, paths in found.items():
        wanted = not own or _OWN_FOLDER.fullmatch(home.relative_to(folder).parts[0])
        samples = [path for path in paths if wanted and sample_of(path)]
        taken += samples
        if _SEED_FOLDER.fullmatch(home.name):
            seeds.setdefault(home.parent, []).extend(samples)
        if count := len(paths) - len(samples):
            passed_over.append(f"{home.relative_to(folder)} ({count})")
    if passed_over:
        more = ", ..." * (len(passed_over) > MOST_FOLDERS_NAMED)
        listed = ", ".join(passed_over[:MOST_FOLDERS_NAMED]) + more
        report(f"{folder}: structures in subfolders were not read: {listed}")
    repeats = {path for path in taken if _repeats_a_sample(path, seeds)}
    if repeats:
        what = "files repeat" if len(repeats) > 1 else "file repeats"
        report(f"{folder}: {len(repeats)} {what} a sample, such as {min(repeats).name}; not read")
    return [path for path in taken if path not in repeats]


def _walk(folder: Path, is_structure: Callable[[Path], bool]) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder down to DEEPEST, with its structures. Links to folders are followed once."""
    seen, waiting = set(), [(folder, 0)]
    while waiting:
        home, depth = waiting.pop()
        if home.resolve() in seen or (depth and not os.access(home, os.R_OK | os.X_OK)):
            continue
        seen.add(home.resolve())
        entries = sorted(path for path in home.iterdir() if not path.name.startswith("."))
        yield home, list(filter(is_structure, entries))
        if depth < DEEPEST:
            waiting += [(path, depth + 1) for path in reversed(entries) if path.is_dir()]


def _repeats_a_sample(path: Path, seeds: Mapping[Path, list[Path]]) -> bool:
    """ColabFold's earlier recycles, and AlphaFold 3's second copy of its best sample."""
    if _RECYCLE.fullmatch(stem(path)):
        return True
    samples = seeds.get(path.parent) if stem(path).endswith("_model") else None
    try:
        return samples is not None and _atom_records(path) in map(_atom_records, samples)
    except (OSError, *DAMAGED_ARCHIVE):
        return False  # reading it as a model names the cause


def _atom_records(path: Path) -> list[bytes]:
    # The headers differ: each holds the time of its writing.
    with path.open("rb") as file:
        return [line for line in decompressed(file) if line.startswith((b"ATOM", b"HETATM"))]


def _read_scores(path: Path) -> Mapping[str, Any]:
    if path.suffix == ".json":
        return json.loads(path.read_bytes())
    with np.load(path) as arrays:
        return {key: arrays[key] for key in (_RANKING_KEYS[CHAI], "iptm") if key in arrays}


def _own_scores(program: str, scores: Mapping[str, Any]) -> OwnScores:
    def number(key: str) -> float | None:
        value = math.nan if scores.get(key) is None else float(np.mean(scores[key]))
        return value if math.isfinite(value) else None

    if program != COLABFOLD:
        return OwnScores(program, number(_RANKING_KEYS[program]), number("iptm"))
    # ColabFold does not save the number that it ranks by; these are its defaults.
    iptm, ptm, plddt = map(number, ("iptm", "ptm", "plddt"))
    if iptm is not None and ptm is not None:
        return OwnScores(program, 0.8 * iptm + 0.2 * ptm, iptm)
    return OwnScores(program, None if plddt is None else plddt / 100)
