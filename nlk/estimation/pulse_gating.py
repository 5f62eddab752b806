"""Time gating: the spectrum of the first pulse at each gauge, apart from noise and reflections."""

from typing import NamedTuple

import numpy as np
import scipy

from nlk.validation import Array

END_TAPER_FRACTION = 0.02  # of the record, at each end, for the first estimate of the spectrum
NOISE_BAND_FRACTION = 0.25  # the highest frequencies, which are taken to hold only noise
MIN_PEAK_POWER_SNR = 12  # of the smoothed spectrum, which noise alone does not reach
MIN_NOISE_POWER_RATIO = 1e-12  # to the peak: the accuracy of a simulated or stored trace
MIN_AMPLITUDE_SNR = 3.0  # at which a frequency counts as measured
EXCESS_POWER_SNR = 6  # subtracted, so that noise adds nothing to the pulse's bandwidth
MIN_BAND_BIN_COUNT = 8  # consecutive measured frequencies
MIN_RUN_BIN_COUNT = 4  # of a further run of them, past a notch in the pulse's spectrum
LOW_BIN_COUNT = 12  # the lowest bins, which drift contaminates
SPECTRAL_DIP_RATIO = 0.03  # of the power so far; the first band ends at such a dip
LOW_PASS_QUANTILE = 0.4  # of the first band's power: below it, waves have no dispersive tail
MIN_CUTOFF_BIN = 6
ONSET_ENERGY_RATIO = 0.2  # of a trace's greatest energy; the first peak above it is the pulse
QUIET_ENERGY_RATIO = 0.003  # of the pulse's peak energy
QUIET_ENERGY_SNR = 3
ECHO_ENERGY_RATIO = 0.05  # a second rise of this much is a reflection,
ECHO_VALLEY_RATIO = 4  # if it is also this far above the minimum before it
ECHO_ENERGY_SNR = 12  # and above the noise
TRUNCATED_ENERGY_RATIO = 0.1  # a record that ends above it has cut the pulse off
TRUNCATED_ENERGY_SNR = 8
MIN_TAIL_PERIODS = 0.4  # of the low-pass period, that the record must last after the peak
OPENING_FRACTION = 0.2  # of the time before the pulse, over which the gate leaves zero
CLOSING_FRACTION = 0.25  # of the time after the peak, over which the gate closes
MAX_TRUNCATION = 0.25  # the fraction of a wave that may still be arriving as the gate closes
TRUNCATION_SNR = 1.3  # subtracted from that, since noise arrives at all times
GATE_RIPPLE_VARIANCE = 1e-6  # of the phase, for each frequency: clean traces are no better
MIN_AMPLITUDE_RATIO = 0.4  # of a gauge's usual share; less means a stop band or interference
STOP_BAND_AMPLITUDE_RATIO = 0.2  # of the peak; where the source is weaker, it may have a notch
MIN_DYNAMIC_RANGE = 1e-3  # of the spectrum's peak; weaker frequencies are the gates' leakage
TINY = 1e-300  # keeps ratios finite where a spectrum vanishes


class PulseSpectra(NamedTuple):
    """The first pulses, at the frequencies that every gauge measures completely.

    Attributes:
        omega: In radians per time step, `[omega]`.
        spectra: `[omega, gauge]`
        weights: The inverse variance of each phase, and of each log amplitude, `[omega, gauge]`.
        arrival_indices: The sample at which each pulse peaks, `[gauge]`.
        gate_lengths: The samples from there to the first reflection or the record's end, `[gauge]`.
    """

    omega: Array
    spectra: Array
    weights: Array
    arrival_indices: Array
    gate_lengths: Array


