"""From the amplitudes of waves to fields at the requested times and points."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nlk.experiments.record import Fields
from nlk.fourier import compute_factor, tabulate_powers
from nlk.media.homogeneous_solutions import DIRECTIONS
from nlk.progress import split_into_chunks
from nlk.solvers.frequency_domain.bromwich import BromwichLine
from nlk.solvers.frequency_domain.elements import Stencils
from nlk.solvers.frequency_domain.waves import Waves
from nlk.validation import Array

MAX_BLOCK_CELL_COUNT = 256  # cells in one matrix product
# A value at one point and frequency costs as much as this many terms of a matrix product.
MATRIX_PRODUCT_SPEEDUP = 120
BLOCK_OVERHEAD = 20  # of shifting the coefficients to a block, in cells of its product
NEGLIGIBLE_RATIO = 1e-14  # of the largest amplitude, before Bromwich inversion amplifies it


class TravellingWave(NamedTuple):
    """One of the two waves, over a slice of the requested `points`.

    Attributes:
        direction: 0 for the wave that travels right, 1 for the other.
        origins: The group in which it has `amplitudes`: one for all points, or one for each.
        amplitudes: `[origin, ω]`.
    """

    direction: int
    origins: Array
    amplitudes: Array
    points: slice


class Synthesis:
    """Adds waves to `fields[name][time, point]`, at the points of `stencils`.

    For a few times in a periodic medium it sums over frequencies at the nodes of whole cells.
    Otherwise it forms the spectrum at each point, and inverts that.

    Attributes:
        row_count: The values that it holds at each frequency.
    """

    def __init__(
        self,
        stencils: Stencils,
        is_periodic: bool,
        line: BromwichLine,
        times: Array,
        fields: Fields,
    ) -> None:
        self._stencils = stencils
        self._line = line
        self._times = times
        self._fields = fields
        product_rows = len(times) * len(stencils.nodes)
        block_count = np.ptp(stencils.groups) // MAX_BLOCK_CELL_COUNT + 1
        cell_count = np.count_nonzero(np.diff(stencils.groups)) + 1
        work = product_rows * (cell_count + BLOCK_OVERHEAD * (block_count + 1))
        self._is_by_cells = is_periodic and work < MATRIX_PRODUCT_SPEEDUP * len(stencils.groups)
        self.row_count = self._is_by_cells * (product_rows * len(fields) + MAX_BLOCK_CELL_COUNT)

    def add_waves(self, waves: Waves, travelling: list[TravellingWave], first: int) -> None:
        """Add the `travelling` waves, whose frequencies start at index `first` of the line."""
        shapes = np.stack([waves.compute_shapes(name, self._stencils) for name in self._fields], 1)
        if self._is_by_cells:
            phases = np.exp(np.outer(self._times, -1j * waves.omega))
            conjugates = np.multiply(shapes.swapaxes(1, 2)[..., None, :], phases, order="C").conj()
        by_points = []
        for wave in travelling:
            if wave.points.stop == wave.points.start:
                continue
            if self._is_by_cells and len(wave.origins) == 1:
                self._add_by_cells(waves, wave, conjugates[wave.direction])
            else:
                by_points.append(wave)
        if by_points:
            self._add_by_points(waves, by_points, shapes, first)

    def _add_by_cells(self, waves: Waves, wave: TravellingWave, conjugates: Array) -> None:
        """Add `wave` by one matrix product for each block of cells.

        The factor λⁿ of cell n = a·B + b is λ^(aB)·λᵇ, and the table of λᵇ serves every block.
        `conjugates[node, field, time, ω]` are those of the wave's shapes times exp(−iωt).
        """
        distances = DIRECTIONS[wave.direction] * (self._stencils.groups[wave.points] - wave.origins)
        cells, rows = np.unique(distances, return_inverse=True)
        # The real part of a product is the dot product of one factor with the other's conjugate.
        conjugates = conjugates.reshape(-1, len(waves.omega))
        cell_count = cells[-1] - cells[0] + 1
        block_size = min(math.isqrt(cell_count * len(conjugates)), cell_count, MAX_BLOCK_CELL_COUNT)
        table = tabulate_powers(compute_factor(1j * waves.phase), block_size + 1)
        blocks, offsets = np.divmod(cells - cells[0], block_size)
        factors = tabulate_powers(table[-1], blocks[-1] + 1)
        factors *= compute_factor(1j * cells[0] * waves.phase) * wave.amplitudes
        growth = np.exp(np.abs(waves.phase.imag))  # bounds a wave's change within a cell
        threshold = NEGLIGIBLE_RATIO * (np.abs(wave.amplitudes) / growth).max()
        is_significant = np.abs(factors) * growth > threshold
        counts = (is_significant * np.arange(1, len(waves.omega) + 1)).max(1)
        bounds = np.searchsorted(blocks, np.arange(len(factors) + 1))
        nodal = np.empty((len(cells), len(conjugates)))
        for factor, count, (start, stop) in zip(factors.conj(), counts, pairwise(bounds)):
            occupied = offsets[start:stop] if stop - start < block_size else slice(block_size)
            shifted = conjugates[:, :count] * factor[:count]
            nodal[start:stop] = table[occupied, :count].view(float) @ shifted.view(float).T
        # Each row of `nodal` is [node, field, time].
        matrix = self._stencils.make_matrix(wave.points, rows)
        values = (matrix @ nodal.reshape(matrix.shape[1], -1)).T.reshape(
            len(self._fields), len(self._times), -1
        )
        for field, value in zip(self._fields.values(), values):
            field[:, wave.points] += value

    def _add_by_points(
        self, waves: Waves, travelling: list[TravellingWave], shapes: Array, first: int
    ) -> None:
        """Add the `travelling` waves, with `shapes[direction, field, node, ω]`, point by point."""
        start = min(wave.points.start for wave in travelling)
        stop = max(wave.points.stop for wave in travelling)
        for chunk in split_into_chunks(stop - start, len(waves.omega) + len(self._times)):
            points = slice(start + chunk.start, start + chunk.stop)
            amplitudes = self._compute_amplitudes(waves, travelling, points)
            interpolation = self._stencils.make_matrix(points)
            for field, (rightward, leftward) in zip(self._fields.values(), shapes.swapaxes(0, 1)):
                spectra = (interpolation @ rightward.view(float)).view(complex) * amplitudes[0]
                spectra += (interpolation @ leftward.view(float)).view(complex) * amplitudes[1]
                field[:, points] += self._line.synthesise_signals(spectra, self._times, first)

    def _compute_amplitudes(
        self, waves: Waves, travelling: list[TravellingWave], points: slice
    ) -> Array:
        """Return the total amplitude in the group of each of `points`, `[direction, point, ω]`."""
        total = np.zeros((2, points.stop - points.start, len(waves.omega)), complex)
        for direction, origins, amplitudes, covered in travelling:
            start = max(points.start, covered.start)
            stop = min(points.stop, covered.stop)
            if start >= stop:
                continue
            rows = slice(start - covered.start, stop - covered.start) if len(origins) > 1 else [0]
            groups = self._stencils.groups[start:stop]
            factors = waves.compute_propagators(direction, origins[rows], groups)
            factors *= amplitudes[rows]
            total[direction, start - points.start : stop - points.start] += factors
        return total
