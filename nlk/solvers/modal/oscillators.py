"""Modal superposition: each mode is an oscillator, ä + γȧ + ω²a = f, solved exactly in time."""

import numpy as np
lazy import finufft

from nlk.experiments.piecewise import PiecewiseLoad
from nlk.experiments.record import Fields
from nlk.progress import split_into_chunks, track_progress
from nlk.solvers.frequency_domain.bromwich import BromwichLine
from nlk.solvers.modal.modes import SYNTHESIS_TOLERANCE, Modes
from nlk.validation import Array

NEGLIGIBLE_RATIO = 1e-9  # of the largest amplitude; higher modes below it are left out
MIN_FREQUENCY = 1e-100  # stands for that of the rigid mode, so that sin(ωt)/ω is t
TIMES_PER_POINT = 8  # from this ratio on, a transform in time at each point is faster
WINDOW_RATIO = 1.25  # to the end of a force's signal: leaves time for the filter's response
MIN_WINDOW_PHASE = 2000.0  # bandwidth times window, at which that time suffices
CHUNK_VALUE_COUNT = 2**20  # of the forced states that are held at once


def drop_negligible_modes(amplitudes: Array) -> Array:
    """Return `amplitudes[row, mode]` up to the last mode that is significant in any row."""
    magnitudes = np.abs(amplitudes)
    is_significant = (magnitudes > NEGLIGIBLE_RATIO * magnitudes.max(1, keepdims=True)).any(0)
    return amplitudes[:, : np.flatnonzero(is_significant).max(initial=0) + 1]


def add_free_response(modes: Modes, state: Array, times: Array, x: Array, fields: Fields) -> None:
    """Add the motion from `state[2, mode]` at time zero to `fields[name][time, point]`."""
    if not state.any() or not len(times):
        return
    state = drop_negligible_modes(state)
    if not modes.kernel.is_damped and len(times) > TIMES_PER_POINT * (len(x) + TIMES_PER_POINT):
        state = _add_oscillating_modes(modes, state, times, x, fields)
    for rows in track_progress(split_into_chunks(len(times), state.shape[1] + len(x)), "modes"):
        modes.add_states(_propagate_state(modes, state, times[rows]), rows, x, fields)


def _add_oscillating_modes(
    modes: Modes, state: Array, times: Array, x: Array, fields: Fields
) -> Array:
    """Add all undamped modes but the first by a type 3 non-uniform FFT; return the first."""
    count = state.shape[1]
    if count > 1:
        omega = np.sqrt(modes.stiffness[:count])
        omega[0] = omega[1]
        amplitudes = (state[0] + 1j * state[1] / omega) * (np.arange(count) > 0)
        analytic_state = np.array([amplitudes, -1j * omega * amplitudes])
        waves = np.exp(1j * np.outer(x + modes.overhangs[0], modes.k[:count]))
        for name, field in fields.items():
            shapes = (waves * modes.get_field_factors(name, count)).real
            strengths = shapes * modes.get_amplitudes(name, analytic_state)
            sums = finufft.nufft1d3(
                omega, strengths, times, isign=-1, eps=SYNTHESIS_TOLERANCE, nthreads=1
            )
            field += sums.real.reshape(len(x), -1).T
    return state[:, :1]


def _propagate_state(modes: Modes, state: Array, times: Array) -> Array:
    """Return the free states `[2, time, mode]` that follow from `state[2, mode]`."""
    stiffness = modes.stiffness[: state.shape[1]]
    decay = modes.damping[: state.shape[1]] / 2
    t = times[:, None]
    omega = np.sqrt(np.abs(stiffness - decay**2)) + MIN_FREQUENCY
    cosine = np.cos(omega * t)
    sine = np.sin(omega * t) / omega
    if decay.any():
        is_overdamped = stiffness < decay**2
        envelope = np.exp((omega * is_overdamped - decay) * t)
        transient = np.expm1(-2 * omega * t)
        cosine = envelope * np.where(is_overdamped, 1 + transient / 2, cosine)
        sine = envelope * np.where(is_overdamped, -transient / (2 * omega), sine)
    slopes = [state[1] + decay * state[0], -stiffness * state[0] - decay * state[1]]
    return state[:, None] * cosine + np.array(slopes)[:, None] * sine


def add_forced_response(
    modes: Modes,
    accelerations: Array,
    signal: PiecewiseLoad,
    bandwidth: float,
    times: Array,
    x: Array,
    fields: Fields,
) -> None:
    """Add the response to the force per unit mass Σ `accelerations[term, mode]`·signal[term].

    While the force acts the states come by Bromwich inversion; afterwards they are free.
    """
    accelerations = drop_negligible_modes(accelerations)
    window = WINDOW_RATIO * signal.support[1]
    forced_count = int(np.searchsorted(times, window))
    window = min(window, max(times[-1], signal.edges[1]))
    line = BromwichLine(window, max(bandwidth, MIN_WINDOW_PHASE / window))
    spectra = line.transform_signal(signal)
    mode_count = accelerations.shape[1]
    final_state = np.zeros((2, mode_count))
    for rows in split_into_chunks(forced_count + 1, mode_count, CHUNK_VALUE_COUNT):
        t = np.append(times[:forced_count], window)[rows]
        states = np.empty((2, len(t), mode_count))
        for chunk in track_progress(split_into_chunks(mode_count, len(line.omega)), "force"):
            inverse_gain = np.outer(modes.damping[chunk], -1j * line.omega) - line.omega**2
            inverse_gain += modes.stiffness[chunk, None]
            amplitudes = accelerations[:, chunk].T @ spectra / inverse_gain
            both = np.concatenate([amplitudes, -1j * line.omega * amplitudes])
            states[..., chunk] = (
                line.synthesise_signals(both, t).reshape(len(t), 2, -1).swapaxes(0, 1)
            )
        states[1] += line.compute_missing_impulse(signal, spectra, t) @ accelerations
        final_state = states[:, -1]
        rows = slice(rows.start, min(rows.stop, forced_count))
        if rows.stop > rows.start:
            modes.add_states(states[:, : rows.stop - rows.start], rows, x, fields)
    later = {name: field[forced_count:] for name, field in fields.items()}
    add_free_response(modes, final_state, times[forced_count:] - window, x, later)
