"""Each group of features tells a crystal structure from a spoilt copy."""

from dataclasses import replace

import biotite.structure
import numpy as np
import pytest
from pools import bent, moved, part

from deepacc_core.comparison.lddt import distances
from deepacc_core.molecule.protein import beta_carbons
from deepacc_core.ranking.features import energy, geometry, images, maps


@pytest.fixture(scope="module")
def chain(example_protein):
    return example_protein.chains[0]


def named(module, *arguments):
    return dict(zip(module.NAMES, module.features(*arguments), strict=True))


def distance_map(chain):
    return distances(beta_carbons(chain.xyz)).clip(max=maps.FARTHEST)


def test_surface_agrees_with_biotite(chain):
    points = chain.xyz[~np.isnan(chain.xyz[..., 0])]
    atoms = biotite.structure.AtomArray(len(points))
    atoms.coord, atoms.element[:] = points, "C"
    expected = biotite.structure.sasa(atoms, vdw_radii=np.full(len(points), 1.8), point_number=300)
    found = geometry.exposed_area(points)
    assert found.sum() == pytest.approx(expected.sum(), rel=0.02)
    assert np.corrcoef(found, expected)[0, 1] > 0.95


def test_unfolding_exposes_surface_and_loses_contacts_and_strands(chain):
    folded, unfolded = named(geometry, chain), named(geometry, bent(chain, 60, 1))
    for name in ("total surface", "radius of gyration"):
        assert folded[name] < unfolded[name]
    for name in ("remote contacts", "strand", "hydrogen bonds", "burial follows hydropathy"):
        assert folded[name] > unfolded[name]
    assert folded["strand"] > 0.3 > folded["helix"] > 0


def test_geometry_does_not_depend_on_the_frame(chain):
    assert geometry.features(moved(chain, 1)) == pytest.approx(geometry.features(chain), abs=2e-3)


@pytest.mark.parametrize("module", [maps, images])
def test_agreement_with_the_true_map_falls_as_a_model_gets_worse(chain, module):
    true = distance_map(chain)
    predicted = maps.PredictedMap(true, (true < 8).astype(np.float32))
    good, poor = (
        named(module, distance_map(bent(chain, degrees, 1)), predicted, np.arange(len(chain)))
        for degrees in (1, 40)
    )
    for name in set(module.NAMES) - {"map confidence"}:
        assert good[name] < poor[name] if name == "map RMSE" else good[name] > poor[name], name


def test_a_peptide_without_side_chains_has_finite_features(chain):
    peptide = part(chain, (10, 15))
    peptide.xyz[:, 3:] = np.nan
    own = distance_map(peptide)
    arguments = own, maps.PredictedMap(own, np.zeros_like(own)), np.arange(5)
    found = geometry.features(peptide), maps.features(*arguments), images.features(*arguments)
    assert np.isfinite(np.concatenate(found)).all()


def test_rosetta_prefers_the_crystal_structure_and_needs_side_chains(chain):
    pytest.importorskip("tmol")
    crystal, unfolded = (
        named(energy, part(chain, (0, 40), (45, 99))),
        named(energy, bent(chain, 60, 1)),
    )
    for name in ("Rosetta total", "Rosetta hydrogen bonding", "Rosetta backbone torsions"):
        assert crystal[name] < unfolded[name]
    xyz = chain.xyz.copy()
    xyz[:, 4:] = np.nan
    assert np.isnan(energy.features(replace(chain, xyz=xyz))).all()
