"""Names and scores as CSV that is safe to open in a spreadsheet."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import chain

from ..support.files import csv_text, spreadsheet_text


def score_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], delimiter: str = ","
) -> str:
    """Floats get four decimals; None and NaN an empty cell."""
    return csv_text((map(_cell, row) for row in chain([header], rows)), delimiter)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.4f}"
    if isinstance(value, str):
        return spreadsheet_text(value)
    return "" if value is None else str(value)
