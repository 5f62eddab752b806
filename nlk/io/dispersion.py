"""A dispersion curve from a table, with cycles and radians kept apart."""

import math
import re
from dataclasses import replace
from functools import partial

import numpy as np
import scipy

from nlk.atomic_file import FilePath
from nlk.io import units
from nlk.io.headers import Quantity, has_word, parse_header
from nlk.io.rows import Column
from nlk.io.table import Headers, Table, open_table
from nlk.media.dispersion import Dispersion
from nlk.validation import Array

ROUNDING_TOLERANCE = 1e-3  # of the largest value: f and ω, each rounded, are one curve
MIN_BRANCH_SEPARATION = 0.1  # relative: repeated sweeps of one branch agree better than this
MIN_PHASE_VELOCITY = 1e-4  # m/s: far below that of any elastic or capillary wave
MIN_BRANCH_POINT_COUNT = 3  # shorter monotonic runs are the points of one branch, unordered

_ANGULAR = "omega|ω|w|angular|circular"
_NUMBERED_FREQUENCY = r"(f|freq|frequency|omega|ω|w) ?\d"  # a further branch
_INTERVAL = r"(?i)\b(9\d ?%|ci\b|confidence|expanded|[23][ *-]?(σ|sigma|sd|std))"
_BRANCH_LABEL = "(mode|branch|band|polari[sz]ation)( index| no| number)?"
_STATES_ANGLE = re.compile(r"(?i)rad|cyc|hz|hertz|rpm|deg|π|pi")
_REDUCED = re.compile(
    r"(?i)reduced|normali[sz]ed|r\.?l\.?u\b|(π|\bpi|2pi)\)? ?/|units of 2? ?(π|pi)"
)
WAVENUMBER = Quantity(
    "wavenumber",
    ("rad/m",),
    "wavenumber|wavevector|number|vector|[kq]",
    "[kq][xyz]",
    "wave|angular|bloch|reduced|axis|[xyz]",
)
FREQUENCY = Quantity(
    "frequency",
    ("rad/s", "J", "1/m"),
    "frequency|freq|omega|ω|f|nu|ν|energy|ħω",
    "[we]",
    "angular|circular|phonon|hbar|ħ|measured",
)
WAVELENGTH = Quantity("wavelength", ("m",), "wavelength", "lambda|λ")
PHASE_VELOCITY = Quantity("phase velocity", ("m/s",), "phase", "[cv](p|ph|phase)", "velocity|speed")
UNCERTAINTY = Quantity(
    "uncertainty",
    (),
    "±|pm|sigma|σ|err|errors?|errorbars?|unc|uncertainty|std|stdev|sd|deviation|delta|[dδ].|δ|domega",
    qualifiers=r"\w+",
)
_ABSCISSAS = (WAVENUMBER, WAVELENGTH, PHASE_VELOCITY)


def read_dispersion(
    path: FilePath, *, headers: Headers = None, decimal: str | None = None, sheet: str | None = None
) -> Dispersion:
    """Return the points of one branch in a table (CSV, TSV, plain columns, xlsx).

    The table needs a frequency, and a wavenumber, wavelength or phase velocity; an uncertainty
    of either is read too. The result is in radians, and in SI where the file names units.
    A header that leaves cycles or radians open is refused. The options are those of
    `read_layers`; for instance `headers={"frequency": "f (kHz)"}`.
    """
    table = open_table(path, _classify_header, headers, decimal, sheet)
    abscissa = _find_abscissa(table)
    frequencies = _find_frequency_columns(table, abscissa)
    uncertainty = _find_uncertainty_column(table, abscissa, frequencies[0])
    columns = [abscissa, *frequencies, *(uncertainty[:1] if uncertainty else ())]
    values = table.read_columns(columns).T
    omega = values[1]
    spread = np.ptp(values[1 : 1 + len(frequencies)], axis=0).max()
    if spread > ROUNDING_TOLERANCE * np.abs(omega).max():
        index = table.select_index([column.index for column in frequencies], "frequency")
        omega = values[1 + [column.index for column in frequencies].index(index or 0)]
    wavenumber = values[0]
    if not abscissa.unit:
        _check_not_reduced(table, abscissa.index)  # the footer is known by now
    if abscissa.quantity is not WAVENUMBER:
        table.check_rows(values[0] <= 0, abscissa, "it must be positive, got {:g}", values[0])
        wavenumber = (math.tau if abscissa.quantity is WAVELENGTH else omega) / values[0]
    speed = np.abs(omega).max() / (np.abs(wavenumber).max() or math.nan)
    if abscissa.unit and (speed < MIN_PHASE_VELOCITY or speed > scipy.constants.c):
        raise ValueError(
            f"{table.source_name}: {abscissa.header.text!r} and {frequencies[0].header.text!r} "
            f"give a phase velocity of {speed:.3g} m/s, which no wave has; check their units"
        )
    _check_single_branch(table, np.abs(wavenumber), omega)
    if not uncertainty or np.isnan(values[-1]).all():
        return Dispersion(wavenumber, omega)
    sigma = np.where(np.isnan(values[-1]) & (omega == 0), 0, values[-1])
    cause = "the uncertainty must be zero or more, got {:g}; fill it, or omit the column"
    table.check_rows(~(sigma >= 0), columns[-1], cause, sigma)
    if uncertainty[1] is None:
        sigma *= np.abs(omega)
    elif uncertainty[1] is abscissa:
        sigma *= np.abs(omega / values[0])
    return Dispersion(wavenumber, omega, sigma)


