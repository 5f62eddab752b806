"""The loads of a bulk experiment as separable terms, and the response of one mode to each.

Positions are measured from the domain's low corner, in cells of the medium's period.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
lazy import finufft

from nlk.experiments.bandwidth import compute_energy_tail
from nlk.experiments.bulk_experiment import BulkExperiment
from nlk.experiments.loads import Load
from nlk.experiments.piecewise import NODE_COUNT, PiecewiseLoad
from nlk.experiments.sampling import sample_signal
from nlk.progress import split_into_chunks
from nlk.quadrature import make_quadrature, subdivide_intervals
from nlk.validation import Array, check_allocation_size, validate_finite

SUPPORT_THRESHOLD = 1e-7  # of the peak; below it a profile is zero
SIGNAL_END_THRESHOLD = 1e-4  # of the peak; below it a signal leaves no near field that matters
SCAN_POINT_COUNT = 2**21  # bounds the first scan for a profile's support ...
RESCAN_POINT_COUNT = 2**24  # ... and the second, of a profile that was zero at all of those
MAX_RESOLUTION = 64  # points along a cell's edge in that second scan
MAX_CELL_COUNT = 2**24
SAMPLES_PER_RADIAN = 4  # of a signal, at the medium's frequency scale
SPECTRUM_RANGE = 30  # signals are analysed up to this multiple of that scale
MAX_QUADRATURE_PHASE = 3.0  # radians across one panel of Gauss nodes
MIN_PHASE = 1e-4  # ω·t of a rigid mode; the error is its square, and sin(ωt)/ω stays accurate
NUFFT_TOLERANCE = 1e-12  # divided by MIN_PHASE in the response of a rigid mode


@dataclass(frozen=True, eq=False)
class LoadTerm:
    """One source or initial state.

    Attributes:
        name: The parameter that held `profile`, for error messages.
        kind: What `profile` gives.
        profile: The user's function of position.
        domain: `[axis, 2]`, in the user's coordinates.
        period: The cell's length along each axis.
        component_count: The number of values at each point.
        frequency_scale: A typical ω of the medium.
        duration: The last requested time.
        signal: The factor in time of a force.
        cells: The box that holds the support, as its first and one past its last cell, `[2, axis]`.
    """

    name: str
    kind: Literal["force", "velocity", "displacement"]
    profile: Load
    domain: Array
    period: Array
    component_count: int
    frequency_scale: float
    duration: float
    signal: PiecewiseLoad | None
    cells: Array

    @property
    def cell_counts(self) -> Array:
        """The size of the box `cells` along each axis."""
        return self.cells[1] - self.cells[0]

    def sample_profile(self, fractions: Array) -> Array:
        """Return `[*cell_counts, fraction, component]` at `fractions[n, axis]` of every cell."""
        counts = self.cell_counts
        check_allocation_size(
            counts.prod(dtype=float) * len(fractions) * self.component_count,
            f"{self.name} on {' × '.join(map(str, counts))} cells",
            "reduce the domain, or the region where the load acts",
        )
        values = np.empty((counts.prod(), len(fractions), self.component_count))
        for chunk, block in self._generate_blocks(fractions):
            values[chunk] = block
        return values.reshape(*counts, *values.shape[1:])

    def _generate_blocks(self, fractions: Array) -> Iterator[tuple[slice, Array]]:
        """Yield slices of the flattened box, with the profile `[cell, fraction, component]`."""
        lengths = np.diff(self.domain)[:, 0]
        for chunk in split_into_chunks(self.cell_counts.prod(), len(fractions)):
            cells = np.unravel_index(np.arange(chunk.start, chunk.stop), tuple(self.cell_counts))
            cells = np.array(cells) + self.cells[0, :, None]
            # Each coordinate is contiguous, which makes users' arithmetic on columns faster.
            offsets = (cells[..., None] + fractions.T[:, None]).reshape(len(cells), -1)
            offsets *= self.period[:, None]
            is_inside = (offsets <= lengths[:, None]).all(axis=0)
            points = np.minimum(offsets, lengths[:, None]) + self.domain[:, :1]
            values = self._evaluate_profile(points.T) * is_inside[:, None]
            yield chunk, values.reshape(-1, len(fractions), self.component_count)

    def _evaluate_profile(self, points: Array) -> Array:
        """Return the validated profile, `[point, component]`."""
        shape = (len(points), self.component_count)
        try:
            values = validate_finite("its values", self.profile(points))
            values = values[:, None] if values.shape == shape[:1] and shape[1] == 1 else values
            if values.shape not in (shape, shape[1:]) and (values.ndim or shape[1] > 1):
                raise ValueError(f"it returned the shape {values.shape} for {points.shape}")
        except (TypeError, ValueError, IndexError) as error:
            raise ValueError(
                f"{self.name} must map points[n, {points.shape[1]}] to finite values"
                f"[n, {shape[1]}], one for each component of displacement: {error}"
            ) from error
        return np.broadcast_to(values, shape)

    def restrict_to_support(self, resolution: int) -> LoadTerm | None:
        """Return the term on the box of its support, scanned at `resolution` points to an edge."""
        counts = self.cell_counts
        for budget, limit in ((SCAN_POINT_COUNT, resolution), (RESCAN_POINT_COUNT, MAX_RESOLUTION)):
            fractions = list_midpoints(counts, budget, limit)
            blocks = self._generate_blocks(fractions.reshape(-1, len(counts)))
            peaks = np.concatenate([np.abs(block).max(axis=(1, 2)) for _, block in blocks])
            if peaks.any():
                cells = np.argwhere(peaks.reshape(counts) > SUPPORT_THRESHOLD * peaks.max())
                box = np.array([cells.min(axis=0) - 1, cells.max(axis=0) + 2])
                return replace(self, cells=box.clip(0, counts))
        return None

    @cached_property
    def end_time(self) -> float:
        """The last time of the run at which the term acts."""
        if self.signal is None:
            return -np.inf
        times = self.signal.make_quadrature()[0].clip(max=self.duration)
        is_active = np.abs(self.signal(times)[:, 0]) > SIGNAL_END_THRESHOLD * self.signal.peak
        return float(times[is_active].max(initial=self.signal.support[0]))

    @cached_property
    def energy_tail(self) -> tuple[Array, Array]:
        """Frequencies from zero, and the part of ∫signal² dt above each."""
        assert self.signal is not None, "only a force has a spectrum"
        step = min(np.pi / np.ptp(self.signal.support), self.frequency_scale / SPECTRUM_RANGE)
        count = int(SPECTRUM_RANGE * self.frequency_scale / step)
        return step * (np.arange(count + 1) - 0.5).clip(0), compute_energy_tail(
            self.signal, step, count
        )

    def estimate_bandwidth(self, fraction: float) -> float:
        """Return the ω above which lies `fraction` of the signal's energy; infinite if unknown."""
        if self.signal is None:
            return np.inf
        omega, tail = self.energy_tail
        return float(omega[tail <= fraction * tail[0]].min(initial=np.inf))

    def compute_impulse(self, omega: Array, start: float = -np.inf, stop: float = np.inf) -> Array:
        """Return the term's Fourier integral over the times from `start` to `stop`, at `omega`.

        A mode with q̈ + ω²q = signal has q̇ + iωq = exp(iωt) times the integral up to t.
        """
        if self.signal is None:
            return (start < 0) * (1j * omega if self.kind == "displacement" else 1 + 0 * omega)
        edges = np.unique(self.signal.edges.clip(start, stop))
        if len(edges) < 2:
            return np.zeros(omega.shape)
        edges = subdivide_intervals(edges, MAX_QUADRATURE_PHASE / (omega.max() or 1))
        times, weights = make_quadrature(edges, NODE_COUNT)
        values = (weights * self.signal(times)[:, 0]).astype(complex)
        integrals = finufft.nufft1d3(
            times, values, omega.ravel(), eps=NUFFT_TOLERANCE, isign=-1, nthreads=1
        )
        return integrals.reshape(omega.shape)


