"""Loads are neither lost nor extrapolated, and answers do not depend on what else is requested."""

import logging
import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import scipy
from exact import compute_errors, solve_by_spectral_elements
from materials import PAPER, PC_STEEL, THREE, make_packet, make_random_cell

import nlk
from nlk.measures import raw_error

pytestmark = pytest.mark.filterwarnings("ignore::nlk.OutOfBandWarning")
KINDS = pytest.mark.parametrize("kind", ["bar", "kernel", "two-scale"])


@cache
def make_medium(kind, bar):
    kernel = nlk.learn(bar, tolerance=1e-4)
    return {"bar": bar, "kernel": kernel, "two-scale": nlk.TwoScale(kernel, bar)}[kind]


def compute_momentum(kind, bar, experiment, times):
    """Integrate ρv over a domain of whole cells, by Gauss's rule in each layer."""
    cell_count = round(experiment.length / bar.length)
    thickness = np.tile([layer.thickness for layer in bar.layers], cell_count)
    density = np.tile([layer.density for layer in bar.layers], cell_count)
    nodes, weights = np.polynomial.legendre.leggauss(6)
    x = np.cumsum(thickness)[:, None] + np.outer(thickness, nodes - 1) / 2
    masses = np.outer(thickness * (bar.density if kind == "kernel" else density), weights / 2)
    record = nlk.simulate(make_medium(kind, bar), experiment, times, x.ravel(), fields="velocity")
    return record.velocity @ masses.ravel()


def make_random_loads(seed, bar, length):
    """Return smooth loads of each kind, by their keyword, and a time after all have acted."""
    rng = np.random.default_rng(seed)
    signals = [make_packet(rng.uniform(0.2, 0.5) * bar.band_edge, 1) for _ in range(3)]
    centres = rng.uniform(0.3, 0.7, 2) * length

    def make_profile(centre, scale):
        return lambda x: scale * np.exp(-(((x - centre) / (0.06 * length)) ** 2))

    loads = {
        "left": nlk.Driven(signals[0][0]),
        "right": nlk.Loaded(lambda t: bar.impedance * signals[1][0](t)),
        "force": nlk.Source(make_profile(centres[0], bar.impedance / bar.period), signals[2][0]),
        "initial_velocity": make_profile(centres[1], 1),
    }
    return loads, 2 * max(peak for _, peak in signals)


@KINDS
@pytest.mark.parametrize("seed", range(4))
def test_two_narrow_forces_both_deliver_their_impulse(kind, seed):
    centres = [100.2, 250.1] if seed == 0 else np.random.default_rng(seed).uniform(5, 395, 2)

    def evaluate_force(x, t):
        pulses = [np.exp(-(((t - time) / 2) ** 2)) for time in (10, 30)]
        return sum((np.abs(x - centre) < 0.2) * pulse for centre, pulse in zip(centres, pulses))

    momentum = compute_momentum(kind, PAPER, nlk.Experiment((0, 400), force=evaluate_force), 45)
    assert momentum == pytest.approx(1.6 * np.sqrt(np.pi), rel=2e-4)


@pytest.mark.parametrize("kind", ["bar", "kernel"])
@pytest.mark.parametrize("last", [3200, 4000])
def test_a_late_force_is_seen_whatever_the_last_time(kind, last):
    def evaluate_force(x, t):
        early = np.exp(-((x - 10) ** 2) - (t - 10) ** 2)
        return early + np.exp(-((x - 30) ** 2) - (t - 3000) ** 2)

    experiment = nlk.Experiment((0, 40), force=evaluate_force)
    momentum = compute_momentum(kind, PAPER, experiment, [3100, last])
    assert momentum == pytest.approx(2 * np.pi, rel=1e-4)


