"""Well logs in the Log ASCII Standard (LAS), versions 1.2 to 3."""

import math
import re
from pathlib import Path

import numpy as np

from nlk.io import units
from nlk.io.sources import open_text
from nlk.io.table import HeaderRow, Headers
from nlk.media.material import WaveType
from nlk.validation import Array, validate_vector

UNDECLARED_NULLS = (-999.25, -9999, -99999, 999, 999.25, 999.99, 999.999, 9999, 9999.25, 9999.99)
SPEED_RANGE = (100, 20_000)  # m/s; a sample outside it is null
DENSITY_RANGE = (100, 25_000)  # kg/m³; likewise
MAX_STEP_RATIO = 1.75  # to the local median step: halfway to one missing row, with a margin
MEDIAN_WINDOW = 9  # samples: the step may change from one logging run to the next
MAX_DEVIATION = 0.01  # relative difference of vertical and measured thickness

# Patterns of mnemonics, best first.
_SONIC = (
    "dt",
    r"dt(c|co|p|4p|24|l|ln|lf)\d?|ac|sonic|slowness",
    "vp",
    "velp?|pvel|velocity",
    r"dt\d",
)
_SHEAR_SONIC = ("dts", r"dt(sm|sh|4s)\d?", "vs|vels|svel")
_DENSITY = ("rhob", r"(rho[bz8]?|z?den|dens|density|denb)\d?")
_SHEAR = "(?i)(?!.*compress).*(shear|stoneley)"  # in the description of a curve
_HEADER_LINE = re.compile(r"(?m)^ *([^#.\s][^.\n]*?)[ \t]*\.([^\s:]*)([^:\n]*):?(.*)")


class Log(HeaderRow):
    """The curves of a LAS file, each headed by its mnemonic and unit."""

    def __init__(self, path: Path, headers: Headers) -> None:
        definitions, self.values = _parse_log(path)
        mnemonics, self.units, _, self.descriptions = zip(*definitions)
        texts = [
            f"{name} ({unit})".removesuffix(" ()") for name, unit in zip(mnemonics, self.units)
        ]
        super().__init__(str(path), texts, headers)

    def find_curves(self, pattern: str) -> list[int]:
        """Return the indices of the curves whose mnemonics match `pattern`."""
        return [i for i, header in self.headers.items() if re.fullmatch(pattern, header.name)]

    def select_curve(self, patterns: tuple[str, ...], excluded: str = "(?!)") -> int:
        """Return a renamed curve, else the best match whose description is not `excluded`."""
        renamed = [i for i in self.find_curves("|".join(patterns)) if i in self.renames]
        for matches in map(self.find_curves, patterns):
            matches = renamed or [
                i for i in matches if not re.match(excluded, self.descriptions[i])
            ]
            if (index := self.select_index(matches, patterns[0].upper())) is not None:
                return index
        raise self.build_missing_error(patterns[0].upper(), patterns[0].upper())

    def convert_curve(self, index: int, si_unit: str) -> Array:
        """Return the values of the curve `index` in `si_unit`, with NaN at nulls."""
        header = self.headers[index]
        unit = (index in self.renames and header.unit) or units.normalize_text(self.units[index])
        unit = re.sub(r"^0?\.1(?=[^\d ])", "0.1 ", unit)  # .1IN
        if not (factor := units.get_factor(unit, si_unit)):
            cause = f"{header.name.upper()} needs a unit convertible to {si_unit}, got {unit!r}"
            raise self.build_error(cause, {index: f"{header.name} (<unit>)"})
        nulls = [null for null in UNDECLARED_NULLS if null < 0 or si_unit != "m"]
        return np.where(np.isin(self.values[index], nulls), np.nan, self.values[index]) * factor


