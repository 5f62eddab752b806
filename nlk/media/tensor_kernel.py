"""A nonlocal kernel in two or three dimensions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import ArrayLike

from nlk.atomic_file import FilePath
from nlk.media import tensor_kernel_file
from nlk.media.bulk.bonds import validate_bonds
from nlk.media.bulk.zone import (
    fold_phases,
    list_zone_grid,
    refine_minimum,
    sample_directions,
    validate_coordinates,
    validate_lengths,
)
from nlk.media.json_file import load_document, save_document
from nlk.media.report import Report, format_rows
from nlk.progress import split_into_chunks
from nlk.validation import (
    Array,
    check_allocation_size,
    set_frozen_fields,
    validate_count,
    validate_finite,
    validate_positive,
)

SAMPLES_PER_PERIOD = {2: 12, 3: 6}  # by dimension, of the longest bond's term over the zone
REFINED_EXTREMUM_COUNT = 6  # the lowest samples, from which local searches start
LONG_WAVE_PHASE = 1e-4  # dispersion is its square, and rounding errors are still far smaller
LONG_WAVE_DIRECTION_COUNT = 200
MIN_STIFFNESS_RATIO = 1e-13  # of the greatest ω²; a smaller minimum is zero to rounding error


@dataclass(frozen=True, eq=False, repr=False, init=False)
class TensorKernel:
    """The lattice ρ·ü(x) = Σ_b W_b·(u(x + offsets_b·spacing) − u(x)) + f.

    Args:
        spacing: The distance between nodes along each axis [length].
        offsets: Integers `[bond, axis]`, with both signs of each listed.
        weights: W as `[bond, component, component]` [force/length⁴], with W(−n) = W(n)ᵀ.
            There is one component, or one for each axis.
        density: ρ [mass/volume].
        report: The valid band and the error, if the kernel was learned.

    Example:
        >>> import nlk
        >>> offsets = [(1, 0), (-1, 0), (0, 1), (0, -1)]
        >>> membrane = nlk.TensorKernel((1, 1), offsets, [[[2]]] * 4, density=1)
        >>> membrane.is_stable, round(membrane.stable_time_step, 9)
        (True, 0.5)
    """

    spacing: Array
    offsets: Array
    weights: Array
    density: float
    report: Report | None

    def __init__(
        self,
        spacing: ArrayLike,
        offsets: ArrayLike,
        weights: ArrayLike,
        density: float,
        report: Report | None = None,
    ) -> None:
        offsets, weights = validate_bonds(offsets, weights)
        set_frozen_fields(
            self,
            spacing=validate_lengths("spacing", spacing, offsets.shape[1]),
            offsets=offsets,
            weights=weights,
            density=validate_positive("density", density),
            report=report,
        )

    @property
    def dimension(self) -> int:
        """The number of axes, 2 or 3."""
        return self.offsets.shape[1]

    @property
    def component_count(self) -> int:
        """The number of components of displacement, which is that of the branches."""
        return self.weights.shape[1]

    @property
    def horizon(self) -> float:
        """The length of the longest bond."""
        return float(np.linalg.norm(self.offsets * self.spacing, axis=1).max())

    @property
    def effective_stiffness(self) -> Array:
        """The moduli of long waves [force/area], indexed as those of a `UnitCell`."""
        bonds = self.offsets * self.spacing
        moments = np.einsum("bik,bj,bl->ijkl", self.weights, bonds, bonds) / 2
        moments = (moments + moments.transpose(2, 1, 0, 3)) / 2
        if self.component_count == 1:
            return moments
        # Huang's relation: the one tensor with these waves in which rotations carry no stress.
        return moments + moments.transpose(1, 0, 2, 3) - moments.transpose(0, 2, 1, 3)

    def _sum_bonds(self, phases: Array, factors: Array, function: Callable) -> Array:
        """Return Σ_b function(phases·offsets_b)·factors_b, whose opposite terms are adjoint."""
        is_forward = np.array([offset > [0] * self.dimension for offset in self.offsets.tolist()])
        chunks = split_into_chunks(len(phases), len(self.offsets))
        terms = (function(phases[chunk] @ self.offsets[is_forward].T) for chunk in chunks)
        half = np.concatenate([np.tensordot(term, factors[is_forward], 1) for term in terms])
        return half + half.mT.conj()

    def compute_dynamical_matrices(self, wavevectors: ArrayLike) -> Array:
        """Return D(k) = Σ W_b·(1 − exp(ik·ξ_b))/ρ, `[wavevector, component, component]`.

        It is Hermitian, and its eigenvalues are ω².
        """
        phases = validate_coordinates("wavevectors", wavevectors, self.dimension) * self.spacing
        factors = -self.weights / self.density
        return self._sum_bonds(fold_phases(phases), factors, lambda angle: np.expm1(1j * angle))

    def compute_frequencies(self, wavevectors: ArrayLike, band_count: int | None = None) -> Array:
        """Return ω [rad/time] as `[wavevector, band]`, ascending; by default every branch."""
        if band_count is not None:
            validate_count("band_count", band_count, self.component_count)
        self.require_stable()
        squares = np.linalg.eigvalsh(self.compute_dynamical_matrices(wavevectors))
        return np.sqrt(squares[:, :band_count].clip(0))

    def compute_group_velocity(self, wavevectors: ArrayLike) -> Array:
        """Return ∇ω [length/time] as `[wavevector, band, axis]`; zero at k = 0, which has none."""
        self.require_stable()
        return self.evaluate_group_velocity(
            validate_coordinates("wavevectors", wavevectors, self.dimension)
        )

    def evaluate_group_velocity(self, wavevectors: Array) -> Array:
        """Return `compute_group_velocity` without the test of stability."""
        squares, modes = np.linalg.eigh(self.compute_dynamical_matrices(wavevectors))
        factors = np.einsum("bij,ba->baij", self.weights, -1j * self.offsets * self.spacing)
        phases = wavevectors * self.spacing
        slopes = self._sum_bonds(phases, factors / self.density, lambda angle: np.exp(1j * angle))
        gradients = np.einsum("kin,kaij,kjn->kna", modes.conj(), slopes, modes).real
        return gradients / (2 * np.sqrt(np.where(squares > 0, squares, np.inf)))[..., None]

    def _compute_squares(self, phases: Array) -> Array:
        """Return ω² `[wavevector, band]` at `phases`, the wavevectors times the spacing."""
        return np.linalg.eigvalsh(self.compute_dynamical_matrices(phases / self.spacing))

    @cached_property
    def _zone_samples(self) -> tuple[Array, Array, Array]:
        """The step of a grid that resolves every bond, its phases with long waves, and their ω²."""
        counts = SAMPLES_PER_PERIOD[self.dimension] * np.abs(self.offsets).max(axis=0).clip(1)
        long_waves = LONG_WAVE_PHASE * sample_directions(self.dimension, LONG_WAVE_DIRECTION_COUNT)
        phases = np.vstack([list_zone_grid(counts)[1:], long_waves])
        return np.pi / counts, phases, self._compute_squares(phases)

    def _minimise_over_zone(self, function: Callable[[Array, Array], Array]) -> float:
        """Return the minimum of `function(phases, squares)`, from samples and local searches."""
        step, phases, squares = self._zone_samples

        def evaluate_objective(phases: Array) -> Array:
            return function(phases, self._compute_squares(phases))

        starts = phases[np.argsort(function(phases, squares))[:REFINED_EXTREMUM_COUNT]]
        return min(refine_minimum(evaluate_objective, start, step) for start in starts)

    @cached_property
    def highest_frequency(self) -> float:
        """The greatest ω [rad/time] of any wave on the lattice."""
        return max(-self._minimise_over_zone(lambda _, squares: -squares[:, -1]), 0) ** 0.5

    @cached_property
    def is_stable(self) -> bool:
        """Whether ω² > 0 on every branch, over the whole Brillouin zone but its centre."""

        def compute_stiffness(phases: Array, squares: Array) -> Array:
            laplacian = (np.sin(phases / 2) ** 2).sum(axis=1)
            is_centre = laplacian < (LONG_WAVE_PHASE / 4) ** 2
            return np.where(is_centre, np.inf, squares[:, 0] / np.where(is_centre, 1, laplacian))

        minimum = self._minimise_over_zone(compute_stiffness)
        return bool(minimum > MIN_STIFFNESS_RATIO * np.abs(self._zone_samples[2]).max())

    def require_stable(self) -> None:
        """Raise a `ValueError` unless the kernel is stable."""
        if not self.is_stable:
            raise ValueError(
                "the kernel is unstable: ω² is not positive over the whole Brillouin zone; "
                "change its weights, or use learn(), whose kernels are stable"
            )

    @property
    def stable_time_step(self) -> float:
        """The greatest step [time] at which central differences are stable."""
        self.require_stable()
        return 2 / self.highest_frequency

    def assemble_stiffness(self, node_counts: ArrayLike) -> scipy.sparse.csr_array:
        """Return the symmetric K in ρ·ü = −K·u + f, on a periodic grid of `node_counts[axis]`.

        The unknowns are `u.ravel()`, with u indexed `[x, y, component]` or `[x, y, z, component]`.
        """
        counts = validate_finite("node_counts", node_counts)
        if counts.shape != (self.dimension,) or (counts % 1).any() or counts.min() < 1:
            raise ValueError(
                f"node_counts must be {self.dimension} positive integers, got {node_counts!r:.60}"
            )
        check_allocation_size(
            counts.prod() * self.weights.size, "the stiffness matrix", "reduce node_counts"
        )
        nodes = np.arange(int(counts.prod()), dtype=np.int32).reshape(counts.astype(int))
        offsets = np.vstack([np.zeros(self.dimension, int), self.offsets])
        blocks = np.concatenate([[self.weights.sum(axis=0)], -self.weights])
        axes = tuple(range(self.dimension))
        columns = np.stack([np.roll(nodes, -offset, axes).ravel() for offset in offsets], axis=1)
        row_starts = len(offsets) * np.arange(nodes.size + 1)
        data = np.tile(blocks, (nodes.size, 1, 1))
        shape = (nodes.size * self.component_count,) * 2
        matrix = scipy.sparse.bsr_array((data, columns.ravel(), row_starts), shape).tocsr()
        matrix.sum_duplicates()
        return matrix

    def save(self, path: FilePath) -> None:
        """Write the kernel as versioned JSON. If that fails, an existing file stays intact."""
        document = tensor_kernel_file.TensorKernelDocument(
            spacing=self.spacing.tolist(),
            density=self.density,
            horizon=self.horizon,
            stable_time_step=self.stable_time_step if self.is_stable else None,
            report=self.report,
            offsets=self.offsets.tolist(),
            weights=self.weights.tolist(),
        )
        save_document(path, tensor_kernel_file.FORMAT_NAME, tensor_kernel_file.VERSION, document)

    @classmethod
    def load(cls, path: FilePath) -> TensorKernel:
        """Read a kernel that `save` wrote."""

        def build_kernel(saved: tensor_kernel_file.TensorKernelDocument) -> TensorKernel:
            return cls(saved.spacing, saved.offsets, saved.weights, saved.density, saved.report)

        schemas = tensor_kernel_file.SCHEMAS
        return load_document(path, tensor_kernel_file.FORMAT_NAME, schemas, build_kernel)

    @property
    def _comparison_key(self) -> tuple:
        """The values by which kernels are compared and hashed."""
        arrays = (self.spacing, self.offsets, self.weights)
        return *(tuple(array.flat) for array in arrays), self.density, self.report

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorKernel) and self._comparison_key == other._comparison_key

    def __hash__(self) -> int:
        return hash(self._comparison_key)

    def __repr__(self) -> str:
        step = f"{self.stable_time_step:.4g}" if self.is_stable else "none: the kernel is unstable"
        rows = {
            "spacing": " × ".join(f"{length:.4g}" for length in self.spacing),
            "horizon": f"{self.horizon:.4g}",
            "bonds": f"{len(self.offsets) // 2} pairs",
            "density": f"{self.density:.6g}",
            "stable time step": step,
        }
        return "TensorKernel\n" + format_rows(
            rows | (self.report.get_rows() if self.report else {})
        )
