"""The initial state and the ends' signals, as waves for the waveguide.

The waves are the time integrals U→ and U← of the two velocity waves. They scatter as velocities
do, and give the displacement u = U→ + U← and the impulse I = ∫σ dt = Z·(U← − U→) exactly.
"""

import numpy as np

from nlk.experiments.sampled_experiment import SampledExperiment
from nlk.media.stack import Stack
from nlk.solvers.characteristics.grid import Grid
from nlk.validation import Array


class InitialWaves:
    """The waves in the lines of `grid` at time zero.

    Attributes:
        lines: The slice of lines outside which the waves are zero.
        end_displacement: u at the left and right ends.
        end_impulse: I there.
    """

    def __init__(self, stack: Stack, grid: Grid, experiment: SampledExperiment) -> None:
        self._stack = stack
        self._grid = grid
        self._velocity = experiment.initial_velocity
        self._displacement = experiment.initial_displacement
        self._edges = edges = stack.edges.clip(0, experiment.length)
        supports = [load.support for load in (self._velocity, self._displacement) if load]
        low = min((support[0] for support in supports), default=0)
        high = max((support[1] for support in supports), default=0)
        # The line's own density keeps the velocity exact where its travel time was rounded.
        self._density = grid.impedance * grid.delays * grid.step / stack.thickness
        self._impulse = np.zeros(len(edges))
        if self._velocity:
            momentum = self._density * np.diff(self._velocity.compute_integral(edges)[:, 0])
            self._impulse[1:] = np.cumsum(momentum)
            # ∂I/∂x = ρv leaves a constant free; it makes I zero on the longer side at rest.
            if low < experiment.length - high:
                self._impulse -= self._impulse[-1]
                low = 0
            else:
                high = experiment.length
        first, last = stack.find_layers(np.array([low, high]))
        self.lines = slice(int(first), int(last) + 1 if supports else 0)
        self.end_impulse = self._impulse[[0, -1]]
        self.end_displacement = self._evaluate_displacement(edges[[0, -1]])

    def _evaluate_displacement(self, x: Array) -> Array:
        """Return the initial displacement at x."""
        return self._displacement(x)[..., 0] if self._displacement else np.zeros(x.shape)

    def evaluate_waves(self, direction: int, lines: Array, fractions: Array) -> Array:
        """Return U→ (`direction` 0) or U← at `fractions` of the way across `lines`."""
        starts = self._edges[lines]
        x = starts + fractions * (self._edges[lines + 1] - starts)
        impulse = self._impulse[lines]
        if self._velocity:
            integral = self._velocity.compute_integral(x) - self._velocity.compute_integral(starts)
            impulse = impulse + self._density[lines] * integral[..., 0]
        sign = 1 if direction else -1
        return (self._evaluate_displacement(x) + sign * impulse / self._grid.impedance[lines]) / 2

    def sample_waves(self) -> Array:
        """Return the waves of `lines` at each step, from left to right, as `[direction, step]`.

        A line holds the wave that is about to leave it, and not the one that has just entered.
        """
        delays = self._grid.delays[self.lines]
        lines = np.repeat(np.arange(self.lines.start, self.lines.stop), delays)
        offsets = np.arange(len(lines)) - np.repeat(np.cumsum(delays) - delays, delays)
        return np.array(
            [
                self.evaluate_waves(side, lines, (offsets + 1 - side) / self._grid.delays[lines])
                for side in (0, 1)
            ]
        )


def compute_end_reflections(grid: Grid, experiment: SampledExperiment) -> tuple[Array, Array]:
    """Return, for each end, r and g in: leaving wave = r·arriving wave + g·∫signal dt."""
    a, b = np.transpose([(end.velocity, end.stress) for end in experiment.conditions])
    b = b * grid.impedance[[0, -1]] * [-1, 1]
    return (b - a) / (a + b), 1 / (a + b)


def sample_end_sources(
    grid: Grid, experiment: SampledExperiment, initial: InitialWaves, step_count: int
) -> dict[int, Array]:
    """Return what each end that is a source adds to the wave that leaves it, at each step."""
    offsets = experiment.evaluate_conditions(initial.end_displacement, initial.end_impulse)
    gains = compute_end_reflections(grid, experiment)[1]
    sources = {}
    for side, signal in enumerate(experiment.signals):
        if signal:
            integral = signal.compute_integral(grid.step * np.arange(step_count))[:, 0]
            sources[side] = gains[side] * (offsets[side] + integral)
        elif offsets[side]:
            sources[side] = np.full(step_count, gains[side] * offsets[side])
    return sources
