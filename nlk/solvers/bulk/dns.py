"""Direct numerical simulation on every element of every cell.

The explicit step is the fourth-order modified-equation form of central differences. It conserves
a discrete energy, and its two products with the stiffness buy a step that is √3 times as long.
"""

import logging
import math
from collections import deque
from collections.abc import Iterator

import numpy as np
import scipy

from nlk.experiments.bulk_experiment import BulkExperiment
from nlk.experiments.piecewise import PiecewiseLoad
from nlk.media.bulk.mesh import CellMesh
from nlk.media.unit_cell import UnitCell
from nlk.progress import track_progress
from nlk.quadrature import make_quadrature
from nlk.solvers.bulk.load_terms import LoadTerm, list_load_terms
from nlk.solvers.bulk.mesh_fields import Probe, estimate_cell_speeds, sample_nodal_loads
from nlk.solvers.bulk.supercell import Supercell, select_supercell
from nlk.validation import Array

logger = logging.getLogger(__name__)

STABILITY_LIMIT = math.sqrt(12)  # of ω·Δt
STABILITY_MARGIN = 0.9  # nearer the limit, the shortest waves alias to low frequencies
PHASE_ERROR_COEFFICIENT = 1 / 720  # the relative error of a frequency is this times (ω·Δt)⁴
PHASE_TOLERANCE = 1e-3  # radians by the last time, at the top of the loads' band
MAX_STEP_PHASE = 0.5  # of ω·Δt there, for the interpolation between steps
MAX_STEP_REDUCTION = 4  # below the stable step; the mesh resolves no wave that needs more
ACCURACY_BANDWIDTH_FRACTION = 1e-4  # of a signal's energy, above the band that sets the step
SPEED_BANDWIDTH_FRACTION = 1e-6  # and in waves that may outrun the supercell
INTERPOLATION_STEP_COUNT = 6
ARRAY_COUNT = 4  # of the size of the state, beside the loads
MAX_STEP_COUNT = 10**7
MAX_UPDATE_COUNT = 1e12  # unknowns times steps; several hours


class ExplicitDynamics:
    """ü = −A·u + f for the mass-weighted displacements u `[dof, cell]` of a supercell."""

    def __init__(self, mesh: CellMesh, supercell: Supercell, terms: list[LoadTerm]) -> None:
        self.mesh = mesh
        self.counts = supercell.counts
        self.initial_states = {}
        self.forces = []
        for term in terms:
            grid = supercell.scatter_values(term, sample_nodal_loads(term, mesh))
            values = grid.reshape(-1, mesh.dof_count).T
            if term.signal is None:
                self.initial_states[term.kind] = np.ascontiguousarray(values)
            else:
                cells = np.flatnonzero(values.any(axis=0))
                box = slice(cells.min(initial=len(values.T)), cells.max(initial=0) + 1)
                self.forces.append((term.signal, box, np.ascontiguousarray(values[:, box])))

    def apply_stiffness(self, state: Array) -> Array:
        """Return A·`state`."""

        def translate_values(values: Array, shift: Array) -> Array:
            axes = tuple(range(1, len(shift) + 1))
            return np.roll(values.reshape(-1, *self.counts), -shift, axes).reshape(values.shape)

        return self.mesh.apply_stiffness(state, translate_values)

    def estimate_state_frequency(self) -> float:
        """Return the fourth root of the initial states' mean ω⁴, weighted by energy."""
        frequencies = [0.0]
        for kind, state in self.initial_states.items():
            forces = self.apply_stiffness(state)
            moments = np.vdot(forces, forces), np.vdot(state, state)
            if kind == "displacement":
                moments = np.vdot(forces, self.apply_stiffness(forces)), np.vdot(state, forces)
            frequencies.append(abs(moments[0] / moments[1]) ** 0.25 if moments[1] else 0)
        return max(frequencies)

    def generate_states(self, time_step: float, step_count: int) -> Iterator[Array]:
        """Yield u at the times 0, Δt, ... `step_count`·Δt, in one array that is overwritten."""
        zeros = np.zeros((self.mesh.dof_count, self.counts.prod()))
        state = self.initial_states.get("displacement", zeros).copy()
        velocity = self.initial_states.get("velocity", zeros)
        increment = time_step * (velocity - time_step**2 / 6 * self.apply_stiffness(velocity))
        del zeros, velocity
        averages = [_average_signal(signal, time_step, step_count) for signal, *_ in self.forces]
        yield state
        for step in range(step_count):
            # u(t + Δt) − 2u(t) + u(t − Δt) is Δt² times the mean of ü under a hat function.
            # At the first step the hat is one-sided, and the increment is that of the velocity.
            weight = time_step**2 * (1 if step else 0.5)
            mean_state = self.apply_stiffness(state)
            for (_, box, profile), average in zip(self.forces, averages):
                if average[step]:
                    mean_state[:, box] -= average[step] * profile
                    increment[:, box] += weight * average[step] * profile
            mean_state *= -(time_step**2) / 12
            mean_state += state
            forces = self.apply_stiffness(mean_state)
            scipy.linalg.blas.daxpy(forces.ravel(), increment.ravel(), a=-weight)
            state += increment
            yield state


def _average_signal(signal: PiecewiseLoad, time_step: float, step_count: int) -> Array:
    """Return the mean of `signal` under the hat function of each step; jumps are exact."""
    steps = time_step * np.arange(step_count + 1)
    times, weights = make_quadrature(np.union1d(steps, signal.edges.clip(0, steps[-1])), order=5)
    indices, fractions = np.divmod(times / time_step, 1)
    values = weights * signal(times)[:, 0] / time_step
    averages = np.bincount(indices.astype(int), values * (1 - fractions), step_count + 2)
    averages += np.bincount(indices.astype(int) + 1, values * fractions, step_count + 2)
    averages[0] *= 2
    return averages


