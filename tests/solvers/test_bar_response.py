from dataclasses import replace

import numpy as np
import pytest
from exact import compute_errors, solve_by_spectral_elements, solve_by_transfer_matrices
from materials import (
    ALUMINIUM,
    EPOXY,
    PAPER,
    STEEL,
    THREE,
    make_packet,
    make_random_cell,
    make_ricker_pulse,
)

import nlk

GLUED = nlk.Bar.periodic([STEEL, EPOXY, nlk.Layer(2e-7, 1e8, 1000), ALUMINIUM])
ENDS = {
    "driven, free": lambda g: (nlk.Driven(g), nlk.Free()),
    "fixed, loaded": lambda g: (nlk.Fixed(), nlk.Loaded(g)),
    "open, open": lambda g: (nlk.Open(g), nlk.Open()),
    "loaded, stiff half-space": lambda g: (nlk.Loaded(g), nlk.Open(impedance=9e7)),
    "free, incoming": lambda g: (nlk.Free(), nlk.Open(g, impedance=1e6)),
}


def check_against_transfer_matrices(bar, ends, fraction, cells, crossings=3):
    omega = fraction * bar.band_edge
    load, peak = make_packet(omega, cycles=1)
    length = cells * bar.period
    experiment = nlk.Experiment((-length, 0), *ENDS[ends](load))
    times = np.linspace(0, 2 * peak + crossings * length / bar.wave_speed, 19)
    points = np.linspace(-length, 0, 41)
    expected = solve_by_transfer_matrices(bar, experiment, times, points, 3 * omega)
    assert (
        max(compute_errors(nlk.simulate(bar, experiment, times, points), expected).values()) < 1e-4
    )


@pytest.mark.parametrize("ends", ENDS)
@pytest.mark.parametrize("fraction", [0.1, 0.9, 2.5])
def test_every_end_in_a_band_and_a_gap(ends, fraction):
    check_against_transfer_matrices(THREE, ends, fraction, 11.37)


@pytest.mark.parametrize("bar", [PAPER, GLUED, nlk.Bar.periodic([STEEL])], ids=repr)
@pytest.mark.parametrize("cells", [0.3, 8, 8.001, 8.6])
def test_a_domain_may_end_anywhere_in_a_cell(bar, cells):
    check_against_transfer_matrices(bar, "driven, free", 0.6, cells)


@pytest.mark.parametrize("seed", range(8))
def test_random_cells(seed):
    fraction = np.random.default_rng(seed).uniform(0.05, 1)
    check_against_transfer_matrices(
        make_random_cell(seed), "fixed, loaded", fraction, 3.3, crossings=1
    )


def test_thousands_of_unlike_layers():
    rng = np.random.default_rng(1)
    speeds = 3500 * np.exp(rng.normal(0, 0.15, 2000))
    densities = rng.uniform(2100, 2600, 2000)
    bar = nlk.Bar([nlk.Layer(0.1524, rho * c**2, rho) for c, rho in zip(speeds, densities)])
    pulse, _ = make_ricker_pulse(80)
    experiment = nlk.Experiment((0, bar.length), nlk.Open(pulse), nlk.Open())
    times = np.linspace(0, 0.16, 400)
    points = [0, 100.03, bar.length]
    expected = solve_by_transfer_matrices(bar, experiment, times, points, 2500)
    assert (
        max(compute_errors(nlk.simulate(bar, experiment, times, points), expected).values()) < 1e-4
    )


@pytest.mark.parametrize("bar", [PAPER, THREE], ids=["paper", "three"])
def test_a_force_and_an_initial_velocity(bar):
    length = 6.37 * bar.period
    duration = 1.5 * length / bar.wave_speed
    times = np.linspace(0, duration, 6)
    points = np.linspace(0, length, 77)
    pulse, _ = make_packet(50 / duration, cycles=0.5)

    def evaluate_gaussian(x):
        return np.exp(-((x / bar.period - 4.5) ** 2))

    forced = nlk.Experiment(
        (0, length), nlk.Fixed(), force=lambda x, t: evaluate_gaussian(x) * pulse(t)
    )
    expected = solve_by_spectral_elements(bar, forced, times, points, element_count=1)
    assert max(compute_errors(nlk.simulate(bar, forced, times, points), expected).values()) < 1e-4
    # Interfaces put kinks into this solution, which the elements resolve only in displacement.
    impacted = nlk.Experiment((0, length), nlk.Fixed(), initial_velocity=evaluate_gaussian)
    errors = compute_errors(
        nlk.simulate(bar, impacted, times, points),
        solve_by_spectral_elements(bar, impacted, times, points, 4),
    )
    assert errors["displacement"] < 2e-5 and max(errors.values()) < 5e-3


