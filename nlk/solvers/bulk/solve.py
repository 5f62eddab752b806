"""`simulate` in two and three dimensions: validation, and the choice of method."""

import numpy as np
from numpy.typing import ArrayLike

from nlk.blas import limit_blas_threads
from nlk.experiments.bulk_experiment import BulkExperiment
from nlk.experiments.record import Record
from nlk.media.bulk.zone import validate_coordinates
from nlk.media.tensor_kernel import TensorKernel
from nlk.media.two_scale import TwoScale
from nlk.media.unit_cell import UnitCell
from nlk.solvers.bulk.dns import solve_cell
from nlk.solvers.bulk.spectral import solve_kernel
from nlk.solvers.bulk.two_scale import solve_two_scale
from nlk.validation import Array, check_allocation_size

PERIOD_TOLERANCE = 1e-6  # of a cell, by which a periodic domain may differ from a whole number
MAX_POSITION = 1e9  # in cells; beyond it rounding moves a point within its element


def simulate_bulk(
    medium: object,
    experiment: BulkExperiment,
    times: Array,
    points: ArrayLike,
    time_step: float | None,
    field_names: list[str],
) -> Record:
    """Return the record of `experiment`; the arguments are those of `simulate`."""
    kernel, cell = _split_medium(medium)
    material = cell or kernel
    assert material is not None, "a medium has a cell or a kernel"
    period = material.size if isinstance(material, UnitCell) else material.spacing
    _check_domain(experiment, period)
    points = validate_coordinates("points", points, material.dimension)
    positions = (points - np.array(experiment.domain)[:, 0]) / period
    if np.abs(positions).max() > MAX_POSITION:
        raise ValueError(
            f"points lie up to {np.abs(positions).max():.3g} cells from the domain, and the limit "
            f"is {MAX_POSITION:.0e}; check their units"
        )
    if kernel and time_step is not None:
        raise ValueError(
            f"time_step must be None for a TensorKernel or a TwoScale, got {time_step:g}; they are "
            "solved exactly in time, and assemble_stiffness gives the matrix for your own steps"
        )

    unique_times, time_indices = np.unique(times, return_inverse=True)
    fields = _allocate_fields(field_names, len(times), points, material.component_count)
    fields = {name: field[: len(unique_times)] for name, field in fields.items()}
    arguments = experiment, unique_times, positions, fields
    unrepresented = 0.0
    with limit_blas_threads():
        if kernel and cell:
            unrepresented = solve_two_scale(kernel, cell, *arguments)
        elif kernel:
            unrepresented = solve_kernel(kernel, *arguments)
        elif cell:
            solve_cell(cell, *arguments, time_step)
    if not np.array_equal(unique_times, times):
        fields = {name: field[time_indices] for name, field in fields.items()}
    return Record(times, points, experiment=experiment, unrepresented=unrepresented, **fields)


def _split_medium(medium: object) -> tuple[TensorKernel | None, UnitCell | None]:
    """Return the kernel and the cell of which `medium` consists."""
    match medium:
        case TensorKernel():
            return medium, None
        case UnitCell():
            return None, medium
        case TwoScale(kernel=TensorKernel() as kernel, bar=UnitCell() as cell):
            return kernel, cell
    raise ValueError(
        "a BulkExperiment needs a UnitCell, a TensorKernel or a TwoScale of the two as its "
        f"medium, got a {type(medium).__name__}; in one dimension use Experiment"
    )


def _check_domain(experiment: BulkExperiment, period: Array) -> None:
    """Raise unless the domain suits a medium that repeats with `period[axis]`."""
    if experiment.dimension != len(period):
        raise ValueError(
            f"domain has {experiment.dimension} axes and the medium {len(period)}; "
            "give one (low, high) for each axis of the medium"
        )
    counts = np.diff(experiment.domain)[:, 0] / period
    if experiment.periodic and np.abs(counts - counts.round().clip(1)).max() > PERIOD_TOLERANCE:
        raise ValueError(
            f"a periodic domain must be a whole number of cells of {period.tolist()}, got "
            f"{counts.round(6).tolist()} cells; adjust domain"
        )


def _allocate_fields(
    names: list[str], time_count: int, points: Array, component_count: int
) -> dict[str, Array]:
    """Return zeros `[time, point, component]` for each field, with `[axis]` for the tensors."""
    shape = (time_count, len(points), component_count)
    shapes = {name: shape + points.shape[1:] * (name in ("stress", "strain")) for name in names}
    check_allocation_size(
        sum(np.prod(shape, dtype=float) for shape in shapes.values()),
        f"{time_count:,} times at {len(points):,} points",
        "ask for fewer times, points or fields",
    )
    return {name: np.zeros(shape) for name, shape in shapes.items()}
