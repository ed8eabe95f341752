import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der
from scipy.spatial.distance import cdist

from deepacc_core.amino_acids import CA, CB, CHI_COUNTS, C, N, type_indices
from deepacc_core.comparison.superposition import rmsd
from deepacc_core.mechanics import lbfgs
from deepacc_core.mechanics.annealing import anneal
from deepacc_core.mechanics.cartesian import Minimiser
from deepacc_core.mechanics.chemistry import KINDS, SLOTS, H, atom_types, with_hydrogens
from deepacc_core.mechanics.contacts import Contacts
from deepacc_core.mechanics.folding import FoldingRestraints, fold
from deepacc_core.mechanics.force_field import plain_force_field
from deepacc_core.mechanics.packing import pack
from deepacc_core.mechanics.potentials import CellList, FixedAtoms, as_term, grid_potential
from deepacc_core.mechanics.symmetric_atoms import conventionally_named
from deepacc_core.mechanics.terms import dihedral_springs, ramachandran, springs, tethers, total
from deepacc_core.mechanics.torsion_tree import (
    TorsionTree,
    backbone_placements,
    side_chain_placements,
)
from deepacc_core.molecule.geometry import backbone_torsions, length, side_chain_torsions
from deepacc_core.refinement.tables import force_field, tables


@pytest.fixture(scope="module")
def chain(example_protein):
    return example_protein.chains[0]


@pytest.fixture(scope="module")
def types(chain):
    return type_indices(chain.sequence)


@pytest.fixture(scope="module")
def x(chain):
    return with_hydrogens(chain.xyz).reshape(1, -1, 3)


