"""Samples of the Brillouin zone, as phases from −π to π, and searches over it."""

from collections.abc import Callable, Sequence

import numpy as np
import scipy
from numpy.typing import ArrayLike

from nlk.validation import Array, validate_finite, validate_vector

BOUNDARY_OVERSHOOT = 1.2  # samples beyond the zone are moved onto its boundary
CENTRAL_SAMPLE_PERIOD = 3  # one sample in this many is drawn towards the centre, ...
MIN_CENTRAL_RADIUS = 0.02  # ... by a factor that is log-uniform down to this
PHASE_TOLERANCE = 1e-3  # at a smooth minimum the value's error is the square of this


def fold_phases(phases: Array) -> Array:
    """Return the equivalent `phases` in the first Brillouin zone."""
    return phases - 2 * np.pi * np.round(phases / (2 * np.pi))


def sample_zone(dimension: int, count: int, start: int = 0) -> Array:
    """Return `count` terms of a Halton sequence over half of the zone, its boundary included."""
    sequence = scipy.stats.qmc.Halton(dimension, rng=0).fast_forward(start).random(count)
    sequence[:, 1:] = 2 * sequence[:, 1:] - 1
    return np.pi * (BOUNDARY_OVERSHOOT * sequence).clip(-1, 1)


def sample_cell_zone(size: Array, count: int, start: int = 0) -> Array:
    """Return `sample_zone` for a cell of `size[axis]`, with more samples where the bands are low.

    The zone of a thin cell is long, and its lowest modes lie in a slice across it. Below a local
    resonance the acoustic branches fill only the zone's centre.
    """
    indices = np.arange(start, start + count)
    is_central = indices % CENTRAL_SAMPLE_PERIOD == CENTRAL_SAMPLE_PERIOD - 1
    radii = MIN_CENTRAL_RADIUS ** (is_central * (indices * np.sqrt(2) % 1))
    exponents = indices / scipy.constants.golden % 1
    exponents = (2 * exponents - 0.5).clip(0, 1)  # a quarter in the zone, a quarter in the slice
    scales = radii[:, None] * (size / size.max()) ** exponents[:, None]
    return sample_zone(len(size), count, start) * scales


def sample_directions(dimension: int, count: int, shift: float = 0.5) -> Array:
    """Return unit vectors `[direction, axis]`, spread evenly over a half circle or hemisphere.

    A different `shift`, from 0 to 1, gives directions that lie between them.
    """
    fractions = (np.arange(count) + shift) / count
    if dimension == 2:
        return np.column_stack([np.cos(np.pi * fractions), np.sin(np.pi * fractions)])
    angles = 2 * np.pi * (np.arange(count) + shift) / scipy.constants.golden  # Fibonacci lattice
    radii = np.sqrt(1 - fractions**2)
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles), fractions])


def list_zone_grid(counts: Sequence[int] | Array) -> Array:
    """Return the phases `[wavevector, axis]` of a real FFT over a periodic grid of `counts`."""
    axes = [*map(np.fft.fftfreq, counts[:-1]), np.fft.rfftfreq(counts[-1])]
    return 2 * np.pi * np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, len(counts))


def refine_minimum(function: Callable[[Array], Array], start: Array, step: Array) -> float:
    """Return a local minimum of `function(phases[n, axis])`, by compass search.

    Args:
        function: Returns `[n]`.
        start: The first phases, `[axis]`.
        step: The first step along each axis; zero holds that phase fixed.
    """
    moves = np.diag(step)[step > 0]
    moves = np.vstack([moves, -moves])
    minimum = function(start[None])[0]
    while np.abs(moves).max() > PHASE_TOLERANCE:
        values = function(start + moves)
        if values.min() < minimum - PHASE_TOLERANCE**3 * abs(minimum):
            minimum = values.min()
            start = start + moves[values.argmin()]
        else:
            moves = moves / 2
    return float(minimum)


def validate_coordinates(name: str, values: ArrayLike, dimension: int) -> Array:
    """Return the parameter `name` as `[n, axis]`; one vector becomes one row."""
    array = np.array(validate_finite(name, values), ndmin=2)
    if array.shape[1:] != (dimension,) or not array.size:
        raise ValueError(
            f"{name} must be indexed [n, axis] with {dimension} axes, got shape "
            f"{np.shape(values)}; stack the coordinates with np.column_stack"
        )
    return array


def validate_lengths(name: str, values: ArrayLike, dimension: int) -> Array:
    """Return the parameter `name`, one positive length or one for each axis, as `[axis]`."""
    lengths = validate_vector(name, values)
    if len(lengths) not in (1, dimension) or lengths.min() <= 0:
        raise ValueError(
            f"{name} must be one positive length for each of the {dimension} axes, "
            f"got {lengths.tolist()!r:.60}"
        )
    return np.broadcast_to(lengths, dimension)
