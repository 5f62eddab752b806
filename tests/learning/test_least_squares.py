"""Least squares under linear inequalities, against SciPy's solver for simple bounds."""

import numpy as np
import pytest
import scipy

from nlk.learning.least_squares import solve_constrained_least_squares


@pytest.mark.parametrize("unknown_count", [1, 12, 300])
def test_solution_and_covariance_match_scipy(unknown_count):
    rng = np.random.default_rng(unknown_count)
    rows = rng.normal(size=(2 * unknown_count, unknown_count))
    values = rng.normal(size=len(rows))
    solution, factor = solve_constrained_least_squares(
        rows, values, np.eye(unknown_count), np.full(unknown_count, 0.01)
    )
    expected = scipy.optimize.lsq_linear(rows, values, (0.01, np.inf), "bvls").x
    assert solution == pytest.approx(expected, abs=1e-6)
    assert factor @ factor.T == pytest.approx(np.linalg.inv(rows.T @ rows), abs=1e-9)


@pytest.mark.parametrize("bounds", [np.zeros((0, 2)), np.array([[1.0, 0], [-1, 0]])])
def test_absent_or_infeasible_inequalities_give_the_unconstrained_solution(bounds):
    values = np.array([3.0, 4])
    solution, _ = solve_constrained_least_squares(np.eye(2), values, bounds, np.ones(len(bounds)))
    assert solution == pytest.approx(values)
