"""Speed and memory of prediction, beside the published architecture.

    python benchmarks/predict.py [--language]

Times are CPU seconds on one thread, from structure file to npz, with the network loaded. The
published architecture has random weights, which cost what trained ones do. Chains of any length
are made by laying copies of the example protein side by side. Linux and macOS.
"""

from __future__ import annotations

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

import deepacc_core
from deepacc_core.molecule.protein import Chain, Protein, Residue
from deepacc_core.network.predictor import NetworkPredictor, Predictor, load_predictor
from deepacc_core.network.published import random_published
from deepacc_core.prediction import Prediction
from deepacc_core.structure import read_protein, write_protein


def write_sample(folder: Path, length: int, chains: int = 1) -> Path:
    dimer = read_protein(deepacc_core.EXAMPLE)
    block = np.concatenate([chain.xyz for chain in dimer.chains])
    sequence = "".join(chain.sequence for chain in dimer.chains)
    copy, index = np.divmod(np.arange(length), len(block))
    xyz = block[index] + 55.0 * np.column_stack(np.unravel_index(copy, (3, 3, 3)))[:, None]
    made = [
        Chain(
            tuple(Residue(name, n, "", dimer.residues[i].name) for n, i in enumerate(index, 1)),
            "".join(sequence[i] for i in index),
            (xyz + [200.0 * number, 0, 0]).astype(np.float32),
        )
        for number, name in enumerate("ABCDEFGHIJ"[:chains])
    ]
    path = folder / f"{length}x{chains}.pdb"
    write_protein(Protein(path.stem, tuple(made)), path)
    return path


def seconds(predictor: Predictor, path: Path, repeats: int, known_sequence: bool = False) -> float:
    times = []
    for _ in range(repeats):
        if isinstance(predictor, NetworkPredictor) and not known_sequence:
            predictor.read_sequence.cache_clear()
        start = time.process_time()
        chains = tuple(predictor.predict_chain(chain) for chain in read_protein(path).chains)
        Prediction(predictor.name, chains).save(path.with_suffix(".npz"))
        times.append(time.process_time() - start)
    return float(np.median(times))


def peak_gigabytes(path: Path, model: str) -> float:
    """Of the largest `deepacc predict` so far: call it in order of size."""
    command = ["predict", str(path), "-o", str(path.parent / model), "--model", model]
    subprocess.run(
        [sys.executable, "-m", "deepacc_core", *command], check=True, capture_output=True
    )
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--language", action="store_true", help="measure the language model")
    model = "language" if parser.parse_args().language else "standard"
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for length in (1000, 3000):
            peak = peak_gigabytes(write_sample(folder, length), model)
            print(f"{model}, {length} residues: peak memory {peak:.2f} GB", flush=True)
        ours, published = load_predictor(model), random_published()
        for predictor in (ours, published):
            seconds(predictor, write_sample(folder, 30), 1)
        times = {}
        for size in ((100, 1), (300, 1), (300, 10), (1000, 1), (3000, 1)):
            times[size] = seconds(ours, write_sample(folder, *size), 5 if size <= (300, 1) else 1)
            print(f"{model}, {size[1]} x {size[0]} residues: {times[size]:.2f} s", flush=True)
        if model == "language":
            again = seconds(ours, write_sample(folder, 300), 5, known_sequence=True)
            print(f"{model}, 300 residues of a sequence read before: {again:.2f} s", flush=True)
        theirs = seconds(published, write_sample(folder, 300), 1)
        print(
            f"published, 300 residues: {theirs:.1f} s, {theirs / times[300, 1]:.0f} times as long"
        )


if __name__ == "__main__":
    main()
