"""Stop bands, Bloch frequencies and scattering, with and without loss."""

from dataclasses import replace

import numpy as np
import pytest
from exact import multiply_transfer_matrices
from materials import EPOXY, LOSSY, PAPER, STEEL, THREE, make_random_cell

import nlk


def compute_half_traces(bar, omega):
    traces = [np.trace(multiply_transfer_matrices(bar.layers, w)) / 2 for w in np.ravel(omega)]
    return np.reshape(traces, np.shape(omega))


def test_the_papers_gaps_have_their_closed_form():
    angles = np.arccos([[2 / 3, 1 / 3], [-1 / 3, -2 / 3], [-1, -1]])  # the third gap is closed
    assert PAPER.find_stop_bands(3) == pytest.approx(5 * angles, rel=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_gaps_are_where_the_half_trace_exceeds_one_and_none_is_skipped(seed):
    bar = make_random_cell(seed, contrast=30)
    gaps = bar.find_stop_bands(5)
    signs = (-1.0) ** np.arange(1, 6)[:, None]
    assert compute_half_traces(bar, gaps) * signs == pytest.approx(1, abs=1e-6)
    bands = np.append(0, gaps)[:-1].reshape(-1, 2)
    inside = np.linspace(*bands.T, 12)[1:-1]
    assert (np.abs(compute_half_traces(bar, inside)) < 1).all()
    assert (np.abs(compute_half_traces(bar, gaps.mean(1))) > 1).all()


@pytest.mark.parametrize("seed", range(8))
def test_frequencies_solve_the_bloch_relation_in_any_zone(seed):
    bar = make_random_cell(seed, contrast=30)
    phases = np.append([0, np.pi, -np.pi, 1e-6], np.random.default_rng(seed).uniform(-9, 9, 8))
    omega = bar.compute_frequencies(phases / bar.period, 4)
    assert (np.diff(omega) >= 0).all()
    assert np.abs(compute_half_traces(bar, omega) - np.cos(phases)[:, None]).max() < 1e-6
    assert omega[3, 0] == pytest.approx(bar.wave_speed * 1e-6 / bar.period, rel=1e-6)


def test_a_uniform_bar_has_folded_straight_bands_and_a_kernel_one_band():
    bar = nlk.Bar.periodic([nlk.Layer(1, 4, 1)])
    assert bar.compute_frequencies([[1]], 3)[0] == pytest.approx(
        2 * np.abs(1 + 2 * np.pi * np.array([0, -1, 1]))
    )
    assert nlk.Kernel(0.5, [16], 1).compute_frequencies([1]).item() == pytest.approx(
        8 * np.sin(0.25)
    )


@pytest.mark.parametrize("layers", [THREE.layers * 3, LOSSY.layers * 3], ids=["lossless", "lossy"])
@pytest.mark.parametrize("impedance", [1.48e6, (1.48e6, 1.7e7)])
def test_scattering_matches_transfer_matrices(layers, impedance):
    left, right = np.broadcast_to(impedance, 2)
    omega = np.linspace(-1, 4, 23) * THREE.band_edge
    transmission, reflection = nlk.Bar(layers).compute_scattering(omega, impedance)
    for w, t, r in zip(omega, transmission, reflection):
        state = multiply_transfer_matrices(layers, w) @ [1 + r, left * (r - 1)]
        assert state / [1, -right] == pytest.approx([t, t], abs=1e-8)
    energy = np.abs(reflection) ** 2 + right / left * np.abs(transmission) ** 2
    assert (energy < 1).all() if nlk.Bar(layers).is_lossy else energy == pytest.approx(1)


def test_a_static_load_passes_through_a_lossy_stack():
    transmission, reflection = nlk.Bar(LOSSY.layers).compute_scattering(0, (1e6, 3e6))
    assert (transmission, reflection) == pytest.approx((0.5, -0.5), abs=1e-6)


def test_a_lossy_cell_obeys_the_bloch_relation_and_nears_the_lossless_one():
    omega = np.linspace(0.001, 8, 400) * LOSSY.band_edge
    k = LOSSY.wavenumber(omega)
    assert np.cos(k * LOSSY.period) == pytest.approx(compute_half_traces(LOSSY, omega), rel=1e-9)
    assert (k.imag > 0).all()
    faint = nlk.Bar.periodic(
        [replace(a, quality_factor=1e9, reference_omega=1e6) for a in THREE.layers]
    )
    assert faint.wavenumber(omega) == pytest.approx(THREE.wavenumber(omega), rel=1e-5)
    assert (LOSSY.band_edge, LOSSY.wave_speed) == (THREE.band_edge, THREE.wave_speed)


def test_a_uniform_lossy_bar_has_its_quality_factor_at_every_frequency():
    layer = replace(EPOXY, quality_factor=25, reference_omega=2e6)
    omega = np.array([1e3, 2e6, 1e8])
    modulus = layer.density * (omega / nlk.Bar.periodic([layer]).wavenumber(omega)) ** 2
    assert -modulus.real / modulus.imag == pytest.approx(25)
    assert abs(modulus[1]) == pytest.approx(layer.modulus)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: LOSSY.compute_frequencies([1], 2), "quality_factor"),
        (lambda: THREE.find_stop_bands(0), "count must be an integer from 1"),
        (lambda: THREE.compute_scattering(1), "only a finite bar"),
        (lambda: nlk.Bar([STEEL]).find_stop_bands(1), "only a periodic bar"),
        (lambda: nlk.Bar([STEEL]).compute_scattering(1, (1, -1)), "impedance must be positive"),
        (lambda: nlk.Layer(1, 1, 1, quality_factor=30), "needs reference_omega"),
        (lambda: nlk.Layer(1, 1, 1, 0.02, 1), "reciprocal, 50"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
