"""`learn` from finite stacks: the transmitted pulse, its precursor, and the report."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from materials import make_ricker_pulse

import nlk
from nlk.measures import raw_error

DATA_DIRECTORY = Path(__file__).parents[3] / "shared/data"


def make_disordered_stack(seed, layers=2000):
    thickness = 0.2 * np.random.default_rng(seed).uniform(0.5, 1.5, layers)
    return nlk.Bar([nlk.Layer(t, 0.25 if i % 2 else 1, 1) for i, t in enumerate(thickness)])


def make_random_stack(seed):
    rng = np.random.default_rng(seed)
    speed = 3500 * rng.lognormal(0, 0.15, 200)
    density = rng.uniform(2000, 2700, 200)
    return nlk.Bar(list(map(nlk.Layer, rng.uniform(0.2, 4, 200), density * speed**2, density)))


def simulate_transmission(medium, length, pulse, times):
    experiment = nlk.Experiment((0, length), left=nlk.Open(pulse), right=nlk.Open())
    return nlk.simulate(medium, experiment, times, [length]).velocity


def measure_pulse_error(bar, frequency, **options):
    kernel = nlk.learn(bar, max_omega=6 * np.pi * frequency, **options)
    pulse, peak = make_ricker_pulse(frequency)
    times = peak + bar.length / bar.wave_speed + np.linspace(-1.5, 3, 150) / frequency
    model, exact = (
        simulate_transmission(medium, bar.length, pulse, times) for medium in (kernel, bar)
    )
    return kernel, raw_error(model, exact)


@pytest.mark.parametrize(("seed", "options"), [(0, {}), (1, {}), (2, {"spacing": 2.0})])
def test_kernel_transmits_the_pulse_of_its_stack(seed, options):
    kernel, error = measure_pulse_error(make_random_stack(seed), 60, **options)
    assert error < min(0.05, kernel.report.error + 1e-3)
    k = np.linspace(0, np.pi / kernel.spacing, 5000)[1:]
    rates = kernel.damping_rate(k)
    assert kernel.omega_squared(k).min() > 0 and rates.min() > -1e-12 * rates.max()
    assert kernel.wave_speed == pytest.approx(make_random_stack(seed).wave_speed)


@pytest.mark.parametrize(
    ("well", "frequency", "target"),
    [("F03-02", 30, 0.08), ("F03-02", 100, 0.08), ("P-135", 30, 0.02), ("P-135", 150, 0.02)],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_real_logs(well, frequency, target):
    path = DATA_DIRECTORY / f"well_{well}.las"
    if not path.exists():
        pytest.skip("the real well logs are not part of the project")
    assert measure_pulse_error(nlk.Bar(nlk.read_layers(path)), frequency)[1] < target


@pytest.mark.parametrize("seed", range(5))
def test_precursor_is_below_half_a_percent(seed):
    bar = make_random_stack(seed)
    pulse, peak = make_ricker_pulse(100)
    kernel = nlk.learn(bar, max_omega=600 * np.pi)
    first_arrival = sum(layer.thickness / layer.wave_speed for layer in bar.layers)
    times = np.linspace(0, first_arrival + 2 * peak, 600)
    velocity = np.abs(simulate_transmission(kernel, bar.length, pulse, times))
    assert velocity[times < first_arrival + 0.25 * peak].max() < 0.005 * velocity.max()


def test_report_gives_the_error_inside_the_stack():
    bar = make_random_stack(0)
    pulse, peak = make_ricker_pulse(60)
    kernel = nlk.learn(bar, max_omega=360 * np.pi)
    experiment = nlk.Experiment((0, bar.length), left=nlk.Open(pulse), right=nlk.Open())
    errors = []
    for depth in bar.length * np.array([0.25, 0.5, 0.75]):
        times = np.linspace(0, peak + depth / bar.wave_speed + 4 / 60, 300)
        records = [nlk.simulate(medium, experiment, times, [depth]) for medium in (kernel, bar)]
        errors.append(raw_error(records[0].velocity, records[1].velocity))
    assert 10 * kernel.report.error < max(errors) < kernel.report.interior_error < 2 * max(errors)
    assert "error inside" in str(kernel)


def test_whole_reported_band_propagates():
    kernel = nlk.learn([make_disordered_stack(seed, 600) for seed in range(8)], max_omega=3.4)
    assert 3.3 < kernel.report.max_omega < kernel.branch_top[1]
    assert kernel.group_velocity(np.linspace(0, kernel.report.max_omega, 200)).min() > 0


@pytest.mark.parametrize("reference_omega", [400, 1e5])
def test_kernel_transmits_the_pulse_of_a_lossy_stack(reference_omega):
    layers = [
        replace(layer, quality_factor=30, reference_omega=reference_omega)
        for layer in make_random_stack(0).layers
    ]
    kernel, error = measure_pulse_error(nlk.Bar(layers), 60)
    assert kernel.is_stable and error < min(0.02, kernel.report.error + 1e-3)


def test_nonnegative_weights_for_a_stack():
    kernel, error = measure_pulse_error(make_random_stack(0), 20, spacing=2.0, nonnegative=True)
    assert kernel.weights.min() >= 0 and error < kernel.report.error + 1e-3


def test_an_ensemble_predicts_the_front_in_bars_it_has_not_seen():
    kernel = nlk.learn([make_disordered_stack(seed) for seed in range(8)], max_omega=3)
    assert kernel.report.noise_limited and "scatter" in str(kernel)
    omega = np.linspace(0.005, 4, 400)
    synthesis = np.exp(-1j * np.outer(np.linspace(-8, 12, 100), omega) - (0.8 * omega) ** 2)
    for bar in map(make_disordered_stack, range(8, 12)):
        model, exact = (
            (
                synthesis @ np.exp(1j * bar.length * (m.wavenumber(omega) - omega / m.wave_speed))
            ).real
            for m in (kernel, bar)
        )
        assert raw_error(model, exact) < 0.08
        assert raw_error(synthesis.sum(1).real, exact) > 0.3  # the long-wave medium


def test_a_uniform_stack_neither_delays_nor_damps():
    kernel = nlk.learn(nlk.Bar([nlk.Layer(10, 12, 3)]), max_omega=10)
    omega = np.linspace(0.5, 7, 20)
    assert kernel.wavenumber(omega) == pytest.approx(omega / 2, abs=1e-3)


def test_kernel_is_independent_of_units():
    layers = [
        nlk.Layer(x.thickness / 1e3, x.modulus / 1e9, x.density / 1e3)
        for x in make_random_stack(0).layers
    ]
    si, other = (
        nlk.learn(make_random_stack(0), max_omega=900),
        nlk.learn(nlk.Bar(layers), max_omega=900),
    )
    omega = np.linspace(50, 800, 20)
    assert other.wavenumber(omega) == pytest.approx(1e3 * si.wavenumber(omega), rel=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give max_omega"),
        ({"max_omega": 1e9}, "limit"),
        ({"max_omega": 6000, "horizon": 0.5}, "no kernel carries.*widen the horizon"),
    ],
)
def test_invalid_band_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        nlk.learn(make_random_stack(0), **options)
