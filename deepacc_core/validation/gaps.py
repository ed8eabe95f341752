"""Where a chain stops and starts again."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..amino_acids import CA, C, N
from ..molecule.geometry import length
from .subject import Subject
from .types import Reason

PEPTIDE_BOND = 1.33  # Å
LONGEST_STEP = 3.9  # Å from one Cα to the next


def check_gaps(subject: Subject) -> Iterator[Reason]:
    """Missing residues are ordinary and minor; ends that those residues could not join are not."""
    chains = subject.protein.chain_index
    left_out = {(residue.chain, residue.number) for residue, _ in subject.protein.left_out}
    open_after = ~subject.bonded & ~subject.spliced
    for index in np.flatnonzero(open_after[:-1] & (chains[:-1] == chains[1:])).tolist():
        before, after = subject.residues[index : index + 2]
        missing = after.number - before.number - 1
        between = f"between {subject.name(index)} and {subject.name(index + 1)}"
        opening = float(length(subject.xyz[index + 1, N] - subject.xyz[index, C]))
        span = float(length(subject.xyz[index + 1, CA] - subject.xyz[index, CA]))
        if missing < 1:
            text = f"the chain is broken {between}: C and N are {opening:.1f} Å apart"
            pairs = (subject.pair((index, C), (index + 1, N), opening - PEPTIDE_BOND),)
            # A wide break is more often a gap that the numbering hides.
            severity = 1.5 if span < 2 * LONGEST_STEP else 0.6
            yield Reason("gap", (index, index + 1), text, severity, pairs)
            continue
        # Such as a chromophore, which is in the file but is no amino acid.
        present = any((before.chain, n) in left_out for n in (before.number + 1, after.number - 1))
        count = "1 residue is" if missing == 1 else f"{missing} residues are"
        text = f"{count} {'incomplete or unrecognised' if present else 'missing'} {between}"
        unbridgeable = span > LONGEST_STEP * (missing + 1) and not present
        if unbridgeable:
            text += f", too few to span the {span:.0f} Å"
        yield Reason("gap", (index, index + 1), text, 1.0 if unbridgeable else 0.3)
