"""What a user of a viewer waits for, in CPU time of PyMOL and its worker together. Linux only.

    python benchmarks/viewer.py [LARGE_STRUCTURE] [--no-refinement]

The large structure is by default 15 copies of the example, side by side: 2,970 residues.
"""

import argparse
import os
import resource
import shutil
import string
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from pymol import cmd

from deepacc_core import EXAMPLE
from deepacc_plugin.pymol.plugin import activate
from deepacc_plugin.tasks import WorkerJob

PLUGIN = activate()
CONTROLLER, WORKSPACE = PLUGIN.controller, PLUGIN.controller.workspace
REPEATS = 3


def cpu_seconds() -> float:
    ticks = 0
    if pid := CONTROLLER.runner.worker.pid:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        ticks = sum(map(int, fields[11:15]))
    return time.process_time() + ticks / os.sysconf("SC_CLK_TCK")


def timed(action, *arguments, **keywords) -> float:
    start = cpu_seconds()
    action(*arguments, **keywords)
    return cpu_seconds() - start


def load_copies(name: str) -> None:
    letters = iter(string.ascii_letters)
    for place in np.ndindex(1, 3, 5):
        cmd.load(str(EXAMPLE), "copy")
        cmd.remove("copy and not polymer")
        cmd.alter(
            "copy", "chain = new[chain]", space={"new": dict(zip("AB", letters, strict=False))}
        )
        cmd.translate(np.multiply(place, [0, 42, 55]).tolist(), "copy", camera=0)
        cmd.copy_to(name, "copy", rename="ID", quiet=1)
        cmd.delete("copy")
    cmd.alter(name, "rank = ID = index")
    cmd.set_symmetry(name, 1, 1, 1, 90, 90, 90, "P 1")


def nudge_and_wait(name: str, index: int) -> None:
    """Move one residue, and do what the window's clock would until the colours have followed."""
    earlier = WORKSPACE.analysis
    residue = earlier.reading.residues[index]
    where = f"{name} and chain {residue.chain} and resi {residue.number}"
    cmd.translate([0, 1, 0], where, camera=0)
    while WORKSPACE.analysis is earlier:
        PLUGIN.upkeep.look()
        CONTROLLER.runner.poll(0.04)
        time.sleep(0.04 * (not CONTROLLER.runner.busy))


def first_colouring() -> None:
    with tempfile.TemporaryDirectory() as folder:
        cmd.load(str(EXAMPLE), "small")
        cmd.remove("small and chain B and resi 72-99")
        cmd.save(path := f"{folder}/small.pdb", "small")
        report("first colouring of 170 residues, cold", ours := timed(cmd.deepacc_color, "small"))
        if voromqa := shutil.which("voronota-voromqa"):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run([voromqa, "-i", path], check=True, capture_output=True)
            theirs = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
            report("voronota-voromqa on the same", theirs, ours / theirs)
    report("its maps", timed(lambda: WORKSPACE.analysis.prediction.draw_maps()))


def large_structure(path: str | None) -> None:
    cmd.load(path, "large") if path else load_copies("large")
    whole = timed(cmd.deepacc_color, "large")
    count = len(WORKSPACE.analysis.lddt)
    report(f"colouring {count:,} residues", whole)
    places = np.linspace(0, count, REPEATS + 2)[1:-1].astype(int)
    edit = np.median([timed(nudge_and_wait, "large", index) for index in places])
    report("colours after an edit to them", edit, edit / whole)
    followed = WORKSPACE.analysis.lddt
    cmd.copy("afresh", "large")
    difference = np.abs(cmd.deepacc_color("afresh")["afresh"].lddt - followed).max()
    print(f"| largest difference from a whole prediction | | {difference:.4f} |")
    report("their maps", timed(lambda: WORKSPACE.analysis.prediction.draw_maps()))


def refinement() -> None:
    def warm_up():
        yield WorkerJob("warm_up", {})

    def wait_until_idle():
        CONTROLLER.volunteer(warm_up())
        before = -1.0
        while (now := cpu_seconds()) - before > 0.03:
            CONTROLLER.runner.poll()
            before = now
            time.sleep(3)

    report("warming refinement up, in the background", timed(wait_until_idle))
    cmd.load(str(EXAMPLE), "loop")
    cmd.deepacc_color("loop")
    first, later = (timed(cmd.deepacc_refine, "loop and chain A and resi 35-43") for _ in range(2))
    report("a later refinement of 9 residues", later)
    report("the first one", first, first / later)


def report(what: str, seconds: float, ratio: float | None = None) -> None:
    print(f"| {what} | {seconds:.2f} | {'' if ratio is None else f'{ratio:.2f}'} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("large", nargs="?")
    parser.add_argument("--no-refinement", action="store_true")
    args = parser.parse_args()
    PLUGIN.viewer.inform = lambda text: None
    cmd.feedback("disable", "all", "everything")
    print("| step | CPU seconds | ratio |\n| --- | --- | --- |")
    first_colouring()
    large_structure(args.large)
    if not args.no_refinement:
        refinement()
