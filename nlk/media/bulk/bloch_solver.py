"""Bloch modes by a reduced basis that one block Davidson iteration grows for all wavevectors.

A mode is exp(ik·x) times a periodic part, and the periodic parts of the lowest bands span a small
space. The stiffness at k = 0 preconditions their residuals at every k, so it is factorised once.
"""

import itertools
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
import scipy

from nlk.media.bulk.mesh import CellMesh
from nlk.media.bulk.multigrid import build_preconditioner
from nlk.media.bulk.reduced_model import ReducedModel
from nlk.media.bulk.zone import sample_cell_zone
from nlk.progress import track_progress
from nlk.validation import Array, ToleranceError, check_allocation_size

BATCH_SIZE = 6  # wavevectors in one iteration
PASSING_BATCH_COUNT = 2  # consecutive batches of new wavevectors that must meet the tolerance
GUARD_BAND_WEIGHT = 0.1  # one more band is converged loosely, so that no crossing band is missed
MIN_RESIDUAL_FRACTION = 0.02  # of the dominant direction's energy; weaker ones wait an iteration
MIN_RESIDUAL_ENERGY = 0.3  # in units of the tolerance; weaker directions are never appended
MAX_BASIS_SIZE = 2500  # beyond it one wavevector takes seconds
# A unit vector with a smaller new part lies in the basis already. The second Gram–Schmidt pass
# removes the rounding errors of the first, and the vectors that were nothing else.
DEPENDENCE_CUTOFFS = (1e-7, 0.5)
CORRECTOR_TOLERANCE = 1e-7  # of the residual; the error of the effective stiffness is its square
MAX_CORRECTOR_ITERATIONS = 1000
SNAPSHOT_COUNTS = {2: 36, 3: 60}  # by dimension: wavevectors from which a basis is compressed
CHECK_COUNT = 16  # further wavevectors that check it, and join those if it fails
MAX_SNAPSHOT_COUNT = 400  # by then only rounding errors can fail the check
MIN_SNAPSHOT_INDEX = 1000  # in the Halton sequence, past the samples that trained the basis


