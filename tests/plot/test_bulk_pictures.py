"""What the pictures of cells, stencils, contours and fields hold."""

import numpy as np
import pytest
from cells import EPOXY, STEEL

import nlk
from nlk import plot

OFFSETS = [(1, 0), (-1, 0), (0, 1), (0, -1)]
KERNEL = nlk.TensorKernel(1, OFFSETS, np.reshape([4, 4, 1, 1], (4, 1, 1)), density=1)


def test_cell_has_y_upwards_with_stiff_solids_dark_and_voids_white():
    cell = nlk.UnitCell([[0, 0, 1], [0, 2, 0], [0, 0, 0]], [EPOXY, STEEL, None], (3, 6))
    image = plot.draw_unit_cell(cell, plot.panels()[1], names=["a", "b", "c"]).images[0]
    greys = image.to_rgba(image.get_array())[..., 0]
    assert (image.origin, list(image.get_extent())) == ("lower", [0, 3, 0, 6])
    assert greys[2, 0] < greys[0, 0] < greys[1, 1] == 1


def test_stencil_holds_the_relative_weights():
    weights = plot.draw_stencil(KERNEL, plot.panels()[1]).images[0].get_array()
    assert weights.filled(0).tolist() == [[0, 0.25, 0], [1, 0, 1], [0, 0.25, 0]]


def test_contours_lie_at_their_frequency():
    (line,) = plot.draw_isofrequency_contours(KERNEL, 1.5, plot.panels()[1]).lines
    vertices = line.get_xydata()
    frequencies = KERNEL.compute_frequencies(vertices[np.isfinite(vertices).all(axis=1)])
    np.testing.assert_allclose(frequencies, 1.5, rtol=5e-3)


def test_field_is_arranged_from_points_in_any_order():
    points = np.random.default_rng(0).permutation([(x, 7, z) for x in range(3) for z in range(2)])
    image = plot.draw_field(points, points[:, 0] + 10 * points[:, 2], plot.panels()[1])
    assert image.get_array().tolist() == [[0, 1, 2], [10, 11, 12]]
    assert image.axes.get_ylabel() == "z"
    with pytest.raises(ValueError, match="evenly spaced grid"):
        plot.draw_field(points[1:], points[1:, 0])
