"""`learn` from a table of dispersion points, and the coverage of its report."""

import numpy as np
import pytest
from materials import PAPER, THREE, make_random_cell

import nlk


def sample_branch(bar, count, band_fraction=0.9999):
    omega = bar.band_edge * np.sin(np.linspace(0, np.arcsin(band_fraction), count + 1)[1:])
    return bar.wavenumber(omega).real, omega


def compute_omega(kernel, k):
    return np.sqrt(kernel.omega_squared(k))


@pytest.mark.parametrize("bar", [PAPER, THREE, make_random_cell(1), make_random_cell(5)])
@pytest.mark.parametrize(("count", "band_fraction"), [(8, 0.9999), (6, 0.7), (40, 0.9999)])
def test_smooth_points_are_interpolated(bar, count, band_fraction):
    order = np.random.default_rng(0).permutation(count)
    k, omega = sample_branch(bar, count, band_fraction)
    kernel = nlk.learn(nlk.Dispersion(k[order], omega[order]), density=bar.density)
    between, exact = sample_branch(bar, 100, band_fraction)
    assert compute_omega(kernel, between) == pytest.approx(exact, rel=3e-3)
    assert kernel.is_stable and kernel.bonds <= 24
    assert kernel.moment(2) == pytest.approx(bar.density * bar.wave_speed**2, rel=6e-3)
    assert band_fraction < 0.9 or kernel.highest_frequency < 1.03 * bar.band_edge


def test_kernel_is_recovered_from_its_table_over_two_zones():
    expected = nlk.Kernel(2e-10, [5e30, -4e29, 1e29], 8000)
    k = np.linspace(-1, 2, 37) * np.pi / expected.spacing
    kernel = nlk.learn(nlk.Dispersion(k, compute_omega(expected, k)), density=8000, spacing=2e-10)
    assert kernel.weights == pytest.approx(expected.weights, rel=1e-4)


@pytest.mark.parametrize("at_origin", [0, -1e-3, 1e-3, -1e-17])
def test_a_frequency_near_zero_at_the_origin_changes_nothing(at_origin):
    k, omega = sample_branch(PAPER, 12)
    with_origin = nlk.Dispersion(np.append(0, k), np.append(at_origin, omega))
    assert nlk.learn(with_origin, density=1) == nlk.learn(nlk.Dispersion(k, omega), density=1)


@pytest.mark.parametrize("error_bars", [True, False])
def test_noise_is_not_fitted_and_the_band_covers_the_truth(error_bars):
    covered = []
    misfits = []
    errors = []
    for seed in range(25):
        bar = make_random_cell(seed)
        k, omega = sample_branch(bar, 40, [0.99, 0.7][seed % 2])
        sigma = 0.005 * omega
        noisy = omega + sigma * np.random.default_rng(seed).normal(size=40)
        kernel = nlk.learn(nlk.Dispersion(k, noisy, sigma if error_bars else None), density=1)
        assert kernel.report.noise_limited and "noise" in str(kernel)
        test_omega = np.linspace(0, 0.95 * kernel.report.max_omega, 30)
        difference = np.abs(kernel.group_velocity(test_omega) - bar.group_velocity(test_omega))
        covered.append(difference <= kernel.report.uncertainty(test_omega))
        misfits.append(((compute_omega(kernel, k) - noisy) / sigma) ** 2)
        errors.append(((compute_omega(kernel, k) - omega) / sigma) ** 2)
    assert 0.88 < np.mean(covered) < 0.995
    assert 0.75 < np.mean(misfits) < 1.15
    assert np.mean(errors) < 0.25  # closer to the truth than the points are


def test_kernel_is_independent_of_units():
    k, omega = sample_branch(THREE, 20)
    omega = omega * np.random.default_rng(0).normal(1, 0.01, 20)
    si = nlk.learn(nlk.Dispersion(k, omega, 0.01 * omega), density=4500)
    other = nlk.learn(nlk.Dispersion(k / 1e3, omega / 1e6, omega / 1e8), density=4.5)
    assert 1e6 * compute_omega(other, k / 1e3) == pytest.approx(compute_omega(si, k), rel=1e-6)


