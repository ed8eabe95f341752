"""Making well-built models, right and wrong, from crystal structures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from ...amino_acids import ALPHABET, CA, CB, C, N, O
from ...comparison.superposition import superpose
from ...errors import DeepaccError
from ...mechanics.chemistry import pair_table
from ...mechanics.folding import BEADS, Restraints, fold
from ...mechanics.kernels import Array
from ...mechanics.minimising import Minimiser
from ...mechanics.packing import pack
from ...molecule.geometry import angle, backbone_torsions, length, residue_frames
from ...molecule.protein import Protein, virtual_beta_carbons
from ...structure import write_protein
from ...support.progress import Progress
from ..data.targets import Target, begin_target, native_coordinates, read_chain
from .displaced import displaced
from .mistakes import MISTAKES, Job, Plan, loops
from .templates import Library, Template, is_whole

TIDIED_SHARE = 0.5  # of the decoys of a target that has real models
SPLICED_SHARE = 0.4  # of loop decoys: the rest of the crystal structure is left as deposited


def _restraints(plan: Plan, job: Job) -> Restraints:
    guide, random = plan.guide, job.random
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
        pairs.append(np.column_stack([i * BEADS + first, j * BEADS + second]))
        wanted = np.maximum(distance[i, j] + noise, 4.2 if first == second else 2.9)
        wells.append(np.column_stack([wanted, np.full((len(i), 2), [weight, width + plan.blur])]))
    torsions = plan.torsions.copy()
    # A template's cis peptide stays only before a proline, whose phi is fixed.
    proline = job.native.types == ALPHABET.index("P")
    cis = (np.cos(torsions[:, 2]) > 0) & np.roll(proline, -1)
    torsions[:, 2] = np.where(cis, 0, np.pi)
    torsions[proline, 0] = -1.13
    weights = np.where(proline, 12.0, np.where(guided, 5.0, 0.7))
    radius = np.sqrt(job.native.backbone[:, CA].var(0).sum())
    return Restraints(
        torsions, weights, np.concatenate(pairs), np.concatenate(wells), plan.collapse, radius
    )


def is_sound(xyz: Array) -> bool:
    """Whether the chain is closed and every CA is a proper L tetrahedron."""
    bonds = length(xyz[1:, N] - xyz[:-1, C])
    skew = np.nan_to_num(length(xyz[:, CB] - virtual_beta_carbons(xyz)))
    opening = np.degrees(angle(xyz[:, N], xyz[:, CA], xyz[:, C]))
    return bool(np.ptp(bonds) < 0.25 and skew.max() < 0.6 and np.abs(opening - 111).max() < 20)


def build(plan: Plan, job: Job, splice: bool = False) -> Array:
    """Fold, pack and minimise, with settings that vary as those of modelling programs do."""
    types, statistics, random = job.native.types, job.library.statistics, job.random
    backbone = fold(types, _restraints(plan, job), statistics)
    preferred = plan.side_chains if splice or random.random() < 0.6 else None
    radius, polar = random.uniform(0.98, 1.04), random.uniform(0.7, 1.4)
    soft, firm, full = (pair_table(wall, radius, polar) for wall in (0.12, 0.4, 1))
    xyz = pack(types, backbone, statistics, soft, random, preferred)
    minimiser = Minimiser(types, xyz, stiffness=random.uniform(0.8, 2.5))
    if splice:
        native, kept = job.native.chain.xyz, ~np.isnan(plan.guide[:, CA, 0])
        kept &= (np.isnan(native) == np.isnan(xyz)).all((1, 2))
        rotation, translation = superpose(xyz[kept, CA], native[kept, CA])
        spliced = np.where(kept[:, None, None], native, xyz @ rotation.T + translation)
        moving = np.convolve(~kept, np.ones(3), "same") > 0
        return minimiser.run(minimiser.run(spliced, firm, 40, 0, moving), full, 80, 0, moving)
    xyz = minimiser.run(xyz, firm, 50, tether=0.3)
    xyz = pack(types, xyz, statistics, firm, random, xyz)
    # Bonds and angles come from the new rotamers set on the backbone while it was still ideal.
    local = (xyz - xyz[:, CA, None]) @ residue_frames(xyz).swapaxes(1, 2)
    ideal = local @ residue_frames(backbone) + backbone[:, CA, None]
    ideal[:, :CB] = backbone[:, :CB]
    minimiser = Minimiser(types, ideal, stiffness=random.lognormal(-0.2, 0.6))
    return minimiser.run(xyz, full, int(random.integers(50, 130)), tether=0.1)


def _tidied(job: Job, model: Path) -> Plan:
    """A real model's fold, to be rebuilt without the clashes and bad geometry that betray it."""
    xyz = native_coordinates(job.native.chain, read_chain(model)).astype(float)
    guide = np.concatenate([xyz[:, :CB], virtual_beta_carbons(xyz)[:, None]], 1)
    torsions = backbone_torsions(xyz)
    plan = Plan(guide, np.where(np.isnan(torsions), [-1.5, 2.4, np.pi], torsions), xyz)
    job.forget(plan, np.isnan(length(guide).sum(1)))
    return plan


def make_decoy(job: Job, models: Sequence[Path] = ()) -> tuple[str, Array]:
    """The name of a randomly chosen mistake, and coordinates that make it."""
    random = job.random
    if models and random.random() < TIDIED_SHARE:
        return "tidied", build(_tidied(job, models[int(random.integers(len(models)))]), job)
    mistake = list(MISTAKES)[random.choice(len(MISTAKES), p=list(MISTAKES.values()))]
    plan = mistake(job)
    if mistake is loops and random.random() < SPLICED_SHARE:
        spliced = build(plan, job, splice=True)
        if is_sound(spliced):  # the ends of a rebuilt loop may be too far from the crystal's
            return "spliced", spliced
    return mistake.__name__, build(plan, job)


def make_decoys(
    targets: Sequence[Target],
    output: Path,
    each: int,
    longest: int,
    seed: int,
    swings: bool,
    progress: Progress,
) -> int:
    """Write a training folder, with decoys for one chain of each cluster; return their number.

    With `swings` they are the crystal structures with a part moved, and are not rebuilt.
    Decoys that are already there are kept, so a stopped run can be started again.
    """
    natives = {}
    for done, target in enumerate(targets):
        progress(0, f"reading crystal structure {done + 1} of {len(targets)}")
        if is_whole(chain := read_chain(target.native)):
            natives[target] = chain
    if set("".join(chain.sequence[1:-1] for chain in natives.values())) != set(ALPHABET):
        raise DeepaccError("too few unbroken chains to make decoys: they lack some amino acids")
    library = None if swings else Library(list(natives.values()))
    chosen: dict[str, Target] = {}
    for target, chain in natives.items():
        if len(chain) <= longest:
            chosen.setdefault(target.cluster, target)
    jobs = [(number, target) for number in range(each) for target in chosen.values()]
    for done, (number, target) in enumerate(jobs):
        progress(done / len(jobs), f"decoy {done + 1} of {len(jobs)}")
        models = begin_target(target, output, altered=swings)
        if any(models.glob(f"{seed}_{number}_*")):
            continue
        native = Template(natives[target])
        random = np.random.default_rng([seed, number, *target.name.encode()])
        if library is None:
            kind, xyz = displaced(native, random)
        else:
            kind, xyz = make_decoy(Job(native, library, random), target.models)
        decoy = Protein(kind, (replace(native.chain, xyz=xyz.astype(np.float32)),))
        write_protein(decoy, models / f"{seed}_{number}_{kind}.pdb")
    return len(jobs)
