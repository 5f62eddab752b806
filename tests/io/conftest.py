import pytest


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes a text exactly as given, and returns its path."""

    def write_text(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write_text
