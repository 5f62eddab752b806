"""Separation of a force f(x, t) into products of a profile and a signal, by cross approximation.

With pivots (xᵢ, tⱼ), f(x, t) ≈ Σ f(x, tⱼ)·[f(xᵢ, tⱼ)]⁻¹·f(xᵢ, t). That is exact for a sum of
products, and converges for a moving force. The pivots come from a scan of the whole domain and
run, which is compressed on the fly by a random sketch.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy

from nlk.progress import split_into_chunks, track_progress
from nlk.validation import Array

type Force = Callable[[Array, Array], Array]

# The fewest points and times of the scan; the later pairs serve where the force seems to be zero.
MIN_SCAN_SHAPES = ((2**10, 2**9), (2**17, 2**7), (2**8, 2**16))
MAX_SCAN_COUNT = 2e10
TILE_LENGTH = 2**9  # square tiles evaluate each factor of a product least often
SKETCH_SIZES = (6, 48, 384, 2048)  # tried in turn until one exceeds the rank
RANK_TOLERANCE = 1e-7
MIDPOINT_TOLERANCE = 1e-4  # relative, between the samples; beyond it the scan is refined
MAX_MIDPOINT_ERROR = 0.2  # accepted on the finest scan, where only a moving jump remains
MAX_REFINED_SCAN_COUNT = 2e7


class CrossApproximation(NamedTuple):
    """The pivots, `[term]` each, and the inverse of the force's matrix `[point, time]` there."""

    points: Array
    times: Array
    inverse: Array


def find_cross_approximation(
    force: Force, x: Array, duration: float, time_resolution: float
) -> CrossApproximation | None:
    """Return the approximation of `force`, or `None` if it is zero.

    Args:
        force: Its arguments broadcast against each other.
        x: Ascending points that resolve the medium, from end to end of the domain.
        duration: The last requested time.
        time_resolution: The greatest time between samples.
    """
    time_count = duration / time_resolution + 2
    if len(x) * time_count > MAX_SCAN_COUNT:
        raise ValueError(
            f"force would be sampled at {len(x):,} points and {time_count:.3g} times, and the "
            f"limit is {MAX_SCAN_COUNT:.3g} samples; give it as a Source, or shorten the time"
        )
    for min_point_count, min_time_count in MIN_SCAN_SHAPES:
        points = np.union1d(
            x, np.linspace(x[0], x[-1], min_point_count * (len(x) < min_point_count))
        )
        times = np.linspace(0, duration, int(max(time_count, min_time_count)))
        if (sketch := _sketch_force(force, points, times, SKETCH_SIZES[0])).any():
            break
    else:
        return None
    while True:
        points, times, approximation = _select_pivots(force, points, times, sketch)
        error = _measure_midpoint_error(force, points, times, approximation)
        is_finest = 4 * len(points) * len(times) > MAX_REFINED_SCAN_COUNT
        is_finest |= 2 * len(approximation.points) > SKETCH_SIZES[-2]
        if error < (MAX_MIDPOINT_ERROR if is_finest else MIDPOINT_TOLERANCE):
            return approximation
        if is_finest:
            raise ValueError(
                f"force varies too fast to be sampled at {len(points):,} points and "
                f"{len(times):,} times; smooth it, or give it as a list of Source"
            )
        points, times = (np.union1d(grid, (grid[1:] + grid[:-1]) / 2) for grid in (points, times))
        sketch = _sketch_force(force, points, times, SKETCH_SIZES[0])


def _sketch_force(force: Force, points: Array, times: Array, size: int) -> Array:
    """Return `size` fixed random combinations of the force's snapshots, as `[point, size]`."""
    mixing = np.random.default_rng(0).standard_normal((len(times), size))
    sketch = np.zeros((len(points), size))
    for columns in track_progress(split_into_chunks(len(times), 1, TILE_LENGTH), "sampling"):
        for rows in split_into_chunks(len(points), 1, TILE_LENGTH // 2):
            sketch[rows] += force(points[rows, None], times[columns]) @ mixing[columns]
    return sketch


def _find_independent_rows(matrix: Array) -> Array:
    """Return the indices of rows that span `matrix`, by QR factorisation with pivoting."""
    triangle, order = scipy.linalg.qr(matrix.T, mode="r", pivoting=True, check_finite=False)
    diagonal = np.abs(np.diag(triangle))
    return order[: np.sum(diagonal > RANK_TOLERANCE * diagonal[0])]


def _crop_to_support(grid: Array, magnitudes: Array) -> Array:
    """Return the part of `grid` over which `magnitudes` matter, and one sample more each way."""
    indices = np.flatnonzero(magnitudes > RANK_TOLERANCE * magnitudes.max())
    return grid[max(indices[0] - 1, 0) : indices[-1] + 2]


def _select_pivots(
    force: Force, points: Array, times: Array, sketch: Array
) -> tuple[Array, Array, CrossApproximation]:
    """Return the points and times at which the force acts, and its approximation on them."""
    pivot_points = points[_find_independent_rows(sketch)]
    points = _crop_to_support(points, np.abs(sketch).max(1))
    for previous_size, size in pairwise(SKETCH_SIZES):
        if len(pivot_points) == previous_size:
            pivot_points = points[_find_independent_rows(_sketch_force(force, points, times, size))]
    histories = force(pivot_points, times[:, None])
    columns = _find_independent_rows(histories)
    inverse = np.linalg.pinv(histories[columns].T, RANK_TOLERANCE**2)
    approximation = CrossApproximation(pivot_points, times[columns], inverse)
    return points, _crop_to_support(times, np.abs(histories).max(1)), approximation


def _measure_midpoint_error(
    force: Force, points: Array, times: Array, approximation: CrossApproximation
) -> float:
    """Return the relative L¹ error at the midpoints of the scan on either side of each pivot."""

    def get_midpoints(grid: Array, pivots: Array) -> Array:
        indices = np.add.outer(np.searchsorted(grid, pivots), [0, 1]).clip(1, len(grid) - 1)
        return np.append(pivots, (grid[indices] + grid[indices - 1]) / 2)

    x = get_midpoints(points, approximation.points)[:, None]
    t = get_midpoints(times, approximation.times)
    profiles = force(x, approximation.times) @ approximation.inverse
    expected = force(x, t)
    residual = profiles @ force(approximation.points[:, None], t) - expected
    return float(np.abs(residual).sum() / np.abs(expected).sum())
