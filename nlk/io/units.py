"""Units as people spell them, converted by Pint."""

import math
import re
import unicodedata
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from nlk.io.sources import import_optional_dependency

DIMENSIONLESS = "m/m"
SI_UNITS = (DIMENSIONLESS, *"m s Pa kg/m^3 m/s 1/s 1/m J V N m/s^2 K".split())  # noqa: SIM905
MAX_UNIT_LENGTH = 40

_SYMBOLS = "m km cm mm μm um nm pm Å in ft s ms μs us ns ps fs g kg t lb N kN GN dyn rad meV eV"
_SYMBOLS += " Pa kPa MPa GPa TPa psi ksi Hz kHz MHz GHz THz V mV cc sec msec usec μsec nsec"
_SPELLED = (
    "(?:tera|giga|mega|kilo|centi|milli|micro|nano|pico)?(?:met(?:re|er)|second|pascal|hertz|volt)s?"
    "|inch(?:es)?|feet|microns?|angstroms?|cycles?"
)
MICROSTRAIN = "(?:micro|[μu])[ -]?strains?|[μu]ε"
# What a word means where it makes no sense as written.
_MEANINGS = {symbol.casefold(): symbol for symbol in _SYMBOLS.split()} | {
    word: meaning
    for meaning, words in {
        "ft": "f",
        "thou": "mil mils",
        "Mpsi": "msi mpsi",
        "g": "gm gr",
        "kg": "k",
        "lb": "lbm lbs",
        "kg m": "kgm",
        "g cm": "gcm",
        "g/cc": "gcc",
        "cc": "ccm",
        "percent": "pct percent",
        "lb/ft^3": "pcf",
        "m/s": "mps",
        "km/s": "kmps",
        "us/ft": "uspf",
        "cycle": "cyc",
        "/": "per",
        "1/": "inv",
        "1": "strain ε",
        "1e-3": "millistrain mε",
        "1e-6": "μe ue",
    }.items()
    for word in words.split()
}
# Outside brackets only these words are units, so that a bar, a rod or a point is none.
UNIT_WORD = "|".join([_SPELLED, MICROSTRAIN, *sorted(_MEANINGS.keys() - {"strain", "ε", "f", "k"})])
_REWRITES = (
    (r"^[xX×*]\s*(?=1)|[{}$]", ""),
    (rf"(?i){MICROSTRAIN}", "1e-6"),
    (r"(?i)[_·⋅×]|(?<=[a-z])\.(?=[a-z])", " "),
    (r"(?i)/c3$", "/cc"),
    (r"(?i)(?<=[a-df-zå])(-?\d)\b", r"^\1"),  # cm3, s-1
    (r"(?<![\d.])\b10-(?=\d)", "10^-"),
    (r"π", " pi"),
    (r"V/V$", "V"),  # a bridge's output is no strain until it is calibrated
    (r"\b[MP](?=[ms]\b)", lambda prefix: prefix[0].lower()),  # title case, not megametres
    (r"(?i)\btons?(?=\W+[cm]?m)", "tonne"),  # Pint's ton is 2000 lb
    (r"\bgrad\b", "Grad"),  # lower case, not gradians
    (r"(?i)^(°|deg ?)[CF]$", "K"),  # only ever recognised, never converted
)


def normalize_text(text: str) -> str:
    """Return `text` without typographic forms: cm⁻¹ becomes cm^-1."""
    text = re.sub("[⁻⁰¹²³⁴-⁹]+", r"^\g<0>", text)
    return " ".join(re.sub("[−–]", "-", unicodedata.normalize("NFKC", text)).split())


@lru_cache(4096)
def get_factor(unit: str, si_unit: str) -> float | None:
    """Return `unit` in `si_unit`, with cycles as 2π; None if unknown or of another dimension."""
    for quantity in _parse_unit(unit):
        if quantity.is_compatible_with(si_unit):
            hertz = sum(power for name, power in quantity.unit_items() if name.endswith("hertz"))
            return float(f"{quantity.m_as(si_unit):.15g}") * math.tau**hertz
    return None


def find_si_unit(unit: str) -> str | None:
    """Return the member of `SI_UNITS` with the dimension of `unit`, if any."""
    return next((si_unit for si_unit in SI_UNITS if get_factor(unit, si_unit)), None)


def find_stated_units(text: str) -> list[str]:
    """Return the units in prose such as "thickness in mm"; not that of "a 5 mm plate"."""
    pattern = (
        rf"(?i)((?<![\w^-])[-+\d.]+ ?)?(?<![^\W\d])(?:(?:1/)?(?:{UNIT_WORD})(?![^\W\d])[\w/^-]*|%)"
    )
    stated = []
    for match in re.finditer(pattern, text):
        # One letter, or an English word, is a unit only where a unit is announced.
        is_weak = len(match[0]) == 1 or match[0].lower() in ("in", "us", "second", "pm")
        is_announced = re.search(r"(?i)(\bin |[(\[]|\bunits?\W+|\w[:=] ?)$", text[: match.start()])
        is_listed = match[0] in ("us", "s", "m") and re.search("[,;] *$", text[: match.start()])
        if not match[1] and (is_announced or is_listed or not is_weak):
            stated.append(match[0])
    return stated


@cache
def _get_registry() -> Any:
    return import_optional_dependency("pint").UnitRegistry()


@lru_cache(1024)
def _parse_unit(unit: str) -> list[Any]:
    """Return the readings of `unit` as Pint quantities, starting with the unit as written."""
    written = unit
    for pattern, replacement in _REWRITES:
        written = re.sub(pattern, replacement, written)
    # Pint skips unknown characters, and evaluates a power of any size.
    is_malformed = re.search(r"[^\w\s^*/()%.+-]|(\^|\*\*)\W*(\d{3}|[\d\W]*(\^|\*\*))", written)
    if is_malformed or not 0 < len(unit) <= MAX_UNIT_LENGTH or re.fullmatch("[1-9]|0", unit):
        return []
    folded = re.sub(r"(?![eE][-+]?\d)[^\W\d]+", lambda word: _find_meaning(word[0]), written)
    if "pi" not in folded:  # in 2π/A the letter is a lattice constant
        folded = re.sub(r"\b(A|[Aa]ng)\b", "Å", folded)
    folded = re.sub("^/", "1/", folded.strip())
    split = re.sub(r"ms\b", "m s", folded)  # ms-1 is a speed
    spellings = [written, folded, folded.replace(" ", "/", 1), split]  # kg_m3 implies a division
    registry = _get_registry()
    quantities = []
    for spelling in dict.fromkeys(spellings):
        with suppress(Exception):  # Pint's parser raises errors of many types
            quantity = registry.Quantity(registry.parse_expression(spelling))
            if 0 < quantity.magnitude < math.inf:
                quantities.append(quantity)
    return quantities


def _find_meaning(word: str) -> str:
    """Return Pint's spelling of `word`, in whatever letter case that is written."""
    folded = word.casefold()
    return _MEANINGS.get(folded, folded if re.fullmatch(_SPELLED, folded) else word)
