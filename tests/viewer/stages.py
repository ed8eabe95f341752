"""The two viewers without their windows, behind the few calls that tests shared by both need."""

import os
import time
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from deepacc_core import EXAMPLE
from deepacc_core.worker.client import Worker
from deepacc_plugin.viewer import Selection

IN_CHIMERAX = "CHIMERAX_TEST_HOME" in os.environ


class Stage:
    def __init__(self, plugin):
        self.controller, self.viewer = plugin.controller, plugin.viewer
        self.workspace, self.upkeep = plugin.controller.workspace, plugin.upkeep
        self.logged, self.said = [], []
        real = self.controller.runner.worker
        self.workers = {"real": real, "fake": Worker(real.python, "")}
        self.workers["fake"].command = [
            real.python,
            str(Path(__file__).with_name("fake_worker.py")),
        ]

    def begin(self, monkeypatch, worker):
        """Start empty, and record the commands that clicks log and all that the plugin says."""
        self.clear()
        self.controller.reset()
        self.controller.runner.worker, self.workspace.live = self.workers[worker], True
        self.logged.clear()
        self.said.clear()
        log_command = self.viewer.log_command

        def record(verb, selections, **options):
            self.logged.append(self.spell(verb, selections, options))
            log_command(verb, selections, **options)

        monkeypatch.setattr(self.viewer, "log_command", record)
        monkeypatch.setattr(self.viewer, "inform", self.said.append)
        monkeypatch.setattr(self.viewer, "warn", self.said.append)
        return self

    def finish(self):
        """Wait for what a click started."""
        while self.controller.runner.busy:
            self.controller.runner.poll(0.05)

    def run(self, verb, structure=None, **options):
        return self.controller.call(verb, [Selection(structure)] if structure else [], **options)

    def residues(self, structure, indices):
        reading = self.workspace.read(structure)
        marked = np.isin(np.arange(len(reading.residues)), indices)
        return Selection(structure, reading.rows_of(marked))

    def idle_until(self, condition):
        """Do what a window's clock does, with no command."""
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, self.said
            self.upkeep.look()
            self.controller.runner.poll(0.02)
            time.sleep(0.02)

    def colours(self, structure):
        structure.atoms()
        return structure.swatches().codes

    def beta_colours(self, structure):
        rows = self.workspace.record(structure).read().beta_rows
        _, swatch_rows, codes = structure.swatches()
        return np.array([codes[swatch_rows.tolist().index(row)] & 0xFFFFFF for row in rows])

    def save_and_reopen(self, folder):
        self.save(path := folder / f"saved{self.session_suffix}")
        self.clear()
        self.controller.reset()
        self.reopen(path)

    def open(self, path=EXAMPLE, name="target"):
        self.load(path, name)
        return next(each for each in self.viewer.structures() if each.name == name)

    def selected_labels(self, structure):
        reading = self.workspace.read(structure)
        marked = reading.residues_of(structure.selected())
        return [reading.residues[index].label for index in np.flatnonzero(marked)]


class PymolStage(Stage):
    session_suffix = ".pse"

    def __init__(self):
        self.cmd = pytest.importorskip("pymol.cmd")
        from deepacc_plugin.pymol import plugin, viewer

        self.spell = viewer.spell
        super().__init__(plugin.activate())

    def clear(self):
        self.cmd.reinitialize()

    def load(self, path, name):
        self.cmd.load(str(path), name)

    def type(self, line):
        assert self.cmd._parser.parse(line)

    def select(self, structure, chain, first, last):
        where = f"{structure.everything} and chain {chain} and resi {first}-{last}"
        self.cmd.select("sele", where, enable=1)

    def deselect(self):
        self.cmd.delete("sele")

    def move(self, structure, shift, residue=None):
        where = f" and chain A and resi {residue}" if residue else ""
        self.cmd.translate(list(shift), structure.everything + where, camera=0)

    def move_ligand(self, structure):
        self.cmd.translate([0, 0.5, 0], f"{structure.everything} and resn 478", camera=0)

    def superpose_elsewhere(self, structure):
        """As a user would: on a copy that has been turned and shifted."""
        self.cmd.create("elsewhere", structure.everything)
        self.cmd.rotate("y", 70, "elsewhere", camera=0)
        self.cmd.translate([30, 0, 0], "elsewhere", camera=0)
        self.cmd.align(structure.name, "elsewhere")
        self.cmd.delete("elsewhere")

    def open_map(self, path):
        self.cmd.load(str(path), "density")
        return "density"

    def move_map_with(self, name, structure):
        self.cmd.matrix_copy(structure.name, name)

    def has_drawing(self, group):
        return f"deepacc_{group}" in self.cmd.get_names()

    def drawing_centre(self, group):
        return np.mean(self.cmd.get_extent(f"deepacc_{group}"), 0)

    def sticks(self, structure):
        return self.cmd.count_atoms(f"{structure.everything} and polymer and rep sticks")

    def rename(self, structure, name):
        self.cmd.set_name(structure.name, name)

    def remove_waters_and_renumber(self, structure, offset):
        self.cmd.remove("solvent")
        self.cmd.alter(structure.everything, f"resv += {offset}")

    def is_shown(self, structure):
        return structure.name in self.cmd.get_names(enabled_only=1)

    def dashes(self, group):
        """The coordinates of each dash's ends."""
        if (name := f"deepacc_{group}") not in self.cmd.get_names():
            return np.empty((0, 2, 3))
        measures = self.cmd.get_session(name, partial=1)["names"][0][5][2][0]
        return np.reshape(measures[1], (-1, 2, 3))

    def save(self, path):
        self.cmd.save(str(path))

    def reopen(self, path):
        self.cmd.load(str(path))


