"""The error of a cell's mesh, by Richardson extrapolation, and the choice of its refinement."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import scipy

from nlk.media.bulk.bloch_solver import BlochSolver, expand_coordinates
from nlk.media.bulk.element import Physics, list_corners
from nlk.media.bulk.labels import MAX_ELEMENT_COUNTS, find_solid, is_connected
from nlk.media.bulk.mesh import CellMesh
from nlk.media.material import Material
from nlk.validation import Array

LOWEST_BAND_COUNT = 4
MESH_TOLERANCE = 0.01  # of the lowest bands' frequencies
MAX_ESTIMATE = 0.0085  # leaves a margin for the estimate's own error
MAX_REFINED_ELEMENT_COUNTS = {2: 256**2, 3: 32**3}  # by dimension; bands in about a minute
MIN_SUBSAMPLED_PIXEL_COUNTS = {2: 48**2, 3: 17**3}  # smaller images lose their shapes when halved
MAX_SUBSAMPLING_CHANGE = 0.02  # in ω; a larger one means that halving lost thin features
SUBSAMPLING_MARGIN = 1.5  # the full image has more corners than the halved one
EIGENVALUE_TOLERANCE = 3e-3  # leaves about 3e-4 in ω, far below MESH_TOLERANCE
MAX_FREQUENCY_RATIO = 3.0  # to the last band's minimum; only across a thin cell are modes higher
LONG_WAVE_PHASES = (0.3, 0.2, 0.1)  # near the zone's centre, in no direction of symmetry
# Lumping lowers frequencies by O(h²). Singular stresses at the corners of pixels raise them by
# O(h^1.09) at a void, and by less regular terms where two stiff corners touch.
LUMPING_ORDER = 2.0
CORNER_ORDER = 1.1
MIN_CORNER_ORDER = 0.3


@dataclass(eq=False)
class RefinementStudy:
    """The lowest frequencies of one cell at the corners of its zone, on several meshes."""

    labels: Array
    materials: Sequence[Material | None]
    size: Array
    physics: Physics
    _solvers: dict[int, BlochSolver] = field(default_factory=dict)
    _frequencies: dict[int, Array] = field(default_factory=dict)
    _modes: dict[int, Array] = field(default_factory=dict)

    def get_solver(self, refinement: int) -> BlochSolver:
        """Return the solver with `refinement` elements to a pixel's edge."""
        if refinement not in self._solvers:
            mesh = CellMesh(self.labels, self.materials, self.size, self.physics, refinement)
            self._solvers[refinement] = BlochSolver(mesh)
        return self._solvers[refinement]

    def release_solvers(self, kept_refinement: int) -> None:
        """Free the memory of every mesh but one."""
        self._solvers = {kept_refinement: self.get_solver(kept_refinement)}
        self._modes.clear()

    def _compute_frequencies(self, refinement: int) -> Array:
        """Return ω `[wavevector, band]`, started from the modes of the next coarser mesh."""
        if refinement not in self._frequencies:
            dimension = self.labels.ndim
            corners = np.pi * np.vstack([np.eye(dimension), np.ones(dimension)])
            phases = np.vstack([LONG_WAVE_PHASES[:dimension], corners])
            solver = self.get_solver(refinement)
            guesses = None
            if (coarse := refinement // 2) in self._modes:
                guesses = _prolong_vectors(
                    self._modes[coarse], self.get_solver(coarse).mesh, solver.mesh
                )
            model = solver.train_model(LOWEST_BAND_COUNT, EIGENVALUE_TOLERANCE, phases, guesses)
            squares, modes = model.solve_modes(phases, LOWEST_BAND_COUNT + 1)
            vectors = expand_coordinates(model, modes)
            self._modes[refinement] = vectors.reshape(len(vectors), -1).view(float)
            # A mesh with fewer unknowns than bands has not resolved the missing ones at all.
            frequencies = np.zeros((len(phases), LOWEST_BAND_COUNT + 1))
            frequencies[:, : squares.shape[1]] = np.sqrt(squares)
            self._frequencies[refinement] = frequencies[:, :LOWEST_BAND_COUNT]
        return self._frequencies[refinement]

    def _count_elements(self, refinement: int) -> int:
        return self.labels.size * refinement**self.labels.ndim

    def _extrapolate_error(self, coarse: int, fine: int, refinement: int) -> float:
        """Return the relative error at `refinement`, from the meshes `coarse` and `fine`."""
        change = _compare_frequencies(
            self._compute_frequencies(coarse), self._compute_frequencies(fine)
        )
        order = CORNER_ORDER
        if coarse // 2 in self._frequencies and change.max() > 0:
            previous = _compare_frequencies(
                self._frequencies[coarse // 2], self._frequencies[coarse]
            )
            ratio = np.abs(previous).max() / change.max()
            order = float(np.clip(np.log2(ratio), MIN_CORNER_ORDER, CORNER_ORDER))
        orders = np.where(change > 0, order, LUMPING_ORDER)
        errors = np.abs(change) * refinement**-orders / (coarse**-orders - fine**-orders)
        return float(errors.max())

    @cached_property
    def _subsampled_error(self) -> float:
        """The error of a large image with no refinement, from every second pixel; or infinity."""
        labels = self.labels[(slice(None, None, 2),) * self.labels.ndim]
        is_solid = find_solid(labels, self.materials)
        is_large = self.labels.size >= MIN_SUBSAMPLED_PIXEL_COUNTS[labels.ndim]
        if not (is_large and is_solid.any() and is_connected(is_solid)):
            return math.inf
        study = RefinementStudy(labels, self.materials, self.size, self.physics)
        change = _compare_frequencies(study._compute_frequencies(1), self._compute_frequencies(1))
        error = float(np.abs(change).max())
        if MAX_ESTIMATE < error <= MAX_SUBSAMPLING_CHANGE:
            # That is mostly the change of outline. The halved image, refined, has this mesh's size.
            return SUBSAMPLING_MARGIN * study.estimate_error(2)
        return error

    def estimate_error(self, refinement: int) -> float:
        """Return the relative error of the lowest bands at `refinement`."""
        if refinement > 1:
            return self._extrapolate_error(refinement // 2, refinement, refinement)
        can_refine = self._count_elements(2) <= MAX_ELEMENT_COUNTS[self.labels.ndim]
        if self._subsampled_error <= MAX_ESTIMATE or not can_refine:
            return self._subsampled_error
        return self._extrapolate_error(1, 2, 1)

    def select_refinement(self) -> tuple[int, float]:
        """Return the least refinement within `MESH_TOLERANCE`, or the finest one, and its error."""
        refinement = 1
        error = self.estimate_error(1)
        while error > MAX_ESTIMATE:
            fine = 2 ** refinement.bit_length()  # the next power of two
            limits = MAX_ELEMENT_COUNTS if fine == 2 else MAX_REFINED_ELEMENT_COUNTS
            limit = limits[self.labels.ndim]
            if self._count_elements(refinement + 1) > limit:
                break
            refinement += 1
            fine = fine if self._count_elements(fine) <= limit else fine // 2
            error = self._extrapolate_error(fine // 2, fine, refinement)
        return refinement, error


def _compare_frequencies(coarse: Array, fine: Array) -> Array:
    """Return the relative excess of the `coarse` frequencies; −1 for a band that a mesh lacks."""
    change = np.divide(coarse, fine, out=np.zeros_like(fine), where=fine > 0) - 1
    return change * (fine <= MAX_FREQUENCY_RATIO * fine[:, -1].min())


def _prolong_vectors(vectors: Array, coarse: CellMesh, fine: CellMesh) -> Array:
    """Return `vectors[dof, column]` of the mesh `coarse`, interpolated on the mesh `fine`."""
    corners = list_corners(fine.dimension)
    first_dofs = fine.element_dofs[..., 0]
    elements, element_corners = np.divmod(np.unique(first_dofs, return_index=True)[1], len(corners))
    positions = fine.element_positions[elements]
    parents = positions * coarse.refinement // fine.refinement
    coordinates = (positions + corners[element_corners]) * coarse.refinement / fine.refinement
    weights = (1 - np.abs((coordinates - parents)[:, None] - corners)).prod(axis=2)
    nodes = coarse.element_dofs[coarse.element_indices[*parents.T], :, 0] // fine.component_count
    rows = np.arange(len(nodes)).repeat(len(corners))
    shape = (len(nodes), len(coarse.node_positions))
    interpolation = scipy.sparse.csr_array((weights.ravel(), (rows, nodes.ravel())), shape)
    displacements = (vectors / coarse.root_masses[:, None]).reshape(shape[1], -1)
    return fine.root_masses[:, None] * (interpolation @ displacements).reshape(fine.dof_count, -1)
