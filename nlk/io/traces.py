"""What records and signals share: a time axis, and channels that hold a field."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nlk.atomic_file import FilePath
from nlk.io import units
from nlk.io.cells import parse_number
from nlk.io.headers import Quantity, has_word, parse_header
from nlk.io.rows import Column
from nlk.io.table import Headers, Table, open_table
from nlk.validation import Array

MAX_TRACE_BYTES = 500_000_000
OVERRANGE_VALUE = 9.9e37  # an instrument's code for infinity, in the SCPI standard

TIME = Quantity("time", ("s",), "times?|timestamp|seconds?", "t", "elapsed|relative|x|axis|base")
POSITION = Quantity(
    "position",
    ("m",),
    "position|pos|distance|location|depth|offset",
    "[xz]|points?",
    "gauge|sensor",
)
FIELDS = (
    Quantity("velocity", ("m/s",), r"(velocity|velocities|veloc|vel)\d*", r"v[xz]?\d*"),
    Quantity("displacement", ("m",), r"(displacements?|displ?)\d*", r"u[xz]?\d*"),
    Quantity("stress", ("Pa",), r"(stress|stresses)\d*", r"(sigma|σ|sxx)\d*"),
    Quantity("strain", (units.DIMENSIONLESS,), r"strains?\d*", r"(epsilon|eps|ε|exx)\d*"),
)
UNCALIBRATED_UNIT = r"a\.? ?u\.?|arb\S*|counts?|adc|lsb"
_COUNTER = r"[in]|(samples?|scan|row|step|point|gauge|sensor|channel)? ?(|no|number|index|id)"
_SAMPLE_INDEX = f"x|sequence|{_COUNTER}"
_SAMPLING_VALUE = (
    r"(?: ?[(\[](\w+)[)\]])?\W*?[\s,;:=]\"?([-+]?\.?\d[\d.]*(?:,\d+)?(?:e[-+]?\d+)?(?: ?\w+)?)"
)
_START = "(?:x ?)?(?:start|origin)(?: ?time)?|[tx]0"
_INCREMENT = "(?:x ?)?increment|sampl(?:e|ing) (?:interval|period)|delta[ _]?[tx]|dt"


def open_trace_table(
    path: FilePath, headers: Headers, decimal: str | None, sheet: str | None
) -> Table:
    """Return the table of traces in `path`."""
    return open_table(path, _classify_header, headers, decimal, sheet, MAX_TRACE_BYTES)


def find_time_column(table: Table) -> Column:
    """Return the column named as a time, else that in a unit of time, else a sample index."""
    if column := table.find_column(TIME):
        return column
    indices = [index for index in table.headers if TIME.accepts_unit(table.get_unit(index))]
    if (index := table.select_index(indices, "time")) is not None:
        return table.make_column(index, TIME)
    if 0 in table.headers and _find_sampling(table):
        return table.make_column(0, TIME, "s")
    raise table.build_missing_error("time", "time")


def find_channel_indices(table: Table, time: Column) -> list[int]:
    """Return the indices of the columns of numbers, but for `time` and for integer counters."""
    indices = []
    for index, header in table.headers.items():
        if index == time.index:
            continue
        is_bare = header.position is None and not header.unit
        cells = table.get_sample(index) if header.position is None else [""]
        is_counter = is_bare and re.fullmatch(_COUNTER, header.name) and "".join(cells).isdigit()
        if is_counter and not header.name:  # an unnamed column must count the rows
            is_counter = bool((np.diff([*map(int, cells)]) == 1).all())
        if cells and not is_counter:
            indices.append(index)
    return indices


def find_named_field(name: str) -> Quantity | None:
    """Return the one field for which `name` has a noun."""
    named = [field for field in FIELDS if has_word(name, f"(?:{field.nouns})(?! rate)")]
    return named[0] if len(named) == 1 else None


def read_traces(
    table: Table, time: Column, columns: Sequence[Column], position_unit: str = ""
) -> tuple[Array, Array]:
    """Return the times `[row]` and the values `[row, column]`, in SI."""
    has_increment = time.unit[:1].isdigit()  # from the argument `headers`: "time (5e-7 s)"
    sampling = _find_sampling(table) if time.index == 0 and not has_increment else None
    if sampling:
        time = replace(time, unit="s", factor=1.0)
    values = table.read_columns([time, *columns], position_unit)
    for column, trace in zip(columns, values.T[1:]):
        cause = "9.9e37 marks a sample out of the instrument's range; correct or remove the row"
        table.check_rows(np.abs(trace) == OVERRANGE_VALUE * column.factor, column, cause)
    times = values[:, 0]
    if sampling:
        table.check_rows(times % 1 != 0, time, "a sample index must be an integer, got {}", times)
        first_index = 1 if times[0] == 1 else 0
        times = sampling[0] + sampling[1] * (times - first_index)
    return times, values[:, 1:]


def _classify_header(text: str) -> str | None:
    header = parse_header(text)
    if TIME.rank_header(header) or TIME.accepts_unit(header.unit):
        return "time"
    if header.name in ("x", "sequence", "sample", "index"):
        return "index"
    return "position" if POSITION.rank_header(header) else None


def _find_sampling(table: Table) -> tuple[float, float] | None:
    """Return the start and the increment [s] in the notes, if column 0 is a sample index."""
    header = parse_header(table.texts[0])
    is_index = header.text and re.fullmatch(_SAMPLE_INDEX, header.name)
    notes = units.normalize_text(table.layout.notes.replace("\n", " | "))
    notes = notes.replace(",", ";") if table.decimal == "." else notes
    matches = [
        re.search(rf"(?i)\b(?:{key}){_SAMPLING_VALUE}(?![\d:/-])", notes)
        for key in (_START, _INCREMENT)
    ]
    if not (is_index and matches[1]) or units.find_si_unit(header.unit):
        return None
    stated = [parse_number(match[2], table.decimal) if match else (0, "") for match in matches]
    own_units = [unit or (match and match[1]) or "" for (_, unit), match in zip(stated, matches)]
    others = [*own_units, *units.find_stated_units(notes)]
    default = "" if {units.get_factor(unit, "s") for unit in others} - {None, 1} else "s"
    start, increment = (
        value and value * (units.get_factor(unit or default, "s") or np.nan)
        for (value, _), unit in zip(stated, own_units)
    )
    if not (increment > 0 and np.isfinite(start)):
        raise ValueError(
            f"{table.source_name}: the start and the positive increment of {header.text!r} each "
            "need a unit of time in their own cell; write them as in 'Increment,0.5 us'"
        )
    return start, increment
