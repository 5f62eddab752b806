"""The grammar of a header: whole words that name a quantity, a position, and a unit."""

import math
import re
from sys import intern
from typing import NamedTuple

from nlk.io import units

MAX_HEADER_LENGTH = 200  # what follows is prose, and would only slow the patterns

_START = r"(?<![^\W_])"  # of a word; an underscore separates words
_NUMBER = r"(?P<number>[-+]?(?:\d+(?:[.,]\d+|\.)?|\.\d+)(?:e[-+]?\d+)?)"
_LENGTH = (
    r"(?:[kcmμun]?m|in(?! \w?(?:m|Pa)\b)|inch(?:es)?|ft|feet|å|microns?|[a-z]*met(?:er|re)s?)"
    r"(?![^\W_]|[/_ ]s\b|/[mμ]|\^)"  # "1 mm/s" is no position
)
_CONDITION = r"[kmg]?hz|rad/s|[^ -~\u0370-\u03ff]\S*"  # "at 1 MHz", "at 20 °C"
_MARK = rf"(?P<mark>{_START}(?:(?:x|z|pos|position)[ _]*[=:]|at[ _])|@)[ _]*"
_NO_FRACTION = r"(?!( \d+)?/\d)"  # "at 1 1/2 in" is not at 1
_POSITIONS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_MARK}(?>{_NUMBER}){_NO_FRACTION}(?:[ _]?(?P<unit>{_LENGTH}|{_CONDITION}))?",  # x=1 m
        rf"{_START}(?<![.,^/*-])(?<!/\()x?(?![\d.]+e){_NUMBER} ?(?P<unit>{_LENGTH})",  # 10 mm
        rf"{_START}x[_ ]?(?=-?\d+[.,]\d|-?\d+_){_NUMBER}(?:_(?P<unit>{_LENGTH}))?",  # x_10_mm
        rf"(?:^|(?<=^[uv][_(]))(?=.*[.,e]){_NUMBER}(?=\)?$|\)? [(\[])(?P<unit>)",  # 0.01, v(0.01)
    )
]
_BRACKETS = re.compile(r"\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)|\[([^\]]*)\]|\{([^}]*)\}")
_POWER_OF_TEN = r"1e[-+]?\d|10\^"
_TERM = rf"(?:{units.UNIT_WORD})(?:\^?-\d|\^?[2-4])?(?![^\W_])"
_BARE_UNIT = re.compile(rf"(?i){_START}(?:in[ _])?((?:1/)?{_TERM}(?:[/_ ·]+{_TERM})*|%)")


class Header(NamedTuple):
    """A parsed header; "v at x=10 mm (m/s)" has name "v", position 10 in "mm", and unit "m/s"."""

    text: str
    name: str  # lower-case words, separated by single spaces
    unit: str
    position: float | None
    position_unit: str
    is_marked: bool  # by "x=", "at" or "@", so that the number is certainly a position


class Quantity(NamedTuple):
    """The vocabulary of one kind of column. Each pattern matches one lower-case word."""

    name: str
    si_units: tuple[str, ...]
    nouns: str
    symbols: str = "(?!)"  # weaker than a noun: they count only with a fitting unit, or none
    qualifiers: str = "(?!)"  # the other words that the name may hold

    def accepts_unit(self, unit: str) -> bool:
        """Return whether `unit` has a dimension in which this quantity is given."""
        return any(units.get_factor(unit, si_unit) for si_unit in self.si_units)

    def rank_header(self, header: Header) -> int:
        """Return 2 if a noun in `header` names this quantity, 1 if a symbol does, else 0."""
        words = header.name.split()
        vocabulary = f"{self.nouns}|{self.symbols}|{self.qualifiers}|of|the|in|at"
        if not all(re.fullmatch(vocabulary, word) for word in words):
            return 0
        if has_word(header.name, self.nouns):
            return 2
        is_other = units.find_si_unit(header.unit) and not self.accepts_unit(header.unit)
        return int(has_word(header.name, self.symbols) and not is_other)


def has_word(name: str, pattern: str) -> bool:
    """Return whether `pattern` matches whole words of `name`."""
    return bool(re.search(rf"(?<!\S)(?:{pattern})(?!\S)", name))


