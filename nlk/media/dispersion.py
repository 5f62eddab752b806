"""Measured points of a dispersion curve."""

from dataclasses import dataclass

import numpy as np

from nlk.validation import Array, set_frozen_fields, validate_finite, validate_vector


@dataclass(frozen=True, eq=False)
class Dispersion:
    """Measured points of the branch that rises from k = 0, in any order.

    Args:
        wavenumber: k [rad/length].
        omega: The angular frequency [rad/time] at each k.
        sigma: The standard uncertainty of `omega` [rad/time]: one value, or one for each point.

    Example:
        >>> import nlk
        >>> nlk.Dispersion([1, 2, 3], [0.9, 1.7, 2.2], sigma=0.05).sigma
        array([0.05, 0.05, 0.05])
    """

    wavenumber: Array
    omega: Array
    sigma: Array | None = None

    def __post_init__(self) -> None:
        set_frozen_fields(self, wavenumber=validate_vector("wavenumber", self.wavenumber))
        set_frozen_fields(self, omega=validate_vector("omega", self.omega))
        count = len(self.wavenumber)
        if self.sigma is not None:
            sigma = validate_finite("sigma", self.sigma)
            sigma = validate_vector("sigma", np.full(count, sigma) if sigma.ndim == 0 else sigma)
            if (sigma < 0).any():
                raise ValueError(f"sigma must be at least 0, got {sigma.min():g}")
            set_frozen_fields(self, sigma=sigma)
        for name, values in (("omega", self.omega), ("sigma", self.sigma)):
            if values is not None and len(values) != count:
                raise ValueError(f"{name} has {len(values)} values for {count} wavenumbers")
