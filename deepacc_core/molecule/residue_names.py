"""What other programs and the wwPDB call residues and their atoms."""

from ..amino_acids import ATOM_NAMES, RESIDUE_NAMES

# Each amino acid's names in force fields (Amber, CHARMM, GROMACS), then its usual modified forms.
_OTHER_NAMES = """
A AIB ABA MAA AYA
C CYX CYM CYS1 CYS2 CYSH CSO CSD CME OCS CSS CSX CAS CAF SMC SCH SNC YCM CSW SCY CMT SEC
D ASH ASPH ASPP AS4 BFD PHD BHD
E GLH GLUH GLUP GL4 PCA CGU
F PHI PFF MEA
G SAR GL3
H HID HIE HIP HSD HSE HSP HISA HISB HISD HISE HISH HIS1 HIC NEP MHS
I IML
K LYN LSN LYSH LYSN MLY MLZ M3L ALY KCX LLP LYZ KPI PYL
L MLE NLE
M MSE FME MHO OMT SME CXM
N MEN
P HYP
Q MGN MEQ
R ARN ARGN AGM CIR DA2
S SEP SAC OAS SVA
T TPO BMT
V MVA NVA
W TRO TRQ FTR HTR
Y PTR TYS TYM TPQ TYI IYR NIY DAH YOF
"""
PARENTS = {name: code for code, name in RESIDUE_NAMES.items()}
PARENTS |= {
    name: code
    for code, *names in map(str.split, _OTHER_NAMES.strip().splitlines())
    for name in names
}
# Amber marks the first and last residue of a chain: NALA, CALA.
PARENTS |= {
    end + name: PARENTS[name]
    for name in [*RESIDUE_NAMES.values(), "HID", "HIE", "HIP", "CYX"]
    for end in "NC"
}

WATERS = frozenset("HOH DOD WAT H2O SOL TIP TP3 T3P T4P SPC TIP3 TIP4 TIP5".split())
NUCLEOTIDES = frozenset(
    [sugar + base + end for sugar in ("", "D", "R") for base in "ACGTUI" for end in ("", "3", "5")]
    + ["ADE", "CYT", "GUA", "THY", "URA"]
)
TERMINAL_OXYGENS = frozenset({"OXT", "OT2", "OC2", "O2"})

_OTHER_ATOM_NAMES = {"I": {"CD": "CD1"}, "M": {"SE": "SD"}, "C": {"SE": "SG"}}
SLOTS = {
    code: {name: slot for slot, name in enumerate(names)} for code, names in ATOM_NAMES.items()
}
for _code, _slots in SLOTS.items():
    _aliases = {"OT1": "O", "OC1": "O", "O1": "O", **_OTHER_ATOM_NAMES.get(_code, {})}
    _slots |= {alias: _slots[name] for alias, name in _aliases.items()}
