"""`learn` from a periodic bar with constant Q, against Rytov's dispersion relation."""

from dataclasses import replace

import numpy as np
import pytest
from materials import EPOXY, STEEL

import nlk

ELASTIC = nlk.Bar.periodic([STEEL, EPOXY])


def make_lossy_bar(quality_factor, reference_ratio=1.0):
    reference_omega = reference_ratio * ELASTIC.band_edge
    epoxy = replace(EPOXY, quality_factor=quality_factor, reference_omega=reference_omega)
    return nlk.Bar.periodic([STEEL, epoxy])


def compute_rytov_wavenumber(bar, omega):
    phases = []
    impedances = []
    for layer in bar.layers:
        exponent = 2 * np.arctan(1 / layer.quality_factor) / np.pi
        modulus = layer.modulus * (-1j * omega / (layer.reference_omega or 1)) ** exponent
        phases.append(omega * layer.thickness * np.sqrt(layer.density / modulus))
        impedances.append(np.sqrt(layer.density * modulus))
    ratio = impedances[0] / impedances[1]
    cosine = np.cos(phases).prod(0) - (ratio + 1 / ratio) / 2 * np.sin(phases).prod(0)
    return np.arccos(cosine) / bar.period


@pytest.mark.parametrize(
    ("quality_factor", "reference_ratio"), [(20, 1), (20, 30), (50, 0.01), (300, 1), (1e4, 1)]
)
def test_ricker_pulse_crosses_100_cells_within_one_percent(quality_factor, reference_ratio):
    bar = make_lossy_bar(quality_factor, reference_ratio)
    kernel = nlk.learn(bar)
    report = kernel.report
    assert kernel.is_stable and kernel.is_damped and kernel.bonds <= 40
    assert 0 < report.min_omega < 0.08 * report.max_omega and report.error <= 1e-3

    omega = np.linspace(report.min_omega, report.max_omega, 1000)
    expected = np.exp(100j * bar.period * compute_rytov_wavenumber(bar, omega))
    actual = np.exp(100j * bar.period * kernel.wavenumber(omega))
    for peak_omega in report.max_omega * np.array([0.1, 0.2, 0.33]):
        spectrum = omega**2 * np.exp(-((omega / peak_omega) ** 2))
        error = np.linalg.norm(spectrum * (actual - expected)) / np.linalg.norm(spectrum * expected)
        assert error < 0.005


def test_mesh_too_short_for_constant_q_is_reported_as_the_cause():
    bar = make_lossy_bar(20)
    kernel = nlk.learn(bar, spacing=bar.period / 5, horizon=bar.period / 5)
    report = kernel.report
    omega = np.linspace(report.min_omega, report.max_omega, 100)
    error = np.abs(kernel.group_velocity(omega) - bar.group_velocity(omega)).max() / bar.wave_speed
    assert kernel.is_stable and report.max_omega >= 2 * report.min_omega
    assert report.limited_by == "the given mesh" and error <= 1.05 * report.error
    with pytest.raises(nlk.ToleranceError):
        nlk.learn(bar, spacing=bar.period / 5, horizon=bar.period / 5, max_omega=bar.band_edge / 2)
