"""Constant-Q bars, against independent solutions."""

from dataclasses import replace

import numpy as np
import pytest
from exact import compute_errors, solve_by_transfer_matrices, solve_lossy_elements
from materials import ALUMINIUM, EPOXY, LOSSY, STEEL, make_packet, make_ricker_pulse

import nlk
from nlk.measures import raw_error

LENGTH = 6.37 * LOSSY.period
POINTS = np.linspace(0, LENGTH, 41)


def evaluate_profile(x):
    return np.exp(-((x / LOSSY.period - 4.5) ** 2))


@pytest.mark.parametrize("fraction", [0.1, 0.9, 2.5])
@pytest.mark.parametrize(
    "make_ends",
    [
        lambda signal: (nlk.Driven(signal), nlk.Free()),
        lambda signal: (nlk.Fixed(), nlk.Loaded(signal)),
        lambda signal: (nlk.Open(signal, 1.48e6), nlk.Open()),
    ],
)
def test_every_end(make_ends, fraction):
    signal, peak = make_packet(fraction * LOSSY.band_edge, 1)
    experiment = nlk.Experiment((0, LENGTH), *make_ends(signal))
    times = np.linspace(0, 2 * peak + 3 * LENGTH / LOSSY.wave_speed, 19)
    expected = solve_by_transfer_matrices(
        LOSSY, experiment, times, POINTS, 3 * fraction * LOSSY.band_edge
    )
    record = nlk.simulate(LOSSY, experiment, times, POINTS)
    assert max(compute_errors(record, expected).values()) < 1e-4


def test_thousands_of_layers_of_unequal_quality():
    rng = np.random.default_rng(2)
    speeds = 3500 * np.exp(rng.normal(0, 0.15, 1500))
    qualities = rng.uniform(10, 200, 1500)
    bar = nlk.Bar([nlk.Layer(0.15, 2300 * c**2, 2300, q, 6e4) for c, q in zip(speeds, qualities)])
    experiment = nlk.Experiment((0, bar.length), nlk.Open(make_ricker_pulse(80)[0]), nlk.Open())
    grids = np.linspace(0, 0.16, 400), [0, 100.03, bar.length]
    expected = solve_by_transfer_matrices(bar, experiment, *grids, 2500)
    assert max(compute_errors(nlk.simulate(bar, experiment, *grids), expected).values()) < 1e-4


def test_a_force():
    signal, peak = make_packet(0.7 * LOSSY.band_edge, 1)
    experiment = nlk.Experiment(
        (0, LENGTH), nlk.Fixed(), force=nlk.Source(evaluate_profile, signal)
    )
    times = np.linspace(0, 2 * peak, 9)
    expected = solve_lossy_elements(LOSSY, experiment, times, POINTS, 3 * LOSSY.band_edge)
    record = nlk.simulate(LOSSY, experiment, times, POINTS)
    assert max(compute_errors(record, expected).values()) < 1e-4


def test_an_initial_velocity():
    experiment = nlk.Experiment((0, LENGTH), nlk.Fixed(), initial_velocity=evaluate_profile)
    times = np.linspace(0.3, 1, 6) * LENGTH / LOSSY.wave_speed
    expected = solve_lossy_elements(LOSSY, experiment, times, POINTS, 150 * LOSSY.band_edge, 4)
    record = nlk.simulate(LOSSY, experiment, [0, *times], POINTS)
    assert record.velocity[0] == pytest.approx(evaluate_profile(POINTS), abs=1e-4)
    for name, field in expected.fields.items():
        assert raw_error(record.fields[name][1:], field) < 1e-4


def test_a_flyer_with_little_loss_nears_the_lossless_one_and_does_not_overshoot():
    layers = [ALUMINIUM, EPOXY, STEEL, EPOXY]
    lossy = [replace(layer, quality_factor=1e5, reference_omega=1e6) for layer in layers]
    length = nlk.Bar(layers).length
    flyer = nlk.Experiment((0, length), initial_velocity=lambda x: x < ALUMINIUM.thickness)
    grids = np.linspace(0, 3e-6, 301), np.linspace(0.05, 0.95, 9) * length
    actual, expected = (nlk.simulate(nlk.Bar(each), flyer, *grids) for each in (lossy, layers))
    assert raw_error(actual.displacement, expected.displacement) < 1e-3
    peak_ratios = actual.stress.min(0) / expected.stress.min(0)
    assert peak_ratios.max() < 1.001
    assert np.median(peak_ratios) > 0.999  # the filter rounds off a very brief peak
    assert peak_ratios.min() > 0.95


@pytest.mark.parametrize("quality_factor", [20, 50])
def test_two_scale_carries_a_ricker_pulse_across_100_cells(quality_factor):
    bar = nlk.Bar.periodic(
        [STEEL, replace(EPOXY, quality_factor=quality_factor, reference_omega=6e6)]
    )
    pulse, peak = make_ricker_pulse(0.25 * bar.band_edge / (2 * np.pi))
    length = 100 * bar.period
    experiment = nlk.Experiment((0, length), nlk.Driven(pulse), nlk.Open())
    times = np.linspace(0, 3 * peak + 1.3 * length / bar.wave_speed, 600)
    expected = solve_by_transfer_matrices(bar, experiment, times, [length], 1.2 * bar.band_edge)
    record = nlk.simulate(nlk.TwoScale(nlk.learn(bar), bar), experiment, times, length)
    assert raw_error(record.velocity, expected.velocity) < 0.01
    assert record.unrepresented < 0.01


def test_what_has_no_meaning_with_loss_is_refused_by_name():
    displaced = nlk.Experiment((0, LENGTH), initial_displacement=evaluate_profile)
    with pytest.raises(ValueError, match=r"initial_displacement .* quality_factor"):
        nlk.simulate(LOSSY, displaced, 1e-5, 0)
    with pytest.raises(ValueError, match=r"time_step=1e-08 .* quality_factor"):
        nlk.simulate(LOSSY, nlk.Experiment((0, LENGTH)), 1e-5, 0, 1e-8)


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_step_at_either_end_is_met_at_a_single_early_time(side):
    experiment = nlk.Experiment((0, 10.01 * LOSSY.period), **{side: nlk.Driven(lambda t: 1.0)})
    x = experiment.length * (side == "right")
    record = nlk.simulate(LOSSY, experiment, LOSSY.period / LOSSY.wave_speed, x)
    assert record.velocity == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("steel_quality", [40, np.inf])
@pytest.mark.parametrize(
    "loads", [{"initial_velocity": lambda x: x < 0.01}, {"left": nlk.Driven(lambda t: t > 1e-6)}]
)
def test_late_times_need_only_the_frequencies_that_survive(loads, steel_quality, monkeypatch):
    steel = replace(STEEL, quality_factor=steel_quality, reference_omega=1e6)
    bar = nlk.Bar.periodic([steel, LOSSY.layers[1]])
    experiment = nlk.Experiment((0, 10 * bar.period), **loads)
    grids = np.linspace(0, 3e-4, 31), np.linspace(0, experiment.length, 7)
    actual = nlk.simulate(bar, experiment, *grids)
    monkeypatch.setattr("nlk.solvers.loss_windows.DECAY_EXPONENT", np.inf)
    assert max(compute_errors(actual, nlk.simulate(bar, experiment, *grids)).values()) < 1e-3
