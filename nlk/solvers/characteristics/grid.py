"""The time step of the waveguide, and the rounding of travel times to it.

Every travel time becomes a whole number of steps, equal layers alike. Nothing is interpolated as
waves travel, so a jump neither spreads nor overshoots. The step depends on the layers and the
loads, and on the requested times only in a run of hundreds of crossings.
"""

import math
from typing import NamedTuple

import numpy as np

from nlk.media.stack import Stack
from nlk.validation import Array

WHOLE_TOLERANCE = 1e-9  # relative: a travel time this close to a whole number of steps is one
# Steps in the mean layer.
MAX_LAYER_STEP_COUNT = 4096
MIN_LAYER_STEP_COUNT = 32
EXACT_LAYER_STEP_COUNT = 128  # with no rounding, the step only sets the width of a jump
MIN_STEP_COUNT = 2**14  # across the whole bar
MAX_DENOMINATOR = 100  # of the ratio of two commensurate travel times
# The cost of one crossing of the bar, in updates of one junction.
CROSSING_WORK_BUDGET = 1e8
BLOCK_OVERHEAD = 8000  # of NumPy's calls for one block of steps
# A very long run takes a coarser step, to keep within these.
STEP_COUNT_BUDGET = 2**23
RUN_WORK_BUDGET = 1e10
MAX_SEARCHED_VALUE_COUNT = 2**20  # candidate steps times distinct layers


class Grid(NamedTuple):
    """Delay lines, one for each layer.

    Attributes:
        step: The time step.
        delays: The whole number of steps in each line.
        impedance: That of each line.
        rounding_error: The root mean square change in travel time, over the mean travel time.
    """

    step: float
    delays: Array
    impedance: Array
    rounding_error: float


def is_commensurate(travel_time: Array, step: float) -> bool:
    """Return whether each travel time is a whole number of steps."""
    ratio = travel_time / step
    return bool((np.abs(ratio - np.round(ratio)) < WHOLE_TOLERANCE * ratio).all())


def make_grid(stack: Stack, step: float) -> Grid:
    """Round the travel times of `stack` to `step`, and keep its total mass and compliance."""
    travel_time = stack.travel_time
    delays = np.maximum(np.round(travel_time / step), 1)
    if is_commensurate(travel_time, step):
        return Grid(step, delays.astype(int), stack.impedance, 0)
    mass = travel_time @ stack.impedance
    compliance = travel_time @ (1 / stack.impedance)
    # A line cannot keep both its mass and its compliance; a soft one keeps the latter.
    softness = np.tanh(np.log(np.sqrt(mass / compliance) / stack.impedance))
    impedance = stack.impedance * (delays * step / travel_time) ** softness
    error = np.sqrt(np.mean((delays * step - travel_time) ** 2)) / travel_time.mean()
    step_for_mass = mass / (delays @ impedance)
    step_for_compliance = compliance / (delays @ (1 / impedance))
    impedance *= np.sqrt(step_for_mass / step_for_compliance)
    step = math.sqrt(step_for_mass * step_for_compliance)
    return Grid(step, delays.astype(int), impedance, float(error))


def choose_step(stack: Stack, max_step: float, duration: float) -> float:
    """Return a step, at most `max_step`, that nearly divides all travel times."""
    travel_time = stack.travel_time
    layer_count = len(travel_time)
    mean = travel_time.mean()
    affordable_step = duration * max(1 / STEP_COUNT_BUDGET, layer_count / RUN_WORK_BUDGET)
    max_step = min(max_step, max(travel_time.sum() / MIN_STEP_COUNT, affordable_step))
    distinct, counts = np.unique(travel_time, return_counts=True)
    for denominator in range(
        1, min(MAX_DENOMINATOR, int(MAX_DENOMINATOR * distinct[0] / mean)) + 1
    ):
        unit = distinct[0] / denominator
        if is_commensurate(distinct, unit):
            step = min(max_step, max(mean / EXACT_LAYER_STEP_COUNT, duration / STEP_COUNT_BUDGET))
            return unit / 2 ** max(math.ceil(math.log2(unit / step)), 0)
    # A block of steps is as long as the shortest line, so a thin layer makes a fine step expensive.
    step_counts = np.geomspace(MIN_LAYER_STEP_COUNT, MAX_LAYER_STEP_COUNT, 29)
    block_lengths = np.maximum(step_counts * distinct[0] / mean, 1)
    work = layer_count * step_counts * (layer_count + BLOCK_OVERHEAD / block_lengths)
    step_count = step_counts[work <= CROSSING_WORK_BUDGET].max(initial=MIN_LAYER_STEP_COUNT)
    step_count = max(min(step_count, mean / affordable_step), MIN_LAYER_STEP_COUNT)
    max_step = min(2 * mean / step_count, max_step)
    # Simultaneous Diophantine approximation, by search over steps that divide the main layer.
    main = distinct[(distinct * counts).argmax()]
    first = math.ceil(main / max_step)
    candidate_count = min(first, MAX_SEARCHED_VALUE_COUNT // len(distinct)) or 1
    steps = main / np.arange(first, first + candidate_count)[:, None]
    errors = (np.maximum(np.round(distinct / steps), 1) * steps - distinct) ** 2 @ counts
    return float(steps[errors.argmin(), 0])
