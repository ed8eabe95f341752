"""The manual's commands parse and run, its Python runs, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import deepacc_core
from deepacc_core.cli import build_parser
from deepacc_core.executor import InProcess
from deepacc_core.structure import read_atoms, write_atoms

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
QUICK_COMMANDS = ("predict", "export", "compare", "rank", "validate")
# These name data that cannot be made up here. Such commands are only parsed.
NEEDS_DATA = ("--distogram", "--map", "--model", "--ranker", "--scheduler", "--extras")
# ChimeraX's own commands also begin with `deepacc`.
IN_CHIMERAX = re.compile(r"#\d|\bsel\b|^deepacc (color|next|previous|map|panel|keep|discard)\b")


def shell_commands(page):
    text = page.read_text("utf-8").replace("\\\n", " ")
    lines = [line for _, block in FENCED.findall(text) for line in block.splitlines()]
    lines += [line for line in FENCED.sub("", text).splitlines() if line.startswith("    ")]
    for line in lines:
        line = line.strip().removeprefix("$ ").removeprefix(".venv/bin/")
        if line.startswith("deepacc ") and not IN_CHIMERAX.search(line):
            # Brackets mark what is optional, and a wide gap starts a description.
            command = re.split(r"\s{3,}(?!\s*-)| [|>&]", re.sub(r"[\[\]]", "", line))[0]
            yield shlex.split(command, comments=True)[1:]


COMMANDS = sorted({tuple(words) for page in PAGES for words in shell_commands(page)})
RUNNABLE = [
    words for words in COMMANDS if words[0] in QUICK_COMMANDS and not set(words) & set(NEEDS_DATA)
]
SNIPPETS = {
    page.name: code
    for page in PAGES
    for code in [
        "\n".join(b for kind, b in FENCED.findall(page.read_text("utf-8")) if kind == "python")
    ]
    if code and not re.search(r"\b(pymol|chimerax)\b", code)
}


@pytest.fixture
def supply(example_path, fake_predictor, tmp_path, monkeypatch):
    """Gives a function that makes a file or folder of any name, from 50 residues of the example."""
    monkeypatch.chdir(tmp_path)
    atoms = read_atoms(example_path)
    atoms = atoms.take((np.array(atoms.chain) == "A") & (np.array(atoms.number) <= 50))
    protein = deepacc_core.atoms.build_protein("model", atoms)

    def make(name):
        path = Path(name.replace("*", "a"))
        if path.suffix == ".npz":
            deepacc_core.predict(protein).save(path)
        elif path.suffix in (".fasta", ".fa"):
            path.write_text(f">target\n{protein.sequence}\n")
        elif path.suffix:
            write_atoms(atoms, path)
        else:
            for number in range(3):
                write_atoms(atoms.take(np.array(atoms.number) > number), path / f"m{number}.pdb")

    return make


def test_the_pages_hold_examples():
    assert {words[0] for words in RUNNABLE} == set(QUICK_COMMANDS) and "python.md" in SNIPPETS


def test_every_command_parses():
    parser = build_parser()
    for words in COMMANDS:
        try:
            parser.parse_args(["1" if word == "N" else word for word in words])
        except SystemExit as stop:
            assert not stop.code, f"deepacc {' '.join(words)}"


@pytest.mark.parametrize("words", RUNNABLE, ids=" ".join)
def test_a_quick_command_runs(words, supply, run_cli):
    outputs = {"output", "csv", "casp", "residues", "cache"}
    for option, value in vars(build_parser(words[0]).parse_args(words)).items():
        for each in value if isinstance(value, list) else [value]:
            if option not in outputs and (isinstance(each, Path) or str(each).endswith(".fasta")):
                supply(str(each))
    status, _, errors = run_cli(*words)
    assert status == 0, errors


@pytest.mark.parametrize("page", SNIPPETS)
def test_a_pages_python_runs(page, supply, monkeypatch):
    code = SNIPPETS[page]
    for name in {"models", *re.findall(r'"([\w/]+\.(?:pdb|cif|fasta))"', code)}:
        supply(name)
    # Other processes would load the real network.
    monkeypatch.setattr("deepacc_core.executor.open_executor", lambda *_, **__: InProcess())
    if "refine(" in code:
        pytest.importorskip("tmol")
        code = re.sub(r'effort="\w+"', 'effort="quick"', code)
    exec(compile(code, page, "exec"), {"deepacc_core": deepacc_core})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_page_and_heading(page):
    text = FENCED.sub("", page.read_text("utf-8"))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in slugs, f"{name}#{anchor}"
