"""Layers from a table or a well log."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from nlk.atomic_file import FilePath
from nlk.io import moduli, units
from nlk.io.headers import Quantity, has_word, parse_header
from nlk.io.logs import read_log
from nlk.io.rows import SUMMARY_TOLERANCE, Column
from nlk.io.table import Headers, Table, open_table
from nlk.media.layers import MIN_QUALITY_FACTOR, Layer
from nlk.media.material import WaveType
from nlk.validation import Array, validate_positive

MAX_DENSITY = 1e5  # kg/m³: four times osmium's
MIN_SPEED = 0.5  # m/s: below the shear speed of a soft gel
MAX_SPEED = 25_000  # m/s: above the speed along a graphite plane
MAX_GAS_DENSITY = 15  # kg/m³: anything lighter is a gas or a foam,
MAX_GAS_SPEED = 2500  # m/s: and twice as fast as hydrogen at most

THICKNESS = Quantity(
    "thickness",
    ("m",),
    "thickness|thick|thk",
    "[hdtl]|d[xz]|length|width|height",
    "layer|ply|bed|nominal",
)
DEPTH = Quantity("depth", ("m",), "depth|top|bottom|base", "z", "layer")
DENSITY = Quantity("density", ("kg/m^3",), "density|dens|rhob?|ρ", qualifiers="mass|bulk|layer")
REPEAT_COUNT = Quantity(
    "count",
    (),
    "count|repeats?|repetitions|plies|layers|quantity|qty",
    qualifiers="number|no|n|ply|layer",
)
QUALITY_FACTOR = Quantity(
    "quality factor", (units.DIMENSIONLESS,), "q[pslm]?|quality", qualifiers="factor|mechanical"
)
LOSS_FACTOR = Quantity(
    "loss factor",
    (units.DIMENSIONLESS,),
    "loss|tan|tan[dδ]|tandelta",
    "eta|η",
    "factor|tangent|delta|[dδ]",
)
_LOSS_WORDS = "q[pslm]?|loss|tan|attenuation|atten|absorption|damping|decrement|viscosity|zeta|ζ"


def read_layers(
    path: FilePath,
    wave: WaveType | None = None,
    *,
    reference_omega: float | None = None,
    headers: Headers = None,
    decimal: str | None = None,
    sheet: str | None = None,
    depths: tuple[float, float] | None = None,
    interpolate_gaps: bool = False,
) -> list[Layer]:
    """Return the layers in a table (CSV, TSV, plain columns, xlsx) or a well log (LAS), in order.

    A table needs a thickness, a density, and a modulus or a wave speed. The layers are in SI
    where the file names units, and as written where it names none.

    Args:
        path: The file.
        wave: `"plate"`, `"rod"` or `"shear"`, as in `Material.make_layer`. Required where the
            table gives more than one elastic constant.
        reference_omega: [rad/time] The frequency at which the moduli hold. Required for a column
            of Q or loss factor.
        headers: Clearer headers, as in `{"E": "modulus (GPa)"}`, where `None` omits a column;
            or a list of them all.
        decimal: `"."` or `","`, for a table that does not show which 7,800 or 7.800 uses.
        sheet: The name of the sheet, for a workbook with several tables.
        depths: [m] The top and the bottom at which to cut a log.
        interpolate_gaps: Whether to fill gaps inside a log from their edges, not refuse them.
    """
    if wave not in (None, *moduli.WAVES):
        raise ValueError(f"wave must be 'plate', 'rod' or 'shear', got {wave!r:.60}")
    if reference_omega is not None:
        reference_omega = validate_positive("reference_omega", reference_omega)
    path = Path(path).expanduser()
    if path.suffix.lower() == ".las":
        rows = read_log(path, wave, headers, depths, interpolate_gaps)
    elif depths is not None or interpolate_gaps:
        raise ValueError(f"depths and interpolate_gaps are for a .las file, got {path.name}")
    else:
        rows = _read_table(open_table(path, _classify_header, headers, decimal, sheet), wave)
    if reference_omega is None and np.isfinite(rows[:, 3]).any():
        raise ValueError(
            f"{path} gives a Q or a loss factor, which needs the frequency at which the moduli "
            "were measured; pass reference_omega=, which is 2π times it, or omit it with headers="
        )
    return [
        Layer(thickness, modulus, density, q, reference_omega if q < math.inf else None)
        for thickness, modulus, density, q in rows.tolist()
    ]


def _classify_header(text: str) -> str | None:
    header = parse_header(text)
    quantities = (THICKNESS, DEPTH, DENSITY, moduli.MODULUS, moduli.SPEED)
    return next((quantity.name for quantity in quantities if quantity.rank_header(header)), None)


def _read_table(table: Table, wave: WaveType | None) -> Array:
    """Return each layer's thickness, modulus, density and Q, `[layer, 4]`."""
    if not (thickness := table.find_column(THICKNESS)):
        if table.find_indices(DEPTH):
            raise ValueError(
                f"{table.source_name} holds depths, which may be the layers' tops, centres or "
                "bottoms; give each layer one row, and add a column of thickness"
            )
        raise table.build_missing_error("thickness", "thickness")
    if not (density := table.find_column(DENSITY)):
        raise table.build_missing_error("density", "density")
    for index in table.find_indices(REPEAT_COUNT):
        if set(table.get_sample(index)) - {"1"}:
            cause = f"{table.headers[index].text!r} may repeat layers; list each one, or omit it"
            raise table.build_error(cause, {index: None})
    elastic = moduli.find_elastic_columns(table, wave)
    loss = _find_loss_column(table, wave)
    columns = [thickness, density, *elastic.values(), *([loss] if loss else [])]
    values = dict(zip(columns, table.read_columns(columns).T))
    for column in (thickness, density):
        cause = "it must be positive, got {:g}"
        table.check_rows(values[column] <= 0, column, cause, values[column] / column.factor)
    modulus = moduli.compute_modulus(table, elastic, values, values[density], wave)
    if density.unit:
        _check_plausibility(table, density, values[density], modulus)
    _check_row_labels(table, thickness, values[thickness], values[density])
    lossless = np.full(len(modulus), math.inf)
    quality_factor = _compute_quality_factor(table, loss, values[loss]) if loss else lossless
    return np.column_stack([values[thickness], modulus, values[density], quality_factor])


