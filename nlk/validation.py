"""Validation of arguments, shared by the whole package."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]

MAX_VALUE_COUNT = 200_000_000  # 1.6 GB of float64, which leaves room for temporaries on a laptop
GIGABYTES_PER_VALUE = 8e-9


class ToleranceError(ValueError):
    """The requested tolerance is out of reach.

    Attributes:
        error: The smallest error that was reached, in the measure of the tolerance.
    """

    def __init__(self, message: str, error: float = math.inf) -> None:
        super().__init__(message)
        self.error = float(error)


def validate_positive(name: str, value: Any) -> float:
    """Return the parameter `name` as a float; raise unless it is positive and finite."""
    try:
        number = float(value)
    except TypeError, ValueError:
        raise ValueError(f"{name} must be one positive number, got {value!r:.60}") from None
    if not 0 < number < math.inf:
        raise ValueError(f"{name} must be positive and finite, got {number:g}")
    return number


def validate_count(name: str, value: Any, maximum: int) -> int:
    """Return the parameter `name` as an int; raise unless it is an integer in [1, `maximum`]."""
    if not isinstance(value, int | np.integer) or not 1 <= value <= maximum:
        raise ValueError(f"{name} must be an integer from 1 to {maximum:,}, got {value!r:.60}")
    return int(value)


def validate_finite(name: str, values: ArrayLike) -> Array:
    """Return the parameter `name` as a float array; raise unless it is real and finite."""
    try:
        array = np.asarray(values)
        if array.dtype.kind != "c":
            array = array.astype(float, copy=False)
    except TypeError, ValueError:
        raise ValueError(f"{name} must be numbers, got {values!r:.60}") from None
    if array.dtype.kind == "c":
        raise ValueError(f"{name} must be real, got complex values")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, got {array[~np.isfinite(array)].flat[0]}")
    return array


def validate_vector(name: str, values: ArrayLike) -> Array:
    """Return a read-only 1D copy of the finite parameter `name`; a scalar has length one."""
    array = np.array(validate_finite(name, values), ndmin=1)
    if array.ndim != 1 or not array.size:
        raise ValueError(f"{name} must be a flat list, not empty, got shape {array.shape}")
    array.flags.writeable = False
    return array


def validate_wavenumbers(wavevectors: ArrayLike) -> Array:
    """Return one-dimensional `wavevectors`, given as `[n]` or `[n, 1]`, as a vector."""
    array = validate_finite("wavevectors", wavevectors)
    return validate_vector("wavevectors", array[:, 0] if array.shape[1:] == (1,) else array)


def check_allocation_size(value_count: float, description: str, remedy: str) -> None:
    """Raise, before they are allocated, if `value_count` floats exceed `MAX_VALUE_COUNT`."""
    if value_count > MAX_VALUE_COUNT:
        raise ValueError(
            f"too large for memory: {description} would take "
            f"{GIGABYTES_PER_VALUE * value_count:.3g} GB, and the limit is "
            f"{GIGABYTES_PER_VALUE * MAX_VALUE_COUNT:g} GB; {remedy}"
        )


def set_frozen_fields(instance: object, **values: object) -> None:
    """Assign validated values to the fields of a frozen dataclass."""
    for name, value in values.items():
        object.__setattr__(instance, name, value)
