"""From a model's name or path to a predictor, which stays loaded."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from ..errors import DeepaccError
from ..support.files import PathLike
from .assembly_predictor import AssemblyPredictor
from .onnx_runtime import EXPORTED, OnnxEnsemble
from .predictor import Predictor
from .registry import (
    DEFAULT_MODEL,
    LANGUAGE_MODEL,
    SHIPPED_MODELS,
    resolve_model,
    shipped_weights,
)
from .runtime import device_setting
from .weights import load_weights


def load_predictor(model: PathLike = DEFAULT_MODEL, distogram: PathLike | None = None) -> Predictor:
    """The model of that name or at that path. With a distogram, `standard` means `language`."""
    if distogram is not None and model == DEFAULT_MODEL:
        model = LANGUAGE_MODEL
    # A long-lived process must notice when a file it has read is replaced.
    files = [Path(file) for file in (model, distogram) if file and Path(file).exists()]
    versions = [file.stat().st_mtime_ns for file in files]
    return _load(resolve_model(model), Path(distogram) if distogram else None, *versions)


@lru_cache(maxsize=4)
def _load(model: str, distogram: Path | None, *_versions: int) -> Predictor:
    if model in SHIPPED_MODELS:
        return _from_weights(model, shipped_weights(model), distogram)
    if Path(model).suffix == ".safetensors":
        return _from_weights(Path(model).name, Path(model), distogram)
    if distogram is not None:
        raise DeepaccError("the published network does not read distograms: use the language model")
    from .published import load_published

    return load_published(model)


def _from_weights(name: str, path: Path, distogram: Path | None) -> Predictor:
    weights = load_weights(path)
    if distogram is not None and "language" not in weights.architecture.groups:
        raise DeepaccError(f"{name} does not read distograms: use the language model")
    exported = replace(weights.architecture, corrects=False) == EXPORTED
    if exported and device_setting() in ("auto", "cpu"):
        return AssemblyPredictor(name, OnnxEnsemble(weights, path))

    from .device import best_device
    from .ensemble import load_ensemble
    from .language.reader import LanguageReader
    from .single_chain.predictor import SingleChainPredictor

    ensemble = load_ensemble(path).to(best_device())
    local, head = ensemble.architecture.local, ensemble.distances
    language = LanguageReader(head, distogram, local) if head else None
    return (AssemblyPredictor if local else SingleChainPredictor)(name, ensemble, language)
