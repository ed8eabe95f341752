"""PDB and PQR text as programs really write it, made fit for gemmi."""

import re
from collections.abc import Iterator
from itertools import product
from string import ascii_lowercase

import gemmi

from ..amino_acids import RESIDUE_NAMES
from ..molecule.residue_names import PARENTS, WATERS

FAULT_OF_MODEL = "deepacc.fault_of_model_{}"  # a key of Structure.info

_ATOM_RECORDS = (b"ATOM", b"HETATM")
_MODEL_BOUNDS = (b"MODEL", b"ENDMDL", b"END")
_SPACE = ord(" ")
_LAST_COLUMN = 76  # old entries and some programs put other text where the element belongs
_SHORT_NAMES = {
    name.encode(): RESIDUE_NAMES[code].encode() for name, code in PARENTS.items() if len(name) == 4
}
# Before a chain id, a fourth letter could also begin an id of two letters.
_LONG_NAMES = re.compile(rb"(%s|[DPS][A-Z]P[ACEGIS]|CHL1).|.... " % "|".join(WATERS).encode())
_NUMBER = re.compile(rb" *[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)? *| *-?(nan|inf) *", re.IGNORECASE)
_XYZ = rb"(?:[ \d-]{4}\.\d{3}){3}"
_WIDE_CHAIN_ID = re.compile(rb".{20} ([^ ]{2,8}) [ \d-]{2}\d[ A-Za-z]   " + _XYZ)
_PQR_ATOM = re.compile(
    rb"(ATOM|HETATM) *(\d+) +(\S{1,4}) +(\S{1,4})(?: +([A-Za-z]|\d(?= +-?\d+[A-Z]? )))? *"
    rb"(-?\d+)([A-Z]?)" + rb" *(-?\d+\.\d+)" * 4 + rb" +(\d+\.\d+)( +[A-Za-z]{1,2})? *"
)


def stand_ins(width: int) -> Iterator[str]:
    """Names that no file uses, for those too long for their columns."""
    for letters in product("~`" + ascii_lowercase, repeat=width - 1):
        yield "~" + "".join(letters)


def parse(text: bytes, pqr: bool = False) -> gemmi.Structure:
    """Raises ValueError or RuntimeError, with the cause, for text that cannot be trusted.

    Damage to one model of several is recorded under `FAULT_OF_MODEL` instead.
    """
    lines = text.splitlines()
    faults = _incomplete(lines, text.endswith((b"\n", b"\r")))
    chain_ids: dict[bytes, str] = {}
    if pqr or not _in_columns(lines):
        lines = _without_wide_chain_ids([_from_pqr(line, pqr) for line in lines], chain_ids)
        faults = _unreadable_coordinates(lines) | faults
    for row in faults:
        lines[row] = b"ATOM      1  X   UNX     1       0.000   0.000   0.000"

    residue_names: dict[bytes, str] = {}
    first_rows: list[int] = []
    tidy = b"\n".join(_tidy(lines, residue_names, first_rows))
    if faults and len(first_rows) < 2:
        raise ValueError(faults[min(faults)])
    try:
        structure = gemmi.read_pdb_string(tidy, split_chain_on_ter=True)
    except RuntimeError:
        structure = gemmi.read_pdb_string(tidy, _LAST_COLUMN, split_chain_on_ter=True)
    for row in sorted(faults, reverse=True):
        model = sum(first <= row for first in first_rows)
        structure.info[FAULT_OF_MODEL.format(model)] = faults[row]
    if chain_ids or residue_names:
        _restore_names(structure, chain_ids, residue_names)
    return structure


def _incomplete(lines: list[bytes], ends_with_newline: bool) -> dict[int, str]:
    last, row = lines[-1], len(lines) - 1
    if not last.startswith((*_ATOM_RECORDS, b"ANISOU")):
        return {}
    if not ends_with_newline and len(last) < min(len(lines[-2:][0].rstrip()), 66):
        return {row: f"the file stops in the middle of line {row + 1}"}
    if lines[0].startswith(b"HEADER") and any(line.startswith(b"SEQRES") for line in lines):
        return {row: f"the entry stops at line {row + 1}, with no TER or END record"}
    return {}


def _in_columns(lines: list[bytes]) -> bool:
    fields = [line[30:54] for line in lines if line.startswith(_ATOM_RECORDS)]
    joined = b"".join(fields)
    return joined[4::8] == b"..." * len(fields) and not joined.translate(None, b"0123456789 .-")


