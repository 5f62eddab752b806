import numpy as np
import pytest
from materials import THREE

import nlk
from nlk import plot

CHAIN = nlk.Kernel(0.5, [32], density=2)  # ω = 8·sin(k/4)


def get_bands(ax):
    """Return the abscissa `[sample]` and the frequencies `[sample, band]` of a band diagram."""
    return ax.lines[0].get_xdata(), np.column_stack([line.get_ydata() for line in ax.lines])


def test_uniform_bar_has_folded_straight_bands():
    bar = nlk.Bar.periodic([nlk.Layer(1, 4, 1), nlk.Layer(0.5, 2, 2)])  # equal impedances
    k, omega = get_bands(plot.draw_band_diagram(bar, 3))
    zone_width = 2 * np.pi / 1.5
    assert np.allclose(omega, 1.5 * np.column_stack([k, zone_width - k, zone_width + k]), atol=1e-6)


def test_stop_bands_are_shaded_between_the_bands():
    ax = plot.draw_band_diagram(THREE, 3, label="bar")
    _, omega = get_bands(ax)
    shaded = np.array([[patch.get_y(), patch.get_y() + patch.get_height()] for patch in ax.patches])
    assert np.allclose(shaded[:, 0], omega.max(axis=0))
    assert np.allclose(shaded[:-1, 1], omega.min(axis=0)[1:])
    assert ax.get_legend_handles_labels()[1] == ["bar"]


def test_kernel_has_one_band_in_its_own_zone():
    k, omega = get_bands(plot.draw_band_diagram(CHAIN))
    assert np.isclose(k[-1], np.pi / 0.5)
    assert omega.shape[1] == 1
    assert np.allclose(omega[:, 0], 8 * np.sin(k / 4))


def test_kernel_is_folded_into_the_zone_of_a_period():
    k, omega = get_bands(plot.draw_band_diagram(CHAIN, 5, period=1.5))
    unfolded = np.column_stack([k, 2 * np.pi / 1.5 - k, 2 * np.pi / 1.5 + k])
    assert np.allclose(omega, 8 * np.sin(unfolded / 4))


@pytest.mark.parametrize(
    ("medium", "options", "message"),
    [
        (nlk.Bar(THREE.layers), {}, "only a periodic bar"),
        (THREE, {"period": 1}, "period=1 is for kernels"),
        (CHAIN, {"period": -1}, "period"),
        (CHAIN, {"path": "ΓX"}, "two or three dimensions"),
        (CHAIN, {"band_count": 0}, "band_count"),
        (THREE.layers, {}, "medium must be"),
    ],
)
def test_invalid_arguments_raise(medium, options, message):
    with pytest.raises(ValueError, match=message):
        plot.draw_band_diagram(medium, **options)


def make_square_lattice():
    """Return the antiplane lattice with ω² = 4·sin²(k_x/2) + sin²(k_y), of spacing (1, 2)."""
    offsets = [[1, 0], [-1, 0], [0, 1], [0, -1]]
    weights = np.reshape([1, 1, 0.25, 0.25], (4, 1, 1))
    return nlk.TensorKernel((1, 2), offsets, weights, density=1)


def test_path_visits_the_symmetry_points_of_a_rectangular_zone():
    ax = plot.draw_band_diagram(make_square_lattice(), path="GXMYG")
    arc_length, omega = get_bands(ax)
    assert [label.get_text() for label in ax.get_xticklabels()] == list("ΓXMYΓ")
    assert np.allclose(ax.get_xticks(), np.pi * np.array([0, 1, 1.5, 2.5, 3]))
    assert np.allclose(np.interp(ax.get_xticks(), arc_length, omega[:, 0]) ** 2, [0, 4, 5, 1, 0])


def test_point_outside_the_plane_raises():
    with pytest.raises(ValueError, match="letters ΓXYM, got 'ΓR'"):
        plot.draw_band_diagram(make_square_lattice(), path="ΓR")


def test_unit_cell_has_the_long_wave_speed_of_its_material():
    material = nlk.Material.from_wave_speeds(longitudinal=4, shear=2, density=3)
    cell = nlk.UnitCell(np.zeros((4, 4), int), [material], (1, 1), refinement=2)
    k, omega = get_bands(plot.draw_band_diagram(cell, 2, path="ΓX"))
    assert np.allclose(omega[1] / k[1], [2, 4], rtol=1e-2)
