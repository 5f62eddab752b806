"""The fit problem, and the true error, for a medium whose dispersion relation is known exactly."""

from dataclasses import dataclass

import numpy as np

from nlk.learning.dispersion_fit import DispersionFitProblem
from nlk.media.bar import Bar
from nlk.media.kernel import Kernel
from nlk.validation import Array

FIT_SAMPLE_COUNT = 200
CHECK_SAMPLE_COUNT = 500
EXTENSION_SAMPLE_COUNT = 24  # between the top of the valid band and `max_phase_omega`
SAMPLING_ANGLE = 1.25  # ω ∝ sin θ for θ up to this is nearly even in k, up to 95% of a band edge
END_STEP = 1e-4  # relative width of the last interval, since the error peaks at the band's end
DIFFERENCE_STEP = 1e-5  # of the band, near the cube root of the machine epsilon
LINEARISATION_MARGIN = 0.97  # the fraction of the tolerance that the linearised error may use
SECOND_ORDER_RATIO = 4  # of the tolerance: the linearisation's own relative error
MIN_MARGIN = 0.8
# The allowed phase error δω, over tolerance·c₀·k_max: about the integral of an equiripple error
# in group velocity, and more towards the band edge, where the waves are slow.
PHASE_TOLERANCE_RATIO = 0.02
EDGE_PHASE_TOLERANCE_RATIO = 0.1
EDGE_EXPONENT = 8
LOSSY_PHASE_RATIO = 0.6  # phase and attenuation errors add in quadrature
RELAXED_PHASE_RATIO = 3  # of the tolerance, in Re k; more would invalidate the linearisation
EXTRAPOLATION_WEIGHT = 0.3  # of the phase below `min_omega`, where it cannot be bounded
SINGLE_ROOT_FLOOR = 0.98  # of `max_omega`: shorter waves stay above the valid band


@dataclass(frozen=True)
class ExactDispersion:
    """The lowest branch of a periodic bar or a kernel.

    Args:
        medium: The source of the wavenumbers.
        wave_speed: The speed by which errors in group velocity are divided.
        is_damped: Whether the wavenumbers are complex.
    """

    medium: Bar | Kernel
    wave_speed: float
    is_damped: bool

    @property
    def has_long_wave_limit(self) -> bool:
        """Whether ω/k has a limit at ω = 0; with constant Q it has none."""
        return not (self.is_damped and isinstance(self.medium, Bar))

    def build_problem(
        self,
        min_omega: float,
        max_omega: float,
        tolerance: float,
        max_phase_omega: float | None = None,
    ) -> DispersionFitProblem:
        """Return the problem that bounds the group-velocity error by `tolerance` in a band.

        Args:
            min_omega: The bottom of the band; below it the phase is fitted, but not bounded.
            max_omega: The top of the band.
            tolerance: Relative to `wave_speed`.
            max_phase_omega: If given, the phase error is bounded too, up to this frequency,
                so that it does not accumulate over long distances.
        """
        angles = np.linspace(0, SAMPLING_ANGLE, FIT_SAMPLE_COUNT)[1:]
        omega = max_omega * np.sin(angles) / np.sin(SAMPLING_ANGLE)
        ends = [max_omega * (1 - END_STEP), min_omega * (1 - END_STEP), min_omega]
        omega = np.union1d(omega, ends if min_omega else ends[:1])
        start = int(np.searchsorted(omega, min_omega))
        stop = len(omega)
        if max_phase_omega and max_phase_omega > max_omega:
            fractions = np.linspace(1, 0, EXTENSION_SAMPLE_COUNT + 1)[1:] ** 2
            omega = np.append(omega, max_phase_omega - (max_phase_omega - max_omega) * fractions)
        k, velocity = self._compute_waves(omega)

        margin = max(LINEARISATION_MARGIN - SECOND_ORDER_RATIO * tolerance, MIN_MARGIN)
        allowed_error = margin * tolerance * self.wave_speed
        edge_ratio = EDGE_PHASE_TOLERANCE_RATIO * (omega / max_omega) ** EDGE_EXPONENT
        allowed_drift = allowed_error * k.real[stop - 1] * (PHASE_TOLERANCE_RATIO + edge_ratio)
        allowed_drift *= 1 if self.has_long_wave_limit else LOSSY_PHASE_RATIO
        speed = 1 / (1 / velocity).real
        velocity_scale = speed * np.append(speed[0], speed[:-1]) / np.diff(omega, prepend=0)
        velocity_scale /= allowed_error
        phase_scale = speed / allowed_drift
        phase_scale[:start] *= EXTRAPOLATION_WEIGHT
        wavenumber_scale = self.wave_speed / (allowed_error * k.real[stop - 1])

        def compute_residuals(errors: Array) -> Array:
            # At fixed ω, −δk = δ(ω²)/(dω²/dk), and δv_g = v_g²·d(−δk)/dω.
            shift = errors / (2 * omega * velocity)[:, None]
            slope = np.diff(shift, axis=0, prepend=0) * velocity_scale[:, None]
            phase = shift * phase_scale[:, None]
            if not self.is_damped:
                return np.vstack([slope[:stop], phase]) if max_phase_omega else slope
            if max_phase_omega:
                bounded = np.vstack([slope[start:stop], phase[start:]])
                return np.vstack(
                    [bounded.real, bounded.imag, phase[:start].real, phase[:start].imag]
                )
            shift = shift[start:] * wavenumber_scale
            return np.vstack([slope[start:].real, shift.imag, shift.real / RELAXED_PHASE_RATIO])

        if max_phase_omega:
            bounded_row_count = (stop + len(omega) - 2 * start) * (1 + self.is_damped)
        else:
            bounded_row_count = (stop - start) * (1 + 2 * self.is_damped)
        return DispersionFitProblem(
            omega,
            k,
            compute_residuals,
            monotonic_wavenumber=k.real[-1],
            bounded_row_count=bounded_row_count,
            wave_speed=self.wave_speed if self.has_long_wave_limit else None,
            floor_ratio=SINGLE_ROOT_FLOOR * max_omega / omega[-1],
        )

    def measure_error(self, kernel: Kernel, min_omega: float, max_omega: float) -> float:
        """Return the greatest error of `kernel` in the band, without linearisation.

        It is that of the group velocity over `wave_speed` or, if greater, that of the attenuation
        Im k over the band's greatest wavenumber.
        """
        omega = np.linspace(min_omega, max_omega, CHECK_SAMPLE_COUNT)
        difference = kernel.group_velocity(omega) - self.medium.group_velocity(omega)
        error = np.abs(difference).max() / self.wave_speed
        if self.is_damped:
            k = self.medium.wavenumber(omega)
            error = max(error, np.abs((kernel.wavenumber(omega) - k).imag).max() / k[-1].real)
        return float(error)

    def _compute_waves(self, omega: Array) -> tuple[Array, Array]:
        """Return k and dω/dk at the ascending `omega`; both are real without damping."""
        if not self.is_damped:
            return self.medium.wavenumber(omega).real, self.medium.group_velocity(omega)
        step = DIFFERENCE_STEP * omega[-1]
        below, k, above = self.medium.wavenumber(np.add.outer([-step, 0, step], omega))
        return k, 2 * step / (above - below)
