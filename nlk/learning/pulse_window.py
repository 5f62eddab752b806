"""A Ricker pulse after a given transmission, in the time window by which a kernel is scored."""

import math

import numpy as np
import scipy

from nlk.validation import Array

HALF_DURATION = 1.1  # in periods; further from its centre a Ricker pulse is below 0.02%
LEAD_PERIOD_COUNT = 15  # the window opens this early, since a kernel can send precursors
OVERSAMPLING = 3  # nine samples to a period of the peak frequency


class PulseWindow:
    """The pulse that a stack transmits, from well before its arrival to the start of its coda.

    Args:
        omega: Evenly spaced frequencies, from one step above zero to the top of the band.
        transmission: The stack's, at `omega`, without the delay of its Backus medium.
        peak_omega: The frequency at which the incident spectrum peaks.
        period_count: The periods of the peak frequency that the window keeps after the arrival.

    Attributes:
        spectrum: The incident Ricker spectrum at `omega`.
        times: The times of the window's samples, after the Backus arrival.
        peak: The greatest magnitude of the transmitted pulse, in the units of `synthesize_signals`.
    """

    def __init__(
        self, omega: Array, transmission: Array, peak_omega: float, period_count: float
    ) -> None:
        self.period = math.tau / peak_omega
        self.transmission = transmission
        self.spectrum = (omega / peak_omega) ** 2 * np.exp(-((omega / peak_omega) ** 2))
        self._sample_count = scipy.fft.next_fast_len(OVERSAMPLING * len(omega), real=True)
        self._indices: Array | slice = slice(None)
        signal = np.abs(self.synthesize_signals(self.spectrum * transmission))
        times = math.tau / omega[0] * scipy.fft.fftfreq(self._sample_count)
        lag = (times - times[signal.argmax()]) / self.period
        self._indices = np.flatnonzero((lag <= period_count) & (lag > -LEAD_PERIOD_COUNT))
        self.times = times[self._indices]
        self.peak = float(signal.max())

    def synthesize_signals(self, spectra: Array) -> Array:
        """Return `spectra[omega, ...]` as signals `[time, ...]` in the window, of equal norm."""
        padded = np.concatenate([0 * spectra[:1], spectra.conj()])
        signals = scipy.fft.irfft(padded, self._sample_count, axis=0, norm="ortho")
        return signals[self._indices] / math.sqrt(2)

    def measure_error(self, transmission: Array) -> float:
        """Return the relative L² error of the pulse after another `transmission`."""
        spectra = np.column_stack([transmission - self.transmission, self.transmission])
        signals = self.synthesize_signals(self.spectrum[:, None] * spectra)
        error, norm = np.linalg.norm(signals, axis=0)
        return float(error / norm)

    def find_early_samples(self, first_arrival: float) -> Array:
        """Return the mask of `times` before a pulse centred on `first_arrival` has begun."""
        return self.times < first_arrival - HALF_DURATION * self.period
