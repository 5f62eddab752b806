"""Run the waveguide, and read the fields from it as it goes."""

import logging
import math
from collections.abc import Iterator

import numpy as np

from nlk.experiments.record import Fields
from nlk.experiments.sampled_experiment import SampledExperiment
from nlk.media.stack import Stack
from nlk.progress import split_into_chunks, track_progress
from nlk.solvers.characteristics.grid import Grid
from nlk.solvers.characteristics.history import STENCIL, History
from nlk.solvers.characteristics.inputs import (
    InitialWaves,
    compute_end_reflections,
    sample_end_sources,
)
from nlk.solvers.characteristics.polyphase import compress_phases, count_phases
from nlk.solvers.characteristics.waveguide import Waveguide
from nlk.validation import Array

MAX_STEP_COUNT = 5e7
MAX_WORK = 1e12  # coarse steps times layers
MIN_EPOCH_BLOCK_COUNT = 32  # between readings, and updates of the active junctions
MAX_EPOCH_VALUE_COUNT = 2**22  # in the history, unless a single block is larger
READ_VALUE_COUNT = 2**12  # times and points interpolated at once

logger = logging.getLogger("nlk")


def add_response(
    stack: Stack, grid: Grid, experiment: SampledExperiment, times: Array, x: Array, fields: Fields
) -> None:
    """Add the response to the ends' signals and the initial state to `fields[name][time, point]`.

    `times` ascend.
    """
    phase_count = count_phases(grid.delays)
    delays = grid.delays // phase_count
    step_count = times[-1] / grid.step
    if step_count > MAX_STEP_COUNT or step_count / phase_count * len(delays) > MAX_WORK:
        raise ValueError(
            f"the DNS would take {step_count:.3g} steps of {grid.step:.3g} over {len(delays):,} "
            f"layers, and its limits are {MAX_STEP_COUNT:.3g} steps and {MAX_WORK:.3g} steps times "
            "layers; shorten the time or the domain, or smooth the load"
        )
    logger.info("characteristics: %d steps of %.3g, %d layers", step_count, grid.step, len(delays))
    last_steps = (times / grid.step + STENCIL[-1] + 1).astype(int) // phase_count
    initial = InitialWaves(stack, grid, experiment)
    sample_count = phase_count * (last_steps[-1] + 1 + delays.min())
    sources = sample_end_sources(grid, experiment, initial, sample_count)
    rightward, leftward = initial.sample_waves()
    inputs, basis = compress_phases([rightward[::-1], leftward, *sources.values()], phase_count)
    end_reflections = compute_end_reflections(grid, experiment)[0]
    waveguide = Waveguide(delays, grid.impedance, end_reflections, len(basis))
    length = waveguide.junctions[-1]
    low = delays[: initial.lines.start].sum()
    high = low + len(inputs[0])
    waveguide.registers[0][length - high : length - low] = inputs[0]
    waveguide.registers[1][low:high] = inputs[1]
    loaded = [side * length for side in sources] + ([low, high] if high > low else [])

    layers = stack.find_layers(x)
    fractions = ((x - stack.edges[layers]) / stack.thickness[layers]).clip(0, 1)
    nodes = np.cumsum(grid.delays)[layers] - (1 - fractions) * grid.delays[layers]
    block_value_count = min(len(x), len(delays)) * waveguide.block_length * len(basis)
    block_count = min(MIN_EPOCH_BLOCK_COUNT, math.ceil(MAX_EPOCH_VALUE_COUNT / block_value_count))
    history = History(waveguide, nodes, basis, block_count * waveguide.block_length)
    epochs = _run_epochs(
        waveguide, history, dict(zip(sources, inputs[2:])), loaded, last_steps, block_count
    )
    for completed in epochs:
        for points in split_into_chunks(len(x), 1, READ_VALUE_COUNT):
            point_count = points.stop - points.start
            for chunk in split_into_chunks(len(completed), point_count, READ_VALUE_COUNT):
                rows = slice(completed.start + chunk.start, completed.start + chunk.stop)
                waves, rates = history.interpolate_waves(times[rows] / grid.step, points)
                stress = grid.impedance[layers[points]] * (rates[1] - rates[0]) / grid.step
                values = {
                    "displacement": waves[0] + waves[1],
                    "velocity": (rates[0] + rates[1]) / grid.step,
                    "stress": stress,
                    "strain": stress / stack.modulus[layers[points]],
                }
                for name, field in fields.items():
                    field[rows, points] += values[name]


def _run_epochs(
    waveguide: Waveguide,
    history: History,
    sources: dict[int, Array],
    loaded_nodes: list[int],
    last_steps: Array,
    block_count: int,
) -> Iterator[range]:
    """Advance `block_count` blocks at a time, and yield the indices of the times then complete.

    Only junctions that waves have reached, and that can still affect a point, are scattered.
    `last_steps[time]` is the last coarse step that each time needs.
    """
    total = int(last_steps[-1]) + 1
    observed = waveguide.junctions[[history.lines[0], history.lines[-1] + 1]]
    epoch_length = block_count * waveguide.block_length
    completed_count = 0
    for start in track_progress(range(0, total, epoch_length), "DNS"):
        stop = min(start + epoch_length, total)
        low = max(min(loaded_nodes) - stop, observed[0] - (total - start))
        high = min(max(loaded_nodes) + stop, observed[1] + (total - start))
        first, last = np.searchsorted(waveguide.junctions, [low, max(high + 1, low)]).tolist()
        first_recorded = int(last_steps[completed_count]) - history.delay
        while waveguide.step < stop:
            waveguide.scatter_block(first, last, sources)
            if waveguide.step > first_recorded:
                history.record_block()
        completed = range(completed_count, int(np.searchsorted(last_steps, waveguide.step)))
        if completed:
            yield completed
            completed_count = completed.stop
