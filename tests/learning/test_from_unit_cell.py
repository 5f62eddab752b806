"""Kernels learned from unit cells, checked at random wavevectors by finite differences."""

import numpy as np
import pytest
from cells import (
    ALUMINIUM,
    CELL_SIZE,
    EPOXY,
    RUBBER,
    STEEL,
    get_learned_pair,
    make_disc_labels,
    make_random_labels,
)

import nlk


def assert_report_holds(kernel, cell):
    wavevectors = np.random.default_rng(7).uniform(-np.pi, np.pi, (500, cell.dimension)) / cell.size
    count = cell.component_count
    frequencies = cell.compute_frequencies(wavevectors, count)
    is_in_band = frequencies <= kernel.report.max_omega
    assert (
        kernel.compute_frequencies(wavevectors)[~is_in_band] > 0.99 * kernel.report.max_omega
    ).all()
    wavevectors, frequencies, is_in_band = (
        each[is_in_band[:, 0]] for each in (wavevectors, frequencies, is_in_band)
    )
    step = 1e-5 / cell.size.max()
    differences = [
        cell.compute_frequencies(wavevectors + shift, count)
        - cell.compute_frequencies(wavevectors - shift, count)
        for shift in step * np.eye(cell.dimension)
    ]
    errors = kernel.compute_group_velocity(wavevectors) - np.dstack(differences) / (2 * step)
    phase_speeds = frequencies / np.linalg.norm(wavevectors, axis=1, keepdims=True)
    error = (np.linalg.norm(errors, axis=2) / phase_speeds)[is_in_band].max()
    assert error <= kernel.report.tolerance
    assert error <= 1.25 * kernel.report.error
    assert kernel.is_stable
    assert kernel.density == cell.density


@pytest.mark.parametrize(
    "arguments",
    [
        (make_random_labels(11, (12, 10)), [EPOXY, STEEL], (1e-3, 0.7e-3)),
        (make_random_labels(12, (10, 10)), [STEEL, EPOXY], 1e-3, "antiplane"),
        (make_disc_labels(10), [RUBBER, STEEL], 1e-2),
        (make_disc_labels(10, 0.4), [ALUMINIUM, None], 1e-2, "plane_stress"),
        (np.zeros((8, 8)), [STEEL], 1, "antiplane"),
    ],
    ids=["asymmetric", "antiplane", "rubber", "holes", "no contrast"],
)
def test_default_kernel_meets_its_tolerance_within_seven_cells(arguments):
    cell = nlk.UnitCell(*arguments, refinement=1)
    kernel = nlk.learn(cell)
    assert_report_holds(kernel, cell)
    assert kernel.report.tolerance == 1e-3
    assert kernel.report.max_omega >= 0.75 * cell.band_edge
    assert kernel.horizon <= 7.001 * cell.size.max()
    assert kernel.report.mesh_error == cell.mesh_error
    tolerance = 1e-3 * cell.effective_stiffness.max()
    np.testing.assert_allclose(kernel.effective_stiffness, cell.effective_stiffness, atol=tolerance)


def test_kernel_has_the_symmetry_of_its_cell_wherever_the_image_starts():
    labels = np.roll(make_disc_labels(8), (1, 3), (0, 1))
    kernel = nlk.learn(nlk.UnitCell(labels, [EPOXY, STEEL], CELL_SIZE, refinement=1))
    frequencies = kernel.compute_frequencies([(900, 300), (-900, 300), (300, 900)])
    np.testing.assert_allclose(frequencies, frequencies[[0, 0, 0]], rtol=1e-12)


def test_locally_resonant_cell_gets_a_grid_of_several_cells():
    labels = make_disc_labels(12, 0.42) + make_disc_labels(12, 0.3)
    coating = nlk.Material(1.2e5, 0.47, 1300)
    cell = nlk.UnitCell(labels, [EPOXY, coating, STEEL], CELL_SIZE, "antiplane", refinement=1)
    kernel = nlk.learn(cell)
    wavevectors = np.random.default_rng(0).uniform(-np.pi, np.pi, (300, 2)) / kernel.spacing
    expected = cell.compute_frequencies(wavevectors, 1)
    is_in_band = expected <= kernel.report.max_omega
    assert kernel.spacing.min() > CELL_SIZE
    actual = kernel.compute_frequencies(wavevectors)
    np.testing.assert_allclose(actual[is_in_band], expected[is_in_band], rtol=1e-3)


def test_kernel_in_three_dimensions_meets_its_tolerance():
    assert_report_holds(*get_learned_pair("sphere"))


@pytest.mark.parametrize(
    "options", [{"tolerance": 1e-5}, {"horizon": 6e-3}, {"spacing": (0.5e-3, 0.625e-3)}]
)
def test_options_are_honoured(options):
    _, cell = get_learned_pair("antiplane")
    kernel = nlk.learn(cell, max_omega=0.6 * cell.band_edge, **options)
    assert_report_holds(kernel, cell)
    assert kernel.report.max_omega == 0.6 * cell.band_edge
    assert kernel.horizon <= options.get("horizon", np.inf) * (1 + 1e-9)
    np.testing.assert_array_equal(kernel.spacing, options.get("spacing", cell.size))


def test_unreachable_tolerance_reports_the_error_reached():
    _, cell = get_learned_pair("plane_strain")
    with pytest.raises(nlk.ToleranceError, match="out of reach") as caught:
        nlk.learn(cell, horizon=2 * CELL_SIZE, spacing=cell.size)
    assert 1e-3 < caught.value.error < 1


@pytest.mark.parametrize(
    ("options", "message"),
    [({"max_omega": 1e9}, "below the cell's band edge"), ({"horizon": 5}, "it is a length")],
)
def test_invalid_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        nlk.learn(get_learned_pair("antiplane")[1], **options)
