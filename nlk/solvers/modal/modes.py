"""The normal modes of a kernel between two mirrors: a cosine or sine series.

A free end mirrors evenly and a held end oddly. The mirrors need not lie on nodes of the lattice.
"""

import math

import numpy as np

from nlk.experiments.piecewise import MAX_QUADRATURE_PHASE, NODE_COUNT, PiecewiseLoad
from nlk.experiments.record import Fields
from nlk.fourier import compute_fourier_sums, evaluate_fourier_series
from nlk.media.kernel import Kernel
from nlk.quadrature import make_quadrature, subdivide_intervals
from nlk.validation import Array, check_allocation_size

SYNTHESIS_TOLERANCE = 1e-9
WAVENUMBER_TOLERANCE = 1e-12  # relative: a mode at exactly the greatest wavenumber counts
VALUES_PER_MODE = 100  # of the working arrays


class Modes:
    """The modes Re(c·exp(ikx)) up to `max_wavenumber`, with x measured from the left mirror.

    Args:
        kernel: The lattice.
        length: That of the domain.
        overhangs: How far the left and the right mirror lie outside the domain.
        parities: +1 for an even mirror and −1 for an odd one, left and right.
        max_wavenumber: At most π/h.

    Attributes:
        span: The distance between the mirrors.
        stiffness: ω² of each mode.
        damping: γ of each mode.
        norms: The integral of each mode's square.
    """

    def __init__(
        self,
        kernel: Kernel,
        length: float,
        overhangs: tuple[float, float],
        parities: list[int],
        max_wavenumber: float,
    ) -> None:
        self.kernel = kernel
        self.length = length
        self.overhangs = overhangs
        self.parities = parities
        self.span = length + sum(overhangs)
        self._first = 0 if parities[0] == parities[1] else 0.5
        self._factor = 1 if parities[0] > 0 else -1j
        last = max_wavenumber * (1 + WAVENUMBER_TOLERANCE) * self.span / np.pi
        check_allocation_size(VALUES_PER_MODE * last, "the kernel's modes", "shorten the domain")
        count = max(math.floor(last - self._first), 0) + 1
        self.k = (self._first + np.arange(count)) * np.pi / self.span
        self.stiffness = kernel.omega_squared(self.k).clip(0)
        self.damping = kernel.damping_rate(self.k)
        is_own_conjugate = np.abs(np.sin(self.k * kernel.spacing)) < WAVENUMBER_TOLERANCE
        self.norms = self.span / 2 * (1 + is_own_conjugate)

    def _get_angle(self, x: Array) -> Array:
        """Return the angle, from 0 to π between the mirrors, at x in the domain."""
        return (x + self.overhangs[0]) * (np.pi / self.span)

    def project_values(self, x: Array, weighted_values: Array) -> Array:
        """Return amplitudes `[row, mode]` from values times quadrature weights, `[row, x]`."""
        sums = compute_fourier_sums(weighted_values, self._get_angle(x), len(self.k), self._first)
        return (self._factor * sums).real / self.norms

    def project_profile(self, profile: PiecewiseLoad, baseline: Array | None = None) -> Array:
        """Return amplitudes `[term, mode]` of `profile`, less the polynomial `baseline` in x.

        A profile that touches an end keeps its value from there to the mirror.
        """
        edges = profile.edges
        if baseline is not None:
            edges = np.union1d(edges, [0, self.length])
        low = edges[0] - self.overhangs[0] * (edges[0] <= 0)
        high = edges[-1] + self.overhangs[1] * (edges[-1] >= self.length)
        max_width = MAX_QUADRATURE_PHASE / max(self.k[-1], 1 / self.span)
        x, weights = make_quadrature(
            subdivide_intervals(np.union1d(edges, [low, high]), max_width), NODE_COUNT
        )
        inside = x.clip(0, self.length)
        values = profile(inside).T - (0 if baseline is None else np.polyval(baseline, inside))
        return self.project_values(x, values * weights)

    def get_field_factors(self, field: str, count: int) -> Array:
        """Return c of `field` in the first `count` modes; for stress, per unit deceleration.

        The nonlocal stress is the one whose gradient balances the bonds' force.
        """
        k = self.k[:count]
        if field == "stress":
            return self._factor * 1j * self.kernel.density / np.where(k > 0, k, np.inf)
        return self._factor * (1j * k if field == "strain" else np.ones(len(k)))

    def synthesise_field(self, field: str, amplitudes: Array, x: Array) -> Array:
        """Return `field` at x as `[row, x]`, from `amplitudes[row, mode]` of the lowest modes."""
        coefficients = amplitudes * self.get_field_factors(field, amplitudes.shape[1])
        angle = self._get_angle(x)
        return evaluate_fourier_series(coefficients, angle, self._first, SYNTHESIS_TOLERANCE).real

    def compute_deceleration(self, state: Array) -> Array:
        """Return ω²a + γȧ for `state[2, ..., mode]`, which holds a and ȧ of the lowest modes."""
        count = state.shape[-1]
        return self.stiffness[:count] * state[0] + self.damping[:count] * state[1]

    def get_amplitudes(self, field: str, state: Array) -> Array:
        """Return the amplitudes that `field` takes from `state`; a third row is a deceleration."""
        if field == "stress":
            return state[2] if len(state) > 2 else self.compute_deceleration(state)
        return state[1] if field == "velocity" else state[0]

    def add_states(self, states: Array, rows: slice, x: Array, fields: Fields) -> None:
        """Add `states[2, time, mode]` to `fields[name][rows]`."""
        for name, field in fields.items():
            field[rows] += self.synthesise_field(name, self.get_amplitudes(name, states), x)
