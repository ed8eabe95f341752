"""Reading maps, laying them on a model, and the real-space correlation."""

import bz2
import gzip
from dataclasses import replace

import gemmi
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from deepacc_core import DeepaccError
from deepacc_core.amino_acids import CB
from deepacc_core.molecule.density import Density
from deepacc_core.molecule.environment import Environment
from deepacc_core.structure.density import read_density
from deepacc_core.training.validation.regularising import with_xyz
from deepacc_core.validation.correlation import density_fit
from deepacc_core.validation.matching import match_density


def median_fit(protein, source):
    return np.median(density_fit(protein, match_density(protein, source)).backbone)


def rigid_motion(seed):
    motion = np.eye(4)
    motion[:3, :3] = Rotation.random(random_state=seed).as_matrix()
    motion[:3, 3] = np.random.default_rng(seed).normal(0, 30, 3)
    return motion


def moved(protein, motion, crystal):
    xyz = protein.xyz @ motion[:3, :3].T + motion[:3, 3]
    return replace(with_xyz(protein, xyz), environment=Environment(crystal=crystal))


def cryo_em_box(protein, density, spacing=0.9):
    """An orthogonal box about the model, whose corner is a whole number of steps from 0."""
    low = np.floor((np.nanmin(protein.xyz, (0, 1)) - 4) / spacing)
    shape = ((np.nanmax(protein.xyz, (0, 1)) + 4) / spacing - low).astype(int)
    points = (np.moveaxis(np.indices(shape), 0, -1) + low) * spacing
    return Density(density.interpolate(points), np.eye(3) * spacing, low * spacing)


def write_map(path, box, axes=(0, 1, 2), mrc_origin=False):
    """A CCP4 or MRC file, written from the format's description."""
    words = np.zeros(256, "<i4")
    floats, order = words.view("<f4"), list(axes)
    words[:3], words[3], words[7:10] = np.array(box.values.shape)[order], 2, box.values.shape
    floats[10:13], floats[13:16] = box.steps.diagonal() * box.values.shape, 90
    words[16:19], words[22] = np.add(axes, 1), 1
    if mrc_origin:
        floats[49:52] = box.origin
    else:
        words[4:7] = (box.origin / box.steps.diagonal()).round()[order]
    words[52:54] = np.frombuffer(b"MAP DA\0\0", "<i4")
    path.write_bytes(words.tobytes() + box.values.transpose(order).astype("<f4").tobytes("F"))
    return path


def test_a_model_fits_its_own_map(example_protein, matched):
    fit = density_fit(example_protein, matched)
    assert matched.periodic and matched.resolution == pytest.approx(2.2, abs=0.01)
    assert np.median(fit.backbone) > 0.93 and np.nanmedian(fit.side_chain) > 0.9
    assert (np.isnan(fit.side_chain) == [code == "G" for code in example_protein.sequence]).all()
    assert np.median(matched.interpolate(example_protein.xyz[:, :CB])) == pytest.approx(1, abs=0.15)


def test_a_displaced_side_chain_lowers_its_own_correlation_alone(example_protein, matched):
    index, xyz = example_protein.sequence.index("F"), example_protein.xyz
    xyz[index, CB + 1 :] += 2.5
    before, after = (
        density_fit(p, matched) for p in (example_protein, with_xyz(example_protein, xyz))
    )
    assert after.side_chain[index] < 0.6 < 0.85 < after.backbone[index]
    assert np.median(np.abs(after.whole - before.whole)) < 1e-4


def test_a_mask_gives_the_same_correlations(example_protein, matched):
    mask = np.isin(np.arange(198), [24, 25, 26, 150])
    part, whole = (density_fit(example_protein, matched, each).whole for each in (mask, None))
    assert np.isnan(part[~mask]).all()
    assert part[mask] == pytest.approx(whole[mask], abs=2e-3)


@pytest.mark.parametrize("labels", [("2FOFCWT", "PH2FOFCWT"), ("F", "PHI"), ("FMAP", "PHMAP")])
def test_columns_are_found_unasked(write_mtz, mtz_path, labels):
    assert (read_density(write_mtz(labels)).values == read_density(mtz_path).values).all()


@pytest.mark.parametrize(
    ("labels", "types", "cause"),
    [
        (("FP", "SIGFP"), "FQ", "observations without phases"),
        (("DELFWT", "PHDELWT"), "FP", "difference map"),
        (("FOFCWT", "PHFOFCWT"), "FP", "difference map"),
        (("FC", "PHIC"), "FP", "no map coefficients"),
    ],
)
def test_other_columns_are_refused_with_the_cause(write_mtz, labels, types, cause):
    with pytest.raises(DeepaccError, match=cause):
        read_density(write_mtz(labels, types))


