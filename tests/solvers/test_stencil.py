import numpy as np
import pytest

from nlk.solvers.stencil import Stencil


@pytest.mark.parametrize("bond_count", [1, 7, 8, 13])
def test_stencil_and_its_gradient_agree_with_convolution(bond_count):
    rng = np.random.default_rng(bond_count)
    weights = rng.normal(size=bond_count)
    stencil = Stencil(weights)
    u, adjoint = rng.normal(size=(2, stencil.compute_padded_length(50)))

    def convolve_weights(weights):
        return np.convolve(u, [*weights[::-1], -2 * weights.sum(), *weights], "same")

    assert stencil(u) == pytest.approx(convolve_weights(weights))
    expected = [adjoint @ convolve_weights(unit) for unit in np.eye(bond_count)]
    assert stencil.compute_weight_gradient(adjoint, u) == pytest.approx(expected)
