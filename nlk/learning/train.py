"""The paper's training of a Bernstein kernel, by L-BFGS on rollouts."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy

from nlk.blas import limit_blas_threads
from nlk.experiments.record import Record
from nlk.learning.equation_error import estimate_group_velocity_error
from nlk.learning.rollout import Rollout
from nlk.media import bernstein
from nlk.media.kernel import Kernel
from nlk.media.report import Report
from nlk.validation import Array, validate_count, validate_finite, validate_positive

MAX_DEGREE = 200  # the basis is numerically singular long before this
LENGTH_UNIT_SPACINGS = 20  # the paper's unit of length, since h = 0.05
TIME_UNIT_STEPS = 50  # its unit of time, since dt = 0.02
REFERENCE_BOND_COUNT = 24  # its horizon, at which the degree and ε were chosen
MAX_MISFIT_RATIO = 1.15  # to that horizon's; on the paper's bar, dispersion degrades beyond it
NEGLIGIBLE_MISFIT = 1e-4  # relative and squared: rollouts within 1% need no comparison
BAND_TOLERANCE = 0.1  # of c₀; the paper's own kernel has a group-velocity error of 0.06
EIGENVALUE_FLOOR = 1e-14  # of the Hessian's largest eigenvalue; a smaller one is rounding error
MIN_NEWTON_EIGENVALUE = 1e-9  # of the same; below it, the quadratic model is unreliable
LBFGS_OPTIONS = frozendict(maxcor=30, ftol=1e-6, gtol=0, maxiter=500)  # 30 pairs span the unknowns

type Callback = Callable[[Kernel, float], object]


class Minimum(NamedTuple):
    """The result of one minimisation."""

    kernel: Kernel
    coefficients: Array
    loss: float


def train(
    records: Record | Iterable[Record],
    *,
    horizon: float,
    wave_speed: float,
    curvature: float,
    density: float,
    degree: int = 24,
    regularisation: float = 0.01,
    callback: Callback | None = None,
) -> Kernel:
    """Fit a Bernstein kernel so that its rollouts follow the records, by L-BFGS.

    It minimises T/(dt·N)·Σ(ū − u)² + ε/(M+1)·ΣCₘ² over N records of length T, each scaled to
    unit L² norm, with the second and fourth moments held. Nothing makes the result stable:
    check `is_stable`, or use `learn`.

    The kernel's `report` has the `loss` and the `coefficients` of `Kernel.bernstein`. Its band is
    the one over which the records confirm the group velocity to a tenth of c₀.

    Args:
        records: Displacements that know their experiment. Their evenly spaced points are the
            kernel's grid, and their evenly spaced times are the steps of the rollout.
        horizon: δ [length]. The penalty on a given kernel grows as δ⁵, so a horizon of more than
            24 spacings is refused if it fits the records clearly worse than 24 spacings do.
        wave_speed: The long-wave speed c₀ [length/time], which sets the second moment.
        curvature: R = d²v_g/dω² at ω = 0 [length·time], which sets the fourth.
        density: The mean density ρ [mass/volume].
        degree: M, the degree of the Bernstein polynomials.
        regularisation: ε. So that it means the same in any units, the loss takes lengths in
            units of 20 spacings, times in units of 50 steps, and ρ = 1, as the paper does.
        callback: Called with the kernel and the loss after each iteration.
    """
    records = validate_records(records)
    degree = validate_count("degree", degree, MAX_DEGREE)
    if validate_finite("regularisation", regularisation) < 0:
        raise ValueError(f"regularisation must not be negative, got {regularisation:g}")
    horizon = validate_positive("horizon", horizon)
    wave_speed = validate_positive("wave_speed", wave_speed)
    curvature = float(validate_finite("curvature", curvature))
    density = validate_positive("density", density)
    settings = (wave_speed, curvature, density, degree, regularisation)

    with limit_blas_threads():
        rollout = Rollout(records, horizon, density)
        kernel, coefficients, loss = _minimise_loss(rollout, horizon, *settings, callback)
        if rollout.bond_count > REFERENCE_BOND_COUNT:
            short_horizon = REFERENCE_BOND_COUNT * rollout.spacing
            short_rollout = Rollout(records, short_horizon, density)
            reference = _minimise_loss(short_rollout, short_horizon, *settings).kernel
            _check_misfit_ratio(rollout, kernel, reference)
        valid_band = find_valid_band(*estimate_group_velocity_error(kernel, rollout))
    report = Report(
        source=f"rollouts of {len(records)} record{'s' * (len(records) > 1)}",
        measure="bound from the records on the error in group velocity over the long-wave speed",
        tolerance=BAND_TOLERANCE,
        loss=loss,
        coefficients=tuple(coefficients.tolist()),
        **valid_band,
    )
    return replace(kernel, report=report)


def validate_records(records: Record | Iterable[Record]) -> list[Record]:
    """Return one or more 1D `records` as a list, each with ascending times and points."""
    records = list(records) if isinstance(records, Iterable) else [records]
    if not records or not all(isinstance(r, Record) and r.points.ndim == 1 for r in records):
        raise ValueError(f"records must be one or more Record of a bar, got {records!r:.60}")
    return [record.sorted() for record in records]


def find_valid_band(omega: Array, errors: Array) -> dict[str, Any]:
    """Return the `Report` fields of the band that ends before `errors` exceed `BAND_TOLERANCE`.

    The band always includes the first of `omega`, so its error can exceed the tolerance.
    """
    running_max = np.maximum.accumulate(errors)
    index = max(int(np.searchsorted(running_max, BAND_TOLERANCE)) - 1, 0)
    error = float(running_max[index])
    cause = "records that do not confirm wave_speed" if error > BAND_TOLERANCE else ""
    return {"max_omega": float(omega[index]), "error": error, "limited_by": cause}


def _minimise_loss(
    rollout: Rollout,
    horizon: float,
    wave_speed: float,
    curvature: float,
    density: float,
    degree: int,
    regularisation: float,
    callback: Callback | None = None,
) -> Minimum:
    """Minimise the loss in the null space of the moment constraints; see `train`."""
    if rollout.bond_count < 2:
        raise ValueError(
            f"horizon={horizon:g} holds one bond, but two moments need two; "
            f"use at least {2 * rollout.spacing:g}"
        )
    length_unit = LENGTH_UNIT_SPACINGS * rollout.spacing
    time_unit = TIME_UNIT_STEPS * rollout.time_step
    coefficient_unit = density * (length_unit / time_unit) ** 2
    basis = coefficient_unit * bernstein.to_weights(degree, horizon, rollout.spacing)
    misfit_weight = rollout.duration / rollout.time_step / len(rollout.interiors)
    misfit_weight *= length_unit * time_unit
    penalty_weight = regularisation / (degree + 1)

    # C = particular + directions·y meets both constraints for every y.
    bond_lengths = rollout.spacing * np.arange(1, rollout.bond_count + 1) / horizon
    constraints = np.array([bond_lengths**2, bond_lengths**4]) @ basis
    moment_ratio = -4 * wave_speed * curvature / horizon**2
    moments = density * (wave_speed / horizon) ** 2 * np.array([1, moment_ratio])
    particular = np.linalg.lstsq(constraints, moments)[0]
    directions = scipy.linalg.null_space(constraints)

    # Precondition with the inverse square root of the Gauss-Newton Hessian.
    weight_hessian, weight_gradient = rollout.compute_quadratic_model(wave_speed)
    hessian = misfit_weight * basis.T @ weight_hessian @ basis
    eigenvalues, eigenvectors = np.linalg.eigh(directions.T @ hessian @ directions)
    largest = eigenvalues.max(initial=0)
    eigenvalues = np.maximum(eigenvalues, EIGENVALUE_FLOOR * largest) + 2 * penalty_weight
    directions = directions @ eigenvectors / np.sqrt(eigenvalues)

    def compute_loss_and_gradient(y: Array) -> tuple[float, Array]:
        coefficients = particular + directions @ y
        misfit, gradient = rollout.loss(basis @ coefficients)
        loss = misfit_weight * misfit + penalty_weight * coefficients @ coefficients
        gradient = misfit_weight * basis.T @ gradient + 2 * penalty_weight * coefficients
        return loss, directions.T @ gradient

    def build_minimum(y: Array, loss: float) -> Minimum:
        coefficients = particular + directions @ y
        kernel = Kernel(rollout.spacing, basis @ coefficients, density)
        return Minimum(kernel, coefficient_unit * coefficients, float(loss))

    def report_iteration(intermediate_result: scipy.optimize.OptimizeResult) -> None:
        if callback:
            kernel, _, loss = build_minimum(intermediate_result.x, intermediate_result.fun)
            callback(kernel, loss)

    # Start with a Newton step on the quadratic model, along the directions that it determines.
    gradient = hessian @ particular + misfit_weight * weight_gradient @ basis
    gradient += 2 * penalty_weight * particular
    y = -directions.T @ gradient * (eigenvalues > MIN_NEWTON_EIGENVALUE * largest)
    with np.errstate(over="ignore", invalid="ignore"):  # a trial step may be unstable
        if y.size:
            result = scipy.optimize.minimize(
                compute_loss_and_gradient,
                y,
                jac=True,
                method="L-BFGS-B",
                callback=report_iteration,
                options=dict(LBFGS_OPTIONS),
            )
            y = result.x
        loss, _ = compute_loss_and_gradient(y)
    if not np.isfinite(loss):
        raise ValueError(
            f"the rollouts diverged at the records' time step, {rollout.time_step:g}; "
            "check wave_speed and curvature, or use records with more closely spaced times"
        )
    return build_minimum(y, loss)


def _check_misfit_ratio(rollout: Rollout, kernel: Kernel, reference: Kernel) -> None:
    """Raise if `kernel` follows the records clearly worse than the shorter `reference` does."""
    misfit, _ = rollout.loss(kernel.weights)
    reference_misfit, _ = rollout.loss(
        np.pad(reference.weights, (0, kernel.bonds - reference.bonds))
    )
    negligible = NEGLIGIBLE_MISFIT * np.sum(rollout.displacement**2)
    if misfit > max(MAX_MISFIT_RATIO * reference_misfit, negligible):
        raise ValueError(
            f"horizon={kernel.horizon:g} has {misfit / reference_misfit:.2f} times the misfit of "
            f"horizon={reference.horizon:g}, and the limit is {MAX_MISFIT_RATIO}: the "
            "regularisation of a given kernel grows as the fifth power of the horizon, here by "
            f"{(kernel.bonds / reference.bonds) ** 5:.3g}, and Bernstein polynomials of one degree "
            "resolve the short bonds less; shorten the horizon, or use learn()"
        )
