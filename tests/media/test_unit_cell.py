"""Bands and effective stiffness of unit cells against closed forms and scikit-fem; bad input."""

import numpy as np
import pytest
import scipy
import skfem
from cells import (
    ALUMINIUM,
    EPOXY,
    RUBBER,
    STEEL,
    make_disc_labels,
    make_random_labels,
    make_shear_material,
    make_square_labels,
)
from skfem.helpers import ddot, dot, sym_grad, trace

import nlk


def solve_biquadratic_cell(labels, materials, size, wavevector, refinement):
    """Return four plane-strain frequencies from scikit-fem's nine-node elements."""
    counts = refinement * np.array(labels.shape)
    mesh = skfem.MeshQuad.init_tensor(*(np.linspace(0, s, n + 1) for s, n in zip(size, counts)))
    centres = mesh.p[:, mesh.t].mean(axis=1).T
    solids = [materials[i] for i in labels[*(centres / size * labels.shape).astype(int).T]]
    mesh = mesh.restrict(np.flatnonzero([solid is not None for solid in solids]))
    properties = [(m.shear_modulus, m.longitudinal_modulus, m.density) for m in solids if m]
    shear, longitudinal, density = np.array(properties).T[..., None]
    basis = skfem.Basis(mesh, skfem.ElementVector(skfem.ElementQuad2()))

    def integrate_stiffness(u, v, _):
        dilatation = trace(sym_grad(u)) * trace(sym_grad(v))
        return 2 * shear * ddot(sym_grad(u), sym_grad(v)) + (longitudinal - 2 * shear) * dilatation

    shifts, nodes = np.divmod(np.round(2 * counts * basis.doflocs.T / size).astype(int), 2 * counts)
    rows = np.arange(basis.N)
    columns = np.unique(np.column_stack([nodes, rows % 2]), axis=0, return_inverse=True)[1]
    bloch = scipy.sparse.csc_array((np.exp(1j * (shifts * size) @ wavevector), (rows, columns)))
    stiffness, mass = (
        (bloch.conj().T @ skfem.BilinearForm(form).assemble(basis) @ bloch).tocsc()
        for form in (integrate_stiffness, lambda u, v, _: density * dot(u, v))
    )
    return np.sqrt(np.sort(scipy.sparse.linalg.eigsh(stiffness, 4, mass, sigma=0)[0]))


@pytest.mark.parametrize(
    ("labels", "materials", "order"),
    [
        (make_square_labels(8), [ALUMINIUM, None], 1.2),  # of a re-entrant corner
        (make_square_labels(8), [RUBBER, STEEL], 1.2),
        (make_random_labels(3, (8, 6)), [EPOXY, RUBBER], 2),
    ],
    ids=["hole", "rubber matrix", "rubber inclusions"],
)
def test_default_bands_are_within_one_percent_of_biquadratic_elements(labels, materials, order):
    size = np.array([1e-3, 0.8e-3])
    wavevector = np.array([2.6, -1.1]) / size
    coarse, fine = (solve_biquadratic_cell(labels, materials, size, wavevector, n) for n in (2, 4))
    limit = fine + (fine - coarse) / (2**order - 1)
    cell = nlk.UnitCell(labels, materials, size)
    np.testing.assert_allclose(cell.compute_frequencies(wavevector, 4)[0], limit, rtol=0.01)
    assert cell.mesh_error < 0.01


def test_antiplane_laminate_satisfies_rytov_relation_at_oblique_incidence():
    cell = nlk.UnitCell([[0], [0], [1]], [EPOXY, ALUMINIUM], (3e-3, 1e-3), "antiplane", 32)
    for normal, tangential in np.random.default_rng(0).uniform(100, 1000, (5, 2)):
        omega = cell.compute_frequencies([normal, tangential], 1)[0, 0]
        moduli = np.array([EPOXY.shear_modulus, ALUMINIUM.shear_modulus])
        squares = omega**2 * np.array([EPOXY.density, ALUMINIUM.density]) / moduli
        wavenumbers = np.sqrt(squares - tangential**2 + 0j)
        phases = wavenumbers * [2e-3, 1e-3]
        ratio = np.divide(*moduli * wavenumbers)
        half_trace = np.cos(phases).prod() - (ratio + 1 / ratio) / 2 * np.sin(phases).prod()
        assert half_trace == pytest.approx(np.cos(3e-3 * normal), abs=5e-3)


