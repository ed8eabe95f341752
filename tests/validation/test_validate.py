"""The list of findings, its messages and files, and the command."""

import csv
import io
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import deepacc_core
from deepacc_core import DeepaccError, validate
from deepacc_core.amino_acids import CB
from deepacc_core.prediction import ChainPrediction, Maps
from deepacc_core.prediction.estogram import BINS, CENTRE_BIN
from deepacc_core.training.validation.regularising import with_xyz
from deepacc_core.validation import Reason, Validation
from deepacc_core.validation.findings import merge_reasons
from deepacc_core.validation.report import write_report
from deepacc_core.worker import messages

TRYPTOPHAN = 41


@pytest.fixture
def spoilt(example_protein):
    """A tryptophan pushed into the middle of its chain."""
    xyz = example_protein.xyz
    inward = np.nanmean(xyz[:99], (0, 1)) - xyz[TRYPTOPHAN, CB]
    xyz[TRYPTOPHAN, CB + 1 :] += 0.4 * inward
    return with_xyz(example_protein, xyz)


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(1, 6), st.floats(0.1, 3)), max_size=20))
def test_findings_share_no_residue_and_lose_no_reason(sound, drawn):
    reasons = [
        Reason("clash", tuple(range(start, start + size)), str(number), severity)
        for number, (start, size, severity) in enumerate(drawn)
    ]
    findings = merge_reasons(sound, reasons)
    residues = [index for finding in findings for index in finding.residues]
    assert len(residues) == len(set(residues))
    assert sorted(reason for finding in findings for reason in finding.reasons) == sorted(reasons)
    severities = [finding.severity for finding in findings]
    assert severities == sorted(severities, reverse=True)


def test_reasons_at_one_place_are_one_finding(spoilt, mtz_path, no_network):
    validation = validate(spoilt, mtz_path)
    worst = validation.findings[0]
    assert worst.serious and (worst.place, worst.selection) == ("Trp A:42", "A:42")
    assert {"clash", "bond", "density"} <= {reason.kind for reason in worst.reasons}
    assert np.nanargmin(validation.side_chain_fit) == validation.geometry.argmax() == TRYPTOPHAN
    assert list(validation.tracks()) == ["Geometry", "Backbone fit", "Side-chain fit", "B-factor"]


def test_a_low_stretch_names_only_distances_that_its_histogram_supports(
    example_protein, no_network
):
    prediction = deepacc_core.predict(example_protein)
    lddt, estogram = np.full(99, 0.95, "f4"), np.zeros((BINS, 99, 99), "f2")
    lddt[30:36], estogram[CENTRE_BIN] = 0.4, 1
    estogram[:, 32, 80] = np.eye(BINS)[CENTRE_BIN + 3]
    estogram[:, 32, 22] = 0.6 * np.eye(BINS)[CENTRE_BIN] + 0.4 * np.eye(BINS)[-1]
    chain = ChainPrediction(prediction.chains[0].residues, lddt, Maps((estogram, estogram[0] + 1)))
    prediction = replace(prediction, chains=(chain, prediction.chains[1]), interfaces=())
    worst = validate(example_protein, prediction=prediction).findings[0]
    assert worst.serious and worst.reasons[0].text == (
        "the predicted lDDT of A:31-36 falls to 0.40 (A:33 about 3 Å too far from A:81)"
    )


def test_a_prediction_of_other_coordinates_is_refused(example_protein, spoilt, no_network):
    bent = with_xyz(example_protein, example_protein.xyz * 1.05)
    with pytest.raises(DeepaccError):
        validate(spoilt, prediction=deepacc_core.predict(bent))


@pytest.mark.parametrize("size", [1, 2, 5])
def test_tiny_and_backbone_only_chains(example_protein, no_network, size):
    chain = example_protein.chains[0].take(np.arange(size))
    chain.xyz[:, 3:] = np.nan
    assert len(validate(replace(example_protein, chains=(chain,))).geometry) == size


def test_a_validation_crosses_to_a_viewer_whole(spoilt, no_network):
    validation, stream = validate(spoilt), io.BytesIO()
    messages.write(stream, validation.to_message())
    stream.seek(0)
    received = Validation.from_message(messages.read(stream))
    assert received.findings == validation.findings and received.residues == validation.residues
    assert received.findings[0].pairs[0].atoms and received.summary == validation.summary


def test_the_result_types_need_numpy_alone():
    code = "import sys, deepacc_core.validation, deepacc_core.molecule.density; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "numpy" in loaded and not {"scipy", "gemmi", "torch"} & set(loaded.split())


def test_the_command_writes_two_tables_and_a_report(
    example_path, mtz_path, no_network, run_cli, tmp_path
):
    status, output, _ = run_cli("validate", example_path, "--map", mtz_path, "-o", tmp_path / "out")
    findings, residues = (
        rows(tmp_path / "out" / f"{name}.csv") for name in ("findings", "residues")
    )
    assert status == 0 and findings[0]["selection"] in output
    assert len(residues) == 198 and float(residues[10]["backbone_cc"]) > 0.9
    assert {row["finding"] for row in residues} == {"", *(row["rank"] for row in findings)}
    assert (tmp_path / "out" / "report.pdf").read_bytes().startswith(b"%PDF")


def test_names_stay_text_and_a_report_has_two_pages_at_most(example_protein, no_network, tmp_path):
    chain = example_protein.chains[0]
    residues = tuple(residue._replace(chain="=$") for residue in chain.residues)
    shaken = chain.xyz + np.random.default_rng(0).normal(0, 0.1, chain.xyz.shape).astype("f4")
    chains = (replace(chain, residues=residues, xyz=shaken),)
    write_report(validate(replace(example_protein, name=r"$\no$", chains=chains)), tmp_path)
    assert rows(tmp_path / "findings.csv")[0]["selection"].startswith("'=$:")
    assert len(re.findall(rb"/Type /Page\b", (tmp_path / "report.pdf").read_bytes())) == 2


def test_bad_input_writes_nothing(example_path, write_mtz, no_network, run_cli, tmp_path):
    observations = write_mtz(("FP", "SIGFP"), "FQ")
    status, _, error = run_cli(
        "validate", example_path, "--map", observations, "-o", tmp_path / "o"
    )
    assert status == 1 and "without phases" in error and not (tmp_path / "o").exists()
    model = tmp_path / "findings.csv"
    model.write_bytes(example_path.read_bytes())
    assert run_cli("validate", model, "-o", tmp_path)[0] == 1
    assert model.read_bytes() == example_path.read_bytes()
