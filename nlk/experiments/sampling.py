"""Conversion of users' functions to data. No function is called outside its interval."""

import math
from collections.abc import Callable

import numpy as np

from nlk.experiments.extrapolation import extrapolate_signal
from nlk.experiments.loads import Load, SampledSignal, evaluate_load
from nlk.experiments.piecewise import NODE_COUNT, PiecewiseLoad, interpolate_adaptively
from nlk.progress import split_into_chunks, track_progress
from nlk.quadrature import subdivide_intervals
from nlk.validation import Array

MIN_SAMPLE_COUNT = 2**14  # over the domain or the run, however coarse the medium
RESCAN_SAMPLE_COUNT = 2**20  # for a load that is zero at all of those
MAX_DIRECT_SAMPLE_COUNT = 2**18  # beyond it a coarser interpolant is checked against a scan
MAX_SAMPLE_COUNT = 2**30
SCAN_TOLERANCE = 1e-5  # of the peak, in that check
# Bounds on the coarsest step of a continuation, which then lasts half a run to eight runs.
PREDICTOR_STEP_RATIOS = np.array([1 / 256, 1 / 16])
SAMPLES_PER_GAP = NODE_COUNT // 2  # the widest gap between nodes is under a quarter of a panel


def sample_function(
    name: str, function: Load, edges: Array, resolution: float, is_vector_valued: bool = False
) -> PiecewiseLoad | None:
    """Return `function` as data, or `None` if it is zero.

    Args:
        name: The parameter that held the function, for error messages.
        function: Maps a vector to values of its shape or, if `is_vector_valued`, to `[x, term]`.
        edges: The ends of the interval, and any points between them where jumps are likely.
        resolution: The greatest distance between samples.
        is_vector_valued: Whether the function has several terms, and has been validated.
    """
    length = edges[-1] - edges[0]
    if (scan_count := length / resolution) > MAX_SAMPLE_COUNT:
        raise ValueError(
            f"too large for memory: {name} over {length:g} at the medium's resolution, "
            f"{resolution:.3g}, takes {scan_count:.3g} samples, and the limit is "
            f"{MAX_SAMPLE_COUNT:.3g}; shorten the time or the domain, or give a SampledSignal"
        )

    def evaluate_terms(x: Array) -> Array:
        if is_vector_valued:
            return np.asarray(function(x))
        return evaluate_load(name, function, x)[:, None]

    sample_count = scan_count * NODE_COUNT / SAMPLES_PER_GAP
    if sample_count > MAX_DIRECT_SAMPLE_COUNT:
        edges = subdivide_intervals(edges, NODE_COUNT * length / MIN_SAMPLE_COUNT)
        return _sample_by_scanning(evaluate_terms, edges, math.ceil(scan_count))
    for min_count in (MIN_SAMPLE_COUNT, RESCAN_SAMPLE_COUNT):
        panel_width = NODE_COUNT * length / max(sample_count, min_count)
        if load := interpolate_adaptively(evaluate_terms, subdivide_intervals(edges, panel_width)):
            return load
    return None


def _sample_by_scanning(
    function: Callable[[Array], Array], edges: Array, count: int
) -> PiecewiseLoad | None:
    """Interpolate on `edges`, and again with more edges where `count` even steps show an error."""
    load = interpolate_adaptively(function, edges)
    tolerance = SCAN_TOLERANCE * load.peak if load else 0
    step = (edges[-1] - edges[0]) / count
    missed = []
    for chunk in track_progress(split_into_chunks(count, 1), "sampling"):
        x = edges[0] + step * (np.arange(chunk.start, chunk.stop) + 0.5)
        residual = function(x) - load(x) if load else function(x)
        missed.append(x[np.abs(residual).max(1) > tolerance])
    points = np.concatenate(missed)
    if not points.size:
        return load
    added = np.add.outer(points, [-step, 0, step]).clip(edges[0], edges[-1])
    return interpolate_adaptively(function, np.union1d(edges, added))


def sample_signal(
    name: str,
    function: Load,
    duration: float,
    resolution: float,
    knots: Array | None = None,
    precursor_time: float = 0,
) -> PiecewiseLoad | None:
    """Return a function of time as data, or `None` if it is zero until `duration`.

    The result continues smoothly past `duration`, where `function` is not called.

    Args:
        name: The parameter that held the function, for error messages.
        function: Maps times to values of their shape or, if `knots` are given, to `[time, term]`.
        duration: The last requested time.
        resolution: The greatest time between samples. A `SampledSignal` needs none.
        knots: Times at which the function is known to act.
        precursor_time: How far ahead a medium that is not exactly causal feels its load. The
            continuation is smooth on that scale.
    """
    max_step = max(float(np.clip(resolution, *(duration * PREDICTOR_STEP_RATIOS))), precursor_time)
    is_vector_valued = knots is not None
    if isinstance(function, SampledSignal):
        knots = function.times
        resolution = np.inf
    edges = np.union1d([0, duration], [] if knots is None else knots.clip(0, duration))
    signal = sample_function(name, function, edges, resolution, is_vector_valued)
    return signal and extrapolate_signal(signal, duration, max_step)