@pytest.mark.parametrize("dimension", [2, 3])
def test_laminate_along_its_normal_has_the_bars_shear_band(dimension):
    labels = np.array([0] * 12 + [1] * 6).reshape(-1, *[1] * (dimension - 1))
    size = [1.8e-3] + [1e-4] * (dimension - 1)
    cell = nlk.UnitCell(labels, [EPOXY, STEEL], size, refinement=1)
    layers = [EPOXY.make_layer(1.2e-3, "shear"), STEEL.make_layer(0.6e-3, "shear")]
    bar = nlk.Bar.periodic(layers)
    wavevectors = np.outer([10, 900, 1700], np.eye(dimension)[0])
    expected = bar.compute_frequencies(wavevectors[:, 0], 1)
    np.testing.assert_allclose(cell.compute_frequencies(wavevectors, 1), expected, rtol=2e-3)
    assert cell.band_edge == pytest.approx(bar.band_edge, rel=2e-3)


def test_checkerboard_has_the_geometric_mean_modulus():
    materials = [make_shear_material(1), make_shear_material(4)]
    cell = nlk.UnitCell([[0, 1], [1, 0]], materials, (1, 1), "antiplane")
    np.testing.assert_allclose(cell.effective_stiffness[0, :, 0], 2 * np.eye(2), atol=0.04)


def test_square_inclusions_converge_to_obnosov_modulus():
    materials = [make_shear_material(2), make_shear_material(30)]
    expected = 2 * np.sqrt((2 + 3 * 30) / (3 * 2 + 30))
    cells = [nlk.UnitCell(make_square_labels(8), materials, 1, "antiplane", n) for n in (2, 4)]
    errors = [cell.effective_stiffness[0, 0, 0, 0] / expected - 1 for cell in cells]
    assert errors[1] < 3e-3
    assert np.log2(errors[0] / errors[1]) == pytest.approx(1.45, abs=0.15)


def test_dense_cylinders_have_the_published_stop_band():
    materials = [make_shear_material(1, density=1), make_shear_material(1, density=12)]
    cell = nlk.UnitCell(make_disc_labels(60, radius=0.2), materials, (1, 1), "antiplane")
    frequencies = cell.compute_frequencies([(np.pi, np.pi), (np.pi, 0)], 2) / (2 * np.pi)
    np.testing.assert_allclose(frequencies.diagonal(), [0.281, 0.417], rtol=0.01)


@pytest.mark.parametrize(
    ("physics", "labels", "wave"),
    [("elastic", [[0]], "plate"), ("elastic", [[[0]]], "plate"), ("antiplane", [[0]], "shear")],
)
def test_uniform_cell_has_the_materials_own_long_waves(physics, labels, wave):
    cell = nlk.UnitCell(labels, [STEEL], 1e-3, physics, refinement=3)
    layer = STEEL.make_layer(1, wave)
    assert cell.effective_stiffness[0, 0, 0, 0] == pytest.approx(layer.modulus)
    wavevector = np.ones(cell.dimension) / np.sqrt(cell.dimension)
    omega = cell.compute_frequencies(wavevector, cell.component_count)[0, -1]
    assert omega == pytest.approx(layer.wave_speed, rel=1e-5)


def test_plane_stress_has_the_plate_modulus():
    cell = nlk.UnitCell([[0]], [STEEL], 1e-3, "plane_stress", refinement=2)
    assert cell.effective_stiffness[0, 0, 0, 0] == pytest.approx(210e9 / (1 - 0.3**2))


