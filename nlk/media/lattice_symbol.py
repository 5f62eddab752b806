"""The Fourier symbol of a lattice, in terms of the angle θ = kh between adjacent nodes.

Bonds of weights w carry the waves with ρω² = Σ 4·w_q·sin²(qθ/2).
"""

import numpy as np

from nlk.progress import split_into_chunks
from nlk.validation import Array

SCAN_POINTS_PER_BOND = 64  # the symbol has at most one turning point for each bond


def compute_bond_symbols(angle: Array, bond_count: int) -> Array:
    """Return 4·sin²(qθ/2), with the bond q = 1…`bond_count` along a new last axis."""
    return 4 * np.sin(np.multiply.outer(angle, np.arange(1, bond_count + 1) / 2)) ** 2


def compute_bond_slopes(angle: Array, bond_count: int) -> Array:
    """Return the derivative of `compute_bond_symbols` with respect to θ."""
    q = np.arange(1, bond_count + 1)
    return 2 * q * np.sin(np.multiply.outer(angle, q))


def evaluate_symbol(weights: Array, angle: Array) -> Array:
    """Return Σ 4·w_q·sin²(qθ/2), in the shape of `angle`."""
    angles = np.ravel(angle)
    symbol = np.empty(angles.shape, np.result_type(angles, weights, float))
    for chunk in split_into_chunks(angles.size, len(weights)):
        symbol[chunk] = compute_bond_symbols(angles[chunk], len(weights)) @ weights
    return symbol.reshape(np.shape(angle))


def find_turning_points(weights: Array) -> Array:
    """Return the angles in (0, π] of the symbol's maxima and minima, ascending.

    Sign changes of the slope on an FFT grid are refined by a secant step and a Newton step.
    """
    q = np.arange(1, len(weights) + 1)
    count = SCAN_POINTS_PER_BOND * len(weights)
    slope = -np.fft.rfft(np.append(0, q * weights), 2 * count).imag[1:-1]
    indices = np.flatnonzero((slope[:-1] > 0) != (slope[1:] > 0))
    low = (indices + 1) * np.pi / count
    high = (indices + 2) * np.pi / count
    angle = low + (high - low) * slope[indices] / (slope[indices] - slope[indices + 1])
    second_derivative = 2 * np.cos(np.outer(angle, q)) @ (q**2 * weights)
    second_derivative[second_derivative == 0] = np.inf
    newton_step = compute_bond_slopes(angle, len(q)) @ weights / second_derivative
    return np.append(np.clip(angle - newton_step, low, high), np.pi)
