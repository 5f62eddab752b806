"""The fields inside the cells, as a sum of the Bloch waves that the kernel selects.

The kernel's dispersion relation tells, without solving the cell, at which wavevectors the loads
launch waves. There the cell is solved on a basis of a few dozen vectors, which gives each wave's
shape, and its frequency more closely than the kernel's tolerance does.
"""

import logging

import numpy as np

from nlk.experiments.bulk_experiment import BulkExperiment
from nlk.media.bulk.mesh import CellMesh
from nlk.media.tensor_kernel import TensorKernel
from nlk.media.unit_cell import UnitCell
from nlk.progress import split_into_chunks, track_progress
from nlk.solvers.bulk.load_terms import (
    LoadTerm,
    compute_free_energies,
    generate_modal_responses,
    list_load_terms,
)
from nlk.solvers.bulk.mesh_fields import Probe, estimate_cell_speeds, sample_nodal_loads
from nlk.solvers.bulk.response_basis import ResponseBasis
from nlk.solvers.bulk.supercell import (
    FourierSeries,
    Supercell,
    select_significant,
    select_supercell,
)
from nlk.validation import Array, check_allocation_size

logger = logging.getLogger(__name__)

SAMPLE_COUNTS = {2: 40, 3: 80}  # by dimension: wavevectors at which the response is solved in full
NEGLECTED_ENERGY_FRACTION = 2e-6  # a bound on what the skipped wavevectors hold
SKETCH_COLUMN_COUNT = 8  # random projections that estimate a load's norm at each wavevector
MIN_STRAIN_PHASE = 1e-3  # of ω·t; it keeps the estimate of the energy positive at t = 0
SPECTRUM_POINT_COUNT = 4096
KERNEL_FREQUENCY_MARGIN = 0.97  # the cell's frequencies are at least this times the kernel's
SPEED_BANDWIDTH_FRACTION = 1e-5  # of a signal's energy, in waves that may outrun the supercell
PRODUCT_VALUE_COUNT = 2**19  # in one product that forms the nodal values of some cells


def solve_two_scale(
    kernel: TensorKernel,
    cell: UnitCell,
    experiment: BulkExperiment,
    times: Array,
    positions: Array,
    fields: dict[str, Array],
) -> float:
    """Fill `fields` at the ascending `times` and at `positions[point, axis]`, in cells.

    Returns:
        The fraction of the waves' energy above the kernel's valid band, which is solved too.
    """
    kernel.require_stable()
    mesh = cell.bloch_solver.mesh
    terms = list_load_terms(
        experiment, cell.size, cell.component_count, cell.band_edge, times[-1], mesh.shape.max()
    )
    nodal_loads = {term: sample_nodal_loads(term, mesh) for term in terms}
    terms = [term for term in terms if nodal_loads[term].any()]  # others act only in voids
    if not terms:
        return 0.0
    loads = [nodal_loads[term] for term in terms]
    # An initial state that TwoScale accepts lies in the lowest bands.
    forces = [term for term in terms if term.signal]
    bandwidths = [term.estimate_bandwidth(SPEED_BANDWIDTH_FRACTION) for term in forces]
    speeds = estimate_cell_speeds(cell, max(bandwidths, default=0)) / cell.size

    # While a force acts, its near field needs every wavevector, but the waves have not gone far.
    split = np.searchsorted(times, max(term.end_time for term in terms), "right")
    unrepresented = 0.0
    for stage in (slice(0, split), slice(split, len(times))):
        if stage.start < stage.stop:
            supercell = select_supercell(
                terms, positions, speeds * times[stage][-1], experiment.periodic
            )
            expansion = BlochExpansion(
                kernel, cell, terms, loads, supercell, times[stage], list(fields)
            )
            expansion.fill_fields(positions, {name: field[stage] for name, field in fields.items()})
            unrepresented = expansion.measure_unrepresented()
    return unrepresented


