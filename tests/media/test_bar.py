from dataclasses import replace

import numpy as np
import pytest
from exact import multiply_transfer_matrices
from materials import ALUMINIUM, EPOXY, PAPER, STEEL, THREE, make_random_cell

import nlk

PLATES = [nlk.Layer(5e-3, 279e9, 7800), nlk.Layer(5e-3, 7.61e9, 1180)]


def test_the_papers_bar_has_its_closed_form_values():
    assert PAPER.wave_speed == pytest.approx(0.4**0.5)
    assert PAPER.stop_band == pytest.approx(5 * np.arccos([2 / 3, 1 / 3]), rel=1e-11)
    expected = [0.4**0.5, 0.629426, 0.617548, 0.580461, 0.419889, 0]
    assert PAPER.group_velocity([0, 1, 2, 3, 3.9, 5]) == pytest.approx(expected, abs=1e-6)
    assert PAPER.wavenumber(5) == pytest.approx(np.pi / 0.4 + 1.48346125j)


def test_steel_and_epoxy_plates():
    bar = nlk.Bar.periodic(PLATES)
    assert bar.wave_speed == pytest.approx(1816.52, abs=0.01)
    assert np.array(bar.stop_band) / (2e3 * np.pi) == pytest.approx([61.088, 246.122], abs=1e-3)


@pytest.mark.parametrize("seed", range(12))
def test_random_cells_obey_the_bloch_relation(seed):
    bar = make_random_cell(seed)
    omega = np.linspace(0, 6, 301) * bar.band_edge
    k = bar.wavenumber(omega)
    traces = [np.trace(multiply_transfer_matrices(bar.layers, w)).real / 2 for w in omega[::10]]
    assert np.cos(k[::10] * bar.period) == pytest.approx(traces, rel=1e-7, abs=1e-9)
    assert (k.imag >= 0).all() and (np.diff(k.real) >= 0).all()
    inside = np.linspace(0.01, 0.98, 30) * bar.band_edge
    step = 1e-6 * bar.band_edge
    slope = 2 * step / (bar.wavenumber(inside + step) - bar.wavenumber(inside - step)).real
    assert bar.group_velocity(inside) == pytest.approx(slope, rel=1e-6)
    assert bar.group_velocity(0) == pytest.approx(bar.wave_speed, rel=1e-7)


def test_one_material_written_in_four_ways():
    half = replace(STEEL, thickness=STEEL.thickness / 2)
    plain = nlk.Bar.periodic([STEEL, EPOXY])
    omega = np.linspace(0, 7, 200) * plain.band_edge
    for layers in (
        [EPOXY, STEEL],
        [half, EPOXY, half],
        [STEEL, EPOXY] * 2,
        [half, EPOXY, half] * 3,
    ):
        bar = nlk.Bar.periodic(layers)
        assert bar.period == pytest.approx(plain.period)
        assert bar.wavenumber(omega) == pytest.approx(plain.wavenumber(omega))


def test_matched_impedances_open_no_gap():
    bar = nlk.Bar.periodic([nlk.Layer(1, 4, 1), nlk.Layer(1, 1, 4)])
    assert bar.stop_band[0] == bar.stop_band[1] == pytest.approx(np.pi / 2.5)
    assert bar.group_velocity(bar.band_edge * np.arange(0, 3, 0.25)) == pytest.approx(0.8)


def test_transmission_agrees_with_the_transfer_matrix():
    layers = [STEEL, EPOXY, ALUMINIUM, EPOXY] * 3
    bar = nlk.Bar(layers)
    z = bar.density * bar.wave_speed
    for omega in np.linspace(0, 3, 17) * THREE.band_edge:
        (a, b), (c, d) = multiply_transfer_matrices(layers, omega)
        expected = 2 / (a + d + b * z + c / z)
        assert bar.transmission(omega) == pytest.approx(expected)
        assert np.exp(1j * bar.wavenumber(omega) * bar.length) == pytest.approx(expected)
    assert bar.group_velocity(0) == pytest.approx(bar.wave_speed)


def test_two_thousand_cells_in_a_stop_band_do_not_overflow():
    omega = 2 * np.pi * 150e3
    stack = nlk.Bar(PLATES * 2000)
    assert stack.transmission(omega) == 0
    assert stack.wavenumber(omega) == pytest.approx(
        nlk.Bar.periodic(PLATES).wavenumber(omega), 1e-3
    )


@pytest.mark.parametrize("name", ["thickness", "modulus", "density"])
@pytest.mark.parametrize("value", [0, -1, np.nan, np.inf, "thick", None])
def test_a_bad_layer_is_refused(name, value):
    with pytest.raises(ValueError, match=name):
        replace(STEEL, **{name: value})


@pytest.mark.parametrize("layers", [[], STEEL, [(1, 2, 3)]])
def test_a_bar_needs_layers(layers):
    with pytest.raises(ValueError, match="list of one or more Layer"):
        nlk.Bar(layers)
