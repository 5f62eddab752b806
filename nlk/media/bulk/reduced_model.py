"""The Rayleigh–Ritz projection of a cell's Bloch eigenproblem on one real basis."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from nlk.progress import split_into_chunks, track_progress
from nlk.validation import Array

PRODUCT_GROUP_SIZE = 9  # matrices projected in one pass over the basis, which is bound by memory


@dataclass(frozen=True, eq=False)
class ReducedModel:
    """The matrix K(k) = Σ `matrices[j]`·exp(i·`phases`·`offsets[j]`) on an orthonormal basis.

    Attributes:
        vectors: The basis, `[dof, vector]`.
        offsets: In fractions of the cell, `[offset, axis]`; reversing their order negates them.
        matrices: `[offset, vector, vector]`.
        translation_count: The number of leading vectors that are rigid translations.
    """

    vectors: Array
    offsets: Array
    matrices: Array
    translation_count: int = 0

    @classmethod
    def make_empty(cls, dof_count: int, offsets: Array, translation_count: int = 0) -> Self:
        """Return a model with no vectors yet."""
        matrices = np.empty((len(offsets), 0, 0))
        return cls(np.empty((dof_count, 0)), offsets, matrices, translation_count)

    @property
    def size(self) -> int:
        """The number of basis vectors."""
        return self.matrices.shape[1]

    @cached_property
    def periodic_matrix(self) -> Array:
        """K(0), in which translations have exactly no energy, so that long waves stay accurate."""
        matrix = self.matrices.sum(axis=0)
        matrix[: self.translation_count] = 0
        matrix[:, : self.translation_count] = 0
        return matrix

    def extend_basis(self, vectors: Array, stiffness: list) -> ReducedModel:
        """Append orthonormal `vectors`, given the sparse `stiffness` for each of `offsets`."""
        basis = np.hstack([self.vectors, vectors])
        groups = itertools.batched(stiffness, PRODUCT_GROUP_SIZE, strict=True)
        forces = (np.hstack([matrix @ vectors for matrix in group]) for group in groups)
        columns = np.hstack([basis.T @ block for block in forces])
        columns = columns.reshape(basis.shape[1], len(stiffness), -1).swapaxes(0, 1)
        matrices = np.empty((len(stiffness), basis.shape[1], basis.shape[1]))
        matrices[:, : self.size, : self.size] = self.matrices
        matrices[:, self.size :] = columns[::-1].mT
        matrices[:, :, self.size :] = columns
        return ReducedModel(basis, self.offsets, matrices, self.translation_count)

    def restrict_basis(self, coordinates: Array) -> ReducedModel:
        """Return the model on the subspace with the orthonormal `coordinates[vector, new]`."""
        matrices = coordinates.T @ self.matrices @ coordinates
        vectors = self.vectors @ coordinates
        return ReducedModel(vectors, self.offsets, matrices, self.translation_count)

    def assemble_stiffness(self, phases: Array) -> Array:
        """Return K(k) as `[wavevector, vector, vector]`, for `phases[wavevector, axis]`."""
        factors = np.expm1(1j * phases @ self.offsets.T)
        entries = self.matrices.reshape(len(self.offsets), -1)
        matrices = np.empty((len(phases), entries.shape[1]), complex)
        matrices.real = factors.real.copy() @ entries + self.periodic_matrix.ravel()
        matrices.imag = factors.imag.copy() @ entries
        return matrices.reshape(len(phases), self.size, self.size)

    def solve_modes(self, phases: Array, band_count: int) -> tuple[Array, Array]:
        """Return ω² `[wavevector, band]` and the modes `[wavevector, vector, band]`."""
        band_count = min(band_count, self.size)
        squares = np.empty((len(phases), band_count))
        modes = np.empty((len(phases), self.size, band_count), complex)
        for chunk in track_progress(split_into_chunks(len(phases), self.size**2), "Bloch modes"):
            matrices = self.assemble_stiffness(phases[chunk])
            if band_count == self.size:
                modes[chunk] = np.linalg.eigh(matrices).eigenvectors
            else:
                modes[chunk] = [
                    scipy.linalg.lapack.zheevx(matrix, range="I", iu=band_count, lower=True)[1]
                    for matrix in matrices
                ]
            # The Rayleigh quotient keeps the relative accuracy of small eigenvalues.
            squares[chunk] = np.vecdot(modes[chunk], matrices @ modes[chunk], axis=1).real
        return squares.clip(0), modes

    def differentiate_eigenvalues(self, phases: Array, modes: Array) -> Array:
        """Return ∂ω²/∂phase `[wavevector, band, axis]` of `modes`, by Hellmann–Feynman."""
        columns = np.ascontiguousarray(modes.swapaxes(0, 1)).reshape(self.size, -1)
        gradient = np.zeros((*modes.shape[::2], self.offsets.shape[1]))
        for offset, matrix in zip(self.offsets[: len(self.offsets) // 2], self.matrices):
            products = np.vecdot(columns, (matrix @ columns.view(float)).view(complex), axis=0)
            terms = products.reshape(modes.shape[::2]) * np.exp(1j * phases @ offset)[:, None]
            gradient -= 2 * terms.imag[..., None] * offset
        return gradient
