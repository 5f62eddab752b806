"""Dispersion from a whole field, by reassignment along the ridge of its (k, ω) spectrum.

Every wave in the field obeys ü = −ω²(k)·u. Multiply that by a window and transform it: near each
k, the mean of ω² over the ridge is the mean of ω²(k), whatever enters, leaves or reflects. The
window's derivatives give the mean and the variance of the wavenumbers that contribute. Internally
ω is in radians per time step, and k in radians per point.
"""

import numpy as np
import scipy

from nlk.estimation.ridge_tracking import check_resolution, mask_ridge, track_ridge
from nlk.media.dispersion import Dispersion
from nlk.validation import Array

TAPER_FRACTION = 0.17  # of the length, over which the window in space falls to zero at each end
TIME_WINDOW_EXPONENT = 0.75  # of a sine; 0.5 would pass the least noise, but leak more
NOISE_MEDIAN_RATIO = 0.84  # the median of the mean of two exponential variables, over its mean
MIN_LINE_VARIANCE = 0.3  # in bins², that of the time window's own main lobe
MAX_WAVENUMBER_SPREAD = 0.09  # of the band: the standard deviation of k within one point
SPREAD_CHECK_FRACTION = 0.6  # of the band, above which that limit applies
MAX_REASSIGNMENT_BINS = 1.5  # a column reassigned further holds only its neighbours' leakage
# The window smooths the band edge, so this many columns before it are dropped, less one for every
# few columns that the band spans.
EDGE_COLUMN_COUNT = 6.5
COLUMNS_PER_RESTORED_COLUMN = 5
GAP_COLUMN_COUNT = 4  # the window's main lobe, over which it spreads a jump
MIN_GAP_WIDTH = 0.005  # relative; a smooth curve's phase velocity rises less in those columns
GAP_SIGMA_COUNT = 4
MIN_GAP_INDEX = 12  # longer waves are too poorly resolved to show a jump
CURVATURE_DEGREE = 12  # of the polynomial from which the window's bias is estimated
BIAS_UNCERTAINTY = 0.05  # relative, of that correction
FOURTH_ORDER_COEFFICIENT = 30  # the size of the correction's next term at a sharp band edge
MIN_RELATIVE_SIGMA = 3e-6  # the bias that leakage leaves in a noise-free field
ENERGY_LAG_FRACTION = 0.01  # of the duration, over which the field's change measures its energy
MAX_ENERGY_POINT_COUNT = 1000
STEADY_ENERGY_RATIO = 0.7  # the least energy over the greatest, above which all times are used
ONSET_LEVEL = 0.02  # of the energy's range: the load has begun
RISEN_LEVEL = 0.8  # the load has nearly ended
SETTLING_RATIO = 1.5  # of the rise time, waited after that
MIN_WINDOW_TIME_COUNT = 24


def estimate_from_field(values: Array, time_step: float, spacing: float) -> Dispersion:
    """Return points of the first band from `values[time, point]` on an even grid."""
    values = values[_find_free_propagation(values)]
    time_count = len(values) - 2
    point_count = values.shape[1]
    window = np.sin(np.pi * (np.arange(time_count) + 0.5) / time_count) ** TIME_WINDOW_EXPONENT
    fft_length = scipy.fft.next_fast_len(time_count, real=True)
    field = scipy.fft.rfft(window[:, None] * values[1:-1], fft_length, axis=0)
    acceleration = scipy.fft.rfft(window[:, None] * np.diff(values, 2, axis=0), fft_length, axis=0)
    taper, taper_slope, taper_curvature = _build_taper(point_count)
    spectrum = scipy.fft.fft(field * taper)
    power = _fold_directions(np.abs(spectrum) ** 2) / 2
    noise_power = np.median(power) / NOISE_MEDIAN_RATIO
    ridge = track_ridge(power, noise_power)
    mask = mask_ridge(ridge, power, noise_power)

    rows = np.s_[: np.flatnonzero(mask.any(1)).max() + 1]
    mask = mask[rows]
    conjugate = spectrum[rows].conj()
    energy = 2 * (mask * power[rows]).sum(0)
    columns = np.flatnonzero(energy)

    def average_on_ridge(windowed: Array, parity: int = 1) -> Array:
        """Return the spectrum of `windowed` over that of the field, averaged in each column."""
        product = _fold_directions((conjugate * scipy.fft.fft(windowed)).real, parity)
        return (mask * product).sum(0)[columns] / energy[columns]

    bin_width = 2 * np.pi / point_count
    k_shift = average_on_ridge(1j * field[rows] * taper_slope, parity=-1)
    k = bin_width * columns + k_shift
    k_variance = average_on_ridge(-field[rows] * taper_curvature) - k_shift**2
    symbol = average_on_ridge(-acceleration[rows] * taper)  # 4·sin²(ω/2), exact for sampled waves

    # A spectral line's centre is known to its width over its signal-to-noise ratio.
    offsets = np.arange(len(mask))[:, None] - ridge
    line_variance = 2 * (mask * power[rows] * offsets**2).sum(0)[columns] / energy[columns]
    line_variance = np.maximum(line_variance, MIN_LINE_VARIANCE)
    sigma = 2 * np.pi / fft_length * np.sqrt(2 * noise_power * line_variance / energy[columns])
    omega, bias_sigma = _correct_window_bias(k, symbol, k_variance, sigma)

    # Near the band edge slow waves never clear the taper, which spreads their wavenumbers.
    is_spread = np.abs(k_variance) > (MAX_WAVENUMBER_SPREAD * k.max()) ** 2
    is_spread &= columns > SPREAD_CHECK_FRACTION * columns[-1]
    margin = max(EDGE_COLUMN_COUNT - len(columns) / COLUMNS_PER_RESTORED_COLUMN, -1)
    is_valid = np.cumsum(is_spread) == 0
    is_valid &= np.arange(len(columns)) <= np.argmax(ridge[columns]) - margin
    is_valid[_find_gap_crossing(k, omega, sigma) :] = False
    is_valid &= np.abs(k_shift) < MAX_REASSIGNMENT_BINS * bin_width
    check_resolution(is_valid.sum(), ridge.max())
    sigma = np.hypot(sigma, bias_sigma)
    return Dispersion(
        k[is_valid] / spacing, omega[is_valid] / time_step, sigma[is_valid] / time_step
    )


