"""`learn` on a unit cell: the shortest horizon whose kernel meets the tolerance."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from nlk.blas import limit_blas_threads
from nlk.learning.cell_bands import SNAPSHOT_DIRECTION_COUNT, AcousticBands
from nlk.learning.tensor_fit import TOLERANCE_MARGIN, TensorFit, TensorFitProblem
from nlk.learning.tensor_symbol import list_offsets
from nlk.media.bulk.bonds import MAX_OFFSETS
from nlk.media.bulk.zone import validate_lengths
from nlk.media.report import Report
from nlk.media.tensor_kernel import TensorKernel
from nlk.media.unit_cell import UnitCell
from nlk.progress import track_progress
from nlk.validation import Array, ToleranceError, validate_positive

logger = logging.getLogger(__name__)

DEFAULT_TOLERANCES = {2: 1e-3, 3: 1e-2}  # by dimension
MIN_TOLERANCE = 1e-8  # the cell's group velocities are no more accurate
DEFAULT_BAND_FRACTION = 0.75  # of the band edge
# By dimension: horizons in spacings, and those that are added on the last grid.
SEARCH_RADII = {2: (2, 3, 4, 5, 6, 7), 3: (2, 3, 4)}
EXTENDED_RADII = {2: (9, 12), 3: (5,)}
MAX_PAIR_COUNTS = {2: 400, 3: 260}  # by dimension; the fit then takes about a minute
MAX_REWEIGHTING_GAIN = 5  # further passes never reduce the error by more
MAX_HORIZON_GAIN = 15  # nor do longer horizons, once this many have been tried on a grid:
MIN_HORIZON_COUNT = 4
COARSE_GRID_PHASES = (1.9, 1.6, 1.3)  # k times the spacing at the top of the band
ROUNDING_MARGIN = 1 + 1e-9  # keeps a bond that is as long as the horizon
MEASURE = "group velocity over phase speed, on every branch and in every direction"


def learn_unit_cell(
    cell: UnitCell,
    tolerance: float | None,
    max_omega: float | None,
    spacing: ArrayLike | None,
    horizon: float | None,
) -> TensorKernel:
    """Return a stable kernel of `cell`; the arguments are those of `learn`, or `None`."""
    tolerance = tolerance or DEFAULT_TOLERANCES[cell.dimension]
    if tolerance < MIN_TOLERANCE:
        raise ToleranceError(
            f"tolerance must be at least {MIN_TOLERANCE:g} for a unit cell, got {tolerance:g}"
        )
    lengths = None if spacing is None else validate_lengths("spacing", spacing, cell.dimension)
    max_omega = _select_max_omega(cell, max_omega)

    best = None
    with limit_blas_threads():
        bands = AcousticBands(cell, max_omega, tolerance)
        grids = _list_grids(_list_spacings(bands) if lengths is None else [lengths], horizon)
        for fit in _generate_fits(bands, grids, tolerance):
            if (best is None or fit.error < best.error) and (
                fit.error > tolerance or fit.kernel.is_stable
            ):
                best = fit
            if best and best.error <= TOLERANCE_MARGIN * tolerance:
                break
    if best is None or best.error > tolerance:
        error = best.error if best else math.inf
        remedy = "" if horizon is None and spacing is None else ", or omit spacing and horizon"
        raise ToleranceError(
            f"tolerance={tolerance:g} is out of reach up to max_omega={max_omega:.4g}, where "
            f"stable kernels reach {error:.2g}; raise tolerance or lower max_omega{remedy}",
            error,
        )
    source = f"a unit cell of {' × '.join(map(str, cell.labels.shape))} pixels"
    report = Report(source, max_omega, best.error, MEASURE, tolerance, mesh_error=cell.mesh_error)
    return replace(best.kernel, report=report)


def _generate_fits(
    bands: AcousticBands, grids: list[tuple[Array, list[Array]]], tolerance: float
) -> Iterator[TensorFit]:
    """Yield the fit on each set of offsets of each of `grids`, where its bounds can be met."""
    for spacing, candidates in grids:
        problem = TensorFitProblem(bands, spacing, tolerance)
        for index, offsets in enumerate(track_progress(candidates, "Horizons")):
            gain = math.inf if offsets is candidates[-1] else MAX_REWEIGHTING_GAIN
            if fit := problem.fit_kernel(offsets, gain * tolerance):
                logger.info("spacing %s, %d pairs: error %.2g", spacing, len(offsets), fit.error)
                yield fit
            is_futile = fit is None or fit.error > MAX_HORIZON_GAIN * tolerance
            is_last_grid = candidates is grids[-1][1]
            if is_futile and index + 1 >= MIN_HORIZON_COUNT and not (fit and is_last_grid):
                break


def _select_max_omega(cell: UnitCell, max_omega: float | None) -> float:
    """Return the top of the valid band."""
    if max_omega is None:
        return DEFAULT_BAND_FRACTION * cell.band_edge
    max_omega = validate_positive("max_omega", max_omega)
    if max_omega >= cell.band_edge:
        raise ValueError(
            f"max_omega must be below the cell's band edge, {cell.band_edge:.6g}, got "
            f"{max_omega:.6g}; a kernel carries only the acoustic branches, so lower it"
        )
    return max_omega


def _list_spacings(bands: AcousticBands) -> list[Array]:
    """Return the spacings to try: one node to a cell, and then a remedy for where that fails.

    At low contrast the bands have almost a kink on the zone's boundary, which a grid of half the
    spacing does not see. Below a local resonance the waves are many cells long and yet strongly
    dispersive, which suits a grid with several cells to a node.
    """
    size = bands.cell.size
    phases = np.abs(bands.sample_rays(SNAPSHOT_DIRECTION_COUNT, 0.5, np.ones(1)) * size).max(axis=0)
    multiples = dict.fromkeys(tuple((limit // phases).clip(1)) for limit in COARSE_GRID_PHASES)
    return [size, *([size * each for each in multiples if min(each) > 1] or [size / 2])]


def _list_grids(spacings: list[Array], horizon: float | None) -> list[tuple[Array, list[Array]]]:
    """Return each usable spacing with its sets of offsets `[pair, axis]`, smallest first."""
    dimension = len(spacings[0])
    if horizon is None:
        searches = [SEARCH_RADII[dimension]] * len(spacings)
        searches[-1] += EXTENDED_RADII[dimension]
        return [
            (lengths, [list_offsets(np.full(dimension, ROUNDING_MARGIN * r)) for r in radii])
            for lengths, radii in zip(spacings, searches)
        ]
    horizon = validate_positive("horizon", horizon)
    grids = []
    for lengths in spacings:
        radii = (ROUNDING_MARGIN * horizon / lengths).clip(max=MAX_OFFSETS[dimension])
        if radii.min() >= 1 and len(offsets := list_offsets(radii)) <= MAX_PAIR_COUNTS[dimension]:
            grids.append((lengths, [offsets]))
    if not grids:
        raise ValueError(
            f"horizon must be at least the spacing, {np.max(spacings, axis=1).min():g}, and make "
            f"at most {MAX_PAIR_COUNTS[dimension]} pairs of bonds, got {horizon:g}; it is a length "
            "in the units of the cell's size, so correct it or omit it"
        )
    return grids
