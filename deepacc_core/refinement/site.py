"""One chain in its surroundings: what may move, what is bonded, and what it feels."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..amino_acids import CA, CB, UNKNOWN
from ..mechanics.chemistry import AMIDE_H, METHYL, SG, WATER
from ..mechanics.engines import Topology
from ..mechanics.kernels import Array
from ..mechanics.potentials import CellList, FixedAtoms, Potential
from ..molecule.environment import NO_MATES, Mates
from ..molecule.geometry import length
from ..molecule.protein import Chain
from ..structure import symmetry_mates
from .density import BONDING, density_potential
from .draft import Draft
from .side_chains import (
    PACKING_REACH,
    PACKING_TOLERANCE,
    incomplete_residues,
    repacked,
    with_oxygens,
)
from .surroundings import (
    LONGEST_DISULFIDE,
    REACH,
    TOUCHING,
    Mask,
    atoms_of,
    attached_residues,
    loose_atoms,
    nearest_distances,
    other_molecules,
)
from .tables import force_field

HINGE = 2  # residues on each side of a selection whose backbone may move
_SELENIUM_RESIDUES = ("MSE", "SEC")


@dataclass(frozen=True, eq=False)
class Site:
    """The chain at `index` of a draft. In `xyz`, each residue has every atom, or none yet."""

    draft: Draft
    index: int
    xyz: Array
    topology: Topology  # with glycine for what is unknown; the rest of it is in `around`
    selected: Mask | None
    moving: Mask  # backbone and side chain
    repackable: Mask  # side chains that may give way, the moving ones among them
    guessed: Mask  # side chains that the input lacks
    held: Mask  # wanted, but bonded to something that has no parameters
    around: FixedAtoms  # other molecules, but not water

    @property
    def chain(self) -> Chain:
        """As the draft has it, with no atoms added."""
        return self.draft.protein.chains[self.index]

    @property
    def sequence(self) -> str:
        return self.topology.sequence

    @property
    def bonded(self) -> Mask:
        return self.topology.bonded

    @property
    def rebuildable(self) -> Mask:
        """A disulfide's cysteines may move, but are not rebuilt."""
        return self.moving & ~np.isin(np.arange(len(self.xyz)), self.topology.disulfides)

    def has_bond_before(self, residue: int) -> bool:
        return 0 < residue < len(self.xyz) and bool(self.bonded[residue])

    def can_rebuild(self, window: range) -> bool:
        """Whether these residues are free and unbroken, and have another to hang on."""
        anchored = self.has_bond_before(window.start) or self.has_bond_before(window.stop)
        return bool(anchored and self.rebuildable[window].all() and self.bonded[window[1:]].all())

    @property
    def obstacles(self) -> Array:
        """The heavy atoms (n, 3) of other molecules."""
        return self.around.xyz[self.around.kinds != AMIDE_H]

    @property
    def bound(self) -> Mask:
        """The residues that touch another molecule."""
        return nearest_distances(self.xyz, self.obstacles, TOUCHING).min(1) < TOUCHING

    @property
    def bonding(self) -> float:
        return 1.0 if self.draft.density is None else BONDING

    def potentials(
        self, near: Array, reach: float, tolerance: float, own: FixedAtoms | None = None
    ) -> list[Potential]:
        """Everything that atoms within `reach` Å of the points `near` feel of what stays.

        That is other molecules, any of the chain's `own` atoms, and the map. Sampling, packing,
        minimisation and the choice all take this list. `tolerance` is how roughly, in Å, the atoms
        are placed.
        """
        fixed = self.around if own is None else self.around.joined(own)
        fixed = fixed.take(np.isfinite(nearest_distances(fixed.xyz, near, reach + TOUCHING)))
        found = [CellList(fixed).potential(force_field(tolerance))] if len(fixed.xyz) else []
        if self.draft.density is not None:
            found.append(density_potential(self.draft.density, near, reach, tolerance))
        return found

    def wet(self) -> Site:
        """With the waters too, which repel weakly: they were placed around the old conformation."""
        return replace(self, around=self.around.joined(loose_atoms(self.draft.waters, WATER)))

    def only_changes(self, xyz: Array) -> Array:
        """`xyz` without the atoms that were added only for the engine's sake."""
        changed = (np.nan_to_num(xyz) != np.nan_to_num(self.xyz)).any((1, 2))
        return np.where(changed[:, None, None], xyz, self.chain.xyz)

    def drafted(self, xyz: Array) -> Draft:
        """The whole structure, with the changes that `xyz` makes to this chain."""
        return self.draft.with_xyz(self.only_changes(xyz), self.draft.span(self.index))

    def among_built(self, draft: Draft, residues: Mask) -> Mask:
        """A mask over this chain as one over `draft.built()`."""
        everywhere = np.zeros(len(draft.origin), bool)
        everywhere[draft.span(self.index)] = residues
        return everywhere[draft.present]


