"""Validation of a tensor kernel's bonds."""

import numpy as np
from numpy.typing import ArrayLike

from nlk.validation import Array, validate_finite

MAX_OFFSETS = {2: 32, 3: 8}  # by dimension; the test of stability then takes about a minute
SYMMETRY_TOLERANCE = 1e-9  # of the greatest weight; a smaller asymmetry is rounding error


def validate_bonds(offsets: ArrayLike, weights: ArrayLike) -> tuple[Array, Array]:
    """Return read-only copies of `offsets` and `weights`; raise unless energy is conserved."""
    offsets = _validate_offsets(offsets)
    bond_count, dimension = offsets.shape
    weights = validate_finite("weights", weights).copy()
    if weights.shape not in ((bond_count, 1, 1), (bond_count, dimension, dimension)):
        raise ValueError(
            f"weights must be indexed [bond, component, component], with shape "
            f"{(bond_count, 1, 1)} or {(bond_count, dimension, dimension)}, got {weights.shape}"
        )
    indices = {tuple(offset): index for index, offset in enumerate(offsets.tolist())}
    if len(indices) < bond_count:
        raise ValueError("offsets lists a bond twice; add the weights of the repeated bonds")
    tolerance = SYMMETRY_TOLERANCE * np.abs(weights).max()
    for offset, index in indices.items():
        opposite = tuple(-step for step in offset)
        if opposite not in indices:
            raise ValueError(f"offsets lists {offset} but not {opposite}; list both signs of each")
        if np.abs(weights[index] - weights[indices[opposite]].T).max() > tolerance:
            raise ValueError(
                f"weights must satisfy W(−n) = W(n)ᵀ, but those of the offsets {offset} and "
                f"{opposite} do not; transpose one to make the other"
            )
    offsets.flags.writeable = False
    weights.flags.writeable = False
    return offsets, weights


def _validate_offsets(offsets: ArrayLike) -> Array:
    """Return `offsets` as integers `[bond, axis]`."""
    values = validate_finite("offsets", offsets)
    if values.ndim != 2 or values.shape[1] not in MAX_OFFSETS or not values.size:
        raise ValueError(
            f"offsets must be indexed [bond, axis] with 2 or 3 axes, got shape {values.shape}"
        )
    limit = MAX_OFFSETS[values.shape[1]]
    if (is_invalid := (values % 1 != 0) | (np.abs(values) > limit)).any():
        raise ValueError(
            f"offsets must be integers from −{limit} to {limit}, in units of spacing, "
            f"got {values[is_invalid][0]:g}"
        )
    return values.astype(int)
