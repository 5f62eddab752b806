"""Where a medium's solutions are evaluated, and how they are interpolated from there.

Each layer is cut into elements, in which a wave is close to a polynomial. In a periodic medium
the nodes of one cell serve all cells, so the cost does not depend on the number of cells.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy

from nlk.media.homogeneous_solutions import WaveMedium
from nlk.quadrature import evaluate_lagrange_basis, get_gauss_rule
from nlk.validation import Array, check_allocation_size

MAX_ELEMENT_PHASE = 4.0  # radians across an element
INTERPOLATION_TOLERANCE = 3e-5  # at the highest frequency, where little of a load is left
VALUES_PER_ELEMENT = 200  # of the working arrays under a force
POSITION_TOLERANCE = 1e-13  # of the domain: an interface belongs to the layer after it


class Stencils(NamedTuple):
    """How to interpolate to some positions.

    Attributes:
        groups: `[position]`. A wave has one amplitude in a group, which is a cell of a periodic
            medium and an element of a finite one. Groups ascend with x.
        nodes: `[node]`, positions in the medium's stack.
        node_groups: `[node]`; zero in a periodic medium.
        columns: `[position, order]`, indices of `nodes`.
        weights: `[position, order]`.
    """

    groups: Array
    nodes: Array
    node_groups: Array
    columns: Array
    weights: Array

    def make_matrix(
        self, positions: slice = slice(None), copies: Array | None = None
    ) -> scipy.sparse.csr_array:
        """Return the interpolation to some `positions` as a sparse matrix `[position, node]`.

        With `copies[position]`, the columns are several copies of the nodes, one after another.
        """
        weights = self.weights[positions]
        copies = np.zeros(1, int) if copies is None else copies
        columns = self.columns[positions] + len(self.nodes) * copies[:, None]
        pointers = np.arange(0, weights.size + 1, weights.shape[1])
        shape = len(weights), len(self.nodes) * (copies.max() + 1)
        return scipy.sparse.csr_array((weights.ravel(), columns.ravel(), pointers), shape)


class Elements:
    """The elements of `medium` on a domain of `length`, for frequencies up to `max_omega`."""

    def __init__(self, medium: WaveMedium, length: float, max_omega: float) -> None:
        self._medium = medium
        self._length = length
        phases = max_omega * medium.stack.travel_time
        self._counts = np.ceil(phases / MAX_ELEMENT_PHASE)
        self._first_elements = np.append(0, np.cumsum(self._counts))
        self._layer_edges = medium.stack.edges
        phase = (phases / self._counts).max()
        self.order = 2
        while 2 * (phase / 4) ** self.order > INTERPOLATION_TOLERANCE * math.factorial(self.order):
            self.order += 1

    def _get_position(self, element_coordinate: Array) -> Array:
        """Return x in the stack at a fractional element index."""
        return np.interp(element_coordinate, self._first_elements, self._layer_edges)

    def _locate_positions(self, x: Array) -> tuple[Array, Array, Array]:
        """Return the cell of each x, its position in that cell, and its fractional element."""
        tolerance = POSITION_TOLERANCE * self._length
        x = np.minimum(x + tolerance, self._length - 100 * tolerance)
        cells, local = np.divmod(x, self._layer_edges[-1])
        return cells, local, np.interp(local, self._layer_edges, self._first_elements)

    def find_edges(self, low: float, high: float) -> Array:
        """Return the edges of the elements that lie between `low` and `high`."""
        cells, _, coordinates = self._locate_positions(np.array([low, high]))
        first, last = np.ceil(cells * self._first_elements[-1] + coordinates)
        check_allocation_size(
            VALUES_PER_ELEMENT * (last - first), "the force's quadrature", "smooth its signal"
        )
        cells, elements = np.divmod(np.arange(first, last), self._first_elements[-1])
        return (cells * self._layer_edges[-1] + self._get_position(elements)).clip(low, high)

    def make_stencils(self, x: Array) -> Stencils:
        """Return stencils for ascending `x`. A few positions are their own nodes."""
        cells, local, coordinates = self._locate_positions(x)
        elements, fractions = np.divmod(coordinates, 1)
        used, indices = np.unique(elements, return_inverse=True)
        if len(x) <= self.order * len(used):
            nodes = local
            node_groups = elements
            columns = np.arange(len(x))[:, None]
            weights = np.ones(columns.shape)
        else:
            nodes = self._get_position(np.add.outer(used, get_gauss_rule(self.order)[0]).ravel())
            node_groups = np.repeat(used, self.order)
            columns = self.order * indices[:, None] + np.arange(self.order)
            weights = evaluate_lagrange_basis(self.order, fractions)
        if self._medium.is_periodic:
            return Stencils(cells.astype(int), nodes, np.zeros(len(nodes), int), columns, weights)
        return Stencils(elements.astype(int), nodes, node_groups.astype(int), columns, weights)
