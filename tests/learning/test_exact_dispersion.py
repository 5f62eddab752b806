"""`learn` from a periodic bar or a kernel, on a free grid and on grids that hold the whole band."""

import numpy as np
import pytest
from materials import ALUMINIUM, EPOXY, PAPER, STEEL, THREE, make_random_cell

import nlk
from nlk.measures import group_velocity_error


def measure_roughness(kernel):
    return np.abs(np.diff(kernel.values, 2)).max() / np.abs(kernel.values).max()


def test_the_papers_bar_needs_few_bonds_and_gives_its_known_values():
    kernel = nlk.learn(PAPER, tolerance=1e-4)
    assert kernel.bonds <= 14
    speeds = [0.629426, 0.617548, 0.580461, 0.419889]
    assert kernel.group_velocity([1, 2, 3, 3.9]) == pytest.approx(speeds, abs=1e-4 * 0.4**0.5)
    assert kernel.highest_frequency == pytest.approx(5 * np.arccos(2 / 3), rel=1e-3)
    assert kernel.wavenumber(5).imag == pytest.approx(1.48346125, rel=0.15)
    assert abs(kernel.wavenumber(2) - PAPER.wavenumber(2)) < 2e-5  # bounds the phase drift


@pytest.mark.parametrize("seed", range(40))
def test_any_cell_meets_the_tolerance_and_stops_its_gap(seed):
    bar = make_random_cell(seed)
    tolerance = [1e-4, 1e-4, 1e-3, 3e-2][seed % 4]
    kernel = nlk.learn(bar, tolerance=tolerance)
    error = group_velocity_error(kernel, bar)
    assert error <= tolerance
    assert kernel.report.error == pytest.approx(error)
    assert kernel.omega_squared(np.linspace(0, np.pi / kernel.spacing, 2000)[1:]).min() > 0
    assert kernel.highest_frequency <= min(1.03 * bar.band_edge, np.mean(bar.stop_band))
    assert (kernel.wave_speed, kernel.density) == pytest.approx((bar.wave_speed, bar.density))


def test_a_looser_tolerance_or_a_narrower_band_takes_fewer_bonds():
    bonds = [nlk.learn(PAPER, tolerance=tolerance).bonds for tolerance in (1e-1, 1e-3, 1e-6)]
    assert bonds[0] < bonds[1] < bonds[2]
    narrow = nlk.learn(PAPER, max_omega=1)
    assert narrow.bonds < bonds[1] and narrow.report.max_omega == 1
    assert narrow.group_velocity(1) == pytest.approx(0.629426, abs=1e-3)
    assert nlk.learn(PAPER, max_omega=1e-3).bonds == 1


@pytest.mark.parametrize("layers", [[STEEL], [nlk.Layer(1, 8, 2), nlk.Layer(2, 2, 8)]])
def test_a_cell_with_no_gap_does_not_disperse(layers):
    bar = nlk.Bar.periodic(layers)
    kernel = nlk.learn(bar, tolerance=1e-4)
    speed = bar.length / sum(layer.thickness / layer.wave_speed for layer in layers)
    omega = np.linspace(0, 0.95 * np.pi * speed / bar.length, 50)
    assert kernel.bonds <= 8
    assert kernel.group_velocity(omega) == pytest.approx(speed, rel=1e-4)


def test_one_material_gives_one_kernel_however_its_cell_is_written():
    half = nlk.Layer(STEEL.thickness / 2, STEEL.modulus, STEEL.density)
    cells = [STEEL, EPOXY], [EPOXY, STEEL], [half, EPOXY, half], [STEEL, EPOXY] * 2
    first, *others = (nlk.learn(nlk.Bar.periodic(cell)) for cell in cells)
    for kernel in others:
        assert kernel.spacing == pytest.approx(first.spacing)
        assert kernel.weights == pytest.approx(first.weights, rel=1e-5)


@pytest.mark.parametrize(("metre", "second", "kilogram"), [(1e3, 1e6, 1e3), (1e-7, 1e-3, 1e9)])
def test_kernel_is_independent_of_units(metre, second, kilogram):
    pascal = kilogram / metre / second**2
    density = kilogram / metre**3
    layers = [
        nlk.Layer(layer.thickness * metre, layer.modulus * pascal, layer.density * density)
        for layer in (STEEL, EPOXY, ALUMINIUM)
    ]
    for spacing in None, 1e-3:
        si = nlk.learn(THREE, spacing=spacing)
        other = nlk.learn(nlk.Bar.periodic(layers), spacing=spacing and spacing * metre)
        weights = other.weights * metre**2 / pascal
        assert weights == pytest.approx(si.weights, abs=1e-5 * si.weights.max())