def assert_gradient(terms, point, random):
    direction, step = random.normal(size=point.shape), 1e-7
    ahead, behind = (total(terms, point + sign * step * direction)[0] for sign in (1, -1))
    slope = np.vdot(total(terms, point)[1], direction)
    assert abs(slope) > 1e-3
    assert slope == pytest.approx((ahead - behind).sum() / (2 * step), rel=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_every_terms_gradient_is_its_slope(types, x, seed):
    random, atoms = np.random.default_rng(seed), atom_types(types)
    x, first_half = x + random.normal(0, 0.1, x.shape), atoms.residues < 50
    fixed = CellList(FixedAtoms.of(x[0], atoms, atoms.residues > 51))
    grid = grid_potential(
        random.random((40, 40, 40)), x[0].min(0) - 1, 2 * np.eye(3), np.ones(KINDS)
    )
    alphas = np.arange(CA, x.shape[1], SLOTS)
    for term in (
        Contacts(types, atoms, np.ones(99, bool), force_field(0.1), first_half[None]),
        as_term(fixed.potential(force_field(0.1)), atoms, first_half[None]),
        as_term(grid, atoms, first_half[None]),
        springs(alphas[:98].reshape(-1, 2), random.uniform(1, 5, (49, 3))),
        dihedral_springs(alphas[:96].reshape(-1, 4), *random.random((2, 24))),
        tethers(alphas, x[0, alphas] + 1, random.random(99)),
    ):
        assert_gradient([term], x, random)
    maps = tables().rotamers.ramachandran[:5]
    assert_gradient(
        [ramachandran(maps, 3 * np.arange(5), 1.0)], random.normal(0, 3, (2, 15)), random
    )


def test_fixed_atoms_are_felt_as_they_would_be_if_they_moved(types, x):
    atoms, field = atom_types(types), force_field(0.0)
    near, far = atoms.residues < 40, atoms.residues > 45

    def among(wanted):
        own = atoms._replace(kinds=np.where(wanted, atoms.kinds, -1))
        return total([Contacts(types, own, np.ones(99, bool), field, wanted[None])], x)[0]

    felt = as_term(CellList(FixedAtoms.of(x[0], atoms, far)).potential(field), atoms, near[None])
    between = among(near | far) - among(near) - among(far)
    assert between < -50
    assert total([felt], x)[0] == pytest.approx(between, rel=5e-3)


@pytest.mark.parametrize("forward", [True, False])
def test_a_chain_has_the_torsions_it_was_built_from_and_is_l(x, forward):
    torsions = np.random.default_rng(0).uniform(-3, 3, (1, 24))
    order = range(1, 7) if forward else range(6, 0, -1)
    tree = TorsionTree([one for i in order for one in backbone_placements(i, forward)], 24)
    xyz = tree.build(x[:, : 8 * SLOTS].copy(), torsions).reshape(8, SLOTS, 3)
    assert backbone_torsions(xyz)[2:6].ravel() == pytest.approx(torsions[0, 6:18])
    arms = xyz[1:7, [N, C, CB]] - xyz[1:7, CA, None]
    assert np.linalg.det(arms) == pytest.approx(2.55, abs=0.1)


def test_measured_side_chains_are_rebuilt_and_turned_to_a_target(chain, types, x):
    firsts = np.append(0, CHI_COUNTS[types].cumsum())
    placements = [
        p for i, kind in enumerate(types) for p in side_chain_placements(i, kind, firsts[i])
    ]
    tree, turned = TorsionTree(placements, firsts[-1]), x.copy()
    torsions, shapes = tree.measure(x)
    assert tree.build(x.copy(), torsions, shapes) == pytest.approx(x, abs=1e-6)
    lysine = chain.sequence.index("K")
    chis = side_chain_torsions(types, chain.xyz)[lysine]
    assert torsions[0, firsts[lysine] : firsts[lysine + 1]] == pytest.approx(chis, abs=1e-4)
    home = tethers(np.arange(x.shape[1]), x[0], 1.0)
    tree.minimise(turned, torsions + 0.4, [home], [], 80, 0.02, shapes)
    assert length(turned - x).max() < 0.05


def test_each_problem_of_a_batch_is_minimised_by_itself():
    def objective(points):
        return rosen(points.T), np.ascontiguousarray(rosen_der(points.T).T)

    starts = np.random.default_rng(0).uniform(0, 2, (5, 4))
    found = lbfgs.minimise(objective, starts, 150, 0.5, lbfgs.diagonal(1e-3))
    assert found == pytest.approx(1, abs=1e-3)
    together, alone = (
        lbfgs.minimise(objective, one, 9, 0.5, lbfgs.diagonal(1e-3))[0]
        for one in (starts, starts[:1])
    )
    assert together == pytest.approx(alone)


def test_annealing_finds_the_best_packing():
    random = np.random.default_rng(0)
    residue, table = np.repeat(range(4), 3), np.triu(random.normal(0, 6, (12, 12)))
    table[(residue[:, None] == residue) & ~np.eye(12, dtype=bool)] = 0
    pairs, temperatures = np.array(np.nonzero(table)), np.geomspace(20, 0.3, 2000)
    chosen = anneal(np.arange(0, 13, 3), np.zeros(12), pairs, table[*pairs], temperatures, random)
    packings = np.array(list(np.ndindex(3, 3, 3, 3))) + [0, 3, 6, 9]
    assert chosen.tolist() == min(packings.tolist(), key=lambda p: table[np.ix_(p, p)].sum())


@pytest.mark.parametrize("field", [plain_force_field(0.2), force_field(0.3)])
def test_packing_recovers_most_first_torsions(chain, types, field):
    packed = pack(types, chain.xyz[:, :CB], tables().rotamers, field, np.random.default_rng(0))
    misses = (side_chain_torsions(types, packed) - side_chain_torsions(types, chain.xyz))[:, 0]
    assert np.mean(np.cos(misses[~np.isnan(misses)]) > np.cos(0.7)) > 0.6


def test_a_chain_folds_to_its_distances(chain, types):
    apart = cdist(chain.xyz[:, CA], chain.xyz[:, CA])
    pairs = np.argwhere(np.triu(apart < 12, 3))
    wells = np.column_stack([apart[*pairs.T], np.full((len(pairs), 2), [0.5, 1.0])])
    torsions = np.nan_to_num(backbone_torsions(chain.xyz)).astype(float)
    torsions += np.random.default_rng(0).normal(0, 0.15, torsions.shape)
    restraints = FoldingRestraints(torsions, np.full(99, 5.0), pairs * SLOTS + CA, wells)
    assert rmsd(fold(types, restraints, tables().rotamers)[:, CA], chain.xyz[:, CA]) < 1.5


def test_minimising_mends_bonds_and_moves_only_what_may_move(chain, types):
    moving, xyz = np.arange(99) < 30, chain.xyz.astype(float)
    xyz[:28] += np.random.default_rng(0).normal(0, 0.3, (28, H, 3))
    found = Minimiser(types, chain.xyz).run(xyz, plain_force_field(), 80, 0.1, moving[:, None])
    assert length(found[:, N] - found[:, CA]) == pytest.approx(1.46, abs=0.08)
    assert np.array_equal(found[~moving], xyz[~moving], equal_nan=True)


def test_symmetric_atoms_are_named_by_the_iupac_rule(chain, types):
    xyz, aspartates = chain.xyz.copy(), np.array([code == "D" for code in chain.sequence])
    xyz[aspartates, 6:8] = xyz[aspartates, 7:5:-1]
    named = [conventionally_named(chain.sequence, one, aspartates) for one in (xyz, chain.xyz)]
    assert np.array_equal(*named, equal_nan=True)
    assert np.abs(side_chain_torsions(types, named[0])[aspartates, 1]).max() <= np.pi / 2
