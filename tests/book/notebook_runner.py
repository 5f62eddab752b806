"""Execute one notebook in a temporary copy of the book, and print its text output.

python tests/book/notebook_runner.py dns                    # with the published inputs
python tests/book/notebook_runner.py dns --other-inputs     # with tests/book/inputs/dns.py
python tests/book/notebook_runner.py dns --set "E = 0.5"    # with any assignments
python tests/book/notebook_runner.py dns --figures build/figures    # also save PNG files
"""

import argparse
import base64
import io
import shutil
import tempfile
import time
from pathlib import Path

import nbformat
from bs4 import BeautifulSoup
from nbclient import NotebookClient
from PIL import Image

ROOT = Path(__file__).parents[2]
NOTEBOOK_PATHS = sorted((ROOT / "book").glob("*.ipynb"))
CELL_TIMEOUT_SECONDS = 300  # as in _config.yml


def get_inputs_path(name):
    return Path(__file__).parent / "inputs" / f"{name}.py"


def find_parameters_cells(notebook):
    return [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]


def execute_notebook(name, assignments=""):
    """Return book/<name>.ipynb, executed with `assignments` appended to its `parameters` cell."""
    notebook = nbformat.read(ROOT / "book" / f"{name}.ipynb", as_version=4)
    if assignments:
        (cell,) = find_parameters_cells(notebook)
        cell.source += "\n" + assignments
    with tempfile.TemporaryDirectory() as directory:
        for part in "book", "benchmarks":
            shutil.copytree(ROOT / part, Path(directory, part))
        resources = {"metadata": {"path": Path(directory, "book")}}
        client = NotebookClient(notebook, timeout=CELL_TIMEOUT_SECONDS, resources=resources)
        return client.execute()


def list_outputs(notebook):
    return [*cell.get("outputs", []) for cell in notebook.cells]


def get_stderr(notebook):
    return "".join(item.text for item in list_outputs(notebook) if item.get("name") == "stderr")


def save_frames(figure_element, path_stem):
    """Save a figure as PNG; for a slider, save the first, the initial and the last frame."""
    frames = figure_element.find_all("img")
    for index, frame in enumerate(frames):
        if index in (0, len(frames) - 1) or not frame.has_attr("hidden"):
            path = Path(f"{path_stem}-frame{index}.png" if len(frames) > 1 else f"{path_stem}.png")
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.open(io.BytesIO(base64.b64decode(frame["src"].partition(",")[2]))).save(path)
            print(path)


def print_outputs(notebook, path_stem=None):
    """Print computed text and captions, and save the figures if `path_stem` is given."""
    figure_count = 0
    for output in list_outputs(notebook):
        data = output.get("data", {})
        if figure_element := BeautifulSoup(data.get("text/html", ""), "html.parser").figure:
            figure_count += 1
            print(figure_element.figcaption.text)
            if path_stem:
                save_frames(figure_element, f"{path_stem}-{figure_count}")
        else:
            print(data.get("text/markdown") or data.get("text/plain") or output.get("text"))
        print()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("name", choices=[path.stem for path in NOTEBOOK_PATHS])
    parser.add_argument("--other-inputs", action="store_true")
    parser.add_argument("--set", default="", metavar="ASSIGNMENTS")
    parser.add_argument("--figures", type=Path, metavar="DIRECTORY")
    arguments = parser.parse_args()

    assignments = arguments.set
    if arguments.other_inputs:
        assignments = f"{get_inputs_path(arguments.name).read_text('utf-8')}\n{assignments}"
    start_time = time.perf_counter()
    notebook = execute_notebook(arguments.name, assignments)
    print_outputs(notebook, arguments.figures and arguments.figures / arguments.name)
    print(f"Executed in {time.perf_counter() - start_time:.0f} s")
    if stderr := get_stderr(notebook):
        raise SystemExit(f"Output on stderr fails the book's build:\n{stderr}")


if __name__ == "__main__":
    main()
