"""A small basis for the response of a cell to given loads, by proper orthogonal decomposition.

The response is solved accurately at a sample of the wavevectors that the loads excite. Its
snapshots hold each excited Bloch mode, and the near field that all other modes form while a force
acts. They are whole Bloch waves, not periodic parts, so the basis is the same in every cell.
"""

from dataclasses import dataclass

import numpy as np

from nlk.media.bulk.bloch_solver import BATCH_SIZE, expand_coordinates
from nlk.media.bulk.reduced_model import ReducedModel
from nlk.media.unit_cell import UnitCell
from nlk.solvers.bulk.load_terms import (
    MIN_PHASE,
    LoadTerm,
    compute_free_energies,
    generate_modal_responses,
)
from nlk.validation import Array, ToleranceError

RESPONSE_TOLERANCE = 2e-3  # relative, for each of the two truncations
LOAD_TOLERANCE = 1e-4  # relative, for the loads' own part of the basis
MAX_BAND_COUNT = 24  # the modes that are followed one by one
MAX_UNRESOLVED_AMPLITUDE = 5e-3  # in higher modes; with a wrong phase they err by √2 times this
MAX_INITIAL_UNRESOLVED_AMPLITUDE = 0.02  # before those modes are refined, which can move some down
MIN_SNAPSHOT_AMPLITUDE = 0.1  # of the tolerance; a weaker snapshot is dropped
NEAR_FIELD_TIME_COUNT = 4  # times at which the near field is sampled
MIN_TIME_WEIGHT = 0.1  # of the greatest response; a weaker one is measured against this
MIN_NORM = 1e-150  # stands for a response of zero


@dataclass(frozen=True, eq=False)
class ModalResponse:
    """The modes of a reduced model at some wavevectors, and how strongly loads excite them.

    Attributes:
        omega: `[wavevector, band]`.
        modes: `[wavevector, vector, band]`.
        free_amplitudes: ω·|q| once the loads have ended, `[wavevector, band]`.
        near_fields: The modal displacements q while forces act, `[wavevector, band, time]`.
    """

    omega: Array
    modes: Array
    free_amplitudes: Array
    near_fields: Array


