"""The response of a bar: each load goes to its own method, and the results add."""

import numpy as np

from nlk.experiments.bandwidth import has_jump
from nlk.experiments.record import Fields
from nlk.media.homogeneous_solutions import LayeredMedium
from nlk.solvers.bar_loads import INSTANT_RATIO, BarLoads, SpectralLoad
from nlk.solvers.characteristics import solve as characteristics
from nlk.solvers.frequency_domain import solve as frequency_domain
from nlk.solvers.frequency_domain.bromwich import BromwichLine
from nlk.solvers.frequency_domain.solve import Excitation
from nlk.solvers.loss_windows import split_into_windows
from nlk.validation import Array

MAX_CELL_DECAY = 100.0  # e-foldings across a cell, beyond which its waves could underflow


def add_bar_response(loads: BarLoads, times: Array, x: Array, fields: Fields) -> None:
    """Fill `fields[name][time, point]` at ascending `times` and `x`."""
    add_characteristic_response(loads, times, x, fields)
    for load in loads.spectral:
        add_spectral_response(loads, load, times, x, fields)


def add_characteristic_response(loads: BarLoads, times: Array, x: Array, fields: Fields) -> None:
    """Add the response to the loads that go by characteristics, if there are any."""
    experiment = loads.characteristic
    states = experiment.initial_velocity, experiment.initial_displacement
    profiles = [profile for profile in states if profile]
    signals = [signal for signal in experiment.signals if signal]
    if profiles or signals:
        grid = loads.make_grid(profiles, signals)
        characteristics.add_response(loads.layers, grid, experiment, times, x, fields)


def make_excitation(load: SpectralLoad, duration: float) -> Excitation:
    """Return `load` on a Bromwich line that lasts for `duration`."""
    line = BromwichLine(duration, load.bandwidth, load.is_jump)
    if load.signal is None:  # as a velocity, an initial velocity is a step, a displacement δ(t)
        spectrum = line.weights * (1 if load.is_displacement else 1j / line.omega)
        return Excitation(line, spectrum[None], load.profile, is_state=True)
    spectra = line.transform_signal(load.signal)
    if load.profile is None:
        spectra = np.outer(np.arange(2) == load.side, spectra)
    return Excitation(line, spectra, load.profile)


def make_layered_medium(loads: BarLoads, line: BromwichLine) -> LayeredMedium:
    """Return the bar's cell or, where no wave on `line` gets across one, the domain's layers."""
    cell = loads.bar.stack
    decay_rate = line.decay_rate + line.omega[-1].real * np.tan(np.pi / 2 * cell.loss_exponent)
    decay = decay_rate @ cell.travel_time + np.abs(np.diff(np.log(cell.impedance))).sum() / 2
    if loads.bar.is_periodic and decay < MAX_CELL_DECAY:
        return LayeredMedium(cell, is_periodic=True)
    return LayeredMedium(loads.layers, is_periodic=False)


def add_spectral_response(
    loads: BarLoads, load: SpectralLoad, times: Array, x: Array, fields: Fields
) -> None:
    """Add the frequency-domain response to `load`."""
    if load.profile:
        if load.signal is None:  # the rigid motion that the sources leave out
            rigid = {"velocity": np.ones(len(times)), "displacement": times}
            for name in fields.keys() & rigid.keys():
                fields[name] += np.outer(rigid[name], load.profile(x))
        # The response to interior sources is zero at time zero, but its filtered value is not.
        first = np.searchsorted(times, 0, "right")
        times = times[first:]
        fields = {name: field[first:] for name, field in fields.items()}
        if not len(times):
            return
    for rows, window_load in split_into_windows(loads.bar.stack, load, times):
        window_fields = {name: field[rows] for name, field in fields.items()}
        _add_window_response(loads, window_load, times[rows], x, window_fields)


def _add_window_response(
    loads: BarLoads, load: SpectralLoad, times: Array, x: Array, fields: Fields
) -> None:
    """Add the waves of `load`, from a Bromwich line that lasts until the last of `times`."""
    instant = min(loads.sampled.duration, INSTANT_RATIO * loads.cell_time)
    duration = max(times[-1], load.min_duration, instant)
    excitation = make_excitation(load, duration)
    medium = make_layered_medium(loads, excitation.line)
    frequency_domain.add_response(medium, loads.sampled, excitation, times, x, fields)
    if not (load.profile and load.signal and "velocity" in fields):
        return
    if times[-1] < load.min_duration or has_jump(load.signal):
        # The filter rounds off a kink in the velocity under a switched force. That part of the
        # velocity is the impulse over the density, and is restored exactly.
        impulse = excitation.line.compute_missing_impulse(load.signal, excitation.spectra, times)
        acceleration = load.profile(x).T / loads.layers.density[loads.layers.find_layers(x)]
        fields["velocity"] += impulse @ acceleration
