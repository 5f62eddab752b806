"""Each notebook runs to the end with the assignments of tests/book/inputs/<notebook>.py."""

import pytest
from book.notebook_runner import NOTEBOOK_PATHS, execute_notebook, get_inputs_path, get_stderr


@pytest.mark.parametrize("name", [path.stem for path in NOTEBOOK_PATHS])
def test_notebook_runs_with_other_inputs(name):
    notebook = execute_notebook(name, get_inputs_path(name).read_text("utf-8"))
    assert not get_stderr(notebook)
