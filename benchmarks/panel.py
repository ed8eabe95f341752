"""How long the panel takes to answer the pointer, in CPU time.

    python benchmarks/panel.py

The structures are the example repeated, and their estograms are noise: only sizes matter here.
"""

import time
from dataclasses import replace

import numpy as np
from PyQt5 import QtCore, QtGui, QtWidgets

from deepacc_core import EXAMPLE, ChainPrediction, Prediction, read_protein
from deepacc_core.atoms import protein_atoms
from deepacc_core.prediction import Maps
from deepacc_core.worker.predictions import pack
from deepacc_plugin.palettes import PALETTES
from deepacc_plugin.state.analysis import Analysis, Scorer
from deepacc_plugin.state.reading import AtomReading

SIZES = [(1, 200), (1, 2000), (100, 300)]  # chains, and residues in each


def analysis_of(chains: int, length: int) -> Analysis:
    protein, random = read_protein(EXAMPLE), np.random.default_rng(0)
    unit, places = protein.chains[0], np.arange(length) % 99
    shifts = (np.arange(length) // 99 * 50.0)[:, None, None]
    made = [
        replace(
            unit,
            residues=tuple(
                unit.residues[place]._replace(chain=f"C{chain}", number=number)
                for number, place in enumerate(places, 1)
            ),
            sequence="".join(unit.sequence[place] for place in places),
            xyz=unit.xyz[places] + shifts + np.float32([60 * chain, 0, 0]),
            b_factors=None,
        )
        for chain in range(chains)
    ]
    reading = AtomReading("noise", protein_atoms(replace(protein, chains=tuple(made))))
    estogram = (random.random((15, length, length), np.float32) / 7.5).astype(np.float16)
    lddt = random.uniform(0.5, 1, length).astype(np.float32)
    parts = [
        ChainPrediction(c.residues, lddt, Maps((estogram, estogram[0])))
        for c in reading.protein.chains
    ]
    return Analysis(reading, Scorer(), pack(Prediction("noise", tuple(parts)), maps=True), print)


def measure(application: QtWidgets.QApplication, analysis: Analysis) -> list[float]:
    """Milliseconds for the first drawing, a step of zoom, and a move of the pointer."""
    from deepacc_plugin.panel.canvas import Canvas
    from deepacc_plugin.panel.readout import Readout

    readout, size = Readout(), len(analysis.lddt)
    canvas = Canvas(lambda *at: readout.describe(analysis, *at), print, print, lambda _: None)
    canvas.resize(470, 520)
    for widget in (canvas, readout):
        widget.show()
    application.processEvents()

    def milliseconds(action, steps):
        start = time.process_time()
        for step in range(steps):
            action(step)
            canvas.repaint()
            readout.repaint()
        return 1000 * (time.process_time() - start) / steps

    def hover(step):
        point = canvas.point(canvas.drawing.map_axes[0], size * step / 120, size * step / 110)
        none = QtCore.Qt.NoButton
        event = QtGui.QMouseEvent(QtCore.QEvent.MouseMove, point, none, none, QtCore.Qt.NoModifier)
        application.sendEvent(canvas, event)

    first = milliseconds(lambda _: canvas.display(analysis, "error", PALETTES["safe"]), 1)
    move = milliseconds(hover, 100)
    return [first, milliseconds(lambda step: canvas.glide_to((0, 0, size / 1.1**step)), 20), move]


if __name__ == "__main__":
    application = QtWidgets.QApplication(["panel", "-platform", "offscreen"])
    print("| structure | first drawing | zoom or pan | hover |\n| --- | --- | --- | --- |")
    for chains, length in SIZES:
        times = " | ".join(
            f"{ms:.0f} ms" for ms in measure(application, analysis_of(chains, length))
        )
        print(f"| {chains} × {length:,} residues | {times} |")
