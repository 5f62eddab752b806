"""The complex wavenumber of a lattice, by predictor-corrector continuation from k = 0."""

import numpy as np

from nlk.progress import split_into_chunks
from nlk.validation import Array

# Frequencies are in units of the branch's cut-off frequency.
START_OMEGA = 1e-7  # at zero itself the root is double, and Newton's method fails
MIN_LINE_HEIGHT = 1e-10  # above the real axis the root cannot meet its mirror image at the cut-off
INITIAL_STEP = 0.02
MIN_STEP_RATIO = 1e-3  # of the line's height: such a step cannot cross a branch point
MAX_SLOPE_CHANGE = 0.2  # relative, in one step; a faster change means that another root is near
MAX_BOND_PHASE_CHANGE = 1.6  # radians in one step, along the longest bond
STEP_FACTOR_BOUNDS = (0.2, 2)
NEWTON_TOLERANCE = 1e-9  # relative, on the last step; convergence is quadratic
MAX_NEWTON_ITERATION_COUNT = 40


class AcousticBranch:
    """The root θ(ω) of F = Σ 4(w_q − iω·d_q)·sin²(qθ/2) − ω² that vanishes at ω = 0.

    Args:
        weights: w_q, in units in which ρ = 1 and the cut-off frequency is 1.
        damping: d_q, in the same units.
    """

    def __init__(self, weights: Array, damping: Array) -> None:
        self._q = np.arange(1, len(weights) + 1)
        self._bonds = np.column_stack([weights, damping]).astype(complex)

    def compute_angle(self, omega: Array) -> Array:
        """Return θ at the vector `omega`, whose entries have Re ω ≥ 0 and a common Im ω ≥ 0."""
        height = max(float(omega.imag.max()), MIN_LINE_HEIGHT)
        angle = np.interp(omega.real, *self._continue_branch(height, float(omega.real.max())))
        for chunk in split_into_chunks(len(omega), len(self._q)):
            angle[chunk] = self._refine_roots(angle[chunk], omega[chunk])
        return angle

    def compute_angle_derivative(self, angle: Array, omega: Array) -> Array:
        """Return dθ/dω at the roots `angle` of the vector `omega`."""
        chunks = split_into_chunks(len(omega), len(self._q))
        terms = [self._evaluate_residual(angle[chunk], omega[chunk]) for chunk in chunks]
        _, angle_slope, omega_slope = np.concatenate(terms, axis=1)
        return -omega_slope / np.where(angle_slope == 0, np.finfo(float).eps ** 2, angle_slope)

    def _evaluate_residual(self, angle: Array, omega: Array) -> tuple[Array, Array, Array]:
        """Return F, ∂F/∂θ and ∂F/∂ω."""
        phase_factor = np.cumprod(np.repeat(np.exp(0.5j * angle)[:, None], len(self._q), 1), 1)
        inverse = 1 / phase_factor
        sine = phase_factor - inverse
        spring, damper = -(sine**2 @ self._bonds).T
        slopes = -1j * ((self._q * sine * (phase_factor + inverse)) @ self._bonds)
        residual = spring - 1j * omega * damper - omega**2
        return residual, slopes[:, 0] - 1j * omega * slopes[:, 1], -1j * damper - 2 * omega

    def _refine_roots(self, angle: Array, omega: Array) -> Array:
        """Return the roots nearest to `angle`, by Newton's method with a bounded step."""
        angle = angle.copy()
        active = np.arange(len(angle))
        for _ in range(MAX_NEWTON_ITERATION_COUNT):
            residual, slope, _ = self._evaluate_residual(angle[active], omega[active])
            step = residual / np.where(slope == 0, np.inf, slope)
            angle[active] -= step / np.maximum(1, np.abs(step) * len(self._q))
            active = active[np.abs(step) > NEWTON_TOLERANCE * np.abs(angle[active])]
            if not active.size:
                break
        return angle

    def _continue_branch(self, height: float, stop: float) -> tuple[Array, Array]:
        """Return Re ω and θ at adaptive steps along Im ω = `height`, from 0 to past `stop`."""
        omega = np.array([START_OMEGA + 1j * height])
        angle = self._refine_roots(omega / np.sqrt(self._q**2 @ self._bonds[:, 0]), omega)
        derivative = self.compute_angle_derivative(angle, omega)
        frequencies = [START_OMEGA]
        roots = [angle[0]]
        step = INITIAL_STEP
        while frequencies[-1] <= stop:
            predicted = angle + step * derivative
            residual, angle_slope, omega_slope = self._evaluate_residual(predicted, omega + step)
            next_derivative = -omega_slope / angle_slope
            step_ratio = max(
                abs(next_derivative[0] / derivative[0] - 1) / MAX_SLOPE_CHANGE,
                abs(step * derivative[0]) * len(self._q) / MAX_BOND_PHASE_CHANGE,
            )
            if step_ratio < 1 or step < MIN_STEP_RATIO * height:
                omega = omega + step
                angle = predicted - residual / angle_slope
                derivative = next_derivative
                frequencies.append(omega[0].real)
                roots.append(angle[0])
            step *= min(max(0.5 / step_ratio, STEP_FACTOR_BOUNDS[0]), STEP_FACTOR_BOUNDS[1])
        return np.array(frequencies), np.array(roots)
