"""`learn`: from any source to a kernel and its report."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from nlk.blas import limit_blas_threads
from nlk.estimation.acoustic_points import select_acoustic_points
from nlk.experiments.record import Record
from nlk.learning.exact_dispersion import learn_periodic_bar, resample_kernel
from nlk.learning.finite_stacks import learn_finite_stacks
from nlk.learning.grid import GridConstraints
from nlk.learning.measured_points import learn_measured_points
from nlk.learning.measured_records import learn_records
from nlk.media.bar import Bar
from nlk.media.bernstein import HORIZON_TOLERANCE, count_bonds
from nlk.media.dispersion import Dispersion
from nlk.media.kernel import Kernel
from nlk.media.report import Report
from nlk.media.tensor_kernel import TensorKernel
from nlk.media.unit_cell import UnitCell
from nlk.validation import validate_positive
lazy from nlk.learning.unit_cell import learn_unit_cell

type Source1D = Bar | Kernel | Dispersion | Record | Sequence[Bar] | Sequence[Record]

DEFAULT_TOLERANCE = 1e-3
MIN_TOLERANCE = 1e-10  # the accuracy of a bar's own group velocity
DENSITY_TOLERANCE = 1e-3  # relative: a density typed to four digits matches the source's


@overload
def learn(
    source: UnitCell,
    *,
    tolerance: float | None = ...,
    density: float | None = ...,
    max_omega: float | None = ...,
    spacing: ArrayLike | None = ...,
    horizon: float | None = ...,
) -> TensorKernel: ...
@overload
def learn(
    source: Source1D,
    *,
    tolerance: float | None = ...,
    density: float | None = ...,
    max_omega: float | None = ...,
    spacing: float | None = ...,
    horizon: float | None = ...,
    nonnegative: bool = ...,
) -> Kernel: ...
def learn(
    source: Source1D | UnitCell,
    *,
    tolerance: float | None = None,
    density: float | None = None,
    max_omega: float | None = None,
    spacing: Any = None,
    horizon: float | None = None,
    nonnegative: bool = False,
) -> Kernel | TensorKernel:
    """Learn a stable kernel. Print it, or read its `report`, for its valid band and its error.

    Args:
        source: A periodic `Bar`, whose loss, if any, becomes damping; a `Kernel` to move to
            another grid; a `Dispersion`; one or more `Record` of a pulse, as a whole field or at
            gauges; one or more finite `Bar`, whose scattering becomes damping; or a `UnitCell`,
            which gives a `TensorKernel`.
        tolerance: The error in group velocity, over the long-wave speed; for a unit cell, over
            each mode's phase speed; for finite bars, the relative error of a transmitted pulse.
            A periodic bar, a kernel or a unit cell meets it. For other sources it is the aim, and
            `report.limited_by` says why the data allowed less. By default it is 1e-3, and 1e-2
            for a unit cell in three dimensions.
        density: The mean density [mass/volume]. A `Dispersion` and records need it.
        max_omega: The highest frequency that matters [rad/time]. Finite bars need it. By default
            the band ends at 95% of a bar's band edge, at 75% of a unit cell's, or where
            the data end. With `spacing`, `horizon` or `nonnegative`, in one dimension, it is
            narrowed to what that mesh can carry within the tolerance. A lossy bar's band also has a
            lower end, and spans at least an octave, even if that mesh then misses the tolerance.
        spacing: The distance between nodes [length]; chosen if left out. For a unit cell, one
            length or one for each axis.
        horizon: The length of the longest bond [length]; chosen if left out.
        nonnegative: Whether every weight must be at least zero, so that the lattice stays stable
            whichever bonds a solver breaks. It narrows the band. Not for a unit cell.

    Raises:
        ToleranceError: If the tolerance cannot be met up to `max_omega`.

    Example:
        >>> import nlk
        >>> bar = nlk.Bar.periodic([nlk.Layer(5e-3, 279e9, 7800), nlk.Layer(5e-3, 7.61e9, 1180)])
        >>> kernel = nlk.learn(bar, tolerance=1e-4)
        >>> kernel.spacing, round(kernel.wave_speed), kernel.report.error < 1e-4
        (0.01, 1817, True)
    """
    if tolerance is not None:
        tolerance = validate_positive("tolerance", tolerance)
        if not MIN_TOLERANCE <= tolerance < 1:
            raise ValueError(
                f"tolerance must satisfy {MIN_TOLERANCE:g} <= tolerance < 1, got {tolerance:g}; "
                "it is a relative error, such as 1e-3"
            )
    if isinstance(source, UnitCell):
        if nonnegative:
            raise ValueError(
                "nonnegative=True does not apply to a UnitCell, whose weights are matrices; "
                "leave it out"
            )
        _choose_density([source], density)
        return learn_unit_cell(source, tolerance, max_omega, spacing, horizon)

    grid = GridConstraints(spacing, horizon, nonnegative)
    max_omega = math.inf if max_omega is None else validate_positive("max_omega", max_omega)
    sources = _list_sources(source)
    density = _choose_density(sources, density)
    with limit_blas_threads():
        kernel, report = _dispatch_source(sources, tolerance or DEFAULT_TOLERANCE, max_omega, grid)

    bond_count = count_bonds(grid.horizon, kernel.spacing) if grid.horizon else kernel.bonds
    actual_horizon = bond_count * kernel.spacing
    if grid.horizon and not math.isclose(actual_horizon, grid.horizon, rel_tol=HORIZON_TOLERANCE):
        adjustment = (
            f"horizon={grid.horizon:g} was lowered to {actual_horizon:.4g}, "
            f"a whole number of spacings of {kernel.spacing:.4g}"
        )
        report = replace(report, adjustments=(*report.adjustments, adjustment))
    padding = (0, bond_count - kernel.bonds)
    weights = density * np.pad(kernel.weights, padding)
    damping = density * np.pad(kernel.damping, padding)
    return Kernel(kernel.spacing, weights, density, damping, report)


def _dispatch_source(
    sources: list, tolerance: float, max_omega: float, grid: GridConstraints
) -> tuple[Kernel, Report]:
    """Return a kernel of unit density, and its report, by the method that suits `sources`."""
    match sources[0]:
        case Kernel() as kernel:
            return resample_kernel(kernel, tolerance, max_omega, grid)
        case Dispersion() as data:
            points = select_acoustic_points(data, max_omega)
            source = f"{len(points.omega)} points of a dispersion curve"
            return learn_measured_points(points, source, tolerance, max_omega, grid)
        case Record():
            return learn_records(sources, tolerance, max_omega, grid)
        case Bar(is_periodic=True) as bar:
            return learn_periodic_bar(bar, tolerance, max_omega, grid)
    return learn_finite_stacks(sources, tolerance, max_omega, grid)


def _list_sources(source: Source1D) -> list:
    """Return `source` as a list: one item of any kind, or several records or finite bars."""
    sources: list = list(source) if isinstance(source, Sequence) else [source]
    if len(sources) == 1 and isinstance(sources[0], Bar | Kernel | Dispersion):
        return sources
    if sources and (
        all(isinstance(item, Record) and item.points.ndim == 1 for item in sources)
        or all(isinstance(item, Bar) and not item.is_periodic for item in sources)
    ):
        return sources
    raise ValueError(
        f"cannot learn from {source!r:.80}; give one Bar (layers go in Bar.periodic(layers) or "
        "Bar(layers)), UnitCell, Kernel, Dispersion or one-dimensional Record, or a list of such "
        "records or of finite bars"
    )


def _choose_density(sources: list, density: float | None) -> float:
    """Return the source's own density or, if it has none, the given `density`."""
    if density is not None:
        density = validate_positive("density", density)
    if isinstance(sources[0], Dispersion | Record):
        if density is None:
            raise ValueError(
                "waves fix only the ratio of stiffness to density; give the mean density, "
                "as in learn(source, density=...)"
            )
        return density
    own_density = float(np.mean([source.density for source in sources]))
    if density and not math.isclose(density, own_density, rel_tol=DENSITY_TOLERANCE):
        raise ValueError(
            f"density is {density:g}, but the source's own is {own_density:g}; leave it out"
        )
    return own_density
