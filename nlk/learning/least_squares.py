"""Least squares under linear inequalities.

A QR factorisation reduces it to a least-distance problem (Lawson and Hanson, *Solving Least
Squares Problems*, chapter 23), which DAQP's dual active-set method solves.
"""

import numpy as np
lazy import daqp

from nlk.validation import Array

FEASIBILITY_TOLERANCE = 1e-7  # in the units of `limits`, which callers scale to order one
MAX_ITERATIONS_PER_UNKNOWN = 50  # an active-set method needs a few; more means that it cycles


def solve_constrained_least_squares(
    rows: Array, values: Array, bounds: Array, limits: Array
) -> tuple[Array, Array]:
    """Minimise |rows·x − values| subject to bounds·x ≥ limits.

    Args:
        rows: `[equation, unknown]`, of full column rank.
        values: `[equation]`
        bounds: `[inequality, unknown]`
        limits: `[inequality]`

    Returns:
        The solution x, `[unknown]`; if the inequalities are infeasible, the unconstrained
        solution, which violates them. And the factor C, `[unknown, unknown]`, such that C·Cᵀ is
        the covariance of the unconstrained solution for `values` of unit variance.
    """
    unknown_count = rows.shape[1]
    triangle = np.asarray(np.linalg.qr(np.column_stack([rows, values]), mode="r"))[:unknown_count]
    covariance_factor = np.linalg.inv(triangle[:, :-1])
    solution = covariance_factor @ triangle[:, -1]
    violation = limits - bounds @ solution
    if violation.max(initial=0) <= FEASIBILITY_TOLERANCE:
        return solution, covariance_factor
    step, _, status, _ = daqp.solve(
        np.eye(unknown_count),
        np.zeros(unknown_count),
        -bounds @ covariance_factor,
        -violation,
        primal_tol=FEASIBILITY_TOLERANCE,
        iter_limit=MAX_ITERATIONS_PER_UNKNOWN * (unknown_count + 1),
    )
    return (solution + covariance_factor @ step if status > 0 else solution), covariance_factor
