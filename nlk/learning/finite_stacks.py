"""Learning from finite stacks: what they scatter out of a pulse becomes damping.

The fitted wavenumber is k = −i·log T / length, so that exp(ik·length) carries the pulse's front.
"""

import math
from collections.abc import Sequence

import numpy as np

from nlk.learning.bond_search import search_bond_counts
from nlk.learning.grid import GridConstraints
from nlk.learning.pulse_window import PulseWindow
from nlk.learning.stack_response import compute_stack_response
from nlk.learning.transmission_fit import TransmissionTarget
from nlk.media.bar import Bar
from nlk.media.kernel import Kernel
from nlk.media.report import MESH_CAUSE, SCATTERING_CAUSE, Report
from nlk.progress import track_progress
from nlk.validation import Array, ToleranceError

BAND_TO_PEAK_RATIO = 3  # a Ricker spectrum has fallen to 0.3% at three times its peak frequency
SCORED_BAND_RATIO = 1.15  # of max_omega: 0.1% of the pulse lies above that, and 0.01% above this
MAX_WAVELENGTH_COUNT = 1e5
FREQUENCIES_PER_WAVELENGTH = 4  # the synthesised signal then lasts four crossings of the stack
FREQUENCY_COUNT_BOUNDS = (256, 768)
SINGLE_PERIOD_COUNT = 4  # the periods after the arrival that are scored for one stack
ENSEMBLE_PERIOD_COUNT = 2  # fewer for several, whose later echoes differ
MAX_RELATIVE_ERROR = 0.5  # a kernel with a greater error is refused
MAX_ANGLE = 2.8  # kh of the shortest wave: bonds reach furthest on a grid that barely holds it
MIN_NODE_COUNT = 16  # along a stack of few wavelengths
MAX_HORIZON = 20  # in shortest wavelengths, which span more than the periods that are scored
MAX_HORIZON_FRACTION = 0.75  # of the stack's length
MODEL_SELECTION_MARGIN = 1.1  # a shorter horizon wins if its error is within this of the least
ERROR_MARGIN = 1.15  # covers a window that closes up to a period sooner
GROWTH_FACTOR = 1.35  # of successive bond counts; the error falls by about half at each
PREDICTION_FACTOR = 2.0  # from the root-mean-square error of an unseen stack to a 95% bound
PROPAGATION_RATIO = 0.98  # of the cut-off frequency, up to which the kernel's waves travel


def learn_finite_stacks(
    bars: Sequence[Bar], tolerance: float, max_omega: float, grid: GridConstraints
) -> tuple[Kernel, Report]:
    """Return a damped kernel of unit density, and its report, for the mean of `bars`."""
    lengths = np.array([bar.length for bar in bars])
    length = float(lengths.mean())
    slowness = float(np.average([1 / bar.wave_speed for bar in bars], weights=lengths))
    omega = _sample_frequencies(max_omega, slowness * length)
    peak_omega = max_omega / BAND_TO_PEAK_RATIO
    responses = [compute_stack_response(bar, omega) for bar in track_progress(bars, "stacks")]
    # Each stack's own Backus time is random; what they share is the lag and the loss beyond it.
    excesses = np.array([response.excess_wavenumber for response in responses])
    mean_excess = np.average(excesses, axis=0, weights=lengths)
    period_count = SINGLE_PERIOD_COUNT if len(bars) == 1 else ENSEMBLE_PERIOD_COUNT
    transmission = np.exp(1j * mean_excess * length)
    window = PulseWindow(omega, transmission, peak_omega, period_count)
    variance = sum(window.measure_error(np.exp(1j * each * length)) ** 2 for each in excesses)
    scatter = math.sqrt(variance / max(len(bars) - 1, 1))
    first_arrival = length * min(response.first_arrival_excess for response in responses)
    band = np.s_[: np.searchsorted(omega, max_omega + omega[0] / 2)]
    fit_window = PulseWindow(omega[band], transmission[band], peak_omega, period_count)
    target = TransmissionTarget(
        omega[band],
        (omega * slowness + mean_excess)[band],
        length,
        slowness,
        fit_window,
        fit_window.find_early_samples(first_arrival),
        tolerance,
        holds_wave_speed=not any(bar.is_lossy for bar in bars),
        nonnegative=grid.nonnegative,
    )
    standard_error = scatter / math.sqrt(len(bars))
    kernel = _select_kernel(target, grid, max(tolerance / ERROR_MARGIN, standard_error))

    excess = kernel.wavenumber(omega) - omega * slowness
    fit_error = window.measure_error(np.exp(1j * excess * length))
    prediction_error = PREDICTION_FACTOR * math.hypot(scatter, standard_error)
    error = math.hypot(ERROR_MARGIN * fit_error, prediction_error)
    interior_error = max(
        PulseWindow(omega, field, peak_omega, period_count).measure_error(
            np.exp(1j * excess * depth)
        )
        for response in responses
        for depth, field in zip(response.depths, response.fields)
    )
    top = min(max_omega, PROPAGATION_RATIO * kernel.branch_top[1])
    adjustment = f"max_omega={max_omega:g} was lowered to {top:.4g}: higher waves do not propagate"
    source = f"{len(bars)} finite stacks" if len(bars) > 1 else "a finite stack"
    fills_horizon = grid.horizon and kernel.horizon + kernel.spacing > grid.horizon
    is_mesh_limited = grid.nonnegative or fills_horizon
    cause = "" if error <= tolerance else MESH_CAUSE if is_mesh_limited else SCATTERING_CAUSE
    return kernel, Report(
        f"{source} of length {length:.4g}",
        top,
        error,
        f"Ricker pulse at ω = {peak_omega:.4g}, relative, at the far end, "
        f"to {period_count} periods past arrival",
        tolerance,
        noise_limited=cause == SCATTERING_CAUSE,
        limited_by=cause,
        adjustments=(adjustment,) if top < max_omega else (),
        interior_error=max(ERROR_MARGIN * interior_error, error),
    )


