"""The three errors by which the book compares models."""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from nlk.media.bar import Bar
from nlk.media.kernel import Kernel
from nlk.validation import Array, validate_finite, validate_positive, validate_vector

BAND_FRACTION = 0.95  # of the band edge, where the group velocity falls to zero with infinite slope
FREQUENCY_COUNT = 500
SPACING_TOLERANCE = 1e-6  # relative: rounding in evenly spaced points


def group_velocity_error(kernel: Kernel, bar: Bar) -> float:
    """Return the greatest `|v_g − exact| / c₀` up to 95% of a periodic bar's band edge."""
    omega = np.linspace(0, BAND_FRACTION * bar.band_edge, FREQUENCY_COUNT)
    difference = kernel.group_velocity(omega) - bar.group_velocity(omega)
    return float(np.abs(difference).max() / bar.wave_speed)


def raw_error(model: ArrayLike, exact: ArrayLike) -> float:
    """Return the relative L² distance between two fields of one shape."""
    model = validate_finite("model", model)
    exact = validate_finite("exact", exact)
    if model.shape != exact.shape:
        raise ValueError(f"model and exact differ in shape: {model.shape} and {exact.shape}")
    if not exact.any():
        raise ValueError("the exact field is zero everywhere, so no relative error exists")
    return float(np.linalg.norm(model - exact) / np.linalg.norm(exact))


def smoothed(field: ArrayLike, points: ArrayLike, period: float) -> Array:
    """Return `field`, whose last axis is evenly spaced `points`, less its `|k| ≥ π/period`."""
    steps = np.diff(validate_vector("points", points))
    if not steps.size or not np.allclose(steps, steps[0], rtol=SPACING_TOLERANCE, atol=0):
        raise ValueError("smoothing needs two or more evenly spaced points; use np.linspace")
    spectrum = scipy.fft.dct(validate_finite("field", field))
    cutoff_index = abs(steps[0]) * (len(steps) + 1) / validate_positive("period", period)
    spectrum[..., np.arange(len(steps) + 1) >= cutoff_index] = 0
    return scipy.fft.idct(spectrum)


def smoothed_error(model: ArrayLike, exact: ArrayLike, points: ArrayLike, period: float) -> float:
    """Return the `raw_error` of the two `smoothed` fields."""
    return raw_error(smoothed(model, points, period), smoothed(exact, points, period))
