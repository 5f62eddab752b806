"""`learn` from whole fields and from gauges, and the coverage of its report."""

from functools import cache

import numpy as np
import pytest
from materials import PAPER, THREE, make_packet

import nlk

GAUGES = (15.2, 36.3, 69.9, 108.1)  # in cells


@cache
def simulate_record(bar, load="end", cell_count=160, crossing_count=0.9, gauges=None):
    length = cell_count * bar.period
    width = 2.2 / bar.band_edge

    def pulse(t):
        return np.exp(-((t / width - 4) ** 2))

    def profile(x):
        return np.exp(-(((x - length / 2) / (bar.wave_speed * width)) ** 2))

    loads = {
        "end": {"left": nlk.Driven(pulse)},
        "leaves": {"left": nlk.Loaded(pulse), "right": nlk.Open()},
        "state": {"initial_velocity": profile},
        "force": {"force": lambda x, t: profile(x) * pulse(t)},
        "packet": {"left": nlk.Driven(make_packet(bar.band_edge / 2, cycles=8)[0])},
    }
    times = np.linspace(
        0, crossing_count * length / bar.wave_speed, int(5 * cell_count * crossing_count)
    )
    points = np.array(gauges) * bar.period if gauges else np.linspace(0, length, 877)
    return nlk.simulate(bar, nlk.Experiment((0, length), **loads[load]), times, points)


def add_noise(clean, field="velocity", seed=0, rows=slice(None), columns=slice(None), level=None):
    """Noise at 5% of a whole field's RMS, or at 1% of the gauges' peak."""
    values = clean.fields[field][rows][:, columns]
    scale = 0.05 * values.std() if len(clean.points) > 10 else 0.01 * np.abs(values).max()
    noise = np.random.default_rng(seed).normal(0, scale if level is None else level, values.shape)
    return nlk.Record(clean.times[rows], clean.points[columns], **{field: values + noise})


def measure_error(kernel, bar, band_fraction=0.8):
    assert kernel.is_stable and kernel.report.max_omega >= band_fraction * bar.band_edge
    omega = np.linspace(0, band_fraction * bar.band_edge, 100)
    return np.abs(kernel.group_velocity(omega) - bar.group_velocity(omega)).max() / bar.wave_speed


@pytest.mark.parametrize(
    ("bar", "load", "crossing_count"),
    [
        (PAPER, "end", 0.9),
        (THREE, "end", 0.9),
        (THREE, "end", 2.5),
        (THREE, "leaves", 2),
        (PAPER, "state", 0.9),
        (THREE, "force", 0.9),
    ],
)
def test_whole_field_under_each_load(bar, load, crossing_count):
    kernel = nlk.learn(
        add_noise(simulate_record(bar, load, crossing_count=crossing_count)), density=bar.density
    )
    assert measure_error(kernel, bar) < 5e-4
    assert kernel.moment(2) == pytest.approx(bar.density * bar.wave_speed**2, rel=1e-3)


@pytest.mark.parametrize(
    ("field", "band_fraction", "limit"),
    [("stress", 0.8, 5e-4), ("strain", 0.75, 1.5e-3), ("displacement", 0.5, 1e-3)],
)
def test_each_field_gives_a_kernel(field, band_fraction, limit):
    assert (
        measure_error(
            nlk.learn(add_noise(simulate_record(THREE), field), density=1), THREE, band_fraction
        )
        < limit
    )
    gauges = add_noise(simulate_record(THREE, cell_count=300, gauges=GAUGES), field)
    assert measure_error(nlk.learn(gauges, density=1), THREE, band_fraction) < 1e-2


def test_a_clean_field_shows_the_band_edge():
    kernel = nlk.learn(add_noise(simulate_record(PAPER), level=0), density=1)
    assert measure_error(kernel, PAPER, 0.9) < 2e-4 and not kernel.report.noise_limited
    assert kernel.highest_frequency == pytest.approx(PAPER.band_edge, rel=0.03)


def test_shuffled_and_missing_samples():
    rng = np.random.default_rng(0)
    clean = simulate_record(PAPER)
    rows = rng.permutation(720)[:650]
    columns = rng.permutation(877)[:750]
    assert (
        measure_error(nlk.learn(add_noise(clean, rows=rows, columns=columns), density=1), PAPER)
        < 1e-3
    )


