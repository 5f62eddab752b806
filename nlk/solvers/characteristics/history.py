"""The recent waves in the lines that hold requested points, and the fields that they give."""

import numpy as np

from nlk.solvers.characteristics.waveguide import Waveguide
from nlk.validation import Array

STENCIL = np.arange(-2, 3)  # the samples around a time, for the limited reconstruction
TIE_TOLERANCE = 1e-6  # of a step: at a jump, rounding must not choose the side


class History:
    """A circular buffer of the waves that entered the lines between `waveguide`'s junctions.

    Args:
        waveguide: At step zero.
        nodes: The fractional node of each requested point, on the fine grid.
        basis: `[component, phase]` of the polyphase decomposition.
        epoch_length: The most coarse steps between two readings.

    Attributes:
        lines: Those that hold points.
        delay: The coarse steps before a requested time from which it needs the waves.
    """

    def __init__(self, waveguide: Waveguide, nodes: Array, basis: Array, epoch_length: int) -> None:
        self._waveguide = waveguide
        self._basis = basis.T.copy()
        junctions = waveguide.junctions * basis.shape[1]
        lines = np.searchsorted(junctions[1:-1], nodes + TIE_TOLERANCE, "right")
        self._distances = np.array([nodes - junctions[lines], junctions[lines + 1] - nodes])
        self._line_lengths = np.diff(junctions)[lines]
        self.lines, self._rows = np.unique(lines, return_inverse=True)
        self.delay = int(np.diff(waveguide.junctions)[self.lines].max()) + len(STENCIL) + 1
        block_count = -(-(self.delay + epoch_length) // waveguide.block_length)
        length = block_count * waveguide.block_length
        self._waves = np.zeros((2, len(self.lines), length, len(basis)))
        self._waves[:, :, -self.delay :] = waveguide.get_entering_waves(
            self.lines, -self.delay, self.delay
        )

    def record_block(self) -> None:
        """Store the block that the waveguide has just scattered."""
        length = self._waveguide.block_length
        first = self._waveguide.step - length
        start = first % self._waves.shape[2]
        self._waves[:, :, start : start + length] = self._waveguide.get_entering_waves(
            self.lines, first, length
        )

    def interpolate_waves(self, steps: Array, points: slice) -> tuple[Array, Array]:
        """Return U and its rate per fine step, each `[direction, time, point]`.

        The rate is linear within a step, with van Leer's monotonised central slope, so that a
        jump does not overshoot. On a jump it is the mean of both sides. `steps` are the times, in
        fine steps.
        """
        entry = steps[:, None] - self._distances[:, None, points]
        whole = np.floor(entry + TIE_TOLERANCE)
        fraction = entry - whole
        samples = np.add.outer(STENCIL, whole.astype(int))
        samples = np.maximum(samples, -self._line_lengths[points])  # none entered before that
        _, line_count, length, component_count = self._waves.shape
        coarse, phases = np.divmod(samples, len(self._basis))
        rows = self._rows[points] + line_count * np.arange(2)[:, None, None]
        components = self._waves.reshape(-1, component_count).take(
            rows * length + coarse % length, 0
        )
        waves = np.einsum("...c,...c->...", components, self._basis.take(phases, 0))
        rates = np.diff(waves, axis=0)
        differences = np.diff(rates, axis=0)
        _, backward, forward = differences
        bound = 2 * np.abs(_select_minmod(backward, forward))
        slope = np.clip((backward + forward) / 2, -bound, bound)
        value = waves[2] + fraction * (rates[2] + slope * (fraction - 1) / 2)
        # Between two steps the rate is their mean, corrected to fourth order where it is smooth.
        is_tie = (fraction < TIE_TOLERANCE) & (samples[1] < samples[2])
        curvature = _select_minmod(*np.diff(differences, axis=0))
        change = np.where(is_tie, -backward / 2 - curvature / 6, slope * (fraction - 0.5))
        return value, rates[2] + change


def _select_minmod(first: Array, second: Array) -> Array:
    """Return the one of lesser magnitude where both have one sign, and zero elsewhere."""
    return np.clip(first, np.minimum(second, 0), np.maximum(second, 0))