class BlochSolver:
    """Builds reduced models of `mesh`."""

    def __init__(self, mesh: CellMesh) -> None:
        self.mesh = mesh
        self.precondition = build_preconditioner(mesh)

    @cached_property
    def _affine_forces(self) -> Array:
        """The forces of each uniform displacement gradient, `[dof, component · axis]`."""
        mesh = self.mesh
        translations = mesh.translations * np.linalg.norm(mesh.root_masses)
        translations /= np.sqrt(mesh.component_count)
        forces = [matrix @ translations for matrix in mesh.stiffness_by_node_offset]
        distances = mesh.neighbour_offsets * mesh.size / mesh.shape
        return np.tensordot(forces, distances, (0, 0)).reshape(mesh.dof_count, -1)

    @cached_property
    def _correctors(self) -> Array:
        """The solutions of homogenisation's cell problems, by conjugate gradients."""
        stiffness = self.mesh.periodic_stiffness
        solution = np.zeros_like(self._affine_forces)
        residual = -self._affine_forces
        direction = self.precondition(residual)
        energy = np.vdot(residual, direction)
        threshold = (
            CORRECTOR_TOLERANCE**2 * np.linalg.norm(self._mean_moduli) * self.mesh.size.prod()
        )
        for _ in range(MAX_CORRECTOR_ITERATIONS):
            if energy <= threshold:
                return solution
            forces = stiffness @ direction
            step = energy / np.vdot(direction, forces)
            solution += step * direction
            residual = residual - step * forces
            preconditioned = self.precondition(residual)
            previous_energy = energy
            energy = np.vdot(residual, preconditioned)
            direction = preconditioned + energy / previous_energy * direction
        raise ToleranceError(
            f"the cell problems did not converge in {MAX_CORRECTOR_ITERATIONS} iterations; "
            "reduce the contrast between the materials, or give a very soft one as a void"
        )

    @cached_property
    def _mean_moduli(self) -> Array:
        """The Voigt average of the moduli."""
        fractions = np.bincount(self.mesh.element_labels) / self.mesh.shape.prod()
        return np.tensordot(fractions, self.mesh.moduli, 1)

    def compute_effective_stiffness(self) -> Array:
        """Return the homogenised moduli, `[component, axis, component, axis]`."""
        forces = 2 * self._affine_forces + self.mesh.periodic_stiffness @ self._correctors
        relaxation = self._correctors.T @ forces / self.mesh.size.prod()
        return self._mean_moduli + (relaxation + relaxation.T).reshape(self._mean_moduli.shape) / 2

    @cached_property
    def long_wave_model(self) -> ReducedModel:
        """The model on the translations and correctors, which is exact as k → 0."""
        mesh = self.mesh
        offsets = mesh.neighbour_offsets / mesh.shape
        model = ReducedModel.make_empty(mesh.dof_count, offsets, mesh.component_count)
        model = model.extend_basis(mesh.translations, mesh.stiffness_by_node_offset)
        return self.extend_basis(model, self._correctors)

    def extend_basis(self, model: ReducedModel, vectors: Array) -> ReducedModel:
        """Return `model` extended by the part of `vectors[dof, column]` that it does not span."""
        norms = np.linalg.norm(vectors, axis=0)
        vectors = vectors[:, norms > 0] / norms[norms > 0]
        for cutoff in DEPENDENCE_CUTOFFS:
            vectors = vectors - model.vectors @ (model.vectors.T @ vectors)
            squares, directions = np.linalg.eigh(vectors.T @ vectors)
            is_new = squares > cutoff**2
            vectors = vectors @ (directions[:, is_new] / np.sqrt(squares[is_new]))
        size = model.size + vectors.shape[1]
        remedy = "ask for fewer bands, or downsample the image"
        if size > MAX_BASIS_SIZE:
            raise ToleranceError(f"the modes need over {MAX_BASIS_SIZE} basis vectors; {remedy}")
        check_allocation_size(size * self.mesh.dof_count, "the basis of the modes", remedy)
        return model.extend_basis(vectors, self.mesh.stiffness_by_node_offset)

    def enrich_model(
        self,
        model: ReducedModel,
        compute_residuals: Callable[[ReducedModel, int], Array],
        batch_count: int = PASSING_BATCH_COUNT,
    ) -> ReducedModel:
        """Append preconditioned residuals to `model` until their energy is at most one.

        Args:
            model: The first model.
            compute_residuals: Maps a model and the iteration's index to complex residuals
                `[dof, ...]`, scaled so that an energy of one is the tolerance.
            batch_count: The number of consecutive iterations that must meet it.
        """
        passing_count = 0
        iterations: Iterable[int] = track_progress(itertools.count(), "Reduced basis")
        for iteration in iterations:
            residuals = compute_residuals(model, iteration).reshape(self.mesh.dof_count, -1)
            residuals = residuals.view(float)
            corrections = self.precondition(residuals)
            gram = residuals.T @ corrections
            previous_size = model.size
            if gram.diagonal().reshape(-1, 2).sum(axis=1).max(initial=0) > 1:
                energies, directions = np.linalg.eigh(gram)
                threshold = max(MIN_RESIDUAL_FRACTION * energies[-1], MIN_RESIDUAL_ENERGY)
                model = self.extend_basis(model, corrections @ directions[:, energies > threshold])
            passing_count = passing_count + 1 if model.size == previous_size else 0
            if passing_count == batch_count:
                break
        return model

    def train_model(
        self,
        band_count: int,
        tolerance: float,
        phases: Array | None = None,
        guesses: Array | None = None,
    ) -> ReducedModel:
        """Return a model whose lowest `band_count` ω² have the relative error `tolerance`.

        Args:
            band_count: The number of bands.
            tolerance: A bound on the energy of their residuals, relative to ω².
            phases: Where it must hold, `[wavevector, axis]`; by default over the whole zone.
            guesses: Real vectors `[dof, column]` that start the basis.
        """
        weights = np.append(np.ones(band_count), GUARD_BAND_WEIGHT)

        def compute_batch_residuals(model: ReducedModel, iteration: int) -> Array:
            batch = sample_cell_zone(self.mesh.size, BATCH_SIZE, BATCH_SIZE * iteration)
            batch = batch if phases is None else phases
            squares, modes = model.solve_modes(batch, band_count + 1)
            scales = weights[: squares.shape[1]] / np.sqrt(tolerance * squares)
            vectors = expand_coordinates(model, modes * scales[:, None])
            return self.mesh.apply_bloch_stiffness(vectors, batch) - squares * vectors

        # Noise, smoothed by inverse iteration, holds modes of every symmetry.
        noise = np.random.default_rng(0).standard_normal((self.mesh.dof_count, band_count + 1))
        model = self.extend_basis(self.long_wave_model, self.precondition(self.precondition(noise)))
        model = model if guesses is None else self.extend_basis(model, guesses)
        batch_count = PASSING_BATCH_COUNT if phases is None else 1
        return self.enrich_model(model, compute_batch_residuals, batch_count)

    def compress_bands(
        self, model: ReducedModel, band_count: int, tolerance: float
    ) -> ReducedModel:
        """Return a smaller model that keeps `band_count` bands to `tolerance` at new samples."""
        count = SNAPSHOT_COUNTS[self.mesh.dimension]
        phases = sample_cell_zone(self.mesh.size, count, MIN_SNAPSHOT_INDEX)
        squares, modes = model.solve_modes(phases, band_count)
        while True:
            compressed = self.compress_model(
                model, squares.ravel(), np.concatenate(modes.mT), tolerance
            )
            phases = sample_cell_zone(self.mesh.size, CHECK_COUNT, MIN_SNAPSHOT_INDEX + len(modes))
            new_squares, new_modes = model.solve_modes(phases, band_count)
            errors = compressed.solve_modes(phases, band_count)[0] / new_squares - 1
            if errors.max() <= tolerance or len(modes) >= MAX_SNAPSHOT_COUNT:
                return compressed
            squares = np.vstack([squares, new_squares])
            modes = np.vstack([modes, new_modes])

    def compress_model(
        self, model: ReducedModel, squares: Array, modes: Array, tolerance: float
    ) -> ReducedModel:
        """Return the proper orthogonal decomposition of `modes` in the energy norm.

        Args:
            model: The basis of `modes`; its long-wave vectors are kept.
            squares: ω², `[mode]`.
            modes: `[mode, vector]`.
            tolerance: The relative error in ω² that truncation may add.
        """
        kept_count = self.long_wave_model.size
        if model.size == kept_count:
            return model
        snapshots = modes[:, kept_count:] / np.sqrt(tolerance * squares)[:, None]
        snapshots = np.vstack([snapshots.real, snapshots.imag])
        factor = scipy.linalg.cholesky(model.periodic_matrix[kept_count:, kept_count:])
        left, singular_values, _ = np.linalg.svd(snapshots @ factor.T, full_matrices=False)
        coordinates = np.linalg.qr(snapshots.T @ left[:, singular_values > 1]).Q
        return model.restrict_basis(scipy.linalg.block_diag(np.eye(kept_count), coordinates))


def expand_coordinates(model: ReducedModel, coordinates: Array) -> Array:
    """Return `[dof, wavevector, band]` from complex `coordinates[wavevector, vector, band]`."""
    columns = np.ascontiguousarray(coordinates.swapaxes(0, 1)).reshape(model.size, -1)
    return (model.vectors @ columns.view(float)).view(complex).reshape(-1, *coordinates.shape[::2])
