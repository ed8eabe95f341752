"""Small networks with random weights, and structures cut from the example."""

from dataclasses import replace

import numpy as np
import torch

from deepacc_core.network.accuracy import AccuracyNetwork
from deepacc_core.network.architecture import Architecture
from deepacc_core.network.assembly_predictor import AssemblyPredictor
from deepacc_core.network.ensemble import Ensemble

SMALL = Architecture(width=32, edge_width=16, layers=2, dilations=(1, 2))


def networks(count, architecture=SMALL):
    torch.manual_seed(0)
    made = [AccuracyNetwork(architecture).eval() for _ in range(count)]
    for network in made:
        network.fit, network.distances = made[0].fit, made[0].distances
    return made


def untrained(count=1, maps=None, architecture=SMALL):
    return AssemblyPredictor("untrained", Ensemble(networks(count, architecture), maps))


def with_xyz(protein, xyz):
    parts = np.split(xyz.astype(np.float32), np.cumsum(list(map(len, protein.chains)))[:-1])
    chains = (replace(chain, xyz=part) for chain, part in zip(protein.chains, parts, strict=True))
    return replace(protein, chains=tuple(chains))
