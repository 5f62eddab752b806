"""The energy that an initial state puts into the first band of a periodic bar."""

import numpy as np
import scipy

from nlk.media.bar import Bar
from nlk.media.homogeneous_solutions import LayeredMedium
from nlk.media.layers import Layer
from nlk.solvers.bar_loads import BarLoads
from nlk.solvers.frequency_domain.elements import Elements
from nlk.solvers.frequency_domain.waves import Waves
from nlk.solvers.valid_band import LoadContent
from nlk.validation import Array

MIN_CELL_COUNT = 256  # of the discrete Fourier transform, which sets the resolution in frequency
TABLE_SIZE = 512  # of the dispersion relation
DECAY_RATIO = 1e-9  # of Im ω to the band edge, which tells the two waves apart


def analyse_initial_state(loads: BarLoads) -> LoadContent:
    """Project the initial state on the lossless Bloch waves, by a Fourier transform over cells.

    With v and σ a wave's shapes and Φ its energy flux, the energy in dω is
    (|∫ρv₀·v* dx|² + |∫ε₀·σ* dx|²)/(2πΦ) dω.
    """
    experiment = loads.sampled
    bar = Bar.periodic([Layer(*row) for row in zip(*loads.bar.stack[:3])])
    medium = LayeredMedium(bar.stack, is_periodic=True)
    elements = Elements(medium, experiment.length, bar.band_edge)
    half_count = max(int(experiment.length / bar.period), MIN_CELL_COUNT) // 2 + 1
    table = bar.band_edge * np.sin(np.linspace(0, np.pi / 2, TABLE_SIZE))
    phases = np.linspace(0, np.pi, 2 * half_count + 1)  # edges and centres of the bins in turn
    frequencies = np.interp(phases, bar.wavenumber(table).real * bar.period, table)
    omega = frequencies[1::2]
    energy = np.zeros(half_count)
    total = 0.0
    states = experiment.initial_velocity, experiment.initial_displacement
    for order, (field, state) in enumerate(zip(("velocity", "stress"), states)):
        if state is None:
            continue
        x, weights = state.make_quadrature()
        values = state.polynomial(x, order)[:, 0]
        layers = loads.layers.find_layers(x)
        coefficient = (loads.layers.modulus if order else loads.layers.density)[layers]
        total += weights @ (coefficient * values**2) / 2
        stencils = elements.make_stencils(x)
        waves = Waves(medium, omega + 1j * DECAY_RATIO * bar.band_edge, [stencils])
        shapes = {name: waves.compute_shapes(name, stencils)[0] for name in ("velocity", "stress")}
        flux = -(shapes["stress"][0] * shapes["velocity"][0].conj()).real
        weighted = weights * values * (1 if order else coefficient)
        moments = _sum_by_cell(weighted, stencils.groups, 2 * half_count) @ stencils.make_matrix()
        shift = np.exp(-1j * phases[1] * np.arange(2 * half_count))[:, None]
        transform = scipy.fft.fft(moments.toarray() * shift, axis=0)[:half_count]
        projection = (transform * shapes[field].T.conj()).sum(1)
        energy += np.abs(projection) ** 2 / (2 * np.pi * flux) * np.diff(frequencies[::2])
    return LoadContent(omega, energy, total)


def _sum_by_cell(values: Array, cells: Array, cell_count: int) -> scipy.sparse.csr_array:
    """Return the matrix `[cell, position]` that holds each of `values` in its cell's row."""
    return scipy.sparse.csr_array(
        (values, (cells, np.arange(len(cells)))), (cell_count, len(cells))
    )
