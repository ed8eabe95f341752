"""The chemical classes by which an atom's neighbours are counted."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import ATOM_NAMES, ATOM_SLOTS

APOLAR, POLAR_CARBON, AMIDE_N, CARBONYL_O, NITROGEN, OXYGEN = range(6)
CLASSES = 6
_POLAR_CARBONS = {"DCG", "ECD", "NCG", "QCD", "RCZ", "RCD", "KCE", "SCB", "TCB"}
_BY_ELEMENT = {"N": NITROGEN, "O": OXYGEN, "P": POLAR_CARBON}


def _protein_class(code: str, name: str) -> int:
    if name in ("CA", "C") or code + name in _POLAR_CARBONS:
        return POLAR_CARBON
    return {"N": AMIDE_N, "O": CARBONYL_O}.get(name, _BY_ELEMENT.get(name[0], APOLAR))


PROTEIN_CLASSES = np.array(
    [
        [_protein_class(code, name) for name in names] + [APOLAR] * (ATOM_SLOTS - len(names))
        for code, names in ATOM_NAMES.items()
    ]
)


def element_classes(elements: NDArray[np.str_]) -> NDArray[np.int8]:
    """The class of each atom of a molecule whose bonds are not known."""
    classes = np.full(len(elements), APOLAR, np.int8)
    for element, chemical_class in _BY_ELEMENT.items():
        classes[elements == element] = chemical_class
    return classes
