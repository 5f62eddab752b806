"""Loads as users give them: functions of arrays, measured signals and separable sources."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import ArrayLike

from nlk.validation import Array, set_frozen_fields, validate_finite, validate_vector

type Load = Callable[..., ArrayLike]


@dataclass(frozen=True, eq=False, repr=False)
class SampledSignal:
    """A measured signal, accepted wherever a function of time is.

    It is zero before its first sample and constant after its last. Between samples it is a
    cubic spline, whose slopes are limited at steps and plateaus so that these do not ring.

    Args:
        times: [time] Strictly increasing.
        values: One for each time.

    Example:
        >>> import nlk
        >>> nlk.SampledSignal([1, 2, 3], [4, 5, 6])([0, 1.5, 9])
        array([0. , 4.5, 6. ])
    """

    times: Array
    values: Array

    def __post_init__(self) -> None:
        times = validate_vector("times", self.times)
        values = validate_vector("values", self.values)
        if len(times) != len(values) or len(times) < 2:
            raise ValueError(
                "times and values must have one length, at least 2, "
                f"got {len(times)} and {len(values)}"
            )
        if (unordered := np.flatnonzero(np.diff(times) <= 0)).size:
            index = unordered[0] + 1
            raise ValueError(
                f"times must increase strictly, got times[{index}]={times[index]:g} after "
                f"{times[index - 1]:g}; sort the samples and remove repeated times"
            )
        set_frozen_fields(self, times=times, values=values)

    @cached_property
    def _interpolant(self) -> scipy.interpolate.CubicHermiteSpline:
        """The cubic spline, after Hyman's monotonicity filter."""
        slopes = scipy.interpolate.CubicSpline(self.times, self.values)(self.times, 1)
        secants = np.pad(np.diff(self.values) / np.diff(self.times), 2, "edge")
        before = secants[1:-2]
        after = secants[2:-1]
        bound = 3 * np.minimum(np.abs(before), np.abs(after))  # sufficient for monotonicity
        limited = np.clip(slopes * np.sign(after), 0, bound) * np.sign(after)
        # Near a smooth extremum the curvature keeps its sign, and the spline is left as it is.
        curvature = np.sign(np.diff(secants))
        is_smooth = np.abs(curvature[:-2] + curvature[1:-1] + curvature[2:]) == 3
        slopes = np.where(is_smooth, slopes, limited * (before * after > 0))
        return scipy.interpolate.CubicHermiteSpline(self.times, self.values, slopes)

    def __call__(self, t: ArrayLike) -> Array:
        """Return the signal at the times `t`."""
        t = validate_finite("t", t)
        return np.where(t < self.times[0], 0, self._interpolant(t.clip(*self.times[[0, -1]])))

    def __repr__(self) -> str:
        return (
            f"SampledSignal({len(self.times)} times from {self.times[0]:g} to {self.times[-1]:g})"
        )


@dataclass(frozen=True)
class Source:
    """The force per unit volume `profile(x)·signal(t)`.

    Args:
        profile: A function of position. In two or three dimensions it maps `points[n, axis]`
            to `[n, component]`.
        signal: A function of time, or a `SampledSignal`.
    """

    profile: Load
    signal: Load

    def __post_init__(self) -> None:
        validate_callable("profile", self.profile, "x")
        validate_callable("signal", self.signal, "t")

    def __call__(self, x: Array, t: Array) -> Array:
        """Return the force at one-dimensional positions `x`, which broadcast against `t`."""
        return evaluate_load("profile", self.profile, x) * evaluate_load("signal", self.signal, t)


def validate_callable(name: str, load: object, arguments: str) -> None:
    """Raise unless the parameter `name` is a function; the message names its `arguments`."""
    if not callable(load):
        raise ValueError(
            f"{name} must be a function such as `lambda {arguments}: ...`, got {load!r:.60}"
        )


def evaluate_load(name: str, load: Load | None, *arguments: ArrayLike) -> Array:
    """Return `load(*arguments)`, finite and in their broadcast shape; zero for no load."""
    shape = np.broadcast_shapes(*map(np.shape, arguments))
    if load is None:
        return np.zeros(shape)
    try:
        return np.broadcast_to(validate_finite("its values", load(*arguments)), shape)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must take NumPy arrays and return a finite number for each element "
            f"(use np.where, not `if`, and SampledSignal for samples): {error}"
        ) from error
