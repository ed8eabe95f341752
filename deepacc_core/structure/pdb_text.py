"""PDB text as programs really write it, made fit for gemmi."""

import re
from collections.abc import Iterator

import gemmi

from ..amino_acids import RESIDUE_NAMES
from ..molecule.residue_names import PARENTS, WATERS

_ATOM_RECORDS = (b"ATOM", b"HETATM")
_MODEL_BOUNDS = (b"MODEL", b"ENDMDL", b"END")
_SPACE = ord(" ")
_LAST_COLUMN = 76  # old entries and some programs put other text where the element belongs
_SHORT_NAMES = {name.encode(): RESIDUE_NAMES[code].encode() for name, code in PARENTS.items()}
_SHORT_NAMES |= {name.encode(): b"HOH" for name in WATERS}
_SHORT_NAMES = {name: short for name, short in _SHORT_NAMES.items() if len(name) == 4}
_NUMBER = re.compile(rb" *[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)? *| *-?(nan|inf) *", re.IGNORECASE)


def parse(text: bytes) -> gemmi.Structure:
    """Raises ValueError or RuntimeError, with the cause, for text that cannot be trusted."""
    lines = text.splitlines()
    _check_complete(lines, text.endswith((b"\n", b"\r")))
    _check_coordinates(lines)
    tidy = b"\n".join(_tidy(lines))
    try:
        return gemmi.read_pdb_string(tidy, split_chain_on_ter=True)
    except RuntimeError:
        return gemmi.read_pdb_string(tidy, max_line_length=_LAST_COLUMN, split_chain_on_ter=True)


def _check_complete(lines: list[bytes], ends_with_newline: bool) -> None:
    last = lines[-1]
    if not last.startswith((*_ATOM_RECORDS, b"ANISOU")):
        return
    if not ends_with_newline and len(last) < min(len(lines[-2:][0].rstrip()), 66):
        raise ValueError(f"the file stops in the middle of line {len(lines)}")
    if lines[0].startswith(b"HEADER") and any(line.startswith(b"SEQRES") for line in lines):
        raise ValueError(f"the entry stops at line {len(lines)}, with no TER or END record")


def _check_coordinates(lines: list[bytes]) -> None:
    """gemmi reads what is not a number as zero."""
    fields = [line[30:54] for line in lines if line.startswith(_ATOM_RECORDS)]
    joined = b"".join(fields)
    if joined[4::8] == b"..." * len(fields) and not joined.translate(None, b"0123456789 .-"):
        return
    for number, line in enumerate(lines, 1):
        if line.startswith(_ATOM_RECORDS) and not all(
            _NUMBER.fullmatch(line[start : start + 8]) for start in (30, 38, 46)
        ):
            raise ValueError(f"line {number} has no x, y and z in columns 31-54")


def _tidy(lines: list[bytes]) -> Iterator[bytes]:
    """Number the models, shorten four-letter residue names and keep repeated numbers apart."""
    models, in_model = 0, False
    current = b""
    seen: set[bytes] = set()
    for line in lines:
        if line.startswith(_ATOM_RECORDS):
            if not in_model:
                models, in_model = models + 1, True
                yield b"MODEL %8d" % models
            # gemmi would take the fourth letter for part of the chain id.
            if line[20] != _SPACE and line[17:21] in _SHORT_NAMES:
                line = line[:17] + _SHORT_NAMES[line[17:21]] + b" " + line[21:]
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
