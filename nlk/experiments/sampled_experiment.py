"""An experiment as the solvers see it: loads as data, and x measured from the left end."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from nlk.experiments.cross_approximation import find_cross_approximation
from nlk.experiments.ends import Condition, Recorded
from nlk.experiments.experiment import Experiment
from nlk.experiments.loads import Load, Source, evaluate_load
from nlk.experiments.piecewise import PiecewiseLoad
from nlk.experiments.sampling import sample_function, sample_signal
from nlk.quadrature import subdivide_intervals
from nlk.validation import Array, check_allocation_size

MAX_SPLIT_TERM_COUNT = 5  # up to it, each term of a force has its own support and bandwidth
VALUES_PER_POINT = 20  # of the working arrays of a scan
OUTWARD_SIGNS = (-1, 1)  # of the left end and the right


class Resolution(NamedTuple):
    """How finely a medium resolves a load.

    Attributes:
        edges: Its interfaces and the ends of the domain, from zero.
        length: The greatest distance between samples.
        time: The greatest time between samples.
        precursor_time: How far ahead the medium feels its load, if it is not exactly causal.
    """

    edges: Array
    length: float
    time: float
    precursor_time: float = 0


class SeparableForce(NamedTuple):
    """The force per unit volume Σ profile(x)[term]·signal(t)[term]."""

    profile: PiecewiseLoad
    signal: PiecewiseLoad


@dataclass(frozen=True)
class SampledExperiment:
    """The loads of an experiment until `duration`; one that is absent or zero is `None`.

    Attributes:
        signals: The right-hand side of each of `conditions`, left and right.
    """

    length: float
    duration: float
    conditions: tuple[Condition, ...]
    signals: tuple[PiecewiseLoad | None, ...] = (None, None)
    forces: tuple[SeparableForce, ...] = ()
    initial_velocity: PiecewiseLoad | None = None
    initial_displacement: PiecewiseLoad | None = None

    def evaluate_conditions(self, velocity: Array, stress: Array) -> Array:
        """Return the conditions' left-hand sides; the ends are the last axis of each array."""
        a, b = np.transpose([(end.velocity, end.stress) for end in self.conditions])
        return a * velocity + b * stress


def sample_experiment(
    experiment: Experiment, duration: float, impedance: float, resolution: Resolution
) -> SampledExperiment:
    """Convert each load to data, for a medium of this long-wave `impedance` and `resolution`."""
    origin, stop = experiment.domain

    def shift_origin(function: Load) -> Load:
        return lambda x, *t: function(np.minimum(x + origin, stop), *t)

    def sample_profile(name: str, function: Load | None) -> PiecewiseLoad | None:
        if function is None:
            return None
        return sample_function(name, shift_origin(function), resolution.edges, resolution.length)

    conditions = []
    signals = []
    for end, x, sign in zip((experiment.left, experiment.right), experiment.domain, OUTWARD_SIGNS):
        end = end.make_driven_end(x, duration) if isinstance(end, Recorded) else end
        conditions.append(condition := end.make_condition(sign, impedance))
        name = f"the load on the {'left' if sign < 0 else 'right'} end"
        signal = condition.load and sample_signal(
            name, condition.load, duration, resolution.time, None, resolution.precursor_time
        )
        signals.append(signal.scale_values(condition.gain) if signal else None)
    forces = []
    for force in experiment.forces:
        if isinstance(force, Source):
            profile = sample_profile("profile", force.profile)
            terms = [(profile, sample_signal("signal", force.signal, duration, resolution.time))]
        else:
            terms = _sample_force(shift_origin(force), duration, resolution)
        forces += [
            SeparableForce(profile, signal) for profile, signal in terms if profile and signal
        ]
    return SampledExperiment(
        experiment.length,
        duration,
        tuple(conditions),
        tuple(signals),
        tuple(forces),
        sample_profile("initial_velocity", experiment.initial_velocity),
        sample_profile("initial_displacement", experiment.initial_displacement),
    )


def _sample_force(
    function: Load, duration: float, resolution: Resolution
) -> list[tuple[PiecewiseLoad | None, PiecewiseLoad | None]]:
    """Return the profiles and signals into which `function(x, t)` separates."""
    force = partial(evaluate_load, "force", function)
    point_count = resolution.edges[-1] / resolution.length
    check_allocation_size(VALUES_PER_POINT * point_count, "the scan of force", "shorten the domain")
    edges = subdivide_intervals(resolution.edges, resolution.length)
    points = np.concatenate([edges[:1], (edges[:-1] + edges[1:]) / 2, edges[-1:]])
    cross = find_cross_approximation(force, points, duration, resolution.time)
    if cross is None:
        return []
    edges = np.union1d(resolution.edges, cross.points)

    def sample_terms(terms: slice) -> tuple[PiecewiseLoad | None, PiecewiseLoad | None]:
        def evaluate_profiles(x: Array) -> Array:
            return force(x[:, None], cross.times) @ cross.inverse[:, terms]

        def evaluate_signals(t: Array) -> Array:
            return force(cross.points[terms], t[:, None])

        profile = sample_function("force", evaluate_profiles, edges, resolution.length, True)
        signal = sample_signal("force", evaluate_signals, duration, resolution.time, cross.times)
        return profile, signal

    if len(cross.points) > MAX_SPLIT_TERM_COUNT:
        return [sample_terms(slice(None))]
    return [sample_terms(slice(term, term + 1)) for term in range(len(cross.points))]
