"""Isotropic solids."""

import numpy as np
import pytest

import nlk


def test_the_three_moduli_of_steel():
    steel = nlk.Material(210e9, 0.3, 7800)
    moduli = [steel.make_layer(1e-3, wave).modulus for wave in ("plate", "rod", "shear")]
    assert moduli == pytest.approx([210e9 * 0.7 / (1.3 * 0.4), 210e9, 210e9 / 2.6])


@pytest.mark.parametrize("seed", range(5))
def test_wave_speeds_round_trip(seed):
    shear = 5000 * np.random.default_rng(seed).uniform(0.001, 0.86)
    material = nlk.Material.from_wave_speeds(5000, shear, 2700)
    speeds = [material.make_layer(1, wave).wave_speed for wave in ("plate", "shear")]
    assert speeds == pytest.approx([5000, shear])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: nlk.Material(1e9, 0.5, 1000), "poisson_ratio"),
        (lambda: nlk.Material(1e9, -1, 1000), "poisson_ratio"),
        (lambda: nlk.Material(-1e9, 0.3, 1000), "young_modulus"),
        (lambda: nlk.Material.from_wave_speeds(3000, 6000, 1000), "shear must be below 2598"),
        (lambda: nlk.Material(1e9, 0.3, 1000).make_layer(1, "beam"), "'plate', 'rod' or 'shear'"),
    ],
)
def test_constants_that_no_solid_has_are_refused(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
