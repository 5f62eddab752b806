"""The paper's central differences (the leapfrog scheme), with mirrored ends or boundary layers."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import scipy

from nlk.experiments.piecewise import PiecewiseLoad
from nlk.experiments.record import Fields
from nlk.progress import split_into_chunks, track_progress
from nlk.solvers.modal.boundary_layer import BoundaryLayer
from nlk.solvers.modal.modes import Modes
from nlk.solvers.stencil import Stencil
from nlk.validation import Array

MAX_WORK = 1e12  # nodes times steps
MIN_COSTED_NODE_COUNT = 10_000  # a step costs at least as much as this many nodes
MAX_STEP_PHASE = 0.04  # of the highest frequency, where no step is given
STEP_TOLERANCE = 1e-7  # of a step: a time this close to a step lies on it
CHUNK_VALUE_COUNT = 2**19  # of the loads that are evaluated at once


class CentralDifferences:
    """Nodes one spacing apart, from mirror to mirror of `modes`.

    `forces` holds pairs of accelerations `[term, mode]` and their signal.
    """

    def __init__(
        self, modes: Modes, layers: list[BoundaryLayer], forces: list[tuple[Array, PiecewiseLoad]]
    ) -> None:
        self._modes = modes
        self._kernel = modes.kernel
        self._layers = layers
        self._last = round(modes.span / self._kernel.spacing)
        self._x = np.linspace(0, modes.span, self._last + 1) - modes.overhangs[0]
        self._forces = [
            (self._convert_to_nodes(amplitudes), signal) for amplitudes, signal in forces
        ]
        self._prescribed_nodes = np.concatenate(
            [np.zeros(0, int), *(layer.nodes for layer in layers)]
        )

    def _convert_to_nodes(self, amplitudes: Array) -> Array:
        """Return the nodal values `[row, node]` of `amplitudes[row, mode]`."""
        return self._modes.synthesise_field("displacement", amplitudes, self._x)

    def _convert_to_modes(self, values: Array) -> Array:
        """Return the amplitudes `[..., mode]` of nodal `values[..., node]`."""
        weights = np.full(len(self._x), self._kernel.spacing)
        weights[[0, -1]] /= 2
        amplitudes = self._modes.project_values(self._x, values.reshape(-1, len(weights)) * weights)
        return amplitudes.reshape(*values.shape[:-1], -1)

    def _find_mirror_images(self, nodes: Array) -> tuple[Array, Array]:
        """Return the node, and the sign, for which each of `nodes` beyond the mirrors stands."""
        periods, indices = np.divmod(nodes, 2 * self._last)
        left, right = self._modes.parities
        signs = float(left * right) ** periods * np.where(indices > self._last, right, 1)
        return np.minimum(indices, 2 * self._last - indices), signs

    def _evaluate_forces(self, times: Array) -> Array:
        """Return the force per unit mass, `[time, node]`."""
        terms = (signal(times) @ profiles for profiles, signal in self._forces)
        return sum(terms, np.zeros((len(times), len(self._x))))

    def add_response(
        self, state: Array, time_step: float | None, times: Array, x: Array, fields: Fields
    ) -> None:
        """Add the motion from the modal `state[2, mode]` to `fields[name][time, point]`.

        With no `time_step`, two fine runs are combined by Richardson extrapolation.
        """
        if time_step:
            runs = [(1.0, time_step)]
        else:
            max_omega = self._kernel.highest_frequency
            time_step = min(MAX_STEP_PHASE, math.sqrt(1 / (max_omega * times[-1] + 1))) / max_omega
            runs = [(-1 / 3, time_step), (4 / 3, time_step / 2)]
        step_count = times[-1] / time_step
        if step_count * max(self._last, MIN_COSTED_NODE_COUNT) > MAX_WORK:
            raise ValueError(
                f"{step_count:.3g} steps on {self._last:,} nodes exceed the limit of {MAX_WORK:g} "
                "steps times nodes; shorten the time or the domain, or use neither a time_step "
                "nor a Recorded end"
            )
        snapshots = [
            self._integrate_steps(self._convert_to_nodes(state), times, step) for _, step in runs
        ]
        for rows in split_into_chunks(len(times), self._last + len(x)):
            values = [
                sum(weight * next(run) for (weight, _), run in zip(runs, snapshots))
                for _ in times[rows]
            ]
            states = self._compute_states(np.stack(values, 1), times[rows])
            self._modes.add_states(states, rows, x, fields)

    def _compute_states(self, values: Array, times: Array) -> Array:
        """Return the modal states of nodal `values[2, time, node]`.

        A boundary layer's bonds reach out of the domain, so its motion gives its deceleration.
        """
        states = self._convert_to_modes(values)
        if not self._layers:
            return states
        accelerations = -self._convert_to_nodes(self._modes.compute_deceleration(states))
        forces = self._evaluate_forces(times)
        for layer in self._layers:
            layer.extrapolate_outwards(values)
            recorded = layer.displacement(times, 2) - forces[:, layer.nodes]
            layer.impose_accelerations(accelerations, recorded)
        return self._convert_to_modes(np.concatenate([values, -accelerations[None]]))

    def _integrate_steps(self, state: Array, times: Array, step: float) -> Iterator[Array]:
        """Yield nodal displacement and velocity at each time, interpolated linearly in a step.

        Each step adds two half `increment`s to the velocity, which is the central difference of u.
        """
        bond_count = self._kernel.bonds
        node_count = len(self._x)
        stiffness_operator = Stencil(self._kernel.weights * (step / 2 / self._kernel.density))
        padded = np.zeros(stiffness_operator.compute_padded_length(node_count + 2 * bond_count))
        ghosts = np.r_[-bond_count:0, node_count : node_count + bond_count]
        originals, signs = self._find_mirror_images(ghosts)
        ghosts += bond_count
        u = padded[bond_count : bond_count + node_count]
        u[:] = state[0]
        v = state[1].copy()
        damping_operators = self._make_damping_operators(step) if self._kernel.is_damped else None
        previous_steps = np.floor(times / step + STEP_TOLERANCE).astype(int)
        saved_steps = {*previous_steps, *(previous_steps + 1)}
        completed_count = 0
        previous = state
        chunks = split_into_chunks(previous_steps[-1] + 2, node_count, CHUNK_VALUE_COUNT)
        for chunk in track_progress(chunks, "stepping"):
            t = step * np.arange(chunk.start, chunk.stop)
            impulses = self._evaluate_forces(t) * (step / 2) if self._forces else None
            held_u, held_v = (self._evaluate_layers(t, order) for order in (0, 1))
            for row, n in enumerate(range(chunk.start, chunk.stop)):
                u[self._prescribed_nodes] = held_u[row]
                padded[ghosts] = signs * u[originals]
                increment = stiffness_operator(padded)[bond_count : bond_count + node_count]
                if impulses is not None:
                    increment += impulses[row]
                if n:
                    v += increment
                v[self._prescribed_nodes] = held_v[row]
                if damping_operators:
                    matrix, solve_implicit = damping_operators
                    v = solve_implicit(v) if n else v
                    increment += matrix @ v
                if n in saved_steps:
                    current = np.array([u, v])
                    while completed_count < len(times) and previous_steps[completed_count] == n - 1:
                        yield previous + (times[completed_count] / step - (n - 1)) * (
                            current - previous
                        )
                        completed_count += 1
                    previous = current
                v += increment
                u += step * v

    def _evaluate_layers(self, times: Array, order: int) -> Array:
        """Return this time derivative of the held nodes' displacement, `[time, node]`."""
        values = (layer.displacement(times, order) for layer in self._layers)
        return np.hstack([np.empty((len(times), 0)), *values])

    def _make_damping_operators(
        self, step: float
    ) -> tuple[scipy.sparse.sparray, Callable[[Array], Array]]:
        """Return the dampers' explicit and implicit half steps; the pair is stable at any step."""
        damping = self._kernel.damping * (step / 2 / self._kernel.density)
        nodes = np.arange(len(self._x))[:, None]
        neighbours, signs = self._find_mirror_images(
            nodes + np.arange(-len(damping), len(damping) + 1)
        )
        values = signs * np.concatenate([damping[::-1], [-2 * damping.sum()], damping])
        values *= ~np.isin(nodes, self._prescribed_nodes)
        rows = np.broadcast_to(nodes, neighbours.shape)
        matrix = scipy.sparse.csc_array((values.ravel(), (rows.ravel(), neighbours.ravel())))
        implicit = scipy.sparse.eye_array(len(nodes)).tocsc() - matrix
        return matrix, scipy.sparse.linalg.splu(implicit).solve
