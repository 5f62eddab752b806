"""Composite Gauss-Legendre quadrature, and Lagrange interpolation on its nodes."""

from functools import cache

import numpy as np

from nlk.validation import Array


@cache
def get_gauss_rule(order: int) -> tuple[Array, Array]:
    """Return the `order` Gauss-Legendre nodes and weights on [0, 1]."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return (nodes + 1) / 2, weights / 2


def make_quadrature(edges: Array, order: int) -> tuple[Array, Array]:
    """Return nodes and weights on the intervals between `edges`, each `[interval · order]`."""
    nodes, weights = get_gauss_rule(order)
    widths = np.diff(edges)[:, None]
    return (edges[:-1, None] + widths * nodes).ravel(), (widths * weights).ravel()


def subdivide_intervals(edges: Array, max_width: Array | float) -> Array:
    """Return `edges` with each interval cut into equal parts of at most `max_width`."""
    counts = np.ceil(np.diff(edges) / max_width).clip(1)
    indices = np.append(0, np.cumsum(counts))
    return np.interp(np.arange(indices[-1] + 1), indices, edges)


@cache
def _get_lagrange_coefficients(order: int) -> Array:
    """Return the Lagrange basis of the Gauss nodes in powers of 2x − 1, as `[power, node]`."""
    return np.linalg.inv(np.vander(2 * get_gauss_rule(order)[0] - 1, increasing=True))


def evaluate_lagrange_basis(order: int, x: Array) -> Array:
    """Return the weights `[x, node]` that interpolate from the Gauss nodes to x in [0, 1]."""
    return np.polynomial.polynomial.polyvander(2 * x - 1, order - 1) @ _get_lagrange_coefficients(
        order
    )
