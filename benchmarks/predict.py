"""Speed and memory of prediction, beside VoroMQA and the published architecture.

    OMP_NUM_THREADS=1 python benchmarks/predict.py [--model language]

Times are CPU seconds, the median of a few runs. The published architecture has random weights,
which cost what trained ones do. Structures of any size are copies of the example, as one
chain or as many. Needs Linux or macOS, and Debian's voronota.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

import deepacc_core
from deepacc_core.molecule.protein import Chain, Protein, Residue
from deepacc_core.network.loading import load_predictor
from deepacc_core.scoring import predict, rescore
from deepacc_core.structure import read_protein, write_protein

SCORES_ALONE = "import sys, deepacc_core; deepacc_core.predict(*sys.argv[1:])"
EDITS = 5


def sample(length: int, chains: int = 1) -> Protein:
    """Copies of the example dimer that touch, in a cube."""
    dimer, total = read_protein(deepacc_core.EXAMPLE), length * chains
    copy, index = np.divmod(np.arange(total), len(dimer.xyz))
    centred = dimer.xyz - np.nanmean(dimer.xyz, (0, 1))
    axes = np.linalg.svd(centred[:, 1], full_matrices=False)[2]
    upright = centred @ axes.T * np.linalg.det(axes)  # a rotation, not a mirror
    side = int(np.ceil((copy[-1] + 1) ** (1 / 3)))
    places = np.column_stack(np.unravel_index(copy, (side,) * 3)) * np.ptp(upright[:, 1], axis=0)
    xyz = (upright[index] + 1.05 * places[:, None]).astype(np.float32)
    residues, sequence, made = dimer.residues, dimer.sequence, []
    for number, rows in enumerate(np.arange(total).reshape(chains, length)):
        named = (
            Residue(f"C{number}", n, "", residues[i].name) for n, i in enumerate(index[rows], 1)
        )
        made.append(Chain(tuple(named), "".join(sequence[i] for i in index[rows]), xyz[rows]))
    return Protein(f"{chains} x {length}", tuple(made))


def saved(protein: Protein, folder: Path, suffix: str = ".cif") -> Path:
    path = folder / (protein.name.replace(" ", "") + suffix)
    write_protein(protein, path)
    return path


def seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return float(np.median(times))


def cost(*command: object) -> tuple[float, float]:
    """A new process's CPU seconds, and its peak memory in GB."""
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e9


def cold(model: str, folder: Path) -> None:
    chain = sample(170).chains[0]
    residues = tuple(residue._replace(chain="A") for residue in chain.residues)
    path = saved(Protein("cold", (replace(chain, residues=residues),)), folder, ".pdb")
    command = sys.executable, "-m", "deepacc_core", "predict", path, "--model", model, "-o"
    ours = np.median([cost(*command, folder / f"cold{n}")[0] for n in range(3)])
    theirs = np.median([cost("voronota-voromqa", "-i", path)[0] for _ in range(3)])
    print(f"cold, 170 residues: {ours:.2f} s, {ours / theirs:.2f} of VoroMQA's {theirs:.2f} s")


def warm(model: str, folder: Path) -> None:
    from deepacc_core.network.published import random_published

    outputs, published = (folder / f"{number}.npz" for number in count()), random_published()
    path = saved(sample(300), folder)
    predict(path, model).save(next(outputs))
    ours = seconds(lambda: predict(path, model).save(next(outputs)), 9)
    published.predict(sample(30))
    theirs = seconds(lambda: published.predict(read_protein(path)).save(next(outputs)), 1)
    print(f"file to npz, 300 residues: {ours:.3f} s; published, {theirs / ours:.0f} times that")
    path = saved(sample(3000), folder)
    long = seconds(lambda: predict(path, model).save(next(outputs)), 1)
    print(f"file to npz, 3,000 residues: {long:.1f} s")


def memory(model: str, folder: Path, sizes: list[tuple[int, int]]) -> None:
    for size in sizes[1:]:
        _, peak = cost(sys.executable, "-c", SCORES_ALONE, saved(sample(*size), folder), model)
        print(f"scores alone, {size[1]} x {size[0]} residues: peak memory {peak:.2f} GB")


def scaling(model: str, sizes: list[tuple[int, int]]) -> None:
    first = None
    for length, chains in sizes:
        protein, repeats = sample(length, chains), 9 if first is None else 1 + 2 * (chains == 1)
        each = seconds(lambda p=protein: predict(p, model), repeats) / (length * chains)
        first = first or each
        print(f"scores alone, {protein.name}: {1e3 * each:.3f} ms a residue, {each / first:.2f} x")


def edits(model: str) -> None:
    protein, random, shares, errors = sample(300, 10), np.random.default_rng(0), [], []
    for _ in range(EDITS):
        earlier, chains = predict(protein, model), list(protein.chains)
        index, start = random.integers(len(chains)), random.integers(290)
        xyz = chains[index].xyz.copy()
        xyz[start : start + 6] += random.normal(0, 1, 3)
        chains[index] = replace(chains[index], xyz=xyz)
        edited, began = replace(protein, chains=tuple(chains)), time.process_time()
        near, between = rescore(edited, earlier, model), time.process_time()
        whole = predict(edited, model)
        shares.append((between - began) / (time.process_time() - between))
        errors.append(np.abs(near.lddt - whole.lddt).max())
    print(f"a moved loop in 3,000: {np.median(shares):.2f} of the time, within {max(errors):.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="standard")
    model = parser.parse_args().model
    sizes = [(300, 1), (3000, 1), (300, 100)]
    with tempfile.TemporaryDirectory() as folder:
        # First, as a child's peak memory starts from its parent's.
        memory(model, Path(folder), sizes)
        cold(model, Path(folder))
        load_predictor(model)
        scaling(model, sizes)
        edits(model)
        warm(model, Path(folder))


if __name__ == "__main__":
    main()
