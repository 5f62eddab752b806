"""The periodic grid of cells that stands for the medium, and Fourier series on it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
lazy import finufft

from nlk.media.bulk.zone import list_zone_grid
from nlk.solvers.bulk.load_terms import LoadTerm
from nlk.validation import Array, check_allocation_size

# A dispersive front has an Airy precursor, whose width in cells grows as the cube root of distance.
PRECURSOR_WIDTH_FACTOR = 2.5
NEAR_FIELD_CELL_COUNT = 3
MIN_GRID_POINT_COUNT = 1024  # up to it, or to this multiple of the number of points, ...
MAX_GRID_OVERHEAD = 4  # ... a series is summed on the tensor grid of their coordinates
NUFFT_TOLERANCE = 1e-8


@dataclass(frozen=True, eq=False)
class Supercell:
    """`counts[axis]` cells, and the indices `reached` of the points at which waves can arrive."""

    counts: Array
    reached: Array

    @cached_property
    def phases(self) -> Array:
        """The wavevectors of a real FFT times the period, `[wavevector, axis]`."""
        return list_zone_grid(self.counts)

    def check_size(self, values_per_cell: float, remedy: str) -> None:
        """Raise if `values_per_cell` floats in every cell are too many."""
        description = f"the {' × '.join(map(str, self.counts))} cells that the waves can reach"
        check_allocation_size(self.counts.prod(dtype=float) * values_per_cell, description, remedy)

    def scatter_values(self, term: LoadTerm, values: Array) -> Array:
        """Return `values[*box, column]`, which start at the term's first cell, on this grid."""
        grid = np.zeros((*self.counts, values.shape[-1]))
        ranges = zip(term.cells[0], values.shape, self.counts)
        indices = np.ix_(*((start + np.arange(size)) % count for start, size, count in ranges))
        np.add.at(grid, indices, values)
        return grid

    def transform_values(self, term: LoadTerm, values: Array) -> Array:
        """Return the Fourier coefficients `[wavevector, column]` of `scatter_values`."""
        axes = range(len(self.counts))
        spectrum = scipy.fft.rfftn(self.scatter_values(term, values), axes=axes, norm="forward")
        return spectrum.reshape(-1, values.shape[-1])


def select_supercell(
    terms: list[LoadTerm], positions: Array, distances: Array, is_periodic: bool
) -> Supercell:
    """Return the experiment's own period, or one so large that no image of a load reaches a point.

    Args:
        terms: The loads.
        positions: The points in cells, `[point, axis]`.
        distances: How far waves travel along each axis, in cells.
        is_periodic: Whether the domain repeats.
    """
    if is_periodic:
        counts = np.diff(terms[0].domain)[:, 0] / terms[0].period
        return Supercell(counts.round().astype(int), np.arange(len(positions)))
    reach = distances + PRECURSOR_WIDTH_FACTOR * np.cbrt(distances) + NEAR_FIELD_CELL_COUNT
    low = np.min([term.cells[0] for term in terms], axis=0)
    high = np.max([term.cells[1] for term in terms], axis=0)
    is_reached = ((positions >= low - reach) & (positions <= high + reach)).all(axis=1)
    extents = np.maximum(positions - low, high - positions)[is_reached].max(axis=0, initial=0)
    counts = np.ceil(np.maximum(extents, high - low) + reach).clip(max=np.iinfo(np.int32).max)
    return Supercell(counts.astype(int), np.flatnonzero(is_reached))


def select_significant(energies: Array, tolerance: float) -> Array:
    """Return the ascending indices of all but the least `energies`, which sum to `tolerance`."""
    order = np.argsort(energies)
    return np.sort(order[np.cumsum(energies[order]) > tolerance])


class FourierSeries:
    """Sums real fields on `supercell` at `positions[point, axis]`, which are in cells.

    Only the wavevectors `supercell.phases[selection]` have coefficients.
    """

    def __init__(self, supercell: Supercell, selection: Array, positions: Array) -> None:
        counts = supercell.counts
        harmonics = (supercell.phases[selection] * counts / (2 * np.pi)).round().astype(int)
        # A real FFT omits the conjugate of each term, but for those on these planes.
        self._multiplicities = np.where(2 * harmonics[:, -1:] % counts[-1], 2, 1)
        lowest = harmonics.min(axis=0)
        self._indices = tuple((harmonics - lowest).T)
        self._shape = tuple(np.ptp(harmonics, axis=0) + 1)
        angles = 2 * np.pi * (positions % counts) / counts
        axes = [np.unique(column, return_inverse=True) for column in angles.T]
        grid_shape = [len(values) for values, _ in axes]
        self._plan = None
        limit = max(MIN_GRID_POINT_COUNT, MAX_GRID_OVERHEAD * len(positions))
        if np.prod(grid_shape, dtype=float) <= limit:
            self._grid_indices = np.ravel_multi_index([inverse for _, inverse in axes], grid_shape)
            self._factors = [
                np.exp(1j * np.outer(first + np.arange(size), values))
                for first, size, (values, _) in zip(lowest, self._shape, axes)
            ]
        else:
            self._plan = finufft.Plan(2, self._shape, eps=NUFFT_TOLERANCE, isign=1, nthreads=1)
            self._plan.setpts(*np.ascontiguousarray(angles.T))
            self._carrier = np.exp(1j * angles @ (lowest + np.array(self._shape) // 2))

    def evaluate_at_points(self, coefficients: Array) -> Array:
        """Return `[point, ...]` for `coefficients[wavevector, ...]`."""
        columns = coefficients.reshape(len(coefficients), -1) * self._multiplicities
        spectrum = np.zeros((*self._shape, columns.shape[1]), complex)
        spectrum[self._indices] = columns
        if self._plan is None:
            for factors in self._factors:  # each product moves its axis to the end
                spectrum = spectrum.reshape(len(factors), -1).T @ factors
            values = spectrum.real.reshape(columns.shape[1], -1).take(self._grid_indices, axis=1)
        else:
            spectra = map(np.ascontiguousarray, np.moveaxis(spectrum, -1, 0))
            values = np.array([(self._plan.execute(each) * self._carrier).real for each in spectra])
        return values.T.reshape(-1, *coefficients.shape[1:])
