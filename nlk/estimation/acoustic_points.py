"""The selection, from a user's dispersion points, of those on the acoustic branch."""

import numpy as np

from nlk.media.dispersion import Dispersion
from nlk.validation import Array

MAX_POINT_COUNT = 20_000
MIN_WAVENUMBER_COUNT = 3  # a speed, a curvature, and one point to check them
MIN_RETAINED_POINT_COUNT = 8  # kept whatever `max_omega` is, so that the noise can be estimated
GUARD_POINT_COUNT = 2  # kept above `max_omega`, so that the band ends in an interpolation
ORIGIN_RATIO = 1e-4  # of the greatest wavenumber; a smaller one is zero in the table's digits
ORIGIN_OMEGA_RATIO = 0.05  # of the greatest ω: a computed ω(0) misses zero by up to this
OUTLIER_SIGMA_COUNT = 3
DESCENT_RATIO = 0.7  # of the greatest ω; a table that ends lower runs on into the next zone
SUMMIT_RATIO = 0.85  # such a table is cut where ω last exceeds this fraction of its maximum
LONG_WAVE_FRACTION = 0.4  # of the range of k, over which ω ∝ kⁿ is fitted
EXPONENT_BOUNDS = (0.45, 1.6)  # n is 0 on an optical branch, and 2 on a flexural one


def select_acoustic_points(data: Dispersion, max_omega: float = np.inf) -> Dispersion:
    """Return the points with ω > 0 on the branch that rises from k = 0, by increasing k.

    Raises:
        ValueError: If the points lie on another branch, or are too few or too many.
    """
    if len(data.omega) > MAX_POINT_COUNT:
        raise ValueError(
            f"the dispersion has {len(data.omega):,} points, and the limit is "
            f"{MAX_POINT_COUNT:,}; thin or average them"
        )
    k = np.abs(data.wavenumber)
    omega = np.where(data.wavenumber < 0, np.abs(data.omega), data.omega)
    sigma = np.zeros(len(k)) if data.sigma is None else data.sigma
    is_origin = k <= ORIGIN_RATIO * k.max()
    tolerance = ORIGIN_OMEGA_RATIO * np.abs(omega).max() + OUTLIER_SIGMA_COUNT * sigma
    if (is_invalid := (omega < -tolerance) | (is_origin & (omega > 2 * tolerance))).any():
        raise ValueError(
            f"omega is {omega[is_invalid][0]:g} at k = {k[is_invalid][0]:g}, but a kernel's waves "
            "rise from ω = 0 at k = 0; give the acoustic branch alone, with no optical or "
            "unstable points"
        )
    indices = np.argsort(k, kind="stable")
    indices = indices[(~is_origin & (omega > 0))[indices]]  # ω(0) = 0 holds for every kernel
    if len(indices):
        if omega[indices[-1]] < DESCENT_RATIO * omega.max():
            is_high = omega + OUTLIER_SIGMA_COUNT * sigma >= SUMMIT_RATIO * omega[indices].max()
            indices = indices[k[indices] <= k[indices][is_high[indices]].max()]
        count = np.flatnonzero(omega[indices] <= max_omega).max(initial=0) + 1 + GUARD_POINT_COUNT
        indices = indices[: max(count, MIN_RETAINED_POINT_COUNT)]
    _check_linear_start(k[indices], omega[indices])
    sigma = sigma[indices]
    if not sigma.any():
        return Dispersion(k[indices], omega[indices])
    return Dispersion(k[indices], omega[indices], np.where(sigma, sigma, sigma[sigma > 0].min()))


def _check_linear_start(k: Array, omega: Array) -> None:
    """Raise unless ω is about proportional to k at the lowest of the ascending wavenumbers."""
    distinct = np.unique(k)
    if len(distinct) < MIN_WAVENUMBER_COUNT:
        raise ValueError(
            f"the dispersion has {len(distinct)} distinct wavenumbers at which ω rises from zero, "
            f"too few to identify a kernel; give {MIN_WAVENUMBER_COUNT} or more on the acoustic "
            "branch"
        )
    is_long = k <= max(distinct[1], k[0] + LONG_WAVE_FRACTION * (k[-1] - k[0]))
    exponent = np.polyfit(np.log(k[is_long]), np.log(omega[is_long]), 1, w=omega[is_long])[0]
    if not EXPONENT_BOUNDS[0] < exponent < EXPONENT_BOUNDS[1]:
        raise ValueError(
            f"ω goes as k^{exponent:.2f} at the longest waves given, but a kernel's is "
            "proportional to k there; give the acoustic branch of a longitudinal wave, from "
            "small k upwards"
        )