def test_bands_are_periodic_even_and_independent_of_the_cells_origin():
    labels = make_random_labels(1, (7, 9))
    size = np.array([2e-3, 3e-3])
    first, second = (
        nlk.UnitCell(np.roll(labels, shift, (0, 1)), [EPOXY, STEEL], size, refinement=1)
        for shift in ((0, 0), (3, 5))
    )
    wavevectors = np.random.default_rng(1).uniform(-3, 3, (20, 2)) / size
    expected = first.compute_frequencies(wavevectors, 6)
    actual = second.compute_frequencies(2 * np.pi / size - wavevectors, 6)
    np.testing.assert_allclose(actual, expected, rtol=1e-4)
    assert not first.compute_frequencies([0, 0], 2).any()


def test_band_edge_of_a_local_resonance_is_the_minimum_over_a_grid():
    cell = nlk.UnitCell(make_disc_labels(12), [ALUMINIUM, RUBBER], 1e-3, refinement=1)
    wavevectors = np.array(list(np.ndindex(11, 11))) * np.pi / 1e-2
    frequencies = cell.compute_frequencies(wavevectors, 3)
    on_boundary = frequencies[wavevectors.max(axis=1) == wavevectors.max(), 0]
    assert cell.band_edge == pytest.approx(min(on_boundary.min(), frequencies[:, 2].min()), 1e-4)


def test_long_waves_below_a_local_resonance_do_not_depend_on_the_band_count():
    cell = nlk.UnitCell(make_disc_labels(12, 0.4), [EPOXY, RUBBER], 1e-3, refinement=1)
    wavevectors = np.random.default_rng(3).uniform(-300, 300, (30, 2))
    expected = cell.compute_frequencies(wavevectors, 10)[:, :2]
    np.testing.assert_allclose(cell.compute_frequencies(wavevectors, 2), expected, rtol=1e-4)


def test_multigrid_gives_the_moduli_of_the_same_fibres_in_two_dimensions():
    labels = make_random_labels(4, (12, 12))
    plane = nlk.UnitCell(labels, [EPOXY, STEEL], 1, refinement=1)
    solid = nlk.UnitCell(np.dstack([labels] * 7), [EPOXY, STEEL], 1, refinement=1)
    actual = solid.effective_stiffness[:2, :2, :2, :2]
    np.testing.assert_allclose(actual, plane.effective_stiffness, atol=0.01 * EPOXY.shear_modulus)


def test_density_counts_voids():
    assert nlk.UnitCell(make_square_labels(4), [STEEL, None], 1).density == 0.75 * 7800


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"labels": [[0, 2]]}, "label 2 has no material"),
        ({"labels": [[0, -1]]}, "label -1 has no material"),
        ({"labels": [[0, 0.5]]}, "label 0.5 has no material"),
        ({"labels": [0, 1]}, "Bar.periodic"),
        ({"labels": [[1]]}, "only voids"),
        ({"labels": [[0, 1], [1, 0]]}, "only at corners"),
        ({"labels": [[0, 0], [1, 1]]}, "disconnect"),
        ({"labels": 1 - make_square_labels(4)}, "disconnect"),
        ({"labels": np.pad(np.pad([[0]], 1, constant_values=1), 1)}, "disconnect"),
        ({"labels": np.zeros((600, 600))}, "limit is 262,144"),
        ({"refinement": 1000}, "reduce refinement"),
        ({"refinement": 1.5}, "refinement must be an integer"),
        ({"materials": [1.0, 2.0]}, "list of Material"),
        ({"size": (1, 2, 3)}, "size must be one positive length"),
        ({"size": (1, 0)}, "size must be one positive length"),
        ({"physics": "acoustic"}, "physics must be"),
        ({"labels": np.zeros((2, 2, 2)), "size": 1, "physics": "antiplane"}, "in 3 dimensions"),
    ],
)
def test_invalid_cell_is_refused(changes, message):
    arguments = {"labels": make_square_labels(4), "materials": [STEEL, None], "size": (1, 1)}
    with pytest.raises(ValueError, match=message):
        nlk.UnitCell(**arguments | changes)
