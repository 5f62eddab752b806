"""Fourier series at arbitrary points: by tables of powers if small, else by the non-uniform FFT."""

import math

import numpy as np
import scipy
lazy import finufft

from nlk.validation import Array

NUFFT_TOLERANCE = 1e-12  # Bromwich inversion amplifies this error by up to 4e5
MAX_DIRECT_COUNT = 32  # up to this many points or modes, a matrix product is faster
MAX_DIRECT_WORK = 2**20  # points times modes that take as long as planning a non-uniform FFT
MIN_LOG_FACTOR = -150.0  # smaller factors are flushed to zero, as subnormal numbers are slow


def compute_factor(exponent: Array) -> Array:
    """Return exp(`exponent`), flushed to zero below exp(`MIN_LOG_FACTOR`)."""
    is_large = exponent.real > MIN_LOG_FACTOR
    return np.exp(exponent, out=np.zeros(exponent.shape, complex), where=is_large)


def tabulate_powers(base: Array, count: int) -> Array:
    """Return `base`ⁿ for n < `count`, as `[n, base]`, by repeated doubling; |base| ≤ 1."""
    powers = np.empty((count, len(base)), complex)
    powers[0] = 1
    min_factor = math.exp(MIN_LOG_FACTOR)
    is_decaying = np.abs(base).min() < min_factor ** (1 / count)
    for filled in 2 ** np.arange(int(count - 1).bit_length()):
        if is_decaying:
            base = np.where(np.abs(base) > min_factor, base, 0)
        np.multiply(powers[: min(filled, count - filled)], base, out=powers[filled : 2 * filled])
        base = base * base
    return powers


def _make_options(mode_count: int, tolerance: float) -> dict:
    """Return FINUFFT's options. Rounding of the angles limits the accuracy of high modes."""
    return {"eps": max(tolerance, mode_count * np.finfo(float).eps), "isign": 1, "nthreads": 1}


def evaluate_fourier_series(
    coefficients: Array, angle: Array, first: float = 0, tolerance: float = NUFFT_TOLERANCE
) -> Array:
    """Return Σₙ cₙ·exp(i·(first + n)·angle) as `[row, angle]`, for `coefficients[row, n]`."""
    mode_count = coefficients.shape[1]
    if min(len(angle), mode_count) <= MAX_DIRECT_COUNT:
        return coefficients @ np.exp(1j * np.outer(first + np.arange(mode_count), angle))
    coefficients = np.ascontiguousarray(coefficients, complex)
    series = finufft.nufft1d2(angle, coefficients, **_make_options(mode_count, tolerance))
    return series.reshape(-1, len(angle)) * np.exp(1j * (first + mode_count // 2) * angle)


def compute_fourier_sums(values: Array, angle: Array, mode_count: int, first: float = 0) -> Array:
    """Return Σⱼ vⱼ·exp(i·(first + n)·angleⱼ) as `[row, n]`, for `values[row, j]`."""
    if values.size * mode_count > MAX_DIRECT_WORK:
        shifted = np.ascontiguousarray(values * np.exp(1j * (first + mode_count // 2) * angle))
        sums = finufft.nufft1d1(
            angle, shifted, mode_count, **_make_options(mode_count, NUFFT_TOLERANCE)
        )
        return sums.reshape(-1, mode_count)
    size = math.isqrt(mode_count) + 1
    fine = tabulate_powers(np.exp(1j * angle), size + 1)
    coarse = tabulate_powers(fine[-1], size)
    shifted = values * np.exp(1j * first * angle) if first else values
    return (shifted[:, None] * coarse @ fine[:-1].T).reshape(len(values), -1)[:, :mode_count]


def compute_erfc_taper(x: Array, centre: Array | float, width: float) -> Array:
    """Return an analytic step that falls from 1 to 0 within a few `width` of `centre`."""
    return scipy.special.erfc((x - centre) / width) / 2