@pytest.mark.parametrize("options", [{"spacing": 0.04}, {"horizon": 4}, {"max_omega": 2}])
def test_a_mesh_or_a_band_can_be_given(options):
    kernel = nlk.learn(nlk.Dispersion(*sample_branch(PAPER, 15)), density=1, **options)
    given = {"spacing": kernel.spacing, "horizon": kernel.horizon}
    given["max_omega"] = kernel.report.max_omega
    assert {name: given[name] for name in options} == pytest.approx(options)
    assert kernel.group_velocity([1, 2]) == pytest.approx([0.629426, 0.617548], abs=1e-3)


def measure_true_error(kernel, bar):
    omega = np.linspace(0, kernel.report.max_omega, 300)
    return np.abs(kernel.group_velocity(omega) - bar.group_velocity(omega)).max() / bar.wave_speed


def test_report_covers_the_error_of_a_sparse_table_with_a_narrow_gap():
    bar = nlk.Bar.periodic([nlk.Layer(0.5, 1, 1), nlk.Layer(0.5, 1.8, 1)])
    k = np.arange(1, 13) * np.pi / 12
    kernel = nlk.learn(nlk.Dispersion(k, bar.compute_frequencies(k, 1)[:, 0]), density=1)
    assert measure_true_error(kernel, bar) < kernel.report.error < 0.012
    assert kernel.report.max_omega == pytest.approx(0.95 * bar.band_edge, rel=0.02)


@pytest.mark.parametrize("has_sigma", [True, False])
def test_report_bounds_the_error_over_its_whole_band(has_sigma):
    ratios = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        bar = make_random_cell(seed, layers=3)
        count = rng.integers(5, 31)
        k = np.arange(1, count + 1) / count * np.pi / bar.period
        omega = bar.compute_frequencies(k, 1)[:, 0]
        sigma = rng.uniform(0.002, 0.01) * omega
        table = nlk.Dispersion(k, rng.normal(omega, sigma), sigma if has_sigma else None)
        kernel = nlk.learn(table, density=bar.density)
        ratios.append(measure_true_error(kernel, bar) / kernel.report.error)
    assert np.mean(np.less(ratios, 1)) >= 0.9
    assert max(ratios) < 3 and np.median(ratios) > 0.1


@pytest.mark.parametrize(
    "options", [{"spacing": 0.05, "horizon": 0.15}, {"spacing": 0.8}, {"nonnegative": True}]
)
def test_a_restrictive_mesh_narrows_the_band_of_a_table(options):
    kernel = nlk.learn(nlk.Dispersion(*sample_branch(PAPER, 20)), density=1, **options)
    assert kernel.is_stable and 0.35 < kernel.report.max_omega / PAPER.band_edge < 0.6
    assert measure_true_error(kernel, PAPER) <= kernel.report.error < 2e-3
    assert "narrowed" in str(kernel)


K = np.linspace(0.1, 1, 10)


@pytest.mark.parametrize(
    ("k", "omega", "options", "message"),
    [
        (K, np.sin(K), {"density": None}, "give the mean density"),
        ([0, 1, 1, 2], [0, 1, 1, 1.9], {}, "too few"),
        (K, 2 - K**2, {}, "acoustic"),
        (K, np.hypot(1, K), {}, "acoustic"),
        (K - 0.1, 1 + K, {}, "omega is 1.1 at k = 0"),
        (K, K**2, {}, "proportional"),
        (K, K - 0.5, {}, "unstable points"),
        (K, np.sin(K), {"spacing": 5, "max_omega": 0.8}, "too coarse"),
        (K, np.sin(1.5 * K), {"horizon": 0.3, "max_omega": 0.9}, "widen the horizon"),
        (np.arange(1e5), np.arange(1e5), {}, "limit"),
    ],
)
def test_invalid_table_is_refused(k, omega, options, message):
    with pytest.raises(ValueError, match=message):
        nlk.learn(nlk.Dispersion(k, omega), **{"density": 1} | options)