def read_log(
    path: Path,
    wave: WaveType | None,
    headers: Headers,
    depths: tuple[float, float] | None,
    interpolate_gaps: bool,
) -> Array:
    """Return each sample's thickness, modulus, density and Q, `[sample, 4]`, from the top down."""
    if wave == "rod":
        raise ValueError("wave must be 'plate' or 'shear' for a log of bulk speeds, got 'rod'")
    log = Log(path, headers)
    depth = _read_depth(log)
    sonic = log.select_curve(_SHEAR_SONIC) if wave == "shear" else log.select_curve(_SONIC, _SHEAR)
    is_speed = "v" in log.headers[sonic].name
    with np.errstate(divide="ignore"):
        speed = log.convert_curve(sonic, "m/s") if is_speed else 1 / log.convert_curve(sonic, "s/m")
    density = log.convert_curve(log.select_curve(_DENSITY), "kg/m^3")
    loss = np.zeros(len(depth))
    index = log.select_index(log.find_curves("qs?" if wave == "shear" else "qp?"), "Q")
    if index is not None:
        loss = 1 / np.where(log.values[index] > 0, log.values[index], np.nan)
    is_valid = (SPEED_RANGE[0] < speed) & (speed < SPEED_RANGE[1]) & np.isfinite(depth + loss)
    is_valid &= (DENSITY_RANGE[0] < density) & (density < DENSITY_RANGE[1])
    if is_valid.sum() < 2:
        raise ValueError(
            f"{path} has under two rows with a speed in {SPEED_RANGE} m/s and a density in "
            f"{DENSITY_RANGE} kg/m³; check the curves and their units"
        )
    centres, thickness, known = _cut_log(path, depth, is_valid, depths, interpolate_gaps)
    slowness, density, loss = (
        np.interp(centres, depth[known], values)
        for values in (1 / speed[known], density[known], loss[known])
    )
    with np.errstate(divide="ignore"):
        return np.column_stack([thickness, density / slowness**2, density, 1 / loss])


def _parse_log(path: Path) -> tuple[list[list[str]], Array]:
    """Return each curve's mnemonic, unit, code and description, and the values `[curve, row]`."""
    with open_text(path) as file:
        text = re.sub(r"(?m)^[ \t]*#.*\n|[\ufeff\x1a]", "", file.read())
    sections: dict[str, str] = {}
    for title, body in re.findall(r"(?ms)^[ \t]*~(\w*)[^\n]*\n?(.*?)(?=^[ \t]*~|\Z)", text):
        aliases = {"log_definition": "c", "log_data": "a"}
        key = aliases.get(title.lower(), title[:1].lower() if "_d" not in title.lower() else "")
        sections[key] = sections.get(key, "") + body if key == "a" else sections.get(key, body)
    entries = _HEADER_LINE.findall(sections.get("v", "") + sections.get("w", ""))
    settings = {name.upper(): (unit, value.strip().upper()) for name, unit, value, _ in entries}
    definitions = [list(entry) for entry in _HEADER_LINE.findall(sections.get("c", ""))]
    if not definitions or "a" not in sections:
        raise ValueError(
            f"{path} is not a whole LAS file: it lacks curves or data; export it again"
        )
    data = re.sub(r'"[^"\n]*"', "text", sections["a"])
    if settings.get("DLM", ("", ""))[1] == "COMMA" or not re.search(r"\d[ \t]+[-\d]", data):
        rows = [line.split(",") for line in data.split("\n") if line.strip()]
    else:  # fixed-width columns may leave no space before a minus sign
        data = re.sub(r"(\.\d+)-", r"\1 -", data.replace(",", "."))
        rows = [cells for line in data.split("\n") if (cells := line.split())]
    is_wrapped = settings.get("WRAP", ("", ""))[1] == "YES"
    if is_wrapped and all(len(row) == 1 for row in rows):
        rows = [data.split()]
    cells = [*row for row in rows]
    count = len(definitions)
    if len(cells) % count or not (is_wrapped or all(len(row) == count for row in rows)):
        raise ValueError(
            f"{path} is not a whole LAS file: its rows do not hold one value for each curve of "
            f"the {count}; export it again"
        )
    above = cells[count - 1 : -1 : count][-MEDIAN_WINDOW:]
    lengths = set(map(len, above))
    is_short = len(lengths) == 1 and len(cells[-1]) < min(lengths)
    is_short |= bool(above) and all(
        0 < 5 * _parse_value(cells[-1]) < _parse_value(c) for c in above
    )
    if is_short and not text[-1].isspace():
        raise ValueError(
            f"{path} may be cut off within its last number, {cells[-1]!r}; export it again, or "
            "end it with a line break if it is whole"
        )
    values = np.fromiter(map(_parse_value, cells), float).reshape(-1, count)
    values[values == _parse_value(settings.get("NULL", ("", ""))[1])] = np.nan
    definitions[0][1] = definitions[0][1] or settings.get("STRT", ("", ""))[0]
    return definitions, values.T


