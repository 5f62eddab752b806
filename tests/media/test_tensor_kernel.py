"""Dispersion, stability, the sparse matrix and the file of a tensor kernel."""

import json

import numpy as np
import pytest
from cells import get_learned_pair

import nlk

OFFSETS = [(1, 0), (-1, 0), (0, 1), (0, -1)]


def test_five_point_stencil_has_its_closed_form_dispersion():
    kernel = nlk.TensorKernel((0.5, 2), OFFSETS, np.reshape([3, 3, 5, 5], (4, 1, 1)), density=7)
    wavevectors = np.random.default_rng(0).uniform(-9, 9, (20, 2))
    omega = np.sqrt(4 * np.sin(wavevectors * [0.25, 1]) ** 2 @ [3, 5] / 7)
    velocity = np.sin(wavevectors * [0.5, 2]) * [1.5, 10] / (7 * omega[:, None])
    np.testing.assert_allclose(kernel.compute_frequencies(wavevectors)[:, 0], omega)
    np.testing.assert_allclose(kernel.compute_group_velocity(wavevectors)[:, 0], velocity)
    assert kernel.stable_time_step == pytest.approx(2 / np.sqrt(32 / 7))


@pytest.mark.parametrize(("weight", "is_stable"), [(-0.2499, True), (-0.2501, False)])
def test_stability_sees_long_waves(weight, is_stable):
    weights = np.reshape([1, 1, 1, 1, weight, weight], (6, 1, 1))
    assert nlk.TensorKernel(1, [*OFFSETS, (2, 0), (-2, 0)], weights, 1).is_stable == is_stable


def test_kernel_with_a_term_linear_in_k_is_unstable():
    weight = np.array([[1, 0.01], [-0.01, 1]])
    kernel = nlk.TensorKernel(1, OFFSETS, [weight, weight.T, np.eye(2), np.eye(2)], 1)
    with pytest.raises(ValueError, match="unstable"):
        kernel.compute_frequencies([1, 1])


def test_sparse_stiffness_has_the_kernels_frequencies():
    kernel, _ = get_learned_pair("plane_strain")
    matrix = kernel.assemble_stiffness((5, 4)).toarray()
    wavevectors = 2 * np.pi * np.array(list(np.ndindex(5, 4))) / (5, 4) / kernel.spacing
    expected = np.sort(kernel.compute_frequencies(wavevectors).ravel()) ** 2
    np.testing.assert_allclose(matrix, matrix.T, atol=1e-12 * matrix.max())
    actual = np.linalg.eigvalsh(matrix / kernel.density)
    np.testing.assert_allclose(actual, expected, atol=1e-10 * expected.max())
    assert expected.max() <= (2 / kernel.stable_time_step) ** 2 * (1 + 1e-6)


def test_saved_kernel_loads_equal(tmp_path):
    kernel, _ = get_learned_pair("plane_strain")
    kernel.save(path := tmp_path / "kernel.json")
    assert nlk.TensorKernel.load(path) == kernel
    content = json.loads(path.read_text())
    assert content["report"]["mesh_error"] > 0
    path.write_text(json.dumps(content | {"weights": content["weights"][1:]}))
    with pytest.raises(ValueError, match="damaged"):
        nlk.TensorKernel.load(path)
    path.write_text(json.dumps(content | {"version": 99}))
    with pytest.raises(ValueError, match="upgrade nlk"):
        nlk.TensorKernel.load(path)


@pytest.mark.parametrize(
    ("offsets", "weights", "message"),
    [
        (OFFSETS[:3], np.ones((3, 1, 1)), "list both signs"),
        (OFFSETS, np.arange(4).reshape(4, 1, 1), r"W\(−n\) = W\(n\)ᵀ"),
        (OFFSETS, np.ones(4), "weights must be indexed"),
        (OFFSETS * 2, np.ones((8, 1, 1)), "twice"),
        (np.multiply(OFFSETS, 0.5), np.ones((4, 1, 1)), "must be integers"),
    ],
)
def test_invalid_bonds_are_refused(offsets, weights, message):
    with pytest.raises(ValueError, match=message):
        nlk.TensorKernel(1, offsets, weights, 1)
