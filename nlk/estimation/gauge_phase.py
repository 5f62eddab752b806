"""Dispersion from a few gauges by phase spectroscopy: at each ω, the phase grows as k·x.

Internally ω is in radians per time step.
"""

import numpy as np
import scipy

from nlk.estimation.phase_unwrapping import unwrap_phase_lags
from nlk.estimation.pulse_gating import MIN_BAND_BIN_COUNT, PulseSpectra, extract_first_pulses
from nlk.estimation.systematic_errors import SystematicErrors
from nlk.media.dispersion import Dispersion
from nlk.validation import Array

MAX_POINT_COUNT = 600  # more frequencies are averaged in bins
MAX_UNDECIMATED_TIME_COUNT = 2**16
MIN_DECIMATED_TIME_COUNT = 2**14
SAMPLES_PER_PERIOD = 32  # left by decimation, at the pulse's highest frequency
BANDWIDTH_POWER_SNR = 40  # over the median power: noise does not reach it in a million bins
BANDWIDTH_POWER_RATIO = 1e-8  # of the peak, where there is no noise
MIN_GATE_RATIO = 0.25  # of the travel time; a shorter gate cuts off the slow waves
MIN_RETAINED_SPAN = 0.4  # of the array's length, if gauges are left out for that reason
MIN_TWO_SIDED_GAUGE_COUNT = 4  # two on each side of a source that lies among the gauges
NOISE_FLOOR_RATIO = 2e-4  # of the signal's range; weaker noise limits nothing
PRE_ARRIVAL_FRACTION = 0.1  # of the time to the last arrival, in which that noise is measured
POSITION_PHASE_SIGMA = 0.1  # radians, from a gauge's position within its cell
MAX_LEVERAGE = 1 - 1e-6  # of two gauges, neither can be left out
VELOCITY_DEGREE = 7  # of the odd polynomial k(ω) whose slope converts δk to δω
MIN_ARRAY_PHASE = 1.0  # radians across all the gauges, at the pulse's typical frequency
SPEED_TOLERANCE = 0.05  # relative, between pairs of gauges
LAG_TOLERANCE = 0.5  # radians, added to that for each pair
AMPLITUDE_BIN_COUNT = 12  # over the band, in which amplitude ratios are averaged
AMPLITUDE_SIGMA_COUNT = 3.5  # a smaller change in such a ratio is noise
BLOCH_MODE_PHASE = 0.9  # kℓ at the top of the band that the Bloch mode's shape explains
MAX_SLOWNESS_RATIO = 1.1  # of the median group slowness; slower waves are left out of those
ECHO_ERROR_RATIO = 2.0  # a partly gated reflection also distorts the group delay


def estimate_from_gauges(
    values: Array, time_step: float, points: Array
) -> tuple[Dispersion, SystematicErrors]:
    """Return points of the first band from `values[time, gauge]` at the ascending `points`."""
    values, time_step = _decimate_traces(values, time_step)
    pulses = extract_first_pulses(values, points)
    if not (is_selected := _select_echo_free_gauges(pulses, points)).all():
        return estimate_from_gauges(values[:, is_selected], time_step, points[is_selected])
    lags = unwrap_phase_lags(pulses)
    omega = pulses.omega[: len(lags)]
    weights = pulses.weights[: len(lags)]
    phase, slope_estimator, disagreement = _regress_on_position(lags, weights, points)
    k = phase @ slope_estimator
    information = 1 / (weights**-1 @ slope_estimator**2)

    last_gauge = pulses.arrival_indices.argmax()
    quiet_count = int(PRE_ARRIVAL_FRACTION * pulses.arrival_indices[last_gauge])
    noise = values[: max(MIN_BAND_BIN_COUNT, quiet_count), last_gauge].std()
    errors = SystematicErrors(
        baseline=float(1 / np.linalg.norm(slope_estimator)),
        disagreement=disagreement,
        echo_error=_bound_echo_error(k, omega, pulses.spectra, weights, slope_estimator),
        is_noisy=bool(noise > NOISE_FLOOR_RATIO * np.ptp(values)),
    )

    (k, omega), information = _average_in_bins(np.array([k, omega]), information, MAX_POINT_COUNT)
    curve = np.polynomial.Chebyshev.fit(
        np.append(omega, -omega),
        np.append(k, -k),
        VELOCITY_DEGREE,
        w=np.tile(information, 2) ** 0.25,
    )
    group_velocity = 1 / np.maximum(curve.deriv()(omega), np.median(k / omega) / 2)
    sigma = group_velocity / np.sqrt(information)
    return Dispersion(k, omega / time_step, sigma / time_step), errors