def _parse_value(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return math.nan


def _read_depth(log: Log) -> Array:
    """Return the depths [m], positive downwards; raise if a vertical depth disagrees."""
    vertical = log.find_curves("tvd.*")[:1]
    named = [index for index in log.find_curves("depth?") if index in log.renames]
    first = min(log.headers)
    index = (named or ([] if first in log.find_curves("(dep|md).*") else vertical) or [first])[0]
    depth = log.convert_curve(index, "m")
    if vertical and not named:
        steps = np.abs(np.diff([depth, log.convert_curve(vertical[0], "m")]))
        if abs(np.nansum(steps[1] - steps[0])) > MAX_DEVIATION * np.nansum(steps[0]):
            cause = "the well is deviated; choose the vertical depth if the beds are horizontal"
            raise log.build_error(cause, {vertical[0]: "DEPTH"}, {index: "DEPTH"})
    return depth if (depth > 0).any() else -depth


def _cut_log(
    path: Path,
    depth: Array,
    is_valid: Array,
    depths: tuple[float, float] | None,
    interpolate_gaps: bool,
) -> tuple[Array, Array, Array]:
    """Return the depth and thickness of each sample within `depths`, and the valid rows, sorted."""
    limits = np.sort(validate_vector("depths", depths)) if depths is not None else [-np.inf, np.inf]
    if len(limits) != 2:
        raise ValueError(f"depths must be (top, bottom) in metres, got {depths}")
    top, bottom = limits
    first, last = np.flatnonzero(is_valid)[[0, -1]]
    rows = first + np.flatnonzero(np.isfinite(depth[first : last + 1]))
    rows = rows[::-1] if depth[first] > depth[last] else rows
    upper = depth[rows[:-1]]
    lower = depth[rows[1:]]
    if (is_reversed := (lower <= upper) & (lower <= bottom) & (upper >= top)).any():
        raise ValueError(
            f"{path}: the depth repeats or turns back at {upper[is_reversed][0]:g} m; keep one run"
        )
    centres, indices = np.unique(depth[rows], return_index=True)
    rows = rows[indices]
    steps = np.pad(np.diff(centres), MEDIAN_WINDOW // 2, "reflect")
    usual_step = np.median(np.lib.stride_tricks.sliding_window_view(steps, MEDIAN_WINDOW), axis=1)
    valid = np.flatnonzero(is_valid[rows])
    upper = centres[valid[:-1]]
    lower = centres[valid[1:]]
    usual_step = usual_step[valid[:-1]]
    is_gap = (np.diff(valid) > 1) | (lower - upper > MAX_STEP_RATIO * usual_step)
    is_gap &= np.minimum(lower, bottom) - np.maximum(upper, top) > usual_step
    if is_gap.any() and not interpolate_gaps:
        spans = [f"{start:g} to {end:g} m" for start, end in zip(upper[is_gap], lower[is_gap])]
        raise ValueError(
            f"{path} has {len(spans)} gap(s) with no sonic or no density: {', '.join(spans[:5])}; "
            "choose an unbroken interval with depths=(top, bottom), or pass interpolate_gaps=True"
        )
    padded = np.pad(centres, 1, "reflect", reflect_type="odd")
    thickness = np.diff(np.clip((padded[1:] + padded[:-1]) / 2, top, bottom))
    is_inside = thickness > 1e-9 * thickness.max()  # rounding leaves slivers at the cuts
    if not is_inside.any():
        raise ValueError(f"depths={depths} misses {path}: {centres[0]:g} to {centres[-1]:g} m")
    return centres[is_inside], thickness[is_inside], rows[valid]
