"""The spectrum and the bandwidth of a signal."""

import numpy as np

from nlk.experiments.piecewise import PiecewiseLoad
from nlk.fourier import compute_fourier_sums
from nlk.validation import Array

JUMP_RATIO = 3e-3  # of the peak; a smaller jump is resolved like any other fine detail
AMPLITUDE_TOLERANCE = 4e-5  # of the peak, for what lies above the bandwidth
# At a kink the amplitude converges slowly, so there a looser one is paired with an L² tolerance.
KINK_AMPLITUDE_TOLERANCE = 1.5e-3
KINK_L2_TOLERANCE = 4e-5
ROUGH_AMPLITUDE_TOLERANCE = 1e-2  # accepted from ROUGH_FREQUENCY_COUNT on, to bound the cost
SMOOTH_PART_RATIO = 16.0  # of the bandwidth of what lies between jumps, to its typical frequency
MAX_DECAY_EXPONENT = 36.0  # beyond it a damped signal is below rounding error
FREQUENCY_COUNTS = (2**7, 2**10, 2**13, 2**16, 2**18, 2**21)
ROUGH_FREQUENCY_COUNT = 2**18


def has_jump(signal: PiecewiseLoad) -> bool:
    """Return whether `signal` is discontinuous, its start from rest included."""
    return bool(np.abs(signal.steps).max() > JUMP_RATIO * signal.peak)


def compute_spectrum(load: PiecewiseLoad, step: float, count: int, decay_rate: float = 0) -> Array:
    """Return ∫load(t)·exp(iωt) dt at ω = n·`step` + i·`decay_rate`, as `[term, n < count]`."""
    stop = load.support[0] + MAX_DECAY_EXPONENT / decay_rate if decay_rate else np.inf
    t, weights = load.make_quadrature(step * count + decay_rate, stop)
    values = load.polynomial(t).T * (weights * np.exp(-decay_rate * t))
    return compute_fourier_sums(values, step * t, count)


def compute_energy_tail(signal: PiecewiseLoad, step: float, count: int) -> Array:
    """Return the part of ∫signal² above each frequency (n + ½)·`step`, after the whole of it.

    By Parseval's theorem it is the whole less what lies below, so no higher frequency is needed.
    The result is `[1 + count]`. The support must be no longer than 2π/`step`.
    """
    t, weights = signal.make_quadrature()
    energy = (np.abs(compute_spectrum(signal, step, count)) ** 2).sum(0) * step / np.pi
    energy[0] /= 2
    total = weights @ (signal.polynomial(t) ** 2).sum(1)
    return (total - np.append(0, np.cumsum(energy))).clip(0)


def estimate_bandwidth(signal: PiecewiseLoad, max_bandwidth: float = np.inf) -> float:
    """Return the angular frequency above which a `signal` without jumps is negligible.

    √(ω·tail/π) bounds the amplitude of the tail if that lies within an octave above ω, and
    does not depend on the length of the signal.
    """
    signal = signal.scale_values(1 / signal.peak)  # so that its square cannot underflow
    step = 2 * np.pi / np.ptp(signal.support)
    for count in FREQUENCY_COUNTS:
        tail = compute_energy_tail(signal, step, count)
        omega = step * (np.arange(count) + 0.5)
        amplitude = np.sqrt(omega * tail[1:] / np.pi)
        is_negligible = tail[1:] < KINK_L2_TOLERANCE**2 * tail[0]
        is_negligible &= amplitude < KINK_AMPLITUDE_TOLERANCE
        is_negligible |= amplitude < AMPLITUDE_TOLERANCE
        is_negligible[-1] |= (
            count >= ROUGH_FREQUENCY_COUNT and amplitude[-1] < ROUGH_AMPLITUDE_TOLERANCE
        )
        if is_negligible.any() or omega[-1] > max_bandwidth:
            return float(omega[is_negligible].min(initial=max_bandwidth))
    raise ValueError(
        f"a load varies too fast for its duration of {np.ptp(signal.support):g}: it needs over "
        f"{FREQUENCY_COUNTS[-1]:,} frequencies; smooth the load or shorten the time"
    )


def choose_bandwidth(signal: PiecewiseLoad, rough_bandwidth: float, limit: float = np.inf) -> float:
    """Return `signal`'s bandwidth up to `limit`; of jumps and kinks, up to `rough_bandwidth`."""
    max_bandwidth = min(max(rough_bandwidth, SMOOTH_PART_RATIO * signal.typical_frequency), limit)
    return max_bandwidth if has_jump(signal) else estimate_bandwidth(signal, max_bandwidth)
