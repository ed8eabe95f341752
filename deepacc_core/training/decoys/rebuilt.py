"""Making well-built models, right and wrong, from crystal structures."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from ...amino_acids import ALPHABET, CA, CB, C, N, O
from ...comparison.superposition import superpose
from ...errors import DeepaccError
from ...mechanics.cartesian import Minimiser
from ...mechanics.chemistry import SLOTS
from ...mechanics.folding import FoldingRestraints, fold
from ...mechanics.force_field import plain_force_field
from ...mechanics.kernels import Array
from ...mechanics.packing import pack
from ...molecule.geometry import angle, backbone_torsions, length, residue_frames
from ...molecule.protein import Protein, virtual_beta_carbons
from ...structure import read_protein
from ...support.progress import Progress
from ..data.targets import Target, native_coordinates
from .folders import Decoy, has_surroundings, with_coordinates
from .mistakes import MISTAKES, SAME_FOLD, DecoyMaking, Plan, loops
from .templates import Library, Template, choose_chain, is_whole

TIDIED_SHARE = 0.5  # of the decoys of a target that has real models
SPLICED_SHARE = 0.4  # of loop decoys: the rest of the crystal structure is left as deposited


def _restraints(plan: Plan, making: DecoyMaking) -> FoldingRestraints:
    guide, random = plan.guide, making.random
    guided = ~np.isnan(guide[:, CA, 0])
    index = np.arange(len(guide))
    separation = index - index[:, None]
    usable = np.outer(guided, guided) & (True if plan.trusted is None else plan.trusted)
    pairs, wells = [], []
    for first, second, reach, share, weight, width in (
        (CB, CB, 11, 0.8, 0.5, 0.8),
        (CA, CA, 24, 5 / len(guide), 0.5, 1.5),
        (N, O, 3.4, 1, 1.0, 0.4),
    ):
        distance = cdist(guide[:, first], guide[:, second])
        apart = separation > 2 if first == second else np.abs(separation) > 2
        i, j = np.nonzero(
            usable & apart & (distance < reach) & (random.random(usable.shape) < share)
        )
        noise = random.normal(0, plan.blur, len(i)) * (first == second) * (j - i > 6)
        pairs.append(np.column_stack([i * SLOTS + first, j * SLOTS + second]))
        wanted = np.maximum(distance[i, j] + noise, 4.2 if first == second else 2.9)
        wells.append(np.column_stack([wanted, np.full((len(i), 2), [weight, width + plan.blur])]))
    torsions = plan.torsions.copy()
    # A template's cis peptide stays only before a proline, whose phi is fixed.
    proline = making.native.types == ALPHABET.index("P")
    cis = (np.cos(torsions[:, 2]) > 0) & np.roll(proline, -1)
    torsions[:, 2] = np.where(cis, 0, np.pi)
    torsions[proline, 0] = -1.13
    weights = np.where(proline, 12.0, np.where(guided, 5.0, 0.7))
    radius = np.sqrt(making.native.backbone[:, CA].var(0).sum())
    return FoldingRestraints(
        torsions, weights, np.concatenate(pairs), np.concatenate(wells), plan.collapse, radius
    )


def is_sound(xyz: Array) -> bool:
    """Whether the chain is closed and every CA is a proper L tetrahedron."""
    bonds = length(xyz[1:, N] - xyz[:-1, C])
    skew = np.nan_to_num(length(xyz[:, CB] - virtual_beta_carbons(xyz)))
    opening = np.degrees(angle(xyz[:, N], xyz[:, CA], xyz[:, C]))
    return bool(np.ptp(bonds) < 0.25 and skew.max() < 0.6 and np.abs(opening - 111).max() < 20)


def build(plan: Plan, making: DecoyMaking, splice: bool = False) -> Array:
    """Fold, pack and minimise, with settings that vary as those of modelling programs do."""
    types, statistics, random = making.native.types, making.library.statistics, making.random
    backbone = fold(types, _restraints(plan, making), statistics)
    preferred = plan.side_chains if splice or random.random() < 0.6 else None
    radius, polar = random.uniform(0.98, 1.04), random.uniform(0.7, 1.4)
    soft, firm, full = (plain_force_field(wall, radius, polar) for wall in (0.12, 0.4, 1))
    xyz = pack(types, backbone, statistics, soft, random, preferred)
    minimiser = Minimiser(types, xyz, stiffness=random.uniform(0.8, 2.5))
    if splice:
        native, kept = making.native.chain.xyz, ~np.isnan(plan.guide[:, CA, 0])
        kept &= (np.isnan(native) == np.isnan(xyz)).all((1, 2))
        rotation, translation = superpose(xyz[kept, CA], native[kept, CA])
        spliced = np.where(kept[:, None, None], native, xyz @ rotation.T + translation)
        moving = np.convolve(~kept, np.ones(3), "same")[:, None] > 0
        return minimiser.run(minimiser.run(spliced, firm, 40, 0, moving), full, 80, 0, moving)
    xyz = minimiser.run(xyz, firm, 50, tether=0.3)
    xyz = pack(types, xyz, statistics, firm, random, xyz)
    # Bonds and angles come from the new rotamers set on the backbone while it was still ideal.
    local = (xyz - xyz[:, CA, None]) @ residue_frames(xyz).swapaxes(1, 2)
    ideal = local @ residue_frames(backbone) + backbone[:, CA, None]
    ideal[:, :CB] = backbone[:, :CB]
    minimiser = Minimiser(types, ideal, stiffness=random.lognormal(-0.2, 0.6))
    return minimiser.run(xyz, full, int(random.integers(50, 130)), tether=0.1)


def _tidied(making: DecoyMaking, model: Path) -> Plan:
    """A real model's fold, to be rebuilt without the clashes and bad geometry that betray it."""
    xyz = native_coordinates(Protein("native", (making.native.chain,)), read_protein(model)).astype(
        float
    )
    guide = np.concatenate([xyz[:, :CB], virtual_beta_carbons(xyz)[:, None]], 1)
    torsions = backbone_torsions(xyz)
    plan = Plan(guide, np.where(np.isnan(torsions), [-1.5, 2.4, np.pi], torsions), xyz)
    making.forget(plan, np.isnan(length(guide).sum(1)))
    return plan


