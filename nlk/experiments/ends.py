"""The ends of a bar.

All but `Recorded` state one condition, a·v + b·n·σ = signal(t), where n is the outward
direction: −1 at the left end and +1 at the right.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from nlk.experiments.loads import Load, validate_callable
from nlk.experiments.record import Record
from nlk.validation import Array, set_frozen_fields, validate_positive

COVERAGE_TOLERANCE = 1e-9  # relative: rounding in the times and points of a record


class Condition(NamedTuple):
    """The condition `velocity`·v + `stress`·σ = `gain`·`load`(t), scaled to be a velocity."""

    velocity: float
    stress: float
    load: Load | None = None
    gain: float = 1.0


@dataclass(frozen=True)
class Free:
    """An end with no stress on it. On a kernel it mirrors the bonds, and does not cut them."""

    def make_condition(self, outward: int, impedance: float) -> Condition:
        """Return the condition at an end with this `outward` sign, on a medium of `impedance`."""
        return Condition(0, 1 / impedance)


@dataclass(frozen=True)
class Fixed:
    """An end that stays where it starts."""

    def make_condition(self, outward: int, impedance: float) -> Condition:
        """Return the condition at an end with this `outward` sign, on a medium of `impedance`."""
        return Condition(1, 0)


@dataclass(frozen=True)
class Driven:
    """An end moved at `velocity(t)` [length/time]."""

    velocity: Load

    def __post_init__(self) -> None:
        validate_callable("velocity", self.velocity, "t")

    def make_condition(self, outward: int, impedance: float) -> Condition:
        """Return the condition at an end with this `outward` sign, on a medium of `impedance`."""
        return Condition(1, 0, self.velocity)


@dataclass(frozen=True)
class Loaded:
    """An end under `stress(t)` [force/area]. Tension is positive, at either end."""

    stress: Load

    def __post_init__(self) -> None:
        validate_callable("stress", self.stress, "t")

    def make_condition(self, outward: int, impedance: float) -> Condition:
        """Return the condition at an end with this `outward` sign, on a medium of `impedance`."""
        return Condition(0, 1 / impedance, self.stress, 1 / impedance)


@dataclass(frozen=True)
class Open:
    """An end onto a uniform half-space, into which waves leave.

    Args:
        incoming: The velocity `incoming(t)` [length/time] of a wave that arrives from it.
        impedance: Its density times its wave speed; by default the medium's long-wave impedance.
    """

    incoming: Load | None = None
    impedance: float | None = None

    def __post_init__(self) -> None:
        if self.incoming is not None:
            validate_callable("incoming", self.incoming, "t")
        if self.impedance is not None:
            set_frozen_fields(self, impedance=validate_positive("impedance", self.impedance))

    def make_condition(self, outward: int, impedance: float) -> Condition:
        """Return the condition at an end with this `outward` sign, on a medium of `impedance`."""
        return Condition(1, outward / (self.impedance or impedance), self.incoming, 2)


@dataclass(frozen=True)
class Recorded:
    """The paper's end: the nodes of a boundary layer follow a record.

    A bar has no horizon, so there the end alone follows the record. On a kernel, the fields
    between the end and the first node are extrapolated, and are rough for the shortest waves.

    Args:
        record: Displacement or velocity that covers the layer, from time zero on.
        width: How far the layer reaches into the domain [length], both edges included;
            by default one horizon.
    """

    record: Record
    width: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.record, Record):
            raise ValueError(f"a recorded end needs a Record, got {self.record!r:.60}")
        if self.record.displacement is None and self.record.velocity is None:
            raise ValueError("a recorded end needs a record with displacement or velocity")
        if self.width is not None:
            set_frozen_fields(self, width=validate_positive("width", self.width))

    @cached_property
    def _sorted_record(self) -> Record:
        """The record with ascending times and points."""
        return self.record.sorted()

    def interpolate_displacement(
        self, points: Array, duration: float, initial_displacement: Array
    ) -> scipy.interpolate.PPoly:
        """Return the displacement of `points` until `duration`, as a cubic spline in time.

        `initial_displacement[point]` is the constant of integration for a record of velocity.
        """
        record = self._sorted_record
        _require_coverage("times", record.times, 0, duration)
        _require_coverage("points", record.points, points.min(), points.max())
        field = record.velocity if record.displacement is None else record.displacement
        degree = min(3, len(record.points) - 1)
        layer = scipy.interpolate.make_interp_spline(record.points, field, degree, axis=1)(points)
        spline = scipy.interpolate.CubicSpline(record.times, layer)
        if record.displacement is None:
            spline = spline.antiderivative()
            spline.c[-1] += initial_displacement - spline(0.0)
        return spline

    def make_driven_end(self, point: float, duration: float) -> Driven:
        """Return the end that moves as the record does at `point`, until `duration`."""
        displacement = self.interpolate_displacement(np.array([point]), duration, np.zeros(1))
        return Driven(lambda t: displacement(t, 1)[..., 0])


def _require_coverage(name: str, recorded: Array, low: float, high: float) -> None:
    """Raise unless the ascending `recorded` times or points reach from `low` to `high`."""
    tolerance = COVERAGE_TOLERANCE * np.abs(recorded[[0, -1]]).sum()
    if recorded[0] > low + tolerance or recorded[-1] < high - tolerance:
        raise ValueError(
            f"a recorded end needs {name} from {low:g} to {high:g}, but record.{name} run from "
            f"{recorded[0]:g} to {recorded[-1]:g}; extend them"
        )


End = Free | Fixed | Driven | Loaded | Open | Recorded
