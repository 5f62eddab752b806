"""The strain form of a kernel, closed at boundaries by the method of images.

With the elongations eᵢ = uᵢ₊₁ − uᵢ of the elements between nodes, the energy of the bonds is
½·Σ C₍ᵢ₋ⱼ₎·eᵢ·eⱼ, where Cⱼ = Σ w_q·max(q − |j|, 0). The symbol of C is ρω²/(4·sin²(kh/2)), which is
positive for a stable kernel. Between two mirror planes the strain is continued as an odd or even
function, so a sine or cosine transform diagonalises the block, with samples of that symbol as its
eigenvalues. Every block is thus positive definite, whatever its length.

Coordinates are integers, in half spacings: node i is at 2i, and element i at 2i + 1.
"""

import numpy as np

from nlk.validation import Array

ODD = -1  # the parity of the strain about a free surface
EVEN = 1  # about a joint or a fixed end


def compute_moduli(weights: Array) -> Array:
    """Return Cⱼ as `[block, j]` for j = 0…Q − 1, from `weights[block, bond]`."""
    return weights[:, ::-1].cumsum(axis=1).cumsum(axis=1)[:, ::-1]


def fold_moduli(weights: Array, mirrors: Array, parities: Array) -> Array:
    """Return the upper band of the block-diagonal matrix C of a row of elements.

    An element that a mirror bisects is cut if the parity is `ODD`. If it is `EVEN`, which only
    the first and last mirrors may be, the element is the half inside the row.

    Args:
        weights: `[block, bond]`, the spring constants of the bonds of each block.
        mirrors: `[block + 1]`, the ascending coordinates of the blocks' ends, from 0 or 1 on.
        parities: `ODD` or `EVEN` for each mirror.

    Returns:
        `band[j, i]`, the entry that couples the elements i and i + j.
    """
    moduli = compute_moduli(weights)
    bond_count = weights.shape[1]
    centres = np.arange(1, mirrors[-1] + 1, 2)
    blocks = np.searchsorted(mirrors[1:-1], centres)
    band = np.repeat(moduli.T, np.bincount(blocks, minlength=len(weights)), axis=1)

    distances = np.minimum(centres - mirrors[blocks], mirrors[blocks + 1] - centres)
    band[:, distances < 2 * bond_count] = 0
    is_cut = np.isin(centres, mirrors[parities == ODD])
    rows = np.flatnonzero((distances < 2 * bond_count) & ~is_cut)
    blocks = blocks[rows]
    for lag in range(1 - bond_count, bond_count):
        images, factors = _fold_coordinates(centres[rows] + 2 * lag, blocks, mirrors, parities)
        offsets = (images - centres[rows]) // 2
        is_upper = offsets >= 0
        band[offsets[is_upper], rows[is_upper]] += (factors * moduli[blocks, abs(lag)])[is_upper]
    return band


def _fold_coordinates(
    coordinates: Array, blocks: Array, mirrors: Array, parities: Array
) -> tuple[Array, Array]:
    """Return each coordinate's image inside its block, and the ratio of their elongations."""
    left = mirrors[blocks]
    right = mirrors[blocks + 1]
    reflection_counts, remainders = np.divmod(coordinates - left, right - left)
    period_counts, is_reversed = np.divmod(reflection_counts, 2)
    parity = parities[blocks + is_reversed]
    factors = np.where(period_counts % 2, parities[blocks] * parities[blocks + 1], 1)
    # An element on a mirror coincides with its own image.
    factors *= np.where(remainders == 0, 1 + parity, np.where(is_reversed, parity, 1))
    return np.where(is_reversed, right - remainders, left + remainders), factors


def compute_spring_constants(band: Array) -> Array:
    """Return the pairwise springs that have the energy ½·eᵀCe.

    Args:
        band: The upper band of C, from `fold_moduli`.

    Returns:
        `constants[q - 1, i]` of the spring between the nodes i and i + q; zero past the last node.
    """
    constants = np.zeros((len(band), band.shape[1] + 1))
    constants[:, :-1] = band
    constants[:-1, :-1] -= band[1:]
    constants[:-1, 1:] -= band[1:]
    constants[:-2, 1:] += band[2:]
    return constants
