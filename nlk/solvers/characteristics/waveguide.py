"""A digital waveguide: two shift registers, with Kelly-Lochbaum scattering at the junctions.

Node p lies p steps from the left end, of P in all. At step n its right-going wave has the index
n + P − p and its left-going wave n + p, so a wave keeps its index as it travels, and only the
junctions cost any work. Each entry is a row of independent components.
"""

import numpy as np

from nlk.progress import split_into_chunks
from nlk.quadrature import subdivide_intervals
from nlk.validation import Array, check_allocation_size

MAX_LINE_RATIO = 4  # to the mean line; a longer one is cut, so that its history stays short
DENSE_LINE_LENGTH = 4  # up to this mean length every node is a junction, and slices serve
CHUNK_VALUE_COUNT = 2**14  # scattered at once, so that they stay in the cache
MIN_SHIFT_INTERVAL = 1024  # steps between moves of the registers' contents to their start


class Waveguide:
    """Lines of these `delays` and `impedance`, between ends with these `end_reflections`.

    Attributes:
        junctions: The node of each junction, the two ends included.
        block_length: The steps that `scatter_block` takes: the shortest distance between them.
        step: The next step.
        registers: For each direction, `[index, component]`.
    """

    def __init__(
        self, delays: Array, impedance: Array, end_reflections: Array, component_count: int
    ) -> None:
        interfaces = np.append(0, np.cumsum(delays))
        self._is_dense = delays.mean() <= DENSE_LINE_LENGTH
        max_length = 1 if self._is_dense else MAX_LINE_RATIO * delays.mean()
        self.junctions = np.round(subdivide_intervals(interfaces, max_length)).astype(int)
        self.block_length = int(np.diff(self.junctions).min())
        self.step = 0
        self._length = int(interfaces[-1])
        self._end_reflections = end_reflections.tolist()
        self._reflections = np.zeros((len(self.junctions), 1))
        reflections = -np.diff(impedance) / (impedance[:-1] + impedance[1:])
        self._reflections[np.searchsorted(self.junctions, interfaces[1:-1]), 0] = reflections
        if self._is_dense:  # NumPy is slow to broadcast along a short axis
            self._reflections = np.repeat(self._reflections, component_count, 1)
        self._first_step = 0  # the step that index 0 stands for
        self._shift_interval = max(self._length, MIN_SHIFT_INTERVAL)
        shape = (2, self._length + self._shift_interval + self.block_length, component_count)
        check_allocation_size(np.prod(shape, dtype=float), "the DNS", "shorten the domain")
        buffers = np.zeros(shape)
        self._offsets = np.array([self._length - self.junctions, self.junctions])
        width = self.block_length * component_count
        windows = np.lib.stride_tricks.sliding_window_view(
            buffers.reshape(2, -1), width, 1, writeable=True
        )
        self._right, self._left = windows[:, ::component_count]  # [index, block · component]
        self.registers = list(buffers)
        if self._is_dense:  # reversed in memory, so that a slice over junctions is contiguous
            self.registers[0] = self._right = buffers[0, ::-1]

    def scatter_block(self, low: int, high: int, sources: dict[int, Array]) -> None:
        """Advance one block of steps at the junctions from `low` to before `high`.

        `sources[end][step, component]` is added to the wave that leaves that end.
        """
        if (index := self.step - self._first_step) >= self._shift_interval:
            for register in self.registers:
                register[: self._length] = register[index : index + self._length]
                register[self._length :] = 0
            self._first_step = self.step
            index = 0
        last = len(self.junctions) - 1
        if low == 0:
            self._reflect_at_end(0, self._left[index], self._right[index + self._length], sources)
        if high > last:
            self._reflect_at_end(1, self._right[index], self._left[index + self._length], sources)
        low = max(low, 1)
        high = min(high, last)
        if self._is_dense:
            right = self._right[index + self._length - low : index + self._length - high : -1]
            left = self._left[index + low : index + high]
            scattered = (right - left) * self._reflections[low:high]
            right += scattered
            left += scattered
        else:
            for chunk in split_into_chunks(high - low, self._right.shape[1], CHUNK_VALUE_COUNT):
                right_rows, left_rows = self._offsets[:, low:high][:, chunk] + index
                right = self._right[right_rows]
                left = self._left[left_rows]
                scattered = right - left
                scattered *= self._reflections[low:high][chunk]
                self._right[right_rows] = np.add(right, scattered, out=right)
                self._left[left_rows] = np.add(left, scattered, out=left)
        self.step += self.block_length

    def _reflect_at_end(
        self, side: int, arriving: Array, leaving: Array, sources: dict[int, Array]
    ) -> None:
        """Set the block that is `leaving` an end from the one `arriving` there."""
        np.multiply(arriving, self._end_reflections[side], out=leaving)
        if side in sources:
            leaving += sources[side][self.step : self.step + self.block_length].ravel()

    def get_entering_waves(self, lines: Array, first_step: int, step_count: int) -> Array:
        """Return what entered `lines` at some steps, as `[direction, line, step, component]`.

        A wave is held only until it reaches the next junction, and the result is valid until then.
        """
        indices = np.array([self._offsets[0, lines], self._offsets[1, lines + 1]])
        indices += first_step - self._first_step
        if step_count == self.block_length and first_step >= 0:
            waves = np.array([self._right[indices[0]], self._left[indices[1]]])
            return waves.reshape(2, len(lines), step_count, -1)
        indices = (indices[..., None] + np.arange(step_count)).clip(0)
        return np.array([register[rows] for register, rows in zip(self.registers, indices)])
