"""Sparse matrices for a row of kernels with joints, cracks and free ends."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import ArrayLike

from nlk.blas import limit_blas_threads
from nlk.media.kernel import Kernel
from nlk.solvers.strain_form import EVEN, ODD, compute_spring_constants, fold_moduli
from nlk.validation import Array, check_allocation_size, validate_finite, validate_positive

POSITION_TOLERANCE = 1e-6  # in spacings: above the rounding error of the longest lattice
TIME_STEP_TOLERANCE = 0.01  # relative; each halving of it costs one more factorisation
ROUNDING_MARGIN = 1e-9  # relative: at a kernel's own limit, the matrix tested can be singular
VALUES_PER_NODE = 12  # positions, masses and indices, beside the matrices


@dataclass(frozen=True, eq=False, repr=False)
class Lattice:
    """The system M·ü = −K·u − C·u̇ + f of a bar of unit cross-section, from `assemble_lattice`.

    Attributes:
        positions: Of the nodes [length], ascending.
        masses: The diagonal of M [mass/area].
        stiffness: K [force/length³], a symmetric positive semidefinite `scipy.sparse.csr_array`.
        damping: C [force·time/length³], of the same kind; it is empty without damping.
    """

    positions: Array
    masses: Array
    stiffness: scipy.sparse.csr_array
    damping: scipy.sparse.csr_array
    _max_time_step: float
    _bandwidth: int

    @cached_property
    def stable_time_step(self) -> float:
        """A step [time] up to which central differences are stable.

        It is the least of the kernels' own, unless a joint or the damping sets a lower limit,
        which is then found to 1%. The damping force may lag by half a step, as it does in an
        explicit solver: the condition is that 4M − Δt²·K − 2Δt·C is positive definite.
        """
        stiffness = _extract_lower_band(self.stiffness, self._bandwidth)
        damping = _extract_lower_band(self.damping, self._bandwidth) if self.damping.nnz else None

        def is_stable(time_step: float) -> bool:
            band = -(time_step**2) * stiffness
            if damping is not None:
                band -= 2 * time_step * damping
            band[0] += 4 * self.masses
            _, failed_pivot = scipy.linalg.lapack.dpbtrf(band, lower=True, overwrite_ab=True)
            return not failed_pivot

        low = 0.0
        high = self._max_time_step * (1 - ROUNDING_MARGIN)
        with limit_blas_threads():
            if is_stable(high):
                return high
            while high - low > TIME_STEP_TOLERANCE * high:
                middle = (low + high) / 2
                if is_stable(middle):
                    low = middle
                else:
                    high = middle
        return low

    def compute_stress(self, displacement: ArrayLike, velocity: ArrayLike | None = None) -> Array:
        """Return the stress [force/area] between each node and the next, positive in tension.

        It is the sum of the forces in all bonds that cross there, so it is zero at a crack.

        Args:
            displacement: One value for each node [length].
            velocity: The same [length/time], to include the viscous stress.
        """
        forces = self.stiffness @ self._validate_nodal_values("displacement", displacement)
        if velocity is not None:
            forces += self.damping @ self._validate_nodal_values("velocity", velocity)
        return -forces.cumsum()[:-1]

    def _validate_nodal_values(self, name: str, values: ArrayLike) -> Array:
        """Return the parameter `name` as an array; raise unless it has one value for each node."""
        array = validate_finite(name, values)
        if array.shape != self.positions.shape:
            raise ValueError(
                f"{name} must have one value for each of the {len(self.positions):,} nodes, "
                f"got shape {array.shape}"
            )
        return array

    def __repr__(self) -> str:
        return f"Lattice({len(self.positions):,} nodes from 0 to {self.positions[-1]:g})"


def assemble_lattice(segments: Iterable[tuple[Kernel, float]], cracks: ArrayLike = ()) -> Lattice:
    """Return the masses and sparse matrices of a bar with free ends, for your own solver.

    Nodes lie one spacing apart, with one on each end and each joint. Within a horizon of an end,
    a joint or a crack, the bonds come from the kernel's strain form. The lattice is then stable
    for any cracks, and a uniform stress crosses a joint exactly.

    Args:
        segments: Pairs `(kernel, length)`, laid end to end from x = 0. The kernels are stable
            and have one spacing. Where a length is not a whole number of spacings, that
            segment's grid is scaled to fit it, which keeps its mass and its long-wave speed.
        cracks: Positions [length] that no force crosses. A crack between two nodes opens midway
            between them and leaves the nodes as they are, so a running solver can add it and
            keep its state. A crack on a node, such as a joint, splits that node in two.

    Example:
        >>> import nlk
        >>> chain = nlk.Kernel(spacing=1, weights=[4], density=2)
        >>> lattice = nlk.assemble_lattice([(chain, 3)], cracks=[2.5])
        >>> lattice.positions, lattice.masses
        (array([0., 1., 2., 3.]), array([1., 2., 2., 1.]))
        >>> lattice.stiffness.toarray()
        array([[ 4., -4.,  0.,  0.],
               [-4.,  8., -4.,  0.],
               [ 0., -4.,  4.,  0.],
               [ 0.,  0.,  0.,  0.]])
    """
    kernels, lengths = _validate_segments(segments)
    spacing = kernels[0].spacing
    bond_count = max(kernel.bonds for kernel in kernels)
    check_allocation_size(
        lengths.sum() / spacing * (2 * bond_count + VALUES_PER_NODE),
        f"a lattice of {lengths.sum() / spacing:,.0f} nodes with {bond_count} bonds to each side",
        "check the units of the lengths, or use a coarser spacing or a shorter horizon",
    )
    element_counts = np.round(lengths / spacing).astype(int)
    element_sizes = lengths / element_counts
    joints = np.append(0, element_counts.cumsum())
    positions = np.interp(np.arange(joints[-1] + 1), joints, np.append(0, lengths.cumsum()))

    surfaces = np.union1d(_locate_cracks(cracks, positions), [0, 2 * joints[-1]])
    mirrors = np.union1d(surfaces, 2 * joints)
    parities = np.where(np.isin(mirrors, surfaces), ODD, EVEN)
    block_segments = np.searchsorted(2 * joints[1:-1], mirrors[:-1], side="right")
    # The two halves of a split node enclose an element with no length, mass or stiffness.
    split_nodes = surfaces[surfaces % 2 == 0][1:-1] // 2
    positions = np.insert(positions, split_nodes, positions[split_nodes])
    element_masses = np.repeat(element_sizes * [k.density for k in kernels], element_counts)
    masses = np.convolve(np.insert(element_masses, split_nodes, 0), [0.5, 0.5])

    def assemble_matrix(segment_weights: list[Array]) -> scipy.sparse.csr_array:
        weights = np.array([np.pad(w, (0, bond_count - len(w))) for w in segment_weights])
        if not weights.any():
            return scipy.sparse.csr_array((len(positions), len(positions)))
        weights *= spacing**2 / element_sizes[:, None]
        band = fold_moduli(weights[block_segments], mirrors, parities)
        band = compute_spring_constants(np.insert(band, split_nodes, 0, axis=1))
        return _assemble_laplacian(band)

    time_steps = element_sizes / spacing * [kernel.stable_time_step for kernel in kernels]
    return Lattice(
        positions,
        masses,
        assemble_matrix([kernel.weights for kernel in kernels]),
        assemble_matrix([kernel.damping for kernel in kernels]),
        float(time_steps.min()),
        min(bond_count, len(positions) - 1),
    )


def _validate_segments(segments: Iterable[tuple[Kernel, float]]) -> tuple[list[Kernel], Array]:
    """Return the kernels and the lengths, with adjacent segments of one kernel merged."""
    pairs = list(segments) if isinstance(segments, Iterable) else []
    if not pairs or not all(
        isinstance(pair, tuple | list) and len(pair) == 2 and isinstance(pair[0], Kernel)
        for pair in pairs
    ):
        raise ValueError(
            "segments must be a list of one or more (Kernel, length), such as "
            f"[(learn(bar), 10.0)], got {segments!r:.60}"
        )
    spacing = pairs[0][0].spacing
    for index, (kernel, length) in enumerate(pairs):
        kernel.require_stable()
        if abs(kernel.spacing / spacing - 1) > POSITION_TOLERANCE:
            raise ValueError(
                f"segments[{index}] has spacing={kernel.spacing:.9g} but segments[0] has "
                f"{spacing:.9g}; learn both on one grid, with learn(source, spacing=...)"
            )
        if validate_positive(f"the length of segments[{index}]", length) <= spacing / 2:
            raise ValueError(
                f"the length of segments[{index}] is {length}, which must exceed half the "
                f"spacing, {spacing / 2:g}; lengthen the segment or use a finer spacing"
            )
    groups = itertools.groupby(pairs, key=lambda pair: pair[0])
    kernels, lengths = zip(*[(k, sum(float(pair[1]) for pair in group)) for k, group in groups])
    return list(kernels), np.array(lengths)


def _locate_cracks(cracks: ArrayLike, positions: Array) -> Array:
    """Return the coordinate of each crack in half spacings: even on a node, otherwise odd."""
    cracks = validate_finite("cracks", cracks).ravel()
    is_outside = np.abs(cracks - cracks.clip(0, positions[-1])) > POSITION_TOLERANCE * positions[1]
    if is_outside.any():
        raise ValueError(
            f"cracks must lie in the bar, from 0 to {positions[-1]:g}, "
            f"got {cracks[is_outside][0]:g}; measure them from its left end"
        )
    indices = np.interp(cracks, positions, np.arange(len(positions)))
    is_on_node = np.abs(indices - indices.round()) <= POSITION_TOLERANCE
    return np.where(is_on_node, 2 * indices.round(), 2 * np.floor(indices) + 1).astype(int)


def _assemble_laplacian(constants: Array) -> scipy.sparse.csr_array:
    """Return the matrix of the springs `constants[q - 1, i]` between the nodes i and i + q."""
    node_count = constants.shape[1]
    bandwidth = min(len(constants), node_count - 1)
    diagonals = np.zeros((2 * bandwidth + 1, node_count))
    for q in range(1, bandwidth + 1):
        diagonals[bandwidth - q] = -constants[q - 1]
        diagonals[bandwidth + q, q:] = -constants[q - 1, :-q]
    diagonals[bandwidth] = -diagonals.sum(axis=0)
    offsets = np.arange(-bandwidth, bandwidth + 1)
    return scipy.sparse.dia_array((diagonals, offsets), shape=(node_count, node_count)).tocsr()


def _extract_lower_band(matrix: scipy.sparse.csr_array, bandwidth: int) -> Array:
    """Return a symmetric `matrix` in LAPACK's lower band storage, `[offset, column]`."""
    band = np.zeros((bandwidth + 1, matrix.shape[0]), order="F")
    for offset in range(bandwidth + 1):
        band[offset, : matrix.shape[0] - offset] = matrix.diagonal(offset)
    return band
