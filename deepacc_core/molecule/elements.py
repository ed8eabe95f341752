"""Each atom's element, whether or not its file says."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from .atom_table import AtomTable
from .residue_names import PARENTS, SLOTS

HYDROGENS = ("H", "D")
METALS = frozenset(
    """LI BE NA MG AL K CA SC TI V CR MN FE CO NI CU ZN GA RB SR Y ZR NB MO TC RU RH PD AG CD IN SN
    SB CS BA LA CE PR ND PM SM EU GD TB DY HO ER TM YB LU HF TA W RE OS IR PT AU HG TL PB BI RA AC
    TH PA U NP PU AM CM CF""".split()
)
_MONATOMIC = METALS | {"F", "CL", "BR", "I", "XE", "KR", "AR"}
_FORCE_FIELD_IONS = {
    "SOD": "NA", "POT": "K", "CLA": "CL", "CAL": "CA", "CES": "CS", "LIT": "LI", "RUB": "RB",
    "BAR": "BA", "IOD": "I",
}  # fmt: skip
# No usual name of a carbon, nitrogen or sulphur begins with these.
_TWO_LETTERS = frozenset("FE ZN MG MN CU MO CL BR AL PT RU".split())
_ONE_LETTER = frozenset("CNOSPHDFIBVW")
_DUMMY_RESIDUES = frozenset({"DUM", "UNX"})  # membrane planes, and peaks of unknown nature


def atom_elements(atoms: AtomTable) -> NDArray[np.str_]:
    """Return each atom's upper-case symbol; "" for dummy atoms and virtual sites."""
    given = atoms.element or [""] * len(atoms)
    return np.array(list(map(element_of, atoms.residue_name, atoms.name, given)), "U2")


@lru_cache(maxsize=8192)
def element_of(residue_name: str, name: str, given: str = "") -> str:
    """Return an atom's upper-case symbol, or "".

    The names of ions and of amino acids' atoms overrule `given`, which readers often guess from
    the name's first letter or its column: CHARMM's CLA is no carbon, and alanine's CA no calcium.
    """
    residue_name, name, given = residue_name.upper(), name.upper(), given.strip().upper()
    if residue_name in _DUMMY_RESIDUES:
        return ""
    if (ion := _ion(residue_name)) and ion == _ion(name):
        return ion
    letters = name.lstrip("0123456789")
    if residue_name in PARENTS and name in SLOTS[PARENTS[residue_name]]:
        return "SE" if name == "SE" else name[0]
    if given not in ("", "X") and (letters[:2], given) != ("FE", "F"):
        return given
    if letters[:2] in _TWO_LETTERS or name == "SE":
        return letters[:2]
    return letters[:1] if letters[:1] in _ONE_LETTER else ""


def _ion(name: str) -> str:
    symbol = name.strip("0123456789+-")
    return _FORCE_FIELD_IONS.get(symbol, symbol if symbol in _MONATOMIC else "")
