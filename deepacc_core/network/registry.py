"""The models that have names, and the files that hold them. Importing this loads no torch."""

from __future__ import annotations

import os
from pathlib import Path

from ..errors import DeepaccError
from ..support.files import PathLike

SHIPPED_MODELS = ("standard", "language")
NAMED_MODELS = (*SHIPPED_MODELS, "published")
DEFAULT_MODEL, LANGUAGE_MODEL, PUBLISHED_MODEL = NAMED_MODELS


def shipped_weights(name: str) -> Path:
    """The file inside the package for a shipped model, or for "corrector"."""
    return Path(__file__).parent / "weights" / f"{name}.safetensors"


def resolve_model(model: PathLike) -> str:
    """Return a model's name, or an absolute path that also holds for a worker in another folder.

    Raises DeepaccError if it is neither a name nor an existing path.
    """
    if str(model) in NAMED_MODELS:
        return str(model)
    if not Path(model).exists():
        raise DeepaccError(
            f"no model named {str(model)!r}: choose {', '.join(NAMED_MODELS)} or a weights file"
        )
    return os.path.abspath(model)


def model_files(model: str) -> list[Path]:
    """The local files that decide a resolved model's answers; none for the published one."""
    if model in NAMED_MODELS:
        return [shipped_weights(model)] if model in SHIPPED_MODELS else []
    return sorted(Path(model).glob("*.pkl")) if Path(model).is_dir() else [Path(model)]
