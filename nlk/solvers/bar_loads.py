"""The choice of method and resolution for each load on a bar.

Characteristics take a lossless bar's jumps and initial states, and a `time_step` that divides
its travel times. The frequency domain takes all else, and a smooth initial velocity in many
layers, where rounded travel times would add up to a large phase error.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nlk.experiments.bandwidth import (
    JUMP_RATIO,
    SMOOTH_PART_RATIO,
    choose_bandwidth,
    estimate_bandwidth,
    has_jump,
)
from nlk.experiments.experiment import Experiment
from nlk.experiments.piecewise import PiecewiseLoad
from nlk.experiments.sampled_experiment import Resolution, sample_experiment
from nlk.media.bar import Bar
from nlk.media.stack import Stack
from nlk.solvers.characteristics.grid import Grid, choose_step, is_commensurate, make_grid

SAMPLES_PER_LAYER = 2
SAMPLES_PER_CELL_TIME = 4  # in the time that a long wave takes to cross a cell
MAX_STEP_PHASE = 0.01  # at a load's typical frequency, for an error of 1e-5 between steps
MIN_CROSSING_STEP_COUNT = 3  # with a given time_step
INSTANT_RATIO = 1e-3  # to the cell time: a shorter run gets no finer resolution
LONG_WAVE_SPEED_RATIO = 2.0  # to the long-wave speed: the fastest that a broad profile launches
RUN_PHASE = 30.0  # over the run: the frequency that stands for a thick layer's Bragg frequency
MAX_ROUNDED_LAYER_COUNT = 100  # for a smooth initial velocity
# Bandwidths for loads that are not smooth, as ratios to the frequency on which they depend.
JUMP_BANDWIDTH_RATIO = 700.0  # to the Bragg frequency, which the Gaussian filter changes by 5e-5
KINK_RATIO = 120.0  # to the frequency of a wave with kinks, for an error of a few 1e-4
SWITCHED_FORCE_RATIO = 0.2  # of that: the kinks of a switched force are weak beside its main motion
# Bounds on the number of frequencies for such loads.
MIN_ROUGH_FREQUENCY_COUNT = 2**9
MIN_CELL_TIME_COUNT = 100  # a shorter run gets the bandwidth of one this long
MAX_ROUGH_FREQUENCY_COUNT = 2**17
MAX_SMOOTH_FREQUENCY_COUNT = 2**15
MAX_ROUGH_WORK = 3e7  # frequencies times the layers of a cell or stack


class SpectralLoad(NamedTuple):
    """A load for the frequency-domain solver.

    Attributes:
        bandwidth: Up to which it is resolved.
        is_jump: Whether it launches a jump, and so needs a filter that does not overshoot.
        signal: That of an end or a force; `None` for an initial state.
        profile: The force per unit volume, or the initial state.
        side: 0 or 1 for an end.
        is_displacement: Which of the two an initial state is.
        min_duration: Of the Bromwich line; sooner than that a profile has launched no wave.
    """

    bandwidth: float
    is_jump: bool
    signal: PiecewiseLoad | None
    profile: PiecewiseLoad | None = None
    side: int = 0
    is_displacement: bool = False
    min_duration: float = 0


class BarLoads:
    """The loads of `experiment` on `bar` until `duration`, as data.

    Attributes:
        sampled: All of them.
        spectral: Those for the frequency domain.
        characteristic: Those for the method of characteristics.
        cell_time: The time that a long wave takes to cross a cell, or two layers of a stack.
    """

    def __init__(
        self, bar: Bar, experiment: Experiment, duration: float, time_step: float | None
    ) -> None:
        self.bar = bar
        self._length = experiment.length
        self._time_step = time_step
        self._validate_request(experiment)
        thickness = bar.stack.thickness.mean()
        self.cell_time = (bar.period if bar.is_periodic else 2 * thickness) / bar.wave_speed
        edges = np.array([0, self._length])
        profiles = experiment.force, experiment.initial_velocity, experiment.initial_displacement
        if any(profile is not None for profile in profiles):
            edges = np.append(self.layers.edges[:-1], self._length)
        resolution = Resolution(
            edges, thickness / SAMPLES_PER_LAYER, self.cell_time / SAMPLES_PER_CELL_TIME
        )
        self.sampled = sample_experiment(experiment, duration, bar.impedance, resolution)
        self.spectral = [self._plan_force(*force) for force in self.sampled.forces]
        self.characteristic = replace(
            self.sampled,
            forces=(),
            signals=tuple(self._assign_signal(side) for side in (0, 1)),
            initial_velocity=self._assign_initial_velocity(),
        )

    @cached_property
    def layers(self) -> Stack:
        """The layers that fill the domain."""
        return self.bar.fill_domain(self._length)

    def _validate_request(self, experiment: Experiment) -> None:
        """Raise for what has no meaning with loss, and for a time step that is too coarse."""
        if self.bar.is_lossy and self._time_step:
            raise ValueError(
                f"time_step={self._time_step:g} needs a lossless bar: one with a quality_factor is "
                "solved in the frequency domain; pass time_step=None"
            )
        if self.bar.is_lossy and experiment.initial_displacement is not None:
            raise ValueError(
                "initial_displacement needs a lossless bar: with a quality_factor the stress "
                "depends on how the bar was deformed; apply that history as a load"
            )
        if self._time_step:
            max_step = self.layers.travel_time.sum() / MIN_CROSSING_STEP_COUNT
            if self._time_step > max_step:
                raise ValueError(
                    f"time_step={self._time_step:g} exceeds {max_step:.3g}, a third of the bar's "
                    "travel time; reduce it or pass time_step=None"
                )

    @cached_property
    def _is_step_exact(self) -> bool:
        """Whether a time step was given that divides every travel time."""
        return bool(self._time_step and is_commensurate(self.layers.travel_time, self._time_step))

    def _bound_bandwidth(self, bandwidth: float) -> float:
        """Return the `bandwidth` of a rough load, within the bounds on the cost."""
        step = 2 * np.pi / self.sampled.duration
        min_step = min(step, 2 * np.pi / (MIN_CELL_TIME_COUNT * self.cell_time))
        max_count = min(MAX_ROUGH_FREQUENCY_COUNT, MAX_ROUGH_WORK / len(self.bar.stack.thickness))
        return max(min(bandwidth, step * max_count), min_step * MIN_ROUGH_FREQUENCY_COUNT)

    def _estimate_jump_bandwidth(self, smooth_frequency: float) -> float:
        """Return the bandwidth for a jump beside a smooth part of this typical frequency."""
        run_frequency = RUN_PHASE / max(self.sampled.duration, INSTANT_RATIO * self.cell_time)
        frequency = max(np.pi / self.cell_time, run_frequency, smooth_frequency)
        bandwidth = self._bound_bandwidth(JUMP_BANDWIDTH_RATIO * frequency)
        return max(bandwidth, KINK_RATIO * smooth_frequency)

    def _estimate_profile_frequency(self, profile: PiecewiseLoad) -> float:
        """Return the frequency of the waves that match the smooth part of `profile`.

        A stiff layer's own speed counts only if the profile varies within the layer.
        """
        stack = self.bar.stack
        k = profile.typical_frequency
        speed_ratio = max(LONG_WAVE_SPEED_RATIO, k * stack.thickness.max())
        speed = min((stack.thickness / stack.travel_time).max(), speed_ratio * self.bar.wave_speed)
        return k * speed

    def _assign_signal(self, side: int) -> PiecewiseLoad | None:
        """Return an end's signal if it is for characteristics; otherwise add it to `spectral`."""
        signal = self.sampled.signals[side]
        if signal is None or self._is_step_exact:
            return signal
        # A rise that is too steep for this many frequencies counts as a jump.
        max_bandwidth = 2 * np.pi * MAX_SMOOTH_FREQUENCY_COUNT / self.sampled.duration
        max_bandwidth = max(max_bandwidth, KINK_RATIO * signal.typical_frequency)
        bandwidth = np.inf if has_jump(signal) else estimate_bandwidth(signal, max_bandwidth)
        if bandwidth < max_bandwidth:
            self.spectral.append(SpectralLoad(bandwidth, False, signal, side=side))
        elif self.bar.is_lossy:
            bandwidth = self._estimate_jump_bandwidth(signal.typical_frequency)
            self.spectral.append(SpectralLoad(bandwidth, True, signal, side=side))
        else:
            return signal
        return None

    def _estimate_kink_bandwidth(self, frequency: float) -> float:
        """Return the bandwidth for the kinks that interfaces put into a suddenly launched wave.

        They are in proportion to the reflection and to the wave's `frequency`, and the L² norm of
        their tail falls as ω^(−3/2).
        """
        impedance = self.bar.stack.impedance
        following = np.roll(impedance, 1)
        reflection = np.sqrt(np.mean(((impedance - following) / (impedance + following)) ** 2))
        scale = (reflection * frequency) ** 2 * max(frequency, np.pi / self.cell_time)
        return KINK_RATIO * np.cbrt(scale)

    def _plan_force(self, profile: PiecewiseLoad, signal: PiecewiseLoad) -> SpectralLoad:
        """Return a force with its bandwidth. Its width smooths a jump in its signal to a kink."""
        x, weights = profile.make_quadrature()
        width = weights @ np.abs(profile(x)).max(1) / profile.peak
        edge_frequency = self.bar.wave_speed / width
        frequency = max(self._estimate_profile_frequency(profile), edge_frequency)
        layer_kinks = self._estimate_kink_bandwidth(np.pi / self.cell_time) * SWITCHED_FORCE_RATIO
        edge_kinks = KINK_RATIO * edge_frequency * has_jump(profile)
        desired = max(SMOOTH_PART_RATIO * frequency, layer_kinks, edge_kinks)
        bandwidth = self._bound_bandwidth(desired)
        load = SpectralLoad(
            bandwidth, False, signal, profile, min_duration=1 / max(frequency, 1 / self.cell_time)
        )
        if self._time_step:
            bandwidth = min(bandwidth, np.pi / self._time_step)
        elif has_jump(signal) and SMOOTH_PART_RATIO * frequency > bandwidth:
            # So narrow a force launches its signal's jump as it is.
            bandwidth = max(bandwidth, self._estimate_jump_bandwidth(signal.typical_frequency))
            return load._replace(bandwidth=bandwidth, is_jump=True)
        return load._replace(bandwidth=choose_bandwidth(signal, bandwidth))

    def _assign_initial_velocity(self) -> PiecewiseLoad | None:
        """Return the initial velocity if it is for characteristics; otherwise plan it."""
        velocity = self.sampled.initial_velocity
        if velocity is None:
            return None
        # The edge of its support is a jump too, unless it lies on an end that takes a stress.
        is_free = [not end.velocity for end in self.sampled.conditions]
        is_exempt = np.equal(velocity.support, [0, self._length]) & is_free
        steps = np.delete(velocity.steps, np.array([0, -1])[is_exempt], axis=0)
        is_jump = np.abs(steps).max(initial=0) > JUMP_RATIO * velocity.peak
        if not self.bar.is_lossy and (
            is_jump
            or self.sampled.initial_displacement
            or len(self.layers.thickness) <= MAX_ROUNDED_LAYER_COUNT
            or not self.make_grid([velocity], []).rounding_error
        ):
            return velocity
        frequency = self._estimate_profile_frequency(velocity)
        if is_jump:
            bandwidth = self._estimate_jump_bandwidth(frequency)
        else:
            bandwidth = self._bound_bandwidth(self._estimate_kink_bandwidth(frequency))
            bandwidth = max(bandwidth, SMOOTH_PART_RATIO * frequency)
        min_duration = 1 / max(frequency, 1 / (INSTANT_RATIO * self.cell_time))
        load = SpectralLoad(bandwidth, is_jump, None, velocity, min_duration=min_duration)
        self.spectral.append(load)
        return None

    def make_grid(self, profiles: list[PiecewiseLoad], signals: list[PiecewiseLoad]) -> Grid:
        """Return the grid on which characteristics resolve these loads."""
        if self._time_step and self._is_step_exact:
            return make_grid(self.layers, self._time_step)
        frequencies = [self._estimate_profile_frequency(profile) for profile in profiles]
        frequencies += [signal.typical_frequency for signal in signals]
        steps = [MAX_STEP_PHASE / frequency for frequency in frequencies if frequency]
        max_step = min([*steps, self._time_step or np.inf])
        return make_grid(self.layers, choose_step(self.layers, max_step, self.sampled.duration))