@KINDS
@pytest.mark.parametrize("seed", range(3))
def test_momentum_equals_impulse(kind, seed):
    bar = make_random_cell(seed, layers=3)
    rng = np.random.default_rng(seed)
    length = 30 * bar.length
    centre = rng.uniform(0.3, 0.7) * length
    width = rng.uniform(0.002, 0.05) * length
    duration = rng.uniform(4, 9) / bar.band_edge

    def evaluate_pulse(t):
        return np.exp(-((t / duration - 5) ** 2))

    source = nlk.Source(lambda x: np.exp(-(((x - centre) / width) ** 2)) / width, evaluate_pulse)
    experiment = nlk.Experiment((0, length), right=nlk.Loaded(evaluate_pulse), force=source)
    impulse = np.sqrt(np.pi) * duration * (1 + np.sqrt(np.pi))
    momentum = compute_momentum(kind, bar, experiment, duration * np.array([10, 23]))
    assert momentum == pytest.approx(impulse, rel=3e-4)


@KINDS
@pytest.mark.parametrize("seed", range(3))
def test_responses_superpose(kind, seed):
    bar = make_random_cell(seed, layers=3, contrast=30)
    length = 20.3 * bar.period
    loads, duration = make_random_loads(seed, bar, length)
    unloaded = nlk.Experiment((0, length), nlk.Fixed())
    grids = np.linspace(0, duration, 7), np.linspace(0, length, 53)
    whole = nlk.simulate(make_medium(kind, bar), replace(unloaded, **loads), *grids)
    parts = [
        nlk.simulate(make_medium(kind, bar), replace(unloaded, **{name: load}), *grids)
        for name, load in loads.items()
    ]
    for name, field in whole.fields.items():
        assert raw_error(sum(part.fields[name] for part in parts), field) < 1e-4


@KINDS
@pytest.mark.parametrize("seed", range(3))
def test_an_answer_does_not_depend_on_the_other_times_and_points(kind, seed):
    bar = make_random_cell(seed, layers=3, contrast=30)
    length = 20.3 * bar.period
    loads, duration = make_random_loads(seed, bar, length)
    experiment = nlk.Experiment((0, length), **loads)
    times = np.linspace(0, 3 * duration, 61)
    points = np.linspace(0, length, 301)
    whole = nlk.simulate(make_medium(kind, bar), experiment, times, points)
    for row, column in np.random.default_rng(seed).integers([3, 0], [20, 301], (3, 2)):
        single = nlk.simulate(make_medium(kind, bar), experiment, times[row], points[column])
        for name, field in whole.fields.items():
            tolerance = 2e-4 * np.abs(field).max()
            assert single.fields[name].item() == pytest.approx(field[row, column], abs=tolerance)


@KINDS
def test_no_load_is_called_outside_the_run_or_the_domain(kind):
    signal, peak = make_packet(0.4 * THREE.band_edge, 1)
    times = np.linspace(0, peak, 400)
    x = np.linspace(0.1, 0.3, 300)
    tabulated = scipy.interpolate.interp1d(times, signal(times), "cubic")  # raises outside
    profile = scipy.interpolate.interp1d(x, np.exp(-(((x - 0.2) / 0.02) ** 2)), "cubic")

    def simulate_with(signal):
        loads = {"force": lambda x, t: 1e9 * profile(x) * signal(t)}
        experiment = nlk.Experiment((0.1, 0.3), nlk.Driven(signal), **loads)
        return nlk.simulate(make_medium(kind, THREE), experiment, times, x[::20])

    assert max(compute_errors(simulate_with(tabulated), simulate_with(signal)).values()) < 1e-4


@pytest.mark.parametrize("kind", ["bar", "two-scale"])
@pytest.mark.parametrize("interpolate", [scipy.interpolate.CubicSpline, nlk.SampledSignal])
def test_a_noisy_measured_load_is_the_stress_at_its_end(kind, interpolate):
    times = np.linspace(0, 12e-6, 601)
    noise = np.random.default_rng(0).normal(0, 1e6, len(times))
    stress = 1e8 * np.exp(-(((times - 5e-6) / 1e-6) ** 2)) + noise
    experiment = nlk.Experiment((0, 16 * PC_STEEL.period), nlk.Loaded(interpolate(times, stress)))
    record = nlk.simulate(make_medium(kind, PC_STEEL), experiment, times, 0, fields="stress")
    assert record.stress[1:, 0] == pytest.approx(stress[1:], abs=2e5)


