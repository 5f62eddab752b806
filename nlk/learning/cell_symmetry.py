"""The point group of a unit cell, and the projection of a kernel on that symmetry."""

import itertools
from dataclasses import replace

import numpy as np
import scipy

from nlk.media.tensor_kernel import TensorKernel
from nlk.media.unit_cell import UnitCell
from nlk.validation import Array


def find_point_group(cell: UnitCell, spacing: Array) -> Array:
    """Return the rotations and reflections `[n, axis, axis]` that keep the cell and the grid.

    The image may be shifted by whole pixels, so its origin does not matter.
    """
    spectrum = scipy.fft.rfftn(cell.labels).conj()
    square_sum = (cell.labels**2).sum()
    extents = np.array([cell.labels.shape, cell.size, spacing])
    operations = []
    for order in map(list, itertools.permutations(range(cell.dimension))):
        if not np.array_equal(extents[:, order], extents):
            continue
        for signs in itertools.product((1, -1), repeat=cell.dimension):
            image = cell.labels.transpose(order)[*(slice(None, None, sign) for sign in signs)]
            correlation = scipy.fft.irfftn(spectrum * scipy.fft.rfftn(image), image.shape)
            if round(2 * correlation.max()) == 2 * square_sum:  # equal after the best shift
                operations.append(np.diag(signs)[:, np.argsort(order)])
    return np.array(operations)


def symmetrise_kernel(kernel: TensorKernel, point_group: Array) -> TensorKernel:
    """Return the mean of the kernel's images under `point_group`, which keeps its offsets.

    Branches that the symmetry makes degenerate are then exactly so.
    """
    indices = {tuple(offset): index for index, offset in enumerate(kernel.offsets.tolist())}
    weights = np.zeros_like(kernel.weights)
    for operation in point_group:
        images = [indices[tuple(offset)] for offset in (kernel.offsets @ operation.T).tolist()]
        rotation = operation if kernel.component_count > 1 else np.eye(1)
        weights[images] += rotation @ kernel.weights @ rotation.T
    return replace(kernel, weights=weights / len(point_group))
