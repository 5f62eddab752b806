"""Transfer matrices of layers at complex frequency, scaled so that they cannot overflow.

A matrix carries the state (v, σ/Z₀) of a wave back to the face by which it entered, the
direction in which it grows. It is stored as `[2, 2, layer, ω]`, beside the logarithm of a scale
factor. For a wave that travels left, σ changes sign and the diagonal entries are swapped.
"""

import numpy as np
import scipy

from nlk.media.stack import Stack
from nlk.validation import Array

# Thin layers are multiplied in blocks at a few frequencies, and the product is interpolated.
MAX_BLOCK_PHASE = 2.0  # radians across a block
MAX_BLOCK_LAYER_COUNT = 32
LOSSLESS_NODE_COUNT = 8  # in ω², for an error of 1e-11 at MAX_BLOCK_PHASE
LOSSY_NODE_COUNT = 26  # in log ω, since a constant-Q modulus is singular at ω = 0
MIN_BLOCKED_LAYER_COUNT = 200  # in a shorter stack, blocks cost more than they save


def cross_layers(
    stack: Stack, omega: Array, impedance: float, velocity: Array, stress: Array
) -> tuple[Array, Array, Array]:
    """Carry a separate state back across each layer, with Z₀ = `impedance`.

    Returns:
        The velocity and the stress, `[..., layer, ω]` like those given, and the log scale.
    """
    speed_factor = stack.compute_speed_factor(omega)
    log_scale = np.outer(stack.travel_time, -1j * omega)
    if stack.is_lossy:
        log_scale /= speed_factor
    ratio = (stack.impedance / impedance)[:, None] * speed_factor
    # The scale takes out the factor of the wave that grows; only the other one changes.
    change = np.exp(-2 * log_scale)
    change -= 1
    change = change * (0.5 * velocity + stress * (0.5 / ratio))
    return velocity + change, stress + ratio * change, log_scale


def compute_layer_matrices(stack: Stack, omega: Array, impedance: float) -> tuple[Array, Array]:
    """Return the matrix and the log scale `[layer, ω]` of each layer."""
    *rows, log_scale = cross_layers(stack, omega, impedance, *np.eye(2)[..., None, None])
    return np.array(rows), log_scale


def compute_block_matrices(
    stack: Stack, omega: Array, impedance: float, separate_layers: Array
) -> tuple[Array, Array, Array]:
    """Return the first layer, the matrix and the log scale of consecutive blocks of layers.

    Each of `separate_layers` is a block of its own. The matrix of a block of several thin layers
    is interpolated in ω.
    """
    indices = np.arange(len(stack.thickness))
    node_count = LOSSY_NODE_COUNT if stack.is_lossy else LOSSLESS_NODE_COUNT
    if len(indices) < MIN_BLOCKED_LAYER_COUNT or len(omega) <= node_count:
        return indices, *compute_layer_matrices(stack, omega, impedance)
    # Contrast slows a wave: the sum of these times bounds a block's √(mass·compliance).
    ratio = stack.impedance / impedance
    phase = np.abs(omega).max() * stack.travel_time * (ratio + 1 / ratio) / 2
    is_separate = phase > MAX_BLOCK_PHASE / 4
    is_separate[separate_layers] = True
    is_start = np.diff(np.cumsum(phase) // MAX_BLOCK_PHASE, prepend=-1) > 0
    is_start |= is_separate | np.roll(is_separate, 1)
    offsets = indices - np.maximum.accumulate(indices * is_start)
    starts = np.flatnonzero(offsets % MAX_BLOCK_LAYER_COUNT == 0)
    counts = np.diff(starts, append=len(indices))
    matrices = np.empty((2, 2, len(starts), len(omega)), complex)
    log_scale = np.zeros(matrices.shape[2:], complex)
    is_single = counts == 1
    single_layers = stack.select_layers(starts[is_single])
    matrices[:, :, is_single], log_scale[is_single] = compute_layer_matrices(
        single_layers, omega, impedance
    )
    if not is_single.all():
        variable = np.log(omega) if stack.is_lossy else omega**2
        nodes, weights = _make_leja_interpolation(variable, node_count)
        products = _multiply_blocks(
            stack, starts[~is_single], counts[~is_single], omega[nodes], impedance
        )
        # The off-diagonal entries are odd in ω, so they are interpolated after division by it.
        parity = np.where(np.eye(2, dtype=bool)[..., None, None], 1, omega)
        matrices[:, :, ~is_single] = (products / parity[..., nodes]) @ weights * parity
    return starts, matrices, log_scale


def _make_leja_interpolation(variable: Array, node_count: int) -> tuple[Array, Array]:
    """Return indices of discrete Leja points, and the weights `[node, all]` that interpolate."""
    centred = variable - (variable[0] + variable[-1]) / 2
    vandermonde = np.vander(centred / np.abs(centred).max(), node_count, increasing=True)
    order, lower, _ = scipy.linalg.lu(vandermonde, p_indices=True, check_finite=False)
    weights = np.linalg.solve(lower[:node_count].T, lower[order].T)
    return np.argsort(order)[:node_count], weights


def _multiply_blocks(
    stack: Stack, starts: Array, counts: Array, omega: Array, impedance: float
) -> Array:
    """Return the unscaled product over `counts` layers from each of `starts`."""
    offsets = np.arange(counts.max())[:, None]
    layers = stack.select_layers((starts + np.minimum(offsets, counts - 1)).ravel())
    layers = layers._replace(thickness=layers.thickness * (offsets < counts).ravel())
    matrices, log_scale = compute_layer_matrices(layers, omega, impedance)
    factors = matrices.reshape(2, 2, len(offsets), len(starts), -1).transpose(2, 0, 1, 3, 4)
    product = factors[0]
    for factor in factors[1:]:
        product = product[:, :1] * factor[0] + product[:, 1:] * factor[1]
    return product * np.exp(log_scale.reshape(len(offsets), len(starts), -1).sum(0))
