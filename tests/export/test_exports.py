"""Each export, read back by a program or library that is not ours."""

import csv
import gzip
import io
import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import biotite.structure.io as biotite_io
import gemmi
import numpy as np
import pytest

from deepacc_core import Chain, ChainPrediction, DeepaccError, Prediction, Protein
from deepacc_core.atoms import build_protein
from deepacc_core.export import export
from deepacc_core.prediction import Maps
from deepacc_core.structure import read_atoms, read_protein, write_atoms

pytestmark = pytest.mark.filterwarnings("ignore:Attribute .auth_")


def made_up_prediction(protein):
    """Scores that differ for every residue, so that a shift by one shows."""
    random = np.random.default_rng(0)
    chains = tuple(
        ChainPrediction(
            chain.residues,
            random.uniform(0.2, 1, len(chain)).astype(np.float32),
            Maps(
                (
                    np.full((15, len(chain), len(chain)), 1 / 15, np.float16),
                    np.ones((len(chain), len(chain)), np.float16),
                )
            ),
        )
        for chain in protein.chains
    )
    return Prediction("test", chains)


@pytest.fixture(scope="module")
def prediction(example_protein):
    return made_up_prediction(example_protein)


def renamed(protein, rename):
    chains = (replace(c, residues=tuple(map(rename, c.residues))) for c in protein.chains)
    return replace(protein, chains=tuple(chains))


def part_of(chain, rows):
    return Chain(
        tuple(chain.residues[row] for row in rows),
        "".join(chain.sequence[row] for row in rows),
        chain.xyz[rows],
    )


def test_csv_has_a_row_for_each_residue(example_path, prediction, tmp_path):
    export(example_path, prediction, tmp_path / "a.csv")
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert [(row["chain"], int(row["number"]), row["insertion"], row["name"]) for row in rows] == [
        *prediction.residues
    ]
    assert [float(row["lddt"]) for row in rows] == pytest.approx(prediction.lddt, abs=1e-4)