def make_decoy(
    making: DecoyMaking, models: Sequence[Path] = (), same_fold: bool = False
) -> tuple[str, Array]:
    """The name of a randomly chosen mistake, and coordinates that make it."""
    random = making.random
    if models and random.random() < TIDIED_SHARE:
        return "tidied", build(_tidied(making, models[int(random.integers(len(models)))]), making)
    odds = np.array([p * (not same_fold or m in SAME_FOLD) for m, p in MISTAKES.items()])
    mistake = list(MISTAKES)[random.choice(len(MISTAKES), p=odds / odds.sum())]
    plan = mistake(making)
    if mistake is loops and random.random() < SPLICED_SHARE:
        spliced = build(plan, making, splice=True)
        if is_sound(spliced):  # the ends of a rebuilt loop may be too far from the crystal's
            return "spliced", spliced
    return mistake.__name__, build(plan, making)


def template_library(targets: Sequence[Target], progress: Progress) -> Library:
    """Fragments, folds and statistics from one unbroken chain of each native."""
    chains = []
    for done, native in enumerate(filter(None, (target.native for target in targets))):
        progress(0, f"reading crystal structure {done + 1} of {len(targets)}")
        chains += list(filter(is_whole, read_protein(native).chains))[:1]
    if set("".join(chain.sequence[1:-1] for chain in chains)) != set(ALPHABET):
        raise DeepaccError("too few unbroken chains to make decoys: they lack some amino acids")
    return Library(chains)


def rebuilt(
    library: Library, longest: int, target: Target, native: Protein, random: np.random.Generator
) -> Decoy | None:
    """One chain built anew with a mistake. Among surroundings it keeps its fold, and its place."""
    if not (chain := choose_chain(native, longest, random)):
        return None
    in_place = has_surroundings(native)
    making = DecoyMaking(Template(chain), library, random)
    kind, xyz = make_decoy(making, () if in_place else target.models, same_fold=in_place)
    weights = np.ones(len(chain))
    for _ in range(3 * in_place):
        rotation, translation = superpose(xyz[:, CA], chain.xyz[:, CA], weights)
        xyz = xyz @ rotation.T + translation
        weights = 1 / (1 + length(xyz[:, CA] - chain.xyz[:, CA]) ** 2)
    return Decoy(kind, (with_coordinates(chain, xyz),), in_place)
