"""Whether a crystal structure's loop, displaced on purpose, comes back.

    python benchmarks/refine_loops.py CRYSTAL... [--length 8] [--count 20]

The loop is put in a closed conformation 2.5 to 7 Å away, then packed and minimised, so that
neither a clash nor a strained bond gives it away.
"""

import argparse
from dataclasses import replace

import numpy as np

import deepacc_core
from deepacc_core.amino_acids import CA, CB
from deepacc_core.molecule.geometry import backbone_torsions
from deepacc_core.refinement.efforts import EFFORTS
from deepacc_core.refinement.engines import Schedule
from deepacc_core.refinement.faults import find_faults
from deepacc_core.refinement.loops import sample_loops
from deepacc_core.refinement.moves import Context
from deepacc_core.refinement.restraints import NO_RESTRAINTS
from deepacc_core.refinement.side_chains import roughly_packed
from deepacc_core.refinement.whole_structure import WholeStructure

DISPLACEMENT = (2.5, 7.0)
CHAIN_LENGTHS = (60, 160)


def backbone_rmsd(first, second):
    return float(np.sqrt(np.square(first[:, :CB] - second[:, :CB]).sum(-1).mean()))


def far_enough(loop, crystal):
    return DISPLACEMENT[0] < backbone_rmsd(loop, crystal) < DISPLACEMENT[1]


def loop_windows(xyz, size):
    """Unbroken stretches away from the ends that turn round, and are less than half helix."""
    phi, psi, _ = np.degrees(backbone_torsions(xyz)).T
    helical = (phi < 0) & (np.abs(psi + 40) < 30)
    return [
        range(start, start + size)
        for start in range(5, len(xyz) - size - 5)
        if not np.isnan((phi + psi)[start - 2 : start + size + 2]).any()
        and helical[start : start + size].mean() < 0.5
        and np.linalg.norm(xyz[start - 1, CA] - xyz[start + size, CA]) < 1.8 * size
    ]


def displaced(protein, size, random):
    """The protein with one loop moved, and that loop as a mask; None if none would move."""
    chain = protein.chains[0]
    windows = loop_windows(chain.xyz, size)
    for index in random.permutation(len(windows))[:4]:
        window = windows[index]
        loop = np.isin(np.arange(len(chain)), window)
        site = WholeStructure(protein).site(0, loop)
        if not site.rebuildable[loop].all():
            continue
        effort = replace(EFFORTS["quick"], schedule=Schedule(10, 40))
        context, xyz = Context(site, effort, "tmol", "standard", None), site.chain.xyz.copy()
        for backbone in random.permutation(
            sample_loops(site, xyz, window, NO_RESTRAINTS, 40, random)
        ):
            if far_enough(backbone, chain.xyz[loop]):
                xyz[loop, :CB] = backbone
                xyz = roughly_packed(site.sequence, xyz, loop, random)
                xyz = context.relax(xyz, loop, loop, NO_RESTRAINTS, random)
                faults, crystal = (find_faults(site, one) for one in (xyz, site.chain.xyz))
                sound = not faults.worse_than(crystal) and faults.clashes <= crystal.clashes
                if sound and far_enough(xyz[loop], chain.xyz[loop]):
                    return replace(protein, chains=(replace(chain, xyz=xyz),)), loop
                break
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("crystals", nargs="+")
    parser.add_argument("--length", type=int, default=8)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--effort", choices=EFFORTS, default="quick")
    args = parser.parse_args()
    rows = []
    for number, path in enumerate(args.crystals):
        crystal = deepacc_core.read_protein(path)
        crystal = replace(crystal, chains=crystal.chains[:1])
        if not CHAIN_LENGTHS[0] <= len(crystal.residues) <= CHAIN_LENGTHS[1]:
            continue
        if not (case := displaced(crystal, args.length, np.random.default_rng(number))):
            continue
        start, loop = case
        result = deepacc_core.refine(start, loop, effort=args.effort).protein
        truth = crystal.chains[0].xyz[loop]
        rows.append([backbone_rmsd(one.chains[0].xyz[loop], truth) for one in (start, result)])
        print(f"{path}: {rows[-1][0]:.1f} -> {rows[-1][1]:.1f} Å", flush=True)
        if len(rows) == args.count:
            break
    before, after = np.transpose(rows)
    print(
        f"{len(rows)} loops of {args.length}: closer {np.sum(after < before)}, "
        f"by over 0.5 Å {np.sum(after < before - 0.5)}, farther by over 0.5 Å "
        f"{np.sum(after > before + 0.5)}, within 1.5 Å {np.sum(after < 1.5)}; "
        f"median backbone RMSD {np.median(before):.1f} -> {np.median(after):.1f} Å"
    )


if __name__ == "__main__":
    main()
