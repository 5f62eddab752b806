"""A record from a table: one column to a gauge, or one row to a time and a position."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nlk.atomic_file import FilePath
from nlk.experiments.record import Record
from nlk.io import traces, units
from nlk.io.headers import Quantity, has_word, parse_header
from nlk.io.rows import Column
from nlk.io.table import Headers, Table
from nlk.io.traces import FIELDS, POSITION
from nlk.validation import Array, validate_vector

MAX_STRAIN = 10  # no solid stretches further, so larger numbers are in an unstated unit

_OTHER_QUANTITY = (
    r"((ambient|room|air|applied|axial|true|ext|external) )?"
    r"(temperature|temp|force|load|pressure|acceleration|accel|acc|strain rate|trigger|trig)"
    r"\d*( (\d+|[cfgkn]|degc))*"
)
_SENSE = r"(compressi|tensi)(?:on|ve|le)"
_SIGN = r"(positive|negative|\+(?![\d.]))"
_SIGN_CONVENTION = re.compile(
    rf"{_SENSE}[^\w\n]*?(?:(?!not )\w+ ){{0,3}}?{_SIGN}"  # "compression is taken as positive"
    rf"|{_SIGN}[ :=(-]+(?:(?:in|for|is|are|means|values?|stress|strain|\w+tes) )*{_SENSE}"
)
_UNIT_MARK = r"(?i)[/^μ‰]|1000|\be-\d|^(micro|milli|ustr)"  # tells an unknown unit from a label


def read_record(
    path: FilePath,
    points: ArrayLike | None = None,
    *,
    field: str | None = None,
    headers: Headers = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Record:
    """Return the traces in a table (CSV, TSV, plain columns, xlsx), in SI where it names units.

    Beside a column of times, the table has a column for each gauge, headed as in
    "velocity at x=10 mm (m/s)", or a column of positions and a column for each field.

    Args:
        path: The file.
        points: The gauges' positions [m, or the file's own unit if it names none], in the order
            of their columns. They replace any in the file.
        field: What the gauges hold: "velocity", "displacement", "stress" or "strain". A unit may
            follow, as in "strain (µε)". Without one, volts and bare numbers are not converted.
        headers: As in `read_layers`; for instance `{"CH1": "v at x=10 mm (m/s)"}`.
        decimal: As in `read_layers`.
        sheet: As in `read_layers`.
    """
    points = None if points is None else validate_vector("points", points)
    table = traces.open_trace_table(path, headers, decimal, sheet)
    time = traces.find_time_column(table)
    indices = traces.find_channel_indices(table, time)
    has_positions = any(table.headers[index].position is not None for index in indices)
    position = None
    if not has_positions and set(table.find_indices(POSITION)) - {time.index}:
        position = table.find_column(POSITION)
    indices = [index for index in indices if not position or index != position.index]
    groups = _find_gauge_columns(table, time, indices, field)
    if position:
        times, points, fields = _read_long_table(table, time, position, groups, points)
    else:
        times, points, fields = _read_wide_table(table, time, groups, points)
    for name, values in fields.items():
        if name in ("stress", "strain"):
            values *= [_find_sign(table, column) for column in groups[name]]
        peak = max(values.max(), -values.min())
        if name == "strain" and time.unit and not field and peak > MAX_STRAIN:
            raise ValueError(
                f"{table.source_name} has strains of {peak:g}, which no solid "
                "reaches; state their unit as in field='strain (µε)', or pass field='strain'"
            )
    return Record(times, points, **fields)


def _infer_field(table: Table, index: int) -> Quantity | None:
    """Return the field of the column `index`: by a noun, else by its unit, else by a symbol."""
    name = table.headers[index].name
    unit = table.get_unit(index)
    if field := traces.find_named_field(name) or traces.find_named_field(unit.casefold()):
        return field
    if unit:
        is_unrelated = re.search(r"rad|deg|count|bit|dB|^\d+$", unit)  # dimensionless too
        return next((f for f in FIELDS if f.accepts_unit(unit) and not is_unrelated), None)
    return next((field for field in FIELDS if has_word(name, field.symbols)), None)


def _is_other_quantity(table: Table, index: int) -> bool:
    """Return whether the whole name, or the unit, of the column `index` rules out any field."""
    name = table.headers[index].name
    if re.fullmatch(_OTHER_QUANTITY, name):
        return True
    is_other_unit = units.find_si_unit(table.get_unit(index)) in ("K", "N", "m/s^2", "1/s", "s")
    return is_other_unit and not traces.find_named_field(name)


def _find_gauge_columns(
    table: Table, time: Column, indices: list[int], field: str | None
) -> dict[str, list[Column]]:
    """Return the columns of each field among `indices`, under the argument `field`."""
    argument = parse_header(units.normalize_text(str(field or "")))
    explicit = next((quantity for quantity in FIELDS if quantity.rank_header(argument)), None)
    if field and not (explicit and (not argument.unit or explicit.accepts_unit(argument.unit))):
        raise ValueError(
            "field must be 'velocity', 'displacement', 'stress' or 'strain', with or without a "
            f"unit of it in brackets, got {field!r}"
        )
    gauges = [index for index in indices if not _is_other_quantity(table, index)]
    fields = {index: _infer_field(table, index) for index in gauges or (indices if field else [])}
    if not fields:
        description = "velocity, displacement, stress or strain (a pressure needs field='stress')"
        raise table.build_missing_error(description, "v at x=10 mm")
    unknown = [index for index in fields if not fields[index]]
    if explicit:
        # Only in a table of several fields does a header's field stand beside the argument.
        is_mixed = len(set(fields.values()) - {None}) > 1 or explicit in fields.values()
        is_named = any(traces.find_named_field(table.headers[index].name) for index in fields)
        replaced = unknown if is_mixed or (unknown and is_named) else fields
        fields |= dict.fromkeys(replaced, explicit)
    elif unknown:
        cause = f"{[table.headers[index].text for index in unknown]!r:.300} name no field"
        remedy = "pass field='velocity', 'displacement', 'stress' or 'strain'"
        if len(unknown) < len(fields):
            raise table.build_error(f"{cause}; {remedy}, or omit them", dict.fromkeys(unknown))
        raise ValueError(f"{table.source_name}: {cause}; {remedy}")
    groups = {}
    for quantity in filter(None, dict.fromkeys(fields.values())):
        members = [index for index in fields if fields[index] is quantity]
        unit = argument.unit if quantity is explicit else None
        groups[quantity.name] = _make_columns(table, time, members, quantity, unit)
    return groups


def _make_columns(
    table: Table, time: Column, indices: list[int], field: Quantity, explicit_unit: str | None
) -> list[Column]:
    """Return the columns `indices` of one `field`.

    `explicit_unit` is None unless the argument `field` names this field, and "" if without a unit.
    """
    stated = {index: table.get_unit(index) for index in indices}
    for index, unit in stated.items():
        is_unit = units.find_si_unit(unit) or re.search(_UNIT_MARK, unit)
        is_label = explicit_unit is not None and not is_unit
        if is_label or unit.isdigit() or re.fullmatch(field.nouns, unit.casefold()):
            stated[index] = ""  # "strain (incident)", "gauge 1 (stress)"
    distinct = [unit for unit in dict.fromkeys(stated.values()) if unit]
    if explicit_unit and len(distinct) < 2:
        return [table.make_column(index, field, explicit_unit) for index in indices]
    scale = 1.0
    si_unit = units.find_si_unit(distinct[0]) if distinct else None
    if si_unit and explicit_unit is not None and not field.accepts_unit(distinct[0]):
        # Uncalibrated channels stay as written, or go to SI if their units differ.
        field = field._replace(name=f"the same kind as {distinct[0]}", si_units=(si_unit, "V"))
        scale = (len(distinct) == 1 and units.get_factor(distinct[0], si_unit)) or 1.0
    columns = [table.make_column(i, field, stated[i] or explicit_unit or "") for i in indices]
    if field.name == "strain" and (scaled := [c for c in columns if c.factor > 1]):
        cause = f"the factor in {scaled[0].header.text!r} may multiply or divide the strain"
        raise table.build_error(
            cause, {c.index: c.header.text.replace(c.unit, f"{1 / c.factor:.0e}") for c in scaled}
        )
    if distinct and (bare := [column for column in columns if not column.unit]):
        cause = f"{bare[0].header.text!r} names no unit, but another gauge is in {distinct[0]}"
        raise table.build_error(cause, {c.index: f"{c.header.text} ({distinct[0]})" for c in bare})
    # Beside SI times and positions nothing is converted, so bare values stay consistent.
    position_units = {column.header.position_unit for column in columns}
    is_converted = time.factor != 1 or bool(position_units - {"", "m"})
    needs_unit = columns[0].needs_unit and explicit_unit is None and is_converted
    return [replace(c, factor=c.factor / scale, needs_unit=needs_unit) for c in columns]


def _find_sign(table: Table, column: Column) -> int:
    """Return -1 if the header or the notes say that `column` is positive in compression."""
    name = column.header.name
    if re.search(r"compressi(ve|on) (stress|strain)|^pressure[ \d]*$", name):
        return -1
    text = column.header.text.casefold()
    if match := _SIGN_CONVENTION.search(f"{text}\n{table.notes.casefold()}"):
        return -1 if ("compressi" in match.groups()) != ("negative" in match.groups()) else 1
    return -1 if re.search(r"(stress|strain) compressive\b", name) else 1


def _build_position_error(table: Table, cause: str) -> ValueError:
    """Return the error for headers that do not give the gauges' positions."""
    return ValueError(
        f"{table.source_name} {cause}; pass points=[...] with each gauge's position in metres, or "
        "head the columns as in 'v at x=10 mm (m/s)'"
    )


