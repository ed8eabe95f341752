"""Compare the Ramachandran calls with those of cctbx's ramalyze, residue by residue.

    python benchmarks/validate_ramachandran.py PYTHON_WITH_CCTBX FILE.pdb...

cctbx (`pip install cctbx-base`) may be in another environment. It reads the files for itself.
"""

import argparse
import json
import subprocess
from collections import Counter

import numpy as np

from deepacc_core import read_protein
from deepacc_core.validation import torsions
from deepacc_core.validation.subject import Subject

CALLS = ("outlier", "allowed", "favoured")
RAMALYZE = """
import json, sys
import iotbx.pdb
from mmtbx.validation.ramalyze import ramalyze
for path in sys.argv[1:]:
    found = ramalyze(iotbx.pdb.input(path).construct_hierarchy(), outliers_only=False).results
    labels = [f"{r.chain_id}:{r.resseq.strip()}{r.icode}".strip() for r in found]
    print(json.dumps(dict(zip(labels, (r.rama_type for r in found)))))
"""


def our_calls(path):
    subject = Subject(read_protein(path))
    shares = torsions.ramachandran_percentiles(subject)
    allowed = shares >= torsions.ALLOWED[torsions.ramachandran_classes(subject)]
    calls = allowed.astype(int) + (shares >= torsions.FAVOURED)
    return {subject.residues[i].label: calls[i] for i in np.flatnonzero(np.isfinite(shares))}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("files", nargs="+")
    args = parser.parse_args()
    lines = subprocess.check_output([args.python, "-c", RAMALYZE, *args.files]).splitlines()
    counts = Counter()
    for path, theirs in zip(args.files, map(json.loads, lines), strict=True):
        ours = our_calls(path)
        counts.update((ours.get(label, -1), theirs.get(label, -1)) for label in ours | theirs)
    print("deepacc\tcctbx\tresidues")
    for calls, count in sorted(counts.items()):
        print(*((*CALLS, "no call")[call] for call in calls), count, sep="\t")


if __name__ == "__main__":
    main()
