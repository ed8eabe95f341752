"""Writing an edit into the text of the input file, so that all else in it stays as it was."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import gemmi
import numpy as np
from scipy.spatial import cKDTree

from ...errors import DeepaccError
from ...mechanics.kernels import Array
from ...structure import read_structure, write_atoms, write_structure
from ...support.compression import compressed, content_suffix, decompressed
from ...support.files import PathLike, atomic_path
from .table import Edit

SAME_PLACE = 0.002  # Å, for a format that rounds


class _NotInText(Exception):
    """An atom of the table cannot be found in the text, which is of another format or layout."""


def write_edit(edit: Edit, source: PathLike | None, path: PathLike) -> None:
    """Write the file `source` with the edit made: mmCIF for `.cif`, otherwise PDB.

    In its own format, every other line stays. In another, all stays that gemmi can convert. With no
    source, the edited table is written.
    """
    if source is None or not Path(source).is_file():
        write_atoms(edit.atoms, path)
        return
    suffix = content_suffix(path)
    edited = _edited_mmcif if suffix in (".cif", ".mmcif") else _edited_pdb
    try:
        if suffix in (".bcif", ".gro", ".pqr") or content_suffix(source) == ".pqr":
            raise _NotInText
        with Path(source).open("rb") as file:
            data = edited(edit, decompressed(file).read())
    except (_NotInText, ValueError, RuntimeError):
        data = edited(edit, _converted(source, path))
    with atomic_path(path) as temporary:
        temporary.write_bytes(compressed(data, path))


def check_writable(source: PathLike, path: PathLike) -> None:
    """Fail before a search, not after it, if the folder or the format cannot take the result."""
    output = Path(path)
    if Path(source).is_file() and (output.is_file() or not output.exists()):
        _converted(source, path)
        output.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=output.parent).close()


def _converted(source: PathLike, path: PathLike) -> bytes:
    """Return the text of `source` in the format of `path`. Raises DeepaccError if it won't fit."""
    with tempfile.TemporaryDirectory() as folder:
        trial = Path(folder, f"structure{content_suffix(path)}")
        try:
            write_structure(read_structure(source), trial)
        except DeepaccError as error:
            raise DeepaccError(str(error).replace(str(trial), str(path))) from error
        return trial.read_bytes()


def _replacements(edit: Edit, xyz: Array, altlocs: Sequence[str]) -> dict[int, list[int]]:
    """For each atom record that changes, the rows of the edited table that take its place.

    A record is known by its place and conformer. Of equal ones, the first model's is meant.
    """
    source, atoms = edit.source, edit.atoms
    same = (atoms.xyz == np.asarray(source.xyz)[edit.rows]).all(1) & (edit.sides == 0)
    same &= np.array(atoms.altloc) == np.array(source.altloc)[edit.rows]
    stays = np.bincount(edit.rows, np.where(same, 1, 2), len(source)) == 1
    rows = np.flatnonzero(~stays)
    if not len(xyz):
        raise _NotInText
    conformers = [ord(code or " ") for code in altlocs]
    tree = cKDTree(np.column_stack([xyz, conformers, np.linspace(0, SAME_PLACE / 2, len(xyz))]))
    wanted = [[*source.xyz[row], ord(source.altloc[row] or " "), 0] for row in [*rows, 0]]
    misses, records = tree.query(wanted)
    if (misses > SAME_PLACE).any():
        raise _NotInText
    spans = zip(edit.rows.searchsorted(rows), edit.rows.searchsorted(rows, "right"), strict=True)
    return {int(record): list(range(*span)) for record, span in zip(records, spans, strict=False)}


def _edited_pdb(edit: Edit, data: bytes) -> bytes:
    lines, atoms = data.decode("latin-1").splitlines(keepends=True), edit.atoms
    if any(line.startswith("_atom_site.") for line in lines):
        raise _NotInText
    at = [index for index, line in enumerate(lines) if line.startswith(("ATOM", "HETATM"))]
    xyz = np.array([[float(lines[i][start : start + 8]) for start in (30, 38, 46)] for i in at])
    changes = _replacements(edit, xyz, [lines[index][16] for index in at])
    # New atoms get new serial numbers, so that CONECT records hold.
    used = [int(text) for index in at if (text := lines[index][6:11].strip()).isdigit()]
    serials = count(max(used, default=0) + 2)
    for record, rows in changes.items():
        index, written = at[record], dict[int, str]()
        line, following = lines[index], index + 1
        anisotropy = "".join(lines[following : following + 1])
        if anisotropy.startswith("ANISOU"):
            lines[following], following = "", following + 1
        else:
            anisotropy = ""
        for row in rows:
            place = "{:8.3f}{:8.3f}{:8.3f}".format(*atoms.xyz[row])
            if edit.sides[row]:
                written[row] = _new_record(edit, row, line, next(serials), place)
            else:
                altloc = atoms.altloc[row] or " "
                occupancy = line[54:60] if altloc == line[16] else f"{atoms.occupancy[row]:6.2f}"
                written[row] = f"{line[:16]}{altloc}{line[17:30]}{place}{occupancy}{line[60:]}"
                written[row] += anisotropy and f"{anisotropy[:16]}{altloc}{anisotropy[17:]}"
        lines[index] = "".join(written.values())
        # Some programs mark a gap with TER.
        bridged = rows and edit.offsets[rows[-1]] > 0 and record + 1 < len(at)
        if bridged and lines[following].startswith("TER") and _goes_on(edit, rows[-1]):
            lines[following] = ""
    return "".join(lines).encode("latin-1")


