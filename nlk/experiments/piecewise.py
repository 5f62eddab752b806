"""A load as data: adaptive piecewise Chebyshev interpolation of a function of one variable."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from nlk.quadrature import make_quadrature, subdivide_intervals
from nlk.validation import Array

type Polynomial = scipy.interpolate.PPoly  # an alias is lazy, so `import nlk` stays quick

NODE_COUNT = 8  # on each panel
NODE_INSET = 1e-9  # of a panel, so that a jump on its edge belongs to neither side
NODES = np.sin(np.linspace(0, np.pi / 2, NODE_COUNT)) ** 2  # Chebyshev points on [0, 1]
NODES[[0, -1]] = NODE_INSET, 1 - NODE_INSET
TO_POWERS = np.linalg.inv(np.vander(NODES))
TO_CHEBYSHEV = np.linalg.inv(np.polynomial.chebyshev.chebvander(2 * NODES - 1, NODE_COUNT - 1))

INTERPOLATION_TOLERANCE = 1e-7  # of the peak, on the two highest Chebyshev coefficients
NEGLIGIBLE_RATIO = 1e-10  # of the peak; below it a load is outside its support
JUMP_ERROR = 1e-3  # of the peak; a refined panel with a larger error holds a jump
CURVATURE_NOISE_RATIO = 1e-11  # of the peak; less bending across a panel is rounding error
SPLIT_COUNT = 8  # parts into which a panel is refined
MAX_REFINEMENT_COUNT = 12  # 8⁻¹² of a panel is near rounding error
MAX_REFINED_VALUE_COUNT = 2**23  # in one refinement; only noise needs more
MAX_QUADRATURE_PHASE = 3.0  # radians across a panel; NODE_COUNT Gauss nodes then err by 1e-12


@dataclass(frozen=True, eq=False)
class PiecewiseLoad:
    """One or more functions of one variable, the load's terms, which vanish outside `support`.

    Attributes:
        polynomial: Gives `[x, term]`.
        peak: The greatest magnitude of any term.
        continuation_start: Where the user's function ends, and any extrapolation begins.
    """

    polynomial: Polynomial
    peak: float
    continuation_start: float = np.inf

    @property
    def edges(self) -> Array:
        """The edges of the panels, on each of which the load is one polynomial."""
        return self.polynomial.x

    @property
    def support(self) -> tuple[float, float]:
        """The interval outside which the load is zero."""
        return float(self.edges[0]), float(self.edges[-1])

    def __call__(self, x: Array) -> Array:
        """Return the load at `x`, as `[x, term]`."""
        clipped = x.clip(*self.support)
        return self.polynomial(clipped) * (clipped == x)[..., None]

    def scale_values(self, factor: float) -> PiecewiseLoad:
        """Return the load times a positive `factor`."""
        polynomial = scipy.interpolate.PPoly.construct_fast(factor * self.polynomial.c, self.edges)
        return PiecewiseLoad(polynomial, factor * self.peak, self.continuation_start)

    @cached_property
    def _antiderivative(self) -> scipy.interpolate.PPoly:
        """The integral from the start of the support."""
        return self.polynomial.antiderivative()

    def compute_integral(self, x: Array) -> Array:
        """Return the integral up to `x`, as `[x, term]`."""
        return self._antiderivative(x.clip(*self.support))

    def make_quadrature(
        self, max_frequency: float = 0, stop: float = np.inf
    ) -> tuple[Array, Array]:
        """Return nodes and weights up to `stop`, for the load times a wave of `max_frequency`."""
        max_width = MAX_QUADRATURE_PHASE / max_frequency if max_frequency else np.inf
        edges = np.minimum(self.edges[: np.searchsorted(self.edges, stop) + 1], stop)
        return make_quadrature(subdivide_intervals(edges, max_width), NODE_COUNT)

    @cached_property
    def steps(self) -> Array:
        """The change across each of `edges`, the first and last included, as `[edge, term]`."""
        coefficients = self.polynomial.c
        widths = np.diff(self.edges)[:, None]
        steps = np.zeros((len(self.edges), coefficients.shape[2]))
        steps[:-1] = coefficients[-1]
        steps[1:] -= np.polynomial.polynomial.polyval(widths, coefficients[::-1], tensor=False)
        return steps

    @cached_property
    def typical_frequency(self) -> float:
        """√(∫|f″|/∫|f|), the angular frequency of a sinusoid, or one over the length of a box."""
        edges = self.edges[self.edges <= self.continuation_start]
        x, weights = make_quadrature(edges, 2)
        curvature = np.abs(self.polynomial(x, 2)).sum(1)
        curvature *= curvature * weights**2 > CURVATURE_NOISE_RATIO * self.peak
        integral = weights @ np.abs(self.polynomial(x)).sum(1)
        jumps = np.abs(self.steps[self.edges < self.continuation_start]).sum(1)
        jumps *= jumps > JUMP_ERROR * self.peak
        repeated_jumps = jumps.sum() - self.peak  # a single step has no scale
        return float(max(np.sqrt(weights @ curvature / integral), repeated_jumps / integral))


def interpolate_adaptively(
    function: Callable[[Array], Array], edges: Array
) -> PiecewiseLoad | None:
    """Sample `function` on the panels between `edges`, and refine those where it is rough.

    Args:
        function: Maps a vector x to `[x, term]`. It is called only inside `edges`.
        edges: Ascending. A feature that falls between the samples of these panels is not seen.

    Returns:
        The interpolant, or `None` if every sample is zero.
    """
    starts = edges[:-1]
    widths = np.diff(edges)
    initial_width = widths.max()
    accepted = []
    peak = 0.0
    accepted_integral = 0.0
    for level in range(MAX_REFINEMENT_COUNT + 1):
        x = np.minimum(starts + NODES[:, None] * widths, edges[-1])
        values = function(x.ravel()).reshape(NODE_COUNT, len(starts), -1)
        magnitudes = np.abs(values).max(0).max(1)
        peak = max(peak, float(magnitudes.max()))
        nonzero = np.flatnonzero(magnitudes > NEGLIGIBLE_RATIO * peak)
        starts, widths, magnitudes = (array[nonzero] for array in (starts, widths, magnitudes))
        values = values[:, nonzero]
        errors = np.abs(np.tensordot(TO_CHEBYSHEV[-2:], values, 1)).max((0, 2), initial=0)
        # A panel at a jump never converges pointwise, so its fraction of the integral decides.
        scale = min(peak * initial_width, accepted_integral + magnitudes @ widths)
        is_rough = errors * widths > INTERPOLATION_TOLERANCE * scale
        refined_value_count = is_rough.sum() * SPLIT_COUNT * NODE_COUNT * values.shape[2]
        is_rough &= level < MAX_REFINEMENT_COUNT and refined_value_count < MAX_REFINED_VALUE_COUNT
        has_jump = errors > JUMP_ERROR * peak
        values[:, has_jump] = values[:, has_jump].mean(0)  # a polynomial would overshoot
        accepted.append((starts[~is_rough], widths[~is_rough], values[:, ~is_rough]))
        accepted_integral += magnitudes[~is_rough] @ widths[~is_rough]
        if not is_rough.any():
            break
        widths = widths[is_rough] / SPLIT_COUNT
        starts = (starts[is_rough, None] + widths[:, None] * np.arange(SPLIT_COUNT)).ravel()
        widths = np.repeat(widths, SPLIT_COUNT)
    if not peak:
        return None
    all_starts, all_widths, all_values = zip(*accepted)
    polynomial = _assemble_panels(
        np.concatenate(all_starts), np.concatenate(all_widths), np.concatenate(all_values, 1)
    )
    # Rounding must not move the end of the support off the end of the interval.
    if edges[-1] - polynomial.x[-1] < NODE_INSET * initial_width:
        polynomial.x[-1] = edges[-1]
    return PiecewiseLoad(polynomial, peak)


def _assemble_panels(starts: Array, widths: Array, values: Array) -> scipy.interpolate.PPoly:
    """Return the polynomial with `values[node, panel, term]`, and zero between the panels."""
    stops = starts + widths
    order = np.argsort(starts)
    gaps = starts[order[1:]] - stops[order[:-1]]
    before_gap = order[np.append(gaps > widths[order[:-1]] / SPLIT_COUNT**2, True)]
    edges = np.sort(np.concatenate([starts, stops[before_gap]]))
    coefficients = np.zeros((NODE_COUNT, len(edges) - 1, values.shape[2]))
    scales = widths ** np.arange(NODE_COUNT)[::-1, None]
    powers = np.tensordot(TO_POWERS, values - values[0], 1) / scales[..., None]
    powers[-1] += values[0]  # apart, so that a constant has no rounding error in its derivatives
    coefficients[:, np.searchsorted(edges, starts, "right") - 1] = powers
    return scipy.interpolate.PPoly.construct_fast(coefficients, edges)
