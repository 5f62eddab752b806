import pytest
from materials import PAPER, THREE

from nlk.learning.probing import long_waves, packet_speed


def test_waves_measure_the_exact_dispersion_of_the_papers_bar():
    assert long_waves(PAPER) == pytest.approx([0.4**0.5, -0.00569210], rel=2e-4)
    speeds = [packet_speed(PAPER, omega) for omega in (1, 3, 3.9, 5)]
    assert speeds == pytest.approx([0.629426, 0.580461, 0.419889, 0], abs=2e-3)


def test_long_waves_agree_with_the_transfer_matrix_in_si_units():
    omega = 0.01 * THREE.band_edge
    curvature = 2 * (THREE.group_velocity(omega) - THREE.wave_speed) / omega**2
    assert long_waves(THREE) == pytest.approx([THREE.wave_speed, curvature], rel=2e-3)