@pytest.mark.parametrize("bar", [PAPER, THREE])
@pytest.mark.parametrize(
    "configuration",
    [
        {"cell_count": 300, "gauges": GAUGES},
        {"cell_count": 180, "crossing_count": 3, "gauges": GAUGES},  # with echoes
        {
            "cell_count": 120,
            "crossing_count": 2.2,
            "gauges": GAUGES,
        },  # an echo close behind the pulse
        {
            "load": "state",
            "cell_count": 400,
            "crossing_count": 0.6,
            "gauges": (184.2, 160.4, 124.1, 100.3),
        },
        {
            "load": "state",
            "cell_count": 400,
            "crossing_count": 0.6,
            "gauges": (110, 172.3, 224.1, 248, 294),
        },
    ],
)
def test_gauge_arrays(bar, configuration):
    assert (
        measure_error(
            nlk.learn(add_noise(simulate_record(bar, **configuration)), density=1), bar, 0.75
        )
        < 1e-2
    )


def test_the_band_covers_the_truth_wherever_the_gauges_sit():
    rng = np.random.default_rng(0)
    covered = []
    widths = []
    positions = tuple(np.sort(np.add.outer(GAUGES, rng.uniform(0, 5, 12)).ravel()))
    clean = simulate_record(PAPER, cell_count=300, gauges=positions)
    for seed in range(20):
        columns = 12 * np.arange(4) + rng.integers(12, size=4)
        kernel = nlk.learn(add_noise(clean, seed=seed, columns=columns, level=0.01), density=1)
        omega = np.linspace(0, kernel.report.max_omega, 40)
        difference = np.abs(kernel.group_velocity(omega) - PAPER.group_velocity(omega))
        covered.append(difference <= kernel.report.uncertainty(omega))
        widths.append(kernel.report.error)
        assert kernel.report.noise_limited
    assert np.mean(covered) > 0.93 and np.median(widths) < 0.015


def test_offsets_gains_and_a_reversed_gauge_do_not_matter():
    original = add_noise(simulate_record(THREE, cell_count=300, gauges=GAUGES))
    distorted = original.velocity * [1, -3, 0.5, 20] + [5, 0, -2, 1]
    kernel = nlk.learn(
        nlk.Record(1e6 * original.times, 1e3 * original.points, stress=distorted), density=1
    )
    assert 1e3 * kernel.wave_speed == pytest.approx(nlk.learn(original, density=1).wave_speed, 1e-3)


def test_several_records_are_better_than_one():
    clean = simulate_record(PAPER)
    records = [add_noise(clean, seed=seed, level=clean.velocity.std()) for seed in range(4)]
    one, four = (nlk.learn(source, density=1) for source in (records[0], records))
    assert four.report.uncertainty(2) < 0.75 * one.report.uncertainty(2)
    assert measure_error(four, PAPER, 0.6) < 3e-3


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("length", [0.5, 2, 5])
def test_impact_with_higher_bands_or_spectral_notches(seed, length):
    rng = np.random.default_rng(seed)
    bar = nlk.Bar.periodic([nlk.Layer(1, 1, 1), nlk.Layer(*rng.uniform([0.3, 3, 1], [2, 50, 2]))])
    duration = length * np.pi / bar.band_edge
    crossing = bar.period / bar.wave_speed
    impact = nlk.Loaded(lambda t: np.sin(np.pi * t / duration) * (t < duration))
    experiment = nlk.Experiment((0, 250 * bar.period), left=impact, right=nlk.Open())
    times = np.linspace(0, 270 * crossing, 2700)
    points = np.array(GAUGES) * bar.period
    clean = nlk.simulate(bar, experiment, times, points, fields="velocity")
    kernel = nlk.learn(add_noise(clean, level=0 if seed % 2 else None), density=bar.density)
    assert measure_error(kernel, bar, 0.45) < 1e-2 and kernel.report.max_omega < bar.band_edge


@pytest.mark.parametrize(
    ("channels", "offset_cells"),
    [([0, 2, 1, 3], 0), ([1, 0, 2, 3], 0), ([0, 1, 2, 3], [0, 10, 0, 0])],
)
def test_swapped_channels_and_mistyped_positions_are_refused(channels, offset_cells):
    original = add_noise(simulate_record(PAPER, cell_count=300, gauges=GAUGES))
    points = original.points + np.multiply(offset_cells, PAPER.period)
    with pytest.raises(ValueError, match="gauges disagree"):
        nlk.learn(
            nlk.Record(original.times, points, velocity=original.velocity[:, channels]), density=1
        )


