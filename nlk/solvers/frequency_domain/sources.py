"""The waves that interior sources radiate, by variation of parameters.

The field is a(x)·W→(x) + b(x)·W←(x). A point force f adds f·v/D to each wave's amplitude, where
v is the velocity of the other wave, and the Wronskian D = v→·σ← − v←·σ→ is constant. A jump q in
the velocity adds q·σ/D.
"""

import numpy as np
import scipy

from nlk.experiments.piecewise import NEGLIGIBLE_RATIO, NODE_COUNT, PiecewiseLoad
from nlk.quadrature import make_quadrature
from nlk.solvers.frequency_domain.elements import Elements
from nlk.solvers.frequency_domain.waves import Waves
from nlk.validation import Array


class InteriorSources:
    """Point sources for a profile, summed over segments that end at each group and each point.

    Args:
        profile: A force per unit volume, or an initial state.
        is_state: For an initial state, the sources are the jumps in velocity that cancel its
            gradient. The field that they give lacks the state itself, held as a rigid motion.
        elements: Those of the medium.
        x: The requested points, ascending.

    Attributes:
        inside: The slice of `x` that lies between the first source and the last.
        groups: The group of each segment.
    """

    def __init__(
        self, profile: PiecewiseLoad, is_state: bool, elements: Elements, x: Array
    ) -> None:
        self._is_state = is_state
        y, strengths = _make_point_sources(profile, is_state, elements, x)
        self.stencils = elements.make_stencils(y)
        self.inside = slice(*np.searchsorted(x, y[[0, -1]]))
        passed_counts = np.searchsorted(x[self.inside], y)
        is_start = np.diff(self.stencils.groups + passed_counts, prepend=-1) > 0
        self.groups = self.stencils.groups[is_start]
        self._segments_before = np.searchsorted(y[is_start], x[self.inside], "right")
        interpolation = self.stencils.make_matrix()
        pattern = np.arange(len(y)), np.append(np.flatnonzero(is_start), len(y))
        self._moments = [
            scipy.sparse.csr_array((values, *pattern)) @ interpolation for values in strengths.T
        ]

    def radiate_waves(self, waves: Waves, spectra: Array) -> Array:
        """Return the amplitude after each segment, for signals with `spectra[term, ω]`.

        The result is `[direction, segment, ω]`, in each wave's order of travel.
        """
        velocity = waves.compute_shapes("velocity", self.stencils)
        stress = waves.compute_shapes("stress", self.stencils)
        wronskian = velocity[0] * stress[1] - velocity[1] * stress[0]
        rates = (stress if self._is_state else velocity)[::-1] * (1 / wronskian)
        amplitudes = np.zeros((2, len(self.groups), len(waves.omega)), complex)
        for direction, order in enumerate((slice(None), slice(None, None, -1))):
            history = amplitudes[direction]
            for moments, spectrum in zip(self._moments, spectra):
                increments = moments @ (rates[direction] * spectrum).view(float)
                history += increments.view(complex)[order]
            if len(groups := self.groups[order]) > 1:
                propagators = waves.compute_propagators(direction, groups[:-1], groups[1:])
                for previous, propagator, current in zip(history, propagators, history[1:]):
                    current += propagator * previous
        return amplitudes

    def find_upstream_segments(self, direction: int) -> tuple[Array, Array]:
        """Return, for each point inside, the index of its amplitude and that amplitude's group."""
        counts = self._segments_before
        if direction == 0:
            return counts - 1, self.groups[counts - 1]
        return len(self.groups) - 1 - counts, self.groups[counts]


def _make_point_sources(
    profile: PiecewiseLoad, is_state: bool, elements: Elements, x: Array
) -> tuple[Array, Array]:
    """Return ascending positions, and the strengths `[source, term]` there."""
    cuts = [profile.edges, elements.find_edges(*profile.support), x.clip(*profile.support)]
    order = (NODE_COUNT + elements.order) // 2
    y, weights = make_quadrature(np.unique(np.concatenate(cuts)), order)
    if not is_state:
        return y, profile.polynomial(y) * weights[:, None]
    edges = profile.edges.copy()
    edges[-1] = np.nextafter(edges[-1], np.inf)  # the support includes its last point
    strengths = -np.concatenate([profile.polynomial(y, 1) * weights[:, None], profile.steps])
    y = np.concatenate([y, edges])
    indices = np.flatnonzero(np.abs(strengths[:, 0]) > NEGLIGIBLE_RATIO * profile.peak)
    indices = indices[np.argsort(y[indices])]
    return y[indices], strengths[indices]
