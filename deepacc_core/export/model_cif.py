"""ModelCIF: mmCIF with the quality records that Mol*, ChimeraX and ModelArchive read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import count, product
from string import ascii_uppercase
from typing import Any

import gemmi

from ..support.version import __version__
from .scored import Scored

Rows = list[dict[str, Any]]
GLOBAL, LOCAL = 1, 2


def model_cif(scored: Scored) -> str:
    structure = scored.with_scores_as_b_factors()
    structure.name = re.sub(r"[^\w.-]", "_", structure.name, flags=re.ASCII) or "model"
    residues = _with_indices(structure, scored)
    _label(structure, residues)
    document = structure.make_mmcif_document()
    categories = _description(structure, scored) | _polymers(structure) | _metrics(scored, residues)
    for category, rows in categories.items():
        columns = {name: [row[name] for row in rows] for name in rows[0]}
        document[0].set_mmcif_category(category, columns)
    return str(document.as_string())


def _with_indices(structure: gemmi.Structure, scored: Scored) -> list[tuple[gemmi.Residue, int]]:
    """Each gemmi residue, and its index in the scores or -1."""
    pairs, row = [], 0
    for chain in structure[0]:
        for residue in chain:
            pairs.append((residue, int(scored.residue_of_atom[row])))
            row += len(residue)
    return pairs


def _asym_ids() -> Iterator[str]:
    for size in count(1):
        yield from map("".join, product(ascii_uppercase, repeat=size))


def _label(structure: gemmi.Structure, residues: list[tuple[gemmi.Residue, int]]) -> None:
    """Give every molecule an asym id and an entity, and polymer residues their sequence number."""
    structure.add_entity_types(overwrite=True)
    for residue, index in residues:
        if index >= 0:
            residue.entity_type = gemmi.EntityType.Polymer
    fresh, sequences = _asym_ids(), {}
    for chain in structure[0]:
        shared: dict[gemmi.EntityType, str] = {}
        sequence: list[str] = []
        previous = None
        for residue in chain:
            kind = residue.entity_type
            if kind == gemmi.EntityType.NonPolymer or kind not in shared:
                shared[kind] = next(fresh)
            residue.subchain = shared[kind]
            if kind == gemmi.EntityType.Polymer:
                if not (residue.seqid == previous and residue[0].has_altloc()):
                    sequence.append(residue.name)
                residue.label_seq, previous = len(sequence), residue.seqid
                sequences[residue.subchain] = sequence
    structure.ensure_entities()
    for entity in structure.entities:
        entity.full_sequence = sequences.get(entity.subchains[0], [])
    structure.deduplicate_entities()
    for number, entity in enumerate(structure.entities, 1):
        entity.name = str(number)
    structure.add_entity_ids(overwrite=True)


def _description(structure: gemmi.Structure, scored: Scored) -> dict[str, Rows]:
    entities = list(structure.entities)
    software = {
        "pdbx_ordinal": 1,
        "name": "deepacc",
        "classification": "model quality assessment",
        "description": f"Accuracy prediction with the {scored.prediction.model} network",
        "version": __version__,
        "type": "program",
    }
    model = {
        "ordinal_id": 1,
        "model_name": structure.name,
        "data_id": 1,
        "model_type": "Other",
        "model_type_other_details": "Coordinates as given to deepacc",
    }
    data = [{"id": 1, "name": structure.name, "content_type": "model coordinates"}]
    data += [
        {"id": number, "name": f"Entity {entity.name}", "content_type": "target"}
        for number, entity in enumerate(entities, 2)
    ]
    return {
        "_audit_conform": [{"dict_name": "mmcif_ma.dic", "dict_version": "1.4.9"}],
        "_software": [software],
        "_ma_software_group": [{"ordinal_id": 1, "group_id": 1, "software_id": 1}],
        "_ma_data": data,
        "_ma_target_entity": [
            {"entity_id": entity.name, "data_id": number}
            for number, entity in enumerate(entities, 2)
        ],
        "_ma_target_entity_instance": [
            {"asym_id": asym, "entity_id": entity.name}
            for entity in entities
            for asym in entity.subchains
        ],
        "_ma_model_list": [model],
        "_ma_model_group": [{"id": 1, "name": "Scored model"}],
        "_ma_model_group_link": [{"group_id": 1, "model_id": 1}],
    }


def _polymers(structure: gemmi.Structure) -> dict[str, Rows]:
    """The table that leads from the quality records' numbering back to the author's."""
    rows = [
        {
            "asym_id": residue.subchain,
            "entity_id": residue.entity_id,
            "seq_id": residue.label_seq,
            "mon_id": residue.name,
            "pdb_seq_num": residue.seqid.num,
            "auth_seq_num": residue.seqid.num,
            "pdb_mon_id": residue.name,
            "auth_mon_id": residue.name,
            "pdb_strand_id": chain.name,
            "pdb_ins_code": residue.seqid.icode.strip() or False,  # False is CIF's "."
        }
        for chain in structure[0]
        for residue in chain
        if residue.label_seq
    ]
    return {"_pdbx_poly_seq_scheme": rows}


def _metrics(scored: Scored, residues: list[tuple[gemmi.Residue, int]]) -> dict[str, Rows]:
    # The dictionary has no type for Cβ lDDT, and viewers look for pLDDT.
    metrics = [
        {
            "id": metric,
            "name": "pLDDT",
            "description": "Predicted lDDT of C-beta atoms (C-alpha for glycine)",
            "type": "pLDDT",
            "mode": mode,
            "software_group_id": 1,
        }
        for metric, mode in ((GLOBAL, "global"), (LOCAL, "local"))
    ]
    first_conformers = {index: residue for residue, index in reversed(residues) if index >= 0}
    local = [
        {
            "ordinal_id": index + 1,
            "model_id": 1,
            "label_asym_id": residue.subchain,
            "label_seq_id": residue.label_seq,
            "label_comp_id": residue.name,
            "metric_id": LOCAL,
            "metric_value": f"{100 * scored.lddt[index]:.2f}",
        }
        for index, residue in sorted(first_conformers.items())
    ]
    mean = f"{100 * scored.lddt.mean():.2f}"
    return {
        "_ma_qa_metric": metrics,
        "_ma_qa_metric_global": [
            {"ordinal_id": 1, "model_id": 1, "metric_id": GLOBAL, "metric_value": mean}
        ],
        "_ma_qa_metric_local": local,
    }