class ResponseBasis:
    """The basis on which `cell` responds to `terms` at the ascending `times`.

    Attributes:
        model: The reduced model on that basis.
        band_count: The number of its modes that the response needs.
    """

    def __init__(
        self,
        cell: UnitCell,
        terms: list[LoadTerm],
        times: Array,
        phases: Array,
        loads: Array,
        field_names: list[str],
    ) -> None:
        """Build the basis.

        Args:
            cell: The medium.
            terms: The loads.
            times: When the response is needed.
            phases: A sample of the wavevectors that the loads excite, `[wavevector, axis]`.
            loads: Their coefficients there, `[term, wavevector, dof]`, scaled so that sums of
                squares estimate those over all wavevectors.
            field_names: The fields that must be accurate.
        """
        self._solver = cell.bloch_solver
        self._terms = terms
        self._phases = phases
        self._loads = loads * self._solver.mesh.compute_plane_waves(phases).T.conj()
        self._duration = max(times[-1], 1 / terms[0].frequency_scale)
        self._field_names = field_names
        forced_times = times[times <= max(term.end_time for term in terms)]
        count = min(NEAR_FIELD_TIME_COUNT, len(forced_times))
        self._forced_times = forced_times[np.linspace(0, len(forced_times) - 1, count, dtype=int)]

        model = self._solver.extend_basis(cell.train_model(), self._compress_loads())
        response = self._solve_response(model, slice(None))
        self._set_norms(response)
        self._check_resolution(response, MAX_INITIAL_UNRESOLVED_AMPLITUDE)
        enriched = self._solver.enrich_model(model, self._compute_residuals)
        if enriched is not model:
            response = self._solve_response(enriched, slice(None))
        self._check_resolution(response, MAX_UNRESOLVED_AMPLITUDE)
        self.model = self._decompose_snapshots(enriched, response)
        excited_bands = np.flatnonzero(self._weigh_modes(response).any(axis=0))
        self.band_count = self.model.size if count else int(excited_bands.max(initial=0)) + 2

    def _compress_loads(self) -> Array:
        """Return real vectors `[dof, column]` that span the periodic parts of the loads."""
        norms = np.linalg.norm(self._loads, axis=(1, 2), keepdims=True)
        rows = np.vstack(self._loads / np.where(norms > 0, norms, 1))
        rows = np.vstack([rows.real, rows.imag])
        squares, directions = np.linalg.eigh(rows @ rows.T)
        return rows.T @ directions[:, squares > LOAD_TOLERANCE**2]

    def _solve_response(self, model: ReducedModel, batch: Array | slice) -> ModalResponse:
        """Return the response of `model` at the wavevectors `batch` of the sample."""
        squares, modes = model.solve_modes(self._phases[batch], model.size)
        loads = self._loads[:, batch]
        projections = loads.real.copy() @ model.vectors + 1j * (loads.imag.copy() @ model.vectors)
        amplitudes = np.matvec(modes.mT.conj(), projections)
        omega = np.sqrt(squares).clip(MIN_PHASE / self._duration)
        free_amplitudes = np.sqrt(compute_free_energies(self._terms, amplitudes, omega))
        amplitudes[[term.kind != "force" for term in self._terms]] = 0
        near_fields = np.empty((*omega.shape, len(self._forced_times)), complex)
        if len(self._forced_times):
            responses = generate_modal_responses(self._terms, amplitudes, omega, self._forced_times)
            near_fields = np.stack([displacement for displacement, _ in responses], axis=-1)
        return ModalResponse(omega, modes, free_amplitudes, near_fields)

    def _limit_frequencies(self, response: ModalResponse) -> Array:
        """Return ω, raised for modes so slow that they only drift during the run."""
        return np.hypot(response.omega, 1 / self._duration)

    def _list_norm_weights(self, response: ModalResponse) -> Array:
        """Return factors `[norm, wavevector, band]` on ω·|q| for the fields' norms."""
        displacement = 1 / self._limit_frequencies(response)
        weights = {"displacement": displacement, "velocity": np.ones(displacement.shape)}
        strain = response.omega * displacement
        return np.array([weights.get(name, strain) for name in self._field_names])

    def _set_norms(self, response: ModalResponse) -> None:
        """Measure the size of the response, from the whole sample."""
        forced = self._limit_frequencies(response)[..., None] * np.abs(response.near_fields)
        # Free amplitudes include what forces do after the last time, so they may be far larger.
        free_weight = MIN_TIME_WEIGHT if forced.size else 1
        amplitudes = np.dstack([free_weight * response.free_amplitudes, forced])
        weighted = self._list_norm_weights(response)[..., None] * amplitudes
        self._norms = np.linalg.norm(weighted, axis=(1, 2)).max(axis=1).clip(MIN_NORM)
        norms = np.linalg.norm(response.omega[..., None] * response.near_fields, axis=(0, 1))
        floor = max(MIN_TIME_WEIGHT * norms.max(initial=0), MIN_NORM)
        self._near_field_norms = norms.clip(floor)

    def _normalise_amplitudes(self, response: ModalResponse) -> Array:
        """Return the modes' free amplitudes over the size of the response, `[wavevector, band]`."""
        weighted = self._list_norm_weights(response) * response.free_amplitudes
        return (weighted / self._norms[:, None, None]).max(axis=0)

    def _check_resolution(self, response: ModalResponse, limit: float) -> None:
        """Raise if the relative amplitude of the modes above `MAX_BAND_COUNT` exceeds `limit`."""
        amplitude = float(np.linalg.norm(self._normalise_amplitudes(response)[:, MAX_BAND_COUNT:]))
        if amplitude > limit:
            raise ToleranceError(
                f"the loads put {amplitude:.1%} of the amplitude above the lowest {MAX_BAND_COUNT} "
                f"bands, and TwoScale allows {MAX_UNRESOLVED_AMPLITUDE:.1%}; smooth them, replace "
                "an initial state by a Source, or simulate the cell itself",
                amplitude,
            )

    def _weigh_modes(self, response: ModalResponse) -> Array:
        """Return the reciprocal of the relative error that each mode may have in the energy norm.

        An error e in a mode's shape shifts its phase by e²·ω·t/2, which can matter more.
        """
        root_count = np.sqrt(len(self._phases))
        ratios = self._normalise_amplitudes(response)[:, :MAX_BAND_COUNT] / RESPONSE_TOLERANCE
        phases = response.omega[:, :MAX_BAND_COUNT] * self._duration
        weights = np.maximum(ratios, np.sqrt(ratios * phases / (2 * root_count)))
        return weights * (ratios * root_count > MIN_SNAPSHOT_AMPLITUDE)

    def _list_snapshots(self, response: ModalResponse) -> Array:
        """Return modal coordinates `[wavevector, band, snapshot]`; an error of 1 is tolerated."""
        weights = self._weigh_modes(response)
        bands = np.flatnonzero(weights.any(axis=0))
        snapshots = np.zeros((*response.omega.shape, len(bands)))
        scales = weights[:, bands] / self._limit_frequencies(response)[:, bands]
        snapshots[:, bands, np.arange(len(bands))] = scales
        near_fields = response.near_fields / (RESPONSE_TOLERANCE * self._near_field_norms)
        return np.dstack([snapshots, near_fields])

    def _compute_residuals(self, model: ReducedModel, iteration: int) -> Array:
        """Return the residuals of the snapshots at the next batch of the sample."""
        batch = np.arange(BATCH_SIZE * iteration, BATCH_SIZE * (iteration + 1)) % len(self._phases)
        batch = np.unique(batch)
        response = self._solve_response(model, batch)
        snapshots = self._list_snapshots(response) * np.sqrt(len(self._phases))
        forces = response.modes @ (response.omega[..., None] ** 2 * snapshots)
        vectors = expand_coordinates(model, response.modes @ snapshots)
        stiffness = self._solver.mesh.apply_bloch_stiffness(vectors, self._phases[batch])
        return stiffness - expand_coordinates(model, forces)

    def _decompose_snapshots(self, model: ReducedModel, response: ModalResponse) -> ReducedModel:
        """Return the model on the dominant directions of the snapshots, as whole Bloch waves."""
        mesh = self._solver.mesh
        coordinates = response.modes @ self._list_snapshots(response)
        snapshots = expand_coordinates(model, coordinates)
        snapshots *= mesh.compute_plane_waves(self._phases)[..., None]
        snapshots = np.ascontiguousarray(snapshots[:, coordinates.any(axis=1)]).view(float)
        # The energy of one cell between clamped neighbours bounds that at any wavevector.
        energies, directions = np.linalg.eigh(snapshots.T @ (mesh.interior_stiffness @ snapshots))
        vectors = snapshots @ directions[:, np.cumsum(energies) > 1]
        vectors = np.linalg.qr(np.hstack([mesh.translations, vectors])).Q
        empty = ReducedModel.make_empty(
            mesh.dof_count, mesh.neighbour_offsets, mesh.component_count
        )
        return empty.extend_basis(vectors, mesh.stiffness_by_cell_offset)
