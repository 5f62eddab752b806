"""Bromwich inversion: Fourier synthesis along a line above the real frequency axis."""

import math

import numpy as np

from nlk.experiments.bandwidth import compute_spectrum
from nlk.experiments.piecewise import PiecewiseLoad
from nlk.fourier import compute_erfc_taper, evaluate_fourier_series
from nlk.validation import Array

DAMPING_EXPONENT = 13.0  # Im ω times the period: what wraps around is damped to 2e-6
# The synthesis amplifies ripple by up to exp(DAMPING_EXPONENT), so the filter must be smooth.
PASS_WIDTH_COUNT = 1.8  # widths of the erfc filter from the bandwidth to its centre
STOP_WIDTH_COUNT = 5.0  # and from there to the last frequency, where it is 1e-12
FILTER_DURATION = 11.0  # over the filter's width: its impulse response has then fallen to 1e-13
MAX_FREQUENCY_COUNT = 2**23


class BromwichLine:
    """Frequencies ω = n·`step` + i·`decay_rate`, and a low-pass filter on them.

    Args:
        duration: The time after which nothing is requested, plus any precursor of the medium.
        bandwidth: The filter is flat up to this frequency.
        is_monotone: Use a Gaussian filter that ends at `bandwidth`. It does not overshoot.
        max_omega: Where the flat filter ends; by default, wherever that takes fewest frequencies.
    """

    def __init__(
        self,
        duration: float,
        bandwidth: float,
        is_monotone: bool = False,
        max_omega: float | None = None,
    ) -> None:
        width_count = PASS_WIDTH_COUNT + STOP_WIDTH_COUNT
        bandwidth = bandwidth if max_omega else max(bandwidth, FILTER_DURATION / duration)
        # This width minimises the number of frequencies.
        width = math.sqrt(FILTER_DURATION * bandwidth / (width_count * duration))
        width = (max_omega - bandwidth) / width_count if max_omega else width
        max_omega = bandwidth + width_count * width
        if is_monotone:
            max_omega = bandwidth
            width = bandwidth / STOP_WIDTH_COUNT
        period = duration + FILTER_DURATION / width
        self.step = 2 * np.pi / period
        self.decay_rate = DAMPING_EXPONENT / period
        if (count := math.ceil(max_omega / self.step)) > MAX_FREQUENCY_COUNT:
            raise ValueError(
                f"a bandwidth of {bandwidth:.3g} over a time of {duration:.3g} takes {count:,} "
                f"frequencies, and the limit is {MAX_FREQUENCY_COUNT:,}; shorten the time"
            )
        real = self.step * np.arange(count)
        self.omega = real + 1j * self.decay_rate
        self.weights = compute_erfc_taper(real, bandwidth + PASS_WIDTH_COUNT * width, width)
        if is_monotone:
            self.weights = np.exp(-((real / width) ** 2))
        self.weights *= self.step / np.pi
        self.weights[0] /= 2  # the other frequencies stand for their negatives too

    def transform_signal(self, signal: PiecewiseLoad) -> Array:
        """Return filtered amplitudes c `[term, ω]` such that the signal is Re Σ c·exp(−iωt)."""
        return self.weights * compute_spectrum(signal, self.step, len(self.omega), self.decay_rate)

    def synthesise_signals(self, amplitudes: Array, times: Array, first: int = 0) -> Array:
        """Return Re Σ c·exp(−iωt) as `[time, row]`, for `amplitudes[row, ω]` from index `first`."""
        series = evaluate_fourier_series(amplitudes, -self.step * times, first)
        return series.real.T * np.exp(self.decay_rate * times)[:, None]

    def compute_missing_impulse(self, signal: PiecewiseLoad, spectra: Array, times: Array) -> Array:
        """Return the integral of `signal` less that of its filtered `spectra`, `[time, term]`."""
        return signal.compute_integral(times) - self.synthesise_signals(
            spectra * (1j / self.omega), times
        )
