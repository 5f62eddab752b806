"""The fit problem, and the true error, for a pulse transmitted through a finite stack."""

from dataclasses import dataclass

import numpy as np

from nlk.learning.dispersion_fit import DispersionFitProblem, fit_kernel
from nlk.learning.pulse_window import PulseWindow
from nlk.media.kernel import Kernel
from nlk.validation import Array

MAX_PRECURSOR = 0.0035  # of the pulse's peak; 0.5%, less the part of its spectrum above the band
PRECURSOR_BOUND = 0.002  # on the linearised precursor, which leaves room for second-order terms
CODA_WEIGHT = 0.1  # of what follows the window: enough to keep the fit from diverging there
SPECTRUM_FLOOR = 0.05  # added to the Ricker spectrum (peak 0.37), so that the whole band is fitted
MONOTONIC_RATIO = 1.1  # of the greatest wavenumber: the branch keeps rising past the band
MIN_CUTOFF_RATIO = 1.025  # of the band's top, so that all of the band propagates
MAX_ITERATION_COUNT = 6  # of the Gauss-Newton method, which usually needs one or two


@dataclass(frozen=True)
class TransmissionTarget:
    """The transmission that a kernel should reproduce over a given length.

    Args:
        omega: The frequencies of `window`.
        wavenumber: −i·log T / `length` at `omega`.
        length: That of the stack.
        slowness: That of its Backus medium, whose delay `window` omits.
        window: The transmitted pulse.
        is_early: The mask of the window's samples before the first possible arrival.
        tolerance: The relative error of the pulse that suffices.
        holds_wave_speed: Whether the kernel's long-wave speed is that of the Backus medium.
        nonnegative: Whether every weight must be at least zero.
    """

    omega: Array
    wavenumber: Array
    length: float
    slowness: float
    window: PulseWindow
    is_early: Array
    tolerance: float
    holds_wave_speed: bool
    nonnegative: bool

    def compute_transmission(self, wavenumber: Array) -> Array:
        """Return exp(ik·`length`) without the Backus delay, for k at `omega`."""
        return np.exp(1j * self.length * (wavenumber - self.omega * self.slowness))

    def measure_errors(self, kernel: Kernel) -> tuple[float, float]:
        """Return the relative error of the pulse, and its precursor over its peak."""
        transmission = self.compute_transmission(kernel.wavenumber(self.omega))
        signal = self.window.synthesize_signals(self.window.spectrum * transmission)
        precursor = np.abs(signal[self.is_early]).max(initial=0) / self.window.peak
        return self.window.measure_error(transmission), float(precursor)

    def build_problem(self, kernel: Kernel | None = None) -> DispersionFitProblem:
        """Return the problem linearised, by δT = i·length·T·δk, about the stack or about `kernel`.

        Its residuals are the error in the window, and with a small weight in the whole spectrum,
        of a pulse that fills the band. About a kernel, the precursor is bounded too; about the
        stack, whose coda no kernel follows, second-order terms would exceed that bound.
        """
        window = self.window
        k = self.wavenumber
        slope = k / self.omega  # dk/dω, without the stack's fine structure
        if kernel:
            k = kernel.wavenumber(self.omega)
            slope = np.gradient(k, self.omega)
        transmission = self.compute_transmission(k)
        sensitivity = -1j * self.length * transmission * slope / (2 * self.omega)
        spectrum = window.spectrum + SPECTRUM_FLOOR
        spectrum /= np.linalg.norm(spectrum * window.transmission) * self.tolerance
        precursor_spectrum = window.spectrum / (PRECURSOR_BOUND * window.peak)

        def compute_residuals(errors: Array) -> Array:
            change = sensitivity[:, None] * errors
            blocks = []
            if kernel:  # the last column holds the values that the others are to match
                change[:, -1] -= transmission
                precursor = window.synthesize_signals(precursor_spectrum[:, None] * change)
                blocks.append(precursor[self.is_early])
                change[:, -1] += window.transmission
            change *= spectrum[:, None]
            coda = CODA_WEIGHT * change
            return np.vstack([*blocks, window.synthesize_signals(change), coda.real, coda.imag])

        return DispersionFitProblem(
            self.omega,
            k,
            compute_residuals,
            monotonic_wavenumber=MONOTONIC_RATIO * k.real.max(),
            floor_ratio=MIN_CUTOFF_RATIO,
            bounded_row_count=int(self.is_early.sum()) if kernel else 0,
            wave_speed=1 / self.slowness if self.holds_wave_speed else None,
            nonnegative=self.nonnegative,
        )

    def remove_precursor(self, kernel: Kernel) -> tuple[Kernel, float] | None:
        """Return `kernel`, refitted until it has no precursor, and its error; `None` on failure."""
        for _ in range(MAX_ITERATION_COUNT):
            error, precursor = self.measure_errors(kernel)
            if precursor <= MAX_PRECURSOR:
                return kernel, error
            if not (fit := fit_kernel(self.build_problem(kernel), kernel.spacing, kernel.bonds)):
                break
            kernel = fit.kernel
        return None