def test_a_chain_named_like_a_formula_stays_text(example_protein, prediction, tmp_path):
    odd = renamed(example_protein, lambda r: r._replace(chain="=1+1", number=r.number - 5))
    export(odd, prediction, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().splitlines()[1].startswith("'=1+1,-4,")


@pytest.mark.parametrize(
    ("name", "format"), [("a.pdb", None), ("a.cif", None), ("a.cif", "modelcif")]
)
def test_biotite_finds_scores_as_b_factors_and_every_atom(
    example_path, prediction, tmp_path, name, format
):
    export(example_path, prediction, tmp_path / name, format)
    atoms = biotite_io.load_structure(tmp_path / name, extra_fields=["b_factor"])
    alpha_carbons = atoms[(atoms.atom_name == "CA") & ~atoms.hetero]
    assert alpha_carbons.b_factor == pytest.approx(100 * prediction.lddt, abs=0.006)
    assert atoms.coord == pytest.approx(read_atoms(example_path).xyz, abs=1e-3)
    assert set(atoms.res_name[atoms.hetero]) == {"478", "HOH"}
    assert not atoms.b_factor[atoms.hetero].any()
    assert gemmi.read_structure(str(tmp_path / name)).spacegroup_hm == "P 61"


@pytest.mark.parametrize(
    ("name", "format"), [("a.pdb", None), ("a.cif", None), ("a.cif", "modelcif")]
)
def test_pymol_finds_scores_as_b_factors(example_path, prediction, tmp_path, name, format):
    # The one shared instance: after a pymol2 instance, the viewer tests could not start theirs.
    cmd = pytest.importorskip("pymol.cmd")
    export(example_path, prediction, tmp_path / name, format)
    found = []
    cmd.reinitialize()
    cmd.load(str(tmp_path / name))
    cmd.iterate("polymer and name CA", "found.append(b)", space={"found": found})
    assert found == pytest.approx(100 * prediction.lddt, abs=0.006)


def read_model_cif(text):
    (system,) = pytest.importorskip("modelcif.reader").read(io.StringIO(text))
    ((model,),) = system.model_groups
    local = [metric for metric in model.qa_metrics if metric.mode == "local"]
    (overall,) = [metric for metric in model.qa_metrics if metric.mode == "global"]
    return local, overall


def test_modelcif_records_lead_back_to_the_authors_residues(example_path, prediction, tmp_path):
    atoms = read_atoms(example_path)
    atoms = replace(
        atoms,
        number=[11 if number == 12 else number - 3 * (number < 11) for number in atoms.number],
        insertion=["A" if number == 12 else "" for number in atoms.number],
    )
    export(atoms, prediction, tmp_path / "a.cif.gz", "modelcif")
    local, overall = read_model_cif(gzip.decompress((tmp_path / "a.cif.gz").read_bytes()).decode())
    assert overall.value == pytest.approx(100 * prediction.global_lddt, abs=0.006)
    assert [metric.value for metric in local] == pytest.approx(100 * prediction.lddt, abs=0.006)
    assert (local[0].type, "C-beta" in local[0].description) == ("pLDDT", True)
    named = [
        (r.asym.strand_id, int(r.auth_seq_id), r.ins_code or "", r.comp.id)
        for r in (metric.residue for metric in local)
    ]
    assert named == list(build_protein("a", atoms).residues)


READ_IN_CHIMERAX = """
import json, sys, chimerax_session
session = chimerax_session.start(sys.argv[1])
structure = chimerax_session.open_structure(session, sys.argv[1] + "/a.pdb")
from chimerax.std_commands.defattr import defattr
defattr(session, sys.argv[1] + "/a.defattr")
print(json.dumps([getattr(residue, "deepacc_lddt", None) for residue in structure.residues]))
"""


def test_chimerax_gives_each_residue_its_own_score(example_path, prediction, tmp_path):
    tests = Path(__file__).parents[1]
    python = os.environ.get("DEEPACC_CHIMERAX_PYTHON", tests.parent / ".venv-chimerax/bin/python")
    if not Path(python).exists():
        pytest.skip("needs the ChimeraX library: see tests/viewer/make_chimerax_env.py")
    # A blank chain id, negative numbers, an insertion code, and waters numbered as the protein.
    atoms = read_atoms(example_path)
    water = np.array(atoms.residue_name) == "HOH"
    numbers = np.array([11 if n == 12 else n - 3 * (n < 11) for n in atoms.number])
    numbers[water] = 20 + np.arange(water.sum())
    atoms = replace(
        atoms,
        chain=np.where(water, "A", np.char.replace(atoms.chain, "B", "")),
        number=numbers,
        insertion=["A" if number == 12 else "" for number in atoms.number],
    )
    write_atoms(atoms, tmp_path / "a.pdb")
    export(tmp_path / "a.pdb", prediction, tmp_path / "a.defattr")
    done = subprocess.run(
        [python, "-c", READ_IN_CHIMERAX, tmp_path],
        env=os.environ | {"PYTHONPATH": str(tests / "viewer")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    scores = json.loads(done.stdout.splitlines()[-1])
    assert scores[:198] == pytest.approx(prediction.lddt, abs=1e-4)
    assert set(scores[198:]) == {None}


def test_defattr_refuses_residues_it_cannot_tell_apart(example_protein, prediction, tmp_path):
    twins = renamed(example_protein, lambda residue: residue._replace(chain="A"))
    with pytest.raises(DeepaccError, match="2 residues are /A:1"):
        export(twins, prediction, tmp_path / "a.defattr")


def test_defattr_refuses_a_chain_id_that_is_syntax(example_protein, prediction, tmp_path):
    odd = renamed(example_protein, lambda residue: residue._replace(chain=residue.chain + "|#1"))
    with pytest.raises(DeepaccError, match="no ChimeraX specifier"):
        export(odd, prediction, tmp_path / "a.defattr")


def test_casp_mode_2_marks_residues_that_the_model_lacks(example_protein, tmp_path):
    model = Protein(
        "T1 TS1", (part_of(example_protein.chains[0], [*range(2, 40), *range(45, 99)]),)
    )
    prediction = made_up_prediction(model)
    export(model, prediction, tmp_path / "a.qa", target="T1000", author="1234-5678-9000")
    text = (tmp_path / "a.qa").read_text()
    assert text.startswith("PFRMAT QA\nTARGET T1000\nAUTHOR 1234-5678-9000\n")
    assert max(map(len, text.splitlines())) <= 100
    name, score, *errors, end = text.partition("MODEL 1\nQMODE 2\n")[2].split()
    assert (name, end, len(errors)) == ("T1_TS1", "END", 99)
    assert float(score) == pytest.approx(prediction.global_lddt, abs=1e-4)
    assert [place for place, e in enumerate(errors, 1) if e == "X"] == [1, 2, 41, 42, 43, 44, 45]
    expected = 1.5 * np.exp(4 * (0.7 - prediction.lddt))
    assert [float(error) for error in errors if error != "X"] == pytest.approx(expected, abs=0.051)


def test_casp_takes_several_chains_in_mode_1_only(example_path, prediction, tmp_path):
    for interface, second in ((None, "X"), (0.625, "0.6250")):
        scored = replace(prediction, interface_lddt=interface)
        export(example_path, scored, tmp_path / "a.qa", "casp1")
        ending = f"QMODE 1\n1hpv {prediction.global_lddt:.4f} {second}\nEND\n"
        assert (tmp_path / "a.qa").read_text().endswith(ending)
    with pytest.raises(DeepaccError, match="one chain"):
        export(example_path, prediction, tmp_path / "a.qa", "casp2")
    assert (tmp_path / "a.qa").read_text().endswith(ending)


def test_search_model_has_the_papers_b_factors(example_path, prediction, tmp_path):
    export(example_path, prediction, tmp_path / "a.pdb", "mr")
    atoms = biotite_io.load_structure(tmp_path / "a.pdb", extra_fields=["b_factor"])
    error = 1.5 * np.exp(4 * (0.7 - prediction.lddt.astype(float)))
    expected = np.minimum(8 * np.pi**2 * error**2 / 3, 999.99)
    # The dimer's termini interlock, so none is loose.
    assert atoms.b_factor[atoms.atom_name == "CA"] == pytest.approx(expected, abs=0.006)
    assert not atoms.hetero.any()


def test_search_model_loses_loose_termini_only(example_protein, tmp_path):
    chain = example_protein.chains[0]
    xyz = chain.xyz.copy()
    xyz[:6] += 60
    xyz[48:52] -= 60
    monomer = Protein("a", (replace(chain, xyz=xyz),))
    export(monomer, made_up_prediction(monomer), tmp_path / "a.pdb", "mr")
    numbers = [residue.number for residue in read_protein(tmp_path / "a.pdb").residues]
    assert 7 <= numbers[0] <= 10 and 90 <= numbers[-1] < 99
    assert numbers == list(range(numbers[0], numbers[-1] + 1))


def test_search_model_keeps_a_peptide_whole(example_protein, tmp_path):
    hairpin = Protein("a", (part_of(example_protein.chains[0], range(38, 57)),))
    export(hairpin, made_up_prediction(hairpin), tmp_path / "a.cif", "mr")
    assert read_protein(tmp_path / "a.cif").residues == hairpin.residues


def test_another_structures_prediction_is_refused(example_protein, prediction, tmp_path):
    monomer = Protein("monomer", example_protein.chains[:1])
    with pytest.raises(DeepaccError, match="198 residues but monomer has 99"):
        export(monomer, prediction, tmp_path / "a.csv")
    other = renamed(example_protein, lambda residue: residue._replace(name="ALA"))
    with pytest.raises(DeepaccError, match="has PRO where"):
        export(other, prediction, tmp_path / "a.csv")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "format"),
    [("a.txt", None), ("a.pdb", "modelcif"), ("a.cif", "csv"), ("a.csv.gz", None), ("a.csv", "xl")],
)
def test_a_name_and_format_that_disagree_are_refused(
    example_path, prediction, tmp_path, name, format
):
    with pytest.raises(DeepaccError):
        export(example_path, prediction, tmp_path / name, format)


def test_command_exports_a_saved_prediction_but_not_over_its_input(
    run_cli, example_path, prediction, tmp_path
):
    model, saved = tmp_path / "model.pdb", tmp_path / "model.npz"
    model.write_bytes(example_path.read_bytes())
    prediction.save(saved)
    status, _, errors = run_cli(
        "export", model, "--prediction", saved, "-o", tmp_path / "a.defattr"
    )
    assert status == 0 and "80 water" in errors
    assert "\t/B:99\t" in (tmp_path / "a.defattr").read_text()
    status, _, errors = run_cli("export", model, "--prediction", saved, "-o", model)
    assert status == 1 and "is an input" in errors
    assert model.read_bytes() == example_path.read_bytes()
