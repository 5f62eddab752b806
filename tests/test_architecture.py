"""The package's import graph: ordered parts, and no cycle."""

import ast
import graphlib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PARTS = ["media", "experiments", "solvers", "estimation", "learning", "io", "plot"]


def get_module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts)


def read_import_graph():
    """Return the names that each module imports, lazily and inside functions too."""
    graph = {}
    for path in (ROOT / "nlk").rglob("[!_]*.py"):
        names = graph[get_module_name(path)] = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
            elif isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
    return graph


def get_rank(module):
    """Return the index of the module's part; modules outside the parts have none."""
    names = module.split(".")
    return PARTS.index(names[1]) if names[0] == "nlk" and set(names[1:2]) & set(PARTS) else None


def test_there_is_no_import_cycle():
    graph = read_import_graph()
    assert set(graph) <= set(graphlib.TopologicalSorter(graph).static_order())


def test_a_part_imports_only_from_those_before_it():
    for module, imports in read_import_graph().items():
        if (rank := get_rank(module)) is not None:
            assert [name for name in imports if (get_rank(name) or 0) > rank] == [], module


def test_only_the_plots_import_the_plotting_libraries():
    for module, imports in read_import_graph().items():
        libraries = {name.split(".")[0] for name in imports}
        assert module.startswith("nlk.plot.") or not libraries & {"matplotlib", "ipywidgets"}
