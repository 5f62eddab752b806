"""The book's example files, and the test for units that its template uses."""

from pathlib import Path

import pytest

import nlk
from nlk.io.table import has_units

BOOK = Path(__file__).parents[2] / "book"


def test_the_example_files_describe_one_laminate():
    bar = nlk.Bar.periodic(nlk.read_layers(BOOK / "examples/laminate.csv"))
    assert bar.wave_speed == pytest.approx(1816.52, abs=0.005)
    curve = nlk.read_dispersion(BOOK / "examples/dispersion.csv")
    for source in curve, nlk.read_record(BOOK / "examples/gauges.csv"):
        kernel = nlk.learn(source, density=bar.density)
        assert kernel.wave_speed == pytest.approx(1816.52, rel=0.01)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("h (mm),E (GPa),rho (kg/m3)\n5,200,7800\n", True),
        ("time,v at x=1 m\nus,mm/s\n0,1\n", True),
        ("h,E,rho\n5,200000,7.8e-9\n", False),
        ("k (1/m),omega (rad/s)\n1,2\n", True),
        ("h,E,rho,T (K)\n5,200000,7.8e-9,293\n", False),
    ],
)
def test_has_units_tells_whether_a_result_is_in_si(write_file, text, expected):
    assert has_units(write_file(text)) is expected
