"""The motion that initial states, forces and boundary layers cause between mirrored ends."""

import math
from collections.abc import Callable

import numpy as np
import scipy

from nlk.experiments.ends import Recorded
from nlk.experiments.record import Fields
from nlk.experiments.sampled_experiment import SampledExperiment
from nlk.media.kernel import Kernel
from nlk.solvers.modal.boundary_layer import OVERHANG_NODE_COUNT, BoundaryLayer
from nlk.solvers.modal.central_differences import CentralDifferences
from nlk.solvers.modal.modes import WAVENUMBER_TOLERANCE, Modes
from nlk.solvers.modal.oscillators import add_forced_response, add_free_response
from nlk.validation import Array

type Response = Callable[[Array, Array, Fields], None]  # adds fields at some times and points

NODE_TOLERANCE = 1e-6  # of the spacing: a position this close to a node lies on it
SAMPLES_PER_RADIAN = 8  # at the highest frequency, for a cubic spline in time


class ModalSolution:
    """The response of `kernel` to the initial state and the forces of `experiment`.

    Args:
        kernel: The lattice.
        experiment: The loads. An end that is not held mirrors evenly.
        force_bandwidths: That of each force's signal.
        recorded_sides: The ends, 0 or 1, that will be given boundary layers.
        time_step: That of central differences, if any.

    Attributes:
        has_exact_mirrors: Whether the mirrors lie on the ends, and not on the next node outside.
        initial_state: The modes' amplitudes and rates, `[2, mode]`.
        baseline: The slope and offset of the static displacement between held ends. An odd mirror
            would turn it into a jump, so it is kept apart from the modes.
    """

    def __init__(
        self,
        kernel: Kernel,
        experiment: SampledExperiment,
        force_bandwidths: list[float],
        recorded_sides: list[int],
        time_step: float | None,
    ) -> None:
        self._experiment = experiment
        self._force_bandwidths = force_bandwidths
        self._time_step = time_step
        self._is_stepped = bool(time_step or recorded_sides)
        self._layers: list[BoundaryLayer] = []
        parities = [
            1 if end.stress or side in recorded_sides else -1
            for side, end in enumerate(experiment.conditions)
        ]
        overhangs = [OVERHANG_NODE_COUNT * kernel.spacing * (s in recorded_sides) for s in (0, 1)]
        max_wavenumber = kernel.branch_top[0]
        excess = 0.0
        if self._is_stepped:  # the mirrors are then a whole number of spacings apart
            node_count = math.ceil(experiment.length / kernel.spacing - NODE_TOLERANCE)
            excess = node_count * kernel.spacing - experiment.length
            overhangs[0 if recorded_sides == [0] else 1] += excess
            max_wavenumber = np.pi / kernel.spacing
        self.has_exact_mirrors = excess < NODE_TOLERANCE * kernel.spacing
        self.modes = modes = Modes(
            kernel, experiment.length, (overhangs[0], overhangs[1]), parities, max_wavenumber
        )
        is_acoustic = modes.k <= kernel.branch_top[0] * (1 + WAVENUMBER_TOLERANCE)
        is_excited = is_acoustic | bool(time_step)
        self.baseline = np.zeros(2)
        self.initial_state = np.zeros((2, len(modes.k)))
        if displacement := experiment.initial_displacement:
            held = displacement(np.array([0, experiment.length]))[np.array(parities) < 0, 0]
            self.baseline[:] = np.diff(held).sum() / experiment.length, held[:1].sum()
            baseline = self.baseline if held.any() else None
            self.initial_state[0] = modes.project_profile(displacement, baseline)[0] * is_excited
        if experiment.initial_velocity:
            self.initial_state[1] = (
                modes.project_profile(experiment.initial_velocity)[0] * is_excited
            )
        self._forces = [
            (modes.project_profile(profile) * is_excited / kernel.density, signal)
            for profile, signal in experiment.forces
        ]

    def add_boundary_layer(
        self, side: int, end: Recorded, origin: float, add_other_response: Response | None
    ) -> None:
        """Make a boundary layer follow its record, less another response that will be added.

        `origin` is the position of the left end in the record.
        """
        kernel = self.modes.kernel
        length = self._experiment.length
        duration = self._experiment.duration
        width = end.width or kernel.horizon
        if width >= length:
            raise ValueError(f"width must be below the domain's length, {length:g}, got {width:g}")
        x = kernel.spacing * np.arange(round(self.modes.span / kernel.spacing) + 1)
        x -= self.modes.overhangs[0]
        depth = length - x if side else x
        inward_nodes = np.argsort(depth)
        tolerance = NODE_TOLERANCE * kernel.spacing
        held_count, outside_count = np.searchsorted(
            depth[inward_nodes], [width + tolerance, -tolerance]
        ).tolist()
        x = x[inward_nodes[:held_count]].clip(0, length)
        initial = self._experiment.initial_displacement
        spline = end.interpolate_displacement(
            x + origin, duration, initial(x)[:, 0] if initial else 0 * x
        )
        spline.c[-1] -= np.polyval(self.baseline, x)
        if add_other_response:
            count = math.ceil(SAMPLES_PER_RADIAN * (duration * kernel.highest_frequency + 1))
            t = np.linspace(0, duration, count)
            points, indices = np.unique(x, return_inverse=True)
            other = {"displacement": np.zeros((len(t), len(points)))}
            add_other_response(t, points, other)
            spline = scipy.interpolate.CubicSpline(t, spline(t) - other["displacement"][:, indices])
        self._layers.append(BoundaryLayer(inward_nodes, held_count, outside_count, spline))

    def add_response(self, times: Array, x: Array, fields: Fields) -> None:
        """Add the motion at ascending `times` to `fields[name][time, point]`."""
        if self._is_stepped:
            scheme = CentralDifferences(self.modes, self._layers, self._forces)
            scheme.add_response(self.initial_state, self._time_step, times, x, fields)
        else:
            add_free_response(self.modes, self.initial_state, times, x, fields)
            for force, bandwidth in zip(self._forces, self._force_bandwidths):
                add_forced_response(self.modes, *force, bandwidth, times, x, fields)
        if self.baseline.any():
            strain = self.baseline[0]
            stress = strain * self.modes.kernel.moment(2)
            static = {
                "displacement": np.polyval(self.baseline, x),
                "strain": strain,
                "stress": stress,
            }
            for name in fields.keys() & static.keys():
                fields[name] += static[name]