@pytest.mark.parametrize("gauge", [0, 3])
def test_small_position_error_widens_the_error_band(gauge):
    original = add_noise(simulate_record(PAPER, cell_count=300, gauges=GAUGES))
    points = original.points + PAPER.period * (np.arange(4) == gauge)
    kernel = nlk.learn(nlk.Record(original.times, points, velocity=original.velocity), density=1)
    assert abs(kernel.wave_speed - PAPER.wave_speed) < kernel.report.uncertainty(0)


def test_records_of_two_materials_are_refused():
    original = add_noise(simulate_record(PAPER, cell_count=300, gauges=GAUGES))
    faster = nlk.Record(original.times, 1.2 * original.points, velocity=original.velocity)
    with pytest.raises(ValueError, match="records 0 and 1 disagree"):
        nlk.learn([original, faster], density=1)


def test_noise_free_gauges_are_not_reported_as_noise_limited():
    report = nlk.learn(
        add_noise(simulate_record(PAPER, cell_count=300, gauges=GAUGES), level=0), density=1
    ).report
    assert not report.noise_limited and "where the gauges sit" in str(report)


def test_oversampled_traces_are_decimated():
    clean = simulate_record(PAPER, cell_count=300, gauges=GAUGES)
    times = np.linspace(0, clean.times[-1], 100_000)
    values = np.column_stack([np.interp(times, clean.times, trace) for trace in clean.velocity.T])
    kernel = nlk.learn(add_noise(nlk.Record(times, clean.points, velocity=values)), density=1)
    assert measure_error(kernel, PAPER) < 1e-2


@pytest.mark.parametrize(
    ("rows", "columns", "message"),
    [
        (np.s_[:], [100], "one gauge"),
        (np.s_[:20], np.s_[:], "too short"),
        (np.s_[:90], np.s_[:], "too short"),
        (np.s_[:], np.s_[:90], "too short"),
        (np.s_[:260], [50, 120, 200, 270], "too short"),
        (np.s_[::9], np.s_[:], "aliased in time"),
        (np.s_[::12], [50, 120, 200, 270], "aliased"),
        (np.s_[:], np.s_[::12], "aliased in space"),
        (np.s_[:], [100, 101], "further apart"),
    ],
)
def test_data_that_cannot_identify_a_kernel(rows, columns, message):
    with pytest.raises(ValueError, match=message):
        nlk.learn(add_noise(simulate_record(PAPER), rows=rows, columns=columns), density=1)


def test_a_narrow_packet_cannot_count_the_wavelengths_between_gauges():
    with pytest.raises(ValueError, match="too narrow in band"):
        nlk.learn(add_noise(simulate_record(PAPER, "packet", 400, 1.2, GAUGES)), density=1)


@pytest.mark.parametrize("points", [2, 4, 200])
@pytest.mark.parametrize(("scale", "message"), [(1, "noise"), (0, "never changes")])
def test_a_record_with_no_wave(points, scale, message):
    values = scale * np.random.default_rng(0).normal(size=(500, points))
    with pytest.raises(ValueError, match=message):
        nlk.learn(nlk.Record(np.arange(500), np.arange(points), strain=values), density=1)


def test_reflection_at_a_gauge_is_reported_as_the_cause():
    drive = nlk.Driven(lambda t: np.exp(-(((t - 4) / 0.7) ** 2)))
    record = nlk.simulate(PAPER, nlk.Experiment((0, 34), drive), np.linspace(0, 130, 1500), [8, 32])
    kernel = nlk.learn(record, density=1)
    band_fraction = kernel.report.max_omega / PAPER.band_edge * (1 - 1e-9)
    assert measure_error(kernel, PAPER, band_fraction) < kernel.report.error < 0.1
    assert "reflection" in kernel.report.limited_by and "limited" not in kernel.report.measure


def test_band_from_gauges_ends_below_a_narrow_stop_band():
    bar = nlk.Bar.periodic([nlk.Layer(0.5, 1, 1), nlk.Layer(0.5, 1.15, 1)])
    record = add_noise(simulate_record(bar, cell_count=300, gauges=GAUGES), level=0.003)
    kernel = nlk.learn(record, density=1)
    assert 0.7 < kernel.report.max_omega / bar.band_edge < 1


@pytest.mark.parametrize("modulus", [1.1, 1.2, 1.3])
def test_band_from_a_whole_field_ends_below_a_narrow_stop_band(modulus):
    bar = nlk.Bar.periodic([nlk.Layer(0.5, 1, 1), nlk.Layer(0.5, modulus, 1)])
    kernel = nlk.learn(add_noise(simulate_record(bar, cell_count=110), level=0), density=1)
    assert 0.7 < kernel.report.max_omega / bar.band_edge < 1
