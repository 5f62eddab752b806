import numpy as np
import pytest

import nlk


def make_random_kernel(seed, damped=False):
    """A stable kernel in SI units, with weights of both signs."""
    rng = np.random.default_rng(seed)
    while True:
        q = np.arange(1, rng.integers(2, 14))
        weights = 1e16 * (rng.normal(size=len(q)) + 0.5) / q**2
        damping = 2e8 * rng.uniform(size=len(q)) / q**2 * damped
        kernel = nlk.Kernel(2e-3, weights, 2700, damping)
        if kernel.is_stable:
            return kernel


def test_a_chain_of_springs_has_its_textbook_dispersion():
    chain = nlk.Kernel(0.5, [12], 3)  # ω = 4 sin(k/4)
    omega = np.array([0, 1e-9, 1, 3.9, 3.99999, 4.00001, 5, 400])
    expected = 4 * np.arcsin(omega / 4 + 0j)
    assert chain.wavenumber(omega) == pytest.approx(expected.real + 1j * abs(expected.imag))
    assert chain.group_velocity(omega) == pytest.approx(np.cos(expected / 4).real, abs=1e-8)
    assert chain.wavenumber(4) == pytest.approx(2 * np.pi, rel=1e-6)
    assert chain.stable_time_step == pytest.approx(0.5)


@pytest.mark.parametrize("damped", [False, True])
@pytest.mark.parametrize("seed", range(15))
def test_wavenumbers_solve_the_lattice_equation(seed, damped):
    kernel = make_random_kernel(seed, damped)
    k_top, top = kernel.branch_top
    omega = np.linspace(0.01, 3, 200) * top
    k = kernel.wavenumber(omega)
    sines = 4 * np.sin(np.outer(k, kernel.bond_lengths) / 2) ** 2
    force = sines @ kernel.weights - 1j * omega * (sines @ kernel.damping)
    assert force == pytest.approx(kernel.density * omega**2, rel=1e-8)
    assert (k.imag >= 0).all()
    low = omega[omega < 0.95 * top]
    step = 1e-6 * top
    assert damped or (np.diff([*k.real[: len(low)], k_top]) > 0).all()
    slope = 2 * step / (kernel.wavenumber(low + step) - kernel.wavenumber(low - step)).real
    assert kernel.group_velocity(low) == pytest.approx(slope, rel=1e-5)


@pytest.mark.parametrize("seed", range(15))
def test_the_highest_frequency_is_never_underestimated(seed):
    kernel = make_random_kernel(seed)
    dense = np.sqrt(kernel.omega_squared(np.linspace(0, np.pi / kernel.spacing, 50_001)).max())
    assert dense * (1 - 1e-12) <= kernel.highest_frequency <= dense * (1 + 1e-7)


def test_the_constant_kernel_counts_its_last_bond_in_full():
    kernel = nlk.Kernel.bernstein([0.4 * 27 / 14] * 4, 0.15, 0.05, 1)
    assert kernel.wave_speed == pytest.approx(0.4**0.5)
    assert kernel.values == pytest.approx(0.4 * 27 / 14 / 0.15**3)


@pytest.mark.parametrize("spacing", [0.05, 0.1, 0.07, 1e-3 / 3, 3e-10])
def test_a_horizon_at_a_multiple_of_the_spacing_keeps_its_bonds(spacing):
    for bonds in range(1, 60):
        for horizon in (bonds * spacing, float(f"{bonds * spacing:.12g}"), (bonds + 0.9) * spacing):
            assert nlk.Kernel.bernstein([1, 2], horizon, spacing, 1).bonds == bonds


def test_instability_is_found_anywhere_in_the_band():
    assert not nlk.Kernel(1, [-1], 1).is_stable
    assert not nlk.Kernel(1, [-0.01, 1], 1).is_stable  # only at k = π/h
    assert not nlk.Kernel(1, [-1e-6, 0, 1], 1).is_stable  # only in a sliver about 2π/3h
    assert not nlk.Kernel(1, [1, 0], 1, damping=[1, -0.3]).is_stable
    assert nlk.Kernel(1, [1, -0.2], 1, damping=[1, -0.25]).is_stable
    assert "none: ω² is" in repr(nlk.Kernel(1, [-0.01, 1], 1))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: nlk.Kernel(0, [1], 1), "spacing"),
        (lambda: nlk.Kernel(1, [], 1), "weights"),
        (lambda: nlk.Kernel(1, [np.nan], 1), "weights"),
        (lambda: nlk.Kernel(1, [1], -1), "density"),
        (lambda: nlk.Kernel(1, [1], 1, [1, 2]), "damping"),
        (lambda: nlk.Kernel.bernstein([1], 0.04, 0.05, 1), "below the spacing"),
        (lambda: nlk.Kernel.bernstein([1], 1, 1e-9, 1), "limit"),
        (lambda: nlk.Kernel(1, [1], 1).wavenumber(np.nan), "omega"),
    ],
)
def test_bad_input_is_refused(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_a_chain_decays_as_it_should_far_above_its_band_until_that_is_absurd():
    chain = nlk.Kernel(spacing=1, weights=[1], density=1)
    assert chain.wavenumber(2e11) == pytest.approx(np.pi + 2j * np.arccosh(1e11))
    with pytest.raises(ValueError, match="check the units"):
        chain.wavenumber(1e200)
