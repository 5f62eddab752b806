"""The response of a bare kernel: its modes inside, and the waves that meet the ends' conditions."""

import logging
import math
from functools import partial

import numpy as np
import scipy

from nlk.experiments.bandwidth import choose_bandwidth
from nlk.experiments.ends import Open, Recorded
from nlk.experiments.experiment import Experiment
from nlk.experiments.record import Fields
from nlk.experiments.sampled_experiment import Resolution, SampledExperiment, sample_experiment
from nlk.experiments.sampling import sample_function
from nlk.media.homogeneous_solutions import LatticeMedium
from nlk.media.kernel import Kernel
from nlk.media.layers import Layer
from nlk.media.stack import Stack
from nlk.solvers import valid_band
from nlk.solvers.frequency_domain.bromwich import BromwichLine
from nlk.solvers.frequency_domain.solve import Excitation, add_response
from nlk.solvers.modal.solve import ModalSolution
from nlk.solvers.valid_band import LoadContent
from nlk.validation import Array

SAMPLES_PER_SPACING = 4  # and as many in half a period at the cut-off frequency
ROUGH_BANDWIDTH_RATIO = 4.0  # to the cut-off frequency; higher frequencies are evanescent
ROUGH_FILTER_RATIO = 2.0  # of the end of the filter to that bandwidth
MAX_BANDWIDTH_RATIO = 1000.0  # to the same, even for a smooth signal
RESIDUAL_BANDWIDTH_RATIO = 1.5  # to the highest frequency of the modes
RESIDUAL_SPLINE_DEGREE = 7
MAX_NYQUIST_FRACTION = 0.8  # of central differences, for the waves from the ends
# A single branch is not exactly causal, so the Bromwich line lasts longer than the run.
MARGIN_PHASE = 100.0  # radians at the cut-off frequency
MARGIN_HORIZON_COUNT = 20.0  # crossed at the long-wave speed
MARGIN_RATIO = 0.25  # of the run
STEP_TOLERANCE = 1e-12  # relative: the stable time step itself is allowed

logger = logging.getLogger("nlk")


def get_resolution(kernel: Kernel, length: float) -> Resolution:
    """Return how finely `kernel` resolves loads on a domain of this `length`."""
    time = np.pi / (SAMPLES_PER_SPACING * kernel.branch_top[1])
    return Resolution(np.array([0, length]), kernel.spacing / SAMPLES_PER_SPACING, time, time)


def add_kernel_response(
    kernel: Kernel,
    experiment: Experiment,
    duration: float,
    time_step: float | None,
    times: Array,
    x: Array,
    fields: Fields,
) -> list[LoadContent]:
    """Fill `fields[name][time, point]` at ascending `times` and `x`; return the loads' contents."""
    ends = experiment.left, experiment.right
    recorded = {side: end for side, end in enumerate(ends) if isinstance(end, Recorded)}
    is_open = any(isinstance(end, Open) for end in ends)
    _validate_request(kernel, time_step, is_open and bool(recorded))
    resolution = get_resolution(kernel, experiment.length)
    sampled = sample_experiment(experiment, duration, kernel.impedance, resolution)
    bounds = kernel.branch_top[1] * np.array([ROUGH_BANDWIDTH_RATIO, MAX_BANDWIDTH_RATIO])
    end_bandwidths = {
        side: choose_bandwidth(signal, *bounds)
        for side, signal in enumerate(sampled.signals)
        if signal
    }
    force_bandwidths = [choose_bandwidth(signal, *bounds) for _, signal in sampled.forces]
    max_omega = valid_band.get_max_omega(kernel)
    bandwidths = [*end_bandwidths.values(), *force_bandwidths]
    contents = valid_band.analyse_signals(
        sampled, bandwidths, kernel.impedance, kernel.wave_speed, max_omega
    )
    modal = None
    if recorded or sampled.forces or sampled.initial_velocity or sampled.initial_displacement:
        modal = ModalSolution(kernel, sampled, force_bandwidths, list(recorded), time_step)
        contents += _analyse_initial_state(modal, sampled, max_omega)
        logger.info("modal superposition: %d modes, time step %s", len(modal.modes.k), time_step)
    driven = {side: value for side, value in end_bandwidths.items() if side not in recorded}
    mismatched = (
        modal if modal and not recorded and (is_open or not modal.has_exact_mirrors) else None
    )
    add_end_response = None
    if driven or mismatched:
        excitation = _make_end_excitation(kernel, sampled, driven, mismatched, time_step)
        medium = _make_wave_medium(kernel, excitation.line, time_step)
        add_end_response = partial(add_response, medium, sampled, excitation)
        add_end_response(times, x, fields)
    if modal:
        for side, end in recorded.items():
            modal.add_boundary_layer(side, end, experiment.domain[0], add_end_response)
        modal.add_response(times, x, fields)
    return contents


