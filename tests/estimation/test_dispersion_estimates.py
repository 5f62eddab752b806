"""Dispersion points from synthetic waves with a closed-form relation, and their posterior."""

import numpy as np
import pytest

import nlk
from nlk.estimation.posterior import DispersionPosterior
from nlk.estimation.records import estimate_dispersion


@pytest.mark.parametrize("points", [np.array([10.0, 33, 61, 90]), np.linspace(0, 200, 400)])
def test_points_lie_on_the_dispersion_relation_of_a_chain(points):
    k = np.linspace(0, 2.9, 1500)
    times = np.linspace(0, 260, 1200)
    spectrum = np.exp(-((k / 1.2) ** 2))
    waves = np.exp(-2j * np.outer(times - 15, np.sin(k / 2))) * spectrum
    velocity = (waves @ np.exp(1j * np.outer(k, points))).real
    estimate, _ = estimate_dispersion(nlk.Record(times, points, velocity=velocity))
    assert estimate.wavenumber.max() > 1.5
    expected = 2 * np.sin(estimate.wavenumber / 2)
    assert np.median(np.abs(estimate.omega / expected - 1)) < 5e-4


@pytest.mark.parametrize("stated_ratio", [None, 1, 0.1])
def test_posterior_recovers_the_noise_level_and_the_curve(stated_ratio):
    k = np.linspace(0.02, 3, 150)
    expected = 2 * np.sin(k / 2)
    sigma = 0.01 * expected
    omega = np.random.default_rng(0).normal(expected, sigma)
    posterior = DispersionPosterior(nlk.Dispersion(k, omega, stated_ratio and stated_ratio * sigma))
    assert np.median(posterior.sigma / sigma) == pytest.approx(1, rel=0.25)
    assert posterior.compute_mean(k) == pytest.approx(expected, rel=5e-3)
    _, velocity = posterior.draw_samples(k)
    assert (np.abs(velocity.mean(0) - np.cos(k / 2)) < 4 * velocity.std(0)).all()
