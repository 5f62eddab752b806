"""Waves on a tensor kernel, exactly in time, by the Fourier spectral method.

The nodes carry one Brillouin zone of wavevectors. Loads are projected on those, and fields
between the nodes are their Fourier series.
"""

import logging
import warnings
from pathlib import Path

import numpy as np
import scipy

from nlk.experiments.bulk_experiment import BulkExperiment
from nlk.media.bulk.zone import sample_directions, sample_zone
from nlk.media.tensor_kernel import LONG_WAVE_PHASE, TensorKernel
from nlk.progress import track_progress
from nlk.solvers.bulk.load_terms import (
    LoadTerm,
    compute_free_energies,
    generate_modal_responses,
    list_load_terms,
    list_midpoints,
)
from nlk.solvers.bulk.supercell import (
    FourierSeries,
    Supercell,
    select_significant,
    select_supercell,
)
from nlk.solvers.valid_band import (
    MAX_OUT_OF_BAND_AMPLITUDE,
    OutOfBandWarning,
    compute_out_of_band_weight,
)
from nlk.validation import Array

logger = logging.getLogger(__name__)

SCAN_RESOLUTION = 4  # points to a spacing, that find a profile's support
MAX_OVERSAMPLING = 16  # points to a spacing, that resolve a narrow profile ...
PROFILE_POINT_COUNT = 2**17  # ... within this budget
MIN_OVERSAMPLING = 2  # shows what lies beyond the zone
NEGLECTED_ENERGY_FRACTION = 1e-14  # of a profile, in the wavevectors that are skipped
BANDWIDTH_FRACTION = 1e-8  # of a signal's energy, in waves that may outrun the supercell
SPEED_SAMPLE_COUNT = 400
SPEED_MARGIN = 1.03  # for the maximum between those samples


def solve_kernel(
    kernel: TensorKernel,
    experiment: BulkExperiment,
    times: Array,
    positions: Array,
    fields: dict[str, Array],
) -> float:
    """Fill `fields` at the ascending `times` and at `positions[point, axis]`, in spacings.

    Returns:
        The fraction of the loads' energy outside the kernel's valid band.
    """
    kernel.require_stable()
    stiffness = kernel.effective_stiffness
    frequency_scale = np.sqrt(np.abs(stiffness).max() / kernel.density) / kernel.spacing.max()
    terms = list_load_terms(
        experiment,
        kernel.spacing,
        kernel.component_count,
        frequency_scale,
        times[-1],
        SCAN_RESOLUTION,
    )
    if not terms:
        return 0.0
    distances = _estimate_speeds(kernel, terms) * times[-1] / kernel.spacing
    distances += np.abs(kernel.offsets).max(axis=0)
    supercell = select_supercell(terms, positions, distances, experiment.periodic)
    values_per_cell = kernel.component_count * (len(terms) + 2 * kernel.component_count + 4)
    supercell.check_size(values_per_cell, "shorten the time, or use periodic=True")
    logger.info("kernel: spectral method on %s nodes", supercell.counts)

    spectra, mean_squares = zip(*(_transform_profile(term, supercell) for term in terms))
    energies = np.array([np.vecdot(spectrum, spectrum).real for spectrum in spectra])
    energy_fractions = (energies / np.array(mean_squares)[:, None]).max(axis=0)
    selection = np.union1d([0], select_significant(energy_fractions, NEGLECTED_ENERGY_FRACTION))
    matrices = _compute_dynamical_matrices(kernel, supercell, selection)
    squares, modes = np.linalg.eigh(matrices)
    omega = np.sqrt(squares.clip(0))
    amplitudes = np.array([np.matvec(modes.mT.conj(), spectrum[selection]) for spectrum in spectra])
    amplitudes[[term.kind == "force" for term in terms]] /= kernel.density

    if len(supercell.reached):
        series = FourierSeries(supercell, selection, positions[supercell.reached])
        wavevectors = supercell.phases[selection] / kernel.spacing
        responses = generate_modal_responses(terms, amplitudes, omega, times)
        for index, response in zip(track_progress(range(len(times)), "Kernel"), responses):
            displacement, velocity = np.matvec(modes, response)
            for name, field in fields.items():
                coefficients = velocity if name == "velocity" else displacement
                if name == "strain":
                    coefficients = _symmetrise_tensors(
                        1j * displacement[..., None] * wavevectors[:, None]
                    )
                elif name == "stress":
                    coefficients = _compute_stress(kernel, matrices, wavevectors, displacement)
                field[index, supercell.reached] = series.evaluate_at_points(coefficients)

    multiplicities = np.where(np.sin(supercell.phases[:, -1]).round(12), 2, 1)
    zone_fractions = energies @ multiplicities / mean_squares
    return _measure_unrepresented(kernel, terms, amplitudes, omega, zone_fractions)


