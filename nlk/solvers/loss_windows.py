"""Time windows for a sudden load on a lossy bar, each with the bandwidth that survives until then.

With constant Q a wave decays in time at a rate in proportion to its frequency. So late times need
few high frequencies, early times need only a short Bromwich line, and every window costs the same.
"""

import numpy as np

from nlk.experiments.bandwidth import JUMP_RATIO
from nlk.media.stack import Stack
from nlk.solvers.bar_loads import KINK_RATIO, SpectralLoad
from nlk.validation import Array

DECAY_EXPONENT = 12.0  # e-foldings after which a frequency is left out
WINDOW_RATIO = 4.0  # of a window's last time to its first
MIXED_LOSS_RATIO = 0.25  # a margin on the mean loss, where some layers have none


def split_into_windows(
    stack: Stack, load: SpectralLoad, times: Array
) -> list[tuple[slice, SpectralLoad]]:
    """Return slices of the ascending `times`, and `load` with the bandwidth for each."""
    start = 0.0
    min_bandwidth = 0.0
    if load.signal:  # only a jump at its start has had the whole run in which to decay
        is_later = np.arange(len(load.signal.edges)) > 1  # the first panel may hold the jump
        has_later_jump = (np.abs(load.signal.steps[is_later]) > JUMP_RATIO * load.signal.peak).any()
        if has_later_jump or not load.is_jump:
            return [(slice(None), load)]
        start = load.signal.support[0]
        min_bandwidth = KINK_RATIO * load.signal.typical_frequency
    loss, min_time = _estimate_decay(stack)
    windows = []
    stop = len(times)
    while stop and loss:
        first = int(np.searchsorted(times, start + (times[stop - 1] - start) / WINDOW_RATIO))
        elapsed = times[min(first, stop - 1)] - start
        if elapsed <= min_time or loss * elapsed * load.bandwidth < DECAY_EXPONENT:
            break
        bandwidth = max(DECAY_EXPONENT / (loss * elapsed), min_bandwidth)
        windows.append((slice(first, stop), load._replace(bandwidth=bandwidth, is_jump=False)))
        stop = first
    return windows + [(slice(stop), load)] * (stop > 0)


def _estimate_decay(stack: Stack) -> tuple[float, float]:
    """Return the least decay rate over frequency, and the time from which it holds.

    A wave in lossless layers must first leak out of them.
    """
    loss = np.tan(np.pi / 2 * stack.loss_exponent)
    if loss.all() or not loss.any():
        return float(loss.min()), 0
    impedance = stack.impedance
    neighbours = np.roll(impedance, 1)
    transmission = (4 * impedance * neighbours / (impedance + neighbours) ** 2).min()
    trapped_time = np.sum(loss == 0) * stack.travel_time[loss == 0].sum() / transmission
    mean_loss = np.average(loss, weights=stack.travel_time)
    return MIXED_LOSS_RATIO * float(mean_loss), 2 * DECAY_EXPONENT * float(trapped_time)
