"""The modulus of one type of wave, from the elastic constants in a table."""

from dataclasses import replace

import numpy as np

from nlk.io import units
from nlk.io.headers import Quantity, has_word
from nlk.io.rows import Column
from nlk.io.table import Table
from nlk.media.material import Material, WaveType
from nlk.validation import Array

type ElasticColumns = dict[tuple[str, Quantity], Column]  # by wave type, "any" or "ratio"

WAVES = ("plate", "rod", "shear")
SPEED_TOLERANCE = 0.03  # relative: a modulus and ρc² of one wave, each rounded to three digits
ISOTROPY_TOLERANCE = 0.1  # relative: a modulus and that which the other constants imply

MODULUS = Quantity(
    "modulus",
    ("Pa",),
    "modulus|mod|stiffness|youngs?|e?modul|e",
    "[mygμ]|mu|e([ltxyz123]|11|22|33|xx|yy|zz)|c(11|22|33|44|55|66)",
    "elastic|elasticity|tensile|compressive|flexural|longitudinal|axial|transverse|constrained|p"
    "|wave|pwave|plate|uniaxial|strain|shear|rigidity|storage|static|dynamic|through|thickness"
    "|plane|out|[ltxyz123]|11|22|33|dry|wet|secant|tangent|compression|tension|normal|radial|hoop"
    "|parallel|perpendicular|direction|measured|nominal",
)
SPEED = Quantity(
    "wave speed",
    ("m/s",),
    "speed|velocity|vel|(sound|wave)speed",
    "[cv](p|l|s|t|0|long|shear)?",
    "longitudinal|long|compressional|shear|transverse|[plst0]|bar|rod|wave|sound|sonic|acoustic",
)
POISSON_RATIO = Quantity(
    "Poisson's ratio", (units.DIMENSIONLESS,), "poissons?|nu|ν", "v|pr", "ratio|coefficient|number"
)
_WAVE_WORDS = {
    MODULUS: {
        "shear": "shear|rigidity|[gμ]|mu|c(44|55|66)",
        "plate": "constrained|p|pwave|plate|uniaxial strain|m|c(11|22|33)|^longitudinal modulus$",
        "rod": r"youngs?|y|e\w{0,2}|emodul|elastic|elasticity|tensile",
    },
    SPEED: {
        "shear": "shear|transverse|[cv]?[st]|[cv]shear",
        "rod": "bar|rod",
        "plate": "longitudinal|compressional|[cv]?(p|l|long)",
    },
}


def find_elastic_columns(table: Table, wave: WaveType | None) -> ElasticColumns:
    """Return the columns of moduli, speeds and Poisson's ratio that bear on `wave`."""
    ratios = [index for index in table.find_indices(POISSON_RATIO) if table.get_sample(index)]
    if not table.find_indices(MODULUS) or any(table.get_unit(index) for index in ratios):
        ratios = [index for index in ratios if table.headers[index].name != "v"]  # a speed
    groups: dict[tuple[str, Quantity], list[int]] = {}
    for quantity, words in _WAVE_WORDS.items():
        for index in table.find_indices(quantity):
            name = table.headers[index].name
            kind = next((kind for kind in words if has_word(name, words[kind])), "any")
            if index not in ratios:
                groups.setdefault((kind, quantity), []).append(index)
    if wave is None:
        # Without `wave` the waves are longitudinal, and a shear constant only qualifies Young's.
        shear = [groups.pop(("shear", quantity), []) for quantity in _WAVE_WORDS]
        indices = [*group for (_, quantity), group in groups.items() if quantity is MODULUS]
        is_young = indices and ("plate", MODULUS) not in groups
        if is_young and (others := ratios + shear[0] + _find_other_constants(table)):
            first, second = (table.headers[i].text for i in (indices[0], others[0]))
            table.select_index(indices, "modulus")
            raise ValueError(
                f"{table.source_name}: {first!r} beside {second!r} gives one modulus for wide "
                "plates and another for a thin rod; pass wave='plate', wave='rod' or wave='shear'"
            )
        speeds = [*group for (_, quantity), group in groups.items() if quantity is SPEED]
        groups = {("any", MODULUS): indices, ("any", SPEED): speeds}
    else:
        groups["ratio", POISSON_RATIO] = ratios
        if len(groups) > 2 or ratios:  # beside other constants, the usual meanings hold
            for kind, quantity in (("rod", MODULUS), ("plate", SPEED)):
                groups.setdefault((kind, quantity), []).extend(groups.pop(("any", quantity), []))
    columns = {}
    for (kind, quantity), group in groups.items():
        if (selected := table.select_index(group, quantity.name)) is not None:
            column = table.make_column(selected, quantity)
            columns[kind, quantity] = replace(column, allows_blanks=True)
    if not columns:
        raise table.build_missing_error("modulus or wave speed (for shear, pass wave=)", "modulus")
    return columns