def _parse_positions(table: Table, columns: list[Column]) -> Array:
    """Return the positions in the headers of `columns`, in SI if they have units."""
    headers = [column.header for column in columns]
    factors = [units.get_factor(h.position_unit, "m") if h.position_unit else 1 for h in headers]
    positions = np.array([header.position for header in headers], float) * np.array(factors, float)
    # In "u 1 mm" and "u 2 mm" the numbers may count the gauges.
    is_counted = columns[0].quantity.name == "displacement" and not any(
        h.is_marked or h.unit or h.position != number for number, h in enumerate(headers, 1)
    )
    texts = [header.text for header in headers]
    if np.isnan(positions).any() or is_counted:
        raise _build_position_error(table, f"does not say where the gauges {texts!r:.300} are")
    if len(np.unique(positions)) < len(set(zip(positions, (h.name for h in headers)))):
        cause = f"has two of {texts!r:.300} at one position (headers= can omit one)"
        raise _build_position_error(table, cause)
    return positions


def _check_position_units(table: Table, time: Column, columns: list[Column]) -> None:
    """Raise if a position in the headers of `columns` lacks a unit although the file gives one."""
    headers = [column.header for column in columns]
    if bare := [header.text for header in headers if not header.position_unit]:
        noted = {units.get_factor(u, "m") for u in units.find_stated_units(table.notes)} - {None}
        has_units = noted != {1} if noted else time.unit or any(h.unit for h in headers)
        if has_units or len(bare) < len(headers):
            raise _build_position_error(table, f"names no unit for the position in {bare[0]!r}")