class BlochExpansion:
    """The response to `terms`, with the nodal `loads`, on `supercell` at the ascending `times`."""

    def __init__(
        self,
        kernel: TensorKernel,
        cell: UnitCell,
        terms: list[LoadTerm],
        loads: list[Array],
        supercell: Supercell,
        times: Array,
        field_names: list[str],
    ) -> None:
        self.kernel = kernel
        self.cell = cell
        self.terms = terms
        self.loads = loads
        self.supercell = supercell
        self.times = times
        self.max_omega = kernel.report.max_omega if kernel.report else 0.0
        remedy = "shorten the time, use periodic=True, or simulate the kernel alone"
        supercell.check_size(SKETCH_COLUMN_COUNT * (len(terms) + 2), remedy)
        self.selection, energies = self._select_wavevectors()
        basis = ResponseBasis(cell, terms, times, *self._sample_loads(energies), field_names)
        self.model = basis.model
        band_count = min(basis.band_count, self.model.size)
        supercell.check_size(2 * self.model.size, remedy)
        value_count = 2 * len(self.selection) * self.model.size * band_count
        check_allocation_size(value_count, "the excited Bloch modes", remedy)
        logger.info(
            "TwoScale: %s cells, %d wavevectors, %d basis vectors, %d bands",
            *(supercell.counts, len(self.selection), self.model.size, band_count),
        )
        squares, self.modes = self.model.solve_modes(supercell.phases[self.selection], band_count)
        self.omega = np.sqrt(squares)
        projections = self._project_loads(self.model.vectors, self.selection)
        self.amplitudes = np.vecmat(projections, self.modes).conj()

    def _project_loads(self, vectors: Array, selection: Array | slice) -> Array:
        """Return the loads' spectra on `vectors[dof, column]`, `[term, wavevector, column]`."""
        pairs = zip(self.terms, self.loads)
        return np.array(
            [self.supercell.transform_values(t, load @ vectors)[selection] for t, load in pairs]
        )

    def _select_wavevectors(self) -> tuple[Array, Array]:
        """Return the indices of the wavevectors that the loads excite, and estimated energies."""
        mesh = self.cell.bloch_solver.mesh
        sketch = np.random.default_rng(0).standard_normal((mesh.dof_count, SKETCH_COLUMN_COUNT))
        norms = (np.abs(self._project_loads(sketch, slice(None))) ** 2).mean(axis=2)
        peaks = norms.max(axis=1, keepdims=True)
        candidates = np.flatnonzero((norms >= np.finfo(float).eps * peaks).any(axis=0))
        limits = np.pi / self.kernel.spacing  # a coarse grid's zone is smaller than the cell's
        wavevectors = (self.supercell.phases[candidates] / self.cell.size).clip(-limits, limits)
        frequencies = self.kernel.compute_frequencies(wavevectors)
        lowest = np.minimum(KERNEL_FREQUENCY_MARGIN * frequencies[:, 0], self.max_omega)
        # Modes that only drift during the run hold energy, but no strain.
        strain_shares = (frequencies * self.times[-1]).clip(MIN_STRAIN_PHASE, 1) ** 2
        bounds = np.zeros(len(candidates))
        estimates = np.zeros(len(candidates))
        omega = np.linspace(0, 2 * self.kernel.highest_frequency, SPECTRUM_POINT_COUNT)
        for term, norm in zip(self.terms, norms[:, candidates]):
            spectrum = np.abs(term.compute_impulse(omega)) ** 2
            if term.signal:
                if self.times[0] <= term.end_time:  # the near field: a static response to the peak
                    spectrum = np.maximum(spectrum, (term.signal.peak / self.cell.band_edge) ** 2)
                envelope = np.maximum.accumulate(spectrum[::-1])[::-1]
                bounds += norm * np.interp(lowest, omega, envelope)
            else:
                spectrum = np.maximum(spectrum, spectrum[1])
                bounds += norm * np.interp(self.cell.band_edge, omega, spectrum)
            estimates += norm * (strain_shares * np.interp(frequencies, omega, spectrum)).mean(
                axis=1
            )
        selection = select_significant(bounds, NEGLECTED_ENERGY_FRACTION * estimates.sum())
        selection = np.union1d([bounds.argmax()], selection)
        return candidates[selection], estimates[selection] + NEGLECTED_ENERGY_FRACTION * bounds[
            selection
        ]

    def _sample_loads(self, energies: Array) -> tuple[Array, Array]:
        """Return phases and loads for `ResponseBasis`, by systematic importance sampling."""
        count = SAMPLE_COUNTS[self.cell.dimension]
        generator = np.random.default_rng(0)
        weights = energies ** (1 / 3) + np.finfo(float).tiny  # the weak need samples too
        expected_counts = count * weights / weights.sum()
        if len(energies) <= count:
            expected_counts = np.ones(len(energies))
        thresholds = np.arange(count) + generator.uniform(size=count)
        indices = np.searchsorted(np.cumsum(expected_counts), thresholds).clip(
            max=len(energies) - 1
        )
        indices = generator.permutation(np.unique(indices))
        phases = self.supercell.phases[self.selection[indices]]
        scales = expected_counts[indices].clip(max=1) ** -0.5
        samples = []
        for term, load in zip(self.terms, self.loads):
            cells = np.indices(load.shape[:-1]).reshape(len(phases.T), -1) + term.cells[0, :, None]
            waves = scales[:, None] * np.exp(-1j * (phases @ cells))
            values = load.reshape(len(cells.T), -1)
            samples.append(waves.real.copy() @ values + 1j * (waves.imag.copy() @ values))
        return phases, np.array(samples)

    def measure_unrepresented(self) -> float:
        """Return the fraction of the free waves' energy above the kernel's valid band."""
        energies = compute_free_energies(self.terms, self.amplitudes, self.omega)
        outside = energies[self.omega > (self.max_omega or self.cell.band_edge)].sum()
        return float(outside / energies.sum()) if outside else 0.0

    def fill_fields(self, positions: Array, fields: dict[str, Array]) -> None:
        """Fill `fields[time, point, ...]` at `positions[point, axis]`, which are in cells."""
        mesh = self.cell.bloch_solver.mesh
        probe = Probe(mesh, positions[self.supercell.reached])
        if not len(probe.solid):
            return
        points = self.supercell.reached[probe.solid]
        synthesis = NodalSynthesis(mesh, probe, self.model.vectors, self.supercell, self.selection)
        responses = generate_modal_responses(self.terms, self.amplitudes, self.omega, self.times)
        for index, response in zip(track_progress(range(len(self.times)), "TwoScale"), responses):
            displacement, velocity = response
            for state, names in (
                (velocity, {"velocity"}),
                (displacement, set(fields) - {"velocity"}),
            ):
                if names & set(fields):
                    values = synthesis.evaluate_at_points(np.matvec(self.modes, state))
                    for name in names:
                        fields[name][index, points] = probe.evaluate_at_points(name, values)


