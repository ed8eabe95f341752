"""How much of the real errors of experimental structures the findings cover.

    python benchmarks/validate_mistakes.py MISTAKES/*

Each folder holds models/*.pdb and the better structure, native.pdb. Wrong residues have a true Cβ
lDDT under 0.5, and right ones over 0.9. That is within each chain, since the better structure may
be of another crystal.
"""

import argparse
from pathlib import Path

import numpy as np

from deepacc_core import compare, read_protein, validate


def covered(findings, size):
    mask = np.zeros(size, bool)
    mask[[index for finding in findings for index in finding.residues]] = True
    return mask


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    print("model\twrong\tcovered\tby serious\tright\tcovered\tregister shifts")
    rows = []
    for folder in parser.parse_args().folders:
        for path in sorted(folder.glob("models/*.pdb")):
            protein = read_protein(path)
            findings, chains = (
                validate(protein).findings,
                compare(protein, folder / "native.pdb").chains,
            )
            truth = np.concatenate([chain.lddt for chain in chains])
            listed = covered(findings, len(truth))
            serious = covered([finding for finding in findings if finding.serious], len(truth))
            wrong, right = truth < 0.5, truth > 0.9
            masks = wrong, wrong & listed, wrong & serious, right, right & listed
            rows.append(np.sum(masks, 1))
            shifts = [r for finding in findings for r in finding.reasons if r.kind == "register"]
            print(folder.name, *rows[-1], len(shifts), sep="\t")
    wrong, listed, serious, right, alarms = np.array(rows).T
    each = (listed[wrong > 0] / wrong[wrong > 0]).mean()
    print(f"Wrong residues covered: {listed.sum() / wrong.sum():.3f} (mean of models {each:.3f})")
    print(f"By serious findings: {serious.sum() / wrong.sum():.3f}")
    print(f"Right residues covered: {alarms.sum() / right.sum():.3f}")


if __name__ == "__main__":
    main()