def _find_other_constants(table: Table) -> list[int]:
    """Return the indices of elastic constants that are not read, such as a bulk modulus or ν12."""
    pattern = r"poissons?|(nu|[νvg]) ?(\d\d|[xyz]{2}|lt)|bulk modulus|lam[eé]"
    return [
        i for i, h in table.headers.items() if has_word(h.name, pattern) and table.get_sample(i)
    ]


def compute_modulus(
    table: Table,
    columns: ElasticColumns,
    values: dict[Column, Array],
    density: Array,
    wave: WaveType | None,
) -> Array:
    """Return each row's modulus for `wave`, from the `values` of `columns` and its `density`."""
    known = {kind: np.full(len(density), np.nan) for kind in (*WAVES, "any", "ratio")}
    for (kind, quantity), column in columns.items():
        given = values[column]
        if quantity is not POISSON_RATIO:
            is_bad = (given < 0) | np.isinf(given) | ((given == 0) & (kind != "shear"))
            cause = "it must be positive and finite, got {:g}"
            table.check_rows(is_bad, column, cause, given / column.factor)
            given = np.where(given > 0, given, np.nan)  # a fluid has no shear modulus
        if quantity is SPEED:
            given = density * given**2
            cause = (
                "the modulus is {:.4g}, but density times speed squared is {:.4g}; pass wave='rod' "
                "or wave='plate' if they are of different waves, or omit one as in headers={}"
            )
            remedy = np.full(len(density), repr({column.header.text: None}))
            is_conflict = np.abs(given / known[kind] - 1) > SPEED_TOLERANCE
            table.check_rows(is_conflict, column, cause, known[kind], given, remedy)
        known[kind] = np.where(np.isnan(known[kind]), given, known[kind])
    first = next(iter(columns.values()))
    modulus = known["any"]
    if wave and all(kind != "any" for kind, _ in columns):
        modulus = known[wave]
        implied = _derive_modulus(table, first, known | {wave: np.nan * density}, density, wave)
        cause = (
            "the modulus is {:.4g}, but the other constants imply {:.4g}; omit one with headers="
        )
        is_conflict = np.abs(implied / modulus - 1) > ISOTROPY_TOLERANCE
        table.check_rows(is_conflict, first, cause, modulus, implied)
        modulus = np.where(np.isnan(modulus), implied, modulus)
    cause = "the cell is empty; give a modulus or a wave speed"
    if wave:
        cause = (
            f"wave={wave!r} needs its own modulus or speed, or two other constants of a solid, "
            "such as Young's modulus and a Poisson's ratio below 0.5"
        )
    table.check_rows(np.isnan(modulus), first, cause)
    return modulus


def _derive_modulus(
    table: Table, column: Column, known: dict[str, Array], density: Array, wave: WaveType
) -> Array:
    """Return the modulus of `wave` from two `known` constants of each row; NaN without two."""
    plate, young, shear, ratio = (known[kind] for kind in (*WAVES, "ratio"))
    with np.errstate(divide="ignore", invalid="ignore"):
        for implied in (young / (2 * shear) - 1, (plate / 2 - shear) / (plate - shear)):
            ratio = np.where(np.isnan(ratio), implied, ratio)
        for implied in (
            2 * shear * (1 + ratio),
            plate * (1 + ratio) * (1 - 2 * ratio) / (1 - ratio),
        ):
            young = np.where(np.isnan(young), implied, young)
    cause = "no isotropic solid has a Poisson's ratio of {:.3g}; it must lie between -1 and 0.5"
    table.check_rows((ratio <= -1) | (ratio > 0.5), column, cause, ratio)
    modulus = np.full(len(density), np.nan)
    for row in np.flatnonzero((young > 0) & (ratio < 0.5)):
        modulus[row] = Material(young[row], ratio[row], density[row]).make_layer(1, wave).modulus
    return modulus
