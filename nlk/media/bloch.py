"""The Bloch dispersion relation of a repeated cell.

With T = |T|·exp(iφ) and R the transmission and reflection of one lossless cell,
cos kP = cos φ / |T|. The unwrapped φ lies in the same band as kP, which unfolds it.
"""

import cmath
import math

import numpy as np
import scipy
lazy from scipy.optimize.elementwise import find_root

from nlk.media.scattering import Scattering, compute_scattering
from nlk.media.stack import Stack
from nlk.validation import Array

DIFFERENCE_STEP = 1e-5  # in kP: near the cube root of the machine epsilon, for central differences
CLOSED_GAP_WIDTH = 1e-9  # relative; a narrower stop band is rounding error
ROOT_TOLERANCE = 1e-14  # relative, on frequencies


def _get_reference_impedance(cell: Stack) -> float:
    """Return the impedance of half-spaces that keep the interfaces' reflections moderate."""
    impedance = cell.impedance
    return math.sqrt(impedance.min() * impedance.max())


def _scatter_from_cell(cell: Stack, omega: Array) -> Scattering:
    """Return the scattering by one cell between equal half-spaces."""
    impedance = _get_reference_impedance(cell)
    return compute_scattering(cell, omega, impedance, impedance)


def _compute_lossless_terms(cell: Stack, omega: Array) -> tuple[Array, Array, Array]:
    """Return log T, |T|·cos kP and |T|²·sin² kP; the last keeps its digits for long waves."""
    log_transmission, reflection, _ = _scatter_from_cell(cell, omega)
    sine_squared = np.sin(log_transmission.imag) ** 2 - np.abs(reflection) ** 2
    return log_transmission, np.cos(log_transmission.imag), sine_squared


def compute_phase(cell: Stack, omega: Array) -> Array:
    """Return the complex, unfolded Bloch phase kP at each real `omega` ≥ 0."""
    if cell.is_lossy:
        return _compute_lossy_phase(cell, omega)
    log_transmission, cosine, sine_squared = _compute_lossless_terms(cell, omega)
    half_turns = log_transmission.imag / np.pi
    band = np.floor(half_turns)
    sine = np.sqrt(np.abs(sine_squared))
    propagating = band * np.pi + np.arctan2(sine, cosine * (-1.0) ** band)
    decay = np.log(np.abs(cosine) + sine) - log_transmission.real
    evanescent = np.round(half_turns) * np.pi + 1j * np.maximum(decay, 0)
    return np.where(sine_squared < 0, evanescent, propagating)


def _compute_lossy_phase(cell: Stack, omega: Array) -> Array:
    """Return kP from the decaying root λ = exp(ikP) of λ + 1/λ = (1 + T² − R·R′)/T."""
    log_transmission, left_reflection, right_reflection = _scatter_from_cell(cell, omega)
    transmission = np.exp(log_transmission)
    echo = left_reflection * right_reflection
    trace = 1 + transmission**2 - echo
    root = np.sqrt((np.expm1(log_transmission) ** 2 - echo) * ((1 + transmission) ** 2 - echo))
    root = np.where((root * trace.conj()).real < 0, -root, root)
    return -1j * (log_transmission + np.log(2 / (trace + root))) * (omega > 0)


def compute_phase_derivative(cell: Stack, omega: Array) -> Array:
    """Return d(kP)/dω of a lossless cell at each `omega` ≥ 0; infinite in a stop band."""
    mass = (cell.thickness * cell.density).sum()
    step = DIFFERENCE_STEP / np.sqrt(mass * (cell.thickness / cell.modulus).sum())
    _, cosine, square = _compute_lossless_terms(cell, np.add.outer([-step, 0, step], omega))
    square_slope = (square[2] - square[0]) / (2 * step)
    square_curvature = np.abs(np.diff(square, 2, axis=0)[0]) / step**2
    # The sine's slope is 0/0 at ω = 0 and where a gap closes; the square's curvature gives it.
    floor = square_curvature * (10 * DIFFERENCE_STEP * step) ** 2
    sine_squared = np.abs(square[1]) + floor
    sine_slope = np.sqrt((square_slope**2 + 2 * square_curvature * floor) / (4 * sine_squared))
    cosine_slope = (cosine[2] - cosine[0]) / (2 * step)
    rate = np.where(square_slope * cosine[1] >= 0, 1, -1) * np.abs(cosine[1]) * sine_slope
    rate -= np.sqrt(sine_squared) * cosine_slope
    return np.where(square[1] < -floor, np.inf, np.abs(rate) / (cosine[1] ** 2 + sine_squared))


def find_stop_bands(cell: Stack, count: int) -> Array:
    """Return the edges of the first `count` stop bands without loss, as `[gap, 2]`.

    The edges of gap n are the only roots of φ ± arctan(|R|/|T|) = nπ. They are simple however
    narrow the gap, so Brent's method finds them. The reflection recursion runs on Python scalars,
    which for one frequency are twenty times as fast as arrays.
    """
    impedance = [_get_reference_impedance(cell), *cell.impedance.tolist()]
    reflections = [(a - b) / (a + b) for a, b in zip(impedance, impedance[1:] + impedance[:1])]
    elements = list(zip(reflections[-2::-1], (2j * cell.travel_time[::-1]).tolist()))
    travel_time = float(cell.travel_time.sum())

    def compute_residual(omega: float, sign: int, target: float) -> float:
        reflection: complex = reflections[-1]
        phase = omega * travel_time - target
        for interface, round_trip in elements:
            echo = reflection * cmath.exp(omega * round_trip)
            reverberation = 1 + interface * echo
            reflection = (interface + echo) / reverberation
            phase -= cmath.phase(reverberation)
        return phase + sign * math.asin(min(abs(reflection), 1))

    edges = []
    low = 0.0
    for gap in range(1, count + 1):
        # Each interface, and the arcsine, shifts the phase by less than π/2.
        high = math.pi * (gap + len(elements) / 2 + 1) / travel_time
        lower_edge, upper_edge = (
            scipy.optimize.brentq(
                compute_residual, low, high, (sign, gap * math.pi), math.ulp(0), ROOT_TOLERANCE
            )
            for sign in (1, -1)
        )
        is_open = upper_edge > lower_edge * (1 + CLOSED_GAP_WIDTH)
        edges.append((lower_edge, upper_edge if is_open else lower_edge))
        low = lower_edge
    return np.array(edges)


def compute_band_frequencies(cell: Stack, phase: Array, band_count: int) -> Array:
    """Return ω of a lossless cell at each real Bloch `phase` kP, as `[phase, band]`."""
    edges = np.append(0, find_stop_bands(cell, band_count))[:-1].reshape(-1, 2)
    reduced = np.abs(phase - 2 * np.pi * np.round(phase / (2 * np.pi)))[:, None]
    band = np.arange(band_count)
    advance = np.where(band % 2, np.pi - reduced, reduced)  # of kP, from the bottom of each band

    def map_to_band(angle: Array, band: Array) -> Array:
        """Return ω in a variable in which the phase is smooth at both band edges."""
        return edges[band, 0] + (edges[band, 1] - edges[band, 0]) * np.sin(angle / 2) ** 2

    def compute_residual(angle: Array, band: Array, advance: Array) -> Array:
        band = band.astype(int)
        actual = compute_phase(cell, map_to_band(angle, band)).real - band * np.pi
        return np.where(angle % np.pi == 0, angle, actual) - advance

    roots = find_root(
        compute_residual, (0, np.pi), args=(band, advance), tolerances={"xrtol": ROOT_TOLERANCE}
    )
    return map_to_band(roots.x, band)
