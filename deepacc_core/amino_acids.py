"""The twenty amino acids and the order of their heavy atoms."""

import numpy as np
from numpy.typing import NDArray

ALPHABET = "ACDEFGHIKLMNPQRSTVWY"
UNKNOWN = "X"
ATOM_SLOTS = 14
N, CA, C, O, CB = range(5)  # noqa: E741

_TABLE = """
A ALA CB
C CYS CB SG
D ASP CB CG OD1 OD2
E GLU CB CG CD OE1 OE2
F PHE CB CG CD1 CD2 CE1 CE2 CZ
G GLY
H HIS CB CG ND1 CD2 CE1 NE2
I ILE CB CG1 CG2 CD1
K LYS CB CG CD CE NZ
L LEU CB CG CD1 CD2
M MET CB CG SD CE
N ASN CB CG OD1 ND2
P PRO CB CG CD
Q GLN CB CG CD OE1 NE2
R ARG CB CG CD NE CZ NH1 NH2
S SER CB OG
T THR CB OG1 CG2
V VAL CB CG1 CG2
W TRP CB CG CD1 CD2 NE1 CE2 CE3 CZ2 CZ3 CH2
Y TYR CB CG CD1 CD2 CE1 CE2 CZ OH
X UNK CB
"""
_ROWS = [line.split() for line in _TABLE.strip().splitlines()]

RESIDUE_NAMES = {code: name for code, name, *_ in _ROWS}
ATOM_NAMES = {code: ("N", "CA", "C", "O", *side_chain) for code, _, *side_chain in _ROWS}


def type_indices(sequence: str) -> NDArray[np.int64]:
    """Each residue's place in ALPHABET; 20 for an unknown residue."""
    return np.array([(ALPHABET + UNKNOWN).index(code) for code in sequence], np.int64)