def test_dalembert():
    rod = nlk.Bar([replace(STEEL, thickness=1)])
    c = STEEL.wave_speed
    times = np.array([0, 0.0737, 0.2]) / c
    x = np.linspace(0, 1, 301)

    def evaluate_gaussian(x):
        return np.exp(-(((x - 0.5) / 0.05) ** 2))

    record = nlk.simulate(
        rod, nlk.Experiment((0, 1), initial_displacement=evaluate_gaussian), times, x
    )
    right = x - c * times[:, None]
    left = x + c * times[:, None]
    strain = (
        -((right - 0.5) * evaluate_gaussian(right) + (left - 0.5) * evaluate_gaussian(left))
        / 0.05**2
    )
    assert record.displacement == pytest.approx(
        (evaluate_gaussian(right) + evaluate_gaussian(left)) / 2, abs=1e-4
    )
    assert nlk.measures.raw_error(record.strain, strain) < 1e-3


def test_a_step_splits_at_an_interface_by_the_impedances():
    first, second = nlk.Layer(1, 4, 1), nlk.Layer(1, 3, 3)  # Z = 2 and 3, c = 2 and 1
    experiment = nlk.Experiment((0, 2), nlk.Driven(lambda t: 1.0))
    record = nlk.simulate(nlk.Bar([first, second]), experiment, 0.75, [0.2, 0.8, 1.2, 1.3])
    assert record.velocity[0] == pytest.approx([1, 0.8, 0.8, 0], abs=1e-9)
    assert record.stress[0] == pytest.approx([-2, -2.4, -2.4, 0], abs=1e-9)
    assert record.displacement[0] == pytest.approx([0.65, 0.32, 0.04, 0], abs=1e-9)


def test_the_impact_keeps_its_energy_and_momentum():
    x = -266.6 + 0.01 * (np.arange(5000) + 0.5)
    record = nlk.simulate(PAPER, nlk.paper.impact(), [0, 7.3, 60], x)
    energy = (record.velocity**2 + record.stress * record.strain).sum(1) * 0.01 / 2
    assert energy == pytest.approx(0.8, rel=1e-9)
    assert record.velocity.sum(1) * 0.01 == pytest.approx(1.6, rel=1e-9)


def test_gravity_accelerates_every_layer_alike():
    bar = nlk.Bar([STEEL, EPOXY, ALUMINIUM])
    edges = np.cumsum([STEEL.thickness, EPOXY.thickness])
    densities = np.array([layer.density for layer in bar.layers])
    falling = nlk.Experiment(
        (0, bar.length), force=lambda x, t: 9.81 * densities[np.searchsorted(edges, x)]
    )
    record = nlk.simulate(bar, falling, [1e-5], np.linspace(0, bar.length, 9))
    assert record.velocity == pytest.approx(9.81e-5, rel=1e-3)
    assert record.displacement == pytest.approx(9.81e-10 / 2, rel=1e-3)


def test_a_weak_fast_ripple_on_a_slow_pulse_is_resolved():
    rod = nlk.Bar([nlk.Layer(1, 1, 1)])

    def load(t):
        return np.exp(-((t / 0.1 - 5) ** 2)) * (1 + 0.01 * np.sin(30_000 * t))

    times = np.linspace(0.7, 0.9, 101)
    record = nlk.simulate(rod, nlk.Experiment((0, 1), nlk.Driven(load)), times, 0.3)
    assert record.velocity[:, 0] == pytest.approx(load(times - 0.3), abs=1e-3)