def _select_kernel(target: TransmissionTarget, grid: GridConstraints, goal: float) -> Kernel:
    """Return the shortest kernel with no precursor and nearly the least error."""
    problem = target.build_problem()
    k = problem.max_wavenumber
    grid.check_resolution(k)
    spacings = grid.list_spacings([min(MAX_ANGLE / k, target.length / MIN_NODE_COUNT)], k)[:1]
    max_horizon = min(MAX_HORIZON * math.tau / k, MAX_HORIZON_FRACTION * target.length)
    candidates = search_bond_counts(
        problem,
        spacings,
        grid,
        max_horizon,
        lambda fit: target.measure_errors(fit.kernel)[0],
        goal,
        GROWTH_FACTOR,
    )
    # Removing a precursor adds to the error, so the next best candidate may overtake the best.
    best = None
    least_error = math.inf
    sufficient_score = max(goal, MODEL_SELECTION_MARGIN * candidates[0].score) if candidates else 0
    candidates.sort(key=lambda each: (max(each.score, sufficient_score), each.fit.kernel.bonds))
    for fit, score in candidates:
        if least_error <= max(goal, MODEL_SELECTION_MARGIN * score):
            break
        if (result := target.remove_precursor(fit.kernel)) and result[1] < least_error:
            best, least_error = result
    if best and least_error <= max(MAX_RELATIVE_ERROR, target.tolerance):
        return best
    reason = f"the least error is {least_error:.2g}" if best else "every fit has a precursor"
    raise ToleranceError(
        f"no kernel carries a pulse through this stack up to max_omega={target.omega[-1]:.6g}: "
        f"{reason}, as when the band reaches into a stop band or the pulse is lost in its coda; "
        f"lower max_omega{', or widen the horizon' * bool(grid.horizon)}",
        least_error,
    )


def _sample_frequencies(max_omega: float, travel_time: float) -> Array:
    """Return evenly spaced frequencies to past `max_omega`, for a stack of this `travel_time`."""
    if math.isinf(max_omega):
        raise ValueError(
            "a finite stack has no band edge, so give max_omega: about three times the pulse's "
            "peak angular frequency. For layers that repeat, use Bar.periodic(layers)"
        )
    wavelength_count = max_omega * travel_time / math.tau
    if wavelength_count > MAX_WAVELENGTH_COUNT:
        raise ValueError(
            f"at max_omega={max_omega:g} the stack is {wavelength_count:.3g} wavelengths long, "
            f"and the limit is {MAX_WAVELENGTH_COUNT:g}; lower max_omega, or check its units"
        )
    count = int(np.clip(FREQUENCIES_PER_WAVELENGTH * wavelength_count, *FREQUENCY_COUNT_BOUNDS))
    return max_omega * np.arange(1, SCORED_BAND_RATIO * count) / count
