"""Materials and loads that the tests share."""

from dataclasses import replace

import numpy as np

import nlk

STEEL = nlk.Layer(3.1e-3, 279e9, 7800)
EPOXY = nlk.Layer(1.7e-3, 7.61e9, 1180)
ALUMINIUM = nlk.Layer(2.3e-3, 108e9, 2700)

# Unequal densities, SI units, and travel times with no common divisor.
THREE = nlk.Bar.periodic([STEEL, EPOXY, ALUMINIUM])
PAPER = nlk.Bar.periodic([nlk.Layer(0.2, 1, 1), nlk.Layer(0.2, 0.25, 1)])
PC_STEEL = nlk.Bar.periodic(
    [nlk.Layer(0.37e-3, 1190 * 2180**2, 1190), nlk.Layer(0.19e-3, 7890 * 5740**2, 7890)]
)
LOSSY = nlk.Bar.periodic(
    [
        STEEL,
        replace(EPOXY, quality_factor=20, reference_omega=6e6),
        replace(ALUMINIUM, quality_factor=60, reference_omega=1e5),
    ]
)


def make_random_cell(seed, layers=None, contrast=None):
    """Return a periodic bar of any scale, whose moduli span `contrast`."""
    rng = np.random.default_rng(seed)
    layers = layers or int(rng.choice([2, 3, 5, 12, 50]))
    contrast = contrast or 10 ** rng.uniform(np.log10(1.2), 4)
    scale = 10 ** rng.uniform(-6, 0)
    moduli = 1e9 * contrast ** rng.permutation(np.linspace(0, 1, layers))
    return nlk.Bar.periodic(
        [nlk.Layer(scale * rng.uniform(0.3, 1), E, rng.uniform(1000, 8000)) for E in moduli]
    )


def make_packet(omega, cycles=2.0):
    """Return a Gaussian packet of half-width `cycles` periods, and the time of its peak."""
    width = cycles * 2 * np.pi / omega
    peak = 4.5 * width
    return lambda t: np.sin(omega * (t - peak)) * np.exp(-(((t - peak) / width) ** 2)), peak


def make_ricker_pulse(frequency):
    """Return a Ricker pulse of this peak frequency in cycles, and the time of its peak."""
    peak = 1.5 / frequency

    def evaluate_pulse(t):
        square = (np.pi * frequency * (t - peak)) ** 2
        return (1 - 2 * square) * np.exp(-square)

    return evaluate_pulse, peak
