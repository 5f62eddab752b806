"""The rows of a table as numbers, parsed chunk by chunk, apart from comments, totals and notes."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from nlk.io import units
from nlk.io.cells import is_number, parse_number
from nlk.io.headers import Header, Quantity
from nlk.io.layout import COMMENT, WHITESPACE, Layout
from nlk.validation import Array

SUMMARY_TOLERANCE = 0.01  # relative: a total is printed to two or three digits
_SUMMARY_LABEL = re.compile(
    r"(?i)(Σ|(grand |sub-?)?(totals?|sum|summe|gesamt|mean|average)( thickness)?)\W*"
)


@dataclass(frozen=True, slots=True)
class Column:
    """A column to read."""

    index: int
    header: Header
    quantity: Quantity
    unit: str  # from the header, or else from the first cell
    factor: float  # from `unit` to SI
    has_units_in_cells: bool
    needs_unit: bool = True  # if any other column has one
    allows_blanks: bool = False

    def convert_cell(self, cell: str, decimal: str | None) -> float:
        """Return the value of `cell` in this column's unit."""
        value, unit = parse_number(cell, decimal)
        if (
            unit == self.unit
            or not (unit or self.has_units_in_cells)
            or not 0 < abs(value) < np.inf
        ):
            return value
        si_unit = units.find_si_unit(self.unit) or "m"
        si_unit = self.quantity.si_units[0] if self.quantity.accepts_unit(self.unit) else si_unit
        factors = [units.get_factor(text, si_unit) for text in (unit, self.unit)]
        if not (factors[0] and factors[1]):
            raise ValueError(f"{cell!r:.60} does not match the column's unit, {self.unit or None}")
        return value * factors[0] / factors[1]


@dataclass
class RowParser:
    """The state of one pass over the lines of the table that messages call `source_name`."""

    source_name: str
    layout: Layout
    decimal: str | None
    columns: Sequence[Column]
    notes: list[str] = field(default_factory=list)  # comments and the footer
    _follows_blank: bool = False
    _footer: list[tuple[int, list[str]]] = field(default_factory=list)  # row numbers and cells

    def parse_chunks(self, chunks: Iterable[list[str]]) -> tuple[Array, Array]:
        """Return the values `[row, column]` in the columns' units, and each row's number."""
        value_buffer = bytearray()  # grows in place, where joining chunks would double the memory
        number_buffer = bytearray()
        line_count = 0
        for chunk in chunks:
            lines = chunk[max(self.layout.start_row - line_count, 0) :]
            line_count += len(chunk)
            numbers = range(line_count - len(lines) + 1, line_count + 1)
            block = self._parse_numeric_lines(lines)
            if block is None:
                rows = {
                    n: row for n, line in zip(numbers, lines) if (row := self._parse_row(n, line))
                }
                block = np.array(list(rows.values()))
                number_buffer += np.array(list(rows), np.int32).tobytes()
            else:
                number_buffer += np.arange(numbers.start, numbers.stop, dtype=np.int32).tobytes()
            value_buffer += block.tobytes()
        if not value_buffer:
            raise ValueError(f"{self.source_name} has no rows of data below its header; add them")
        values = np.frombuffer(value_buffer).reshape(-1, len(self.columns))
        for number, cells in self._footer:
            self._check_summary(number, cells, values)
        return values, np.frombuffer(number_buffer, np.int32)

    def _parse_numeric_lines(self, lines: list[str]) -> Array | None:
        """Return `lines` parsed by NumPy, or None unless they are all plain rows of numbers."""
        separator = None if self.layout.separator == WHITESPACE else self.layout.separator
        lines = [line.rstrip(separator) for line in lines]
        if self.decimal == "," != separator and not any("." in line for line in lines):
            lines = [line.replace(",", ".") for line in lines]
        elif self.decimal != ".":
            return None
        has_units = any(column.has_units_in_cells for column in self.columns)
        if lines and lines[0].strip() and not self._footer and not has_units:
            with suppress(ValueError, IndexError):
                block = np.loadtxt(lines, delimiter=separator, comments=None, ndmin=2)
                width = len(self.layout.headers)
                is_regular = block.shape[1] == width or (separator and block.shape[1] < width)
                if is_regular and len(block) == len(lines) and np.isfinite(block).all():
                    return block[:, [column.index for column in self.columns]]
        return None

    def _parse_row(self, number: int, line: str) -> list[float] | None:
        """Return the values of the row `number`, or None if `line` holds no data."""
        cells = self.layout.split_row(line)
        if COMMENT.match(line) or not any(cells):
            self.notes.append(line)
            self._follows_blank |= not any(cells)
            return None
        width = len(self.layout.headers)
        is_ragged = self.layout.separator == WHITESPACE and len(cells) != width
        cells += [""] * (width - len(cells))
        is_note = self._follows_blank and self._is_prose(line, cells, is_ragged)
        if is_note or any(map(_SUMMARY_LABEL.fullmatch, cells)):
            self.notes.append(line)
            self._footer.append((number, [] if is_ragged else cells))
            return None
        if self._footer:
            raise ValueError(
                f"{self.source_name}, row {self._footer[0][0]}: a note, a total or a second header "
                "lies between rows of data; keep one table, or start the row with '# '"
            )
        if is_ragged or any(map(is_number, cells[width:])):
            raise ValueError(
                f"{self.source_name}, row {number}: its cells do not match the {width} headers; "
                "fill every cell, and put quotes round any that holds a separator"
            )
        self._follows_blank = False
        self.notes += line.split(" # ")[1:]
        values = []
        for column in self.columns:
            try:
                values.append(column.convert_cell(cells[column.index], self.decimal))
            except ValueError as error:
                raise build_cell_error(self.source_name, number, column, str(error)) from None
        return values

    def _is_prose(self, line: str, cells: list[str], is_ragged: bool) -> bool:
        """Return whether `line`, split into `cells`, is a note and no row of data."""
        if is_ragged:
            return 2 * sum(map(is_number, line.split())) < len(line.split()) - 1
        if sum(map(is_number, cells)) > 1 or any(cell.startswith("=") for cell in cells):
            return False
        return bool(np.isnan(self._convert_leniently(cells)).all())

    def _convert_leniently(self, cells: list[str]) -> Array:
        """Return the values `[column]` in `cells`, with NaN where one cannot be converted."""
        values = np.full(len(self.columns), np.nan)
        for index, column in enumerate(self.columns):
            with suppress(ValueError, IndexError):
                values[index] = column.convert_cell(cells[column.index], self.decimal or ".")
        return values

    def _check_summary(self, number: int, cells: list[str], values: Array) -> None:
        """Raise unless the footer's row `number` holds no number, a sum, or only means."""
        summary = self._convert_leniently(cells)
        if np.isnan(summary).all():
            return
        total = values.sum(axis=0, where=np.isfinite(values))
        is_sum = np.isclose(summary, total, SUMMARY_TOLERANCE, 0)
        is_mean = np.isclose(summary, total / len(values), SUMMARY_TOLERANCE, 0)
        if not (is_sum.any() or (is_mean | np.isnan(summary)).all()):
            raise ValueError(
                f"{self.source_name}, row {number}: its label says total or mean, but its numbers "
                "do not; change the label to read the row, or start it with '# ' to skip it"
            )


def build_cell_error(source_name: str, row_number: int, column: Column, cause: str) -> ValueError:
    """Return an error that locates `cause` by file, row and column."""
    cell = f"row {row_number}, column {column.index + 1} ({column.header.text!r})"
    return ValueError(f"{source_name}, {cell}: {cause}")
