"""Points of the dispersion relation from one record, by the method that suits its layout."""

import numpy as np
import scipy

from nlk.estimation.field_spectrum import estimate_from_field
from nlk.estimation.gauge_phase import estimate_from_gauges
from nlk.estimation.systematic_errors import SystematicErrors
from nlk.experiments.record import Record
from nlk.media.dispersion import Dispersion
from nlk.validation import Array, check_allocation_size

FIELD_PREFERENCE = ("velocity", "stress", "displacement", "strain")  # strain jumps at interfaces
MIN_TIME_COUNT = 32  # four samples to each of the eight frequencies that a fit needs
MIN_FIELD_POINT_COUNT = 48  # a record with fewer points is read as separate gauges
MAX_FIELD_GAP = 0.05  # of the length; so is one whose points leave a wider gap
WORKING_VALUES_PER_SAMPLE = 6  # the complex spectra of the field and of its second difference
# A field's points drift through the cell, which averages their position errors out as a gauge
# array this many times as long would. For strain, which jumps inside the cell, it does not.
FIELD_BASELINE_RATIO = 12
GRID_TOLERANCE = 1e-4  # of a step; smaller deviations from an even grid are rounding in a file
MIN_CUBIC_STEP = 0.3  # of the mean step: a cubic through closer samples would amplify their noise


def estimate_dispersion(record: Record) -> tuple[Dispersion, SystematicErrors]:
    """Return points of the first band with error bars, and the errors that those bars omit."""
    record = record.sorted()
    points = record.points
    if len(points) < 2:
        raise ValueError(
            f"one gauge, at x = {points[0]:g}, cannot show how fast a wave travels; "
            "put two or more gauges in one Record, and better four"
        )
    if len(record.times) < MIN_TIME_COUNT:
        raise ValueError(
            f"the record is too short: it has {len(record.times)} times, and needs "
            f"{MIN_TIME_COUNT} or more that follow the pulse as it travels"
        )
    name = next(name for name in FIELD_PREFERENCE if name in record.fields)
    values = record.fields[name]
    check_allocation_size(
        WORKING_VALUES_PER_SAMPLE * values.size,
        "the spectra of this record",
        "thin its times or points",
    )
    if (values == values[0]).all():
        raise ValueError(f"the {name} never changes in this record, so it holds no wave")
    time_step, values = _resample_uniformly(record.times, values / np.abs(values).max(), axis=0)
    length = np.ptp(points)
    if len(points) < MIN_FIELD_POINT_COUNT or np.diff(points).max() > MAX_FIELD_GAP * length:
        stride = 1 + len(points) // MIN_FIELD_POINT_COUNT
        return estimate_from_gauges(values[:, ::stride], time_step, points[::stride])
    spacing, values = _resample_uniformly(points, values, axis=1)
    baseline = length * (1 if name == "strain" else FIELD_BASELINE_RATIO)
    return estimate_from_field(values, time_step, spacing), SystematicErrors(baseline)


def _resample_uniformly(coordinates: Array, values: Array, axis: int) -> tuple[float, Array]:
    """Return the step of an even grid with as many points as `coordinates`, and `values` on it."""
    grid, step = np.linspace(coordinates[0], coordinates[-1], len(coordinates), retstep=True)
    if np.abs(coordinates - grid).max() > GRID_TOLERANCE * step:
        degree = 3 if np.diff(coordinates).min() > MIN_CUBIC_STEP * step else 1
        values = scipy.interpolate.make_interp_spline(coordinates, values, degree, axis=axis)(grid)
    return float(step), values
