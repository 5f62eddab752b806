"""Text files and workbooks as streams of lines, within a size limit."""

import csv
import datetime
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from nlk.atomic_file import FilePath

type LineSource = Callable[[], Iterator[list[str]]]  # each call starts at the first line

MAX_TEXT_BYTES = 50_000_000
MAX_WORKBOOK_BYTES = 100_000_000  # unpacked
CHUNK_SIZE = 1 << 16  # characters: small beside a large table, large beside a call's overhead
_QUOTED_CELL = re.compile(r'(?<![^,;\t\n])"(?:[^"]|"")*+"(?![^,;\t\n])')


def import_optional_dependency(name: str) -> Any:
    """Return the module `name` of the `files` extra."""
    try:
        return import_module(name)
    except ImportError as error:
        raise ImportError(f"reading needs {name}: install nlk with its `files` extra") from error


def is_workbook(path: FilePath) -> bool:
    """Return whether the extension of `path` is a spreadsheet's."""
    return Path(path).suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods")


def check_file_size(path: Path, byte_count: int, limit: float, remedy: str) -> None:
    """Raise if `byte_count` exceeds `limit`."""
    if byte_count > limit:
        size = f"{byte_count / 1e6:.0f} MB, over the limit of {limit / 1e6:g} MB"
        raise ValueError(f"{path} holds {size}; {remedy}")


def open_text(path: Path, max_bytes: float = MAX_TEXT_BYTES) -> io.TextIOWrapper:
    """Open `path` in the encoding of its first chunk."""
    check_file_size(path, path.stat().st_size, max_bytes, "split it, or load it with NumPy")
    with path.open("rb") as file:
        start = file.read(CHUNK_SIZE) + file.readline(CHUNK_SIZE)
    start += b"\0" * (2 - len(start) % 2)  # a whole number of UTF-16 code units, and never empty
    decoded = import_optional_dependency("bs4").UnicodeDammit(
        start, user_encodings=["utf-8", "cp1252"]
    )
    return path.open(encoding=decoded.original_encoding, errors="replace")


def find_line_sources(path: Path, sheet: str | None, max_bytes: float) -> dict[str, LineSource]:
    """Return the lines of a text file, or of each sheet, under the name that messages use."""
    if not is_workbook(path):
        return {str(path): partial(_read_chunks, partial(open_text, path, max_bytes))}
    texts = _read_sheets(path)
    if sheet is not None and sheet not in texts:
        raise ValueError(f"sheet must be one of {list(texts)} in {path}, got {sheet!r}")
    return {
        f"{path}, sheet {name!r}": partial(_read_chunks, partial(io.StringIO, text))
        for name, text in texts.items()
        if sheet in (None, name)
    }


def _read_chunks(open_file: Callable[[], io.TextIOBase]) -> Iterator[list[str]]:
    """Yield lists of rows; a line break within a quoted cell becomes a space."""
    with open_file() as file:
        while text := (file.read(CHUNK_SIZE) + file.readline()).removeprefix("\ufeff"):
            if '"' in text:
                text = _QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", " "), text)
            yield text.replace("\xa0", " ").removesuffix("\n").split("\n")


def _read_sheets(path: Path) -> dict[str, str]:
    """Return each sheet as tab-separated text, so that one parser serves both kinds of file."""
    load = partial(import_optional_dependency("openpyxl").load_workbook, read_only=True)
    with path.open("rb") as file:
        try:
            byte_count = sum(item.file_size for item in zipfile.ZipFile(file).infolist())
            if byte_count <= MAX_WORKBOOK_BYTES:
                pairs = zip(load(file, data_only=True).worksheets, load(file).worksheets)
                texts = {values.title: _format_sheet(values, source) for values, source in pairs}
        except Exception as error:  # openpyxl raises errors of many types
            message = f"{path} is not a whole xlsx workbook ({error}); save it as xlsx or CSV"
            raise ValueError(message) from None
    check_file_size(path, byte_count, MAX_WORKBOOK_BYTES, "save it as CSV")
    return texts


def _format_sheet(values: Any, formulas: Any) -> str:
    """Return a sheet's cached `values` as text, with `formulas` where none was cached."""
    values.reset_dimensions()  # some programs record wrong ones
    formulas.reset_dimensions()
    formula_rows = enumerate(formulas.values)  # parsed only as far as the last empty cell
    text = io.StringIO()
    writer = csv.writer(text, "excel-tab", lineterminator="\n")
    for row_index, row in enumerate(values.rows):
        cells = [_format_cell(cell) for cell in row]
        if "" in cells:
            source = next(source for index, source in formula_rows if index == row_index)
            for index, cell in enumerate(row):
                if cell.value is None and cell.data_type == "n" and source[index] is not None:
                    cells[index] = "=formula"
        writer.writerow(cells)
    return text.getvalue()


def _format_cell(cell: Any) -> str:
    """Return a workbook's cell as text: a duration in seconds, a percentage as displayed."""
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds():.6f} s"
    if not isinstance(value, int | float):
        return " ".join(str(value or "").split())
    if re.search(r"[0#] ?%", cell.number_format):
        return f"{100 * value:.15e} %"
    return re.sub(r"\.\d{3}$", r"\g<0>0", repr(value))  # 1.1850 has no reading as thousands
