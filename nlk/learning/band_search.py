"""The widest band over which a mesh meets a tolerance, by bisection on the fit's feasibility."""

import math
from collections.abc import Callable
from dataclasses import replace

from nlk.learning.feasibility import FeasibilityTest, Relaxation, Specification
from nlk.media.kernel import Kernel
from nlk.media.report import MESH_CAUSE, Report
from nlk.validation import ToleranceError

MEASURE = "greatest error in group velocity over the long-wave speed"
DAMPED_MEASURE = f"{MEASURE}, or in attenuation over the greatest wavenumber"

GAP_RELAXATIONS = (Relaxation(bounds_phase=True), Relaxation(), Relaxation(allows_short_waves=True))
LOOSEST = Relaxation(ceiling_ratio=1000, holds_wave_speed=False, allows_short_waves=True)
RELAXATIONS = (  # in order of preference
    *GAP_RELAXATIONS,
    Relaxation(ceiling_ratio=1.5),
    Relaxation(ceiling_ratio=5),
    Relaxation(holds_wave_speed=False),
    Relaxation(ceiling_ratio=1.5, holds_wave_speed=False),
    LOOSEST,
)
MIN_BAND_FRACTION = 0.9  # of the widest band, that a preferred relaxation must retain
FREE_HORIZON_BAND_FRACTION = 0.97  # of it, if no horizon is given: the rest doubles the bonds
MIN_CEILING_RATIO = 0.2  # a lower ceiling lengthens the time step past what accuracy allows
MIN_BAND_RATIO = 1e-6  # of the full band; one bond meets the least tolerance there
# Constant Q has no long-wave limit, so a lossy bar's band has a lower end. Over the top, it is:
MIN_LOWER_END_RATIO = 0.01  # no lower than this, below which a pulse has a negligible part
MAX_PHASE_LOWER_END_RATIO = 0.2  # no higher than this, if the phase is to be bounded
MAX_LOWER_END_RATIO = 0.5  # and never higher than this: less than an octave carries no pulse
MIN_LOSSY_BAND_RATIO = 0.05  # of the full band; a lower one only makes the horizon seem shorter
LOOSENING_FACTOR = 2  # of the tolerance, where a mesh cannot meet it over any octave
RETRY_FACTORS = (1, 0.9, 0.7, 0.4, 0.1)  # of the tolerance, if the true error exceeds the linear
MAX_LINEARISED_ERROR = 10  # a tolerance so loose that only the stability inequalities bind
NOTABLE_TIME_STEP_RATIO = 2  # a stable time step shorter than a chain's by this is reported
BRACKET_FACTOR = 3  # the greatest step by which a bisection leaves its infeasible end
# The ratios of the bracket's ends at which each bisection stops.
BAND_RESOLUTION = 1.025
LOWER_END_RESOLUTION = 1.25
CEILING_RESOLUTION = 1.3
ERROR_RESOLUTION = 1.1


def learn_widest_band(
    test: FeasibilityTest, source: str, tolerance: float, max_omega: float, limit_reason: str
) -> tuple[Kernel, Report]:
    """Return a kernel of unit density that meets `tolerance`, and its report.

    Args:
        test: The medium and the mesh.
        source: The medium, in words.
        tolerance: The greatest error allowed.
        max_omega: The requested top of the band. If it is infinite, and the grid is constrained
            or the bar is lossy, the band is the widest that can be met.
        limit_reason: The reason for `test.band_limit`, in words.
    """
    full_band = min(max_omega, test.band_limit)
    is_restricted = not (test.grid.is_free and test.dispersion.has_long_wave_limit)
    may_narrow = math.isinf(max_omega) and is_restricted
    for factor in RETRY_FACTORS:
        result = _fit_full_band(test, full_band, factor * tolerance, may_narrow)
        if may_narrow and not result:
            result = _fit_narrowed_band(test, factor * tolerance)
        if not result:
            break
        kernel, met = result
        error = test.dispersion.measure_error(kernel, met.min_omega, met.max_omega)
        if error <= tolerance:
            return kernel, Report(
                source,
                met.max_omega,
                error,
                DAMPED_MEASURE if kernel.is_damped else MEASURE,
                tolerance,
                min_omega=met.min_omega,
                adjustments=_list_adjustments(test, kernel, met, max_omega, limit_reason),
            )
    if may_narrow and LOOSENING_FACTOR * tolerance < 1:  # only constant Q leaves no band at all
        kernel, report = learn_widest_band(
            test, source, LOOSENING_FACTOR * tolerance, max_omega, limit_reason
        )
        cause = MESH_CAUSE if report.error > tolerance else ""
        return kernel, replace(report, tolerance=tolerance, limited_by=cause)
    raise _build_tolerance_error(test, tolerance, full_band)


