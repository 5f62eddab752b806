"""The set-up of You, Yu, Silling and D'Elia (2021), in the paper's units.

Functions that take a `bar` scale that set-up to any periodic bar: lengths by the ratio of the
periods, and times by the inverse ratio of the band edges. Their arguments are in the bar's units.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from nlk.experiments.ends import Driven, Recorded
from nlk.experiments.experiment import Experiment
from nlk.experiments.record import Record
from nlk.learning.probing import long_waves
from nlk.learning.train import find_valid_band, train, validate_records
from nlk.measures import raw_error
from nlk.media.bar import Bar
from nlk.media.kernel import Kernel
from nlk.media.layers import Layer
from nlk.media.report import Report
from nlk.solvers.simulate import simulate
from nlk.validation import Array, validate_finite, validate_positive

THICKNESS = 0.2  # L
DNS_TIME_STEP = 0.01
SPACING = 0.05  # h
TIME_STEP = 0.02  # dt
WINDOW = 2.0  # T
HORIZON = 1.2  # δ
DEGREE = 24  # M
REGULARISATION = 0.01  # ε

TRAINING_HALF_LENGTH = 50  # b
SOURCE_COUNT = 20
SOURCE_WIDTH = 0.8  # of the force's Gaussian in time, and its delay
SOURCE_EXTENT = 1.75  # times k; beyond it, the force is below 1e-5 of its peak
PLANE_WAVE_COUNT = 11
PLANE_WAVE_OMEGA_STEP = 0.35
PLANE_WAVE_START = 40.0  # by then each wave train is 40 or more cells long
FRONT_SPEED = 0.7  # just above that of the first arrival, 2/3
RECORD_MARGIN = WINDOW + HORIZON  # a window's travel at the stiff layer's speed of 1, and a horizon
MAX_BAND_FRACTION = 0.95  # of the band edge, as in `measures.group_velocity_error`
ERROR_SAMPLE_COUNT = 500  # likewise
MAX_RECORD_MISMATCH = 0.1  # the raw error beyond which a record is of another bar

_PAPER_BAR = Bar.periodic([Layer(THICKNESS, 1, 1), Layer(THICKNESS, 0.25, 1)])


class _Scaling(NamedTuple):
    """A periodic bar, and the lengths and times in it that stand for the paper's units."""

    bar: Bar
    length: float
    time: float

    def record_displacement(
        self, experiment: Experiment, times: ArrayLike, points: ArrayLike
    ) -> Record:
        """Return the DNS of `experiment`, resolved to the paper's time step if lossless."""
        time_step = None if self.bar.is_lossy else DNS_TIME_STEP * self.time
        return simulate(self.bar, experiment, times, points, time_step, fields="displacement")


def _compute_scaling(bar: Bar | None) -> _Scaling:
    """Return the scaling of the paper's set-up to `bar`, by default its own."""
    bar = _PAPER_BAR if bar is None else bar
    if not isinstance(bar, Bar):
        raise ValueError(f"bar must be a periodic Bar, got {bar!r:.60}")
    return _Scaling(bar, bar.period / _PAPER_BAR.period, _PAPER_BAR.band_edge / bar.band_edge)


def bar() -> Bar:
    """Return stiff and soft layers of equal thickness and density, the stiff one first."""
    return _PAPER_BAR


def constant_kernel() -> Kernel:
    """Return Silling's constant kernel, the paper's baseline."""
    return Kernel.bernstein([0.7714] * 4, horizon=0.15, spacing=SPACING, density=1)


def source(k: float, *, bar: Bar | None = None) -> Experiment:
    """Return the force whose pattern repeats every k/2 layers; training takes k = 1…20."""
    scaling = _compute_scaling(bar)
    length = k * THICKNESS * scaling.length
    width = SOURCE_WIDTH * scaling.time

    def evaluate_force(x: Array, t: Array) -> Array:
        profile = np.exp(-((2 * x / (5 * length)) ** 2)) * np.cos(2 * np.pi * x / length) ** 2
        return profile * np.exp(-(((t - width) / width) ** 2))

    half_length = TRAINING_HALF_LENGTH * scaling.length
    return Experiment((-half_length, half_length), force=evaluate_force)


def plane_wave(omega: float, *, bar: Bar | None = None) -> Experiment:
    """Return the left end driven at sin ωt; training takes ω = 0.35, 0.7 … 3.85."""
    half_length = TRAINING_HALF_LENGTH * _compute_scaling(bar).length
    return Experiment((-half_length, half_length), left=Driven(lambda t: np.sin(omega * t)))


def wave_packet(omega: float) -> Experiment:
    """Return the left end driven by a Gaussian packet; validation takes ω = 2, 3.9 and 5."""
    return Experiment(
        (-133.3, 133.3), left=Driven(lambda t: np.sin(omega * t) * np.exp(-((t / 5 - 3) ** 2)))
    )


