"""Which columns of a reflection file hold the coefficients of a 2mFo-DFc map."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from ..errors import DeepaccError

# Best first: REFMAC, Servalcat and BUSTER; Phenix; the wwPDB; then density modification.
USUAL_COLUMNS = (
    ("FWT", "PHWT"),
    ("2FOFCWT", "PH2FOFCWT"),
    ("2FOFCWT_no_fill", "PH2FOFCWT_no_fill"),
    ("pdbx_FWT", "pdbx_PHWT"),
    ("FDM", "PHIDM"),
    ("F", "PHI"),
)
_DIFFERENCE = re.compile(r"^(pdbx_)?(DEL|FOFC|M?FO-?D?FC|ANOM|FAN|DANO)", re.IGNORECASE)
_CALCULATED = re.compile(
    r"^(FC|F[-_]?(model|calc))|^(PHI?C|PHI?F?[-_]?(model|calc))|phase_calc", re.I
)


def choose_columns(
    name: str, types: Mapping[str, str], asked: Sequence[str] | None = None
) -> tuple[str, str]:
    """The labels of the amplitude and the phase, or an error that says what the file holds instead.

    `types` gives each label's MTZ column type, in the file's order; "" where the format has none.
    """
    listing = f"its columns are {', '.join(types)}"
    if asked:
        if len(asked) != 2 or not set(asked) <= set(types):
            raise DeepaccError(f"{name}: name an amplitude and a phase; {listing}")
        if types[asked[1]] not in ("P", ""):
            raise DeepaccError(f"{name}: {asked[1]} is not a phase; {listing}")
        pairs = [(asked[0], asked[1])]
    else:
        labels = list(types)
        pairs = [pair for pair in USUAL_COLUMNS if set(pair) <= set(types)]
        pairs += [
            (amplitude, phase)
            for amplitude, phase in zip(labels, labels[1:], strict=False)
            if (types[amplitude], types[phase]) == ("F", "P") or phase == "pdbx_DELPHWT"
        ]
    for amplitude, phase in pairs:
        calculated = _CALCULATED.search(amplitude) or _CALCULATED.search(phase)
        if not _DIFFERENCE.search(amplitude) and (asked or not calculated):
            return amplitude, phase
    wanted = "2mFo-DFc coefficients, such as FWT and PHWT from a refinement program"
    for amplitude, phase in pairs:
        if _DIFFERENCE.search(amplitude):
            raise DeepaccError(f"{name}: {amplitude}, {phase} is a difference map; give {wanted}")
    if "P" in types.values() or "phase_calc" in types:
        raise DeepaccError(f"{name} has phases but no map coefficients ({listing}); give {wanted}")
    raise DeepaccError(f"{name} holds observations without phases ({listing}); give {wanted}")
