"""Continuation of a signal past the last requested time, by band-limited Wiener prediction.

A signal that was simply cut off would have a jump, and so no finite bandwidth.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import scipy

from nlk.experiments.piecewise import NODE_COUNT, PiecewiseLoad, interpolate_adaptively
from nlk.fourier import compute_erfc_taper
from nlk.validation import Array

# Times are in units of the predictor's step, and count from the last requested time.
PAST_TIMES = -np.arange(32.0)
CHECK_TIMES = -np.geomspace(0.01, 2.7, 12)  # where the predictor must reproduce the signal
FUTURE_TIMES = np.arange(0.0, 129)
TAPER_WIDTH = 14.0  # the taper falls to 1e-10 within FUTURE_TIMES
PRIOR_BANDWIDTH = 0.25  # as a fraction of the Nyquist frequency
NOISE_VARIANCE = 1e-12  # regularises the prior's covariance
STEP_RATIOS = 2 ** (-np.arange(60) / 2)  # the steps that are tried, over the coarsest
MIN_STEP_RATIO = 0.3  # to the coarsest step; a finer predictor leaves the slow part to the tangent
MATCH_TOLERANCE = 1e-5  # of the peak; the solvers neglect a jump of this size
RECENT_SAMPLE_COUNT = 4  # half a period at the prior's bandwidth
MAX_GROWTH = 30.0  # of the peak; a prediction beyond it extrapolates noise
NEGLECTED_RATIO = 1e-7  # of the peak; a signal that has fallen below it is simply cut off


def _compute_covariance(times: Array) -> Array:
    """Return the prior's covariance of the signal at `times` with that at `PAST_TIMES`."""
    return np.sinc(PRIOR_BANDWIDTH * (times[:, None] - PAST_TIMES))


@cache
def _factorise_covariance() -> tuple[Array, bool]:
    """Return the Cholesky factor of the covariance of the past samples."""
    noise = NOISE_VARIANCE * np.eye(len(PAST_TIMES))
    return scipy.linalg.cho_factor(_compute_covariance(PAST_TIMES) + noise)


def _predict_signal(times: Array, weights: Array) -> Array:
    """Return the tapered prediction `[time, column]` for `weights[past time, column]`."""
    taper = compute_erfc_taper(times, FUTURE_TIMES[-1] / 2, TAPER_WIDTH)
    return _compute_covariance(times) @ weights * taper[:, None]


def extrapolate_signal(signal: PiecewiseLoad, duration: float, max_step: float) -> PiecewiseLoad:
    """Return `signal` with a smooth continuation after `duration` that fades to zero.

    The continuation is the signal's tangent, which bends over and fades slowly, plus a prediction
    of the remainder. So a signal that has only just started does not end abruptly.
    """
    last_values = signal(np.linspace(signal.edges[-2], duration, NODE_COUNT))
    if signal.support[1] < duration or np.abs(last_values).max() < NEGLECTED_RATIO * signal.peak:
        return signal
    value = signal.polynomial(duration)
    slope = signal.polynomial(duration, 1)
    omega = PRIOR_BANDWIDTH / max_step
    is_bounded = np.abs(slope).max() < MAX_GROWTH * signal.peak * omega

    def evaluate_tangent(t: Array) -> Array:
        taper = compute_erfc_taper(t / max_step, FUTURE_TIMES[-1] / 2, TAPER_WIDTH)[..., None]
        return taper * (value + is_bounded * slope * np.sin(omega * t)[..., None] / omega)

    step, weights = _fit_predictor(lambda t: signal(duration + t), signal.peak, max_step)
    uses_tangent = step < MIN_STEP_RATIO * max_step
    if uses_tangent:
        step, weights = _fit_predictor(
            lambda t: signal(duration + t) - evaluate_tangent(t), signal.peak, max_step
        )

    def evaluate_continuation(t: Array) -> Array:
        prediction = _predict_signal((t - duration) / step, weights)
        return prediction + evaluate_tangent(t - duration) if uses_tangent else prediction

    offsets = np.outer([step, max_step if uses_tangent else 0], FUTURE_TIMES)
    continuation = interpolate_adaptively(evaluate_continuation, np.unique(duration + offsets))
    if continuation is None:
        return signal
    coefficients = np.concatenate([signal.polynomial.c, continuation.polynomial.c], 1)
    edges = np.concatenate([signal.edges, continuation.edges[1:]])
    polynomial = scipy.interpolate.PPoly.construct_fast(coefficients, edges)
    return PiecewiseLoad(polynomial, signal.peak, duration)


def _fit_predictor(
    history: Callable[[Array], Array], peak: float, max_step: float
) -> tuple[float, Array]:
    """Return the step and the weights `[past time, term]` that continue `history` from time zero.

    The step must reproduce the end of the history. Of those up to `max_step` that do, it is the
    one that best combines a low bandwidth with little growth. If none does, the weights are zero.
    """
    steps = max_step * STEP_RATIOS
    past = history(np.outer(PAST_TIMES, steps))
    weights = scipy.linalg.cho_solve(_factorise_covariance(), past.reshape(len(PAST_TIMES), -1))
    expected = history(np.outer(CHECK_TIMES, steps))
    errors = np.abs(_predict_signal(CHECK_TIMES, weights).reshape(expected.shape) - expected)
    future = np.abs(_predict_signal(FUTURE_TIMES, weights)).reshape(-1, *past.shape[1:]).max((0, 2))
    is_valid = (errors.max((0, 2)) <= MATCH_TOLERANCE * peak) & (future <= MAX_GROWTH * peak)
    recent = np.abs(past[:RECENT_SAMPLE_COUNT]).max((0, 2)) + MATCH_TOLERANCE * peak
    scores = steps / np.maximum(future / recent, 1)
    index = np.where(is_valid, scores, -steps).argmax()
    return steps[index], weights.reshape(past.shape)[:, index] * is_valid[index]
