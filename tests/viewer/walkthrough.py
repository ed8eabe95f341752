"""The manual's walk through PyMOL's real window, with a real pointer, checked at every step.

    python tests/viewer/walkthrough.py docs/images

makes the screenshots of the README and the manual.
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from pathlib import Path

import numpy as np
from inputs import LINES, write_map
from user import User, place_on_screen

from deepacc_core import EXAMPLE, read_protein
from deepacc_core.amino_acids import CA, O
from deepacc_plugin.palettes import PALETTES

LOOP = range(35, 44)  # of chain A: the flap's elbow, on the surface and far from chain B
IN_LOOP = slice(LOOP[0] - 1, LOOP[-1])
FLIPPED = 37  # of chain A: the peptide after this residue


def run(folder, scale=1):
    """Walk on a virtual screen. Gives the finished process."""
    from virtual_screen import virtual_screen

    with tempfile.TemporaryDirectory() as home, virtual_screen(home, scale) as environment:
        command = [sys.executable, __file__, Path(folder).resolve(), "inside"]
        return subprocess.run(
            command, env=environment, cwd=home, capture_output=True, text=True, timeout=1800
        )


def right_click_to_colour(user):
    """Gives the colours from before."""
    viewport, before = user.window.pymolwidget, user.colours("1hpv")
    x, y = user.ask(lambda: place_on_screen(user, "1hpv and chain A and resi 39 and name CA"))
    user.move(viewport, x, y)
    time.sleep(0.3)
    user.xdotool("click", 3)
    time.sleep(0.5)  # PyMOL waits to see whether it is a double click
    # The menu opens 20 screen pixels above the pointer, and its first entry lies under its title.
    user.move(viewport, x + 30, y - 20 / viewport.fb_scale + 31)
    user.photograph("right-click")
    user.xdotool("click", 1)
    user.wait_for(lambda: user.controller.runner.busy or user.workspace.analysis, 10)
    user.wait_for(lambda: user.workspace.analysis)
    user.wait_for(user.plugin.legend.isVisible)
    expected = PALETTES["safe"].rgb(user.workspace.analysis.lddt)
    assert np.array_equal(np.array(user.colours("1hpv and name CA")) & 0xFFFFFF, expected)
    assert not set(user.colours("1hpv and name CA")) & set(before)
    return before


def inspect_a_pair(user):
    from deepacc_plugin.state.pairs import measure_pair

    user.wait_for_map()
    assert user.window.frameGeometry().bottom() <= 900
    assert user.panel.canvas.drawing.map_axes[0].bbox.width > 340 * user.window.pymolwidget.fb_scale
    user.type("deepacc_map show=stretched")
    user.move_on_map(99 + 49, 49)
    readout = user.panel.map.readout
    assert readout.text.text().startswith("Ile A:50 – Ile B:50\n")
    expected = measure_pair(user.workspace.analysis, 49, 99 + 49).histogram
    assert np.allclose(readout.histogram.probabilities, expected)
    user.photograph("colour")
    user.xdotool("click", 1)
    user.wait_for(lambda: "deepacc_pair" in user.cmd.get_names())
    user.type("deepacc_worst count=0; deepacc_map show=error")


def pull_a_loop_out_of_place(user):
    def pull():
        loop = f"1hpv and chain A and resi {LOOP[0]}-{LOOP[-1]}"
        outward = np.subtract(*map(user.cmd.centerofmass, (loop, "1hpv and chain A")))
        for number in LOOP:
            reach = 6 * np.sin(np.pi * (number - LOOP[0] + 1) / (len(LOOP) + 1)) ** 2
            shift = reach * outward / np.linalg.norm(outward)
            user.cmd.translate(shift.tolist(), f"1hpv and chain A and resi {number}", camera=0)

    sound, colours = user.workspace.analysis, user.colours("1hpv")
    user.ask(pull)
    user.ask(lambda: user.cmd.zoom("name CA", 0, complete=1))
    user.wait_for(lambda: user.workspace.analysis is not sound)
    assert user.workspace.analysis.lddt[IN_LOOP].mean() < sound.lddt[IN_LOOP].mean() - 0.1
    assert user.colours("1hpv") != colours
    user.wait_for_map()


def drag_on_the_map(user):
    user.move_on_map(20, 20)
    for _ in range(3):
        user.xdotool("click", 4)
    assert user.panel.canvas.drawing.window[2] < 100
    user.type("deepacc_worst count=6")
    user.wait_for(lambda: user.workspace.notice)
    assert {"deepacc_too_far", "deepacc_too_close"} & {*user.ask(user.cmd.get_names)}
    user.move_on_map(LOOP[4] - 1, 76)
    user.photograph("edited")
    user.type("deepacc_worst count=0")
    user.move_on_map(LOOP[0] - 1, LOOP[0] - 1)
    user.xdotool("mousedown", 1)
    user.move_on_map(LOOP[-1] - 1, LOOP[-1] - 1)
    user.xdotool("mouseup", 1)
    user.wait_for(lambda: user.panel.selected.any())
    atoms = user.ask(lambda: user.cmd.get_model("sele and name CA").atom)
    assert [(atom.chain, atom.resi_number) for atom in atoms] == [("A", n) for n in LOOP]


def refine(user):
    """Press Refine, and give the model that it recommends."""
    user.press("Refine")
    user.wait_for(lambda: user.controller.runner.progress)
    user.wait_for(lambda: user.workspace.proposal or user.workspace.notice, 900)
    user.wait_for_worker()
    proposal = user.workspace.proposal
    assert proposal and proposal.refined, proposal.summary if proposal else user.workspace.notice
    return user.workspace.analysis


def refine_the_selection(user):
    def coordinates(selection):
        return np.array(user.ask(lambda: user.cmd.get_model(selection).get_coord_list()))

    start, before = coordinates("1hpv"), user.workspace.analysis
    after = refine(user)
    user.wait_for_map()
    user.ask(user.cmd.deselect)
    user.photograph("refine")
    crystal = read_protein(EXAMPLE).chains[0].xyz[IN_LOOP, CA]
    was, now = (np.linalg.norm(each.reading.xyz[IN_LOOP, CA] - crystal) for each in (before, after))
    assert now < was and after.lddt[IN_LOOP].mean() > before.lddt[IN_LOOP].mean() + 0.1
    assert np.array_equal(coordinates("1hpv"), start)
    rest = f"name CA and not (chain A and resi {LOOP[0] - 2}-{LOOP[-1] + 2})"
    fixed = [coordinates(f"{name} and {rest}") for name in ("1hpv", "1hpv_refined")]
    assert np.allclose(*fixed, atol=1e-3)
    assert user.ask(lambda: user.cmd.count_atoms("1hpv_refined and organic")) == 35
    for button, shown in (("The model before", "1hpv"), ("The next model", "1hpv_refined")):
        user.press(button)
        user.wait_for_worker()
        objects = user.ask(lambda: {*user.cmd.get_names(enabled_only=1)})
        assert objects & {"1hpv", "1hpv_refined"} == {shown}
    user.press("Keep")
    user.wait_for(lambda: "deepacc_start" not in user.cmd.get_names())


def rank_and_compare(user):
    user.ask(lambda: user.cmd.load(str(EXAMPLE), "crystal", zoom=0))
    user.ask(lambda: user.cmd.deselect() or user.cmd.disable("crystal"))
    user.ask(lambda: user.window.lineedit.setText("deepacc_rank") or user.window.doPrompt())
    assert user.controller.runner.busy, "a typed command must give the prompt back at once"
    user.wait_for(lambda: user.workspace.ranking, 600)
    table = user.panel.pages["ranking"].table
    names = user.ask(lambda: [table.topLevelItem(row).text(1) for row in range(3)])
    assert names[-1] == "1hpv", f"the damaged model must rank last: {names}"
    user.click_in(table.viewport(), lambda: table.visualItemRect(table.topLevelItem(2)))
    user.wait_for(lambda: "1hpv_refined" not in user.cmd.get_names(enabled_only=1))
    user.wait_for_worker()
    user.photograph("ranking")
    user.type("deepacc_compare 1hpv, crystal")
    user.wait_for(lambda: user.workspace.analysis.truth)
    user.wait_for_map()
    user.press("Fit")
    user.move_on_map(LOOP[4] - 1, 76)
    user.photograph("compare")
    user.type("deepacc_show 1hpv_refined")
    user.wait_for(lambda: user.workspace.current.name == "1hpv_refined")
    user.wait_for_map()


def save_and_reopen(user, colours):
    lddt = user.workspace.analysis.lddt
    user.type("save refined.pse")
    user.type("delete all")
    user.wait_for(lambda: not user.workspace.analyses)
    user.type("load refined.pse")
    user.wait_for(lambda: user.panel.canvas.drawing)
    assert user.ask(lambda: user.workspace.current.name) == "1hpv_refined"
    assert np.array_equal(user.workspace.analysis.lddt, lddt)
    assert not user.workspace.analysis.stale and user.workspace.analysis.has_maps
    user.type("deepacc_restore 1hpv")
    assert user.colours("1hpv") == colours


def write_with_flipped_peptide(path):
    """The example, with one peptide turned half way round the line between its two Cα atoms."""

    def atom(line):
        return line.startswith("ATOM") and (line[21], int(line[22:26]), line[12:16].strip())

    xyz = {atom(line): np.array(line[30:54].split(), float) for line in LINES if atom(line)}
    first, axis = xyz["A", FLIPPED, "CA"], xyz["A", FLIPPED + 1, "CA"] - xyz["A", FLIPPED, "CA"]
    with path.open("w") as file:
        for line in LINES:
            if atom(line) in {("A", FLIPPED, "C"), ("A", FLIPPED, "O"), ("A", FLIPPED + 1, "N")}:
                offset = xyz[atom(line)] - first
                turned = first + 2 * axis * (offset @ axis) / (axis @ axis) - offset
                line = line[:30] + "".join(f"{value:8.3f}" for value in turned) + line[54:]
            file.write(line + "\n")


def mend_the_worst_finding(user):
    write_with_flipped_peptide(Path("model.pdb"))
    write_map(Path("density.ccp4"))
    user.type("delete all; load model.pdb, mine; load density.ccp4; hide everything, solvent")
    user.wait_for(lambda: user.panel.structures.currentText() == "mine", 10)
    assert user.panel.canvas.drawing is None, "the deleted structure's map is still shown"
    user.press("Colour")
    user.wait_for_map()  # the progress bar has gone, and moves the tabs no more
    page = user.open_tab("findings")
    user.wait_for(lambda: page.maps.findText("density") == 1)
    user.click_in(page.maps, page.maps.rect)
    user.xdotool("key", "Down", "Return")
    user.wait_for(lambda: user.workspace.analysis and user.workspace.analysis.validation)
    user.press("Next")
    user.wait_for(lambda: "deepacc_density" in user.cmd.get_names())
    before = user.workspace.analysis
    assert FLIPPED - 1 in before.validation.findings[0].residues
    user.photograph("finding")
    after = refine(user)
    user.wait_for(lambda: after.validation)
    user.photograph("mended")
    user.press("Keep")
    peptide = slice(FLIPPED - 1, FLIPPED + 1)
    was, now = (each.validation.backbone_fit[peptide].mean() for each in (before, after))
    truth = read_protein(EXAMPLE).xyz[FLIPPED - 1, O]
    assert now > was and np.linalg.norm(after.reading.xyz[FLIPPED - 1, O] - truth) < 1


def walk(user):
    status = 1
    try:
        colours = right_click_to_colour(user)
        inspect_a_pair(user)
        pull_a_loop_out_of_place(user)
        drag_on_the_map(user)
        refine_the_selection(user)
        rank_and_compare(user)
        save_and_reopen(user, colours)
        mend_the_worst_finding(user)
        log = user.ask(user.window.browser.toPlainText)
        assert "PyMOL>deepacc_refine 1hpv and chain A and resi 35-43, effort=quick" in log
        assert "Traceback" not in log
        status = 0
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
        print(user.window.browser.toPlainText(), file=sys.__stderr__, flush=True)
        user.photograph("failure")
    finally:
        os._exit(status)


def inside(folder):
    import pymol

    from deepacc_plugin.pymol import launch, view

    def start():
        view.open_in_window(launch.opening_of(EXAMPLE))
        pymol.cmd.turn("x", 180)
        threading.Thread(target=walk, args=[User(folder)], daemon=True).start()

    pymol.cmd.start_walk = start
    pymol.launch(["pymol", "-q", "-d", "_ cmd.start_walk()"])


if __name__ == "__main__":
    if sys.argv[2:]:
        inside(sys.argv[1])
    else:
        finished = run(sys.argv[1], scale=2)
        sys.exit(finished.returncode and finished.stderr)
