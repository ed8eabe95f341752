"""Ranking single chains from end to end, with a fake network."""

import csv
from dataclasses import replace

import gemmi
import numpy as np
import pytest
from pools import bent, graded_pool, moved, part, write_pool

import deepacc_core
from deepacc_core import Chain, DeepaccError, Protein
from deepacc_core.amino_acids import RESIDUE_NAMES
from deepacc_core.comparison.lddt import distances
from deepacc_core.molecule.protein import beta_carbons
from deepacc_core.ranking import domains, extras, features
from deepacc_core.structure import write_protein

pytestmark = pytest.mark.usefixtures("fake_predictor")


def rank(models, **options):
    return deepacc_core.rank(models, **{"extras": ()} | options)


def scores(ranking):
    return {model.name: model.gdt_ts for model in ranking.models}


def read_csv(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture(scope="module")
def chain(example_protein):
    return example_protein.chains[0]


@pytest.fixture(scope="module")
def models(chain):
    return graded_pool(chain)


@pytest.fixture
def ranking(models, fake_predictor):
    return rank(models)


@pytest.fixture
def folder(models, tmp_path):
    return write_pool(models[::2], tmp_path / "models")


def test_a_model_has_the_lddt_that_predict_gives_it(models, fake_predictor):
    found = rank(models)
    assert (len(fake_predictor.calls), fake_predictor.maps_drawn) == (len(models), 0)
    expected = {model.name: fake_predictor.predict(model).global_lddt for model in models}
    assert {model.name: model.lddt for model in found.models} == pytest.approx(expected)
    assert found.columns() == ["gdt_ts", "lddt", "pool_lddt"]
    assert rank(models, single=True).columns() == ["gdt_ts", "lddt"]


def test_one_model_with_an_extra_domain_changes_nothing(chain, models, ranking):
    tail = replace(moved(chain, 1), sequence=chain.sequence[::-1])
    own = models[-1].chains[0]
    fused = Chain(
        own.residues * 2, own.sequence + tail.sequence, np.vstack([own.xyz, tail.xyz + 300])
    )
    found = rank([*models[:-1], Protein("bent40", (fused,))])
    assert found.sequences == ranking.sequences and "99 of bent40" in found.notes[0]
    assert scores(found) == pytest.approx(scores(ranking), abs=0.01)


def test_a_mutant_of_the_same_shape_is_no_duplicate(chain):
    mutant = replace(chain, sequence="A" + chain.sequence[1:])
    found = rank(
        [Protein(name, (own,)) for name, own in zip("abc", (chain, chain, mutant), strict=True)]
    )
    assert {m.name: m.duplicate_of for m in found.models} == {"a": None, "b": "a", "c": None}


def test_order_frame_and_numbering_change_nothing(models, ranking):
    def rewritten(index, model):
        own = moved(model.chains[0], index)
        residues = (r._replace(chain="Z", number=r.number + 7 * index) for r in own.residues)
        return Protein(model.name, (replace(own, residues=tuple(residues)),))

    again = rank([rewritten(*entry) for entry in enumerate(reversed(models))])
    assert scores(again) == pytest.approx(scores(ranking), abs=3e-3)


def test_duplicates_do_not_outvote_the_rest(models, ranking):
    copies = [Protein(f"copy{n}", (moved(models[-1].chains[0], n),)) for n in range(12)]
    flooded = rank([*models, *copies])
    expected = scores(ranking) | {copy.name: scores(ranking)["bent40"] for copy in copies}
    assert scores(flooded) == pytest.approx(expected, abs=3e-3)
    assert sum(model.duplicate_of is not None for model in flooded.models) == 12


def test_one_or_two_models_are_judged_alone(models):
    alone = scores(rank(models[:4], single=True))
    for count in (1, 2):
        found = rank(models[:count])
        assert found.features == features.BASE
        assert scores(found) == pytest.approx({m.name: alone[m.name] for m in models[:count]})
    with pytest.raises(DeepaccError, match="no models"):
        rank([])


def test_a_partial_model_is_scaled_by_its_coverage(chain, models):
    half = Protein("half", (part(chain, (9, 40), (58, 90)),))
    (unscaled,) = rank(half).models
    (scaled,) = rank(half, sequence=chain.sequence).models
    assert scaled.coverage == pytest.approx(63 / 99)
    assert scaled.gdt_ts == pytest.approx(unscaled.gdt_ts * 63 / 99, abs=1e-4)
    (in_pool,) = [model for model in rank([*models[:3], half]).models if model.name == "half"]
    assert np.flatnonzero(~np.isnan(in_pool.consensus)).tolist() == [*range(9, 40), *range(58, 90)]
    assert in_pool.gdt_ts < in_pool.coverage == scaled.coverage


def test_a_long_target_is_the_mean_of_its_domains(chain, monkeypatch, fake_predictor):
    monkeypatch.setattr(domains, "LONGEST", 150)
    first, second = chain, replace(bent(chain, 30, 1), sequence=chain.sequence[::-1])
    xyz = np.concatenate([first.xyz, second.xyz + 80])
    whole = rank(
        Protein("two", (Chain(chain.residues * 2, first.sequence + second.sequence, xyz),))
    )
    assert whole.domains == (slice(0, 99), slice(99, 198))
    assert [len(protein.sequence) for protein in fake_predictor.calls] == [198]
    parts = [rank(Protein("part", (own,))).models[0].gdt_ts for own in (first, second)]
    assert whole.models[0].gdt_ts == pytest.approx(np.mean(parts), abs=0.02)


def write_distogram(chain, path):
    """In trRosetta's layout, about the chain's true distances."""
    true = distances(beta_carbons(chain.xyz)).clip(2.25, 21)
    odds = np.exp(-((true[..., None] - np.r_[21, np.arange(2.25, 20, 0.5)]) ** 2) / 2)
    np.savez(path, dist=odds / odds.sum(-1, keepdims=True))
    return path


def test_a_distogram_favours_the_model_that_fits_it(chain, tmp_path):
    pair = [Protein(name, (bent(chain, 15, seed),)) for seed, name in enumerate("ab")]
    leads = []
    for model in pair:
        found = rank(pair, distogram=write_distogram(model.chains[0], tmp_path / "d.npz"))
        assert "maps" in found.features
        leads.append(scores(found)["a"] - scores(found)["b"])
    assert leads[0] > leads[1] + 0.02
    with pytest.raises(DeepaccError, match="50 residues.*99"):
        rank(pair, distogram=write_distogram(part(chain, (0, 50)), tmp_path / "d.npz"))


def test_every_extra_is_used_when_asked_for(chain, models, tmp_path):
    pytest.importorskip("tmol")
    distogram = write_distogram(chain, tmp_path / "d.npz")
    found = rank(models[::3], extras=["energy", "images"], distogram=distogram)
    assert found.features == (*features.BASE, "maps", "images", "energy", "pool")


def test_the_base_install_ranks_and_says_what_is_missing(models, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    assert deepacc_core.rank(models[0]).features == features.BASE
    with pytest.raises(DeepaccError, match="need tmol"):
        rank(models[0], extras=["energy"])


def test_maps_are_a_default_for_chains_once_the_pinned_esm_is_downloaded(monkeypatch, tmp_path):
    pytest.importorskip("transformers")
    from deepacc_core.network.language import distance_maps, esm

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert extras.default_extras("standard", False, is_complex=False) == []
    name = distance_maps.shipped_language_model().repository
    folder = tmp_path / f"models--{name.replace('/', '--')}" / "snapshots" / esm.REVISIONS[name]
    folder.mkdir(parents=True)
    (folder / "model.safetensors").touch()
    assert extras.default_extras("standard", False, is_complex=False) == ["maps", "images"]
    assert extras.default_extras("standard", False, is_complex=True) == []


def test_command_writes_every_output(run_cli, chain, folder, tmp_path):
    (folder / "bent00.pdb").rename(folder / "=best.pdb")
    write_protein(Protein("", (part(chain, (4, 99)),)), folder / "short.cif")
    out = tmp_path / "out"
    status, printed, errors = run_cli(
        *("rank", folder, "-o", out / "r.csv", "--extras", "none", "--residues", out / "each.csv"),
        *("--casp", out / "T1.qa", "--qmode", 2, "--sequence", "MM" + chain.sequence),
    )
    assert (status, errors) == (0, "")
    assert "5 models of 101 residues (5 partial" in printed and ", pool" in printed
    assert sorted(path.name for path in out.iterdir()) == ["T1.qa", "each.csv", "r.csv"]
    rows = read_csv(out / "r.csv")
    assert list(rows[0]) == ["model", "gdt_ts", "lddt", "pool_lddt"]
    assert {row["model"] for row in rows} == {"'=best", "short", "bent03", "bent08", "bent20"}
    short = [row for row in read_csv(out / "each.csv") if row["model"] == "short"]
    assert [int(row["position"]) for row in short] == list(range(7, 102))
    words = (out / "T1.qa").read_text().partition("QMODE 2")[2].split()
    assert len(words) == 5 * (2 + 101) + 1
    score, *errors = words[words.index("short") + 1 :][:8]
    assert score == next(row["gdt_ts"] for row in rows if row["model"] == "short")
    assert errors[:6] == ["X"] * 6 and float(errors[6]) > 0


def test_bad_files_are_named_and_the_rest_are_ranked(run_cli, chain, folder, tmp_path):
    residues = (
        r._replace(name=RESIDUE_NAMES[c]) for r, c in zip(chain.residues, "AG" * 50, strict=False)
    )
    backbone = np.where(np.arange(14)[:, None] < 4, chain.xyz, np.nan)
    other = Chain(tuple(residues), ("AG" * 50)[:99], backbone)
    write_protein(Protein("", (other,)), folder / "other.pdb")
    (folder / "empty.pdb").touch()
    status, _, errors = run_cli("rank", folder, "-o", tmp_path / "r.csv", "--extras", "none")
    assert status == 1 and len(read_csv(tmp_path / "r.csv")) == 4
    empty, another = errors.splitlines()
    assert "empty.pdb: the file is empty" in empty
    assert "other.pdb" in another and "another protein" in another


def test_files_with_one_stem_and_models_in_one_file_each_get_a_row(models, folder, tmp_path):
    write_pool(models[:1], tmp_path / "again")
    ensemble = gemmi.read_structure(str(folder / "bent03.pdb"))
    ensemble.add_model(gemmi.read_structure(str(folder / "bent20.pdb"))[0])
    ensemble.renumber_models()
    ensemble.write_pdb(str(tmp_path / "both.pdb"))
    found = scores(rank([folder, tmp_path / "again", tmp_path / "both.pdb"]))
    assert found["again_bent00"] == found["models_bent00"]
    assert (found["both_model1"], found["both_model2"]) == (found["bent03"], found["bent20"])


def test_an_interrupted_run_goes_on_where_it_stopped(
    run_cli, folder, tmp_path, fake_predictor, monkeypatch
):
    command = "rank", folder, "--extras", "none", "-o", tmp_path / "r.csv"
    usual = fake_predictor.scores

    def interrupted(*arguments):
        if len(fake_predictor.calls) == 4:
            raise KeyboardInterrupt
        return usual(*arguments)

    monkeypatch.setattr(fake_predictor, "scores", interrupted)
    assert run_cli(*command)[0] == 130 and not (tmp_path / "r.csv").exists()
    assert run_cli(*command)[0] == 0 and len(fake_predictor.calls) == 5
    resumed = (tmp_path / "r.csv").read_text()
    assert run_cli(*command)[0] == 0 and (tmp_path / "r.csv").read_text() == resumed


def test_the_cache_notices_a_changed_file(models, folder, tmp_path, fake_predictor):
    rank(folder, cache=tmp_path / "cache")
    write_protein(models[-1], folder / "bent00.pdb")
    found = rank(folder, cache=tmp_path / "cache")
    assert len(fake_predictor.calls) == 5 and scores(found) == scores(rank(folder))


def test_the_cache_notices_a_ligand(example_protein, tmp_path, fake_predictor):
    for model in (example_protein, Protein("apo", example_protein.chains), example_protein):
        rank(model, cache=tmp_path / "cache")
    assert len(fake_predictor.calls) == 2


def test_a_forgotten_output_name_replaces_no_model(run_cli, folder):
    first, *rest = sorted(folder.iterdir())
    before = first.read_bytes()
    assert run_cli("rank", "-o", first, *rest)[0] == 1 and first.read_bytes() == before


@pytest.mark.parametrize("option", ["-o", "--residues", "--casp", "--cache"])
def test_an_input_is_never_overwritten(run_cli, folder, option):
    before = (folder / "bent00.pdb").read_bytes()
    status, _, errors = run_cli("rank", folder, option, folder / "bent00.pdb")
    assert status == 1 and "is an input" in errors
    assert (folder / "bent00.pdb").read_bytes() == before


def test_files_of_the_wrong_kind_are_refused_and_kept(folder, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("a day's work")
    for option in ("cache", "ranker"):
        with pytest.raises(DeepaccError, match="notes.txt"):
            rank(folder, **{option: notes})
    assert notes.read_text() == "a day's work"
