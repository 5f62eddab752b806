"""The book's sources and the README, before anything is built."""

import ast
import dis
import inspect
import pkgutil
import re

import nbformat
import pytest
from book.notebook_runner import NOTEBOOK_PATHS, ROOT, find_parameters_cells, get_inputs_path

import nlk
from book.extensions.nlk_book.api_page import ENTRY, list_members
from nlk import plot

BOOK = ROOT / "book"
API_PAGE = BOOK / "api.md"
PAGE_PATHS = [*NOTEBOOK_PATHS, *sorted(BOOK.glob("*.md"))]
TOC_NAMES = re.findall(r"book/(\w+)", (ROOT / "_toc.yml").read_text())

for_each_notebook = pytest.mark.parametrize("path", NOTEBOOK_PATHS, ids=lambda path: path.stem)
for_each_page = pytest.mark.parametrize("path", PAGE_PATHS, ids=lambda path: path.stem)


def read_cells(path, cell_type):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == cell_type]


def read_code(path):
    return "\n".join(cell.source for cell in read_cells(path, "code"))


def read_markdown(path):
    if path.suffix == ".md":
        return path.read_text("utf-8")
    return "\n".join(cell.source for cell in read_cells(path, "markdown"))


def find_assigned_names(source):
    nodes = list(ast.walk(ast.parse(source)))
    functions = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    assignments = [node for node in ast.parse(source).body if isinstance(node, ast.Assign)]
    return functions.union(*(find_global_names(node, {"STORE_NAME"}) for node in assignments))


@for_each_notebook
def test_notebook_is_stripped(path):
    executed = [
        cell.id for cell in read_cells(path, "code") if cell.outputs or cell.execution_count
    ]
    assert not executed, "run `nbstripout --keep-id book/*.ipynb`"


@for_each_notebook
def test_notebook_has_assertions_and_each_has_a_message(path):
    nodes = ast.walk(ast.parse(read_code(path)))
    assertions = [node for node in nodes if isinstance(node, ast.Assert)]
    assert assertions
    assert not [ast.unparse(node) for node in assertions if node.msg is None]


@for_each_notebook
def test_notebook_has_one_parameters_cell_that_defines_the_other_inputs(path):
    cells = find_parameters_cells(nbformat.read(path, 4))
    assert len(cells) == 1, "tag exactly one code cell `parameters`"
    other_inputs = find_assigned_names(get_inputs_path(path.stem).read_text("utf-8"))
    assert other_inputs & find_assigned_names(cells[0].source)


@for_each_notebook
def test_figures_and_equations_are_numbered_in_order(path):
    figure_numbers = re.findall(r'number="(\d+\.\d+)"', read_code(path))
    equation_numbers = re.findall(r"\\tag\{(\d+\.\d+)\}", read_markdown(path))
    for numbers in figure_numbers, equation_numbers:
        chapter = numbers[0].split(".")[0] if numbers else None
        assert numbers == [f"{chapter}.{index + 1}" for index in range(len(numbers))]


@for_each_page
def test_links_name_an_existing_page_and_heading(path):
    text = read_markdown(path) + (read_code(path) if path.suffix == ".ipynb" else "")
    for name, anchor in re.findall(r"\]\((\w+\.(?:md|ipynb))?(?:#([^)]+))?\)", text):
        target = BOOK / name if name else path
        assert target.exists(), f"{name} does not exist"
        headings = re.findall(r"^#+ (.+)", read_markdown(target), re.MULTILINE)
        anchors = ["", *(heading.replace(" ", "-") for heading in headings)]
        assert anchor in anchors, f"{target.name} has no heading with the anchor #{anchor}"


def find_global_names(node, operations):
    """Return the globals on which a statement, or a function in it, performs these operations."""
    code_objects = [compile(ast.unparse(node), "cell", "exec")]
    names = set()
    for code in code_objects:
        code_objects += filter(inspect.iscode, code.co_consts)
        names |= {step.argval for step in dis.get_instructions(code) if step.opname in operations}
    return names


def find_names_rebound_after_slider(source):
    """Return the globals that a slider's drawing function reads and that later code assigns."""
    statements = ast.parse(source).body
    functions = {}
    rebound_names = set()
    for index, statement in enumerate(statements):
        if isinstance(statement, ast.FunctionDef):
            functions[statement.name] = statement
        elif ast.unparse(statement).startswith("plot.slider("):
            read_names = set()
            pending = [statement.value.args[0]]
            for node in pending:
                new_names = find_global_names(node, {"LOAD_NAME", "LOAD_GLOBAL"}) - read_names
                read_names |= new_names
                pending += [functions[name] for name in new_names & functions.keys()]
            for later in statements[index + 1 :]:
                stored_names = find_global_names(later, {"STORE_NAME", "STORE_GLOBAL"})
                rebound_names |= read_names & stored_names
    return rebound_names


@for_each_notebook
def test_no_cell_rebinds_a_name_that_an_earlier_slider_reads(path):
    """A live slider draws after the whole notebook has run."""
    assert not find_names_rebound_after_slider(read_code(path))


def test_name_rebound_after_a_slider_is_detected():
    source = "def curve(): return x\nplot.slider(lambda a: a * curve(), y)\nfor x, y, a in z: pass"
    assert find_names_rebound_after_slider(source) == {"x"}


def test_toc_lists_every_page():
    assert set(TOC_NAMES) == {path.stem for path in PAGE_PATHS}


def test_chapter_numbers_match_the_toc():
    chapter_names = TOC_NAMES[1 : TOC_NAMES.index("glossary")]
    for chapter, name in enumerate(chapter_names, start=1):
        assert f'number="{chapter}.1"' in read_code(BOOK / f"{name}.ipynb"), name


@for_each_page
def test_page_has_no_directive_that_jupyterlab_shows_raw(path):
    assert not re.findall(r"^(?:```\{|:::).*", read_markdown(path), re.MULTILINE)


def read_api_entries():
    """Return the mapping from each name on the API page to its listed members."""
    return {entry["name"]: list_members(entry) for entry in ENTRY.finditer(read_markdown(API_PAGE))}


def test_api_page_lists_every_public_name():
    expected = {
        f"{package.__name__}.{name}"
        for package in (nlk, plot)
        for name in package.__all__
        if callable(getattr(package, name))
    }
    for module in nlk.paper, nlk.measures:
        expected |= {
            f"{module.__name__}.{name}"
            for name, function in inspect.getmembers(module, inspect.isfunction)
            if function.__module__ == module.__name__ and not name.startswith("_")
        }
    assert not expected - read_api_entries().keys()


@pytest.mark.parametrize(("name", "members"), read_api_entries().items(), ids=read_api_entries())
def test_api_entry_exists_and_is_documented(name, members):
    value = pkgutil.resolve_name(name)
    assert value.__doc__
    assert all(getattr(value, member).__doc__ for member in members)


def test_readme_examples_learn_kernels(tmp_path, monkeypatch):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for example in re.findall(r"```python\n(.*?)```", readme, re.DOTALL):
        exec(example, namespace)
    kernel_types = nlk.Kernel, nlk.TensorKernel
    kernels = [value for value in namespace.values() if isinstance(value, kernel_types)]
    assert kernels
    assert all(kernel.report.error <= kernel.report.tolerance for kernel in kernels)
