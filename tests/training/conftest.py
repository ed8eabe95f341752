from dataclasses import replace

import numpy as np
import pytest

from deepacc_core.molecule.protein import Protein
from deepacc_core.structure import write_protein


@pytest.fixture(scope="module")
def folder(tmp_path_factory, example_protein):
    """A training folder: each chain of the example, with two shaken copies as its models."""
    root, random = tmp_path_factory.mktemp("targets"), np.random.default_rng(0)
    for name, chain in zip(("hiv__a", "hiv__b"), example_protein.chains, strict=True):
        write_protein(Protein(name, (chain,)), root / name / "native.pdb")
        for size in (1, 2):
            shake = size * np.sin(np.arange(len(chain))[:, None, None] / 6 + random.random(3) * 6)
            model = replace(chain, xyz=(chain.xyz + shake).astype(np.float32))
            write_protein(Protein(name, (model,)), root / name / "models" / f"{size}.pdb")
    return root
