"""The periodic finite-element mesh of a unit cell, with lumped mass.

Vectors hold mass-weighted displacements √m·u, ordered `[node, component]`, so that stiffness
matrices are M^(−1/2)·K·M^(−1/2) and their eigenvalues are ω². A wavevector k is given by its
`phases`, k times the cell's size along each axis.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from nlk.media.bulk.element import Physics, build_element, compute_moduli, list_corners
from nlk.media.bulk.labels import find_solid, label_components
from nlk.media.material import Material
from nlk.validation import Array

type SparseMatrix = scipy.sparse.csr_array


@dataclass(frozen=True, eq=False)
class Coupling:
    """The stiffness `matrix` from the `columns` of the cell at `shift` to this cell's `rows`."""

    shift: Array
    rows: Array
    columns: Array
    matrix: SparseMatrix


class CellMesh:
    """One element for each solid pixel of `labels`, after `refinement` subdivisions of its edges.

    Attributes:
        shape: The number of elements along each axis, voids included.
        element_indices: An array of `shape`, with the index of each solid element and −1 elsewhere.
        element_positions: The integer position of each solid element, `[element, axis]`.
        element_labels: The material of each, `[element]`.
        element_dofs: `[element, corner, component]`.
        corner_shifts: 1 where a corner belongs to the next cell, `[element, corner, axis]`.
        node_positions: In fractions of the cell, `[node, axis]`.
        root_masses: √m, `[dof]`.
    """

    def __init__(
        self,
        labels: Array,
        materials: Sequence[Material | None],
        size: Array,
        physics: Physics,
        refinement: int,
    ) -> None:
        self.dimension = labels.ndim
        self.component_count = 1 if physics == "antiplane" else labels.ndim
        self.size = size
        self.refinement = refinement
        labels = np.kron(labels, np.ones((refinement,) * labels.ndim, int))
        self.shape = np.array(labels.shape)
        is_solid = find_solid(labels, materials)
        self.element_positions = np.argwhere(is_solid)
        self.element_indices = np.full(labels.shape, -1)
        self.element_indices[is_solid] = np.arange(is_solid.sum())
        used_labels, self.element_labels = np.unique(labels[is_solid], return_inverse=True)
        solids: list = [materials[label] for label in used_labels]
        self.densities = np.array([solid.density for solid in solids])
        self.moduli = np.array([compute_moduli(solid, physics, labels.ndim) for solid in solids])
        self.elements = [build_element(moduli, size / self.shape) for moduli in self.moduli]
        self.element_volume = float(np.prod(size / self.shape))

        nodes = self._number_nodes()
        corner_positions = self.element_positions[:, None] + list_corners(self.dimension)
        self.corner_shifts, wrapped_positions = np.divmod(corner_positions, self.shape)
        self.node_positions = np.empty((nodes.max() + 1, self.dimension))
        self.node_positions[nodes] = wrapped_positions / self.shape
        components = np.arange(self.component_count, dtype=nodes.dtype)
        self.element_dofs = self.component_count * nodes[..., None] + components
        self.dof_count = self.component_count * len(self.node_positions)
        densities = np.repeat(self.densities[self.element_labels], self.component_count)
        self.root_masses = np.sqrt(self.build_lumping_matrix(nodes >= 0) @ densities)

    def _number_nodes(self) -> Array:
        """Return `[element, corner]`. Elements that touch only at a corner do not share it."""
        corners = list_corners(self.dimension)
        vertices = np.arange(len(self.element_labels) * len(corners)).reshape(-1, len(corners))
        links = []
        for axis, is_high in enumerate(corners.T == 1):
            neighbours = np.roll(self.element_indices, -1, axis)[self.element_indices >= 0]
            high_face = vertices[neighbours >= 0][:, is_high]
            low_face = vertices[neighbours[neighbours >= 0]][:, ~is_high]
            links.append([high_face.ravel(), low_face.ravel()])
        return label_components(np.hstack(links), vertices.size).reshape(vertices.shape)

    def build_lumping_matrix(self, is_included: Array) -> SparseMatrix:
        """Return the map from densities `[element · component]` to their integrals at the nodes.

        Only the corners `is_included[element, corner]` take their share.
        """
        elements, corners = np.nonzero(is_included)
        rows = self.element_dofs[elements, corners].ravel()
        columns = (self.component_count * elements[:, None] + range(self.component_count)).ravel()
        volumes = np.full(len(rows), self.element_volume / 2**self.dimension)
        shape = (self.dof_count, self.component_count * len(is_included))
        return scipy.sparse.csr_array((volumes, (rows, columns)), shape)

    @cached_property
    def translations(self) -> Array:
        """The orthonormal rigid translations, `[dof, component]`."""
        identities = np.tile(np.eye(self.component_count), (len(self.node_positions), 1))
        vectors = self.root_masses[:, None] * identities
        return vectors / np.linalg.norm(vectors, axis=0)

    @cached_property
    def neighbour_offsets(self) -> Array:
        """The 3^d integer offsets `[offset, axis]`; reversing their order negates them."""
        return np.array(list(np.ndindex((3,) * self.dimension))) - 1

    def _assemble_by_offset(self, positions: Array) -> list[SparseMatrix]:
        """Return the stiffness, split by the difference of `positions[element, corner, axis]`."""
        corner_count = 2**self.dimension
        blocks = np.array([element.stiffness for element in self.elements])
        blocks = blocks.reshape(-1, *(corner_count, self.component_count) * 2)
        codes = (positions @ 3 ** np.arange(self.dimension)[::-1]).astype(np.int8)
        offset_indices = codes[:, None, :] - codes[:, :, None] + 3**self.dimension // 2
        matrices = []
        for index in range(len(self.neighbour_offsets)):
            elements, first, second = np.nonzero(offset_indices == index)
            rows = self.element_dofs[elements, first][:, :, None]
            columns = self.element_dofs[elements, second][:, None, :]
            values = blocks[self.element_labels[elements], first, :, second]
            values /= self.root_masses[rows] * self.root_masses[columns]
            indices = tuple(each.ravel() for each in np.broadcast_arrays(rows, columns))
            matrices.append(
                scipy.sparse.csr_array((values.ravel(), indices), (self.dof_count,) * 2)
            )
        return matrices

    @cached_property
    def stiffness_by_node_offset(self) -> list[SparseMatrix]:
        """The stiffness between nodes that lie each of `neighbour_offsets` apart."""
        corners = list_corners(self.dimension)
        return self._assemble_by_offset(np.broadcast_to(corners, self.corner_shifts.shape))

    @cached_property
    def stiffness_by_cell_offset(self) -> list[SparseMatrix]:
        """The stiffness between cells that lie each of `neighbour_offsets` apart."""
        return self._assemble_by_offset(self.corner_shifts)

    @property
    def interior_stiffness(self) -> SparseMatrix:
        """The stiffness of one cell between clamped neighbours."""
        return self.stiffness_by_cell_offset[len(self.neighbour_offsets) // 2]

    @cached_property
    def periodic_stiffness(self) -> SparseMatrix:
        """The stiffness at k = 0."""
        interior = self.interior_stiffness
        return interior + sum(
            each for each in self.stiffness_by_cell_offset if each is not interior
        )

    @cached_property
    def _couplings(self) -> list[Coupling]:
        """The stiffness to each neighbouring cell, without its empty rows and columns."""
        couplings = []
        for shift, matrix in zip(self.neighbour_offsets, self.stiffness_by_cell_offset):
            if shift.any() and matrix.nnz:
                rows, columns = map(np.unique, matrix.tocoo().coords)
                couplings.append(Coupling(shift, rows, columns, matrix[rows][:, columns]))
        return couplings

    def apply_stiffness(
        self, vectors: Array, translate_values: Callable[[Array, Array], Array]
    ) -> Array:
        """Return the stiffness times the real `vectors[dof, column]`.

        Args:
            vectors: The values in this cell.
            translate_values: Maps rows of `vectors`, and a shift, to the values in that cell.
        """
        forces = self.interior_stiffness @ vectors
        for coupling in self._couplings:
            neighbours = translate_values(vectors[coupling.columns], coupling.shift)
            forces[coupling.rows] += coupling.matrix @ neighbours
        return forces

    def compute_plane_waves(self, phases: Array) -> Array:
        """Return exp(ik·x) as `[dof, wavevector]`, for `phases[wavevector, axis]`."""
        waves = np.exp(1j * (self.node_positions @ phases.T))
        return waves.repeat(self.component_count, axis=0)

    def apply_bloch_stiffness(self, vectors: Array, phases: Array) -> Array:
        """Return K(k)·p for the periodic parts p, `vectors[dof, wavevector, band]`."""

        def translate_values(values: Array, shift: Array) -> Array:
            factors = np.exp(1j * phases @ shift).repeat(vectors.shape[2])
            return (values.view(complex) * factors).view(float)

        waves = self.compute_plane_waves(phases)[..., None]
        columns = np.ascontiguousarray(waves * vectors).reshape(self.dof_count, -1).view(float)
        forces = (
            self.apply_stiffness(columns, translate_values).view(complex).reshape(vectors.shape)
        )
        return np.multiply(forces, waves.conj(), out=forces)
