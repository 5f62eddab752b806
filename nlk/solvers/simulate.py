"""The entry point for every medium, and the only dispatch on it."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from nlk.blas import limit_blas_threads
from nlk.experiments.bulk_experiment import BulkExperiment
from nlk.experiments.experiment import Experiment
from nlk.experiments.record import FIELDS, Fields, Record
from nlk.media.bar import Bar
from nlk.media.kernel import Kernel
from nlk.media.tensor_kernel import TensorKernel
from nlk.media.two_scale import TwoScale
from nlk.media.unit_cell import UnitCell
from nlk.solvers import valid_band
from nlk.solvers.bar_loads import BarLoads
from nlk.solvers.bar_response import add_bar_response
from nlk.solvers.kernel_response import add_kernel_response
from nlk.solvers.two_scale_response import add_two_scale_response
from nlk.validation import Array, check_allocation_size, validate_positive, validate_vector
lazy from nlk.solvers.bulk.solve import simulate_bulk

POSITION_TOLERANCE = 1e-9  # of the domain: a point this far outside lies on its end
MIN_DURATION_RATIO = 1e-9  # to the crossing time: a shorter run samples its loads for this long


def simulate(
    medium: Bar | Kernel | TwoScale | UnitCell | TensorKernel,
    experiment: Experiment | BulkExperiment,
    times: ArrayLike,
    points: ArrayLike,
    time_step: float | None = None,
    *,
    fields: str | Sequence[str] = FIELDS,
) -> Record:
    """Run an experiment on a material (the DNS), on its kernel, or on a `TwoScale` medium.

    A kernel is solved exactly in time, and its loads excite only the branch that rises from
    k = 0. The method and its resolution are logged to the logger `"nlk"`, at the level INFO.

    In one dimension a function is sampled, over the whole domain and run, at least twice in each
    layer and four times in each spacing of a kernel; and at least four times while a long wave
    crosses a cell, or in half a period at a kernel's cut-off frequency. It is then refined where
    it varies. A feature that is narrower than that can go unseen: give it as a `SampledSignal`.

    Args:
        medium: What the waves travel in.
        experiment: The domain and the loads: an `Experiment` in one dimension, and a
            `BulkExperiment` in two or three.
        times: When to record [time], from zero on, in any order.
        points: Where to record [length], in any order; `[point, axis]` in two or three dimensions.
        time_step: [time] By default it adds no error that matters. On a bar, a step that divides
            every layer's travel time selects characteristics on that grid, and any other is an
            upper bound. On a kernel, it selects central differences on the whole lattice.
            In two and three dimensions only the DNS takes one.
        fields: Which of velocity, displacement, stress and strain to keep.

    Warns:
        OutOfBandWarning: On a bare kernel, if over 15% of a load's amplitude lies outside
            the kernel's valid band.

    Example:
        >>> import nlk
        >>> rod = nlk.Bar([nlk.Layer(thickness=1, modulus=4, density=1)])
        >>> push = nlk.Experiment((0, 1), left=nlk.Driven(lambda t: 1.0))
        >>> nlk.simulate(rod, push, times=[0.25], points=[0.3]).stress.round(6)
        array([[-2.]])
    """
    names = [fields] if isinstance(fields, str) else list(dict.fromkeys(fields or ()))
    if not names or not set(names) <= set(FIELDS):
        raise ValueError(f"fields must be some of {', '.join(FIELDS)}, got {fields!r}")
    times = validate_vector("times", times)
    if times.min() < 0:
        raise ValueError(f"times must not be negative, got {times.min():g}")
    time_step = None if time_step is None else validate_positive("time_step", time_step)
    if isinstance(experiment, BulkExperiment):
        return simulate_bulk(medium, experiment, times, points, time_step, names)
    if not isinstance(experiment, Experiment):
        raise ValueError(
            f"experiment must be an Experiment or a BulkExperiment, got {experiment!r:.60}"
        )
    points = validate_vector("points", points)
    check_allocation_size(
        len(times) * len(points) * len(names),
        f"{len(times):,} times at {len(points):,} points",
        "ask for fewer times, points or fields",
    )
    x = _measure_from_left_end(experiment, points)
    time_order = np.argsort(times, kind="stable")
    point_order = np.argsort(x, kind="stable")
    values = {name: np.zeros((len(times), len(points))) for name in names}
    with limit_blas_threads():
        unrepresented = _add_response(
            medium, experiment, time_step, times[time_order], x[point_order], values
        )
    if (np.diff(time_order) < 0).any() or (np.diff(point_order) < 0).any():
        for field in values.values():
            field[np.ix_(time_order, point_order)] = field.copy()
    return Record(times, points, experiment=experiment, unrepresented=unrepresented, **values)


def _add_response(
    medium: object,
    experiment: Experiment,
    time_step: float | None,
    times: Array,
    x: Array,
    fields: Fields,
) -> float:
    """Fill `fields` at ascending `times` and `x`, and return the unrepresented fraction."""
    kernel, bar = (medium.kernel, medium.bar) if isinstance(medium, TwoScale) else (medium, medium)
    if not isinstance(bar, Bar | Kernel):
        raise ValueError(
            f"with an Experiment, medium must be a Bar, a Kernel or their TwoScale, got "
            f"{type(bar).__name__}; two and three dimensions take a BulkExperiment"
        )
    duration = max(times[-1], MIN_DURATION_RATIO * experiment.length / bar.wave_speed)
    if isinstance(bar, Kernel):
        contents = add_kernel_response(bar, experiment, duration, time_step, times, x, fields)
        return _report_valid_band(bar, contents)
    if not isinstance(kernel, Kernel):
        add_bar_response(BarLoads(bar, experiment, duration, time_step), times, x, fields)
        return 0.0
    if time_step:
        raise ValueError(f"TwoScale takes no time_step, got {time_step:g}; pass time_step=None")
    return add_two_scale_response(
        kernel, BarLoads(bar, experiment, duration, None), times, x, fields
    )


def _report_valid_band(kernel: Kernel, contents: list[valid_band.LoadContent]) -> float:
    """Warn if the loads' amplitude lies outside the valid band; return the fraction of energy."""
    max_omega = valid_band.get_max_omega(kernel)
    unrepresented = valid_band.compute_unrepresented(contents, max_omega)
    amplitude = max((content.amplitude for content in contents), default=0)
    outside = max((content.out_of_band_amplitude for content in contents), default=0)
    if outside > valid_band.MAX_OUT_OF_BAND_AMPLITUDE * amplitude:
        warnings.warn(
            f"{min(outside / amplitude, 1):.0%} of the load's amplitude and {unrepresented:.0%} of "
            f"the load's energy lie above the kernel's valid band, which ends at "
            f"omega={max_omega:.4g}; smooth the load, or simulate the bar or its TwoScale",
            valid_band.OutOfBandWarning,
            stacklevel=4,
        )
    return unrepresented


def _measure_from_left_end(experiment: Experiment, points: Array) -> Array:
    """Return `points` as distances from the left end; raise if one lies outside the domain."""
    x = points - experiment.domain[0]
    distance = np.abs(x - x.clip(0, experiment.length))
    if distance.max() > POSITION_TOLERANCE * experiment.length:
        raise ValueError(
            f"the point {points[distance.argmax()]:.12g} lies outside the domain "
            f"{experiment.domain}; move it, or widen the domain"
        )
    return x.clip(0, experiment.length)