class ChimeraxStage(Stage):
    session_suffix = ".cxs"

    def __init__(self):
        import chimerax_session

        self.library = chimerax_session
        self.session = chimerax_session.start(os.environ["CHIMERAX_TEST_HOME"])
        from deepacc_plugin.chimerax import plugin, viewer

        self.spell = viewer.spell
        super().__init__(plugin.plugin_for(self.session))

    def clear(self):
        self.session.reset()

    def load(self, path, name):
        self.library.open_structure(self.session, path).name = name

    def type(self, line):
        from chimerax.core.commands import run

        return run(self.session, line)

    def select(self, structure, chain, first, last):
        self.type(f"select {structure.spec(None)}/{chain}:{first}-{last}")

    def deselect(self):
        self.type("select clear")

    def move(self, structure, shift, residue=None):
        atoms = structure.model.atoms
        if residue:
            atoms = atoms[(atoms.residues.chain_ids == "A") & (atoms.residues.numbers == residue)]
        atoms.coords += shift

    def move_ligand(self, structure):
        atoms = structure.model.atoms
        atoms[atoms.residues.names == "478"].coords += (0, 0.5, 0)

    def superpose_elsewhere(self, structure):
        self.type(f"turn y 70 models {structure.spec(None)}")
        self.type(f"move x 30 models {structure.spec(None)}")

    def open_map(self, path):
        from chimerax.map import Volume
        from chimerax.map_data import open_file

        self.session.models.add([volume := Volume(self.session, open_file(str(path))[0])])
        return f"#{volume.id_string}"

    def move_map_with(self, name, structure):
        self.type(f"view position {name} sameAsModels {structure.spec(None)}")

    def has_drawing(self, group):
        return any(each.name == f"deepacc {group}" for each in self.session.models)

    def drawing_centre(self, group):
        model = next(each for each in self.session.models if each.name == f"deepacc {group}")
        if hasattr(model, "update_drawings"):
            model.update_drawings()
        return model.bounds().center()

    def sticks(self, structure):
        atoms = structure.model.atoms
        return int(atoms[atoms.residues.polymer_types > 0].displays.sum())

    def rename(self, structure, name):
        structure.model.name = name

    def remove_waters_and_renumber(self, structure, offset):
        self.type("delete solvent")
        for residue in structure.model.residues[::-1]:
            residue.number += offset

    def is_shown(self, structure):
        return structure.model.display

    def dashes(self, group):
        name = f"deepacc {group.replace('_', ' ')}"
        found = [each.pseudobonds for each in self.session.models if each.name == name]
        return np.stack([end.coords for end in found[0].atoms], 1) if found else np.empty((0, 2, 3))

    def save(self, path):
        with open(path, "wb") as file:
            self.session.save(file, version=3)

    def reopen(self, path):
        with open(path, "rb") as file:
            self.session.restore(file)


@cache
def _shared_stage():
    """One viewer, and so one worker of each kind, for all tests."""
    return ChimeraxStage() if IN_CHIMERAX else PymolStage()


@pytest.fixture
def stage(monkeypatch):
    return _shared_stage().begin(monkeypatch, "fake")


@pytest.fixture
def real_stage(monkeypatch):
    """With the shipped network in the worker."""
    return _shared_stage().begin(monkeypatch, "real")