def test_columns_can_be_named(write_mtz):
    path = write_mtz(("FC", "PHIC"))
    assert read_density(path, ["FC", "PHIC"]).periodic
    with pytest.raises(DeepaccError, match="its columns are H, K, L, FC, PHIC"):
        read_density(path, ["FWT", "PHWT"])


def test_structure_factor_mmcif_and_compression(mtz_path, tmp_path):
    text = gemmi.MtzToCif().write_cif_to_string(gemmi.read_mtz_file(str(mtz_path)))
    (tmp_path / "r1hpvsf.ent.gz").write_bytes(gzip.compress(text.encode(), 1))
    (tmp_path / "data.bz2").write_bytes(bz2.compress(mtz_path.read_bytes(), 1))
    expected = read_density(mtz_path).values
    for name in ("r1hpvsf.ent.gz", "data.bz2"):
        assert np.abs(read_density(tmp_path / name).values - expected).max() < 1e-3


@pytest.mark.parametrize("mrc_origin", [False, True])
@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_a_box_keeps_its_place(example_protein, matched, tmp_path, axes, mrc_origin):
    box = cryo_em_box(example_protein, matched, 1.3)
    found = read_density(write_map(tmp_path / "box.map", box, axes, mrc_origin))
    assert not found.periodic and (found.values == box.values).all()
    assert found.origin == pytest.approx(box.origin, abs=1e-3)


def test_residues_outside_a_box_get_no_correlation(example_protein, matched):
    box = cryo_em_box(example_protein, matched)
    half = match_density(example_protein, replace(box, values=box.values[: len(box.values) // 2]))
    fit, inside = density_fit(example_protein, half), half.covers(example_protein.xyz[:, :CB])
    assert np.isnan(fit.backbone[~inside.any(1)]).all() and (~inside.any(1)).sum() > 30
    assert np.median(fit.backbone[inside.all(1)]) > 0.9
    assert 1.5 < half.resolution < 3.5


def test_a_part_of_the_cell_is_expanded_by_symmetry(example_protein, mtz_path):
    cell = read_density(mtz_path)
    slab = replace(cell, values=cell.values[:, :, : cell.values.shape[2] // 6 + 1], periodic=False)
    assert match_density(example_protein, slab).periodic
    assert median_fit(example_protein, slab) == pytest.approx(
        median_fit(example_protein, cell), 1e-3
    )


@settings(max_examples=3)
@given(st.integers(0, 1000))
def test_the_map_follows_a_moved_crystal(example_protein, mtz_path, seed):
    motion, density = rigid_motion(seed), read_density(mtz_path)
    crystal = example_protein.environment.crystal._replace(motion=motion)
    protein = moved(example_protein, motion, crystal)
    assert median_fit(protein, density) > 0.93
    assert median_fit(protein, density.moved(motion)) > 0.93


def test_a_map_that_does_not_match_is_refused_with_the_cause(example_protein, matched, write_mtz):
    nudge, far = np.eye(4), np.eye(4)
    nudge[:3, 3], far[:3, 3] = (4, 3, 2), (200, 0, 0)
    other_cell = write_mtz(cell=(80, 80, 70, 90, 90, 120))
    for source, cause in (
        (matched.moved(nudge), "has been moved"),
        (cryo_em_box(example_protein, matched, 2).moved(far), "outside the map's box"),
        (other_cell, "its cell is 80.0 × 80.0 × 70.0"),
        (replace(matched, values=0 * matched.values), "empty"),
    ):
        with pytest.raises(DeepaccError, match=cause):
            match_density(example_protein, source)


def test_an_unlabelled_difference_map_is_recognised(example_protein, coefficients, write_mtz):
    rows = coefficients.copy()
    rows[:, 3] = np.random.default_rng(0).normal(0, 10, len(rows))
    with pytest.raises(DeepaccError, match="looks like a difference map"):
        match_density(example_protein, write_mtz(("F", "PHI"), rows=rows))


def test_damaged_and_foreign_files(example_path, example_protein, matched, mtz_path, tmp_path):
    box = write_map(tmp_path / "whole.map", cryo_em_box(example_protein, matched, 2))
    for source in (mtz_path, box):
        (tmp_path / "cut").write_bytes(source.read_bytes()[:5000])
        with pytest.raises(DeepaccError, match="truncated or malformed"):
            read_density(tmp_path / "cut")
    with pytest.raises(DeepaccError, match="is not an MTZ"):
        read_density(example_path)
