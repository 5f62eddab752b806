"""Files in the layouts of instruments and data sheets: each is read, or its remedy reads it."""

import ast
import math
import re
from pathlib import Path

import numpy as np
import pytest

import nlk

SAMPLES = Path(__file__).parent / "samples"
GAUGES = {"points": [0.1, 0.2], "field": "strain"}
RENAMED = GAUGES | {"headers": ["time (s)", "a", "b", ""]}


def parse_remedies(reader, name, cause):
    """Return the arguments `headers` that the refusal of the sample `name` suggests."""
    with pytest.raises(ValueError, match=cause) as error:
        reader(SAMPLES / name)
    return [ast.literal_eval(text) for text in re.findall(r"headers=(\{.*?\})", str(error.value))]


@pytest.mark.parametrize(
    ("name", "options", "first_time", "first_row"),
    [
        ("hopkinson_bar_header.csv", GAUGES, 0, [0.001, 0.0005]),
        ("voltage_suffix.csv", GAUGES, 0, [0.5, 0.2]),
        ("mixed_volt_units.csv", GAUGES, 0, [0.5, 0.5]),
        ("microstrain_numbered.csv", {"points": [0.1, 0.2]}, 0, [5e-4, 2e-4]),
        ("gauge_dropped.csv", {}, 0, [5e-6, 6e-6, 7e-6]),
        ("compressive_stress.csv", {}, 0, [-5e6, -2e6]),
        ("scope_numbered_channels.csv", GAUGES, -1e-6, [1e-3, 0]),
        ("scope_numbered_channels.csv", RENAMED, -1e-6, [1e-3, 0]),
        ("scope_start_increment.csv", GAUGES, -2e-6, [0.1, 0]),
        ("scope_start_increment.csv", RENAMED, -2e-6, [0.1, 0]),
    ],
)
def test_record_samples(name, options, first_time, first_row):
    record = nlk.read_record(SAMPLES / name, **options)
    assert record.times == pytest.approx(first_time + 1e-6 * np.arange(3))
    assert record.fields["stress" if "stress" in name else "strain"][0] == pytest.approx(first_row)


@pytest.mark.parametrize(
    ("name", "options", "attribute", "expected"),
    [
        ("dot_thousands.tsv", {"decimal": ","}, "modulus", [2.1e11, 3.5e9]),
        ("ton_per_mm3.csv", {}, "density", [7850, 1200]),
        ("tenth_inch_depth.las", {}, "thickness", [0.1524] * 3),
        ("dt1_before_dtco.las", {}, "wave_speed", [3048, 304800 / 90, 3810]),
        ("las3_comma.las", {}, "thickness", [0.5] * 3),
    ],
)
def test_layer_samples(name, options, attribute, expected):
    layers = nlk.read_layers(SAMPLES / name, **options)
    assert [getattr(layer, attribute) for layer in layers] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("reader", "name", "cause"),
    [
        ("read_record", "time_unit_missing.csv", r"names no unit in \['time'\]"),
        ("read_record", "repeated_times.csv", "row 4.*earlier row"),
        ("read_record", "quoted_lines.csv", "quotes round each line"),
        ("read_dispersion", "stacked_branches.csv", "3 branches.*5428, 5428, 98[67]"),
        ("read_dispersion", "band_columns.bands", "4 columns"),
        ("read_layers", "depth_table.csv", "holds depths.*add a column of thickness"),
        ("read_layers", "dot_thousands.tsv", "decimal="),
        ("read_layers", "unquoted_thousands.csv", "thousands separator"),
        ("read_layers", "youngs_modulus_poisson.csv", "wave='plate'"),
    ],
)
def test_refused_samples(reader, name, cause):
    with pytest.raises(ValueError, match=cause):
        getattr(nlk, reader)(SAMPLES / name)


def test_channel_numbers_are_not_positions():
    with pytest.raises(ValueError, match="points="):
        nlk.read_record(SAMPLES / "channel_numbers.csv", field="strain")


@pytest.mark.parametrize(("wave", "speed"), [("rod", 1377), ("plate", 1825)])
def test_wave_selects_the_modulus(wave, speed):
    layers = nlk.read_layers(SAMPLES / "youngs_modulus_poisson.csv", wave=wave)
    assert nlk.Bar.periodic(layers).wave_speed == pytest.approx(speed, abs=0.5)


@pytest.mark.parametrize(
    ("name", "cause", "attribute", "expected"),
    [
        ("units_in_footer.csv", "names no unit", "thickness", [0.005]),
        ("wrong_suggested_unit.csv", "names no unit", "modulus", [200e9]),
        ("ply_moduli.csv", "E1.*E2.*E3", "modulus", [140e9, 10e9, 10e9]),
        ("deviated_well.las", "deviated", "thickness", [0.5, 1]),
    ],
)
def test_each_remedy_for_layers_gives_its_reading(name, cause, attribute, expected):
    remedies = parse_remedies(nlk.read_layers, name, cause)
    layers = [nlk.read_layers(SAMPLES / name, headers=remedy)[0] for remedy in remedies]
    assert [getattr(layer, attribute) for layer in layers] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "wavenumber", "frequency"),
    [("reduced_wavenumber.csv", 100 * math.pi, 61000), ("omega_in_hertz_title.csv", 160, 38000)],
)
def test_the_remedy_for_a_dispersion_table_gives_its_values(name, wavenumber, frequency):
    (remedy,) = parse_remedies(nlk.read_dispersion, name, "headers=")
    curve = nlk.read_dispersion(SAMPLES / name, headers=remedy)
    assert curve.wavenumber[-1] == pytest.approx(wavenumber)
    assert curve.omega[-1] == pytest.approx(math.tau * frequency)


def test_the_remedy_for_a_missing_gauge_unit_gives_equal_traces():
    (remedy,) = parse_remedies(nlk.read_record, "gauge_unit_missing.csv", "names no unit")
    record = nlk.read_record(SAMPLES / "gauge_unit_missing.csv", headers=remedy)
    assert record.velocity[0] == pytest.approx([0.5, 0.5])
