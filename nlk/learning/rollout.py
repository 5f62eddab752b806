"""The paper's rollout misfit, its adjoint gradient and its Gauss-Newton approximation."""

from collections.abc import Sequence

import numpy as np
import scipy

from nlk.experiments.record import Record
from nlk.media.bernstein import count_bonds
from nlk.media.lattice_symbol import compute_bond_symbols
from nlk.solvers.stencil import Stencil
from nlk.validation import Array, check_allocation_size

HISTORY_ARRAY_COUNT = 6  # arrays of shape [step, node] that are held at once
GRID_TOLERANCE = 1e-6  # relative: steps typed to seven digits are equal
STEP_DIGIT_COUNT = 12  # drops the rounding error of a mean of differences


class Rollout:
    """Central differences along records, side by side in one vector, each of unit L² norm.

    A rollout ū starts from a record's first two times. One horizon of nodes at either side
    follows the record u throughout, which also decouples adjacent records.

    Args:
        records: Displacements that know their experiment, with ascending times and points.
        horizon: δ [length].
        density: ρ [mass/volume].

    Attributes:
        displacement: u, as `[step, node]`.
        unbalanced_load: Δt²·(f/ρ − ü) of the records, as `[step, node]`.
        is_free: Whether ū is integrated at `[step, node]`, and not prescribed.
        interiors: For each record, the slices of the steps and nodes at which ü is known.
    """

    def __init__(self, records: Sequence[Record], horizon: float, density: float) -> None:
        self.spacing = _find_common_step("points", [record.points for record in records])
        self.time_step = _find_common_step("times", [record.times for record in records])
        self.bond_count = count_bonds(horizon, self.spacing)
        self.force_scale = self.time_step**2 / density
        step_count = max(len(record.times) for record in records)
        node_count = sum(len(record.points) for record in records)
        self.duration = self.time_step * (step_count - 1)
        check_allocation_size(
            HISTORY_ARRAY_COUNT * step_count * node_count,
            "the rollout",
            "train on fewer or shorter records",
        )
        shape = (step_count, Stencil(np.zeros(self.bond_count)).compute_padded_length(node_count))
        self.displacement = np.zeros(shape)
        self.unbalanced_load = np.zeros(shape)
        self.is_free = np.zeros(shape, bool)
        self.interiors = []
        start = 0
        for index, record in enumerate(records):
            u, force = _extract_displacement_and_force(record, index, self.bond_count)
            norm = np.sqrt(np.sum(u**2) * self.spacing * self.time_step)
            stop = start + u.shape[1]
            free_nodes = slice(start + self.bond_count, stop - self.bond_count)
            self.displacement[: len(u), start:stop] = u / norm
            self.unbalanced_load[: len(u), start:stop] = force * (self.force_scale / norm)
            self.is_free[2 : len(u), free_nodes] = True
            self.interiors.append((slice(1, len(u) - 1), free_nodes))
            start = stop
        self.unbalanced_load[1:-1] -= np.diff(self.displacement, 2, axis=0)

    def loss(self, weights: Array) -> tuple[float, Array]:
        """Return Σ(ū − u)² over all steps and nodes, and its gradient by the adjoint method.

        Only the error ū − u is integrated, which avoids cancellation where it is small.

        Args:
            weights: w_q, as `[bond]`; the gradient has the same shape.
        """
        stencil = Stencil(weights * self.force_scale)
        steps = range(1, len(self.displacement) - 1)
        error = np.zeros(self.displacement.shape)
        model = self.displacement.copy()
        for n in steps:
            model[n] += error[n]
            increment = stencil(model[n]) + self.unbalanced_load[n]
            error[n + 1] = (increment + 2 * error[n] - error[n - 1]) * self.is_free[n + 1]

        adjoint = error[-1]
        next_adjoint = np.zeros_like(adjoint)
        gradient = np.zeros(self.bond_count)
        for n in reversed(steps):
            gradient += stencil.compute_weight_gradient(adjoint, model[n])
            previous_adjoint = stencil(adjoint) + error[n] + 2 * adjoint - next_adjoint
            next_adjoint = adjoint
            adjoint = previous_adjoint * self.is_free[n]
        return float(np.vdot(error, error)), 2 * self.force_scale * gradient

    def compute_quadratic_model(self, wave_speed: float) -> tuple[Array, Array]:
        """Return the Gauss-Newton model of `loss`: wᵀHw/2 + gᵀw plus a constant.

        Errors are propagated as in an unbounded homogeneous rod, one wavenumber at a time.

        Args:
            wave_speed: That of the rod [length/time].

        Returns:
            The Hessian H, `[bond, bond]`, and the gradient g at zero weights, `[bond]`.
        """
        fft_length = scipy.fft.next_fast_len(self.displacement.shape[1], real=True)
        angle = 2 * np.pi * scipy.fft.rfftfreq(fft_length)
        # The phase advance in a step is capped at one radian, within the stability limit of two.
        squared_phase = np.minimum(wave_speed * self.time_step / self.spacing * angle, 1) ** 2
        # The rod's responses to the displacement and to the unbalanced load, both as forces.
        previous, response = np.zeros((2, 2, len(angle)), complex)
        cross_spectra = np.zeros((2, len(angle)))
        for u, load, is_free in zip(
            self.displacement[1:], self.unbalanced_load[1:], self.is_free[2:]
        ):
            taper = scipy.ndimage.uniform_filter1d(is_free.astype(float), self.bond_count) ** 2
            forcing = scipy.fft.rfft([u * taper, load * taper], fft_length)
            following = (2 - squared_phase) * response - previous + forcing
            previous = response
            response = following
            cross_spectra += (response * response[0].conj()).real
        symbols = self.force_scale * compute_bond_symbols(angle, self.bond_count)
        power, cross_power = 4 / fft_length * cross_spectra
        return symbols.T @ (power[:, None] * symbols), -cross_power @ symbols


def _find_common_step(name: str, grids: list[Array]) -> float:
    """Return the step that all `grids` share, which are the records' attribute `name`."""
    steps = np.concatenate([np.diff(grid) for grid in grids])
    if min(map(len, grids)) < 3 or not np.allclose(steps, steps.mean(), GRID_TOLERANCE, atol=0):
        raise ValueError(
            f"every record needs three or more {name}, evenly spaced with one step, because "
            "they become the kernel's grid and time step; for other records use learn()"
        )
    return float(f"{steps.mean():.{STEP_DIGIT_COUNT}g}")


def _extract_displacement_and_force(
    record: Record, index: int, bond_count: int
) -> tuple[Array, Array]:
    """Return the displacement and the body force of `records[index]`, both `[time, point]`."""
    if record.experiment is None:
        raise ValueError(
            f"records[{index}] does not know its experiment, so its force is unknown; "
            "give it one, or use learn()"
        )
    if record.displacement is None or not record.displacement.any():
        raise ValueError(f"records[{index}] has no displacement, which is what a rollout follows")
    if len(record.points) <= 2 * bond_count:
        raise ValueError(
            f"records[{index}] has {len(record.points)} points, and its two boundary layers take "
            f"{2 * bond_count}; record more points, or shorten the horizon"
        )
    force = record.experiment.evaluate_force(record.points, record.times[:, None])
    return record.displacement, force
