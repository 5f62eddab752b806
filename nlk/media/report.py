"""The valid band and the accuracy of a learned kernel."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nlk.validation import Array, set_frozen_fields, validate_finite

NOISE_CAUSE = "noise in the data"
MESH_CAUSE = "the given mesh"
SCATTERING_CAUSE = "multiple scattering in the layers"


@dataclass(frozen=True)
class Report:
    """The band in which a kernel is valid, and its error there.

    Args:
        source: What the kernel was learned from, in words.
        max_omega: The top of the valid band [rad/time].
        error: The error over the whole valid band; from measured data, a 95% bound on it.
        measure: What `error` measures, in words.
        tolerance: The error that was requested.
        noise_limited: Whether `limited_by` is noise or a stack's multiple scattering.
        min_omega: The bottom of the valid band [rad/time]: where the data start, or, for a lossy
            bar, where the horizon becomes too short for constant Q.
        band: Pairs of ω and the half-width of the 95% band on the group velocity there;
            empty where the source is exact.
        mesh_error: For a unit cell, the relative error of its finite-element bands.
        loss: From `train`, the value of the loss at its minimum.
        coefficients: From `train`, the Bernstein coefficients Cₘ.
        limited_by: The main cause of an `error` above `tolerance`, in words; otherwise empty.
        adjustments: Each way in which the kernel differs from the request, and the reason.
        interior_error: For finite stacks, the greatest error of the pulse at depths inside them;
            `error` holds at the far end.
    """

    source: str
    max_omega: float
    error: float
    measure: str
    tolerance: float
    noise_limited: bool = False
    min_omega: float = 0.0
    band: tuple[tuple[float, float], ...] = ()
    mesh_error: float | None = None
    loss: float | None = None
    coefficients: tuple[float, ...] = ()
    limited_by: str = ""
    adjustments: tuple[str, ...] = ()
    interior_error: float | None = None

    def __post_init__(self) -> None:
        if self.noise_limited and not self.limited_by:  # as in version 1 of the saved file
            set_frozen_fields(self, limited_by=NOISE_CAUSE if self.band else SCATTERING_CAUSE)

    def uncertainty(self, omega: ArrayLike) -> Array:
        """Return the half-width [length/time] of the 95% band on the group velocity at `omega`.

        It is zero for an exact source, and infinite above the frequencies that noisy data cover.
        """
        omega = np.abs(validate_finite("omega", omega))
        if not self.band:
            return 0 * omega
        frequencies, widths = np.transpose(self.band)
        return np.interp(omega, frequencies, widths, right=np.inf)

    def get_rows(self) -> dict[str, str]:
        """Return the labels and values that the report prints."""
        rows = {
            "learned from": self.source,
            "valid band": f"ω from {self.min_omega:.4g} to {self.max_omega:.4g} "
            f"({self.min_omega / math.tau:.4g} to {self.max_omega / math.tau:.4g} "
            "cycles per unit time)",
            "error reached": f"{self.error:.2g} ({self.measure}; tolerance {self.tolerance:g})",
        }
        if self.interior_error is not None:
            rows["error inside"] = f"{self.interior_error:.2g} (the same, at the worst depth)"
        if self.mesh_error is not None:
            rows["mesh error"] = f"{self.mesh_error:.2g} (of the cell's own frequencies)"
        if self.limited_by:
            rows["limited by"] = f"{self.limited_by}, not the tolerance"
        if self.adjustments:
            rows["adjusted"] = "; ".join(self.adjustments)
        if self.loss is not None:
            rows["training loss"] = f"{self.loss:.4g}"
        if self.coefficients:
            rows["coefficients"] = ", ".join(f"{value:.4g}" for value in self.coefficients)
        return rows

    def __str__(self) -> str:
        return format_rows(self.get_rows())


def format_rows(rows: dict[str, str]) -> str:
    """Return labels and values as two aligned columns."""
    return "\n".join(f"  {name:<18}{value}" for name, value in rows.items())
