"""A table in a text file or a workbook: its columns by quantity, and their values in SI."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from nlk.atomic_file import FilePath
from nlk.io import units
from nlk.io.cells import find_readings, infer_decimal_mark, is_number
from nlk.io.headers import Quantity, has_word, parse_header
from nlk.io.layout import (
    COMMENT,
    DELIMITERS,
    WHITESPACE,
    Classifier,
    Layout,
    find_headerless_layout,
    find_layouts,
)
from nlk.io.rows import Column, RowParser, build_cell_error
from nlk.io.sources import MAX_TEXT_BYTES, LineSource, find_line_sources, is_workbook
from nlk.validation import Array

type Headers = Mapping[str, str | None] | Sequence[str | None] | None
type Renames = Mapping[int, str | None]  # from a column's index to its header; None omits it

MAX_SAMPLE_LINE_COUNT = 300  # the header must lie within these
MIN_SAMPLE_LINE_COUNT = 8  # however long the lines are
MAX_SAMPLE_CELL_COUNT = 10_000  # so that the sample is small beside a wide table
MAX_REMEDY_COUNT = 4
_SPLIT_NUMBER = re.compile(r"(^|\t)-?\d+\t\d")  # an integer, then a cell of digits
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}(\.\d*)?")
_TEXT_COLUMN = "^$|(note|comment|remark|description|source|material|name|label)s?"


class HeaderRow:
    """The headers `texts` of a table or a log, under the argument `headers`."""

    def __init__(self, source_name: str, texts: list[str], headers: Headers) -> None:
        self.source_name = source_name
        self.texts = texts
        self.renames = _match_headers(source_name, texts, headers)
        renamed = dict(enumerate(texts)) | self.renames
        self.headers = {i: parse_header(text) for i, text in renamed.items() if text is not None}

    def select_index(self, indices: Sequence[int], description: str) -> int | None:
        """Return the only one of `indices`, or the only one that the argument `headers` named."""
        indices = [index for index in indices if index in self.renames] or indices
        if len(indices) > 1:
            names = " and ".join(repr(self.headers[index].text) for index in indices[:10])
            remedies = [{other: None for other in indices if other != kept} for kept in indices]
            cause = f"{names} could each be the {description}, so all but one must be omitted"
            raise self.build_error(cause, *remedies[:MAX_REMEDY_COUNT])
        return indices[0] if indices else None

    def build_missing_error(self, description: str, example: str) -> ValueError:
        """Return the error for a table without a column of `description`."""
        texts = [header.text for header in self.headers.values()]
        return ValueError(
            f"{self.source_name} has no column of {description} among {texts!r:.400}; add one, or "
            f"name it as in headers={{'<its header>': '{example} (<unit>)'}}"
        )

    def build_error(self, cause: str, *remedies: Renames) -> ValueError:
        """Return an error that gives, for each of `remedies`, the whole argument `headers`."""
        old = self.texts
        arguments: list[object] = []
        for remedy in remedies:
            renames = {**self.renames, **remedy}
            if all(old[index] and old.count(old[index]) == 1 for index in renames):
                arguments.append({old[index]: text for index, text in renames.items()})
            else:
                arguments.append([renames.get(index, text) for index, text in enumerate(old)])
        options = " or ".join(f"headers={argument!r:.1000}" for argument in arguments)
        return ValueError(f"{self.source_name}: {cause}; change the header, or pass {options}")


class Table(HeaderRow):
    """A located table. `read_columns` parses its rows."""

    def __init__(
        self, name: str, source: LineSource, layout: Layout, headers: Headers, decimal: str | None
    ) -> None:
        super().__init__(name, layout.headers, headers)
        self.source = source
        self.layout = layout
        self.notes = layout.notes  # after `read_columns`, the comments and the footer too
        lines = (line for line in _read_sample(source)[layout.start_row :] if line.strip())
        rows = (layout.split_row(line) for line in lines if not COMMENT.match(line))
        self.sample = list(islice(rows, 1 + MAX_SAMPLE_CELL_COUNT // len(layout.headers)))
        self.decimal = decimal or infer_decimal_mark(self.sample, layout.separator)

    def get_sample(self, index: int) -> list[str]:
        """Return the numbers among the first cells of the column `index`."""
        return [row[index] for row in self.sample if index < len(row) and is_number(row[index])]

    def get_unit(self, index: int) -> str:
        """Return the unit in the header of the column `index`, or else in its first number."""
        unit = self.headers[index].unit
        return unit or find_readings(next(iter(self.get_sample(index)), ""))[1]

    def make_column(self, index: int, quantity: Quantity, unit: str | None = None) -> Column:
        """Return the column `index` as `quantity`, in its own unit or in `unit`."""
        header = self.headers[index]
        is_in_cells = not header.unit and bool(self.get_unit(index))
        unit = self.get_unit(index) if unit is None else unit
        if not quantity.accepts_unit(unit) and re.fullmatch(quantity.symbols, unit.casefold()):
            unit = ""  # "modulus (E)"
        if unit and not quantity.accepts_unit(unit):
            cause = f"{unit!r} in {header.text!r} is no unit of {quantity.name}"
            raise self.build_error(cause, {index: f"{header.name} (<unit>)"})
        factor = units.get_factor(unit, quantity.si_units[0]) or 1.0
        needs_unit = quantity.si_units[0] != units.DIMENSIONLESS
        return Column(index, header, quantity, unit, factor, is_in_cells, needs_unit)

    def find_indices(self, quantity: Quantity) -> list[int]:
        """Return the indices of the columns whose headers name `quantity`."""
        return [index for index, header in self.headers.items() if quantity.rank_header(header)]

    def find_column(self, quantity: Quantity) -> Column | None:
        """Return the column of `quantity`, if any; a noun outranks a symbol."""
        indices = self.find_indices(quantity)
        strong = [
            i for i in indices if i in self.renames or quantity.rank_header(self.headers[i]) > 1
        ]
        index = self.select_index(strong or indices, quantity.name)
        return None if index is None else self.make_column(index, quantity)

    def check_rows(self, is_bad: Array, column: Column, cause: str, *values: Array) -> None:
        """Raise at the first row that `is_bad`; its `values` fill the braces in `cause`."""
        if is_bad.any():
            row = int(is_bad.argmax())
            cause = cause.format(*(array[row] for array in values))
            raise build_cell_error(self.source_name, self.row_numbers[row], column, cause)

    def read_columns(self, columns: Sequence[Column], other_unit: str = "") -> Array:
        """Return `[row, column]` in SI; `other_unit` is one that the file gives elsewhere."""
        if self.layout.separator in (",", WHITESPACE):
            self._check_spare_columns(columns)
        parser = RowParser(self.source_name, self.layout, self.decimal, columns)
        values, self.row_numbers = parser.parse_chunks(self.source())
        self.notes = "\n".join(map(units.normalize_text, [*self.notes.split("\n"), *parser.notes]))
        self._check_units(columns, other_unit)
        for index in np.flatnonzero(~np.isfinite(values).all(axis=0)).tolist():
            if not columns[index].allows_blanks:
                cause = "the cell is empty or infinite; correct it, or start the row with '# '"
                self.check_rows(~np.isfinite(values[:, index]), columns[index], cause)
        values *= [column.factor for column in columns]
        return values

    def _check_spare_columns(self, columns: Sequence[Column]) -> None:
        """Raise if an ignored column holds the end of a number that the separator has split."""
        indices = {column.index for column in columns}
        first = min(indices)
        for index in self.headers.keys() - indices - self.renames.keys():
            rows = [
                row for row in self.sample if first < index < len(row) and is_number(row[index])
            ]
            if not rows or self.headers[index].unit:
                continue
            if has_word(self.headers[index].name, _TEXT_COLUMN):
                is_split = any(_SPLIT_NUMBER.search("\t".join(row[first:])) for row in rows)
            else:
                pairs = (",".join(row[index - 1 : index + 1]) for row in rows)
                is_split = index - 1 in indices and all(map(_THOUSANDS.fullmatch, pairs))
            if is_split:
                cause = (
                    f"the ignored column {index + 1} holds {rows[0][index]}, so a thousands "
                    "separator or a decimal comma may split a number; quote such numbers, or else "
                    "omit the column"
                )
                raise self.build_error(cause, {index: None})

    def _check_units(self, columns: Sequence[Column], other_unit: str) -> None:
        """Raise if a column lacks a unit although the file gives one, in a header or a note."""
        bare = [column for column in columns if not column.unit]
        stated = list(dict.fromkeys(units.find_stated_units(self.notes))) if bare else []
        evidence = [other_unit, *(c.unit for c in columns if "V" not in c.quantity.si_units)]
        is_missing = False
        remedy = {}
        for column in bare:
            si_unit = column.quantity.si_units[0]
            fitting = [unit for unit in stated if units.get_factor(unit, si_unit)]
            fitting = fitting or list(filter(column.quantity.accepts_unit, stated))
            factors = {units.get_factor(unit, si_unit) for unit in fitting}
            neighbour = self.headers.get(column.index + 1)
            if neighbour and re.search(r"\bunits?$", neighbour.name):
                cause = f"units in a column of their own, {neighbour.text!r}, are not read"
                raise self.build_error(cause, {column.index: f"{column.header.text} (<unit>)"})
            if factors - {1}:
                evidence.insert(0, fitting[0])
            if fitting or column.needs_unit:
                is_missing |= factors != {1}
                unit = fitting[0] if len(factors) == 1 else "<unit>"
                name = "f" if "hz" in unit.lower() else column.header.text
                remedy[column.index] = f"{name} ({unit})"
        if is_missing and any(evidence):
            names = f"{[self.headers[index].text for index in remedy]!r:.300}"
            cause = f"the file says {next(filter(None, evidence))!r} but names no unit in {names}"
            raise self.build_error(cause, remedy)


def open_table(
    path: FilePath,
    classify: Classifier,
    headers: Headers,
    decimal: str | None,
    sheet: str | None,
    max_bytes: float = MAX_TEXT_BYTES,
) -> Table:
    """Return the table under the header in which `classify` finds the most quantities."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', got {decimal!r}")
    new_texts = (
        {_fold_case(old): new for old, new in headers.items()}
        if isinstance(headers, Mapping)
        else {}
    )
    classify_renamed = cache(lambda text: classify(new_texts.get(_fold_case(text)) or text))
    separators = (*DELIMITERS, WHITESPACE) if not is_workbook(path) else ("\t",)
    sources = find_line_sources(Path(path).expanduser(), sheet, max_bytes)
    layouts = {}
    remedy = "add them"
    for name, source in sources.items():
        lines = _read_sample(source)
        candidates = [*find_layouts(lines, each, classify_renamed) for each in separators]
        layout = max(candidates, key=lambda layout: layout.score, default=None)
        if not layout or not (layout.score[0] or isinstance(headers, Mapping | None)):
            layout = find_headerless_layout(lines, separators)
        if layout:
            layouts[name] = layout
        elif any(re.fullmatch(r'"[^"]*[,;\t][^"]*"', line) for line in lines):
            remedy = "remove the quotes round each line"
    if not layouts:
        raise ValueError(f"{path} has no header with rows of two or more numbers below; {remedy}")
    best_count = max(layout.score[0] for layout in layouts.values())
    name, *rivals = (name for name, layout in layouts.items() if layout.score[0] == best_count)
    if rivals:
        raise ValueError(f"there are tables in {name} and in {rivals[0]}; choose one with sheet=")
    return Table(name, sources[name], layouts[name], headers, decimal)


