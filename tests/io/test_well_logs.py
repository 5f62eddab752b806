from pathlib import Path

import numpy as np
import pytest

import nlk

DATA = Path(__file__).parents[3] / "shared/data"
ROWS = [f"{100 + 0.5 * row} 180 {100 - 4 * row} 2.{row}" for row in range(6)]
SPEEDS = 304800 / (100 - 4 * np.arange(6))


def format_log(rows, curves="DEPT.M DTS.US/F DT.US/F RHOB.G/C3"):
    head = "~V\nVERS. 2.0 :\nWRAP. NO :\n~W\nNULL. -999.25 :\n~C\n"
    return head + "".join(f"{curve} :\n" for curve in curves.split()) + "~A\n" + "\n".join(rows)


@pytest.mark.parametrize(
    ("name", "count", "length", "density", "long_wave", "ray"),
    [
        ("well_F03-02.las", 3322, 506.27, 2242.5, 3682.56, 3755.48),
        ("well_P-135.las", 2237, 340.92, 2524.3, 4563.49, 4584.71),
    ],
)
def test_real_logs(name, count, length, density, long_wave, ray):
    if not (DATA / name).exists():
        pytest.skip(f"the public log {name} is not in {DATA}")
    bar = nlk.Bar(nlk.read_layers(DATA / name))
    assert len(bar.layers) == count
    assert bar.density == pytest.approx(density, abs=0.05)
    measured = bar.length, bar.wave_speed, bar.length / bar.stack.travel_time.sum()
    assert measured == pytest.approx((length, long_wave, ray), abs=0.005)


@pytest.mark.parametrize("direction", [1, -1])
def test_the_top_layer_comes_first_and_null_ends_are_dropped(write_file, direction):
    rows = ["99.5 180 -999.25 2", *ROWS, "103 180 80 -9999"][::direction]
    layers = nlk.read_layers(write_file(format_log(rows), "well.LAS"))
    assert [layer.wave_speed for layer in layers] == pytest.approx(SPEEDS)
    assert [layer.density for layer in layers] == pytest.approx(range(2000, 2600, 100))
    assert [layer.thickness for layer in layers] == [0.5] * 6


@pytest.mark.parametrize(
    ("curves", "row"),
    [
        ("DEPTH.FT DTCO.US/M RHOZ.K/M3", "250 2400"),
        ("DEPT.F AC.usec/ft DEN.gm/cc", "76.2 2.4"),
        ("MD.ft VP.KM/S RHOB.G/CM3", "4 2.4"),
        ("DEPT.ft DTC.US/F DT.US/F DRHO.G/C3 RHOB.G/C3", "50 76.2 0.1 2.4"),
    ],
)
def test_curves_and_units_of_other_contractors(write_file, curves, row):
    layer = nlk.read_layers(write_file(format_log([f"10 {row}", f"11 {row}"], curves), "a.las"))[0]
    assert (layer.thickness, layer.wave_speed, layer.density) == pytest.approx((0.3048, 4000, 2400))


@pytest.mark.parametrize(
    "null", ["-999.25", "-9999", "0", "999.25", "9999", "1e30", "NaN", "NA", ""]
)
def test_a_gap_is_reported_and_closed_only_on_request(write_file, null):
    rows = [*ROWS[:2], *([f"101 180 {null} 2.2"] if null else []), *ROWS[3:]]
    path = write_file(format_log(rows), "well.las")
    with pytest.raises(ValueError, match=r"gap.*100\.5 to 101\.5 m"):
        nlk.read_layers(path)
    below = nlk.read_layers(path, depths=(101.5, 200))
    assert [layer.wave_speed for layer in below] == pytest.approx(SPEEDS[3:])
    filled = nlk.Bar(nlk.read_layers(path, interpolate_gaps=True))
    assert filled.length == pytest.approx(3)
    assert filled.stack.travel_time.sum() == pytest.approx(sum(0.5 / SPEEDS))


