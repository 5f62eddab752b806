import warnings
from functools import cache

import numpy as np
import pytest
import scipy
from exact import compute_errors, solve_by_transfer_matrices
from materials import EPOXY, PAPER, PC_STEEL, STEEL, THREE, make_packet, make_random_cell

import nlk
from nlk.measures import raw_error, smoothed_error


@cache
def make_two_scale(bar):
    return nlk.TwoScale(nlk.learn(bar, tolerance=1e-4), bar)


@pytest.mark.filterwarnings("ignore::nlk.OutOfBandWarning")
@pytest.mark.parametrize(("omega", "time", "max_error"), [(2, 100, 2e-3), (3.9, 320, 0.03)])
def test_the_papers_packets_with_no_dns_data(omega, time, max_error):
    x = np.linspace(-133.3, 133.3, 10_001)
    experiment = nlk.paper.wave_packet(omega)
    model, dns = (
        nlk.simulate(medium, experiment, time, x) for medium in (make_two_scale(PAPER), PAPER)
    )
    assert max(compute_errors(model, dns).values()) < max_error


@pytest.mark.parametrize(("time", "max_error"), [(20, 0.025), (600, 0.06)])
def test_the_impact_on_the_plain_kernel(time, max_error):
    x = np.linspace(-266.6, 266.6, 53_321)
    with pytest.warns(nlk.OutOfBandWarning, match="3% of the load"):
        model = nlk.simulate(make_two_scale(PAPER).kernel, nlk.paper.impact(), time, x)
    dns = nlk.simulate(PAPER, nlk.paper.impact(), time, x)
    assert smoothed_error(model.velocity, dns.velocity, x, 0.4) < max_error


@pytest.mark.parametrize(
    "bar",
    [
        THREE,
        nlk.Bar.periodic([EPOXY, STEEL] * 2),
        nlk.Bar.periodic([STEEL]),
        *map(make_random_cell, range(5)),
    ],
    ids=lambda bar: f"{len(bar.layers)} layers",
)
@pytest.mark.parametrize("ends", ["driven, free", "fixed, loaded", "open, open"])
def test_a_packet_at_70_percent_of_the_edge_crosses_and_returns(bar, ends):
    load, peak = make_packet(0.7 * bar.band_edge, cycles=3)
    pair = {
        "driven, free": (nlk.Driven(load), nlk.Free()),
        "fixed, loaded": (nlk.Fixed(), nlk.Loaded(load)),
        "open, open": (nlk.Open(load), nlk.Open()),
    }[ends]
    length = 12.37 * bar.period
    experiment = nlk.Experiment((1, 1 + length), *pair)
    times = np.linspace(0, peak + 3 * length / bar.wave_speed, 9)
    x = 1 + np.linspace(0.001, 0.999, 101) * length
    expected = solve_by_transfer_matrices(bar, experiment, times, x, 1.5 * bar.band_edge)
    assert (
        max(
            compute_errors(
                nlk.simulate(make_two_scale(bar), experiment, times, x), expected
            ).values()
        )
        < 5e-3
    )


@pytest.mark.parametrize("left", [nlk.Fixed(), nlk.Open()], ids=repr)
def test_a_bloch_packet_as_the_initial_state(left):
    load, peak = make_packet(0.5 * THREE.band_edge)
    length = 150.4 * THREE.period
    edges = np.add.outer(np.arange(151) * THREE.period, THREE.stack.edges[:-1]).ravel()
    x = np.union1d(np.linspace(0, length, 20_000), edges[edges < length])
    launched = nlk.simulate(THREE, nlk.Experiment((0, length), nlk.Driven(load)), 2.2 * peak, x)
    experiment = nlk.Experiment(
        (0, length),
        left,
        initial_velocity=lambda at: np.interp(at, x, launched.velocity[0]),
        initial_displacement=lambda at: np.interp(at, x, launched.displacement[0]),
    )
    times = np.array([0, 0.4, 0.9]) * length / THREE.wave_speed
    points = x[7::31]
    model, dns = (
        nlk.simulate(m, experiment, times, points) for m in (make_two_scale(THREE), THREE)
    )
    assert (
        raw_error(model.velocity, dns.velocity) < 5e-3
        and raw_error(model.stress, dns.stress) < 1e-2
    )
    assert model.unrepresented < 1e-3


