"""Eight residues cut out of experimental models, and built again with and without the map.

    python benchmarks/refine_density.py FOLDER [--effort quick]

FOLDER has INDEX.tsv (columns id, kind and resolution) and, for each id, a folder with a file whose
name starts with "model" and one map. The stretch is drawn at random from the first chain's inner,
unbroken ones with the most residues outside helices and strands. Waters are taken out, since they
mark where the stretch lay.
"""

import argparse
import csv
import time
from pathlib import Path

import numpy as np

import deepacc_core
from deepacc_core.amino_acids import CA
from deepacc_core.atoms import assemble
from deepacc_core.molecule.geometry import backbone_torsions
from deepacc_core.molecule.residue_names import WATERS
from deepacc_core.prediction.regions import selection_text
from deepacc_core.refinement import warm_up
from deepacc_core.refinement.draft import Draft
from deepacc_core.refinement.efforts import EFFORTS
from deepacc_core.refinement.loops.choice import alpha_rmsd
from deepacc_core.refinement.site import make_site
from deepacc_core.structure import read_atoms
from deepacc_core.validation.matching import match_density

LENGTH, WORST_RESOLUTION = 8, 3.5


def choose_stretch(protein, random):
    chain, site = protein.chains[0], make_site(Draft.of(protein), 0, None)
    phi, psi, _ = np.degrees(backbone_torsions(chain.xyz)).T
    regular = (np.hypot(phi + 63, psi + 42) < 25) | ((phi < -95) & (psi > 105))
    stretches = [
        range(first, first + LENGTH)
        for first in range(4, len(chain) - LENGTH - 4)
        if site.can_rebuild(range(first - 1, first + LENGTH + 1))
        and chain.residues[first + LENGTH].number - chain.residues[first - 1].number == LENGTH + 1
    ]
    counts = np.array([regular[one].sum() for one in stretches])
    return stretches[random.choice(np.flatnonzero(counts <= np.quantile(counts, 0.3)))]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--effort", choices=EFFORTS, default="quick")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warm_up()
    print(f"{'':44}{'in map':>8}{'no map':>8}{'fit':>8}{'CPU s':>8}")
    rows, random = [], np.random.default_rng(args.seed)
    for entry in csv.DictReader(
        (args.folder / "INDEX.tsv").read_text().splitlines(), delimiter="\t"
    ):
        resolution = float(entry["resolution"].lstrip("~"))
        if resolution > WORST_RESOLUTION or "observations" in entry["kind"]:
            continue
        files = (args.folder / entry["id"]).iterdir()
        model, map_file = sorted(files, key=lambda path: not path.name.startswith("model"))
        atoms = read_atoms(model)
        atoms = atoms.take(~np.isin(atoms.residue_name, list(WATERS)))
        protein, owner, _ = assemble(entry["id"], atoms)
        stretch = choose_stretch(protein, random)
        cut, selection = (
            atoms.take(~np.isin(owner, stretch)),
            selection_text(protein.residues, stretch),
        )
        options = {"effort": args.effort, "sequence": protein.chains[0].sequence, "alternatives": 0}
        density = match_density(assemble(entry["id"], cut).protein, map_file, resolution)
        began = time.process_time()
        guided = deepacc_core.refine(cut, selection, density=density, **options)
        spent, free = time.process_time() - began, deepacc_core.refine(cut, selection, **options)
        truth = protein.xyz[stretch, CA]
        misses = [alpha_rmsd(one.protein.xyz[stretch, CA], truth) for one in (guided, free)]
        rows.append((*misses, guided.fit[1], spent))
        cells = "".join(f"{value:8.2f}" for value in rows[-1])
        print(
            f"{entry['id']:24}{resolution:5.2f} Å {selection:12}{cells}  {guided.verdict}",
            flush=True,
        )
    print(
        f"{f'median of {len(rows)}':44}" + "".join(f"{value:8.2f}" for value in np.median(rows, 0))
    )
    print(
        f"{'share under 1 Å':44}"
        + "".join(f"{value:8.2f}" for value in np.mean(np.less(rows, 1), 0)[:2])
    )


if __name__ == "__main__":
    main()