def _compute_stable_step(mesh: CellMesh) -> float:
    """Return the limit on the step, from the highest frequency of any one element."""
    masses = mesh.densities * mesh.element_volume / 2**mesh.dimension
    stiffnesses = [np.linalg.eigvalsh(element.stiffness)[-1] for element in mesh.elements]
    return float(STABILITY_LIMIT / np.sqrt(stiffnesses / masses).max())


def _select_time_step(dynamics: ExplicitDynamics, terms: list[LoadTerm], duration: float) -> float:
    """Return the longest stable step whose error of phase is within `PHASE_TOLERANCE`."""
    stable_step = STABILITY_MARGIN * _compute_stable_step(dynamics.mesh)
    forces = [term for term in terms if term.signal]
    bandwidths = [term.estimate_bandwidth(ACCURACY_BANDWIDTH_FRACTION) for term in forces]
    omega = min(max([dynamics.estimate_state_frequency(), *bandwidths]), 1 / stable_step * 2)
    if not omega * duration:
        return stable_step / MAX_STEP_REDUCTION
    phase = (PHASE_TOLERANCE / (PHASE_ERROR_COEFFICIENT * omega * duration)) ** 0.25
    step = min(phase, MAX_STEP_PHASE) / omega
    return float(np.clip(step, stable_step / MAX_STEP_REDUCTION, stable_step))


def _check_cost(step_count: float, dof_count: float) -> None:
    """Raise if the run would take more than hours."""
    if step_count > MAX_STEP_COUNT or step_count * dof_count > MAX_UPDATE_COUNT:
        raise ValueError(
            f"the DNS would take {step_count:.3g} steps on {dof_count:.3g} unknowns; the limits "
            f"are {MAX_STEP_COUNT:.0e} steps and {MAX_UPDATE_COUNT:.0e} for their product; shorten "
            "the time, or simulate TwoScale(learn(cell), cell)"
        )


def solve_cell(
    cell: UnitCell,
    experiment: BulkExperiment,
    times: Array,
    positions: Array,
    fields: dict[str, Array],
    time_step: float | None,
) -> None:
    """Fill `fields` at the ascending `times` and at `positions[point, axis]`, in cells."""
    mesh = cell.bloch_solver.mesh
    stable_step = _compute_stable_step(mesh)
    if time_step is not None and time_step > stable_step:
        raise ValueError(
            f"time_step={time_step:g} exceeds {stable_step:.4g}, the mesh's limit of stability; "
            "reduce it or pass time_step=None"
        )
    duration = times[-1]
    _check_cost(duration / (time_step or stable_step), mesh.dof_count)
    frequency_scale = np.sqrt(cell.effective_stiffness.max() / cell.density) / cell.size.max()
    terms = list_load_terms(
        experiment, cell.size, cell.component_count, frequency_scale, duration, mesh.shape.max()
    )
    if not terms:
        return
    bandwidth = max(term.estimate_bandwidth(SPEED_BANDWIDTH_FRACTION) for term in terms)
    speeds = estimate_cell_speeds(cell, np.inf if experiment.periodic else bandwidth)
    supercell = select_supercell(
        terms, positions, speeds * duration / cell.size, experiment.periodic
    )
    supercell.check_size(
        mesh.dof_count * (ARRAY_COUNT + len(terms)),
        "shorten the time, use periodic=True, or simulate TwoScale(learn(cell), cell)",
    )
    probe = Probe(mesh, positions[supercell.reached])
    if not len(probe.solid):
        return
    dynamics = ExplicitDynamics(mesh, supercell, terms)
    time_step = time_step or _select_time_step(dynamics, terms, duration)
    first_steps = (times // time_step + 1 - INTERPOLATION_STEP_COUNT // 2).astype(int).clip(0)
    step_count = first_steps[-1] + INTERPOLATION_STEP_COUNT - 1
    _check_cost(step_count, mesh.dof_count * supercell.counts.prod(dtype=float))
    logger.info("DNS: %s cells, %d steps of %.3g", supercell.counts, step_count, time_step)

    cells = np.ravel_multi_index(probe.cells.T, tuple(supercell.counts), mode="wrap").T
    indices = probe.dofs * supercell.counts.prod() + cells[..., None]
    points = supercell.reached[probe.solid]
    lagrange = scipy.interpolate.KroghInterpolator(
        np.arange(INTERPOLATION_STEP_COUNT), np.eye(INTERPOLATION_STEP_COUNT)
    )
    history: deque[Array] = deque(maxlen=INTERPOLATION_STEP_COUNT)
    pending = deque(enumerate(first_steps))
    states = dynamics.generate_states(time_step, step_count)
    for step, state in zip(track_progress(range(step_count + 1), "DNS"), states):
        if step >= pending[0][1]:
            history.append(state.take(indices))
        while pending and step == pending[0][1] + INTERPOLATION_STEP_COUNT - 1:
            index, first_step = pending.popleft()
            weights = lagrange.derivatives(times[index] / time_step - first_step, 2)
            displacement, change = np.tensordot(weights, np.array(history), 1)
            for name, field in fields.items():
                values = change / time_step if name == "velocity" else displacement
                field[index, points] = probe.evaluate_at_points(name, values)
