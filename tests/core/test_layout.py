"""The package's design, read from its import statements. Imports inside functions count."""

import ast
from collections import Counter, defaultdict
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = {"deepacc_core": "deepacc_core", "plugin": "deepacc_plugin"}


@pytest.fixture(scope="module")
def modules():
    """Each module's package and syntax tree."""
    found = {}
    for folder, top in PACKAGES.items():
        for path in (ROOT / folder).rglob("*.py"):
            package = ".".join([top, *path.relative_to(ROOT / folder).parts[:-1]])
            name = package if path.stem == "__init__" else f"{package}.{path.stem}"
            found[name] = package, ast.parse(path.read_text("utf-8"))
    return found


def running_nodes(tree):
    """All nodes but those that only a type checker sees."""
    for node in ast.iter_child_nodes(tree):
        if not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            yield node
            yield from running_nodes(node)


@pytest.fixture(scope="module")
def imports(modules):
    graph = {name: set() for name in modules}
    for name, (package, tree) in modules.items():
        for node in running_nodes(tree):
            if isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                inner = (f"{base}.{alias.name}" for alias in node.names)
                graph[name] |= {each if each in modules else base for each in inner}
            elif isinstance(node, ast.Import):
                graph[name] |= {alias.name for alias in node.names}
    return {name: (targets & modules.keys()) - {name} for name, targets in graph.items()}


@pytest.fixture(scope="module")
def package_imports(imports):
    graph = defaultdict(set)
    for name, targets in imports.items():
        own, *others = (".".join(each.split(".")[:2]) for each in (name, *targets))
        graph[own] |= set(others) - {own}
    return graph


def cycle_in(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def test_no_modules_import_each_other(imports):
    assert cycle_in(imports) is None


def test_no_packages_of_the_core_import_each_other(package_imports):
    core = {name: each for name, each in package_imports.items() if name.startswith("deepacc_core")}
    assert cycle_in(core) is None


@pytest.mark.parametrize(
    ("package", "barred"),
    [
        ("ranking", {"training", "refinement"}),
        ("molecule", {"prediction", "structure", "network"}),
        ("prediction", {"structure", "network"}),
    ],
)
def test_data_flows_one_way(package_imports, package, barred):
    reached, waiting = set(), [f"deepacc_core.{package}"]
    while waiting:
        fresh = package_imports.get(waiting.pop(), set()) - reached
        reached |= fresh
        waiting += fresh
    assert not reached & {f"deepacc_core.{name}" for name in barred}


def test_few_modules_are_loose():
    assert len(list((ROOT / "deepacc_core").glob("[!_]*.py"))) <= 6


def test_no_class_name_is_used_twice(modules):
    names = Counter(
        node.name
        for _, tree in modules.values()
        for node in tree.body
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_numba_is_called_in_one_place(modules):
    callers = [
        name
        for name, (_, tree) in modules.items()
        if any(getattr(node, "attr", getattr(node, "id", "")) == "njit" for node in ast.walk(tree))
    ]
    assert callers == ["deepacc_core.support.compiling"]