def _goes_on(edit: Edit, row: int) -> bool:
    """Whether the next row is the N of a residue that is bonded to this row's."""
    atoms = edit.atoms
    if row + 1 == len(atoms) or atoms.name[row + 1] != "N":
        return False
    carbon = next(own for own in range(row, -1, -1) if atoms.name[own] == "C")
    return bool(np.linalg.norm(atoms.xyz[row + 1] - atoms.xyz[carbon]) < 2)


def _new_record(edit: Edit, row: int, neighbour: str, serial: int, place: str) -> str:
    atoms, text = edit.atoms, neighbour.rstrip("\r\n")
    ending = neighbour[len(text) :] or "\n"
    name, start, residue = atoms.name[row], text[:6], text[17:30]
    if edit.offsets[row]:
        start, number = "ATOM  ", f"{atoms.number[row]:4d}{atoms.insertion[row] or ' '}"
        residue = f"{atoms.residue_name[row]}{text[22 - len(atoms.chain[row]) : 22]:>2}{number:8}"
    return (
        f"{start}{serial % 100_000:5d} {name if len(name) > 3 else ' ' + name:4} {residue}{place}"
        f"{atoms.occupancy[row]:6.2f}{text[60:76]:16}{name[0]:>2}{ending}"
    )


def _edited_mmcif(edit: Edit, data: bytes) -> bytes:
    document, atoms = gemmi.cif.read_string(data.decode("utf-8-sig", "replace")), edit.atoms
    block = next((one for one in document if one.find_loop("_atom_site.Cartn_x")), None)
    if block is None:
        raise _NotInText
    table = block.get_mmcif_category("_atom_site.", raw=True)
    records = [
        dict(zip(table, values, strict=True)) for values in zip(*table.values(), strict=True)
    ]
    xyz = np.array([table.get(f"Cartn_{axis}", []) for axis in "xyz"], float).T
    altlocs = [gemmi.cif.as_string(one.get("label_alt_id", "."))[:1] for one in records]
    changes = _replacements(edit, xyz, altlocs)
    serials = count(
        max((int(text) for text in table.get("id", []) if text.isdigit()), default=0) + 1
    )

    def values(row: int, record: dict[str, str]) -> dict[str, str]:
        own = {f"Cartn_{axis}": f"{at:.3f}" for axis, at in zip("xyz", atoms.xyz[row], strict=True)}
        if edit.sides[row] or atoms.altloc[row] != edit.source.altloc[edit.rows[row]]:
            own |= {"label_alt_id": ".", "occupancy": f"{atoms.occupancy[row]:.2f}"}
        if edit.sides[row]:
            own |= dict.fromkeys(("label_atom_id", "auth_atom_id"), atoms.name[row])
            own |= {"id": str(next(serials)), "type_symbol": atoms.name[row][0]}
            own["pdbx_formal_charge"] = "?"
        if edit.offsets[row]:
            own |= dict.fromkeys(("label_comp_id", "auth_comp_id"), atoms.residue_name[row])
            own |= {"group_PDB": "ATOM", "auth_seq_id": str(atoms.number[row])}
            own["pdbx_PDB_ins_code"] = atoms.insertion[row] or "?"
            if record.get("label_seq_id", "").isdigit():
                own["label_seq_id"] = str(int(record["label_seq_id"]) + edit.offsets[row])
        return record | own

    written = [
        one
        for index, record in enumerate(records)
        for one in (
            [values(row, record) for row in changes[index]] if index in changes else [record]
        )
    ]
    block.set_mmcif_category(
        "_atom_site.", {tag: [one[tag] for one in written] for tag in table}, raw=True
    )
    gone = set(table.get("id", [])) - {one.get("id") for one in written}
    anisotropy = block.find("_atom_site_anisotrop.", ["id"])
    for index in reversed(range(len(anisotropy) if gone else 0)):
        if anisotropy[index][0] in gone:
            anisotropy.remove_row(index)
    return document.as_string().encode()
