"""The twenty amino acids: the order of their heavy atoms, their bonds and their properties."""

import numpy as np
from numpy.typing import NDArray

ALPHABET = "ACDEFGHIKLMNPQRSTVWY"
UNKNOWN = "X"
ATOM_SLOTS = 14
SHORTEST_PLACEHOLDER = 10  # residues; a shorter run of glycine or alanine may be a real peptide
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

# The arrays below are indexed by `type_indices`, then by slot.
SLOT_NAMES = np.array([names + ("",) * (ATOM_SLOTS - len(names)) for names in ATOM_NAMES.values()])
SLOT_ELEMENTS = SLOT_NAMES.astype("U1")
HAS_SLOT = SLOT_NAMES != ""
ATOM_COUNTS = HAS_SLOT.sum(1)
CHARGES = np.array([(code in "KR") - (code in "DE") for code in ATOM_NAMES])
# Kyte and Doolittle 1982
HYDROPATHY = np.array(
    [1.8, 2.5, -3.5, -3.5, 2.8, -0.4, -3.2, 4.5, -3.9, 3.8,
     1.9, -3.5, -1.6, -3.5, -4.5, -0.8, -0.7, 4.2, -0.9, -1.3, 0]
)  # fmt: skip

# The atoms after N, CA and CB whose torsions are chi 1 to 4.
CHI_PATHS = {
    "C": "SG", "D": "CG OD1", "E": "CG CD OE1", "F": "CG CD1", "H": "CG ND1", "I": "CG1 CD1",
    "K": "CG CD CE NZ", "L": "CG CD1", "M": "CG SD CE", "N": "CG OD1", "P": "CG CD",
    "Q": "CG CD OE1", "R": "CG CD NE CZ", "S": "OG", "T": "OG1", "V": "CG1", "W": "CG CD1",
    "Y": "CG CD1",
}  # fmt: skip
CHI_COUNTS = np.array([len(CHI_PATHS.get(code, "").split()) for code in ATOM_NAMES])

# Paths of bonds beyond Cβ. A ring's path returns to an atom already named.
SIDE_CHAIN_BONDS = {
    "C": "CB-SG", "D": "CB-CG-OD1 CG-OD2", "E": "CB-CG-CD-OE1 CD-OE2",
    "F": "CB-CG-CD1-CE1-CZ CG-CD2-CE2-CZ", "H": "CB-CG-ND1-CE1 CG-CD2-NE2-CE1",
    "I": "CB-CG1-CD1 CB-CG2", "K": "CB-CG-CD-CE-NZ", "L": "CB-CG-CD1 CG-CD2", "M": "CB-CG-SD-CE",
    "N": "CB-CG-OD1 CG-ND2", "P": "CB-CG-CD-N", "Q": "CB-CG-CD-OE1 CD-NE2",
    "R": "CB-CG-CD-NE-CZ-NH1 CZ-NH2", "S": "CB-OG", "T": "CB-OG1 CB-CG2", "V": "CB-CG1 CB-CG2",
    "W": "CB-CG-CD1-NE1-CE2-CZ2-CH2 CG-CD2-CE2 CD2-CE3-CZ3-CH2",
    "Y": "CB-CG-CD1-CE1-CZ-OH CG-CD2-CE2-CZ",
}  # fmt: skip

# The three atoms that lead to a symmetric group, then the pairs that its half turn swaps.
_SYMMETRIC_GROUPS = {
    "D": "CA CB CG OD1 OD2",
    "E": "CB CG CD OE1 OE2",
    "F": "CA CB CG CD1 CD2 CE1 CE2",
    "Y": "CA CB CG CD1 CD2 CE1 CE2",
    "R": "CD NE CZ NH1 NH2",
}
SYMMETRIC_SLOTS = {
    code: [ATOM_NAMES[code].index(name) for name in names.split()]
    for code, names in _SYMMETRIC_GROUPS.items()
}
SYMMETRIC_CHI = {"D": 1, "E": 2, "F": 1, "Y": 1}  # the torsion, from 0, whose period is 180°
_TYPE_OF_CODE = {code: index for index, code in enumerate(ATOM_NAMES)}


def type_indices(sequence: str) -> NDArray[np.int64]:
    """Each residue's place in ALPHABET; 20 for an unknown residue."""
    return np.array([_TYPE_OF_CODE[code] for code in sequence], np.int64)


def has_placeholder_sequence(sequence: str) -> bool:
    """Whether a chain is poly-Gly, poly-Ala or poly-UNK, as traces and designed backbones are."""
    codes = set(sequence)
    return codes == {UNKNOWN} or (
        len(sequence) >= SHORTEST_PLACEHOLDER and codes - {UNKNOWN} in ({"G"}, {"A"})
    )
