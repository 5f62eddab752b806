import subprocess
import sys

import numpy as np
import pytest
from materials import THREE

import nlk
from nlk import plot

RECORD = nlk.Record([0, 1], [3, 4, 5], stress=[[1, 2, 3], [4, 5, 6]])


def get_curve(ax):
    return ax.lines[0].get_xydata().T


def test_importing_nlk_loads_no_plotting_library():
    code = "import sys, nlk; print({'matplotlib', 'ipywidgets', 'IPython'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_nearest_neighbour_chain_curves_match_closed_forms():
    chain = nlk.Kernel(0.5, [32], density=2)
    k = np.linspace(0.1, 6, 9)
    omega = 8 * np.sin(k / 4)
    _, (top, bottom) = plot.panels(2)
    assert np.allclose(get_curve(plot.dispersion(chain, omega, ax=top)), [k, omega])
    speed = get_curve(plot.group_velocity(chain, omega, ax=bottom))
    assert np.allclose(speed, [omega, 2 * np.cos(k / 4)])


def test_a_bar_is_black_and_decays_only_in_its_stop_band():
    ax = plot.attenuation(THREE, [THREE.band_edge / 2, np.mean(THREE.stop_band)])
    assert (get_curve(ax)[1] > 0).tolist() == [False, True]
    assert ax.lines[0].get_color() == "black"


def test_springs_and_dampers_are_drawn_at_their_bond_lengths():
    kernel = nlk.Kernel(0.5, [8, -1], density=2, damping=[0.2, 0.1])
    _, (top, bottom) = plot.panels(2)
    assert np.allclose(get_curve(plot.bonds(kernel, ax=top)), [[0.5, 1], [16, -2]])
    assert np.allclose(
        get_curve(plot.bonds(kernel, ax=bottom, damping=True)), [[0.5, 1], [0.2, 0.1]]
    )


def test_snapshots_are_rows_and_traces_are_columns():
    _, (top, bottom) = plot.panels(2)
    assert get_curve(plot.snapshot(RECORD, 0, "stress", top)).tolist() == [[3, 4, 5], [1, 2, 3]]
    assert get_curve(plot.trace(RECORD, 1, "stress", bottom)).tolist() == [[0, 1], [2, 5]]


def test_a_missing_field_is_named():
    with pytest.raises(ValueError, match="no field 'velocity'; choose from stress"):
        plot.snapshot(RECORD)


def test_keyword_aliases_override_the_default_style():
    assert plot.trace(RECORD, field="stress", lw=4).lines[0].get_linewidth() == 4


def test_stiffer_layers_are_darker():
    shades = plot.layers(THREE).collections[0].get_array().ravel()
    assert shades.argsort().tolist() == [1, 2, 0]
