"""The phase lag between adjacent gauges, unwrapped from zero at ω = 0."""

from itertools import pairwise

import numpy as np

from nlk.estimation.pulse_gating import MIN_BAND_BIN_COUNT, PulseSpectra
from nlk.validation import Array

MIN_PHASE_SIGMA = 0.02  # radians: a low-order polynomial follows the lag no closer
NOTCH_STEP_RATIO = 1.5  # a longer step between measured frequencies skips a notch
NOTCH_WINDOW_RATIO = 2.5  # of the notch's width, over which the lag is fitted to bridge it
MIN_NOTCH_WINDOW = 0.2  # the same, relative to the notch's frequency
MAX_DELAY_RATIO = 1.15  # of the median group delay; slower waves are close to a stop band
DELAY_BIN_COUNT = 6  # before a notch, over which that delay is measured
MAX_AMBIGUITY = 0.15  # of a cycle or half-cycle, both for the fit's uncertainty and its residual
# The powers of ω that are extrapolated to zero, and the unit of the intercept. Half a cycle shows
# a gauge of reversed polarity; a narrow band can resolve only whole ones.
INTERCEPT_MODELS = (((0, 1, 3, 5), np.pi), ((0, 1, 3), 2 * np.pi))


def unwrap_phase_lags(pulses: PulseSpectra) -> Array:
    """Return the phase by which each gauge lags the one before, `[omega, gauge − 1]`.

    The result covers the leading frequencies of `pulses`, those of the first band. It continues
    across a notch in the pulse's spectrum if the lags bridge it and the waves have not slowed.
    """
    omega = pulses.omega
    linear_lags = np.outer(omega, np.diff(pulses.arrival_indices))
    lags = np.unwrap(-np.diff(np.angle(pulses.spectra)) - linear_lags, axis=0)
    sigma = np.sqrt(1 / pulses.weights[:, 1:] + 1 / pulses.weights[:, :-1])
    weights = 1 / np.maximum(sigma, MIN_PHASE_SIGMA)
    run_starts = 1 + np.flatnonzero(np.diff(omega) > NOTCH_STEP_RATIO * np.diff(omega).min())
    count = len(omega)
    for start, stop in pairwise([*run_starts, count]):
        centre = (omega[start - 1] + omega[start]) / 2
        width = omega[start] - omega[start - 1]
        radius = max(NOTCH_WINDOW_RATIO * width, MIN_NOTCH_WINDOW * centre)
        rows = np.flatnonzero(np.abs(omega[:stop] - centre) < radius)
        design = np.column_stack([rows >= start, np.vander(omega[rows] / centre - 1, 3)])
        jumps = _resolve_phase_ambiguity(design, lags[rows], weights[rows], 2 * np.pi)
        total_lag = (lags + linear_lags)[:start] @ np.sign(linear_lags[-1])
        delay = np.diff(total_lag) / np.diff(omega[:start])
        has_slowed = np.median(delay[-DELAY_BIN_COUNT:]) > MAX_DELAY_RATIO * np.median(delay)
        if np.isnan(jumps).any() or has_slowed:
            count = start
            break
        lags[start:] -= jumps

    is_low = omega <= max(omega[MIN_BAND_BIN_COUNT - 1], (omega[0] + omega[count - 1]) / 2)
    intercepts = np.full(lags.shape[1], np.nan)
    for powers, unit in INTERCEPT_MODELS:
        design = (omega[is_low, None] / omega[count - 1]) ** np.array(powers)
        resolved = _resolve_phase_ambiguity(design, lags[is_low], weights[is_low], unit)
        intercepts = np.where(np.isnan(intercepts), resolved, intercepts)
    if np.isnan(intercepts).any():
        raise ValueError(
            "the phase between two gauges cannot be followed down to ω = 0, so the number of "
            "wavelengths between them is unknown: the pulse is too narrow in band, is aliased, "
            "or overlaps its reflection; use a single impact that holds long waves too, sample it "
            "faster, and keep the gauges away from the ends"
        )
    return (lags - intercepts + linear_lags)[:count]


def _resolve_phase_ambiguity(design: Array, lags: Array, weights: Array, unit: float) -> Array:
    """Return the first regression coefficient of each lag, rounded to `unit`; NaN if ambiguous.

    Args:
        design: `[omega, term]`
        lags: `[omega, pair]`
        weights: The reciprocal of each lag's standard deviation, `[omega, pair]`.
        unit: In radians.
    """
    estimator = np.linalg.pinv(weights.T[:, :, None] * design)[:, 0]
    coefficient = (estimator * (lags * weights).T).sum(1)
    sigma = np.linalg.norm(estimator, axis=1)
    rounded = unit * np.round(coefficient / unit)
    tolerance = MAX_AMBIGUITY * unit
    is_resolved = (sigma < tolerance) & (np.abs(coefficient - rounded) < tolerance + sigma)
    return np.where(is_resolved, rounded, np.nan)
