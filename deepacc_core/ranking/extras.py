"""Which of the optional groups of features a run uses."""

from __future__ import annotations

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from ..errors import DeepaccError
from ..network.registry import LANGUAGE_MODEL
from .features import EXTRAS, MAP_GROUPS


def default_extras(model: str, has_distogram: bool, is_complex: bool) -> list[str]:
    """The groups that earn their time and need no download. Maps say nothing of an interface."""
    asked = has_distogram or model == LANGUAGE_MODEL
    return list(MAP_GROUPS) if asked or (not is_complex and _language_downloaded()) else []


def checked_extras(asked: Iterable[str], has_distogram: bool = False) -> tuple[str, ...]:
    """The groups asked for, in the ranker's order. A distogram is a request for "maps"."""
    chosen = {asked} if isinstance(asked, str) else set(asked)
    if unknown := chosen - set(EXTRAS):
        raise DeepaccError(f"no features named {min(unknown)!r}: choose from {', '.join(EXTRAS)}")
    if "energy" in chosen and not find_spec("tmol"):
        raise DeepaccError("the energy features need tmol: install deepacc's 'refine' extra")
    return tuple(
        group for group in EXTRAS if group in chosen or (has_distogram and group == "maps")
    )


def _language_downloaded() -> bool:
    if not find_spec("transformers"):
        return False
    from huggingface_hub import constants, try_to_load_from_cache

    # Asking which ESM-2 is needed imports torch, which takes longer than ranking a small pool.
    if not any(Path(constants.HF_HUB_CACHE).glob("models--facebook--esm2_*")):
        return False
    from ..network.language.distance_maps import shipped_language_model
    from ..network.language.esm import REVISIONS

    repository = shipped_language_model().repository
    cached = try_to_load_from_cache(repository, "model.safetensors", revision=REVISIONS[repository])
    return isinstance(cached, str)