def _fit_full_band(
    test: FeasibilityTest, max_omega: float, tolerance: float, may_narrow: bool
) -> tuple[Kernel, Specification] | None:
    """Return a kernel under the first feasible relaxation; if `may_narrow`, it stops the gap."""
    for relaxation in GAP_RELAXATIONS if may_narrow else RELAXATIONS:
        ratio = MAX_PHASE_LOWER_END_RATIO if relaxation.bounds_phase else MAX_LOWER_END_RATIO
        ratio *= not test.dispersion.has_long_wave_limit
        if result := _optimize_kernel(test, Specification(max_omega, tolerance, relaxation, ratio)):
            return result
    return None


def _fit_narrowed_band(
    test: FeasibilityTest, tolerance: float
) -> tuple[Kernel, Specification] | None:
    """Return a kernel under the first relaxation that retains nearly the widest band."""

    def specify_band(max_omega: float, relaxation: Relaxation) -> Specification:
        ratio = 0 if test.dispersion.has_long_wave_limit else MAX_LOWER_END_RATIO
        return Specification(max_omega, tolerance, relaxation, ratio)

    def widen_band(max_omega: float, limit: float, relaxation: Relaxation) -> float:
        return _bisect_feasibility(
            lambda omega: test.fit_all_bonds(specify_band(omega, relaxation)),
            max_omega,
            limit,
            BAND_RESOLUTION,
        )

    least_ratio = MIN_BAND_RATIO if test.dispersion.has_long_wave_limit else MIN_LOSSY_BAND_RATIO
    widest = widen_band(least_ratio * test.band_limit, test.band_limit, LOOSEST)
    if not test.fit_all_bonds(specify_band(widest, LOOSEST)):
        return None
    max_omega = MIN_BAND_FRACTION * widest
    for relaxation in RELAXATIONS[1:]:
        if test.fit_all_bonds(specify_band(max_omega, relaxation)):
            if relaxation != LOOSEST:  # whose last tenth would cost most of the stable time step
                limit = widest if test.grid.horizon else FREE_HORIZON_BAND_FRACTION * widest
                max_omega = widen_band(max_omega, limit, relaxation)
            return _optimize_kernel(test, specify_band(max_omega, relaxation))
    return _optimize_kernel(test, specify_band(widest, LOOSEST))


def _optimize_kernel(
    test: FeasibilityTest, specification: Specification
) -> tuple[Kernel, Specification] | None:
    """Lower the band's lower end, the ceiling and the bond count in turn, as far as is feasible."""
    if specification.lower_end_ratio:
        specification = _minimize_lower_end(test, specification)
    if test.grid.horizon and specification.relaxation.ceiling_ratio:
        specification = _minimize_ceiling(test, specification)
    if test.grid.horizon or specification.lower_end_ratio > MIN_LOWER_END_RATIO:
        kernel = test.fit_all_bonds(specification)
    else:
        kernel = test.fit_fewest_bonds(specification)
    return (kernel, specification) if kernel else None


def _minimize_lower_end(test: FeasibilityTest, specification: Specification) -> Specification:
    """Return `specification` with the least feasible `min_omega`; unchanged if it is infeasible."""
    if not test.fit_all_bonds(specification):
        return specification
    ratio = _bisect_feasibility(
        lambda ratio: test.fit_all_bonds(specification._replace(lower_end_ratio=ratio)),
        specification.lower_end_ratio,
        MIN_LOWER_END_RATIO,
        LOWER_END_RESOLUTION,
    )
    return specification._replace(lower_end_ratio=ratio)