def test_a_sampled_signal_is_zero_before_and_constant_after_and_does_not_ring():
    step = nlk.SampledSignal(np.arange(1, 9), [0, 0, 0, 0, 1, 1, 1, 1])
    values = step(np.linspace(-1, 20, 999))
    assert (values[0], values[-1], values.min(), values.max()) == (0, 1, 0, 1)
    t = np.linspace(0, 20, 64)
    between = np.linspace(1, 19, 999)
    assert nlk.SampledSignal(t, np.sin(t))(between) == pytest.approx(np.sin(between), abs=1e-4)


def test_a_sampled_signal_resolves_what_is_finer_than_the_scan():
    t = 700.13 + 3e-3 * np.linspace(-5, 5, 201)
    signal = nlk.SampledSignal(t, np.exp(-(((t - 700.13) / 3e-3) ** 2)))
    experiment = nlk.Experiment((0, 1), nlk.Driven(signal), nlk.Open())
    record = nlk.simulate(nlk.Bar([nlk.Layer(1, 1, 1)]), experiment, 701, 0.5)
    assert record.displacement == pytest.approx(3e-3 * np.sqrt(np.pi), rel=1e-3)


@pytest.mark.parametrize(
    ("times", "values", "cause"),
    [([0, 1], [0], "one length"), ([0, 2, 1], [0, 1, 2], r"times\[2\]=1 after 2")],
)
def test_bad_samples_are_refused(times, values, cause):
    with pytest.raises(ValueError, match=cause):
        nlk.SampledSignal(times, values)


@KINDS
def test_a_list_of_sources_equals_the_function_of_their_sum(kind):
    sources = [make_random_loads(seed, THREE, 0.3)[0]["force"] for seed in range(3)]
    grids = np.linspace(0, 200 / THREE.band_edge, 9), np.linspace(0, 0.3, 40)
    records = [
        nlk.simulate(make_medium(kind, THREE), nlk.Experiment((0, 0.3), force=force), *grids)
        for force in (sources, lambda x, t: sum(source(x, t) for source in sources))
    ]
    assert max(compute_errors(*records).values()) < 1e-4


def test_a_moving_force():
    length = 8 * THREE.period
    duration = length / THREE.wave_speed

    def evaluate_force(x, t):
        envelope = np.exp(-((10 * t / duration - 5) ** 2))
        return envelope * np.exp(-(((x - length * t / duration) / (0.4 * THREE.period)) ** 2))

    experiment = nlk.Experiment((0, length), force=evaluate_force)
    grids = np.linspace(0, duration, 4), np.linspace(0, length, 77)
    expected = solve_by_spectral_elements(THREE, experiment, *grids, 1)
    assert max(compute_errors(nlk.simulate(THREE, experiment, *grids), expected).values()) < 1e-4


def test_a_moving_force_with_sharp_edges_delivers_its_impulse():
    experiment = nlk.Experiment((0, 8), force=lambda x, t: np.abs(x - 2 - 0.3 * t) < 0.5)
    assert compute_momentum("kernel", PAPER, experiment, 10) == pytest.approx(10, rel=1e-2)


@pytest.mark.parametrize("duration", [10, 5000])
@pytest.mark.parametrize("rise", [1e-9, 0.1])
def test_a_kernel_warns_of_a_step_however_long_the_run(duration, rise):
    step = nlk.Experiment((0, 40), nlk.Driven(lambda t: (1 + np.tanh((t - 3) / rise)) / 2))
    with pytest.warns(nlk.OutOfBandWarning, match="amplitude"):
        nlk.simulate(make_medium("kernel", PAPER), step, duration, 1)