def test_a_curve_is_chosen_by_renaming_it(write_file):
    path = write_file(format_log(ROWS, "DEPT.M DTS.US/F SON1.US/F RHOB."), "well.las")
    with pytest.raises(ValueError, match="no column of DT"):
        nlk.read_layers(path)
    with pytest.raises(ValueError, match=r"RHOB needs a unit"):
        nlk.read_layers(path, headers={"SON1": "DT"})
    layers = nlk.read_layers(path, headers={"SON1": "DT", "RHOB": "RHOB (g/cc)"})
    assert [layer.wave_speed for layer in layers] == pytest.approx(SPEEDS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("depth,dt\n1,2\n", "not a whole LAS file"),
        (format_log(ROWS)[:-7], "not a whole LAS file"),
        (format_log(ROWS).replace("DTS", "GR. :\nDTS"), "one value for each curve"),
        (format_log(ROWS).replace("DTS.US/F :", ""), "one value for each curve"),
        (format_log([]), "under two rows"),
        (format_log(ROWS).replace("G/C3", "K/M3"), "check the curves and their units"),
        (format_log(ROWS).replace("DEPT.M", "TIME.S"), "convertible to m"),
        (format_log(ROWS).replace("DTS", "DT"), "could each be"),
        (format_log(ROWS + ROWS[2:]), "turns back at 102.5 m"),
    ],
)
def test_a_broken_log_is_refused(write_file, text, cause):
    with pytest.raises(ValueError, match=cause):
        nlk.read_layers(write_file(text, "well.las"))


@pytest.mark.parametrize("depths", [(1700, 1900), (1900, 1700), (1712.34, 1713)])
def test_a_log_is_cut_exactly_at_the_depths(write_file, depths):
    rows = [f"{1650.03 + 0.1524 * row:.4f} 180 {80 + row % 7} 2.4" for row in range(2000)]
    layers = nlk.read_layers(write_file(format_log(rows), "well.las"), depths=depths)
    assert nlk.Bar(layers).length == pytest.approx(abs(depths[1] - depths[0]), abs=1e-9)


@pytest.mark.parametrize(("unit", "density", "cut"), [("K/M3", "2400", 1), ("G/C3", "2.45", 1)])
def test_a_log_cut_within_its_last_number_is_refused(write_file, unit, density, cut):
    text = format_log([f"{row} 100 {density}" for row in (1, 2, 3)], f"DEPT.M DT.US/F RHOB.{unit}")
    assert len(nlk.read_layers(write_file(text, "well.las"))) == 3
    with pytest.raises(ValueError, match="cut off"):
        nlk.read_layers(write_file(text[:-cut], "well.las"))


@pytest.mark.parametrize(
    "text",
    [
        format_log([row.replace(" ", "\n") for row in ROWS]).replace("WRAP. NO", "WRAP. YES"),
        format_log([f"{row} NaN" for row in ROWS], "DEPT.M DTS.US/F DT.US/F RHOB.G/C3 GR.API"),
        format_log([row.replace(".", ",") for row in ROWS]),
        format_log([row.replace(" 180", "0-999.25") for row in ROWS]),
        format_log(ROWS).replace("~A", "~Other\nRun 1. Top: 100\n~A DEPT DTS DT RHOB\n# note"),
    ],
)
def test_other_layouts_of_a_log(write_file, text):
    layers = nlk.read_layers(write_file(text, "well.las"))
    assert [layer.wave_speed for layer in layers] == pytest.approx(SPEEDS)


def test_wave_selects_the_shear_sonic_and_q_is_not_dropped(write_file):
    path = write_file(format_log(ROWS), "well.las")
    assert nlk.read_layers(path, "shear")[0].wave_speed == pytest.approx(304800 / 180)
    path = write_file(format_log(ROWS, "DEPT.M QP. DT.US/F RHOB.G/C3"), "well.las")
    with pytest.raises(ValueError, match="reference_omega="):
        nlk.read_layers(path)
    assert nlk.read_layers(path, reference_omega=1e5)[0].quality_factor == pytest.approx(180)