def parse_header(text: str) -> Header:
    """Return the parts of the header `text`."""
    rest = re.sub(r"['’]s\b|[$*]+$", "", text[:MAX_HEADER_LENGTH], flags=re.IGNORECASE)
    rest = re.sub(r"(?i)(omega|ω|\bw) ?/ ?(2 ?(π|pi)|\(2 ?(π|pi)\))", "f", rest)
    rest = re.sub(r"(?<=[A-Za-z][a-z]{3})(?=[A-Z])", " ", rest)  # LayerThickness, but not meV
    rest = re.sub(r"(?<=\b[EGM])['’′]{2}", " loss", rest)  # E'' is a loss modulus
    rest = re.sub(r"(?i)tan ?\((\w+)\)", r"tan \1", rest)
    rest = re.sub(r"\+/?-|±", " ± ", rest)
    position = None
    parts: dict[str, str] = {}
    if match := next(filter(None, (pattern.search(rest) for pattern in _POSITIONS)), None):
        parts = match.groupdict("")
        position = float(parts["number"].replace(",", "."))
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", parts["number"]):
            position = math.nan  # a decimal comma, or thousands
        rest = f"{rest[: match.start()]} {rest[match.end() :]}"
        rest = re.sub(r"[(\[][\s,;]*[)\]]|(?i:\bat\b)|@", " ", rest)
    name, unit = _split_unit(rest.strip(" _,;"))
    name = " ".join(re.findall(r"[^\W_]+|±", name.casefold()))
    position_unit = intern(parts.get("unit", ""))  # the columns of a wide table share their words
    return Header(text, intern(name), intern(unit), position, position_unit, "mark" in parts)


def strip_brackets(unit: str) -> str:
    """Return the unit in "(mm)" or "[in mm]"; a dash or a 1 is the unit of a pure number."""
    while match := _BRACKETS.fullmatch(unit := unit.strip(" ,;")):
        unit = "".join(match.groups(""))
    return "" if unit in ("-", "1") else re.sub(r"(?i)^in (?=[^\W\d])", "", unit)


def _split_unit(text: str) -> tuple[str, str]:
    """Return `text` without its unit, and the unit.

    The unit is in the last brackets, follows a stroke or a comma, or consists of unit words. If
    none of these is recognised, the last brackets hold an unknown unit.
    """
    bracketed = [(match, strip_brackets(match[0])) for match in _BRACKETS.finditer(text)][::-1]
    masked = _BRACKETS.sub(lambda match: "\0" * len(match[0]), text)
    starts = [word.start() for word in re.finditer(r"[^\W_]+|%", masked)]
    matches = filter(None, (_BARE_UNIT.match(masked, start) for start in starts))
    bare = [(match, match[1]) for match in matches if _is_bare_unit(match, text)]
    if match := re.search(rf"[/,] ?(..+|[ms]$)|(?:[x×*] ?|\b)(?={_POWER_OF_TEN})(.+)", masked):
        bare.append((match, strip_brackets(text[match.start(match.lastindex or 0) :])))
    bare.sort(key=lambda candidate: candidate[0].start())
    known = [candidate for candidate in bracketed + bare if units.find_si_unit(candidate[1])]
    for match, unit in known or bracketed:
        name = f"{text[: match.start()]} {text[match.end() :]}"
        if scale := re.search(rf"(?<![^\W_])[x×] ?(?:{_POWER_OF_TEN}|1000+\b).*", name):
            return name[: scale.start()], f"{unit}; {scale[0]}"  # a factor, or a divisor?
        return name, unit
    return text, ""


def _is_bare_unit(match: re.Match[str], text: str) -> bool:
    """Return whether the unit words in `match` are the unit of the header `text`, not its name."""
    unit = match[1]
    if not match.start():
        return (unit == text and len(unit) > 1) or bool(re.search("(?i)strain|ε", unit))
    if unit.lower() == "in":
        return text[match.start() - 1] == "_"
    if len(unit) == 1 or unit in ("US", "MS"):  # "gauge S" is a label
        return unit in ("m", "s", "V", "%") or (text.isupper() and unit[-1] in "MS")
    return True
