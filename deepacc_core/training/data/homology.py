"""Models by homology, made afresh: one entry's sequence on the backbone of its relative.

Their errors are how real structures differ, and how real alignments slip.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...comparison.alignment import align, identical_pairs
from ...features.inputs import UNKNOWN_TYPE
from .misbuilding import refitted
from .prepared import Labelled
from .twins import repacked_whole

LEAST_IDENTITY, LEAST_COVERAGE, FEWEST_MATCHED = 0.24, 0.6, 40
MOST_CHAINS = 4  # of the template are tried
AMONG_PARTNERS_SHARE, REPACKED_SHARE = 0.3, 0.6


def threaded(template: Labelled, target: Labelled, random: np.random.Generator) -> Labelled | None:
    """Return a chain of the template with a chain of the target's sequence, and so its truth.

    The backbone stays unbroken: insertions are left out, and residues with no match stay as they
    are, unlabelled. The side chains are still the template's, and `changed` marks the wrong ones.
    None if no chain is related.
    """
    chains = target.structure.chains
    wanted = target.take(chains == random.choice(chains))
    own, sequence = template.structure, wanted.structure.sequence
    parts = {own.take(part).sequence: part for part in own.chain_slices}
    alike = sorted(parts, key=lambda other: abs(len(other) - len(sequence)))[:MOST_CHAINS]
    identical = {s: identical_pairs(s, sequence, align(s, sequence)).sum() for s in alike}
    best = max(alike, key=identical.__getitem__)
    places, matches = align(best, sequence)
    enough = max(FEWEST_MATCHED, LEAST_COVERAGE * min(len(best), len(sequence)))
    if len(places) < enough or identical[best] < LEAST_IDENTITY * len(places):
        return None

    rows = places + parts[best].start
    types, truth = own.types.copy(), np.full_like(own.xyz, np.nan)
    known = (wanted.structure.types[matches] != UNKNOWN_TYPE) & (types[rows] != UNKNOWN_TYPE)
    types[rows[known]] = wanted.structure.types[matches[known]]
    truth[rows[known]] = wanted.truth[matches[known]]
    unknown = np.full(len(own), np.nan, np.float32)
    model = Labelled(replace(own, types=types), truth, types != own.types, unknown)
    span = np.isin(np.arange(len(own)), np.arange(rows[0], rows[-1] + 1))
    return model.take(span, as_surroundings=random.random() < AMONG_PARTNERS_SHARE)


def with_own_side_chains(model: Labelled, random: np.random.Generator) -> Labelled:
    """A `threaded` model with its wrong side chains built anew; or often all of them."""
    if random.random() < REPACKED_SHARE:
        structure = repacked_whole(model.structure, random)
    else:
        structure = refitted(model.structure, model.changed, random)
    return replace(model, structure=structure, changed=np.zeros_like(model.changed))
