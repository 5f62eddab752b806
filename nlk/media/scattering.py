"""Harmonic scattering by a stack, from the Redheffer product of scattering matrices.

Scattering matrices stay bounded in a stop band, where transfer matrices overflow.
"""

from typing import NamedTuple

import numpy as np

from nlk.media.stack import Stack
from nlk.progress import split_into_chunks, track_progress
from nlk.validation import Array

CHUNK_VALUE_COUNT = 2**15  # about ten complex arrays of this size are alive at once
STATIC_PHASE = 1e-12  # stands for ω·(travel time) at ω = 0, where a constant-Q modulus vanishes


class Scattering(NamedTuple):
    """Ratios of velocity amplitudes, each in the shape of ω.

    Attributes:
        log_transmission: log T for a wave from the left, with its phase unwrapped.
        left_reflection: R for a wave from the left.
        right_reflection: R for a wave from the right.
    """

    log_transmission: Array
    left_reflection: Array
    right_reflection: Array


def compute_scattering(stack: Stack, omega: Array, left: float, right: float) -> Scattering:
    """Return the scattering at `omega` between half-spaces of the impedances `left` and `right`."""
    frequencies = np.ravel(omega)
    if stack.is_lossy:
        frequencies = np.where(frequencies, frequencies, STATIC_PHASE / stack.travel_time.sum())
    result = np.empty((3, frequencies.size), complex)
    chunks = split_into_chunks(frequencies.size, len(stack.thickness), CHUNK_VALUE_COUNT)
    for chunk in track_progress(chunks, "transmission"):
        speed_factor = stack.compute_speed_factor(frequencies[chunk]).T
        impedance = np.empty((len(speed_factor), len(stack.thickness) + 2), speed_factor.dtype)
        impedance[:, [0, -1]] = left, right
        impedance[:, 1:-1] = stack.impedance * speed_factor
        phase = frequencies[chunk, None] * (np.append(stack.travel_time, 0) + 0j)
        phase[:, :-1] /= speed_factor
        result[:, chunk] = _multiply_scattering_matrices(phase, impedance)
    return Scattering(*result.reshape(3, *np.shape(omega)))


def _multiply_scattering_matrices(phase: Array, impedance: Array) -> Scattering:
    """Reduce the elements pairwise; an element is an interface and the layer after it.

    The phase of T comes unwrapped, because each reverberation 1 − r·r′ lies in the right
    half-plane.

    Args:
        phase: The phase across each element, `[ω, element]`; zero for the last interface.
        impedance: On either side of the interfaces, `[ω or 1, element + 1]`.
    """
    reflection = -np.diff(impedance) / (impedance[:, :-1] + impedance[:, 1:])
    transmission = 2 * impedance[:, :-1] / (impedance[:, :-1] + impedance[:, 1:])
    log_transmission = 1j * phase.sum(1) + np.log(transmission).sum(1)
    round_trip = np.exp(2j * phase)
    two_way = transmission * (2 - transmission) * round_trip  # the product of both transmissions
    from_right = -reflection * round_trip
    from_left = np.broadcast_to(reflection, from_right.shape)
    while (count := two_way.shape[1]) > 1:
        first = np.s_[:, : count - 1 : 2]
        second = np.s_[:, 1::2]
        reverberation = 1 / (1 - from_right[first] * from_left[second])
        log_transmission += np.log(np.abs(reverberation)).sum(1)
        log_transmission += 1j * np.angle(reverberation).sum(1)
        through_first = two_way[first] * reverberation
        through_second = two_way[second] * reverberation
        products = [
            through_first * through_second,
            from_left[first] + through_first * from_left[second],
            from_right[second] + through_second * from_right[first],
        ]
        if count % 2:
            unpaired = (two_way[:, -1:], from_left[:, -1:], from_right[:, -1:])
            products = [np.hstack(pair) for pair in zip(products, unpaired)]
        two_way, from_left, from_right = products
    return Scattering(log_transmission, from_left[:, 0], from_right[:, 0])
