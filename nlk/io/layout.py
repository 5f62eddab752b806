"""Where a table starts in a text, and what separates its cells."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from nlk.io import units
from nlk.io.cells import is_number
from nlk.io.headers import strip_brackets

type Classifier = Callable[[str], str | None]  # from a header to the quantity that it names

DELIMITERS = (",", ";", "\t", "|")
WHITESPACE = " "
MAX_PROBED_CELL_COUNT = 40  # in each row: enough to tell layouts apart
# A spreadsheet's "#N/A" and a label such as "#1" start no comment; a ruled line is one.
COMMENT = re.compile(r'[ \t]*(?:"?#(?!\d|N/A|[A-Z/0]+[!?])|%|//|!|```|[-=+|][-=+|: \t]{2,}$)')
_ALIGNED_CELL = re.compile(r"\S+(?: \S+)*")
_ALIGNED_HEADER = re.compile(r"\S+(?: \S+| +[(\[]\S+)*")
_WORD = r"""(?:[^\s(\["]|"[^"]*"|\([^)]*\)+|\[[^\]]*\])+"""
_SPACED_HEADER = re.compile(
    rf"(?i)(?:(?:(?:young|poisson)['’]?s?|elastic|shear|layer|wave|sound|mass|angular) )*{_WORD}"
    rf"(?: +(?:(?:/|=|at|@|in) +{_WORD}|(?=[(\[/]){_WORD})|(?<=\d) [mcμun]?m\b)*"
)


class Layout(NamedTuple):
    """One way to read a text as a table."""

    separator: str
    headers: list[str]
    start_row: int  # the index of the first line after the header and its row of units
    notes: str  # the text above the header
    spans: Sequence[tuple[int, int]] = ()  # the characters of each header in an aligned table
    score: tuple[int, ...] = (0,)  # starts with the number of quantities that the headers name

    def split_row(self, line: str) -> list[str]:
        """Return the cells of `line`; between spaces, one for each header if that is possible."""
        if self.separator != WHITESPACE:
            return split_line(line, self.separator)
        line = line.partition(" # ")[0]
        matches = list(_ALIGNED_CELL.finditer(line))
        if len(matches) == len(self.headers) or "\t" in line.strip():
            return [match[0] for match in matches]
        # Where cells are blank, each of the others must lie under exactly one header.
        cells = [
            [match[0] for match in matches if match.start() < end and match.end() > start]
            for start, end in self.spans
        ]
        is_aligned = [*cell for cell in cells] == [match[0] for match in matches]
        if is_aligned and all(len(cell) < 2 for cell in cells):
            return ["".join(cell) for cell in cells]
        return split_line(line, WHITESPACE)


def split_line(line: str, separator: str) -> list[str]:
    """Return the cells of `line`, unquoted and stripped."""
    if separator == WHITESPACE:
        line = " ".join(line.split())
    if '"' in line and len(line) < csv.field_size_limit():
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(separator)
    return [cell.strip() for cell in cells]


def find_layouts(lines: list[str], separator: str, classify: Classifier) -> Iterator[Layout]:
    """Yield a scored layout for each of `lines` that may be the header."""
    lines, sampling = _extract_sampling(lines, separator)
    counts = [len(_find_numeric_indices(split_line(line, separator))) for line in lines]
    data_rows = [
        row for row, line in enumerate(lines) if counts[row] > 1 and not COMMENT.match(line)
    ]
    for header_row, line in enumerate(lines[: max(data_rows, default=0)]):
        first_row = next(row for row in data_rows if row > header_row)
        if is_number(split_line(line, separator)[0]):
            continue
        for names, spans in _split_header(line, separator):
            notes = "\n".join([*lines[:header_row], sampling])
            layout = Layout(separator, names, header_row + 1, notes, spans)
            cells = layout.split_row(lines[first_row])
            is_matched = len(names) == len(cells)
            if len(names) < 2 or (separator == WHITESPACE and not (is_matched and all(names))):
                continue
            numeric = _find_numeric_indices(cells)
            for row in range(header_row + 1, first_row):
                layout = _merge_unit_row(layout, lines[row], row, numeric)
            probed = [name for index, name in enumerate(layout.headers) if index in numeric]
            quantities = {classify(name) for name in probed if not is_number(name)} - {None}
            if quantities or not (counts[header_row] or _is_unit_row(names)):
                unit_count = sum(bool(units.find_si_unit(name)) for name in probed)
                tie_breaks = (is_matched, -unit_count, not counts[header_row], header_row)
                score = (len(quantities), len(numeric), -first_row, *tie_breaks)
                yield layout._replace(score=score)


def find_headerless_layout(lines: list[str], separators: Sequence[str]) -> Layout | None:
    """Return the layout, with blank headers, whose first row of data has the most numbers."""
    layouts = []
    for separator in separators:
        for row, line in enumerate(lines):
            cells = split_line(line, separator)
            count = len(_find_numeric_indices(cells))
            if not COMMENT.match(line) and len(cells) > 1 and (count > 1 or is_number(cells[0])):
                notes = "\n".join(lines[:row])
                layouts.append(Layout(separator, [""] * len(cells), row, notes, (), (0, count)))
                break
    return max(layouts, key=lambda layout: layout.score, default=None)


def _find_numeric_indices(cells: list[str]) -> list[int]:
    return [index for index, cell in enumerate(cells[:MAX_PROBED_CELL_COUNT]) if is_number(cell)]


def _extract_sampling(lines: list[str], separator: str) -> tuple[list[str], str]:
    """Return `lines` without an oscilloscope's Start and Increment columns, and those as notes."""
    for row, line in enumerate(lines[:-1]):
        if re.search(r"(?i)\bstart\b.*\bincrement\b", line):
            names, values = (split_line(line, separator) for line in lines[row : row + 2])
            if index := next((i for i, name in enumerate(names) if name[:5].lower() == "start"), 0):
                header = [separator.join(cells[:index]) for cells in (names, values)]
                notes = "\n".join(map("\t".join, zip(names[index:], values[index:])))
                return [*lines[:row], *header, *lines[row + 2 :]], notes
    return lines, ""


def _split_header(line: str, separator: str) -> Iterator[tuple[list[str], list[tuple[int, int]]]]:
    """Yield each way to split the header `line`, with the cells' spans if they are aligned."""
    line = re.sub(r"^ *(#+|%+|//|!)(?![,;\t\d])", lambda mark: " " * len(mark[0]), line)
    if separator == WHITESPACE:
        matches = list(_ALIGNED_HEADER.finditer(line))
        yield [units.normalize_text(m[0]) for m in matches], [m.span() for m in matches]
        yield [name.strip('"') for name in _SPACED_HEADER.findall(units.normalize_text(line))], []
    for delimiter in DELIMITERS if separator == WHITESPACE else [separator]:
        yield [units.normalize_text(name) for name in split_line(line, delimiter)], []


def _is_unit_row(cells: list[str]) -> bool:
    words = {strip_brackets(cell) for cell in cells[:MAX_PROBED_CELL_COUNT]} - {""}
    if any(map(is_number, words)):
        return False
    return any(map(units.find_si_unit, words)) or (not words and "-" in cells)


def _merge_unit_row(layout: Layout, line: str, row: int, numeric: list[int]) -> Layout:
    """Return `layout` with the units of `line` in its headers, if that is a row of units."""
    line = re.sub(r"^ *#+", lambda mark: " " * len(mark[0]), line)
    cells = [units.normalize_text(cell) for cell in layout.split_row(line)]
    if not _is_unit_row(cells):
        return layout
    skips_labels = layout.separator == WHITESPACE and len(cells) == len(numeric)
    stated = dict(zip(numeric if skips_labels else range(len(cells)), map(strip_brackets, cells)))
    headers = [
        f"{name} ({unit})".strip() if (unit := stated.get(i)) and f"({unit})" not in name else name
        for i, name in enumerate(layout.headers)
    ]
    return layout._replace(headers=headers, start_row=row + 1)