def _read_wide_table(
    table: Table, time: Column, groups: dict[str, list[Column]], points: Array | None
) -> tuple[Array, Array, dict[str, Any]]:
    """Return the times, points and fields; each of `groups` is put in the order of the points."""
    is_explicit = points is not None
    if points is None:
        points = _parse_positions(table, next(iter(groups.values())))
    for name, columns in groups.items():
        positions = points if is_explicit else _parse_positions(table, columns)
        if len(columns) != len(points) or not np.allclose(
            sorted(positions), sorted(points), atol=0
        ):
            raise ValueError(
                f"{table.source_name} has {name} in {[c.header.text for c in columns]!r:.300}, "
                f"which do not match the points {points.tolist()!r:.200}; give one column for "
                "each point, and omit others with headers={'<its header>': None}"
            )
        ranks = np.argsort(np.argsort(points, stable=True))
        groups[name] = [columns[index] for index in np.argsort(positions, stable=True)[ranks]]
    columns = [*group for group in groups.values()]
    position_unit = "" if is_explicit else columns[0].header.position_unit
    times, values = traces.read_traces(table, time, columns, position_unit)
    if not is_explicit:
        _check_position_units(table, time, columns)
    if (times[1:] <= times[:-1]).any():
        _, first_rows, groups_of_rows = np.unique(times, return_index=True, return_inverse=True)
        is_conflict = np.zeros(len(times), bool)
        for trace in values.T:
            is_conflict |= trace != trace[first_rows[groups_of_rows]]
        cause = "an earlier row has the time {:g} with other values; keep one shot in each file"
        table.check_rows(is_conflict, time, cause, times)
    return times, points, dict(zip(groups, np.hsplit(values, len(groups))))


def _read_long_table(
    table: Table,
    time: Column,
    position: Column,
    groups: dict[str, list[Column]],
    points: Array | None,
) -> tuple[Array, Array, dict[str, Any]]:
    """Return the times, points and fields of a table with a row for each time and position."""
    for name, columns in groups.items():
        index = table.select_index([column.index for column in columns], name)
        groups[name] = [column for column in columns if column.index == index]
    position = replace(position, needs_unit=points is None)
    times, values = traces.read_traces(table, time, [position, *(g[0] for g in groups.values())])
    instants = np.unique(times, sorted=True)
    positions = np.unique(values[:, 0])
    order = np.lexsort([values[:, 0], times])
    is_repeated = np.zeros(len(times), bool)
    is_repeated[order[1:]] = (np.diff(times[order]) == 0) & (np.diff(values[order, 0]) == 0)
    table.check_rows(is_repeated, position, "an earlier row has this time and position; keep one")
    if len(times) < len(instants) * len(positions):
        instant = instants[np.unique_counts(times).counts.argmin()]
        absent = np.setdiff1d(positions, values[times == instant, 0])[0]
        raise ValueError(
            f"{table.source_name} has no row for time {instant:g} at position {absent:g}; "
            "every gauge needs a value at every time"
        )
    if points is not None and len(points) != len(positions):
        raise ValueError(f"points must hold {len(positions)} positions, got {len(points)}")
    order = order.reshape(len(instants), len(positions))
    fields = {name: values[order, index] for index, name in enumerate(groups, 1)}
    return instants, positions if points is None else points, fields