def _classify_header(text: str) -> str | None:
    header = parse_header(text)
    return next((q.name for q in (*_ABSCISSAS, FREQUENCY) if q.rank_header(header)), None)


def _find_abscissa(table: Table) -> Column:
    """Return the column of wavenumbers, else of wavelengths, else of phase velocities."""
    indices = [i for i in table.find_indices(WAVENUMBER) if table.headers[i].name != "number"]
    # Beside a column k or q, a "wavenumber (cm⁻¹)" is a spectroscopist's frequency.
    preferred = [index for index in indices if not _is_spectroscopic(table, index)]
    index = table.select_index(preferred or indices, "wavenumber")
    if index is None:
        column = table.find_column(WAVELENGTH) or table.find_column(PHASE_VELOCITY)
        if column and (column.unit or column.header.name != "phase"):  # alone, that is an angle
            return column
        description = "wavelength, phase velocity or wavenumber (a reduced one is 'k (π/(<a> m))')"
        raise table.build_missing_error(description, "k")
    if not preferred:
        cause = f"{table.headers[index].text!r} may count cycles or radians"
        raise table.build_error(cause, {index: "k (cycles/cm)"}, {index: "k (rad/cm)"})
    unit = table.get_unit(index)
    if not WAVENUMBER.accepts_unit(unit):
        _check_not_reduced(table, index)
    return table.make_column(index, WAVENUMBER)


def _is_spectroscopic(table: Table, index: int) -> bool:
    unit = table.get_unit(index)
    is_spelled = re.fullmatch("wave ?number", table.headers[index].name)
    return bool(is_spelled and "cm" in unit.lower() and not _STATES_ANGLE.search(unit))


def _check_not_reduced(table: Table, index: int) -> None:
    """Raise if the header or the notes say that the wavenumbers in column `index` are reduced."""
    text = f"{table.headers[index].text} {table.notes}"
    if _REDUCED.search(text):
        constant = re.search(r"\ba ?= ?([\d.]+(?:e-?\d+)? ?[^\W\d]+)", text)
        length = constant[1] if constant else "<lattice constant with its unit>"
        multiples = re.findall(r"(2?)[ *]?(?:π|pi)\)? ?/", text)[:1] or ["2", ""]
        cause = f"{table.headers[index].text!r} is reduced, and needs the lattice constant"
        raise table.build_error(cause, *({index: f"k ({n}π/({length}))"} for n in multiples))


def _find_frequency_columns(table: Table, abscissa: Column) -> list[Column]:
    """Return the columns that have the name of a frequency or, like "LA (THz)", its unit."""
    indices = [
        index
        for index, header in table.headers.items()
        if index != abscissa.index and not UNCERTAINTY.rank_header(header)
        if FREQUENCY.rank_header(header) or FREQUENCY.accepts_unit(header.unit)
        if not has_word(header.name, "width|linewidth|fwhm|gamma|γ|im|imag|attenuation|alpha|α")
    ]
    if not indices:
        raise table.build_missing_error("frequency", "f")
    numbered = [i for i, h in table.headers.items() if re.fullmatch(_NUMBERED_FREQUENCY, h.name)]
    if set(numbered) - set(indices):
        indices = [table.select_index(sorted({*indices, *numbered}), "frequency") or 0]
    return [_convert_to_omega(table, table.make_column(index, FREQUENCY)) for index in indices]


def _convert_to_omega(table: Table, column: Column, name: str | None = None) -> Column:
    """Return `column` with the factor to radians per unit time; `name` replaces its own."""
    unit = column.unit
    name = name or column.header.name
    if units.get_factor(unit, "rad/s") is None:
        if energy := units.get_factor(unit, "J"):
            return replace(column, factor=energy / scipy.constants.hbar)
        if wave_count := units.get_factor(unit, "1/m"):
            return replace(column, factor=wave_count * math.tau * scipy.constants.c)
    is_angular = has_word(name, _ANGULAR)
    if is_angular and re.search("(?i)hz|hertz|cyc", unit):
        cause = f"the name says radians but {unit} says cycles"
        per_time = f"{column.factor / math.tau:g} rad/s".removeprefix("1 ")
        remedies = [f"f ({unit})", f"omega ({per_time})"]
    elif is_angular or _STATES_ANGLE.search(unit):
        return column
    elif has_word(name, "f|nu|ν"):
        return replace(column, factor=column.factor * math.tau)
    else:
        cause = "it may be in cycles or in radians per unit time"
        remedies = [f"{symbol} ({unit})".removesuffix(" ()") for symbol in ("f", "omega")]
    cause = f"in {column.header.text!r} {cause}"
    raise table.build_error(cause, *({column.index: remedy} for remedy in remedies))