def list_midpoints(cell_counts: Array, point_budget: int, max_count: int) -> Array:
    """Return the midpoints `[*counts, axis]` of up to `max_count` parts of a cell's every edge."""
    count = int((point_budget / cell_counts.prod()) ** (1 / len(cell_counts)))
    count = int(np.clip(count, 1, max_count))
    return (np.moveaxis(np.indices((count,) * len(cell_counts)), 0, -1) + 0.5) / count


def list_load_terms(
    experiment: BulkExperiment,
    period: Array,
    component_count: int,
    frequency_scale: float,
    duration: float,
    resolution: int,
) -> list[LoadTerm]:
    """Return the loads of `experiment` that are not zero until `duration`.

    Args:
        experiment: The loads.
        period: The cell's length along each axis.
        component_count: That of the medium.
        frequency_scale: A typical ω of the medium, which sets how finely signals are sampled.
        duration: The last requested time.
        resolution: The points along a cell's edge at which profiles are scanned.
    """
    domain = np.array(experiment.domain)
    counts = np.ceil((np.diff(domain)[:, 0] / period).round(6)).clip(1)
    if counts.prod() > MAX_CELL_COUNT:
        raise ValueError(
            f"domain holds {counts.prod():.3g} cells of {period.tolist()}, and the limit is "
            f"{MAX_CELL_COUNT:.3g}; check its units, or reduce it to where the loads act"
        )
    cells = np.array([0 * counts, counts], int)
    loads: list = [
        ("initial_velocity", "velocity", experiment.initial_velocity, None),
        ("initial_displacement", "displacement", experiment.initial_displacement, None),
    ]
    step = 1 / (SAMPLES_PER_RADIAN * frequency_scale)
    for index, source in enumerate(experiment.sources if duration else ()):
        if signal := sample_signal(f"sources[{index}].signal", source.signal, duration, step):
            loads.append((f"sources[{index}].profile", "force", source.profile, signal))
    shared = domain, period, component_count, frequency_scale, duration
    terms = [
        LoadTerm(name, kind, profile, *shared, signal, cells)
        for name, kind, profile, signal in loads
        if profile is not None
    ]
    return [support for term in terms if (support := term.restrict_to_support(resolution))]