def _validate_request(kernel: Kernel, time_step: float | None, is_open_and_recorded: bool) -> None:
    """Raise unless the kernel and the time step are stable, and the ends can be combined."""
    kernel.require_stable()
    if time_step and time_step > kernel.stable_time_step * (1 + STEP_TOLERANCE):
        raise ValueError(
            f"time_step={time_step:g} exceeds the kernel's stable time step, "
            f"{kernel.stable_time_step:g}; reduce it or pass time_step=None"
        )
    if is_open_and_recorded:
        raise ValueError(
            "a kernel cannot pair a Recorded end with an Open one; make that end Free and the "
            "domain so long that no reflection returns"
        )


def _make_end_excitation(
    kernel: Kernel,
    experiment: SampledExperiment,
    bandwidths: dict[int, float],
    modal: ModalSolution | None,
    time_step: float | None,
) -> Excitation:
    """Return the signals of the ends in `bandwidths`, less what `modal` gives for them."""
    margin = max(
        MARGIN_PHASE / kernel.branch_top[1],
        MARGIN_HORIZON_COUNT * kernel.horizon / kernel.wave_speed,
        MARGIN_RATIO * experiment.duration,
    )
    residual_bandwidth = RESIDUAL_BANDWIDTH_RATIO * kernel.highest_frequency
    bandwidth = max([*bandwidths.values(), residual_bandwidth if modal else 0])
    # A load that is cut off gets a wide filter, which rings briefly and is the same in any run.
    is_rough = bandwidth >= ROUGH_BANDWIDTH_RATIO * kernel.branch_top[1]
    max_omega = ROUGH_FILTER_RATIO * bandwidth if is_rough else None
    if time_step and ROUGH_FILTER_RATIO * bandwidth > np.pi / time_step:
        max_omega = np.pi / time_step
        bandwidth = min(bandwidth, MAX_NYQUIST_FRACTION * max_omega)
    line = BromwichLine(experiment.duration + margin, bandwidth, max_omega=max_omega)
    spectra = np.zeros((2, len(line.omega)), complex)
    for side, signal in enumerate(experiment.signals):
        if signal and side in bandwidths:
            spectra[side] = line.transform_signal(signal)[0]
    if modal:
        duration = experiment.duration + margin
        t = np.linspace(0, duration, math.ceil(duration * residual_bandwidth))
        at_ends = {name: np.zeros((len(t), 2)) for name in ("velocity", "stress")}
        modal.add_response(t, np.array([0, experiment.length]), at_ends)
        values = experiment.evaluate_conditions(**at_ends)
        spline = scipy.interpolate.make_interp_spline(t, values, RESIDUAL_SPLINE_DEGREE)
        if residual := sample_function("the ends", spline, t, np.inf, is_vector_valued=True):
            spectra -= line.transform_signal(residual)
    return Excitation(line, spectra)


def _make_wave_medium(kernel: Kernel, line: BromwichLine, time_step: float | None) -> LatticeMedium:
    """Return the kernel's waves, in cells of half the shortest wavelength on `line`."""
    omega = line.omega[np.linspace(0, len(line.omega) - 1, 2**4).astype(int)]
    max_wavenumber = np.abs(kernel.continue_wavenumber(omega)).max()
    speed = abs(omega[-1]) / max_wavenumber
    cell = Layer(np.pi / max_wavenumber, kernel.density * speed**2, kernel.density)
    return LatticeMedium(kernel, Stack.from_layers([cell]), time_step)


def _analyse_initial_state(
    modal: ModalSolution, experiment: SampledExperiment, max_omega: float
) -> list[LoadContent]:
    """Return the modal content of the initial velocity and of the initial strain."""
    modes = modal.modes
    kernel = modes.kernel
    is_acoustic = modes.k <= kernel.branch_top[0]
    omega = np.sqrt(modes.stiffness[is_acoustic])
    in_band = 1 - valid_band.compute_out_of_band_weight(omega, max_omega)
    contents = []
    profiles = experiment.initial_displacement, experiment.initial_velocity
    for field, profile, amplitudes in zip(("strain", "velocity"), profiles, modal.initial_state):
        if profile is None:
            continue
        x, weights = profile.make_quadrature()
        amplitudes = amplitudes[is_acoustic]
        if field == "velocity":
            scale = 1.0
            values = profile(x)[:, 0]
            jump = 0.0
        else:  # a strain launches the velocity c₀·ε, and a jump counts as spread over one spacing
            scale = kernel.wave_speed
            values = profile.polynomial(x, 1)[:, 0] - modal.baseline[0]
            jump = np.abs(profile.steps[1:-1]).max(initial=0) / kernel.spacing
        represented = modes.synthesise_field(field, (amplitudes * in_band)[None], x)[0]
        unit_energy = kernel.density * scale**2 / 2
        factors = np.abs(modes.get_field_factors(field, len(omega)))
        energy = unit_energy * (amplitudes * factors) ** 2 * modes.norms[is_acoustic]
        total = unit_energy * (weights @ values**2 + jump**2 * kernel.spacing)
        amplitude = scale * max(np.abs(values).max(), jump) / 2
        residual = scale * np.abs(values - represented).max() / 2
        contents.append(LoadContent(omega, energy, total, amplitude, residual))
    return contents
