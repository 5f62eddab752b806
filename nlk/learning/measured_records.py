"""Learning from records: estimate points of the dispersion relation, then fit those."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations

import numpy as np

from nlk.estimation.acoustic_points import select_acoustic_points
from nlk.estimation.posterior import reweight_points
from nlk.estimation.records import estimate_dispersion
from nlk.estimation.systematic_errors import SystematicErrors
from nlk.experiments.record import Record
from nlk.learning.grid import GridConstraints
from nlk.learning.measured_points import learn_measured_points
from nlk.media.dispersion import Dispersion
from nlk.media.kernel import Kernel
from nlk.media.report import Report
from nlk.progress import track_progress

MAX_DISAGREEMENT = 0.05  # specimens of one material differ in speed by less than this
SIGNIFICANCE_RATIO = 1.5  # of the sum of two 95% bounds; a smaller difference is chance
COMPARISON_BAND_RATIO = 0.9  # of the band that two records share, whose end is least certain
COMPARISON_FREQUENCY_COUNT = 20


def learn_records(
    records: Sequence[Record], tolerance: float, max_omega: float, grid: GridConstraints
) -> tuple[Kernel, Report]:
    """Return a kernel of unit density for the pooled points of `records`, and its report."""
    estimates = [estimate_dispersion(record) for record in track_progress(records, "records")]
    errors = SystematicErrors(*map(max, zip(*(errors for _, errors in estimates))))
    source = f"a record at {len(records[0].points)} points"
    if len(records) > 1:
        source = f"{len(records)} records"
        disagreement = max(errors.disagreement, _measure_disagreement(estimates))
        errors = errors._replace(disagreement=disagreement)
    columns = np.hstack([[part.wavenumber, part.omega, part.sigma] for part, _ in estimates])
    points = reweight_points(select_acoustic_points(Dispersion(*columns), max_omega))
    return learn_measured_points(points, source, tolerance, max_omega, grid, errors)


def _measure_disagreement(estimates: Sequence[tuple[Dispersion, SystematicErrors]]) -> float:
    """Return the greatest significant relative difference between the records' group velocities."""
    results = {}
    for index, (points, errors) in enumerate(track_progress(estimates, "records")):
        with suppress(ValueError):  # a record that identifies no kernel contradicts none
            points = reweight_points(select_acoustic_points(points))
            results[index] = learn_measured_points(
                points, "", 0, math.inf, GridConstraints(), errors
            )
    disagreement = 0.0
    for first, second in combinations(results, 2):
        kernel, report = results[first]
        other_kernel, other_report = results[second]
        max_omega = COMPARISON_BAND_RATIO * min(report.max_omega, other_report.max_omega)
        omega = np.linspace(0, max_omega, COMPARISON_FREQUENCY_COUNT)
        difference = np.abs(kernel.group_velocity(omega) - other_kernel.group_velocity(omega))
        bound = report.uncertainty(omega) + other_report.uncertainty(omega)
        difference *= difference > SIGNIFICANCE_RATIO * bound
        disagreement = max(disagreement, difference.max() / kernel.wave_speed)
        if disagreement > MAX_DISAGREEMENT:
            raise ValueError(
                f"records {first} and {second} disagree: their group velocities differ by "
                f"{disagreement:.0%} at ω = {omega[difference.argmax()]:.3g}, so they are not of "
                "one material; check their units and positions, or learn from each alone"
            )
    return disagreement
