"""The search over grids and bond counts, shared by every source of `learn`."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from nlk.learning.dispersion_fit import DispersionFitProblem, KernelFit, fit_kernel
from nlk.learning.grid import GridConstraints
from nlk.progress import track_progress

MIN_HORIZON_STEP = 0.2  # in shortest wavelengths; a smaller step hardly changes the fit
BISECTION_RESOLUTION = 0.04  # relative, in the bond count


class Candidate(NamedTuple):
    """A fit and its score; lower is better."""

    fit: KernelFit
    score: float


def search_bond_counts(
    problem: DispersionFitProblem,
    spacings: Sequence[float],
    grid: GridConstraints,
    max_horizon: float,
    compute_score: Callable[[KernelFit], float],
    goal: float = -math.inf,
    growth_factor: float = 1.2,
    max_stall_count: float = math.inf,
) -> list[Candidate]:
    """Fit geometrically increasing bond counts on each spacing; bisect once `goal` is met.

    Args:
        problem: The waves to fit.
        spacings: The grids to try; of two equal candidates, the later one is preferred.
        grid: The user's constraints, which may shorten `max_horizon`.
        max_horizon: The longest horizon to try [length].
        compute_score: The quantity to minimise.
        goal: A score that suffices. Among candidates that meet it, fewer bonds are better.
        growth_factor: The ratio of successive bond counts.
        max_stall_count: A spacing is abandoned this many fits after its best score.

    Returns:
        The feasible candidates, best first.
    """
    candidates: list[Candidate] = []

    def try_bond_count(spacing: float, bond_count: int) -> bool:
        """Record the candidate, if it is feasible, and return whether it meets the goal."""
        if fit := fit_kernel(problem, spacing, bond_count):
            candidates.append(Candidate(fit, compute_score(fit)))
        return fit is not None and candidates[-1].score <= goal

    sufficient_count = None
    for spacing in track_progress(spacings, "grids"):
        max_count = grid.get_max_bond_count(spacing, max_horizon)
        step = max(1, round(MIN_HORIZON_STEP * math.tau / (problem.max_wavenumber * spacing)))
        counts = _generate_bond_counts(max_count, step, growth_factor)
        start = len(candidates)
        low = 0
        for high in [min(sufficient_count, max_count)] if sufficient_count else counts:
            if try_bond_count(spacing, high):
                while high - low > 1 + BISECTION_RESOLUTION * low:
                    # A later spacing seldom saves more than one bond, so that is tried first.
                    middle = high - 1 if high == sufficient_count else (low + high) // 2
                    low, high = (low, middle) if try_bond_count(spacing, middle) else (middle, high)
                sufficient_count = high
                break
            low = high
            scores = [candidate.score for candidate in candidates[start:]]
            if scores and len(scores) - 1 - scores.index(min(scores)) >= max_stall_count:
                break
    return sorted(candidates[::-1], key=lambda each: (max(each.score, goal), each.fit.kernel.bonds))


def _generate_bond_counts(max_count: int, min_step: int, growth_factor: float) -> Iterator[int]:
    """Yield increasing bond counts from 1 to `max_count`."""
    count = 1
    while count < max_count:
        yield count
        count = max(count + min_step, int(count * growth_factor))
    yield max_count
