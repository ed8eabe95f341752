"""How much validation lists in sound structures, and how many planted errors it finds there.

    python benchmarks/validate_findings.py SOUND/xray-fine__* [--plant-every N]

Each folder holds a native.pdb. An error is found if a finding's place includes one of its residues.
"By chance" is the share of the same places that have a finding before anything is planted.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from deepacc_core import read_protein, validate
from deepacc_core.structure import symmetry_mates
from deepacc_core.training.validation import planting
from deepacc_core.validation.subject import Subject

ERRORS = {
    "peptide flip": (planting.plant_flips, {"flip"}),
    "rotamer clash": (planting.plant_clashes, {"clash", "crowding"}),
    "register shift": (planting.plant_shifts, {"register"}),
}
TIDYINGS = {"held": planting.HELD, "relaxed": planting.RELAXED, "forced": planting.FORCE_FIELD}


def at(place, findings):
    return [finding for finding in findings if set(place) & set(finding.residues)]


def outcomes(planted, kinds, before):
    """For each error: found; found and serious; named, with the right shift; found by chance."""
    after = validate(planted.protein).findings
    for number, place in enumerate(planted.places):
        here, shift = at(place, after), planted.shifts[number] if planted.shifts else 0
        reasons = at(place, [reason for finding in here for reason in finding.reasons])
        named = any(reason.kind in kinds and reason.shift == shift for reason in reasons)
        yield bool(here), any(each.serious for each in here), named, bool(at(place, before))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--plant-every", type=int, default=4, help="plant in one structure in N")
    args = parser.parse_args()
    random = np.random.default_rng(0)
    counts, serious, listed, found = [], Counter(), Counter(), defaultdict(list)
    for number, folder in enumerate(args.folders):
        protein = read_protein(folder / "native.pdb")
        findings = validate(protein).findings
        counts.append((len(protein.sequence), sum(f.serious for f in findings), len(findings)))
        listed.update(finding.reasons[0].kind for finding in findings)
        serious.update(finding.reasons[0].kind for finding in findings if finding.serious)
        if args.plant_every and number % args.plant_every == 0:
            subject = Subject(protein, symmetry_mates(protein, 5.0))
            for error, (plant, kinds) in ERRORS.items():
                for name, tidying in TIDYINGS.items():
                    planted = plant(subject, random, tidying)
                    found[error, name] += outcomes(planted, kinds, findings)

    sizes, serious_counts, all_counts = np.array(counts).T
    rates = 100 * serious_counts / sizes
    print(f"{len(sizes)} structures, {sizes.sum()} residues. For each 100 residues:")
    print(f"  serious: mean {rates.mean():.2f}, median {np.median(rates):.2f}")
    print(f"  serious and minor: mean {np.mean(100 * all_counts / sizes):.2f}")
    for kind, count in listed.most_common():
        pooled = (100 * each / sizes.sum() for each in (count, serious[kind]))
        print("  led by {:13} {:.2f}, serious {:.2f}".format(kind, *pooled))
    print("error\ttidying\tplanted\tfound\tserious\tnamed\tby chance")
    for key, rows in found.items():
        print(*key, len(rows), *(f"{share:.3f}" for share in np.mean(rows, 0)), sep="\t")


if __name__ == "__main__":
    main()
