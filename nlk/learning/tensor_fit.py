"""The fit of a tensor kernel to a cell's bands: reweighted least squares with cutting planes."""

import itertools
from dataclasses import dataclass

import numpy as np

from nlk.learning.cell_bands import AcousticBands, BandSamples
from nlk.learning.cell_symmetry import find_point_group, symmetrise_kernel
from nlk.learning.least_squares import solve_constrained_least_squares
from nlk.learning.tensor_symbol import TensorSymbol
from nlk.media.bulk.zone import list_zone_grid, sample_zone
from nlk.media.tensor_kernel import TensorKernel
from nlk.validation import Array

# By dimension: rays for each band, samples that guide the fit outside the band, and samples along
# each axis of the grid on which stability is enforced.
RAY_COUNTS = {2: 48, 3: 80}
GUIDE_COUNTS = {2: 500, 3: 600}
GRID_COUNTS = {2: 64, 3: 16}
TRAINING_RADII = np.array([0.05, 0.25, 0.48, 0.68, 0.84, 0.95, 1.01])
VALIDATION_RADII = np.array([0.02, 0.15, 0.4, 0.6, 0.77, 0.9, 1.0])
TRAINING_BAND_RATIO = 1.02  # of max_omega; the fit is least accurate at the end of its data
VALIDATION_BAND_RATIO = 1.001  # the rays end within this of max_omega

# Weights, beside 1 for the group velocity over the phase speed.
FREQUENCY_WEIGHT = 5.0  # of the relative ω², since errors of phase grow with distance
POLARISATION_WEIGHT = 0.1  # of the off-diagonal entries of U†·D·U
CLOSE_GAP = 0.1  # between branches this close, those entries weigh as much as ω² itself
GUIDE_WEIGHT_RATIO = 1.0  # to the tolerance, of the relative D outside the band
COARSE_GUIDE_WEIGHT_RATIO = 5.0  # flat resonant bands lie so near the bounds that they need more

TOLERANCE_MARGIN = 0.8  # of the tolerance; the error between samples can be larger than at them
PASS_COUNT = 4
CUT_ROUND_COUNT = 25
CUTS_PER_ROUND = 60
MIN_SQUARE_RATIO = 0.85  # of the cell's ω², which the kernel's must exceed everywhere ...
MIN_OUT_OF_BAND_SQUARE = 1.25  # ... unless it exceeds this multiple of max_omega²
CUT_SLACK = 0.97  # a bound counts as met at this fraction, so that the cuts end
# Where branches are closer than this many tolerances, their order and polarisations are
# undefined to that tolerance, and the mean of their group velocities is compared.
DEGENERACY_RATIO = 0.3


@dataclass(frozen=True, eq=False)
class TensorFit:
    """A stable `kernel` with no false branch, and its greatest `error` on the validation set."""

    kernel: TensorKernel
    error: float


