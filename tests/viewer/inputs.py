"""Small models and maps made from the example. They need numpy alone, as ChimeraX's tests do."""

import struct

import numpy as np

from deepacc_core import EXAMPLE

LINES = EXAMPLE.read_text().splitlines()


def write_model(path, noise=0.0, seed=0, keep=lambda line: line[21] == "A", header=()):
    """Chain A of the example, with each residue shifted at random, under these header records."""
    shifts = np.random.default_rng(seed).normal(0, noise, (1000, 3))
    lines = [line[:70] for line in LINES if line.startswith(tuple(header))]
    for line in LINES:
        if line.startswith("ATOM") and keep(line):
            xyz = np.array(line[30:54].split(), float) + shifts[int(line[22:26])]
            lines.append(line[:30] + "".join(f"{value:8.3f}" for value in xyz) + line[54:66])
    path.write_text("\n".join(lines) + "\n")
    return path


def simulated_density(spacing=0.7, width=0.75):
    """The example's atoms as Gaussians: the values [x, y, z], and the first grid point in Å."""
    xyz = np.array([line[30:54].split() for line in LINES if line.startswith("ATOM")], float)
    first = np.floor(xyz.min(0) / spacing) - 8
    shape = (np.ceil(xyz.max(0) / spacing) + 9 - first).astype(int)
    values, cube = np.zeros(shape, np.float32), np.indices((9, 9, 9)).reshape(3, -1).T - 4
    at = xyz / spacing - first
    near = np.rint(at).astype(int)[:, None] + cube
    heights = np.exp(-(((near - at[:, None]) * spacing) ** 2).sum(-1) / (2 * width**2))
    np.add.at(values, tuple(np.moveaxis(near, -1, 0)), heights)
    return values, first * spacing, spacing


def write_map(path):
    """`simulated_density` as a CCP4 file."""
    values, origin, spacing = simulated_density()
    header = struct.pack(
        "<10i6f3i3f",
        *values.shape, 2, *np.rint(origin / spacing).astype(int), *values.shape,
        *np.multiply(values.shape, spacing), 90, 90, 90, 1, 2, 3, 0, values.max(), values.mean(),
    )  # fmt: skip
    header = (header + struct.pack("<i", 1)).ljust(208, b"\0") + b"MAP DA\0\0"
    path.write_bytes(header.ljust(1024, b"\0") + values.tobytes("F"))
    return path


def write_prediction(path, estogram=None):
    """What DeepAccNet would write for chain A. Gives the scores."""
    lddt = np.linspace(0.3, 0.9, 99, dtype=np.float16)
    np.savez(path, lddt=lddt, estogram=estogram, mask=np.ones((99, 99)))
    return lddt


def certain_estogram(bins):
    """An estogram (15, L, L) that is sure of each pair's bin."""
    return (np.arange(15)[:, None, None] == bins).astype(np.float16)