@pytest.mark.parametrize(
    ("centre", "width"),
    [(20, 1), (20.3, 0.01), (0, 3), (30, 100)],
    ids=["inside", "narrow", "at an end", "everywhere"],
)
def test_a_force_among_the_layers_while_it_acts_and_after(centre, width):
    load, peak = make_packet(0.5 * THREE.band_edge)
    length = 30.4 * THREE.period
    experiment = nlk.Experiment(
        (0, length),
        nlk.Fixed(),
        nlk.Open(),
        force=lambda x, t: np.exp(-(((x / THREE.period - centre) / width) ** 2)) * load(t),
    )
    times = peak * np.array([0.8, 1.03, 2])
    x = np.linspace(0, length, 500)
    model, dns = (nlk.simulate(m, experiment, times, x) for m in (make_two_scale(THREE), THREE))
    assert max(compute_errors(model, dns).values()) < 2e-3


def test_a_broad_force_that_drives_the_cells_in_their_gap_is_reported():
    load, peak = make_packet(1.3 * THREE.band_edge)
    forced = nlk.Experiment((0, 0.3), force=lambda x, t: np.exp(-((x / 0.05 - 3) ** 2)) * load(t))
    assert nlk.simulate(make_two_scale(THREE), forced, 2 * peak, 0.1).unrepresented > 0.95


@pytest.mark.parametrize("centre", [0.5, 0.95, 1.4])
@pytest.mark.parametrize("kind", ["driven", "loaded", "open", "force"])
def test_the_fraction_above_the_band_is_that_of_the_spectrum(centre, kind):
    omega = centre * THREE.band_edge
    load, peak = make_packet(omega)
    loads = {
        "driven": {"left": nlk.Driven(load)},
        "loaded": {"right": nlk.Loaded(load)},
        "open": {"left": nlk.Open(load)},
        "force": {"force": lambda x, t: np.exp(-(((x - 0.1) / 1e-4) ** 2)) * load(t)},
    }
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        record = nlk.simulate(
            make_two_scale(THREE).kernel, nlk.Experiment((0, 0.3), **loads[kind]), 2 * peak, 0.2
        )
    expected = scipy.stats.norm.sf(0.95 * THREE.band_edge, omega, omega / (4 * np.pi))
    assert record.unrepresented == pytest.approx(expected, abs=0.04)
    assert len(caught) == (centre > 0.5)


def test_a_smooth_displacement_lies_partly_in_higher_bands():
    smooth = nlk.Experiment((-30, 30), initial_displacement=lambda x: np.exp(-((x / 5) ** 2)))
    record = nlk.simulate(make_two_scale(PAPER), smooth, 1, 0)
    assert record.unrepresented == pytest.approx(1 - 0.4 / 0.625, abs=0.01)  # Reuss over Voigt


def test_the_kernel_must_be_the_bars():
    with pytest.raises(ValueError, match="not one material"):
        nlk.TwoScale(make_two_scale(PAPER).kernel, THREE)
    with pytest.raises(ValueError, match="repeats"):
        nlk.TwoScale(make_two_scale(THREE).kernel, nlk.Bar(THREE.layers))


@pytest.mark.parametrize(
    ("bar", "make_end", "duration"),
    [
        (PC_STEEL, lambda: nlk.Loaded(lambda t: 5e7 * (1 + np.tanh(2e7 * (t - 5e-7)))), 12e-6),
        (PC_STEEL, lambda: nlk.Loaded(lambda t: 1e8 * np.clip(t / 1e-7, 0, 1)), 12e-6),
        (PC_STEEL, lambda: nlk.Loaded(lambda t: 1e8), 12e-6),
        (PAPER, lambda: nlk.Driven(lambda t: (1 + np.tanh((t - 3) / 0.1)) / 2), 30),
    ],
    ids=["smooth rise", "ramp", "step", "drive"],
)
@pytest.mark.filterwarnings("error")
def test_a_load_beyond_the_band_is_within_one_percent_of_the_bar(bar, make_end, duration):
    experiment = nlk.Experiment((0, 16 * bar.period), make_end())
    grids = np.linspace(0, duration, 601), (np.arange(32) + 0.3) * bar.period / 2
    model = nlk.simulate(nlk.TwoScale(nlk.learn(bar), bar), experiment, *grids)
    assert max(compute_errors(model, nlk.simulate(bar, experiment, *grids)).values()) < 0.01
    assert model.unrepresented > 0


@pytest.mark.parametrize("tolerance", [1e-6, 1e-3, 0.03])
def test_the_kernel_serves_only_while_its_phase_error_is_small(tolerance):
    signal, peak = make_packet(0.5 * THREE.band_edge, 1)
    length = 3000 * THREE.period
    experiment = nlk.Experiment((0, length), nlk.Driven(signal))
    grids = peak + length / THREE.wave_speed, np.linspace(0, length, 3001)
    model = nlk.simulate(
        nlk.TwoScale(nlk.learn(THREE, tolerance=tolerance), THREE), experiment, *grids
    )
    assert max(compute_errors(model, nlk.simulate(THREE, experiment, *grids)).values()) < 0.01
    assert (model.unrepresented < 1e-3) == (tolerance == 1e-6)