def impact() -> Experiment:
    """Return a free bar whose first 1.6 length units start at unit velocity."""
    return Experiment((-266.6, 266.6), initial_velocity=lambda x: 1.0 * (x <= -266.6 + 1.6))


def with_boundary_layer(
    experiment: Experiment, duration: float, *, bar: Bar | None = None
) -> Experiment:
    """Return the experiment as the paper runs it on a kernel: its left end follows the DNS."""
    scaling = _compute_scaling(bar)
    time_step = TIME_STEP * scaling.time
    times = time_step * np.arange(np.ceil(validate_positive("duration", duration) / time_step) + 1)
    offsets = SPACING * scaling.length * np.arange(round(HORIZON / SPACING) + 1)
    record = scaling.record_displacement(experiment, times, experiment.domain[0] + offsets)
    return replace(experiment, left=Recorded(record, width=HORIZON * scaling.length))


def training_data(start: float | None = None, *, bar: Bar | None = None) -> list[Record]:
    """Return DNS displacements of the 20 sources, and then of the 11 plane waves.

    Each record covers the part of the bar that moves, and a horizon more.

    Args:
        start: When the records of the plane waves begin [time]; by default the paper's t = 40.
        bar: A periodic bar; by default the paper's.
    """
    scaling = _compute_scaling(bar)
    if isinstance(start, Bar):
        raise ValueError("start must be a time, got a Bar; call training_data(bar=...)")
    start = (
        PLANE_WAVE_START if start is None else float(validate_finite("start", start)) / scaling.time
    )
    window = np.arange(0, WINDOW + TIME_STEP / 2, TIME_STEP)
    node_count = round(2 * TRAINING_HALF_LENGTH / SPACING) + 1
    x = np.linspace(-TRAINING_HALF_LENGTH, TRAINING_HALF_LENGTH, node_count)
    runs = [
        (source(k, bar=bar), window, np.abs(x) <= SOURCE_EXTENT * k + RECORD_MARGIN)
        for k in range(1, SOURCE_COUNT + 1)
    ]
    is_reached = x <= x[0] + FRONT_SPEED * start + RECORD_MARGIN
    runs += [
        (plane_wave(PLANE_WAVE_OMEGA_STEP * n / scaling.time, bar=bar), start + window, is_reached)
        for n in range(1, PLANE_WAVE_COUNT + 1)
    ]
    return [
        scaling.record_displacement(experiment, scaling.time * t, scaling.length * x[is_recorded])
        for experiment, t, is_recorded in runs
    ]


def fit(
    horizon: float | None = None,
    regularisation: float = REGULARISATION,
    records: Sequence[Record] | None = None,
    *,
    degree: int = DEGREE,
    bar: Bar | None = None,
) -> Kernel:
    """Train the paper's kernel with `train`, and report its error against the bar itself.

    Args:
        horizon: δ [length]; by default three periods, which is the paper's 1.2.
        regularisation: ε.
        records: Records of `bar`; by default its `training_data`.
        degree: M.
        bar: A periodic bar, on which c₀ and R are measured; by default the paper's.
    """
    scaling = _compute_scaling(bar)
    bar = scaling.bar
    records = validate_records(training_data(bar=bar) if records is None else records)
    _check_record_source(records[-1], scaling)
    wave_speed, curvature = long_waves(bar)
    kernel = train(
        records,
        horizon=HORIZON * scaling.length if horizon is None else horizon,
        wave_speed=wave_speed,
        curvature=curvature,
        density=bar.density,
        degree=degree,
        regularisation=regularisation,
    )
    omega = np.linspace(0, MAX_BAND_FRACTION * bar.band_edge, ERROR_SAMPLE_COUNT)
    errors = np.abs(kernel.group_velocity(omega) - bar.group_velocity(omega)) / bar.wave_speed
    measure = "greatest error in group velocity over the long-wave speed"
    report = replace(cast(Report, kernel.report), measure=measure, **find_valid_band(omega, errors))
    return replace(kernel, report=report)


def _check_record_source(record: Record, scaling: _Scaling) -> None:
    """Raise if the last displacement in `record` is not that of `scaling.bar`."""
    if record.experiment is None or record.displacement is None:
        return  # `train` refuses it
    expected = scaling.record_displacement(record.experiment, record.times[-1], record.points)
    mismatch = raw_error(record.displacement[-1:], expected.fields["displacement"])
    if mismatch > MAX_RECORD_MISMATCH:
        raise ValueError(
            f"records[-1] differs from the DNS of bar={scaling.bar} by {mismatch:.0%}, and the "
            f"limit is {MAX_RECORD_MISMATCH:.0%}; pass the records' own bar, or use train()"
        )


def literal_fit() -> Kernel:
    """Train as the paper prints it: plane waves from time zero, and a loss larger by 1/dt²."""
    return fit(regularisation=REGULARISATION * TIME_STEP**2, records=training_data(start=0))