@pytest.mark.parametrize("duration", [8, 15, 320])
@pytest.mark.parametrize("omega", [2, 3.9])
def test_a_kernel_does_not_warn_of_a_packet_that_it_carries(omega, duration):
    with warnings.catch_warnings(action="error"):
        record = nlk.simulate(
            make_medium("kernel", PAPER), nlk.paper.wave_packet(omega), duration, 0
        )
    assert record.unrepresented < (0.5 if omega > 3 else 0.01)


def test_the_method_and_its_resolution_are_logged(caplog):
    with caplog.at_level(logging.INFO, "nlk"):
        nlk.simulate(PAPER, nlk.paper.impact(), 1, 0)
        nlk.simulate(PAPER, nlk.paper.wave_packet(2), 50, 0)
    assert [message.split(":")[0] for message in caplog.messages] == [
        "characteristics",
        "frequency domain",
    ]


@KINDS
@pytest.mark.parametrize("last", [0, 1e-12, 1e-3])
def test_a_very_short_run_starts_from_rest(kind, last):
    experiment = nlk.Experiment((0, 8), nlk.Driven(lambda t: 1.0), force=lambda x, t: 3.0)
    record = nlk.simulate(make_medium(kind, PAPER), experiment, last, 4.1, fields="velocity")
    assert record.velocity.item() == pytest.approx(3 * last, abs=1e-4)


@pytest.mark.parametrize(
    ("signal", "time", "tolerance"), [(lambda t: t > 9.5, 10, 3e-4), (np.sin, 0.5, 0.02)]
)
def test_a_kernel_under_a_rough_load_hardly_depends_on_the_last_time(signal, time, tolerance):
    experiment = nlk.Experiment((0, 8), nlk.Driven(signal))
    early, late = (
        nlk.simulate(make_medium("kernel", PAPER), experiment, [time, last], [0, 0.3]).stress[0]
        for last in (time, 30)
    )
    assert early == pytest.approx(late, abs=tolerance * np.abs(late).max())


def test_a_force_that_the_scan_meets_only_in_its_far_tail():
    def evaluate_force(x, t):
        return np.exp(-(((x - 50) / 0.002) ** 2) - ((t - 1) / 0.1) ** 2) / (0.002 * np.sqrt(np.pi))

    rod = nlk.Bar([nlk.Layer(100, 1, 1)])
    record = nlk.simulate(rod, nlk.Experiment((0, 100), force=evaluate_force), 2, 51)
    assert record.velocity == pytest.approx(0.5, rel=1e-3)


def test_a_switched_force_in_a_layer_far_thicker_than_the_run_is_long():
    source = nlk.Source(lambda x: np.exp(-(((x - 50) / 0.02) ** 2)), lambda t: t > 0)
    experiment = nlk.Experiment((0, 100), force=source)
    record = nlk.simulate(nlk.Bar([nlk.Layer(100, 1, 1)]), experiment, [0.9, 1.1], 51)
    assert record.velocity[:, 0] == pytest.approx([0, 0.01 * np.sqrt(np.pi)], abs=1e-5)


@pytest.mark.parametrize(
    "signal", [lambda t: np.minimum(t / 1e-4, 1), lambda t: np.abs(t - 1.5) < 5e-5]
)
def test_a_steep_ramp_and_a_brief_pulse_arrive_whole(signal):
    experiment = nlk.Experiment((0, 1), nlk.Driven(signal), nlk.Open())
    record = nlk.simulate(nlk.Bar([nlk.Layer(1, 1, 1)]), experiment, 2, 0.5)
    assert record.velocity == pytest.approx(1)


def test_a_long_run_is_scanned_for_a_brief_pulse():
    def evaluate_stress(t):
        return np.exp(-((t / 1e4 - 5) ** 2)) + np.exp(-(((t - 90_001.3) / 2) ** 2))

    experiment = nlk.Experiment((0, 4), nlk.Loaded(evaluate_stress), nlk.Open())
    record = nlk.simulate(make_medium("kernel", PAPER), experiment, [5e4, 90_001.3, 1e5], 0)
    assert record.stress[:2] == pytest.approx(1, rel=1e-3)