def has_units(path: FilePath, headers: Headers = None, sheet: str | None = None) -> bool:
    """Return whether the table in `path` names units, so that a reader's result is in SI."""

    def classify_unit(text: str) -> str | None:
        return units.find_si_unit(parse_header(text).unit) or "no unit"

    if Path(path).suffix.lower() == ".las":
        return True
    table = open_table(path, classify_unit, headers, ".", sheet, np.inf)
    stated = [*map(table.get_unit, table.headers), *units.find_stated_units(table.notes)]
    return any(units.find_si_unit(unit) in ("m", "s", "1/s") for unit in stated)


def _match_headers(source_name: str, texts: list[str], headers: Headers) -> dict[int, str | None]:
    """Return the argument `headers` by the index of each column in `texts` that it renames."""
    if isinstance(headers, str) or not np.iterable(headers := {} if headers is None else headers):
        raise ValueError(f"headers must be a dict, old to new, or a list of all, got {headers!r}")
    if isinstance(headers, Mapping) and any(texts):
        renames: dict[int, str | None] = {}
        for old, new in headers.items():
            # A key may leave out the unit, which may stand in a row of its own.
            indices = [i for i, text in enumerate(texts) if _fold_case(text) == _fold_case(old)]
            indices = indices or [
                i for i, t in enumerate(texts) if _fold_case(t).startswith(f"{_fold_case(old)} (")
            ]
            if not indices:
                raise ValueError(f"headers names {old!r}, but {source_name} has {texts!r:.400}")
            renames |= dict.fromkeys(indices, new)
    else:
        names = [] if isinstance(headers, Mapping) else list(headers)
        if not names or any(names[len(texts) :]) or any(texts[len(names) :]):
            problem = f"got {len(names)} names" if names else "it has no header that fits them"
            raise ValueError(
                f"{source_name} has {len(texts)} columns, but {problem}; pass headers=[...] with "
                f"{len(texts)} names, each with its unit, and None for a column to omit"
            )
        renames = dict(enumerate((names + [None] * len(texts))[: len(texts)]))
    return {i: units.normalize_text(str(new)) if new else None for i, new in renames.items()}


def _fold_case(text: object) -> str:
    return units.normalize_text(str(text)).casefold()


def _read_sample(source: LineSource) -> list[str]:
    """Return the first lines of `source`."""
    lines: list[str] = []
    for chunk in source():
        lines += chunk
        if len(lines) >= MIN_SAMPLE_LINE_COUNT:
            break
    return lines[:MAX_SAMPLE_LINE_COUNT]
