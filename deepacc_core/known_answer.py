"""A prediction whose result is on record, to tell a sound installation from a broken one.

After changing shipped weights: `python -m deepacc_core.known_answer standard language`.
"""

from __future__ import annotations

import json
import sys
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from . import EXAMPLE
from .amino_acids import CB
from .errors import DeepaccError
from .scoring import predict
from .structure import read_protein
from .support.files import write_text

RECORD = EXAMPLE.with_name("known_answers.json")
TOLERANCE = 0.02  # processors and libraries round differently


def answer(model: str) -> NDArray[np.float32]:
    """Scores and pair confidences for a sound chain and a spoilt one, so that they span a range."""
    protein = read_protein(EXAMPLE)
    sound, other = protein.chains
    backbone = other.xyz.copy()
    backbone[:, CB:] = np.nan
    spoilt = replace(other, sequence=other.sequence[::-1], xyz=backbone)
    prediction = predict(replace(protein, chains=(sound, spoilt)), model)
    return np.concatenate(
        [prediction.lddt, *(chain.confidence()[0] for chain in prediction.chains)]
    )


def deviation(model: str) -> float:
    """The largest difference between this installation's answer and the recorded one."""
    recorded = json.loads(RECORD.read_text())
    if model not in recorded:
        raise DeepaccError(f"no answer is on record for the {model} model")
    return float(np.abs(answer(model) - recorded[model]).max())


def record(models: list[str]) -> None:
    """Take this installation's answers as the right ones."""
    recorded = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    recorded |= {model: answer(model).astype(float).round(3).tolist() for model in models}
    write_text(RECORD, json.dumps(recorded) + "\n")


if __name__ == "__main__":
    record(sys.argv[1:] or ["standard"])