def _unreadable_coordinates(lines: list[bytes]) -> dict[int, str]:
    """gemmi reads what is not a number as zero."""
    return {
        row: f"line {row + 1} has no x, y and z in columns 31-54"
        + (": a name or number before them is too long" if re.search(_XYZ, line[31:]) else "")
        for row, line in enumerate(lines)
        if line.startswith(_ATOM_RECORDS)
        and not all(_NUMBER.fullmatch(line[start : start + 8]) for start in (30, 38, 46))
    }


def _from_pqr(line: bytes, named_pqr: bool) -> bytes:
    """PQR parts its fields by spaces, and has charge and radius for occupancy and B-factor."""
    match = _PQR_ATOM.fullmatch(line)
    # An occupancy has two decimals, and a charge more.
    if not match or not (named_pqr or len(match[11].partition(b".")[2]) > 2):
        return line
    record, serial, name, residue, chain, number, insertion, *values, element = match.groups(b"")
    name = name if len(name) == 4 else b" " + name
    labels = record, serial[-5:], name, residue.rjust(3), chain, number[-4:], insertion
    xyz = b"%8.3f%8.3f%8.3f" % tuple(map(float, values[:3]))
    return b"%-6s%5s %-4s %-4s%1s%4s%1s   %s  1.00  0.00%12s" % (*labels, xyz, element.strip())


def _without_wide_chain_ids(lines: list[bytes], chain_ids: dict[bytes, str]) -> list[bytes]:
    """Some writers let a long chain id push the rest of its line to the right."""
    found = (_WIDE_CHAIN_ID.match(line) for line in lines if line.startswith(_ATOM_RECORDS))
    wide = sorted({match[1] for match in found if match}, key=len, reverse=True)
    chain_ids |= zip(wide, stand_ins(2), strict=False)

    def narrowed(line: bytes) -> bytes:
        for chain_id, stand_in in chain_ids.items():
            if line.startswith(chain_id, 21) and re.match(_XYZ, line[29 + len(chain_id) :]):
                return line[:20] + stand_in.encode() + line[21 + len(chain_id) :]
        return line

    return list(map(narrowed, lines))


def _tidy(
    lines: list[bytes], residue_names: dict[bytes, str], first_rows: list[int]
) -> Iterator[bytes]:
    """Number the models, shorten four-letter residue names and keep repeated numbers apart.

    Fills `residue_names` with their stand-ins, and `first_rows` with where each model starts.
    """
    in_model, unused = False, stand_ins(3)
    current = b""
    seen: set[bytes] = set()
    for row, line in enumerate(lines):
        if line.startswith(_ATOM_RECORDS):
            if not in_model:
                in_model = True
                first_rows.append(row)
                yield b"MODEL %8d" % len(first_rows)
            # gemmi would take the fourth letter for part of the chain id.
            if line[20] != _SPACE:
                if (name := line[17:21]).upper() in _SHORT_NAMES:
                    line = line[:17] + _SHORT_NAMES[name.upper()] + b" " + line[21:]
                elif _LONG_NAMES.fullmatch(line, 17, 22):
                    stand_in = residue_names.get(name) or next(unused, "UNL")
                    line = line[:17] + stand_in.encode() + b" " + line[21:]
                    residue_names[name] = stand_in
            if line[20:27] != current:
                current = line[20:27]
                # gemmi would merge this residue into its earlier namesake.
                if current in seen and line[12:17].strip() == b"N":
                    yield b"TER"
                    seen.clear()
                seen.add(current)
        elif line.startswith(b"TER"):
            seen.clear()
        elif line[:6].rstrip() in _MODEL_BOUNDS:
            # Trajectories and joined files part their models with any of these alone.
            if in_model:
                yield b"ENDMDL"
            in_model = False
            seen.clear()
            continue
        elif line[:3].upper() == b"END" or line[:4].upper() == b"MODE":
            continue  # such as ENDROOT, or a row of a score table: gemmi would act on them
        yield line
    yield b"ENDMDL\n" if in_model else b""


def _restore_names(
    structure: gemmi.Structure, chain_ids: dict[bytes, str], residue_names: dict[bytes, str]
) -> None:
    names = {
        stand_in: name.decode().strip()
        for name, stand_in in (*chain_ids.items(), *residue_names.items())
    }
    for chain in (chain for model in structure for chain in model):
        chain.name = names.get(chain.name, chain.name)
        for residue in chain:
            residue.name = names.get(residue.name, residue.name)
