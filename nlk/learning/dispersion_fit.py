"""The fit behind every source of `learn`: bonds that carry given waves on a given grid.

A wave (k, ω) travels on a lattice of unit density if Σ 4(w_q − iω·d_q)·sin²(qkh/2) = ω². That is
linear in the bonds, and so are the inequalities that keep them stable, so the fit is a convex
quadratic program. Its unknowns are the coefficients of the weights, and then of the dampers, in a
smooth basis, in units in which the highest fitted frequency is one.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from nlk.learning.least_squares import solve_constrained_least_squares
from nlk.media import lattice_symbol
from nlk.media.kernel import Kernel
from nlk.validation import Array

MIN_SLOPE_RATIO = 0.01  # of ω²(k) in the band, to a nearest-neighbour chain's: the branch rises
MIN_DAMPED_SLOPE_RATIO = 0.08  # a stack's slope is ragged, and dips between the sampled angles
STABILITY_FLOOR = 0.5  # of the highest fitted ω: a margin for dips between the sampled angles
WAVE_SPEED_WEIGHT = 1e4  # relative to all other rows together, which makes it an equality
WAVE_SPEED_TOLERANCE = 1e-7  # relative, in c₀², where other inequalities pull against it
BASIS_BANDWIDTH = 3.0  # K(r) holds wavenumbers up to this multiple of the greatest fitted one
MAX_VIOLATION = 1e-3  # of an inequality scaled to order one; a greater one means infeasibility
ANGLES_PER_BOND = 16  # 32 samples to the symbol's shortest period resolve its extrema to 0.5%
MIN_BAND_ANGLE_COUNT = 32  # samples within the fitted band, however short the horizon
TAIL_STRIDE = 4  # beyond the basis's bandwidth the symbol's ripple is small, so samples are thinned
DAMPING_MARGIN = 0.2  # of the waves' least damping rate, for dips between the sampled angles
MAX_DAMPING_RATIO = 2.0  # the rate over the ceiling; more would limit an explicit solver's step
MAX_CUTTING_PLANE_COUNT = 4  # rounds; each leaves dips a tenth as deep
PASSIVITY_OVERSHOOT = 1.5  # a dip moves as it is lifted, so the last correction is enlarged
LONG_WAVE_ANGLE = 1e-4  # the phase along the longest bond that stands for k = 0
ROUNDING_TOLERANCE = 1e-13  # of the greatest damper


@dataclass(frozen=True)
class DispersionFitProblem:
    """Waves that a kernel should carry, the cost of an error in them, and the inequalities.

    Args:
        omega: The waves' frequencies, `[wave]`, all positive.
        wavenumber: Their wavenumbers, `[wave]`; complex values request dampers.
        compute_residuals: A linear map from errors in ω², `[wave, column]`, to real residuals,
            `[row, column]`, scaled so that 1 is just acceptable.
        monotonic_wavenumber: The wavenumber up to which ω(k) must increase.
        bounded_row_count: This many leading residuals must lie within ±1.
        wave_speed: The long-wave speed, if it is to be held exactly.
        floor_ratio: The least ω beyond the fitted wavenumbers, over the highest fitted ω.
        ceiling: The greatest ω anywhere on the lattice.
        curvature_weight: The weight of the Tikhonov penalty on K″(r).
        min_basis_size: The number of basis functions for a horizon far below a wavelength.
        nonnegative: Whether every weight must be at least zero.
    """

    omega: Array
    wavenumber: Array
    compute_residuals: Callable[[Array], Array]
    monotonic_wavenumber: float
    bounded_row_count: int = 0
    wave_speed: float | None = None
    floor_ratio: float = 0.7
    ceiling: float = math.inf
    curvature_weight: float = 1.0
    min_basis_size: int = 3
    nonnegative: bool = False

    @property
    def max_wavenumber(self) -> float:
        """The greatest real part of `wavenumber`."""
        return float(self.wavenumber.real.max())

    @property
    def is_damped(self) -> bool:
        """Whether dampers are fitted too."""
        return np.iscomplexobj(self.wavenumber)


class KernelFit(NamedTuple):
    """The solution of a `DispersionFitProblem`.

    Attributes:
        kernel: A stable kernel of unit density.
        residuals: `[row]`
        effective_parameter_count: The trace of the hat matrix.
        covariance_factor: C, `[bond, unknown]`, such that C·Cᵀ is the weights' covariance.
    """

    kernel: Kernel
    residuals: Array
    effective_parameter_count: float
    covariance_factor: Array

    @property
    def chi_squared(self) -> float:
        """The sum of the squared residuals."""
        return float(self.residuals @ self.residuals)


def fit_kernel(problem: DispersionFitProblem, spacing: float, bond_count: int) -> KernelFit | None:
    """Return the least-squares kernel on this grid, or `None` if the inequalities exclude all."""
    max_omega = problem.omega.max()
    basis = _build_basis(problem, spacing, bond_count)
    basis_size = basis.shape[1]
    symbols = lattice_symbol.compute_bond_symbols(problem.wavenumber * spacing, bond_count) @ basis
    if problem.is_damped:
        symbols = np.hstack([symbols, -1j * (problem.omega / max_omega)[:, None] * symbols])
    equations = problem.compute_residuals(
        np.column_stack([max_omega**2 * symbols, problem.omega**2])
    )
    prior = _build_prior(problem, spacing, basis, float(np.linalg.norm(equations[:, :-1])))
    triangle = np.asarray(np.linalg.qr(np.vstack([prior, equations]), mode="r"))
    bounded = equations[: problem.bounded_row_count]
    if problem.wave_speed:  # hard bounds on the residuals would outweigh the prior's row
        bounded = np.vstack([bounded, prior[0] / (WAVE_SPEED_TOLERANCE * prior[0, -1])])
    bounds, limits = _build_inequalities(problem, spacing, basis, bounded)
    damping = np.zeros(bond_count)
    for _ in range(MAX_CUTTING_PLANE_COUNT):
        solution, covariance_factor = solve_constrained_least_squares(
            triangle[:, :-1], triangle[:, -1], bounds, limits
        )
        if (limits - bounds @ solution).max() > MAX_VIOLATION:
            return None
        if not problem.is_damped:
            break
        # The damping rate may dip below zero between the sampled angles: cut those dips off.
        damping = max_omega * basis @ solution[basis_size:]
        rows = _find_negative_damping(damping)
        if not len(rows):
            break
        depths = -rows @ damping
        rows = max_omega * rows @ basis / depths[:, None]
        bounds = np.vstack([bounds, np.hstack([0 * rows, rows])])
        limits = np.append(limits, np.ones(len(rows)))
    else:  # d₁ raises the rate over a chain's by the same amount at every angle
        damping[0] += PASSIVITY_OVERSHOOT * depths.max()

    weights = max_omega**2 * basis @ solution[:basis_size]
    kernel = Kernel(spacing, weights.clip(0) if problem.nonnegative else weights, 1, damping)
    if not kernel.is_stable:
        return None
    return KernelFit(
        kernel,
        equations @ np.append(solution, -1),
        float(np.sum((equations[:, :-1] @ covariance_factor) ** 2)),
        max_omega**2 * basis @ covariance_factor[:basis_size],
    )


def _build_basis(problem: DispersionFitProblem, spacing: float, bond_count: int) -> Array:
    """Return orthonormal columns of weights, `[bond, function]`.

    They are cosines that vanish at the first bond past the horizon. Non-negative weights, whose
    optimum is concentrated on a few bonds, get hat functions on geometrically spaced knots.
    """
    half_wavelength_count = bond_count * spacing * problem.max_wavenumber / np.pi
    size = int(BASIS_BANDWIDTH * half_wavelength_count) + problem.min_basis_size
    q = np.arange(1, bond_count + 1)
    if problem.nonnegative:
        knots = np.unique(np.geomspace(1, bond_count, 4 * size).round())
        functions = np.transpose([np.interp(q, knots, values) for values in np.eye(len(knots))])
    elif size < bond_count:
        functions = np.cos(np.outer(q / (bond_count + 1), np.pi * (np.arange(size) + 0.5)))
    else:
        return np.eye(bond_count)
    return np.linalg.qr(functions)[0]


def _build_prior(
    problem: DispersionFitProblem, spacing: float, basis: Array, equation_norm: float
) -> Array:
    """Return rows, each with its value last, that hold the long-wave speed and penalise ∫K″² dr."""
    bond_count, basis_size = basis.shape
    max_angle = problem.max_wavenumber * spacing
    # The powers make the penalty independent of the grid, and of the horizon where that is below
    # half a wavelength: for a given wave speed K scales as horizon⁻³, and √∫K″² as horizon⁻⁴·⁵.
    scale = max_angle**2.5 * max(1, np.pi / (max_angle * bond_count)) ** 4.5
    curvature = np.diff(np.vstack([basis, np.zeros((2, basis_size))]), 2, axis=0) / scale
    curvature = problem.curvature_weight * np.asarray(np.linalg.qr(curvature, mode="r"))
    size = basis_size * (1 + problem.is_damped)
    rows = np.zeros((size + 1, size + 1))
    rows[1 : basis_size + 1, :basis_size] = curvature
    rows[-basis_size:, -basis_size - 1 : -1] = curvature
    if problem.wave_speed:  # Householder QR is most accurate with the heaviest row first.
        bond_lengths = spacing * np.arange(1, bond_count + 1)
        rows[0, :basis_size] = (
            bond_lengths * problem.omega.max() / problem.wave_speed
        ) ** 2 @ basis
        rows[0, -1] = 1
        rows[0] *= WAVE_SPEED_WEIGHT * equation_norm
    return rows


def _build_inequalities(
    problem: DispersionFitProblem, spacing: float, basis: Array, bounded: Array
) -> tuple[Array, Array]:
    """Return `bounds` and `limits` such that an admissible solution has bounds·x ≥ limits.

    ω(k) rises over the band and then stays between the floor and the ceiling. The damping rate is
    neither negative nor excessive. The residuals of `bounded`, rows with their values last, lie
    within ±1.
    """
    max_angle = min(problem.max_wavenumber * spacing, np.pi)
    angle, symbols = _sample_symbols(basis, max_angle)
    chain = np.sin(angle / 2) ** 2
    stop = min(int(np.searchsorted(angle, problem.monotonic_wavenumber * spacing)), len(angle) - 1)
    slopes = np.diff(symbols[: stop + 1], axis=0) * chain[stop] / np.diff(chain)[:stop, None]
    floor = np.where(angle[stop:] < max_angle, STABILITY_FLOOR, problem.floor_ratio)
    min_slope = MIN_DAMPED_SLOPE_RATIO if problem.is_damped else MIN_SLOPE_RATIO
    blocks = [(slopes, np.full(stop, min_slope)), (symbols[stop:], floor**2)]
    if math.isfinite(problem.ceiling):
        scaled_symbols = symbols[stop:] * (problem.omega.max() / problem.ceiling) ** 2
        blocks.append((-scaled_symbols, np.full(len(floor), -1)))
    if problem.nonnegative:
        moments = (max_angle * np.arange(1, len(basis) + 1))[:, None] ** 2 * basis
        blocks.append((moments / MAX_VIOLATION, np.zeros(len(basis))))
    if problem.is_damped:
        blocks = [(np.hstack([rows, 0 * rows]), limits) for rows, limits in blocks]
        rates = symbols[1:] / np.minimum(chain[1:] / chain[stop], 1)[:, None]
        k = problem.wavenumber
        wave_rates = 2 * problem.omega / problem.omega.max() * k.imag / k.real
        wave_rates *= chain[stop] / np.sin(k.real * spacing / 2) ** 2
        margin = DAMPING_MARGIN * max(wave_rates.min(), 0)
        blocks.append((np.hstack([0 * rates, rates]), np.full(len(rates), margin)))
        if math.isfinite(problem.ceiling):
            rates = symbols[stop:] * problem.omega.max() / (MAX_DAMPING_RATIO * problem.ceiling)
            blocks.append((np.hstack([0 * rates, -rates]), np.full(len(rates), -1)))
    blocks += [(sign * bounded[:, :-1], sign * bounded[:, -1] - 1) for sign in (1, -1)]
    return np.vstack([rows for rows, _ in blocks]), np.concatenate([limits for _, limits in blocks])


def _sample_symbols(basis: Array, max_angle: float) -> tuple[Array, Array]:
    """Return angles kh from 0 to π, and the symbols of the basis there, `[angle, function]`."""
    bond_count, basis_size = basis.shape
    count = scipy.fft.next_fast_len(ANGLES_PER_BOND * bond_count, real=True)
    cosines = scipy.fft.rfft(np.vstack([np.zeros(basis_size), basis]), 2 * count, axis=0).real
    indices = np.arange(count + 1)
    is_resolved = indices < 2 * ANGLES_PER_BOND * basis_size
    indices = indices[is_resolved | ((count - indices) % TAIL_STRIDE == 0)]
    angle = indices * np.pi / count
    symbols = 2 * (cosines[0] - cosines[indices])
    if max_angle * count / np.pi >= MIN_BAND_ANGLE_COUNT:
        return angle, symbols
    # The horizon is short, so the FFT's samples are too sparse in and just above the band. Add
    # angles that are evenly spaced within it, and geometrically spaced above it.
    stop = np.arcsinh(angle[min(MIN_BAND_ANGLE_COUNT, len(angle) - 1)] / max_angle)
    long_wave_angle = max_angle * np.sinh(np.arange(0, stop, 1 / MIN_BAND_ANGLE_COUNT)[:-1])
    long_wave_symbols = lattice_symbol.compute_bond_symbols(long_wave_angle, bond_count) @ basis
    is_above = angle > long_wave_angle[-1] + long_wave_angle[1] / 2
    return (
        np.append(long_wave_angle, angle[is_above]),
        np.vstack([long_wave_symbols, symbols[is_above]]),
    )


def _find_negative_damping(damping: Array) -> Array:
    """Return the bonds' symbols over a chain's, `[dip, bond]`, at the rate's negative minima."""
    angle = np.append(LONG_WAVE_ANGLE / len(damping), lattice_symbol.find_turning_points(damping))
    symbols = lattice_symbol.compute_bond_symbols(angle, len(damping))
    ratios = symbols / symbols[:, :1]
    return ratios[ratios @ damping < -ROUNDING_TOLERANCE * np.abs(damping).max()]