def _check_row_labels(table: Table, column: Column, thickness: Array, density: Array) -> None:
    """Raise if the last row is a total, or if a row that was read may be a comment."""
    above = density[:-1]
    if len(above) > 1 and math.isclose(thickness[-1], thickness[:-1].sum()):
        means = [above.mean(), np.average(above, weights=thickness[:-1])]
        is_mean = np.isclose(density[-1], means, SUMMARY_TOLERANCE).any()
        is_new = not np.isclose(density[-1], above, SUMMARY_TOLERANCE).any()
        if math.isclose(density[-1], above.sum()) or (is_mean and is_new):
            cause = "the row may be the sum of those above; label it Total, or split it in two"
            table.check_rows(np.arange(len(density)) == len(above), column, cause)
    is_marked = [cells[0].startswith("#") for cells in table.sample if any(cells)][: len(density)]
    cause = "its # may start a label or a comment; remove it, or put a space after it"
    table.check_rows(np.array(is_marked) & (not all(is_marked)), column, cause)


def _check_plausibility(table: Table, column: Column, density: Array, modulus: Array) -> None:
    """Raise at a `density` [kg/m³] and `modulus` [Pa] that no material has."""
    speed = np.sqrt(modulus / density)
    max_speed = np.where(density < MAX_GAS_DENSITY, MAX_GAS_SPEED, MAX_SPEED)
    cause = (
        "no material has {:g} kg/m³ and {:g} Pa, a wave speed of {:.3g} m/s; check the units, the "
        "decimal mark, and that no thousands separator splits a cell"
    )
    is_implausible = (density > MAX_DENSITY) | (speed < MIN_SPEED) | (speed > max_speed)
    table.check_rows(is_implausible, column, cause, density, modulus, speed)


def _find_loss_column(table: Table, wave: WaveType | None) -> Column | None:
    """Return the column of Q or loss factor, if any; raise at any other measure of loss."""
    quantities = {i: q for q in (QUALITY_FACTOR, LOSS_FACTOR) for i in table.find_indices(q)}
    other_wave = "q[pl]" if wave == "shear" else "qs"
    indices = [i for i in quantities if not has_word(table.headers[i].name, other_wave)]
    index = table.select_index(indices, "loss")
    if index is not None:
        unit = table.get_unit(index)
        if unit in ("", "%") or units.get_factor(unit, "rad/s"):  # "Q (1 MHz)"
            column = table.make_column(index, quantities[index], "%" if unit == "%" else "")
            return replace(column, allows_blanks=True)
    for index, header in table.headers.items():
        is_loss = has_word(header.name, _LOSS_WORDS) or header.unit.startswith(("dB", "Np"))
        if is_loss and table.get_sample(index):
            cause = (
                f"{header.text!r} describes loss, which is read only as a column 'Q' or 'loss "
                "factor'; convert it (Q = ω/(2αc), α in nepers per length), or omit it"
            )
            raise table.build_error(cause, {index: None})
    return None


def _compute_quality_factor(table: Table, column: Column, values: Array) -> Array:
    """Return Q from the `values` of a column of Q or loss factor; a blank is lossless."""
    with np.errstate(divide="ignore"):
        quality_factor = values if column.quantity is QUALITY_FACTOR else 1 / values
    cause = f"Q must be at least {MIN_QUALITY_FACTOR:g}, got {{:g}}; leave a lossless layer blank"
    table.check_rows(quality_factor < MIN_QUALITY_FACTOR, column, cause, quality_factor)
    return np.where(np.isnan(values), math.inf, quality_factor)
