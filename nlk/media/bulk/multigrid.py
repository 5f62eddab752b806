"""An approximate inverse of the periodic stiffness: sparse LU, under multigrid on large meshes."""

from collections.abc import Callable

import numpy as np
import scipy

from nlk.media.bulk.element import list_corners
from nlk.media.bulk.mesh import CellMesh, SparseMatrix
from nlk.validation import Array

type Preconditioner = Callable[[Array], Array]

MAX_DIRECT_DOF_COUNTS = {2: 600_000, 3: 2_000}  # by dimension; beyond, the LU factors fill in
DIAGONAL_SHIFT = 1e-12  # relative; it makes the matrix definite despite rigid translations
SMOOTHING_DEGREE = 2
SMOOTHING_RANGE = 12  # the ratio of the greatest eigenvalue to the least that the smoother damps
POWER_ITERATION_COUNT = 15
POWER_ITERATION_MARGIN = 1.15  # that many iterations underestimate the greatest eigenvalue


def build_preconditioner(mesh: CellMesh) -> Preconditioner:
    """Return the approximate pseudo-inverse of `mesh.periodic_stiffness`, for `[dof, column]`."""
    solve = _build_cycle(mesh.periodic_stiffness, mesh.node_positions, mesh.shape, mesh.root_masses)

    def remove_translations(vectors: Array) -> Array:
        return vectors - mesh.translations @ (mesh.translations.T @ vectors)

    return lambda forces: remove_translations(solve(remove_translations(forces)))


def _build_cycle(
    matrix: SparseMatrix, positions: Array, shape: Array, scales: Array
) -> Preconditioner:
    """Return a V-cycle with Galerkin coarse matrices and Chebyshev smoothing.

    Args:
        matrix: The stiffness on this level.
        positions: Its nodes in fractions of the cell, `[node, axis]`.
        shape: Its number of elements along each axis.
        scales: The ratio of each of its unknowns to the displacement, `[dof]`.
    """
    diagonal = matrix.diagonal()
    if len(diagonal) <= MAX_DIRECT_DOF_COUNTS[len(shape)]:
        shifts = DIAGONAL_SHIFT * np.where(diagonal > 0, diagonal, diagonal.max() or 1)
        definite = (matrix + scipy.sparse.diags_array(shifts)).tocsc()
        options = {"SymmetricMode": True}
        return scipy.sparse.linalg.splu(definite, "MMD_AT_PLUS_A", 0, options=options).solve

    coarse_shape = (shape + 1) // 2
    interpolation, coarse_positions = _build_interpolation(positions, coarse_shape)
    identity = scipy.sparse.eye_array(len(diagonal) // len(positions))
    prolongation = scipy.sparse.diags_array(scales) @ scipy.sparse.kron(interpolation, identity)
    prolongation = prolongation.tocsr()
    restriction = prolongation.T.tocsr()
    coarse_matrix = restriction @ matrix @ prolongation
    coarse_scales = np.ones(coarse_matrix.shape[0])
    solve_coarse = _build_cycle(coarse_matrix, coarse_positions, coarse_shape, coarse_scales)
    steps = _compute_smoothing_steps(matrix, diagonal)

    def run_cycle(forces: Array) -> Array:
        solution = steps[0] * forces
        for step in steps[1:]:
            solution += step * (forces - matrix @ solution)
        solution += prolongation @ solve_coarse(restriction @ (forces - matrix @ solution))
        for step in steps:
            solution += step * (forces - matrix @ solution)
        return solution

    return run_cycle


def _build_interpolation(positions: Array, shape: Array) -> tuple[SparseMatrix, Array]:
    """Return multilinear interpolation from a periodic grid of `shape`, and the nodes it uses."""
    corners = list_corners(len(shape))
    coordinates = (positions * shape).round(9)[:, None]  # nested nodes coincide exactly
    vertices = coordinates.astype(int) + corners
    weights = (1 - np.abs(coordinates - vertices)).prod(axis=2)
    rows, columns = np.nonzero(weights)
    indices = np.ravel_multi_index(vertices[rows, columns].T, tuple(shape), mode="wrap")
    used, indices = np.unique(indices, return_inverse=True)
    matrix = scipy.sparse.csr_array((weights[rows, columns], (rows, indices)))
    return matrix, np.transpose(np.unravel_index(used, tuple(shape))) / shape


def _compute_smoothing_steps(matrix: SparseMatrix, diagonal: Array) -> Array:
    """Return the Jacobi step lengths `[step, dof, 1]` whose product is a Chebyshev polynomial."""
    vector = np.random.default_rng(0).standard_normal(len(diagonal))
    for _ in range(POWER_ITERATION_COUNT):
        vector = matrix @ (vector / np.linalg.norm(vector)) / diagonal
    high = POWER_ITERATION_MARGIN * np.linalg.norm(vector)
    nodes = np.polynomial.chebyshev.chebpts1(SMOOTHING_DEGREE)
    roots = np.interp(nodes, [-1, 1], [high / SMOOTHING_RANGE, high])
    return 1 / np.outer(roots, diagonal)[..., None]