def test_a_high_density_contrast_stays_accurate():
    bar = nlk.Bar.periodic([nlk.Layer(1e-2, 2e11, 19000), nlk.Layer(1.3e-3, 1.4e5, 1.2)])
    check_against_transfer_matrices(bar, "driven, free", 0.7, 3.2, crossings=1)


@pytest.mark.parametrize("width", [0.1, 0.01])
def test_a_short_pulse_long_after_a_broad_one_is_resolved(width):
    def load(t):
        return np.exp(-((t - 5) ** 2)) + np.exp(-(((t - 700.13) / width) ** 2))

    rod = nlk.Bar([nlk.Layer(1, 1, 1)])
    times = 700.63 + width * np.linspace(-3, 3, 31)
    experiment = nlk.Experiment((0, 1), nlk.Driven(load), nlk.Open())
    record = nlk.simulate(rod, experiment, [*times, 1000], 0.5)
    assert record.velocity[:-1, 0] == pytest.approx(load(times - 0.5), abs=2e-3)


@pytest.mark.parametrize("width", [1e-2, 1e-6])
def test_a_narrow_force_sends_half_of_itself_each_way(width):
    rod = nlk.Bar([replace(STEEL, thickness=1)])
    c = STEEL.wave_speed
    pulse, peak = make_packet(1e4, 1)

    def force(x, t):
        return pulse(t) * np.exp(-(((x - 0.4) / width) ** 2)) / (width * np.pi**0.5)

    x = np.array([0, 0.33, 0.45, 0.9])
    times = np.linspace(0, 1.5 * peak, 40)
    record = nlk.simulate(rod, nlk.Experiment((0, 1), nlk.Open(), nlk.Open(), force), times, x)
    wave = pulse(times[:, None] - np.abs(x - 0.4) / c) / 2
    assert nlk.measures.raw_error(record.stress, np.sign(0.4 - x) * wave) < 1e-3
    assert nlk.measures.raw_error(record.velocity * STEEL.density * c, wave) < 1e-3


@pytest.mark.parametrize(
    "switch", [lambda s: np.exp(-((s - 4) ** 2)), np.cos], ids=["smooth", "abrupt"]
)
def test_a_force_on_layers_of_high_contrast(switch):
    bar = make_random_cell(4, layers=3, contrast=300)
    length = 4.3 * bar.period
    omega = bar.band_edge / 2
    experiment = nlk.Experiment(
        (0, length), force=lambda x, t: np.exp(-((x / bar.period - 2) ** 2)) * switch(omega * t)
    )
    times = np.linspace(0, 8 / omega, 5)
    points = np.linspace(0, length, 77)
    errors = compute_errors(
        nlk.simulate(bar, experiment, times, points),
        solve_by_spectral_elements(bar, experiment, times, points, 1, 8),
    )
    assert errors["displacement"] < 3e-4
    if switch is np.cos:  # it launches kinks, which the elements resolve no better than this
        assert errors["velocity"] < 5e-3 and errors["stress"] < 3e-2
    else:
        assert errors["velocity"] < 1e-3 and errors["stress"] < 1e-3


@pytest.mark.parametrize("steps", [2, 3, 4, 5])
def test_a_thin_part_of_a_soft_layer_at_the_end_does_not_spoil_a_finer_step(steps):
    heavy = nlk.Layer(1e-3, 4e12, 8000)
    soft = nlk.Layer(1e-3, 1e9, 1000)
    bar = nlk.Bar.periodic([soft, heavy])
    load, peak = make_packet(0.5 * bar.band_edge, cycles=1)
    experiment = nlk.Experiment((0, 8.02e-3), right=nlk.Driven(load))
    times = np.linspace(0, 2 * peak, 9)
    points = np.linspace(0, 8.02e-3, 50)
    step = heavy.thickness / heavy.wave_speed / steps
    errors = compute_errors(
        nlk.simulate(bar, experiment, times, points, step),
        solve_by_transfer_matrices(bar, experiment, times, points, 3 * bar.band_edge),
    )
    assert max(errors.values()) < 1e-3
