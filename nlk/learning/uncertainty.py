"""The error of a kernel that was fitted to measured points."""

from typing import NamedTuple, Self

import numpy as np

from nlk.estimation.posterior import DispersionPosterior
from nlk.estimation.systematic_errors import SystematicErrors
from nlk.media.kernel import Kernel
from nlk.media.report import NOISE_CAUSE
from nlk.validation import Array

SPARSITY_CAUSE = "the gaps between the points"
POSITION_CAUSE = "where the gauges sit within their cells"
DISAGREEMENT_CAUSE = "gauges or records that disagree on the speed"
ECHO_CAUSE = "a reflection that overlaps the pulse at a gauge"

FREQUENCY_COUNT = 81
LONG_WAVE_RATIO = 1e-3  # of the band; it stands for ω = 0, where dω/dk is 0/0
POINTWISE_PROBABILITY = 0.95
UNIFORM_PROBABILITY = 0.99  # nominal; benchmarks/report_coverage.py measures the actual coverage
MAX_WIDTH_RATIO = 2.5  # of the median width; the band ends where its width exceeds this
MIN_BAND_FRACTION = 0.7  # of the band, that such narrowing retains
SMOOTH_TABLE_SIGMA = 1e-4  # relative; a table with less noise is limited by its spacing
MID_BAND_RATIO = 0.6  # of the band, where the dispersion length is measured
MIN_RELATIVE_ERROR = 2e-5  # of a record, from the sampling and windowing of its fields
# Inside a cell a gauge reads the wave early or late, by up to about this multiple of the length ℓ
# in ω = c₀k(1 − ℓ²k²/2), and by more as the wave slows and its Bloch mode becomes less uniform.
MAX_USEFUL_ERROR = 0.15  # it ends where its width exceeds this, too
MAX_ECHO_ERROR = 0.05  # the band ends where a reflection could cause more
ECHO_GROWTH = 2.5  # at the top of the band, whose slow waves arrive with the reflection
POSITION_ERROR_RATIO = 2.4
SLOW_WAVE_POSITION_ERROR_RATIO = 34


class ErrorBand(NamedTuple):
    """Bounds on a kernel's error in group velocity.

    Attributes:
        omega: Ascending from zero to the top of the valid band.
        half_width: The 95% bound at each `omega` [length/time].
        error: The bound over the whole band at once, relative to the long-wave speed.
        cause: The greatest contribution to `error`, in words.
    """

    omega: Array
    half_width: Array
    error: float
    cause: str

    def restrict_band(self, max_omega: float) -> Self:
        """Return the band up to `max_omega`."""
        omega = np.linspace(0, max_omega, FREQUENCY_COUNT)
        half_width = np.interp(omega, self.omega, self.half_width)
        error = self.error * float(half_width.max() / self.half_width.max())
        return self._replace(omega=omega, half_width=half_width, error=error)

    def add_difference(self, kernel: Kernel, substitute: Kernel) -> Self:
        """Return the band of `substitute`, given that this one is the band of `kernel`."""
        change = np.abs(substitute.group_velocity(self.omega) - kernel.group_velocity(self.omega))
        error = self.error + float(change.max()) / kernel.wave_speed
        return self._replace(half_width=self.half_width + change, error=error)


def estimate_error_band(
    kernel: Kernel,
    posterior: DispersionPosterior,
    max_omega: float,
    tolerance: float,
    systematic_errors: SystematicErrors | None,
) -> ErrorBand:
    """Compare `kernel` with curves drawn from `posterior`, and add the systematic errors.

    The band ends below `max_omega` if its width there is far above both its median and `tolerance`.
    """
    omega = np.linspace(0, max_omega, FREQUENCY_COUNT)
    nonzero_omega = np.maximum(omega, LONG_WAVE_RATIO * max_omega)
    velocity = kernel.group_velocity(omega) / kernel.wave_speed
    sample_omega, sample_velocity = posterior.draw_samples(kernel.wavenumber(nonzero_omega).real)
    # The samples are at the kernel's wavenumbers; a first-order step takes them to its frequencies.
    shift = np.gradient(velocity, omega, edge_order=2) * (sample_omega - nonzero_omega)
    random_errors = np.abs(sample_velocity / kernel.wave_speed - shift - velocity)
    random_width = np.quantile(random_errors, POINTWISE_PROBABILITY, axis=0)

    is_noisy = posterior.sigma.max() > SMOOTH_TABLE_SIGMA * max_omega
    random_cause = NOISE_CAUSE if is_noisy else SPARSITY_CAUSE
    widths = {}
    if systematic_errors:
        random_cause = NOISE_CAUSE if systematic_errors.is_noisy else POSITION_CAUSE
        widths = {
            POSITION_CAUSE: _compute_position_error(kernel, velocity, max_omega, systematic_errors),
            DISAGREEMENT_CAUSE: np.full(len(omega), systematic_errors.disagreement),
            ECHO_CAUSE: systematic_errors.echo_error * (1 + ECHO_GROWTH * (omega / max_omega) ** 4),
        }
    local_width = np.hypot(random_width, widths.get(POSITION_CAUSE, 0))
    is_narrow = local_width <= max(tolerance, MAX_WIDTH_RATIO * np.median(local_width))
    is_narrow &= np.less_equal(widths.get(ECHO_CAUSE, 0), MAX_ECHO_ERROR)
    is_narrow &= local_width <= max(tolerance, MAX_USEFUL_ERROR)
    count = max(np.flatnonzero(is_narrow).max(initial=0) + 1, int(MIN_BAND_FRACTION * len(omega)))

    systematic_width = np.sqrt(sum(width**2 for width in widths.values()) + 0 * omega)[:count]
    random_errors = random_errors[:, :count]
    error = np.quantile(np.hypot(random_errors, systematic_width).max(1), UNIFORM_PROBABILITY)
    contributions = {cause: width[:count].max() for cause, width in widths.items()}
    if systematic_errors:  # its growth is a bound, which the Bloch mode's shape alone can reach
        contributions[ECHO_CAUSE] = systematic_errors.echo_error
    if not systematic_errors or systematic_errors.is_noisy:
        contributions.pop(POSITION_CAUSE, None)  # more gauges or less noise is the usual remedy
        contributions[random_cause] = local_width[:count].max()
    half_width = kernel.wave_speed * np.hypot(random_width[:count], systematic_width)
    return ErrorBand(
        omega[:count], half_width, float(error), max(contributions, key=contributions.__getitem__)
    )


def _compute_position_error(
    kernel: Kernel, velocity: Array, max_omega: float, systematic_errors: SystematicErrors
) -> Array:
    """Return the error that the gauges' unknown positions within their cells cause.

    Both `velocity` and the result are relative to the long-wave speed.
    """
    k = MID_BAND_RATIO * max_omega / kernel.wave_speed
    phase_velocity = np.sqrt(kernel.omega_squared(k)) / (k * kernel.wave_speed)
    dispersion_length = np.sqrt(2 * abs(1 - phase_velocity)) / k
    ratio = POSITION_ERROR_RATIO + SLOW_WAVE_POSITION_ERROR_RATIO * np.abs(1 - velocity)
    return velocity * ratio * dispersion_length / systematic_errors.baseline + MIN_RELATIVE_ERROR
