"""Consecutive layers, as arrays."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from nlk.media.layers import Layer
from nlk.validation import Array, check_allocation_size

ROUNDING_TOLERANCE = 1e-12  # relative differences below it are taken for rounding error
PERIODICITY_TOLERANCE = 1e-10  # looser, since merged thicknesses are sums
WORKING_VALUES_PER_LAYER = 40  # what a solver allocates for each layer of the domain


class Stack(NamedTuple):
    """Layers side by side, the first starting at x = 0. Each field is indexed `[layer]`.

    `loss_exponent` is g = arctan(1/Q)/π. Where it is zero, `reference_omega` is one.
    """

    thickness: Array
    modulus: Array
    density: Array
    loss_exponent: Array
    reference_omega: Array

    @classmethod
    def from_layers(cls, layers: Sequence[Layer]) -> Self:
        """Return the stack of these layers, in order."""
        rows = [
            (
                layer.thickness,
                layer.modulus,
                layer.density,
                math.atan(1 / layer.quality_factor) / math.pi,
                layer.reference_omega if layer.quality_factor < math.inf else 1,
            )
            for layer in layers
        ]
        return cls(*np.array(rows).T.copy())

    @property
    def edges(self) -> Array:
        """The positions of the interfaces and of both ends, `[layer + 1]`."""
        return np.concatenate([[0], np.cumsum(self.thickness)])

    @property
    def travel_time(self) -> Array:
        """The time in which a wave crosses each layer, without loss."""
        return self.thickness * np.sqrt(self.density / self.modulus)

    @property
    def impedance(self) -> Array:
        """The density times the wave speed of each layer, without loss."""
        return np.sqrt(self.density * self.modulus)

    @property
    def is_lossy(self) -> bool:
        """Whether any layer has a finite quality factor."""
        return bool(self.loss_exponent.any())

    def compute_speed_factor(self, omega: Array) -> Array:
        """Return the complex wave speed over the lossless one, (−iω/ω₀)^g, as `[layer, ω]`.

        For a lossless stack the result is ones, of shape `[layer, 1]`.
        """
        if not self.is_lossy:
            return np.ones((len(self.thickness), 1))
        exponents, indices = np.unique(self.loss_exponent, return_inverse=True)
        powers = np.exp(np.outer(exponents, np.log(-1j * omega)))
        return powers[indices] * (self.reference_omega**-self.loss_exponent)[:, None]

    def find_layers(self, x: Array) -> Array:
        """Return the index of the layer at each x; an interface belongs to the layer after it."""
        edges = self.edges
        tolerance = min(ROUNDING_TOLERANCE * edges[-1], self.thickness.min() / 1000)
        return np.searchsorted(edges[1:-1], x + tolerance, side="right")

    def select_layers(self, indices: Array | slice) -> Stack:
        """Return the stack of the layers at `indices`."""
        return Stack(*(column[indices] for column in self))

    def repeat_to_length(self, length: float) -> Stack:
        """Return the stack repeated and cut off at `length`."""
        period = self.thickness.sum()
        cell_count = math.ceil(length / period)
        check_allocation_size(
            WORKING_VALUES_PER_LAYER * cell_count * len(self.thickness),
            f"the layers of {cell_count:,} cells",
            "shorten the domain",
        )
        starts = np.add.outer(np.arange(cell_count) * period, self.edges[:-1]).ravel()
        layer_count = np.searchsorted(starts, length * (1 - ROUNDING_TOLERANCE))
        stack = self.select_layers(np.arange(layer_count) % len(self.thickness))
        remainder = length - starts[layer_count - 1]
        if abs(remainder - stack.thickness[-1]) > ROUNDING_TOLERANCE * length:
            stack.thickness[-1] = remainder
        return stack

    def merge_equal_layers(self) -> Stack:
        """Return the same stack with adjacent layers of one material joined."""
        properties = np.array(self[1:])
        is_same = _are_close(properties[:, 1:], properties[:, :-1], ROUNDING_TOLERANCE).all(0)
        if not is_same.any():
            return self
        starts = np.flatnonzero(np.append(True, ~is_same))
        thickness = np.add.reduceat(self.thickness, starts)
        return self.select_layers(starts)._replace(thickness=thickness)

    def find_primitive_cell(self) -> Stack:
        """Return the shortest cell that, repeated, gives the same bar as this one repeated."""
        cell = self.merge_equal_layers()
        rows = np.transpose(cell)
        if len(rows) > 1 and _are_close(rows[0, 1:], rows[-1, 1:], ROUNDING_TOLERANCE).all():
            rows[0, 0] += rows[-1, 0]  # the first and last layers join across the cell boundary
            rows = rows[:-1]
        divisors = (count for count in range(2, len(rows) // 2 + 1) if len(rows) % count == 0)
        for count in divisors:
            if _are_close(rows[count:], rows[:-count], PERIODICITY_TOLERANCE).all():
                return cell.repeat_to_length(rows[:count, 0].sum())
        return cell


def _are_close(first: Array, second: Array, tolerance: float) -> Array:
    """Compare non-negative arrays to a relative `tolerance`, at a tenth of `np.isclose`'s cost."""
    return np.abs(first - second) <= tolerance * second
