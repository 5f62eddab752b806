"""The bars and loads that the one-dimensional benchmarks share."""

import numpy as np

import nlk

STEEL = nlk.Layer(3.1e-3, 279e9, 7800)
EPOXY = nlk.Layer(1.7e-3, 7.61e9, 1180)
ALUMINIUM = nlk.Layer(2.3e-3, 108e9, 2700)
RUBBER = nlk.Layer(1.7e-3, 5e7, 1100)
GLUE = nlk.Layer(2e-7, 1e8, 1000)
THREE_LAYERS = nlk.Bar.periodic([STEEL, EPOXY, ALUMINIUM])


def make_random_layers(count, thickness=1e-3, log_speed_deviation=0.5):
    """Return seeded layers of one thickness, with log-normal speeds."""
    rng = np.random.default_rng(count)
    speeds = 3500 * np.exp(rng.normal(0, log_speed_deviation, count))
    densities = rng.uniform(2100, 2600, count)
    return [nlk.Layer(thickness, rho * c**2, rho) for c, rho in zip(speeds, densities)]


def make_well_log(count):
    """Return a synthetic log, sampled every half foot."""
    return nlk.Bar(make_random_layers(count, 0.1524, 0.1))


def make_packet(omega):
    """Return a Gaussian packet of about two cycles."""
    return lambda t: np.sin(omega * t) * np.exp(-((omega * t / 6 - 4.5) ** 2))


def make_ricker_pulse(frequency):
    """Return the Ricker pulse of this peak frequency, in cycles per unit time."""

    def evaluate_pulse(t):
        square = (np.pi * (frequency * t - 1.5)) ** 2
        return (1 - 2 * square) * np.exp(-square)

    return evaluate_pulse


def make_gaussian_profile(bar, length):
    """Return a Gaussian two cells wide, a quarter of the way along the domain."""
    return lambda x: np.exp(-(((x - length / 4) / (2 * bar.period)) ** 2))