def neighbours_along(residues: Mask, bonded: Mask, reach: int) -> Mask:
    """The residues, and those up to `reach` peptide bonds away."""
    for _ in range(reach):
        following = np.append(False, residues[:-1] & bonded[1:-1])
        residues = residues | following | np.append(residues[1:] & bonded[1:-1], False)
    return residues


def make_site(draft: Draft, index: int, selected: Mask | None) -> Site:
    """The site of a selection of the chain at `index`, or with None of all of it.

    Selected residues that have no atoms yet are taken to be about to be built.
    """
    chain, span, built = draft.protein.chains[index], draft.span(index), draft.built()
    present = draft.present[span]
    wanted = present if selected is None else selected
    bonded = draft.joined[span] & (present | wanted) & np.roll(present | wanted, 1)
    bonded = np.concatenate([[True], bonded[1:], [True]])
    wanted = neighbours_along(wanted, bonded, HINGE)

    unknown = np.array([code == UNKNOWN for code in chain.sequence])
    pinned = unknown | [residue.name in _SELENIUM_RESIDUES for residue in chain.residues]
    pinned |= attached_residues(chain, built, other_molecules(built, index, NO_MATES))
    moving = wanted & ~pinned
    mates = _mates_that_stay(draft, span, selected)
    around = other_molecules(built, index, mates)
    around = around.joined(loose_atoms(atoms_of(chain.xyz[unknown, CB]), METHYL))
    near = atoms_of(chain.xyz[wanted, CA])
    around = around.take(np.isfinite(nearest_distances(around.xyz, near, REACH + TOUCHING)))

    sequence, xyz = chain.sequence.replace(UNKNOWN, "G"), with_oxygens(chain.xyz.astype(float))
    xyz[unknown, CB] = np.nan
    guessed = incomplete_residues(sequence, xyz, moving)
    site = Site(
        draft=draft,
        index=index,
        xyz=xyz,
        topology=Topology(sequence, bonded, _disulfides(chain)),
        selected=selected,
        moving=moving,
        repackable=moving | (present & ~pinned & ~draft.undecided[span]),
        guessed=guessed,
        held=wanted & pinned,
        around=around,
    )
    if not guessed.any():
        return site
    potentials = site.potentials(xyz[guessed, CA], PACKING_REACH, PACKING_TOLERANCE)
    random = np.random.default_rng(0)
    return replace(site, xyz=repacked(sequence, xyz, guessed, ~guessed, potentials, random))


def _mates_that_stay(draft: Draft, span: slice, selected: Mask | None) -> Mates:
    """The crystal's other copies, but for those of the selection, which move with it."""
    mates = symmetry_mates(draft.built(), PACKING_REACH if selected is None else REACH)
    moves = np.zeros(len(draft.origin), bool)
    moves[span] = False if selected is None else selected
    stays = ~np.append(moves[draft.present], False)[mates.residue]
    return Mates(*(column[stays] for column in mates))


def _disulfides(chain: Chain) -> Array:
    cysteines = np.flatnonzero([code == "C" for code in chain.sequence])
    sulfurs = chain.xyz[cysteines, SG]
    apart = length(sulfurs[:, None] - sulfurs)
    pairs, taken = [], set[int]()
    close = np.argwhere(np.triu(apart < LONGEST_DISULFIDE, 1)).tolist()
    for first, second in sorted(close, key=lambda pair: apart[pair[0], pair[1]]):
        if taken.isdisjoint((first, second)):
            taken.update((first, second))
            pairs.append((cysteines[first], cysteines[second]))
    return np.array(pairs, np.int64).reshape(-1, 2)
