"""Learning from points of a dispersion relation, which may be noisy."""

import math
from dataclasses import replace

import numpy as np

from nlk.estimation.posterior import DispersionPosterior
from nlk.estimation.systematic_errors import SystematicErrors
from nlk.learning.bond_search import search_bond_counts
from nlk.learning.dispersion_fit import DispersionFitProblem, KernelFit
from nlk.learning.exact_dispersion import VALID_BAND_RATIO, resample_kernel
from nlk.learning.grid import GridConstraints
from nlk.learning.uncertainty import ErrorBand, estimate_error_band
from nlk.media.dispersion import Dispersion
from nlk.media.kernel import Kernel
from nlk.media.report import NOISE_CAUSE, Report
from nlk.validation import Array

MEASURE = "95% bound on the error in group velocity over the long-wave speed"
MAX_ANGLES = np.pi * np.array([1, 0.95, 0.88, 0.8, 0.7, 0.5])  # kh of the shortest wave, to try
MAX_HORIZON = 20  # in shortest wavelengths
MAX_STALL_COUNT = 4
PARAMETER_PENALTY = 3.0  # in χ²; a parameter that fits only noise saves about 1
SPACING_PARAMETER_COUNT = 0.5  # charged for a spacing that the data do not single out
SLOPE_KNOTS = np.array([0, 0.25, 0.92, 1])  # of the range of k; they bound its first and last part
PLATEAU_SLOPE_RATIO = 0.4  # the last slope over the first; below it the points end at a band edge
PLATEAU_CEILING = 1.02  # of the highest ω, so that the kernel stops the waves above a band edge
OPEN_CEILING = 2.0  # elsewhere it only keeps the stable time step from shrinking
MIRROR_ANGLE = 1.15 * np.pi  # a maximum of ω below this kh is taken to be the grid's zone edge
MIN_INSIDE_FRACTION = 0.5  # of the points; if fewer lie in that zone, the spacing is too coarse
SUFFICIENT_ERROR_RATIO = 0.2  # of the tolerance; better data than this are not fitted further
MESH_ERROR_RATIO = 0.5  # of the data's error, which a given mesh may add to it
RECORD_BAND_RATIO = 0.92  # of a record's highest point; windows and gates bias the slowest waves
MAX_RECORD_ERROR = 0.2  # beyond it a record's phases are no longer reliably unwrapped
MAX_TABLE_ERROR = 0.3  # of the median over the band: a table's error bars are the user's choice


def learn_measured_points(
    points: Dispersion,
    source: str,
    tolerance: float,
    max_omega: float,
    grid: GridConstraints,
    systematic_errors: SystematicErrors | None = None,
) -> tuple[Kernel, Report]:
    """Return a kernel of unit density with as many bonds as `points` support, and its report.

    Args:
        points: On the acoustic branch, by increasing k.
        source: Their origin, in words.
        tolerance: The error that suffices.
        max_omega: The highest frequency that matters; it may be infinite.
        grid: The user's constraints.
        systematic_errors: Given for points from records, whose band fades into noise.
    """
    points, spacing = _fold_into_zone(points, grid)
    posterior = DispersionPosterior(points)
    kernels, has_plateau = _fit_candidates(posterior, spacing)
    kernel = kernels[0]
    max_wavenumber = min(points.wavenumber.max(), kernel.branch_top[0])
    band_limit = float(kernel.compute_frequencies([max_wavenumber])[0, 0])
    if systematic_errors:
        band_limit *= RECORD_BAND_RATIO
    elif has_plateau:
        band_limit *= VALID_BAND_RATIO
    band = estimate_error_band(
        kernel, posterior, min(band_limit, max_omega), tolerance, systematic_errors
    )
    if systematic_errors:
        _check_identifiability(source, band.error, MAX_RECORD_ERROR, band.cause)
    else:
        median_error = float(np.median(band.half_width)) / kernel.wave_speed
        _check_identifiability(source, median_error, MAX_TABLE_ERROR, band.cause)
    kernel, band = _drop_needless_bonds(kernels, band, points.wavenumber, tolerance)

    top = float(band.omega[-1])
    adjustments: tuple[str, ...] = ()
    if top < max_omega < math.inf:
        adjustments = (f"max_omega={max_omega:g} was lowered to {top:.4g}: the data end there",)
    report = Report(source, top, band.error, MEASURE, tolerance, min_omega=points.omega.min())
    if not grid.admits_kernel(kernel):
        original = Kernel(kernel.spacing, kernel.weights, 1, report=report)
        mesh_tolerance = max(tolerance, MESH_ERROR_RATIO * band.error)
        kernel, mesh_report = resample_kernel(original, mesh_tolerance, max_omega, grid)
        band = band.restrict_band(mesh_report.max_omega).add_difference(original, kernel)
        adjustments = mesh_report.adjustments
    cause = band.cause if band.error > tolerance else ""
    return kernel, replace(
        report,
        min_omega=float(min(report.min_omega, band.omega[-1])),
        max_omega=float(band.omega[-1]),
        error=band.error,
        band=tuple(zip(band.omega.tolist(), band.half_width.tolist())),
        limited_by=cause,
        noise_limited=cause == NOISE_CAUSE,
        adjustments=adjustments,
    )


