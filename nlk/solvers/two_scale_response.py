"""The response of a `TwoScale` medium: the bar's, with the kernel's wavenumber in its band."""

import logging

import numpy as np

from nlk.experiments.bandwidth import choose_bandwidth
from nlk.experiments.record import Fields
from nlk.fourier import compute_erfc_taper
from nlk.media.bar import Bar
from nlk.media.homogeneous_solutions import (
    BLEND_REACH,
    BLEND_WIDTH_RATIO,
    LayeredMedium,
    TwoScaleMedium,
)
from nlk.media.kernel import Kernel
from nlk.solvers import bar_response, valid_band
from nlk.solvers.bar_loads import BarLoads, SpectralLoad
from nlk.solvers.bloch_projection import analyse_initial_state
from nlk.solvers.frequency_domain import solve as frequency_domain
from nlk.solvers.frequency_domain.bromwich import FILTER_DURATION
from nlk.solvers.valid_band import LoadContent
from nlk.validation import Array

MAX_KERNEL_ERROR = 0.007  # leaves room within the promised 1% for the spread over points
BAND_SAMPLE_COUNT = 256
CHECKED_TIME_RATIOS = np.array([1, 1 / 4, 1 / 16])  # with loss, an earlier time can be worse
MIN_BAND_RATIO = 0.05  # to the band edge; the blend of a narrower band would last too long
MAX_DIRECT_BANDWIDTH_RATIO = 4.0  # to the band edge
ROUGH_BANDWIDTH_RATIO = 16.0  # to the band edge, for the energy of a load with a jump

logger = logging.getLogger("nlk")


def add_two_scale_response(
    kernel: Kernel, loads: BarLoads, times: Array, x: Array, fields: Fields
) -> float:
    """Fill `fields` at ascending `times` and `x`; return the energy fraction left to the bar."""
    kernel.require_stable()
    bar = loads.bar
    experiment = loads.sampled
    max_omega = min(valid_band.get_max_omega(kernel), bar.band_edge)
    signals = [signal for signal in experiment.signals if signal]
    signals += [force.signal for force in experiment.forces]
    bandwidths = [choose_bandwidth(each, ROUGH_BANDWIDTH_RATIO * bar.band_edge) for each in signals]
    contents = valid_band.analyse_signals(experiment, bandwidths, bar.impedance, None, max_omega)
    start = min((signal.support[0] for signal in signals), default=0)
    if experiment.initial_velocity or experiment.initial_displacement:
        contents.append(analyse_initial_state(loads))
        start = 0
    min_omega = kernel.report.min_omega if kernel.report else 0
    band = min_omega, max_omega
    max_omega = _limit_band(kernel, bar, contents, band, experiment.duration - start)
    logger.info("TwoScale: the kernel's wavenumber from omega=%.4g to %.4g", min_omega, max_omega)
    if not max_omega:
        bar_response.add_bar_response(loads, times, x, fields)
        return valid_band.compute_unrepresented(contents, -np.inf)
    bar_response.add_characteristic_response(loads, times, x, fields)
    bandwidth = max_omega * (1 + BLEND_REACH * BLEND_WIDTH_RATIO)
    # The two media differ only within the band. So the response to a rough load is the bar's,
    # by the bar's own method, plus the difference of two band-limited responses.
    direct = []
    differences = _limit_characteristic_loads(loads, bandwidth)
    for load in loads.spectral:
        if load.signal and load.bandwidth < MAX_DIRECT_BANDWIDTH_RATIO * bar.band_edge:
            direct.append(load)
        else:
            bar_response.add_spectral_response(loads, load, times, x, fields)
            differences.append(load._replace(bandwidth=bandwidth, is_jump=False))
    duration = experiment.duration + FILTER_DURATION / (BLEND_WIDTH_RATIO * max_omega)
    layered = LayeredMedium(bar.stack, is_periodic=True)
    medium = TwoScaleMedium(layered, kernel, min_omega, max_omega)
    for load in direct:
        excitation = bar_response.make_excitation(load, duration)
        frequency_domain.add_response(medium, experiment, excitation, times, x, fields)
    for load in differences:
        excitation = bar_response.make_excitation(load, duration)
        negative = excitation._replace(spectra=-excitation.spectra)
        change = {name: np.zeros(field.shape) for name, field in fields.items()}
        frequency_domain.add_response(medium, experiment, excitation, times, x, change)
        frequency_domain.add_response(layered, experiment, negative, times, x, change)
        # The blend of wavenumbers is not causal, so it fades in, and keeps the initial state exact.
        for name, field in fields.items():
            field += np.tanh(max_omega * times)[:, None] * change[name]
    return valid_band.compute_unrepresented(contents, max_omega, min_omega)


def _limit_characteristic_loads(loads: BarLoads, bandwidth: float) -> list[SpectralLoad]:
    """Return the loads that go by characteristics, cut off at `bandwidth`."""
    experiment = loads.characteristic
    limited = [
        SpectralLoad(bandwidth, False, signal, side=side)
        for side, signal in enumerate(experiment.signals)
        if signal
    ]
    states = {False: experiment.initial_velocity, True: experiment.initial_displacement}
    return limited + [
        SpectralLoad(bandwidth, False, None, state, is_displacement=is_displacement)
        for is_displacement, state in states.items()
        if state
    ]


def _limit_band(
    kernel: Kernel,
    bar: Bar,
    contents: list[LoadContent],
    band: tuple[float, float],
    duration: float,
) -> float:
    """Return the highest frequency in `band` up to which the kernel is accurate enough.

    Its error in the wavenumber becomes a phase error in proportion to the distance travelled.
    Weighted by the loads' energy, that must stay within `MAX_KERNEL_ERROR` over `duration`.
    """
    min_omega, max_omega = band
    edges = np.linspace(0, max_omega, BAND_SAMPLE_COUNT + 1)
    omega = (edges[:-1] + edges[1:]) / 2
    energy = sum((np.histogram(c.omega, edges, weights=c.energy)[0] for c in contents), 0 * omega)
    remainder = max(sum(content.total_energy for content in contents) - energy.sum(), 0)
    k = bar.wavenumber(omega)
    distance = np.outer(CHECKED_TIME_RATIOS * duration, 1 / np.gradient(k.real, omega))
    attenuation = np.exp(-2 * (k.imag - k.imag[0]) * distance)
    phase_error = np.abs((kernel.wavenumber(omega) - k) * distance)
    phase_error *= (
        compute_erfc_taper(-omega, -min_omega, BLEND_WIDTH_RATIO * max_omega) if min_omega else 1
    )
    # Velocity and stress follow the energy; displacement weights it by 1/ω².
    weights = attenuation * (omega[-1] / omega) ** np.array([0, 2])[:, None, None]
    squared_error = np.cumsum(weights * energy * phase_error**2, -1)
    total = weights @ energy + weights[..., -1] * remainder
    accurate_count = (squared_error <= MAX_KERNEL_ERROR**2 * total[..., None]).all((0, 1)).sum()
    limit = float(edges[accurate_count])
    return limit if limit > min_omega + MIN_BAND_RATIO * bar.band_edge else 0
