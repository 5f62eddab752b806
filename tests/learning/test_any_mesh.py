"""`learn` on a mesh that cannot hold the whole band: short horizons, coarse grids, nonnegative."""

import numpy as np
import pytest
import scipy
from materials import PAPER, THREE, make_random_cell

import nlk


def measure_true_error(kernel, bar):
    omega = np.linspace(0, kernel.report.max_omega, 700)
    return np.abs(kernel.group_velocity(omega) - bar.group_velocity(omega)).max() / bar.wave_speed


def is_band_feasible(bar, kernel, max_omega, tolerance, nonnegative):
    """Ask a linear program whether any stable weights on this mesh meet the tolerance.

    The lattice's group velocity is (dω²/dk)/2ω, which is linear in the weights at the bar's k and ω
    once the shift in frequency, δω = δ(ω²)/2ω, is allowed for to first order.
    """
    omega = np.linspace(0, max_omega, 150)[1:]
    k = bar.wavenumber(omega).real
    if k[-1] * kernel.spacing > np.pi:
        return False
    r = kernel.bond_lengths
    velocity = bar.group_velocity(omega)
    shift = np.column_stack([(2 * np.sin(np.outer(k, r) / 2) * bar.wave_speed / r) ** 2, omega**2])
    shift /= (2 * omega * velocity)[:, None]
    errors = np.gradient(shift, omega, axis=0, edge_order=2) * velocity[:, None] ** 2
    errors /= tolerance * bar.wave_speed
    symbols = (np.sin(np.outer(np.linspace(0, np.pi / r[0], 500), r) / 2) * r[0] / r) ** 2
    rows = np.vstack([errors[:, :-1], -errors[:, :-1], -symbols])
    limits = np.concatenate([1 + errors[:, -1], 1 - errors[:, -1], np.zeros(len(symbols))])
    bounds = (0 if nonnegative else None, None)
    return scipy.optimize.linprog(0 * r, rows, limits, bounds=bounds).success


@pytest.mark.parametrize("seed", range(24))
def test_band_is_within_a_fifth_of_the_optimum(seed):
    rng = np.random.default_rng(seed)
    bar = make_random_cell(seed, layers=3)
    spacing = bar.period / rng.uniform(0.5, 8)
    bond_count = rng.choice([1, 2, 3, 4, 8])
    tolerance = 10 ** rng.uniform(-4, -2)
    nonnegative = seed % 3 == 0
    kernel = nlk.learn(
        bar,
        tolerance=tolerance,
        spacing=spacing,
        horizon=bond_count * spacing,
        nonnegative=nonnegative,
    )
    assert kernel.spacing == spacing and kernel.bonds == bond_count
    assert kernel.omega_squared(np.linspace(0, np.pi / spacing, 5000)[1:]).min() > 0
    assert not nonnegative or kernel.weights.min() >= 0
    assert measure_true_error(kernel, bar) <= 1.01 * kernel.report.error <= 1.01 * tolerance
    wider_band = kernel.report.max_omega / 0.8
    assert wider_band > 0.95 * bar.band_edge or not is_band_feasible(
        bar, kernel, wider_band, tolerance, nonnegative
    )


def test_linear_program_accepts_the_learned_band():
    kernel = nlk.learn(PAPER, spacing=0.05, horizon=0.15)
    assert is_band_feasible(PAPER, kernel, kernel.report.max_omega, 1e-3, nonnegative=False)


@pytest.mark.parametrize("bond_count", [3, 4, 8])
def test_short_horizon_meets_a_low_max_omega_with_the_exact_wave_speed(bond_count):
    kernel = nlk.learn(PAPER, spacing=0.05, horizon=0.05 * bond_count, max_omega=1)
    assert kernel.report.max_omega == 1 and measure_true_error(kernel, PAPER) <= 1e-3
    assert kernel.wave_speed == pytest.approx(0.4**0.5, rel=1e-6)
    assert kernel.stable_time_step > 0.05 / kernel.wave_speed / 1.6


def test_gap_is_stopped_where_the_mesh_allows_and_reported_where_not():
    long, short = (nlk.learn(PAPER, horizon=horizon) for horizon in (1.2, 0.2))
    assert long.report.max_omega > 0.85 * PAPER.band_edge
    assert long.highest_frequency < 1.03 * PAPER.band_edge and "cannot stop" not in str(long)
    assert short.highest_frequency > PAPER.stop_band[1]
    assert "cannot stop" in str(short) and "times shorter" in str(short)


@pytest.mark.parametrize("cells_per_spacing", [1.5, 6])
def test_coarse_spacing_carries_most_of_its_own_zone(cells_per_spacing):
    kernel = nlk.learn(THREE, spacing=cells_per_spacing * THREE.period)
    assert THREE.wavenumber(kernel.report.max_omega).real * kernel.spacing > 0.8 * np.pi
    assert measure_true_error(kernel, THREE) <= 1e-3


@pytest.mark.parametrize("options", [{}, {"spacing": 0.05}, {"horizon": 1.2}])
def test_nonnegative_weights_reach_nearly_half_the_band(options):
    kernel = nlk.learn(PAPER, nonnegative=True, **options)
    assert kernel.weights.min() >= 0 and kernel.is_stable
    assert kernel.report.max_omega > 0.42 * PAPER.band_edge
    assert measure_true_error(kernel, PAPER) <= 1e-3


@pytest.mark.parametrize("options", [{"spacing": 0.05, "horizon": 0.15}, {"nonnegative": True}])
def test_tolerance_error_carries_an_error_that_can_be_met(options):
    with pytest.raises(nlk.ToleranceError, match=r"up to max_omega=3 with .*lower") as raised:
        nlk.learn(PAPER, max_omega=3, **options)
    least_error = raised.value.error
    kernel = nlk.learn(PAPER, max_omega=3, tolerance=1.2 * least_error, **options)
    assert 1e-3 < measure_true_error(kernel, PAPER) <= 1.2 * least_error
    with pytest.raises(nlk.ToleranceError):
        nlk.learn(PAPER, max_omega=3, tolerance=0.7 * least_error, **options)
