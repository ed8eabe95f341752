"""The real worker, with a stand-in for the network and for refinement. It loads no torch."""

import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from fake_network import FakeNetwork  # noqa: E402

from deepacc_core import refinement, scoring  # noqa: E402
from deepacc_core.molecule.assembly import assemble, build_protein  # noqa: E402
from deepacc_core.worker import __main__ as worker  # noqa: E402

NETWORK = FakeNetwork()
VERDICTS = ("better", "uncertain", "kept", "unchanged")  # by seed


def rescore(protein, earlier, *arguments, **options):
    return replace(NETWORK.predict(protein, *arguments, **options), model="rescored")


def refine(atoms, selection, *, seed, alternatives, sequence, progress, **_):
    """Model k has the selection shifted k Å along x, with a confidence of 0.3 there."""
    protein, residue_of_atom, _ = assemble("model", atoms)
    selection = np.arange(len(protein.residues)) < 5 if selection is None else selection
    progress(0.5, "Refining")

    def model(shift):
        moves = (residue_of_atom >= 0) & selection[residue_of_atom]
        table = replace(atoms, xyz=atoms.xyz + moves[:, None] * np.float32([shift, 0, 0]))
        made = build_protein("model", table)
        confidence = np.where(selection, 0.3, NETWORK.scores(made))
        return {"atoms": table, "protein": made, "confidence": confidence, "movement": shift}

    verdict = VERDICTS[seed]
    shifts = [] if verdict == "unchanged" else range(2, 2 + alternatives)
    return SimpleNamespace(
        **model(1),
        verdict=verdict,
        improved=verdict in VERDICTS[:2],
        summary=f"The verdict is {verdict}, for the sequence {sequence}.",
        alternatives=[SimpleNamespace(**model(k), label=f"Shifted {k} Å") for k in shifts],
    )


if __name__ == "__main__":
    scoring.predict, scoring.predict_near = NETWORK.predict, NETWORK.predict_near
    scoring.rescore = rescore
    refinement.refine, refinement.warm_up = refine, lambda progress: progress(0.5, "Warming")
    worker.main()
