"""Jumps on a bar, against exact front tracking."""

import numpy as np
import pytest
from exact import track_fronts
from materials import PAPER, PC_STEEL, make_packet, make_random_cell

import nlk
from nlk.measures import raw_error


def simulate_flyer(layers, backing_impedance, times):
    edges = np.cumsum([0] + [layer.thickness for layer in layers])
    experiment = nlk.Experiment(
        (0, edges[-1]),
        right=nlk.Open(impedance=backing_impedance),
        initial_velocity=lambda x: 50.0 * (x < edges[1]),
    )
    centres = (edges[:-1] + edges[1:]) / 2
    return nlk.simulate(nlk.Bar(layers), experiment, times, centres, fields="stress").stress


def check_flyer(layers, backing_impedance, times):
    stress = simulate_flyer(layers, backing_impedance, times)
    expected, extremes = track_fronts(layers, 50, backing_impedance, times)
    assert stress.min(0) == pytest.approx(expected.min(0), rel=0.02, abs=1e-6 * -expected.min())
    margin = 0.01 * np.abs(extremes).max(0) + 1e-6 * -expected.min()
    assert (stress.min(0) >= extremes[0] - margin).all()
    assert (stress.max(0) <= extremes[1] + margin).all()


def test_a_polycarbonate_flyer_on_a_laminate():
    flyer = nlk.Layer(2.87e-3, 1190 * 2180**2, 1190)
    layers = [flyer, *PC_STEEL.layers * 16]
    check_flyer(layers, 3.25e6, np.linspace(0, 4e-6, 801))
    stress = simulate_flyer(layers, 3.25e6, np.linspace(0, 12e-6, 2401))
    assert stress.min(0)[[2, 24]] == pytest.approx([-122.7e6, -126.4e6], rel=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_a_flyer_on_random_laminates(seed):
    bar = make_random_cell(seed, layers=2 + seed % 2, contrast=10 ** (1 + seed / 3))
    flyer = nlk.Layer(2.345 * bar.period, bar.layers[0].modulus, 2700)
    layers = [flyer, *bar.layers * 5]
    duration = 0.9 * sum(layer.thickness / layer.wave_speed for layer in layers)
    check_flyer(layers, bar.impedance, np.linspace(0, duration, 1201))


def test_the_error_falls_with_the_square_of_a_step_that_divides_the_layers():
    signal, peak = make_packet(3, 1)
    experiment = nlk.Experiment((0, 8), nlk.Driven(signal))
    grids = np.linspace(peak, 2 * peak, 31), np.linspace(0, 7, 31)
    expected = nlk.simulate(PAPER, experiment, *grids).velocity
    steps = 0.2 / np.array([4, 8, 16, 32])
    errors = [
        raw_error(nlk.simulate(PAPER, experiment, *grids, h).velocity, expected) for h in steps
    ]
    assert np.polyfit(np.log(steps), np.log(errors), 1)[0] > 1.9
    assert errors[-1] < 1e-4


@pytest.mark.parametrize("time_step", [None, 0.01])
def test_a_point_on_a_jump_gets_the_mean_of_both_sides(time_step):
    x = -266.6 + 0.05 * np.arange(1, 300)
    record = nlk.simulate(PAPER, nlk.paper.impact(), [19.9999, 20, 20.0001], x, time_step)
    before, actual, after = record.velocity
    assert np.abs(after - before).max() > 0.1
    assert actual == pytest.approx((before + after) / 2, abs=1e-6)


def test_the_nodes_of_a_given_grid_carry_a_smooth_pulse_to_fourth_order():
    def evaluate_pulse(t):
        return np.exp(-(((t - 2) / 0.4) ** 2))

    x = 0.01 * np.arange(300)
    experiment = nlk.Experiment((0, 4), nlk.Driven(evaluate_pulse))
    record = nlk.simulate(nlk.Bar([nlk.Layer(4, 1, 1)]), experiment, 3.5, x, time_step=0.01)
    assert record.velocity[0] == pytest.approx(evaluate_pulse(3.5 - x), abs=1e-5)
