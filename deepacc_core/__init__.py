"""Per-residue accuracy and signed distance errors of protein structures.

Importing this package needs numpy alone, so that a viewer's own Python can do it. `compare`,
`rank` and `refine` bring in their libraries when first used.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import DeepaccError
from .molecule.protein import Chain, Protein, Residue
from .prediction import ChainPrediction, Prediction
from .scoring import predict
from .support.version import __version__

if TYPE_CHECKING:
    from .comparison import compare
    from .ranking import rank
    from .refinement import refine
    from .structure import read_protein
    from .validation.pipeline import validate

__all__ = [
    "EXAMPLE",
    "Chain",
    "ChainPrediction",
    "DeepaccError",
    "Prediction",
    "Protein",
    "Residue",
    "__version__",
    "compare",
    "predict",
    "rank",
    "read_protein",
    "refine",
    "validate",
]

EXAMPLE = Path(__file__).parent / "examples" / "1hpv.pdb"
"""A crystal structure to try things on."""

_LAZY = {
    "compare": "comparison",
    "rank": "ranking",
    "refine": "refinement",
    "read_protein": "structure",
    "validate": "validation.pipeline",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY[name]}", __name__), name)