def _minimize_ceiling(test: FeasibilityTest, specification: Specification) -> Specification:
    """Return `specification` with the least feasible ceiling; unchanged if it is infeasible."""

    def specify_ceiling(ratio: float) -> Specification:
        relaxation = specification.relaxation._replace(ceiling_ratio=ratio)
        return specification._replace(relaxation=relaxation)

    if not (kernel := test.fit_all_bonds(specification)):
        return specification
    chain_frequency = 2 * test.dispersion.wave_speed / kernel.spacing
    ratio = _bisect_feasibility(
        lambda ratio: test.fit_all_bonds(specify_ceiling(ratio)),
        CEILING_RESOLUTION * kernel.highest_frequency / chain_frequency,
        max(specification.max_omega / chain_frequency, MIN_CEILING_RATIO),
        CEILING_RESOLUTION,
    )
    lowered = test.fit_all_bonds(specify_ceiling(ratio))
    is_better = lowered and lowered.highest_frequency < kernel.highest_frequency
    return specify_ceiling(ratio) if is_better else specification


def _list_adjustments(
    test: FeasibilityTest, kernel: Kernel, met: Specification, max_omega: float, limit_reason: str
) -> tuple[str, ...]:
    """Return the ways in which `kernel` differs from the request, in words."""
    adjustments = []
    if test.band_limit < max_omega < math.inf:
        adjustments.append(
            f"max_omega={max_omega:g} was lowered to {test.band_limit:.4g}: {limit_reason}"
        )
    if met.max_omega < min(max_omega, test.band_limit):
        adjustments.append(
            f"the band was narrowed from {test.band_limit:.4g} to meet the tolerance "
            f"with {test.grid if not test.grid.is_free else 'so much loss'}"
        )
    if met.relaxation.ceiling_ratio:
        if kernel.highest_frequency > test.gap_ceiling:
            adjustments.append("this mesh cannot stop the waves of the stop band")
        ratio = kernel.spacing / kernel.wave_speed / kernel.stable_time_step
        if ratio > NOTABLE_TIME_STEP_RATIO:
            adjustments.append(
                f"this band needs a time step {ratio:.3g} times shorter than spacing / wave_speed, "
                "which a lower max_omega avoids"
            )
    return tuple(adjustments)


def _build_tolerance_error(
    test: FeasibilityTest, tolerance: float, max_omega: float
) -> ToleranceError:
    """Return the exception for a band that cannot be met, with the least error that can."""
    grid = test.grid
    grid.check_aliasing(float(test.dispersion.medium.wavenumber(max_omega).real))
    ratio = 0 if test.dispersion.has_long_wave_limit else MAX_LOWER_END_RATIO
    errors = [math.inf]

    def fit_to_tolerance(tolerance: float) -> Kernel | None:
        if kernel := test.fit_all_bonds(Specification(max_omega, tolerance, LOOSEST, ratio)):
            errors.append(test.dispersion.measure_error(kernel, ratio * max_omega, max_omega))
        return kernel

    _bisect_feasibility(fit_to_tolerance, MAX_LINEARISED_ERROR, tolerance, ERROR_RESOLUTION)
    reason = f"the least error is {min(errors):.2g}" if errors[1:] else "no kernel is stable"
    remedies = {
        "widen the horizon, ": grid.horizon,
        "change the spacing, ": grid.spacing,
        "allow negative weights, ": grid.nonnegative,
    }
    return ToleranceError(
        f"tolerance={tolerance:g} is out of reach up to max_omega={max_omega:.4g}"
        f"{'' if grid.is_free else f' with {grid}'}: {reason}; "
        f"{''.join(remedy for remedy, applies in remedies.items() if applies)}"
        "raise the tolerance, or lower max_omega",
        min(errors),
    )


def _bisect_feasibility(
    fit_at: Callable[[float], Kernel | None], feasible: float, limit: float, resolution: float
) -> float:
    """Return the value nearest to `limit` at which `fit_at` succeeds, by geometric bisection.

    Args:
        fit_at: Returns a kernel, or `None` where the value is infeasible.
        feasible: A value that is taken to be feasible.
        limit: The best value of interest.
        resolution: The ratio of the bracket's ends at which to stop.
    """
    if fit_at(limit):
        return limit
    while abs(math.log(limit / feasible)) > math.log(resolution):
        middle = math.sqrt(limit * feasible)
        middle = min(max(middle, limit / BRACKET_FACTOR), limit * BRACKET_FACTOR)
        if fit_at(middle):
            feasible = middle
        else:
            limit = middle
    return feasible