def _average_in_bins(values: Array, weights: Array, max_count: int) -> tuple[Array, Array]:
    """Return weighted means over at most `max_count` bins of the last axis, and their weights."""
    length = weights.shape[-1]
    starts = np.arange(0, length, 1 + length // max_count)
    total = np.add.reduceat(weights, starts, axis=-1)
    return np.add.reduceat(values * weights, starts, axis=-1) / total, total


def _decimate_traces(values: Array, time_step: float) -> tuple[Array, float]:
    """Return long, oversampled traces averaged in blocks, and their new time step."""
    if len(values) < MAX_UNDECIMATED_TIME_COUNT:
        return values, time_step
    power = np.abs(scipy.fft.rfft(values[:, 0], scipy.fft.prev_fast_len(len(values)))) ** 2
    threshold = max(BANDWIDTH_POWER_SNR * np.median(power), BANDWIDTH_POWER_RATIO * power[1:].max())
    period_count = int(np.flatnonzero(power > threshold).max(initial=0))
    factor = max(1, len(values) // max(SAMPLES_PER_PERIOD * period_count, MIN_DECIMATED_TIME_COUNT))
    blocks = values[: len(values) // factor * factor].reshape(-1, factor, values.shape[1])
    return blocks.mean(1), time_step * factor


def _select_echo_free_gauges(pulses: PulseSpectra, points: Array) -> Array:
    """Return a mask without the gauges that a reflection reaches early, if the rest suffice."""
    arrivals = pulses.arrival_indices
    is_selected = pulses.gate_lengths >= MIN_GATE_RATIO * (arrivals - arrivals.min())
    is_one_sided = np.ptp(np.sign(np.diff(arrivals))) == 0
    suffices = np.ptp(points[is_selected]) > MIN_RETAINED_SPAN * np.ptp(points)
    suffices &= is_one_sided or is_selected.sum() >= MIN_TWO_SIDED_GAUGE_COUNT
    return is_selected | (not suffices)


def _regress_on_position(lags: Array, weights: Array, points: Array) -> tuple[Array, Array, float]:
    """Set up the weighted regression of phase on position, with an intercept for each side.

    Args:
        lags: `[omega, gauge − 1]`
        weights: The inverse variance of each phase, `[omega, gauge]`.
        points: `[gauge]`

    Returns:
        The phase, `[omega, gauge]`; the linear estimator of its slope, `[gauge]`; and the greatest
        relative change in that slope when one gauge is left out.
    """
    mean_lags = np.average(lags, axis=0, weights=weights.min(1))
    sides = _assign_sides(mean_lags, points)
    phase = np.pad(np.cumsum(lags * np.sign(mean_lags), axis=1), ((0, 0), (1, 0)))
    # One set of weights serves all ω, or each gauge's position in its cell would mimic dispersion.
    gauge_weights = 1 / (np.median(1 / weights, axis=0) + POSITION_PHASE_SIGMA**2)
    side_mean = (sides[:, None] == sides) * gauge_weights
    side_mean /= side_mean.sum(1, keepdims=True)
    x = points - side_mean @ points
    estimator = gauge_weights * x / (gauge_weights @ x**2)
    mean_phase = np.append(0, np.cumsum(np.abs(mean_lags)))
    hat_matrix = side_mean + np.outer(x, estimator)
    leverage = np.minimum(np.diag(hat_matrix), MAX_LEVERAGE)
    changes = estimator * (mean_phase - hat_matrix @ mean_phase) / (1 - leverage)
    return phase, estimator, float(np.abs(changes).max() / (estimator @ mean_phase))


def _bound_echo_error(
    k: Array, omega: Array, spectra: Array, weights: Array, slope_estimator: Array
) -> float:
    """Return the relative error in speed that a reflection inside a gauge's gate can cause.

    In a lossless bar the ratio of two gauges' amplitudes is independent of ω. A reflection of
    strength R from the distance d multiplies a spectrum by 1 + R·exp(2ikd), which moves the gauge's
    apparent position by ℓ ≤ 2d√R/(1 + R), and changes its log amplitude by (kℓ)²/2.

    Args:
        k: `[omega]`
        omega: `[omega]`
        spectra: `[omega, gauge]`; it may go on past `omega`.
        weights: The inverse variance of each log amplitude, `[omega, gauge]`.
        slope_estimator: The change in k for a unit change in each phase, `[gauge]`.
    """
    log_ratios = np.diff(np.log(np.abs(spectra[: len(k)]))).T
    pair_weights = 1 / (1 / weights[:, 1:] + 1 / weights[:, :-1]).T
    (log_ratios, k, omega), pair_weights = _average_in_bins(
        np.array(np.broadcast_arrays(log_ratios, k, omega)), pair_weights, AMPLITUDE_BIN_COUNT
    )

    # Near the band edge the Bloch mode becomes a standing wave, whose nodes mimic a reflection.
    slowness = np.diff(k, prepend=0) / np.diff(omega, prepend=0)
    is_slow = slowness > MAX_SLOWNESS_RATIO * np.median(slowness, axis=1, keepdims=True)
    is_slow[:, : k.shape[1] // 2] = False

    def subtract_pairs(values: Array, sign: int = -1) -> Array:
        return np.abs(values[:, :, None] + sign * values[:, None])

    sigma = np.sqrt(subtract_pairs(1 / pair_weights, sign=1))
    change = np.maximum(subtract_pairs(log_ratios) - AMPLITUDE_SIGMA_COUNT * sigma, 0)
    change *= subtract_pairs(np.cumsum(is_slow, axis=1), sign=1) == 0
    squares = (2 * change / (subtract_pairs(k**2) + (change == 0))).max((1, 2))
    offsets = np.sqrt(np.maximum(squares - (BLOCH_MODE_PHASE / k.max()) ** 2, 0))
    sensitivity = np.maximum(np.abs(slope_estimator[1:]), np.abs(slope_estimator[:-1]))
    return ECHO_ERROR_RATIO * float((offsets * sensitivity).max())


def _assign_sides(lags: Array, points: Array) -> Array:
    """Return whether each gauge lies to the right of the source, from the `lags[gauge − 1]`."""
    distances = np.diff(points)
    wavenumbers = lags / distances
    pairs = np.arange(len(distances))
    median = np.sort(np.abs(wavenumbers))[len(pairs) // 2]
    if median * np.ptp(points) < MIN_ARRAY_PHASE:
        raise ValueError(
            "the pulse reaches all the gauges at nearly the same time, so its speed is unknown; "
            "set them further apart, on one side of the source"
        )
    # Waves leave the source at one speed, and seem faster only between the gauges that straddle
    # it. That cannot be told from a wrong position unless two other pairs agree.
    tolerance = SPEED_TOLERANCE * median + LAG_TOLERANCE / distances
    inner_pairs = pairs if len(points) >= MIN_TWO_SIDED_GAUGE_COUNT else pairs[:0]
    for source_pair in [-1, len(pairs), *inner_pairs]:
        residuals = np.abs(wavenumbers - median * np.sign(pairs - source_pair))
        if (residuals - median * (pairs == source_pair) <= tolerance).all():
            return np.arange(len(points)) > source_pair
    ratios = ", ".join(f"{ratio:.2f}" for ratio in median / wavenumbers)
    raise ValueError(
        f"the gauges disagree: from each to the next of x = {np.round(points, 12).tolist()} the "
        f"pulse travels at {ratios} times its median speed; look for swapped channels or a wrong "
        "position, and use four or more gauges if the source lies among them"
    )
