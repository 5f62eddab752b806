"""The paper's basis: K(r) = δ⁻³ Σ Cₘ·B_{m,M}(r/δ)."""

import math

import numpy as np
import scipy

from nlk.validation import Array, validate_positive

MAX_BOND_COUNT = 4096  # the stability check costs the square of the bond count
HORIZON_TOLERANCE = 1e-9  # relative: 1.2 / 0.05 is 23.999… in floating point


def count_bonds(horizon: float, spacing: float) -> int:
    """Return the number of bonds within `horizon`; one of exactly that length counts."""
    ratio = validate_positive("horizon", horizon) / validate_positive("spacing", spacing)
    bond_count = math.floor(ratio * (1 + HORIZON_TOLERANCE))
    if bond_count < 1:
        raise ValueError(
            f"horizon={horizon:g} is below the spacing, {spacing:g}, so no bond fits; "
            "widen the horizon or refine the grid"
        )
    if bond_count > MAX_BOND_COUNT:
        raise ValueError(
            f"horizon={horizon:g} at spacing={spacing:g} holds {bond_count:,} bonds, and the "
            f"limit is {MAX_BOND_COUNT:,}; shorten the horizon or coarsen the grid"
        )
    return bond_count


def to_weights(degree: int, horizon: float, spacing: float) -> Array:
    """Return the matrix `[bond, m]` that maps coefficients Cₘ to weights w_q = K(qh)·h."""
    bond_lengths = spacing * np.arange(1, count_bonds(horizon, spacing) + 1)
    basis = scipy.interpolate.BPoly(np.eye(degree + 1)[:, None], [0, horizon])
    return basis(np.minimum(bond_lengths, horizon)) * spacing / horizon**3
