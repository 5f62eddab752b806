"""A bar's long-wave speed, curvature and group velocity, measured by sending waves along it."""

import numpy as np

from nlk.experiments.ends import Driven
from nlk.experiments.experiment import Experiment
from nlk.experiments.loads import Load
from nlk.media.bar import Bar
from nlk.solvers.simulate import simulate
from nlk.validation import Array, validate_positive

SAMPLES_PER_WIDTH = 8  # a Gaussian's aliases are then below rounding error
PULSE_WIDTH_CELLS = 4  # its spectrum ends well inside the first band
PULSE_DISTANCE_CELLS = 20  # between the gauges
PULSE_DELAY_WIDTHS = 5  # the pulse starts at exp(−25) of its peak
PULSE_DURATION_WIDTHS = 18  # the delay, the travel time and the dispersed tail
PULSE_BAND = (0.1, 3, 30)  # of ω·width, with a count: the spectrum stays above a tenth of its peak
SLOWNESS_DEGREE = 3  # in ω²; the two terms beyond R absorb the higher-order dispersion
PACKET_WIDTH_CELLS = 60  # a bandwidth of about 1% of the first band
PACKET_MIN_PHASE = 4  # ω·width, so that the packet's spectrum is clear of ω = 0
PACKET_DISTANCE_CELLS = 30  # between the gauges
PACKET_DELAY_WIDTHS = 4  # the packet starts at exp(−16) of its peak
PACKET_DURATION_WIDTHS = 13  # enough for a group velocity of a tenth of c₀
MIN_TRANSMITTED_ENERGY = 0.01  # as a fraction; less is an evanescent wave


def _record_gauges(bar: Bar, velocity: Load, cell_count: int, times: Array) -> Array:
    """Return the velocity `[gauge, time]` at a driven end and `cell_count` cells from it.

    The bar is so long that no reflection from its far end arrives within `times`.
    """
    front_cell_count = times[-1] / bar.stack.travel_time.sum()
    length = bar.period * np.ceil((cell_count + front_cell_count) / 2 + 1)
    experiment = Experiment((0, length), left=Driven(velocity))
    record = simulate(bar, experiment, times, [0, cell_count * bar.period], fields="velocity")
    return record.fields["velocity"].T


def long_waves(bar: Bar) -> tuple[float, float]:
    """Return c₀ [length/time] and R = d²v_g/dω² at ω = 0 [length·time], from one long pulse.

    Between two gauges the pulse's phase gives k(ω) = ω/c₀ − R·ω³/(6c₀²) + …

    Example:
        >>> import nlk
        >>> [round(value, 5) for value in long_waves(nlk.paper.bar())]
        [0.63246, -0.00569]
    """
    width = PULSE_WIDTH_CELLS * bar.period / bar.wave_speed
    times = width * np.arange(0, PULSE_DURATION_WIDTHS, 1 / SAMPLES_PER_WIDTH)

    def evaluate_pulse(t: Array) -> Array:
        return np.exp(-((t / width - PULSE_DELAY_WIDTHS) ** 2))

    velocity = _record_gauges(bar, evaluate_pulse, PULSE_DISTANCE_CELLS, times)
    omega = np.linspace(*PULSE_BAND) / width
    near, far = velocity @ np.exp(1j * np.outer(times, omega))
    k = np.unwrap(np.angle(far / near)) / (PULSE_DISTANCE_CELLS * bar.period)
    series = np.polynomial.polynomial.polyfit((omega * width) ** 2, k / omega, SLOWNESS_DEGREE)
    return float(1 / series[0]), float(-6 * series[1] * width**2 / series[0] ** 2)


def packet_speed(bar: Bar, omega: float) -> float:
    """Return the speed [length/time] of a long packet's energy; zero if it is evanescent."""
    omega = validate_positive("omega", omega)
    width = PACKET_WIDTH_CELLS * bar.period / bar.wave_speed + PACKET_MIN_PHASE / omega
    time_step = min(1 / omega, width / SAMPLES_PER_WIDTH)
    times = np.arange(0, PACKET_DURATION_WIDTHS * width, time_step)

    def evaluate_packet(t: Array) -> Array:
        return np.sin(omega * t) * np.exp(-((t / width - PACKET_DELAY_WIDTHS) ** 2))

    energy = _record_gauges(bar, evaluate_packet, PACKET_DISTANCE_CELLS, times) ** 2
    if energy[1].sum() < MIN_TRANSMITTED_ENERGY * energy[0].sum():
        return 0.0
    departure, arrival = energy @ times / energy.sum(axis=1)
    return float(PACKET_DISTANCE_CELLS * bar.period / (arrival - departure))
