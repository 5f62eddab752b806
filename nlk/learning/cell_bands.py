"""Samples of a unit cell's acoustic bands, in the form in which a tensor kernel is fitted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nlk.media.bulk.bloch_solver import SNAPSHOT_COUNTS
from nlk.media.bulk.zone import sample_directions, sample_zone
from nlk.media.unit_cell import UnitCell
from nlk.validation import Array

# Ratios to the kernel's tolerance: for the cell's residuals, which overestimate the error of its
# ω² about tenfold, and for the error that compression adds.
RESIDUAL_TOLERANCE_RATIO = 1 / 3
COMPRESSION_TOLERANCE_RATIO = 0.1
SNAPSHOT_BAND_RATIO = 1.25  # of max_omega; modes up to it keep their full accuracy
OUT_OF_BAND_TOLERANCE_RATIO = 100  # higher modes only guide the fit
SNAPSHOT_DIRECTION_COUNT = 16
SNAPSHOT_RADII = (0.5, 1.0, 1.4)  # of the long-wave estimate of the wavenumber at max_omega
SECANT_ITERATION_COUNT = 4  # that locate max_omega along a ray
MIN_SECANT_SLOPE = 0.2  # of ln ω against ln k; it bounds the step where a band is flat
POLARISATION_CUTOFF_ORDER = 8  # how sharply a mode's weight falls towards the band edge
MIN_POLARISATION_WEIGHT = 1e-6  # keeps the polar decomposition unique


@dataclass(frozen=True, eq=False)
class BandSamples:
    """The lowest modes, one for each component, at `wavevectors[wavevector, axis]`.

    Attributes:
        frequencies: ω, `[wavevector, band]`.
        group_velocities: `[wavevector, band, axis]`.
        polarisations: The unitary matrices `[wavevector, component, band]` nearest to the modes'
            mass-weighted means (Löwdin orthogonalisation).
    """

    wavevectors: Array
    frequencies: Array
    group_velocities: Array
    polarisations: Array


class AcousticBands:
    """The bands of `cell`, to a fraction of `tolerance` up to `max_omega` and roughly above."""

    def __init__(self, cell: UnitCell, max_omega: float, tolerance: float) -> None:
        self.cell = cell
        self.max_omega = max_omega
        self.model = cell.train_model(tolerance=RESIDUAL_TOLERANCE_RATIO * tolerance)
        directions = self._sample_directions(SNAPSHOT_DIRECTION_COUNT, shift=0.5)
        rays = np.multiply.outer(SNAPSHOT_RADII, self._estimate_limits(directions))
        wavevectors = (rays[..., None] * directions[:, None]).reshape(-1, cell.dimension)
        zone = sample_zone(cell.dimension, SNAPSHOT_COUNTS[cell.dimension])
        phases = np.vstack([self._clip_to_zone(wavevectors), zone])
        squares, modes = self.model.solve_modes(phases, cell.component_count)
        squares[squares > (SNAPSHOT_BAND_RATIO * max_omega) ** 2] *= OUT_OF_BAND_TOLERANCE_RATIO
        self.model = cell.bloch_solver.compress_model(
            self.model,
            squares.ravel(),
            np.concatenate(modes.mT),
            COMPRESSION_TOLERANCE_RATIO * tolerance,
        )

    def _clip_to_zone(self, wavevectors: Array) -> Array:
        """Return the phases of `wavevectors`, with those beyond the zone on its boundary."""
        return (wavevectors * self.cell.size).clip(-np.pi, np.pi)

    def _sample_directions(self, count: int, shift: float) -> Array:
        """Return unit vectors that are spread evenly over the slowest wave's slowness surface."""
        directions = sample_directions(self.cell.dimension, count, shift) * self._axis_limits
        return directions / np.linalg.norm(directions, axis=1, keepdims=True)

    @cached_property
    def _axis_limits(self) -> Array:
        """The long-wave estimate of the greatest wavenumber along each axis."""
        return self._estimate_limits(np.eye(self.cell.dimension))[:, 0]

    def _estimate_limits(self, directions: Array) -> Array:
        """Return the wavenumbers `[direction, band]` at `max_omega` in the homogenised medium."""
        stiffness = self.cell.effective_stiffness / self.cell.density
        christoffel = np.einsum("iajb,na,nb->nij", stiffness, directions, directions)
        return self.max_omega / np.sqrt(np.linalg.eigvalsh(christoffel))

    def compute_frequencies(self, wavevectors: Array) -> Array:
        """Return ω as `[wavevector, band]`."""
        phases = self._clip_to_zone(wavevectors)
        return np.sqrt(self.model.solve_modes(phases, self.cell.component_count)[0])

    def sample_modes(self, wavevectors: Array) -> BandSamples:
        """Return the modes at `wavevectors[wavevector, axis]`, none of which is zero."""
        phases = self._clip_to_zone(wavevectors)
        squares, modes = self.model.solve_modes(phases, self.cell.component_count)
        frequencies = np.sqrt(squares)
        gradients = self.model.differentiate_eigenvalues(phases, modes) * self.cell.size
        # From the band edge on a mode may be a resonance, whose mean is unrelated to the branch.
        ratios = (frequencies / self.cell.band_edge).clip(max=1)
        weights = (1 - ratios**POLARISATION_CUTOFF_ORDER) ** 2 + MIN_POLARISATION_WEIGHT
        left, _, right = np.linalg.svd(modes[:, : self.cell.component_count] * weights[:, None])
        velocities = gradients / (2 * frequencies[..., None])
        return BandSamples(wavevectors, frequencies, velocities, left @ right)

    def sample_rays(self, direction_count: int, shift: float, radii: Array) -> Array:
        """Return wavevectors `[n, axis]` on rays from k = 0 to where each band reaches `max_omega`.

        Args:
            direction_count: The number of rays for each band.
            shift: As for `sample_directions`.
            radii: The fractions of each ray at which it is sampled.
        """
        band_count = self.cell.component_count
        directions = self._sample_directions(direction_count * band_count, shift)
        rays = np.arange(len(directions)), np.arange(len(directions)) % band_count
        boundaries = np.pi / np.abs(directions * self.cell.size).max(axis=1)
        limits = np.minimum(self._estimate_limits(directions)[rays], boundaries)
        previous = None
        for _ in range(SECANT_ITERATION_COUNT):
            frequencies = self.compute_frequencies(limits[:, None] * directions)[rays]
            current = np.log([limits, frequencies / self.max_omega])
            slopes = np.ones(len(limits))
            if previous is not None:
                run, rise = current - previous
                np.divide(rise, run, out=slopes, where=run != 0)
            previous = current
            steps = current[1] / slopes.clip(MIN_SECANT_SLOPE)
            limits = np.minimum(limits * np.exp(-steps), boundaries)
        return np.multiply.outer(radii, limits[:, None] * directions).reshape(-1, len(directions.T))