def _find_gap_crossing(k: Array, omega: Array, sigma: Array) -> int:
    """Return the number of points before the ridge crosses a narrow stop band; all if it does not.

    The ridge then goes on along the second band, and the phase velocity jumps by the gap's width.
    """
    velocity = omega / k
    jump = velocity[GAP_COLUMN_COUNT:] / velocity[:-GAP_COLUMN_COUNT] - 1
    noise = np.hypot((sigma / omega)[GAP_COLUMN_COUNT:], (sigma / omega)[:-GAP_COLUMN_COUNT])
    is_jump = jump > MIN_GAP_WIDTH + GAP_SIGMA_COUNT * noise
    is_jump[:MIN_GAP_INDEX] = False
    return int(is_jump.argmax()) if is_jump.any() else len(k)


def _correct_window_bias(
    k: Array, symbol: Array, k_variance: Array, sigma: Array
) -> tuple[Array, Array]:
    """Return ω at the mean wavenumbers `k`, and the uncertainty of the correction.

    The measured `symbol` is the mean of f = 4·sin²(ω/2), and ⟨f(k)⟩ ≈ f(⟨k⟩) + f″·`k_variance`/2.
    """
    curve = np.polynomial.Chebyshev.fit(
        np.append(k, -k),
        np.tile(symbol, 2),
        min(CURVATURE_DEGREE, len(k)),
        w=np.tile(sigma, 2) ** -0.5,
    )
    correction = curve.deriv(2)(k) * k_variance / 2
    omega = 2 * np.arcsin(np.sqrt(np.clip(symbol - correction, np.finfo(float).eps ** 2, 4)) / 2)
    next_term = FOURTH_ORDER_COEFFICIENT * (k_variance / k.max() ** 2) ** 2
    uncertainty = BIAS_UNCERTAINTY * np.abs(correction) / (2 * omega)
    return omega, uncertainty + omega * (next_term + MIN_RELATIVE_SIGMA)


def _find_free_propagation(values: Array) -> slice:
    """Return the times of `values[time, point]` after the load and before the waves leave."""
    lag = max(1, int(ENERGY_LAG_FRACTION * len(values)))
    thinned = values[:, :: 1 + values.shape[1] // MAX_ENERGY_POINT_COUNT]
    energy = ((thinned[lag:] - thinned[:-lag]) ** 2).sum(1)
    energy = scipy.ndimage.uniform_filter1d(energy, 2 * lag + 1)
    if energy.min() > STEADY_ENERGY_RATIO * energy.max():
        return slice(None)
    level = (energy - energy.min()) / np.ptp(energy)
    onset = np.argmax(level > ONSET_LEVEL)
    risen = np.argmax(level > RISEN_LEVEL)
    stop = len(values) - np.argmax(level[::-1] > ONSET_LEVEL)
    start = min(risen + SETTLING_RATIO * (risen - onset), onset + (stop - onset) / 3)
    return slice(int(start), stop) if stop - start >= MIN_WINDOW_TIME_COUNT else slice(None)


def _build_taper(count: int) -> tuple[Array, Array, Array]:
    """Return a flat window with smooth ends, and its first two derivatives by the index."""
    ramp = np.minimum(np.arange(count), np.arange(count)[::-1]) / (TAPER_FRACTION * count)
    ramp = np.minimum(ramp, 1)
    taper = ramp - np.sin(2 * np.pi * ramp) / (2 * np.pi)
    derivative = 2j * np.pi * scipy.fft.rfftfreq(count)
    spectrum = scipy.fft.rfft(taper)
    slope, curvature = (scipy.fft.irfft(derivative**order * spectrum, count) for order in (1, 2))
    return taper, slope, curvature


def _fold_directions(spectrum: Array, parity: int = 1) -> Array:
    """Return `spectrum[omega, k]` for k ≥ 0, plus `parity` times its value at −k."""
    indices = np.arange(spectrum.shape[1] // 2 + 1)
    return spectrum[:, indices] + parity * spectrum[:, -indices]
