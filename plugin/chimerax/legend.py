"""The colour scale as ChimeraX's key. There is one key, and a user's own is left alone."""

from __future__ import annotations

from typing import Any

from chimerax.core.commands import run

from ..palettes import PALETTES, Palette, channels, html

KEY_ID = (9999,)  # ChimeraX would give it the number that the user's next model should get


def show_key(session: Any, palette: Palette | None) -> None:
    from chimerax.color_key.model import get_model

    key = get_model(session, create=False)
    if key is not None and not _is_ours(key):
        return
    if palette is None:
        session.models.close([key] if key else [])
        return
    if key is None:
        key = get_model(session, add_created=False)
        key.id = KEY_ID if not session.models.have_id(KEY_ID) else None
        session.models.add([key], root_model=True)
    run(session, key_command(palette), log=False)


def key_command(palette: Palette) -> str:
    stops = " ".join(
        f"{html(rgb)}:{text}" for rgb, text in zip(palette.colours, _labels(palette), strict=True)
    )
    treatment = "distinct" if palette.banded else "blended"
    return f"key {stops} pos 0.3,0.06 size 0.4,0.03 fontSize 14 colorTreatment {treatment}"


def _labels(palette: Palette) -> list[str]:
    labels = [f"{level:g}" for level in palette.levels]
    return [f"<{labels[1]}", *(f"≥{label}" for label in labels[1:])] if palette.banded else labels


def _is_ours(key: Any) -> bool:
    """A `key` command changes the one model in place, so only its colours tell whose it is."""
    colours = [[round(255 * value) for value in rgba[:3]] for rgba, _ in key.rgbas_and_labels]
    return any(colours == channels(palette.colours).tolist() for palette in PALETTES.values())
