"""The rectangular multilinear element with enhanced assumed strains.

On a rectangle it equals the assumed-stress element of Pian and Sumihara, and in three dimensions
that of Pian and Tong. It does not lock in bending, nor as Poisson's ratio nears 0.5.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nlk.media.material import Material
from nlk.validation import Array

type Physics = Literal["elastic", "plane_stress", "antiplane"]

RIGID_ROTATION_CUTOFF = 1e-12  # a smaller relative eigenvalue of the moduli is a rigid rotation


@dataclass(frozen=True, eq=False)
class Element:
    """The operators of one element, whose degrees of freedom are ordered `[corner, component]`.

    Fields are polynomials in the local coordinates −1 ≤ ξ ≤ 1, with the monomials ξ^α for each
    row α of `list_corners`.

    Attributes:
        stiffness: `[dof, dof]`.
        operators: For displacement, strain and stress, the coefficients of the monomials as
            `[monomial, component, dof]` or `[monomial, component, axis, dof]`.
    """

    stiffness: Array
    operators: dict[str, Array]


def list_corners(dimension: int) -> Array:
    """Return the corners of the unit square or cube, as integers `[corner, axis]`."""
    return np.array(list(np.ndindex((2,) * dimension)))


def evaluate_monomials(coordinates: Array) -> Array:
    """Return `[point, monomial]` at the local `coordinates[point, axis]`."""
    exponents = list_corners(coordinates.shape[1]).astype(bool)
    return np.stack([coordinates[:, exponent].prod(axis=1) for exponent in exponents], axis=1)


def compute_moduli(material: Material, physics: Physics, dimension: int) -> Array:
    """Return C in σ = C : ∇u, as `[component, axis, component, axis]`."""
    identity = np.eye(dimension)
    shear = material.shear_modulus
    if physics == "antiplane":
        return shear * identity[None, :, None, :]
    lame = material.longitudinal_modulus - 2 * shear
    if physics == "plane_stress":
        lame = 2 * lame * shear / (lame + 2 * shear)
    pairs = np.multiply.outer(identity, identity)
    return lame * pairs + shear * (pairs.transpose(0, 2, 1, 3) + pairs.transpose(0, 2, 3, 1))


def build_element(moduli: Array, size: Array) -> Element:
    """Return the element with the edges `size[axis]` and the `moduli` of `compute_moduli`."""
    component_count, dimension = moduli.shape[:2]
    corners = list_corners(dimension)
    coefficients = evaluate_monomials(2.0 * corners - 1).T / len(corners)
    displacement = np.kron(coefficients, np.eye(component_count))
    displacement = displacement.reshape(len(corners), component_count, -1)
    matrix = moduli.reshape(component_count * dimension, -1)

    gradient = np.zeros((len(corners), component_count, dimension, displacement.shape[-1]))
    for index, exponent in enumerate(corners):
        for axis in np.flatnonzero(exponent == 0):
            antiderivative = index + 2 ** (dimension - 1 - axis)
            gradient[index, :, axis] = 2 / size[axis] * displacement[antiderivative]
        # Static condensation: the derivatives that the nodes cannot supply minimise the energy.
        is_enhanced = np.tile(exponent == 1, component_count)
        rows = gradient[index].reshape(len(matrix), -1)
        compliance = np.linalg.pinv(matrix[is_enhanced][:, is_enhanced], RIGID_ROTATION_CUTOFF)
        rows[is_enhanced] = -compliance @ matrix[is_enhanced] @ rows

    stress = np.einsum("iajb,mjbp->miap", moduli, gradient)
    mean_squares = 3.0 ** -corners.sum(axis=1)
    stiffness = size.prod() * np.einsum("m,miap,miaq->pq", mean_squares, gradient, stress)
    strain = (gradient + gradient.swapaxes(1, 2)) / 2 if component_count > 1 else gradient
    operators = {"displacement": displacement, "strain": strain, "stress": stress}
    return Element((stiffness + stiffness.T) / 2, operators)