def _find_uncertainty_column(
    table: Table, abscissa: Column, frequency: Column
) -> tuple[Column, Column | None] | None:
    """Return the column of uncertainties and the column that it is of; None there if relative."""

    def score_parent(index: int, parent: Column) -> tuple[bool, ...]:
        """Rank by the name in the header, then by the dimension, then by adjacency."""
        name = re.sub(r"\b[dδ](?=.\b|omega)", "", table.headers[index].name)
        return (
            has_word(name, f"{parent.quantity.nouns}|{parent.quantity.symbols}"),
            units.find_si_unit(table.get_unit(index)) == units.find_si_unit(parent.unit),
            parent.index == index - 1
            and (index < frequency.index or parent.quantity is not WAVENUMBER),
        )

    parents = {
        index: max((frequency, abscissa), key=partial(score_parent, index))
        for index in table.find_indices(UNCERTAINTY)
    }
    indices = [index for index in parents if parents[index] is frequency]
    if not indices and abscissa.quantity is not WAVENUMBER:
        indices = list(parents)
    if (index := table.select_index(indices, "uncertainty")) is None:
        return None
    parent = parents[index]
    unit = table.get_unit(index)
    if re.search(_INTERVAL, table.headers[index].text):
        cause = f"{table.headers[index].text!r} is no standard uncertainty; convert it, or omit it"
        raise table.build_error(cause, {index: None})
    if "%" in unit:
        fraction = Quantity("a fraction", (units.DIMENSIONLESS,), "")
        return replace(table.make_column(index, fraction), allows_blanks=True), None
    if not unit and has_word(table.headers[index].name, "rel|relative"):
        cause = f"{table.headers[index].text!r} may be a percentage or a fraction"
        raise table.build_error(cause, {index: "error (%)"}, {index: "error (100 %)"})
    column = table.make_column(index, parent.quantity, unit or parent.unit)
    if parent is frequency:
        name = "error" if _STATES_ANGLE.search(column.unit) else frequency.header.name
        column = _convert_to_omega(table, column, name)
    return replace(column, allows_blanks=True), parent


def _check_single_branch(table: Table, wavenumber: Array, omega: Array) -> None:
    """Raise if the rows are several distinct curves, one after another or interleaved."""
    for index, header in table.headers.items():
        cells = [*row[index : index + 1] for row in table.sample]
        labels = set(cells) - {""} if re.fullmatch(_BRANCH_LABEL, header.name) else set()
        if 1 < len(labels) < len(cells):  # a label for each row counts resonances
            cause = f"{header.text!r} names {len(labels)} branches; keep the rows of one"
            raise table.build_error(cause, {index: None})
    rows = np.flatnonzero(wavenumber > 0)
    steps = np.sign(np.diff(wavenumber[rows]))
    starts = [0]
    if 2 * np.count_nonzero(steps) < len(rows):  # each wavenumber has a row for each branch
        ranks = np.arange(len(rows)) - np.maximum.accumulate(
            np.r_[0, steps != 0] * range(len(rows))
        )
        rows = rows[np.argsort(ranks, stable=True)]
        steps = np.sign(np.diff(wavenumber[rows]))
    for index, step in enumerate(steps):
        if step * steps[starts[-1]] < 0:
            starts.append(index + 1)
    runs = [run[np.unique(wavenumber[run], True)[1]] for run in np.split(rows, starts[1:])]
    if len(runs) < 2 or min(map(len, runs)) < MIN_BRANCH_POINT_COUNT:
        return
    curves = [(wavenumber[run], omega[run] / wavenumber[run]) for run in runs]
    ratios = [np.interp(k, *curves[0], np.nan, np.nan) / speed for k, speed in curves[1:]]
    ratios = [ratio[np.isfinite(ratio)] for ratio in ratios]
    if any(
        len(ratio) > 1 and abs(np.median(ratio) - 1) > MIN_BRANCH_SEPARATION for ratio in ratios
    ):
        # The phase velocity is even in k, so extrapolate it in k² to k = 0.
        speeds = [np.polyfit((k[:3] / k[0]) ** 2, speed[:3], 2)[-1] for k, speed in curves]
        raise ValueError(
            f"{table.source_name} holds {len(runs)} branches, which start in rows "
            f"{[int(table.row_numbers[run].min()) for run in runs]!r:.200} and have long-wave "
            f"speeds of {', '.join(f'{speed:.4g}' for speed in speeds):.200}; keep the rows of one"
        )
