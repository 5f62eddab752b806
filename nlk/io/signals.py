"""A measured signal from a table."""

from dataclasses import replace

import numpy as np

from nlk.atomic_file import FilePath
from nlk.experiments.loads import SampledSignal
from nlk.io import traces, units
from nlk.io.headers import Quantity, has_word
from nlk.io.table import Headers


def read_signal(
    path: FilePath, *, headers: Headers = None, decimal: str | None = None, sheet: str | None = None
) -> SampledSignal:
    """Return the signal in a table (CSV, TSV, plain columns, xlsx) of times and one more column.

    Times and values are in SI where the file names units, and the values keep their sign.
    The options are those of `read_layers`; `headers={"CH2": None}` omits a channel.
    """
    table = traces.open_trace_table(path, headers, decimal, sheet)
    time = traces.find_time_column(table)
    index = table.select_index(traces.find_channel_indices(table, time), "signal")
    if index is None:
        raise table.build_missing_error("values beside the times", "signal")
    unit = table.get_unit(index)
    unit = "" if has_word(unit.casefold(), traces.UNCALIBRATED_UNIT) else unit
    field = traces.find_named_field(table.headers[index].name)
    si_units = (units.find_si_unit(unit) or "m",) if unit else units.SI_UNITS[:1]
    if field and (field.accepts_unit(unit) or not unit):
        si_units = field.si_units
    column = table.make_column(index, Quantity("a signal", si_units, ""), unit)
    column = replace(column, needs_unit=column.needs_unit and time.factor != 1)
    times, values = traces.read_traces(table, time, [column])
    cause = "the time {:g} does not exceed the one above; keep one sweep, in order"
    table.check_rows(np.diff(times, prepend=-np.inf) <= 0, time, cause, times)
    return SampledSignal(times, values[:, 0])
