"""Loads onto the nodes of a cell's mesh, and fields from those nodes to arbitrary points."""

import numpy as np

from nlk.media.bulk.element import evaluate_monomials, list_corners
from nlk.media.bulk.mesh import CellMesh
from nlk.media.bulk.zone import sample_directions, sample_zone
from nlk.media.unit_cell import UnitCell
from nlk.solvers.bulk.load_terms import LoadTerm
from nlk.validation import Array

EDGE_TOLERANCE = 1e-7  # of an element; a point this near an edge lies on it
SPEED_SAMPLE_COUNT = 64
SPEED_MARGIN = 1.05  # for the maximum between those samples


def sample_nodal_loads(term: LoadTerm, mesh: CellMesh) -> Array:
    """Return `term` in mass-weighted form, `[*box, dof]`, from the term's first cell on."""
    if term.kind != "force":
        values = term.sample_profile(mesh.node_positions)
        return values.reshape(*term.cell_counts, -1) * mesh.root_masses
    values = term.sample_profile((mesh.element_positions + 0.5) / mesh.shape)
    values = np.ascontiguousarray(values.reshape(term.cell_counts.prod(), -1).T)
    forces = np.zeros((mesh.dof_count, *term.cell_counts + 1))
    for shift in list_corners(mesh.dimension):  # the last elements also load the next cells
        lumping = mesh.build_lumping_matrix((mesh.corner_shifts == shift).all(axis=2))
        rows = np.unique(lumping.nonzero()[0])
        box = forces[:, *[slice(i, i + count) for i, count in zip(shift, term.cell_counts)]]
        box[rows] += (lumping[rows] @ values).reshape(-1, *term.cell_counts)
    return np.moveaxis(forces, 0, -1) / mesh.root_masses


def estimate_cell_speeds(cell: UnitCell, max_omega: float) -> Array:
    """Return the greatest speed along each axis of the cell's waves up to `max_omega`."""
    mesh = cell.bloch_solver.mesh
    fastest = np.sqrt(mesh.moduli[:, 0, 0, 0, 0] / mesh.densities).max()
    if max_omega == np.inf:
        return np.full(cell.dimension, fastest)
    model = cell.train_model()
    long_waves = 0.1 * sample_directions(cell.dimension, SPEED_SAMPLE_COUNT // 2)
    phases = np.vstack([long_waves, sample_zone(cell.dimension, SPEED_SAMPLE_COUNT)])
    squares, modes = model.solve_modes(phases, cell.component_count + 1)
    if max_omega**2 > squares[:, -1].max():
        return np.full(cell.dimension, fastest)
    velocities = (
        model.differentiate_eigenvalues(phases, modes)
        * cell.size
        / (2 * np.sqrt(squares)[..., None])
    )
    return SPEED_MARGIN * np.abs(velocities).max(axis=(0, 1))


class Probe:
    """Evaluates finite-element fields at `positions[point, axis]`, which are in cells.

    Attributes:
        solid: The indices of the points that lie in the solid; fields are zero in voids.
        cells: The cell of each corner of their elements, `[point, corner, axis]`.
        dofs: Its degrees of freedom, `[point, corner, component]`.
    """

    def __init__(self, mesh: CellMesh, positions: Array) -> None:
        coordinates = positions * mesh.shape
        indices = np.floor(coordinates + EDGE_TOLERANCE).astype(int)
        elements = mesh.element_indices[*(indices % mesh.shape).T]
        for corner in list_corners(mesh.dimension)[1:]:  # the surface of a void is in the solid
            void = np.flatnonzero(elements < 0)
            lower = np.floor(coordinates[void] + EDGE_TOLERANCE * (1 - 2 * corner)).astype(int)
            indices[void] = lower
            elements[void] = mesh.element_indices[*(lower % mesh.shape).T]
        # Points are grouped by material, so that each group shares one element's operators.
        self.solid = np.flatnonzero(elements >= 0)
        labels = mesh.element_labels[elements[self.solid]]
        self.solid = self.solid[np.argsort(labels, kind="stable")]
        edges = np.append(0, np.cumsum(np.bincount(labels, minlength=len(mesh.elements))))
        self._groups = list(zip(mesh.elements, map(slice, edges, edges[1:])))
        elements = elements[self.solid]
        self.cells = (indices[self.solid] // mesh.shape)[:, None] + mesh.corner_shifts[elements]
        self.dofs = mesh.element_dofs[elements]
        self._monomials = evaluate_monomials(2 * (coordinates - indices)[self.solid] - 1)
        self._scales = 1 / mesh.root_masses[self.dofs]

    def evaluate_at_points(self, name: str, values: Array) -> Array:
        """Return the field `name` at the points `solid`, from mass-weighted values at `dofs`."""
        displacements = (values * self._scales).reshape(len(values), -1)
        parts = []
        for element, group in self._groups:
            operator = element.operators["displacement" if name == "velocity" else name]
            coefficients = displacements[group] @ operator.reshape(-1, operator.shape[-1]).T
            coefficients = coefficients.reshape(-1, len(operator), operator[0, ..., 0].size)
            field = np.einsum("pm,pmf->pf", self._monomials[group], coefficients)
            parts.append(field.reshape(-1, *operator.shape[1:-1]))
        return np.concatenate(parts)
