"""The harmonic response of a finite stack, at its far end and at depths inside it."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nlk.media.bar import Bar
from nlk.media.scattering import compute_scattering
from nlk.validation import Array

SEGMENT_COUNT = 8  # the response inside is sampled between this many equal segments


class StackResponse(NamedTuple):
    """The response to a unit wave from the left, between half-spaces of the Backus medium.

    Attributes:
        excess_wavenumber: −i·log T / length, less the Backus medium's wavenumber, `[omega]`.
        first_arrival_excess: The slowness of the direct ray less the Backus medium's.
        depths: `[depth]`
        fields: The particle velocity there, without the Backus delay, `[depth, omega]`.
    """

    excess_wavenumber: Array
    first_arrival_excess: float
    depths: Array
    fields: Array


def compute_stack_response(bar: Bar, omega: Array) -> StackResponse:
    """Return the response at `omega` > 0, from the Redheffer product of the stack's segments."""
    stack = bar.stack
    edges = stack.edges
    cuts = np.linspace(0, edges[-1], SEGMENT_COUNT + 1)
    segments = []
    for start, stop in pairwise(cuts):
        thickness = np.diff(edges.clip(start, stop))
        segment = stack._replace(thickness=thickness).select_layers(np.flatnonzero(thickness))
        segments.append(compute_scattering(segment, omega, bar.impedance, bar.impedance))

    # From the far end: the reflection of all that lies past each cut, and each segment's gain.
    reflections = [np.zeros(len(omega), complex)]
    log_gains = []
    for log_transmission, left_reflection, right_reflection in segments[::-1]:
        log_gains.append(log_transmission - np.log(1 - right_reflection * reflections[-1]))
        round_trip = np.exp(log_transmission + log_gains[-1])
        reflections.append(left_reflection + round_trip * reflections[-1])
    log_waves = np.cumsum(log_gains[::-1], axis=0) - 1j * np.outer(cuts[1:], omega / bar.wave_speed)
    fields = np.exp(log_waves) * (1 + np.array(reflections[-2::-1]))

    speed_factor = np.abs(stack.compute_speed_factor(omega[-1:]))[:, 0]
    ray_slowness = float((stack.travel_time / speed_factor).sum() / edges[-1])
    return StackResponse(
        -1j * log_waves[-1] / edges[-1], ray_slowness - 1 / bar.wave_speed, cuts[1:-1], fields[:-1]
    )