def extract_first_pulses(values: Array, points: Array) -> PulseSpectra:
    """Return the gated spectra of `values[time, gauge]`; `points` serve the error messages."""
    signals = np.diff(values, axis=0)  # so that offsets and steps end at zero
    time_count = len(signals)
    fft_length = 2 * scipy.fft.next_fast_len((time_count + 1) // 2, real=True)
    omega = 2 * np.pi * scipy.fft.rfftfreq(fft_length)
    difference_gain = 2 * np.sin(np.maximum(omega, omega[1]) / 2)[:, None]

    def compute_spectra(window: Array) -> Array:
        return scipy.fft.rfft(signals * window, fft_length, axis=0)

    end_distance = np.minimum(np.arange(time_count), np.arange(time_count)[::-1])
    spectra = compute_spectra(
        _compute_ramp(end_distance / (END_TAPER_FRACTION * time_count))[:, None]
    )
    noise = _estimate_noise(np.abs(spectra / difference_gain) ** 2) * difference_gain
    opening, closing, arrival_indices = _build_gates(spectra, noise, time_count, points)
    spectra = compute_spectra(opening * closing)
    amplitude = np.abs(spectra) + TINY
    # Slow waves that are still arriving as the gate closes have lost a part of their phase.
    truncation = np.abs(compute_spectra(4 * closing * (1 - closing)))
    truncation = np.maximum(truncation - TRUNCATION_SNR * noise, 0) / amplitude
    band = _select_band(amplitude, amplitude / noise, truncation)
    variance = (noise / amplitude)[band] ** 2 / 2 + (truncation[band] / 2) ** 2
    variance += GATE_RIPPLE_VARIANCE * len(band)
    gate_lengths = np.count_nonzero(closing, axis=0) - arrival_indices
    return PulseSpectra(omega[band], spectra[band], 1 / variance, arrival_indices, gate_lengths)


def _compute_ramp(x: Array) -> Array:
    """Return a raised cosine that rises from 0 at x = 0 to 1 at x = 1."""
    return np.sin(np.pi / 2 * np.clip(x, 0, 1)) ** 2


def _estimate_noise(power: Array) -> Array:
    """Return the amplitude of the white noise in `power[omega, gauge]`, for each gauge."""
    noise_bin_count = int(np.ceil(NOISE_BAND_FRACTION * len(power)))
    noise_power = np.median(power[-noise_bin_count:], axis=0) / np.log(2)
    peak_power = scipy.ndimage.uniform_filter1d(power[3:], 5, axis=0).max(0)
    if (peak_power <= MIN_PEAK_POWER_SNR * noise_power).any():
        raise ValueError(
            "no pulse stands out from the noise at every gauge: the record may be pure noise, "
            "too short for the pulse to arrive, or sampled too slowly (aliased); "
            "record for longer and faster, and leave out dead gauges"
        )
    return np.sqrt(np.maximum(noise_power, MIN_NOISE_POWER_RATIO * peak_power))


def _choose_cutoff_bin(spectra: Array, noise: Array) -> int:
    """Return the bin of a low-pass filter that keeps the longer waves of the first band."""
    power = np.maximum(np.abs(spectra) ** 2 - EXCESS_POWER_SNR * noise**2, 0).sum(1)
    power *= np.abs(spectra / noise).mean(1) > MIN_AMPLITUDE_SNR
    # A sharp pulse has most of its energy in higher bands, beyond the spectrum's first deep dip.
    smoothed = scipy.ndimage.uniform_filter1d(power, MIN_BAND_BIN_COUNT + 1)
    is_dip = smoothed < SPECTRAL_DIP_RATIO * np.maximum.accumulate(smoothed)
    is_first_band = np.cumsum(is_dip & (np.cumsum(power > 0) > LOW_BIN_COUNT)) == 0
    cumulative = np.cumsum(power / (np.arange(len(power)) + LOW_BIN_COUNT) * is_first_band)
    return max(int(np.searchsorted(cumulative, LOW_PASS_QUANTILE * cumulative[-1])), MIN_CUTOFF_BIN)


def _build_gates(
    spectra: Array, noise: Array, time_count: int, points: Array
) -> tuple[Array, Array, Array]:
    """Return the windows that open before each first pulse and close before its reflection.

    They are placed by the envelope of the longer waves, which have no dispersive tail to mistake
    for a reflection.

    Returns:
        The opening and the closing window, `[time, gauge]`, and the peak's index, `[gauge]`.
    """
    count = 2 * (len(spectra) - 1)
    cutoff_bin = _choose_cutoff_bin(spectra, noise)
    period = count / cutoff_bin
    low_pass = np.exp(-((np.arange(count) / 2 / cutoff_bin) ** 2))[:, None]
    padded = scipy.fft.fft(scipy.fft.irfft(spectra, axis=0), 2 * count, axis=0)[:count]
    energies = np.abs(scipy.fft.ifft(padded * low_pass, 2 * count, axis=0)[:time_count]) ** 2
    noise_energies = np.sum((noise[:-1] * low_pass[::2]) ** 2, axis=0) / count**2
    start, peak, length = np.transpose(
        [_locate_pulse(*gauge, period) for gauge in zip(energies.T, noise_energies, points)]
    )
    t = np.arange(time_count)[:, None]
    opening = _compute_ramp(2 + 2 * (t - start) / period)
    opening *= _compute_ramp((t + 1) / (OPENING_FRACTION * np.maximum(start, 1)))
    return opening, _compute_ramp((peak + length - 1 - t) / (CLOSING_FRACTION * length)), peak


def _locate_pulse(
    energy: Array, noise_energy: float, position: float, period: float
) -> tuple[int, int, int]:
    """Return the first pulse's start and peak in `energy[time]`, and the samples free after it."""
    onset = np.argmax(energy > ONSET_ENERGY_RATIO * energy.max())
    peak = int(onset + np.argmax(np.append(np.diff(energy[onset:]), -1) < 0))
    tail = energy[peak:]
    quiet_energy = QUIET_ENERGY_RATIO * tail[0] + QUIET_ENERGY_SNR * noise_energy
    valley = np.minimum.accumulate(tail)
    echo_energy = ECHO_ENERGY_RATIO * tail[0] + ECHO_ENERGY_SNR * noise_energy
    length = len(tail)
    if echo := np.argmax(tail > ECHO_VALLEY_RATIO * valley + echo_energy):
        length = int(np.flatnonzero(tail[:echo] <= valley[echo] + quiet_energy)[-1])
    elif (
        tail[-1] > TRUNCATED_ENERGY_RATIO * tail[0] + TRUNCATED_ENERGY_SNR * noise_energy
        or length < MIN_TAIL_PERIODS * period
    ):
        raise ValueError(
            f"the record is too short: it ends while the pulse is passing the gauge at "
            f"x = {position:g}; record for longer, or leave that gauge out"
        )
    return int(np.flatnonzero(np.append(True, energy[:peak] < quiet_energy))[-1]), peak, length


def _select_band(amplitude: Array, snr: Array, truncation: Array) -> Array:
    """Return the bins that all gauges measure, from the first long run of them upwards.

    All arguments are `[omega, gauge]`.
    """
    smoothed = scipy.ndimage.uniform_filter1d(snr**2, MIN_BAND_BIN_COUNT - 1, axis=0)
    least_snr = np.sqrt(np.abs(smoothed)).min(1)
    is_measured = (least_snr > MIN_AMPLITUDE_SNR) & (snr.min(1) > 1)
    is_measured &= truncation.max(1) < MAX_TRUNCATION
    ratio = (amplitude + amplitude / snr) / amplitude.max(1, keepdims=True)
    usual_ratio = np.average(ratio, axis=0, weights=least_snr**2 * is_measured + TINY)
    is_attenuated = (ratio <= MIN_AMPLITUDE_RATIO * usual_ratio).any(1)
    is_measured &= ~is_attenuated
    is_measured &= amplitude.min(1) > MIN_DYNAMIC_RANGE * amplitude.min(1).max()
    is_measured[0] = False
    labels, _ = scipy.ndimage.label(is_measured)
    run_lengths = np.bincount(labels)[labels] * is_measured
    if run_lengths.max() < MIN_BAND_BIN_COUNT:
        raise ValueError(
            f"the gauges share only {run_lengths.max()} consecutive frequencies above the noise, "
            f"and a kernel needs {MIN_BAND_BIN_COUNT}: the record is too short or too noisy, or "
            "reflections overlap the pulse; record for longer, away from the ends, "
            "or with less noise"
        )
    has_started = np.cumsum(run_lengths >= MIN_BAND_BIN_COUNT) > 0
    # A notch in the source's spectrum weakens all gauges; a stop band, only the distant ones.
    is_strong = amplitude.max(1) > STOP_BAND_AMPLITUDE_RATIO * amplitude[is_measured].max()
    is_strong &= snr.max(1) > MIN_AMPLITUDE_SNR / MIN_AMPLITUDE_RATIO
    has_ended = np.cumsum(is_attenuated & is_strong & has_started) > 0
    return np.flatnonzero((run_lengths >= MIN_RUN_BIN_COUNT) & has_started & ~has_ended)
