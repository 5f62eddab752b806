"""Numbers as they are typed: 1234.5, 1.234,5, 1 234,5, 1.2D3 or 5 mm."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

from nlk.io.units import normalize_text

_PLAIN_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?([eE][-+]?\d+)?", re.ASCII)
_CELL = re.compile(r"([-+]?[.,]?\d(?:[\d.,]|[ '’]\d)*+)(?:[eEdD]([-+]?\d+))? ?([^\W\d][^,;]*|%)?")
_NOTATIONS = {
    mark: re.compile(rf"[-+]?(\d*|[1-9]\d{{0,2}}([{group} '’]\d{{3}})+)([{mark}]\d*)?")
    for mark, group in (".,", ",.")
}
_SPECIAL_VALUES = dict.fromkeys(("", "-", "–", "—"), math.nan)
_SPECIAL_VALUES |= dict.fromkeys(("inf", "infinity", "∞"), math.inf)


@lru_cache(256)
def find_readings(cell: str) -> tuple[dict[str, float], str]:
    """Return the value of `cell` for each decimal mark that it allows, and any unit after it."""
    if not (match := _CELL.fullmatch(normalize_text(cell).partition(" #")[0])):
        return {}, ""
    digits, exponent, unit = match.groups("")
    values = {
        mark: float(re.sub(rf"[^-\d{mark}]", "", digits).replace(",", ".") + f"e{exponent or 0}")
        for mark, notation in _NOTATIONS.items()
        if notation.fullmatch(digits)
    }
    if exponent:  # a mantissa has no thousands separator
        values = {mark: value for mark, value in values.items() if mark in digits} or values
    return values, unit


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number, with or without a unit."""
    return bool(_PLAIN_NUMBER.fullmatch(cell) or find_readings(cell)[0])


def parse_number(cell: str, decimal: str | None) -> tuple[float, str]:
    """Return the value of `cell`, NaN if it is blank, and any unit after it."""
    if (decimal == "." or "." not in cell) and _PLAIN_NUMBER.fullmatch(cell):
        return float(cell), ""
    if cell.lower() in _SPECIAL_VALUES:
        return _SPECIAL_VALUES[cell.lower()], ""
    if cell.startswith("="):
        raise ValueError("the formula has no saved value; open it in a spreadsheet and save it")
    values, unit = find_readings(cell)
    if not values:
        raise ValueError(f"{cell!r:.60} is not a number; correct it, or start the row with '# '")
    if len(set(values.values())) > 1 and not decimal:
        raise ValueError(
            f"{cell!r} is {values['.']:g} with decimal='.' and {values[',']:g} with decimal=','; "
            "pass one of these"
        )
    return values.get(decimal or ".", next(iter(values.values()))), unit


def infer_decimal_mark(rows: Sequence[list[str]], separator: str) -> str | None:
    """Return the mark that some cell proves to be decimal, as 3,1 does and 7,800 does not."""
    cells = [*row for row in rows]
    if separator == "," and not any("," in cell and is_number(cell) for cell in cells):
        return "."
    marks = {*values for cell in cells if len(values := find_readings(cell)[0]) == 1}
    return marks.pop() if len(marks) == 1 else None