class NodalSynthesis:
    """Sums Bloch waves on the basis `vectors[dof, vector]` at the nodes that `probe` reads."""

    def __init__(
        self, mesh: CellMesh, probe: Probe, vectors: Array, supercell: Supercell, selection: Array
    ) -> None:
        counts = tuple(supercell.counts)
        cells, rows = _list_distinct(np.ravel_multi_index(probe.cells.T, counts, mode="wrap").T)
        dofs, columns = _list_distinct(probe.dofs)
        self._series = FourierSeries(
            supercell, selection, np.transpose(np.unravel_index(cells, counts))
        )
        self._vectors = vectors[dofs].T.copy()
        self._shape = columns.shape
        # One product gives every needed node of a chunk of cells, and the probe's are picked out.
        self._chunks = split_into_chunks(len(cells), len(dofs), PRODUCT_VALUE_COUNT)
        self._order = np.argsort(rows.ravel(), kind="stable")
        indices = (rows[..., None] * len(dofs) + columns).reshape(-1, mesh.component_count)[
            self._order
        ]
        starts = len(dofs) * np.array([chunk.start for chunk in self._chunks])
        parts = np.split(
            indices, np.searchsorted(indices[:, 0] // len(dofs), starts[1:] // len(dofs))
        )
        self._indices = [part - start for part, start in zip(parts, starts)]
        self._inverse_order = np.argsort(self._order)

    def evaluate_at_points(self, coefficients: Array) -> Array:
        """Return the values at `probe.dofs`, for `coefficients[wavevector, vector]`."""
        amplitudes = self._series.evaluate_at_points(coefficients)
        pairs = zip(self._chunks, self._indices)
        values = [(amplitudes[chunk] @ self._vectors).take(indices) for chunk, indices in pairs]
        return np.concatenate(values).take(self._inverse_order, axis=0).reshape(self._shape)


def _list_distinct(indices: Array) -> tuple[Array, Array]:
    """Return `np.unique(indices, return_inverse=True)` in linear time."""
    is_used = np.bincount(indices.ravel()) > 0
    return np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[indices]
