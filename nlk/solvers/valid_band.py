"""How much of a load lies outside a kernel's valid band."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from nlk.experiments.bandwidth import compute_spectrum
from nlk.experiments.piecewise import PiecewiseLoad
from nlk.experiments.sampled_experiment import SampledExperiment
from nlk.media.kernel import Kernel
from nlk.validation import Array

MAX_OUT_OF_BAND_AMPLITUDE = 0.15  # of the load's amplitude, before a warning
# A kernel's error grows gradually past its band, so a wave counts in full only at this ratio.
FULL_ERROR_RATIO = 1.25
MIN_ANALYSED_PHASE = 0.1  # at the top of the band; a shorter run does not determine a spectrum
IGNORED_PHASE = 4 * np.pi  # at the top of the band, before the last requested time
OVERSAMPLING = 2  # in frequency and in time, for the spectrum and the peak of a signal
MIN_BAND_FREQUENCY_COUNT = 256  # within the valid band, however short the signal
MAX_FREQUENCY_COUNT = 2**20  # bounds that refinement for a signal far above the band


class OutOfBandWarning(UserWarning):
    """Over 15% of a load's amplitude lies outside the band in which a bare kernel is valid."""


class LoadContent(NamedTuple):
    """What one load launches into a medium.

    Attributes:
        omega: Ascending frequencies.
        energy: That at each of them.
        total_energy: Their sum, and all that lies at higher frequencies.
        amplitude: The peak particle velocity.
        out_of_band_amplitude: That of the part outside the valid band.
    """

    omega: Array
    energy: Array
    total_energy: float
    amplitude: float = 0
    out_of_band_amplitude: float = 0


def get_max_omega(kernel: Kernel) -> float:
    """Return the top of the kernel's valid band: its report's, or else its cut-off frequency."""
    return kernel.report.max_omega if kernel.report else kernel.branch_top[1]


def compute_out_of_band_weight(omega: Array, max_omega: float) -> Array:
    """Return the weight, from 0 to 1, with which a wave at `omega` counts as out of band."""
    return np.interp(omega, [max_omega, FULL_ERROR_RATIO * max_omega], [0, 1])


def compute_unrepresented(
    contents: list[LoadContent], max_omega: float, min_omega: float = 0
) -> float:
    """Return the fraction of the loads' energy that lies outside a band."""
    total = sum(content.total_energy for content in contents)
    inside = sum(c.energy[(c.omega >= min_omega) & (c.omega <= max_omega)].sum() for c in contents)
    return float(np.clip(1 - inside / total, 0, 1)) if total else 0.0


def analyse_signals(
    experiment: SampledExperiment,
    bandwidths: list[float],
    impedance: float,
    wave_speed: float | None,
    max_omega: float,
) -> list[LoadContent]:
    """Return what the ends' signals and the forces would launch into a uniform bar.

    Args:
        experiment: The loads.
        bandwidths: Those of the signals that are present: the ends', then the forces'.
        impedance: The long-wave impedance.
        wave_speed: A force feeds only the waves that match it in wavenumber at this speed.
            `None` is for layers, which respond at every frequency.
        max_omega: The top of the valid band.
    """
    loads: list[tuple[PiecewiseLoad, float, PiecewiseLoad | None]] = [
        (signal, 1 / (abs(end.velocity) + impedance * abs(end.stress)), None)
        for end, signal in zip(experiment.conditions, experiment.signals)
        if signal
    ]
    loads += [(signal, 1 / (2 * impedance), profile) for profile, signal in experiment.forces]
    contents = []
    for (signal, gain, profile), bandwidth in zip(loads, bandwidths):
        step = max(max_omega / MIN_BAND_FREQUENCY_COUNT, bandwidth / MAX_FREQUENCY_COUNT)
        step = min(step, 2 * np.pi / (OVERSAMPLING * np.ptp(signal.support)))
        count = math.ceil(bandwidth / step) + 1
        spectrum = gain * compute_spectrum(signal, step, count)
        if profile and wave_speed:
            spectrum *= compute_spectrum(profile, step / wave_speed, count)
        elif profile:
            x, weights = profile.make_quadrature()
            spectrum *= (weights @ np.abs(profile(x)))[:, None]
        spectrum = spectrum.sum(0)
        omega = step * np.arange(count)
        energy = (2 if profile else 1) * impedance * np.abs(spectrum) ** 2 * step / np.pi
        energy[0] /= 2
        peaks = _measure_peaks(spectrum, omega, signal.support[0], experiment.duration, max_omega)
        contents.append(LoadContent(omega, energy, energy.sum(), *peaks))
    return contents


def _measure_peaks(
    spectrum: Array, omega: Array, start: float, duration: float, max_omega: float
) -> tuple[float, float]:
    """Return the peak of a signal that begins at `start`, and that of its out-of-band part.

    The latter leaves out the last periods before `duration`, which the continuation affects.
    """
    parts = [spectrum, spectrum * compute_out_of_band_weight(omega, max_omega)]
    length = scipy.fft.next_fast_len(2 * OVERSAMPLING * len(omega), real=True)
    sample_rate = length * omega[1] / (2 * np.pi)
    whole, outside = np.abs(scipy.fft.irfft(np.conj(parts) * np.exp(1j * omega * start), length))
    analysed_time = max(duration - start - IGNORED_PHASE / max_omega, (duration - start) / 2)
    analysed_count = math.ceil(analysed_time * sample_rate) * (
        duration * max_omega > MIN_ANALYSED_PHASE
    )
    return whole.max() * sample_rate, outside[:analysed_count].max(initial=0) * sample_rate
