"""The nonlocal operator on a uniform grid, as a block-tridiagonal Toeplitz product."""

import math

import numpy as np

from nlk.validation import Array

MIN_BLOCK_SIZE = 8  # matrix products with smaller blocks are dominated by overhead


class Stencil:
    """The operator Σ w_q·(u_{i+q} − 2uᵢ + u_{i−q}), for a vector u that is zero beyond its ends.

    The length of u must be a multiple of `block_size`; see `compute_padded_length`.

    Args:
        weights: `weights[q-1]` is w_q.
    """

    def __init__(self, weights: Array) -> None:
        self.bond_count = len(weights)
        self.block_size = max(self.bond_count, MIN_BLOCK_SIZE)
        indices = np.arange(2 * self.block_size)
        self._distances = np.abs(indices[: self.block_size, None] - indices)
        column = np.concatenate([[-2 * weights.sum()], weights, np.zeros(len(indices))])
        self._diagonal_block = column[self._distances[:, : self.block_size]]
        self._upper_block = column[self._distances[:, self.block_size :]]

    def compute_padded_length(self, length: int) -> int:
        """Return `length` rounded up to a multiple of `block_size`."""
        return math.ceil(length / self.block_size) * self.block_size

    def __call__(self, u: Array) -> Array:
        """Return the operator applied to `u[node]`, with the same shape."""
        blocks = u.reshape(-1, self.block_size)
        result = blocks @ self._diagonal_block
        result[1:] += blocks[:-1] @ self._upper_block
        result[:-1] += blocks[1:] @ self._upper_block.T
        return result.ravel()

    def compute_weight_gradient(self, adjoint: Array, u: Array) -> Array:
        """Return the derivative of `adjoint @ self(u)` with respect to each weight, `[bond]`."""
        left = adjoint.reshape(-1, self.block_size)
        right = u.reshape(-1, self.block_size)
        products = np.hstack([left.T @ right, left[:-1].T @ right[1:] + right[:-1].T @ left[1:]])
        correlation = np.bincount(self._distances.ravel(), products.ravel())
        return correlation[1 : self.bond_count + 1] - 2 * correlation[0]