def _check_identifiability(source: str, error: float, max_error: float, cause: str) -> None:
    """Raise if the relative `error` in group velocity exceeds `max_error`."""
    if error > max_error:
        raise ValueError(
            f"{source} cannot identify a kernel: the group velocity is uncertain by {error:.0%}, "
            f"owing to {cause}, and the limit is {max_error:.0%}; measure with less noise, over "
            "more of the band, or over a longer stretch away from the ends"
        )


def _drop_needless_bonds(
    kernels: list[Kernel], band: ErrorBand, k: Array, tolerance: float
) -> tuple[Kernel, ErrorBand]:
    """Return the shortest of `kernels` that is well within `tolerance`, and its error band.

    `band` belongs to the first kernel, which is returned if no shorter one suffices. Frequencies
    are compared at the measured wavenumbers `k`.
    """
    best = kernels[0]
    sufficient_error = SUFFICIENT_ERROR_RATIO * tolerance
    for kernel in sorted(kernels, key=lambda kernel: kernel.bonds):
        if kernel.bonds >= best.bonds or band.error > sufficient_error:
            break
        change = np.abs(np.sqrt(kernel.omega_squared(k) / best.omega_squared(k)) - 1).max()
        if change <= sufficient_error:
            wider_band = band.add_difference(best, kernel)
            if wider_band.error <= sufficient_error:
                return kernel, wider_band
    return best, band


def _fold_into_zone(points: Dispersion, grid: GridConstraints) -> tuple[Dispersion, float | None]:
    """Return the points to fit, and the given spacing if it suits them as well as any other.

    Points past the zone edge of the given spacing are dropped if they only mirror the others.
    """
    if not grid.spacing:
        return points, None
    angle = points.wavenumber * grid.spacing
    is_inside = points.wavenumber <= grid.nyquist_wavenumber
    if angle[points.omega.argmax()] < MIRROR_ANGLE and is_inside.mean() >= MIN_INSIDE_FRACTION:
        sigma = None if points.sigma is None else points.sigma[is_inside]
        points = Dispersion(points.wavenumber[is_inside], points.omega[is_inside], sigma)
    max_wavenumber = points.wavenumber.max()
    is_suitable = MAX_ANGLES.min() / grid.spacing <= max_wavenumber <= grid.nyquist_wavenumber
    return points, grid.spacing if is_suitable else None


def _fit_candidates(
    posterior: DispersionPosterior, spacing: float | None
) -> tuple[list[Kernel], bool]:
    """Return kernels by increasing penalised χ², and whether the points end at a band edge."""
    points = posterior.fill_gaps()
    k = points.wavenumber
    smooth = posterior.compute_mean(k)
    slopes = np.diff(posterior.compute_mean(k.max() * SLOPE_KNOTS)) / np.diff(SLOPE_KNOTS)
    has_plateau = bool(slopes[-1] < PLATEAU_SLOPE_RATIO * slopes[0])

    def compute_residuals(errors: Array) -> Array:
        """Return δω/σ from δ(ω²)."""
        return errors / ((points.omega + smooth) * points.sigma)[:, None]

    def compute_score(fit: KernelFit) -> float:
        count = fit.effective_parameter_count
        is_tuned = has_plateau and not math.isclose(fit.kernel.spacing * k.max(), np.pi)
        count += SPACING_PARAMETER_COUNT * is_tuned
        return fit.chi_squared + PARAMETER_PENALTY * count

    summit = (VALID_BAND_RATIO if has_plateau else 1) * smooth.max()
    problem = DispersionFitProblem(
        points.omega,
        k,
        compute_residuals,
        monotonic_wavenumber=k[smooth >= summit].min(),
        ceiling=(PLATEAU_CEILING if has_plateau else OPEN_CEILING) * smooth.max(),
    )
    # With fewer than two points to a ripple, the curve could oscillate between them.
    max_horizon = min(MAX_HORIZON, len(k) / 4) * math.tau / k.max()
    candidates = search_bond_counts(
        problem,
        [spacing] if spacing else list(MAX_ANGLES / k.max()),
        GridConstraints(),
        max_horizon,
        compute_score,
        max_stall_count=MAX_STALL_COUNT,
    )
    if not candidates:
        raise ValueError("no stable kernel fits these points; give the acoustic branch alone")
    return [candidate.fit.kernel for candidate in candidates], has_plateau