def generate_modal_responses(
    terms: list[LoadTerm], amplitudes: Array, omega: Array, times: Array
) -> Iterator[tuple[Array, Array]]:
    """Yield the displacement and velocity of modes at each of the ascending `times`, exactly.

    Args:
        terms: The loads.
        amplitudes: Their projections on the modes, `[term, *omega.shape]`.
        omega: The modes' frequencies.
        times: From zero on.
    """
    omega = omega.clip(MIN_PHASE / max(times[-1], 1 / terms[0].frequency_scale))
    impulses = np.zeros(amplitudes.shape, complex)
    for start, stop in zip([-np.inf, *times], times):
        impulses += [term.compute_impulse(omega, start, stop) for term in terms]
        states = impulses * np.exp(1j * stop * omega)
        yield (amplitudes * states.imag).sum(axis=0) / omega, (amplitudes * states.real).sum(axis=0)


def compute_free_energies(terms: list[LoadTerm], amplitudes: Array, omega: Array) -> Array:
    """Return twice the energy that `terms` leave in each mode; as `generate_modal_responses`.

    A signal that outlasts the run is either cut off or continued. Each choice adds waves of its
    own, so the lesser energy is taken.
    """
    duration = terms[0].duration
    impulses = np.array([term.compute_impulse(omega, stop=duration) for term in terms])
    continued = impulses + [term.compute_impulse(omega, start=duration) for term in terms]

    def compute_energies(impulses: Array) -> Array:
        parts = np.array([amplitudes * impulses.real, amplitudes * impulses.imag]).sum(axis=1)
        return (np.abs(parts) ** 2).sum(axis=0)

    return np.minimum(compute_energies(impulses), compute_energies(continued))
