"""Whether a mesh can meet a tolerance over a band, for an exactly known dispersion relation.

The error bounds are inequalities of the fit, so one fit answers that.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from nlk.learning.bond_search import search_bond_counts
from nlk.learning.dispersion_fit import STABILITY_FLOOR, DispersionFitProblem, fit_kernel
from nlk.learning.exact_problem import ExactDispersion
from nlk.learning.grid import NYQUIST_TOLERANCE, GridConstraints
from nlk.media.kernel import Kernel

# Horizons are in shortest wavelengths.
MAX_HORIZON = 40  # enough for a stop band of 0.1% of the band edge
MAX_RELAXED_HORIZON = 14  # without a band edge to resolve, a longer one adds 2% to the band
MAX_NONNEGATIVE_HORIZON = 0.7  # of the full band; longer positive bonds only add dispersion
MAX_LOSSY_BOND_COUNT = 40  # down to half the preferred spacing; constant Q would use any number
MAX_BOND_DECAY = 5  # Im k times the horizon; longer bonds bring spurious roots near the branch
RELAXED_BASIS_SIZE = 8  # more functions would raise the highest frequency past every ceiling
FINE_GRID_ANGLE = 1.0  # kh of the shortest wave, below which K(r) should be a smooth curve
SMOOTHING_FACTOR = 1.4  # there the shortest sufficient horizon leaves ripples, and this does not
CHAIN_MATCH_RATIO = 0.85  # of the band: a chain that matches there has an equiripple error


class Relaxation(NamedTuple):
    """The properties that a kernel keeps or gives up so that a mesh can meet the tolerance.

    Attributes:
        bounds_phase: Whether the phase error is bounded as well as the group velocity's.
        ceiling_ratio: The greatest ω over that of a nearest-neighbour chain, 2c₀/h, which is the
            factor by which the stable time step shrinks; `None` to stop the waves of the gap.
        holds_wave_speed: Whether c₀ is exact, not only within the tolerance.
        allows_short_waves: Whether ω(k) may dip back into the valid band at large k.
    """

    bounds_phase: bool = False
    ceiling_ratio: float | None = None
    holds_wave_speed: bool = True
    allows_short_waves: bool = False


class Specification(NamedTuple):
    """A band, the tolerance within it, and the relaxation under which that is to be met."""

    max_omega: float
    tolerance: float
    relaxation: Relaxation
    lower_end_ratio: float = 0.0

    @property
    def min_omega(self) -> float:
        """The bottom of the band."""
        return self.lower_end_ratio * self.max_omega


class FeasibilityTest:
    """Fits of one medium on one mesh, each to a `Specification`.

    Args:
        dispersion: The waves to carry.
        grid: The user's constraints.
        band_limit: The greatest top of the band that the medium allows.
        preferred_spacings: The spacings to try if the user gave none, best first.
        gap_ceiling: The greatest ω of a kernel that stops the waves of the first stop band.
        max_phase_omega: The frequency above the valid band up to which the phase is fitted.
    """

    def __init__(
        self,
        dispersion: ExactDispersion,
        grid: GridConstraints,
        band_limit: float,
        preferred_spacings: Sequence[float],
        gap_ceiling: float,
        max_phase_omega: float = 0.0,
    ) -> None:
        self.dispersion = dispersion
        self.grid = grid
        self.band_limit = band_limit
        self.gap_ceiling = gap_ceiling
        self._preferred_spacings = preferred_spacings
        self._max_phase_omega = max_phase_omega
        self._max_wavenumber = float(dispersion.medium.wavenumber(band_limit).real)
        self._build_band_problem = cache(dispersion.build_problem)
        self._kernels: dict[Specification, Kernel | None] = {}
        grid.check_resolution(self._max_wavenumber)

    def fit_all_bonds(self, specification: Specification) -> Kernel | None:
        """Return a kernel with the longest horizon allowed; `None` if none is feasible."""
        if specification not in self._kernels:
            problem, spacings, max_horizon = self._build_problem(specification)
            fits = (
                fit_kernel(problem, spacing, self.grid.get_max_bond_count(spacing, max_horizon))
                for spacing in spacings
            )
            self._kernels[specification] = next((fit.kernel for fit in fits if fit), None)
        return self._kernels[specification]

    def fit_fewest_bonds(self, specification: Specification) -> Kernel | None:
        """Return the feasible kernel with the fewest bonds; `None` if there is none."""
        problem, spacings, max_horizon = self._build_problem(specification)
        candidates = search_bond_counts(
            problem, spacings[::-1], self.grid, max_horizon, lambda _: 0, goal=0, growth_factor=2
        )
        if not candidates:
            return None
        fit = candidates[0].fit
        spacing = fit.kernel.spacing
        is_fine = self.grid.spacing and problem.max_wavenumber * spacing < FINE_GRID_ANGLE
        if is_fine and fit.kernel.bonds > 1 and not self.grid.nonnegative:
            horizon = min(max_horizon, SMOOTHING_FACTOR * fit.kernel.horizon)
            fit = (
                fit_kernel(problem, spacing, self.grid.get_max_bond_count(spacing, horizon)) or fit
            )
        return fit.kernel

    def _build_problem(
        self, specification: Specification
    ) -> tuple[DispersionFitProblem, list[float], float]:
        """Return the fit problem, the spacings to try, and the longest horizon to try."""
        max_omega, tolerance, relaxation, _ = specification
        max_phase_omega = max(max_omega, self._max_phase_omega) if relaxation.bounds_phase else None
        problem = self._build_band_problem(
            specification.min_omega, max_omega, tolerance, max_phase_omega
        )
        if problem.max_wavenumber > self.grid.nyquist_wavenumber:
            return problem, [], 0
        spacings = self._list_spacings(specification, problem.max_wavenumber)
        problem = replace(problem, ceiling=self.gap_ceiling, nonnegative=self.grid.nonnegative)
        if not relaxation.holds_wave_speed:
            problem = replace(problem, wave_speed=None)
        if relaxation.allows_short_waves:
            problem = replace(problem, floor_ratio=STABILITY_FLOOR)
        if relaxation.ceiling_ratio:
            ceiling = relaxation.ceiling_ratio * 2 * self.dispersion.wave_speed / spacings[0]
            problem = replace(problem, ceiling=ceiling, min_basis_size=RELAXED_BASIS_SIZE)
        if relaxation.ceiling_ratio or not self.dispersion.has_long_wave_limit:
            spacings = spacings[:1]
        return problem, spacings, self._choose_max_horizon(problem, relaxation, spacings[0])

    def _choose_max_horizon(
        self, problem: DispersionFitProblem, relaxation: Relaxation, spacing: float
    ) -> float:
        """Return the length beyond which further bonds are not worth their cost."""
        if self.grid.nonnegative:
            return MAX_NONNEGATIVE_HORIZON * math.tau / self._max_wavenumber
        if not self.dispersion.has_long_wave_limit:
            horizon = MAX_LOSSY_BOND_COUNT * max(spacing, self._preferred_spacings[0] / 2)
            max_decay_rate = max(problem.wavenumber.imag.max(), 1 / horizon)
            return min(self.grid.horizon or horizon, MAX_BOND_DECAY / max_decay_rate)
        is_coarse = spacing * self._max_wavenumber > math.pi * (1 + NYQUIST_TOLERANCE)
        count = MAX_RELAXED_HORIZON if relaxation.ceiling_ratio or is_coarse else MAX_HORIZON
        return count * math.tau / problem.max_wavenumber

    def _list_spacings(self, specification: Specification, max_wavenumber: float) -> list[float]:
        """Return the spacings to try, best first."""
        if not self.grid.nonnegative or self.grid.spacing or self.grid.horizon:
            return self.grid.list_spacings(self._preferred_spacings, max_wavenumber)
        # Of all non-negative kernels with a given fourth moment, a chain has the least sixth,
        # which is what a laminate needs. Its group velocity is c₀·√(1 − (ωh/2c₀)²).
        omega = CHAIN_MATCH_RATIO * specification.max_omega
        speed = self.dispersion.wave_speed
        deficit = 1 - (float(self.dispersion.medium.group_velocity(omega)) / speed) ** 2
        spacing = 2 * speed / omega * math.sqrt(max(deficit, specification.tolerance))
        return [min(spacing, math.pi / self._max_wavenumber)]
