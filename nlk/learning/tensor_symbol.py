"""The dynamical matrix of a tensor kernel, as a linear function of its free parameters."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nlk.media.tensor_kernel import TensorKernel
from nlk.validation import Array


@dataclass(frozen=True, eq=False)
class TensorSymbol:
    """D(θ) = Σ 2·S_n·(1 − cos n·θ) − 2i·A_n·(sin n·θ − n·sin θ), over one offset n of each pair.

    S and A are the symmetric and antisymmetric parts of W(n)/ρ, and θ is k times the spacing.
    The nearest neighbours along the axes carry the terms n·sin θ, so D has no part linear in θ,
    which would make long waves grow.

    Attributes:
        offsets: `[pair, axis]`; the first are the unit vectors of the axes, in order.
        component_count: The size of D.
    """

    offsets: Array
    component_count: int

    @cached_property
    def _is_antisymmetric(self) -> Array:
        """Whether each entry of a matrix, flattened, stands for a parameter of A."""
        return np.tri(self.component_count, k=-1, dtype=bool).ravel()

    @cached_property
    def _generators(self) -> Array:
        """The Hermitian matrix `[entry, component, component]` that each entry multiplies."""
        units = np.eye(self.component_count**2).reshape(-1, *(self.component_count,) * 2)
        antisymmetric = self._is_antisymmetric[:, None, None]
        return np.where(antisymmetric, -1j * (units - units.mT), units + units.mT)

    @cached_property
    def _is_free(self) -> Array:
        """Whether each `[pair, entry]` is a parameter; A of the nearest neighbours is not."""
        is_nearest = np.arange(len(self.offsets)) < self.offsets.shape[1]
        return ~np.outer(is_nearest, self._is_antisymmetric)

    @property
    def parameter_count(self) -> int:
        """The number of free parameters."""
        return int(self._is_free.sum())

    def _evaluate_terms(self, phases: Array, axis: int | None = None) -> Array:
        """Return the even and odd terms `[2, wavevector, pair]`, or their derivatives by `axis`."""
        angles = phases @ self.offsets.T
        if axis is None:
            odd = np.sin(angles) - np.sin(phases) @ self.offsets.T
            return np.array([4 * np.sin(angles / 2) ** 2, 2 * odd])
        odd = np.cos(angles) - np.cos(phases[:, [axis]])
        return 2 * self.offsets[:, axis] * np.array([np.sin(angles), odd])

    def build_rows(
        self, phases: Array, left: Array, right: Array, axis: int | None = None
    ) -> Array:
        """Return the rows `[n, parameter]` of Re(left†·D·right), or of its derivative by `axis`.

        Args:
            phases: `[n, axis]`.
            left: Complex vectors `[n, component]`.
            right: The same.
            axis: The phase by which D is differentiated, if any.
        """
        products = np.einsum("ni,eij,nj->ne", left.conj(), self._generators, right).real
        terms = np.concatenate(self._evaluate_terms(phases, axis), axis=1)
        pairs, entries = np.nonzero(self._is_free)
        return (
            terms[:, pairs + len(self.offsets) * self._is_antisymmetric[entries]]
            * products[:, entries]
        )

    def _unpack_parameters(self, parameters: Array) -> Array:
        """Return the Hermitian S − iA of each pair, without the nearest neighbours' A."""
        entries = np.zeros(self._is_free.shape)
        entries[self._is_free] = parameters
        return np.tensordot(entries, self._generators, 1)

    def evaluate_matrices(self, parameters: Array, phases: Array) -> Array:
        """Return D as `[wavevector, component, component]`."""
        even, odd = self._evaluate_terms(phases)
        matrices = self._unpack_parameters(parameters)
        return np.tensordot(even, matrices.real, 1) + 1j * np.tensordot(odd, matrices.imag, 1)

    def build_kernel(self, parameters: Array, spacing: Array, density: float) -> TensorKernel:
        """Return the kernel whose dynamical matrix is D."""
        matrices = self._unpack_parameters(parameters)
        antisymmetric = -matrices.imag
        antisymmetric[: len(spacing)] = -np.tensordot(self.offsets.T, antisymmetric, 1)
        weights = density * (matrices.real + antisymmetric)
        offsets = np.vstack([self.offsets, -self.offsets])
        return TensorKernel(spacing, offsets, np.vstack([weights, weights.mT]), density)


def list_offsets(radii: Array) -> Array:
    """Return one offset of each pair within the ellipsoid with the semi-axes `radii[axis]` ≥ 1."""
    extents = radii.astype(int)
    grid = np.indices(tuple(2 * extents + 1)).reshape(len(radii), -1).T - extents
    offsets = grid[: len(grid) // 2 : -1]  # those whose first non-zero entry is positive
    offsets = offsets[np.linalg.norm(offsets / radii, axis=1) <= 1]
    return offsets[np.argsort((offsets**2).sum(axis=1), kind="stable")]