def _estimate_speeds(kernel: TensorKernel, terms: list[LoadTerm]) -> Array:
    """Return the greatest group velocity along each axis, of the waves that `terms` excite."""
    long_waves = LONG_WAVE_PHASE * sample_directions(kernel.dimension, SPEED_SAMPLE_COUNT // 4)
    phases = np.vstack([long_waves, sample_zone(kernel.dimension, SPEED_SAMPLE_COUNT)])
    frequencies = kernel.compute_frequencies(phases / kernel.spacing)
    is_excited = frequencies <= max(term.estimate_bandwidth(BANDWIDTH_FRACTION) for term in terms)
    is_excited[: len(long_waves)] = True
    velocities = kernel.compute_group_velocity(phases / kernel.spacing)
    return SPEED_MARGIN * np.abs(velocities[is_excited]).max(axis=0)


def _transform_profile(term: LoadTerm, supercell: Supercell) -> tuple[Array, float]:
    """Return the profile's coefficients `[wavevector, component]`, and its mean square."""
    dimension = len(supercell.counts)
    budget = max(
        PROFILE_POINT_COUNT, (MIN_OVERSAMPLING + 0.5) ** dimension * term.cell_counts.prod()
    )
    fractions = list_midpoints(term.cell_counts, budget, MAX_OVERSAMPLING)
    oversampling = len(fractions)
    values = term.sample_profile(fractions.reshape(-1, dimension))
    mean_square = np.vdot(values, values) / (supercell.counts.prod() * oversampling**dimension)
    values = values.reshape(*term.cell_counts, *fractions.shape[:-1], -1)
    values = values.transpose(*np.arange(2 * dimension).reshape(2, -1).T.ravel(), -1)
    values = values.reshape(*term.cell_counts * oversampling, -1)
    # One axis at a time, so that the oversampled supercell is never held whole.
    for axis, count in reversed(list(enumerate(supercell.counts))):
        is_real = axis == dimension - 1
        harmonics = (np.fft.rfftfreq if is_real else np.fft.fftfreq)(count) * count
        transform = scipy.fft.rfft if is_real else scipy.fft.fft
        values = transform(values, count * oversampling, axis, "forward")
        values = values.take(harmonics.round().astype(int), axis)
        start = term.cells[0, axis] + 0.5 / oversampling
        values *= np.exp(-2j * np.pi * harmonics * start / count).reshape(
            -1, *[1] * (dimension - axis)
        )
    return values.reshape(-1, term.component_count), float(mean_square) or 1.0


def _compute_dynamical_matrices(
    kernel: TensorKernel, supercell: Supercell, selection: Array
) -> Array:
    """Return D at `supercell.phases[selection]`, by an FFT of the weights."""
    matrices = np.empty((len(selection), *kernel.weights.shape[1:]), complex)
    for entry in np.ndindex(kernel.weights.shape[1:]):
        stencil = np.zeros(supercell.counts)
        np.add.at(stencil, tuple((-kernel.offsets % supercell.counts).T), kernel.weights[:, *entry])
        spectrum = scipy.fft.rfftn(stencil).ravel()
        matrices[:, *entry] = (spectrum[0] - spectrum[selection]) / kernel.density
    return matrices


def _symmetrise_tensors(tensors: Array) -> Array:
    """Return the symmetric part of `[n, component, axis]`; in antiplane shear, all of it."""
    return (tensors + tensors.mT) / 2 if tensors.shape[1] > 1 else tensors


def _compute_stress(
    kernel: TensorKernel, matrices: Array, wavevectors: Array, displacement: Array
) -> Array:
    """Return the stress `[wavevector, component, axis]` whose divergence is the bonds' force.

    It is the long-wave stress plus the least symmetric tensor that balances the momentum.
    """
    gradient = 1j * displacement[..., None] * wavevectors[:, None]
    stress = np.tensordot(gradient, kernel.effective_stiffness, 2)
    forces = -kernel.density * np.matvec(matrices, displacement)
    residual = forces - 1j * np.matvec(stress, wavevectors)
    squares = np.vecdot(wavevectors, wavevectors)[:, None]
    inverse = wavevectors / np.where(squares > 0, squares, 1)
    if kernel.component_count > 1:
        residual = 2 * residual - np.vecdot(wavevectors, residual)[:, None] * inverse
    return stress - 1j * _symmetrise_tensors(residual[..., None] * inverse[:, None])


def _measure_unrepresented(
    kernel: TensorKernel,
    terms: list[LoadTerm],
    amplitudes: Array,
    omega: Array,
    zone_fractions: Array,
) -> float:
    """Return the fraction of the energy that lies above the valid band or beyond the zone.

    Warns:
        OutOfBandWarning: If enough of it lies well above the band.
    """
    max_omega = kernel.report.max_omega if kernel.report else kernel.highest_frequency
    energies = compute_free_energies(terms, amplitudes, omega)
    unresolved = 0.0
    for term, amplitude, fraction in zip(terms, amplitudes, zone_fractions):
        mean_square = np.vdot(amplitude, amplitude).real
        if term.signal:  # the mean kinetic energy of forced motion above the band
            frequencies, tail = term.energy_tail
            weights = compute_out_of_band_weight(frequencies[1:], max_omega)
            integral = -np.diff(tail) @ (weights / frequencies[1:]) ** 2
            unresolved += mean_square * integral / term.duration
        elif fraction < 1:  # the part of an initial state that the nodes cannot carry
            scale = max_omega**2 if term.kind == "displacement" else 1
            unresolved += scale * mean_square * (1 - fraction) / max(fraction, np.finfo(float).eps)
    total = energies.sum() + unresolved or 1.0
    unrepresented = float((energies[omega > max_omega].sum() + unresolved) / total)
    weighted = (energies * compute_out_of_band_weight(omega, max_omega) ** 2).sum() + unresolved
    if weighted > MAX_OUT_OF_BAND_AMPLITUDE**2 * total:
        warnings.warn(
            f"{unrepresented:.0%} of the load's energy lies outside the kernel's valid band, and "
            "that part of the answer is not to be trusted; smooth the load, or simulate the cell",
            OutOfBandWarning,
            skip_file_prefixes=(str(Path(__file__).parents[1]),),
        )
    return unrepresented
