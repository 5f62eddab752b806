"""A medium's two waves at some frequencies: a shape in each group, and a factor between groups."""

import math
from collections.abc import Sequence

import numpy as np

from nlk.fourier import compute_factor, tabulate_powers
from nlk.media.homogeneous_solutions import DIRECTIONS, WaveMedium
from nlk.solvers.frequency_domain.elements import Stencils
from nlk.validation import Array

EXPONENTIAL_COST = 16  # in complex multiplications


def compute_powers(phase: Array, exponents: Array) -> Array:
    """Return exp(i·n·`phase`) as `[n, ω]` for integers n ≥ 0.

    With n = a·B + b and B near √n, it is the product of entries of two short tables.
    """
    size = math.isqrt(int(exponents.max())) + 1
    if len(exponents) == 1 or len(exponents) * EXPONENTIAL_COST < 2 * size:
        return compute_factor(np.outer(exponents, 1j * phase))
    fine = tabulate_powers(compute_factor(1j * phase), size + 1)
    powers = tabulate_powers(fine[-1], size)[exponents // size]
    powers *= fine[exponents % size]
    return powers


class Waves:
    """The solutions of `medium` at `omega`, on the nodes of each of `all_stencils`."""

    def __init__(self, medium: WaveMedium, omega: Array, all_stencils: Sequence[Stencils]) -> None:
        self.omega = omega
        self.is_periodic = medium.is_periodic
        nodes = np.concatenate([stencils.nodes for stencils in all_stencils])
        node_groups = np.concatenate([stencils.node_groups for stencils in all_stencils])
        nodes, first_uses, rows = np.unique(nodes, return_index=True, return_inverse=True)
        stops = np.cumsum([len(stencils.nodes) for stencils in all_stencils])
        self._rows = dict(zip(map(id, all_stencils), np.split(rows, stops[:-1])))
        self._solutions = medium.compute_solutions(omega, nodes)
        self.phase = self._solutions.phase
        # A group's amplitude is the wave's amplitude at the group's first node.
        self._groups, first_nodes, indices = np.unique(
            node_groups[first_uses], return_index=True, return_inverse=True
        )
        log_amplitude = self._solutions.log_amplitude
        self._log_amplitude = log_amplitude[:, first_nodes]
        self._envelope = np.exp(log_amplitude - self._log_amplitude[:, indices])

    def compute_shapes(self, field: str, stencils: Stencils) -> Array:
        """Return `field` at the nodes of `stencils`, as `[direction, node, ω]`."""
        if field == "displacement":
            return self.compute_shapes("velocity", stencils) * (1j / self.omega)
        rows = self._rows[id(stencils)]
        shapes = getattr(self._solutions, field).take(rows, 1)
        shapes *= self._envelope.take(rows, 1)
        return shapes

    def compute_propagators(self, direction: int, origins: Array, groups: Array) -> Array:
        """Return the factor `[group, ω]` on a wave from `origins` on to `groups`, downstream."""
        if self.is_periodic:
            return compute_powers(self.phase, DIRECTIONS[direction] * (groups - origins))
        log_amplitude = self._log_amplitude[direction]
        start = log_amplitude[np.searchsorted(self._groups, origins)]
        return compute_factor(log_amplitude[np.searchsorted(self._groups, groups)] - start)