class TensorFitProblem:
    """The data to which kernels of `spacing[axis]` are fitted, in units of `bands.max_omega`."""

    def __init__(self, bands: AcousticBands, spacing: Array, tolerance: float) -> None:
        self.bands = bands
        self.spacing = spacing
        self.tolerance = tolerance
        self.point_group = find_point_group(bands.cell, spacing)
        dimension = len(spacing)
        self.grid = list_zone_grid([GRID_COUNTS[dimension]] * dimension)[1:]
        squares = (bands.compute_frequencies(self.grid / spacing) / bands.max_omega) ** 2
        self.grid_bounds = np.minimum(MIN_SQUARE_RATIO * squares, MIN_OUT_OF_BAND_SQUARE)
        self.guides = bands.sample_modes(sample_zone(dimension, GUIDE_COUNTS[dimension]) / spacing)
        # These samples cover regions of low frequency apart from k = 0, which the rays omit.
        rays = bands.sample_rays(RAY_COUNTS[dimension], 0.3, TRAINING_RADII)
        is_in_band = self.guides.frequencies[:, 0] <= bands.max_omega
        self.training = bands.sample_modes(np.vstack([rays, self.guides.wavevectors[is_in_band]]))
        rays = bands.sample_rays(RAY_COUNTS[dimension], 0.8, VALIDATION_RADII)
        self.validation = bands.sample_modes(
            np.vstack([rays, self.grid[squares[:, 0] <= 1] / spacing])
        )

    def measure_errors(self, kernel: TensorKernel, samples: BandSamples) -> Array:
        """Return the error of group velocity over phase speed, `[wavevector, band]`."""
        frequencies = samples.frequencies
        difference = kernel.evaluate_group_velocity(samples.wavevectors) - samples.group_velocities
        clusters = _measure_gaps(frequencies) < DEGENERACY_RATIO * self.tolerance
        difference = clusters @ difference / clusters.sum(axis=2, keepdims=True)
        wavenumbers = np.linalg.norm(samples.wavevectors, axis=1, keepdims=True)
        return np.linalg.norm(difference, axis=2) * wavenumbers / frequencies

    def _select_modes(self, samples: BandSamples, ratio: float) -> tuple[Array, ...]:
        """Return the indices of wavevector and band of the modes below `ratio`·max_omega."""
        return np.nonzero(samples.frequencies <= ratio * self.bands.max_omega)

    def _build_matrix_rows(
        self, symbol: TensorSymbol, samples: BandSamples, weights: Array
    ) -> Array:
        """Return `[row, parameter + 1]` for U†·D·U = Ω², with `weights[wavevector, band, band]`."""
        squares = (samples.frequencies / self.bands.max_omega) ** 2
        blocks = []
        for first, second in itertools.product(range(symbol.component_count), repeat=2):
            used = weights[:, first, second] > 0
            vectors = samples.polarisations[used]
            factor = 1j if first > second else 1  # the lower triangle gives the imaginary parts
            phases = samples.wavevectors[used] * self.spacing
            rows = symbol.build_rows(phases, factor * vectors[..., first], vectors[..., second])
            values = squares[used, first] * (first == second)
            scales = weights[used, first, second] / squares[used][:, [first, second]].max(axis=1)
            blocks.append(np.column_stack([rows, values]) * scales[:, None])
        return np.vstack(blocks)

    def _build_constant_rows(self, symbol: TensorSymbol) -> Array:
        """Return the triangular factor of the rows that every pass shares."""
        shape = (len(self.guides.wavevectors), *(symbol.component_count,) * 2)
        is_coarse = (self.spacing > self.bands.cell.size).all()
        ratio = COARSE_GUIDE_WEIGHT_RATIO if is_coarse else GUIDE_WEIGHT_RATIO
        guide_weights = np.full(shape, ratio * self.tolerance)
        is_in_band = self.training.frequencies <= TRAINING_BAND_RATIO * self.bands.max_omega
        is_coupled = is_in_band[:, None] | is_in_band[..., None]
        is_coupled &= ~np.eye(symbol.component_count, dtype=bool)
        gaps = _measure_gaps(self.training.frequencies)
        gaps[~(is_in_band[:, None] & is_in_band[..., None])] = np.inf
        weights = np.maximum(POLARISATION_WEIGHT, FREQUENCY_WEIGHT / (1 + (gaps / CLOSE_GAP) ** 2))
        rows = [
            self._build_matrix_rows(symbol, self.guides, guide_weights),
            self._build_matrix_rows(symbol, self.training, weights * is_coupled),
        ]
        return np.asarray(np.linalg.qr(np.vstack(rows), mode="r"))

    def _build_mode_rows(self, symbol: TensorSymbol, vectors: Array, weights: Array) -> Array:
        """Return `[row, parameter + 1]` for ω² and its gradient, to first order about `vectors`."""
        indices, bands = self._select_modes(self.training, TRAINING_BAND_RATIO)
        wavevectors = self.training.wavevectors[indices]
        frequencies = self.training.frequencies[indices, bands]
        squares = (frequencies / self.bands.max_omega) ** 2
        arguments = wavevectors * self.spacing, *(vectors[indices, :, bands],) * 2
        rows = FREQUENCY_WEIGHT * symbol.build_rows(*arguments) / squares[:, None]
        blocks = [np.column_stack([rows, np.full(len(rows), FREQUENCY_WEIGHT)])]
        wavenumbers = np.linalg.norm(wavevectors, axis=1)
        for axis, length in enumerate(self.spacing):
            rows = symbol.build_rows(*arguments, axis) * (length / (2 * squares))[:, None]
            values = self.training.group_velocities[indices, bands, axis] / frequencies
            blocks.append(np.column_stack([rows, values]) * wavenumbers[:, None])
        return np.concatenate(np.array(blocks) * weights[indices, bands, None])

    def _solve_with_cuts(
        self, symbol: TensorSymbol, rows: Array, cuts: Array
    ) -> tuple[Array | None, Array]:
        """Return the parameters that meet `grid_bounds`, or `None`, and the cuts so far."""
        triangle = np.asarray(np.linalg.qr(rows, mode="r"))
        for _ in range(CUT_ROUND_COUNT):
            parameters = solve_constrained_least_squares(
                triangle[:, :-1], triangle[:, -1], cuts, np.ones(len(cuts))
            )[0]
            squares, vectors = np.linalg.eigh(symbol.evaluate_matrices(parameters, self.grid))
            ratios = squares / self.grid_bounds
            indices, bands = np.nonzero(ratios < CUT_SLACK)
            if not len(indices):
                return parameters, cuts
            # Every violation would give many near copies of one cut, so take an even sample.
            order = np.argsort(ratios[indices, bands])[:: len(indices) // CUTS_PER_ROUND + 1]
            indices = indices[order]
            bands = bands[order]
            new_cuts = symbol.build_rows(self.grid[indices], *(vectors[indices, :, bands],) * 2)
            cuts = np.vstack([cuts, new_cuts / self.grid_bounds[indices, bands, None]])
        return None, cuts

    def fit_kernel(self, offsets: Array, max_useful_error: float = np.inf) -> TensorFit | None:
        """Return the best kernel on `offsets[pair, axis]`, or `None` if none is stable.

        Each pass linearises about the last one's eigenvectors, and weights the modes by their
        errors (Lawson's algorithm). The passes stop at the tolerance, or after the second if
        the error exceeds `max_useful_error`.
        """
        cell = self.bands.cell
        symbol = TensorSymbol(offsets, cell.component_count)
        constant_rows = self._build_constant_rows(symbol)
        vectors = self.training.polarisations
        weights = np.ones(self.training.frequencies.shape)
        cuts = np.empty((0, symbol.parameter_count))
        fits = []
        for _ in range(PASS_COUNT):
            rows = np.vstack([constant_rows, self._build_mode_rows(symbol, vectors, weights)])
            parameters, cuts = self._solve_with_cuts(symbol, rows, cuts)
            if parameters is None:
                break
            scaled = parameters * self.bands.max_omega**2
            kernel = symbol.build_kernel(scaled, self.spacing, cell.density)
            kernel = symmetrise_kernel(kernel, self.point_group)
            errors = [
                self.measure_errors(kernel, each) for each in (self.training, self.validation)
            ]
            error = max(
                values[self._select_modes(samples, VALIDATION_BAND_RATIO)].max()
                for values, samples in zip(errors, (self.training, self.validation))
            )
            fits.append(TensorFit(kernel, float(error)))
            is_futile = len(fits) > 1 and error > max_useful_error
            if is_futile or error <= TOLERANCE_MARGIN * self.tolerance:
                break
            matrices = kernel.compute_dynamical_matrices(self.training.wavevectors)
            vectors = np.linalg.eigh(matrices).eigenvectors
            modes = self._select_modes(self.training, TRAINING_BAND_RATIO)
            weights *= np.sqrt(1 + errors[0] / errors[0][modes].mean())
            weights /= np.sqrt(2)
        return min(fits, key=lambda fit: fit.error, default=None)


def _measure_gaps(frequencies: Array) -> Array:
    """Return the relative differences `[wavevector, band, band]` of `frequencies`."""
    return np.abs(np.log(frequencies[:, :, None] / frequencies[:, None]))