@pytest.mark.parametrize("nodes_per_cell", [1, 2.5, 10, 100])
def test_a_given_spacing_is_kept(nodes_per_cell):
    kernel = nlk.learn(THREE, spacing=THREE.period / nodes_per_cell)
    assert kernel.spacing == THREE.period / nodes_per_cell
    assert group_velocity_error(kernel, THREE) <= 1e-3
    assert kernel.highest_frequency <= 1.03 * THREE.band_edge
    assert (
        nodes_per_cell < 10 or measure_roughness(kernel) < 2 * (np.pi / nodes_per_cell) ** 2
    )  # no ripple within a cell


@pytest.mark.parametrize(
    ("horizon", "spacing"), [(2.4, 0.05), (2.8, 0.1), (3.3, None), (60, None), (4, 0.4)]
)
def test_a_given_horizon_is_kept_to_the_bond(horizon, spacing):
    kernel = nlk.learn(PAPER, horizon=horizon, spacing=spacing)
    assert kernel.horizon == pytest.approx(horizon)
    assert group_velocity_error(kernel, PAPER) <= 1e-3
    assert measure_roughness(kernel) < 2 * (np.pi * kernel.spacing / PAPER.period) ** 2


@pytest.mark.parametrize("spacing", [0.5, 0.31, 0.05])
def test_resampled_chain_keeps_its_wavenumbers_and_damping(spacing):
    chain = nlk.Kernel(0.5, [48], density=3, damping=[0.3])
    resampled = nlk.learn(chain, spacing=spacing, tolerance=1e-4)
    omega = np.linspace(0.1, 7.5, 30)
    exact = 4 * np.arcsin(omega * np.sqrt(3 / (48 - 0.3j * omega)) / 2)
    assert resampled.spacing == spacing and resampled.is_stable
    assert resampled.wavenumber(omega) == pytest.approx(exact, abs=1e-3)


def test_resampled_kernel_matches_its_bar_and_names_its_source():
    resampled = nlk.learn(nlk.learn(THREE, tolerance=1e-4), spacing=1e-3, tolerance=1e-4)
    assert group_velocity_error(resampled, THREE) < 2e-4
    assert "periodic bar" in resampled.report.source


def test_printed_kernel_shows_grid_band_and_error():
    text = str(nlk.learn(PAPER))
    for expected in "spacing", "horizon", "bonds", "3.995", "0.6358 cycles", "error", "time step":
        assert expected in text
    assert "noise" not in text


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (PAPER, {"nonnegative": "yes"}, "nonnegative must be True or False"),
        (PAPER, {"tolerance": 1e-15}, "1e-10 <= tolerance < 1, got 1e-15"),
        (PAPER, {"tolerance": 0}, "tolerance must be positive"),
        (PAPER, {"spacing": 0.6, "max_omega": 3.9}, "0.6 is too coarse"),
        (PAPER, {"spacing": 1e-7}, "past the limit"),
        (PAPER, {"spacing": 0.1, "horizon": 0.05}, "below the spacing"),
        (PAPER, {"horizon": 1e9}, "limit"),
        (PAPER, {"max_omega": np.nan}, "max_omega"),
        (PAPER, {"density": 2}, "own is 1"),
        (nlk.Kernel(1, [1, -1], 1), {}, "unstable"),
        ([STEEL, EPOXY], {}, r"Bar.periodic\(layers\)"),
        ([PAPER, PAPER], {}, "cannot learn"),
        ([], {}, "cannot learn"),
    ],
)
def test_invalid_input_is_refused(source, options, message):
    with pytest.raises(ValueError, match=message):
        nlk.learn(source, **options)


def test_report_names_each_adjusted_parameter():
    kernel = nlk.learn(PAPER, spacing=0.4, horizon=4.3, max_omega=8)
    band_adjustment, horizon_adjustment = kernel.report.adjustments
    assert "max_omega=8 was lowered to 3.995" in band_adjustment and "edge" in band_adjustment
    assert "horizon=4.3 was lowered to 4," in horizon_adjustment
    assert horizon_adjustment in str(kernel)
    assert not nlk.learn(PAPER, spacing=0.4, horizon=4.4, max_omega=3).report.adjustments


@pytest.mark.parametrize(
    ("options", "message"), [({"nonnegative": True}, "does not apply"), ({"density": 1}, "own is")]
)
def test_one_dimensional_options_are_refused_for_a_unit_cell(options, message):
    materials = [nlk.Material(4e9, 0.3, 1200), nlk.Material(2e11, 0.3, 7800)]
    with pytest.raises(ValueError, match=message):
        nlk.learn(nlk.UnitCell([[0, 1], [1, 0]], materials, (1e-3, 1e-3)), **options)
