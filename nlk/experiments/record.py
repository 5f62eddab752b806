"""A record: fields at given times and points, simulated or measured."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nlk.validation import Array, set_frozen_fields, validate_finite, validate_vector

type Fields = dict[str, Array]

FIELDS = ("velocity", "displacement", "stress", "strain")
MIN_PRINTED_FRACTION = 1e-4  # a smaller `unrepresented` prints as 0.00%


@dataclass(frozen=True, eq=False, repr=False)
class Record:
    """Fields indexed `[time, point]`; those that were not recorded are `None`.

    In two and three dimensions `points` is `[point, axis]`, velocity and displacement are
    `[time, point, component]`, and stress and strain are `[time, point, component, axis]`.

    Args:
        times: [time]
        points: [length]
        velocity: [length/time]
        displacement: [length]
        stress: [force/area], positive in tension.
        strain: The gradient of displacement; for a vector displacement, its symmetric part.
        experiment: The `Experiment` or `BulkExperiment`, where it is known.
        unrepresented: The fraction of the load's energy, from 0 to 1, that lay outside the valid
            band of the kernel that made this record. Zero for a DNS.

    Example:
        >>> import nlk
        >>> nlk.Record([0, 1, 2], [0.5], velocity=[[0], [3], [1]])
        Record(velocity; 3 times from 0 to 2; 1 points from 0.5 to 0.5)
    """

    times: Array
    points: Array
    velocity: Array | None = None
    displacement: Array | None = None
    stress: Array | None = None
    strain: Array | None = None
    experiment: Any = None  # an experiment can hold a record, so its type is not imported here
    unrepresented: float = 0.0

    def __post_init__(self) -> None:
        points = validate_finite("points", self.points)
        is_bulk = points.shape[1:] in ((2,), (3,))
        set_frozen_fields(
            self,
            times=validate_vector("times", self.times),
            points=points.copy() if is_bulk else validate_vector("points", points),
        )
        if not self.fields:
            raise ValueError(f"a record needs at least one of {', '.join(FIELDS)}")
        shape = (len(self.times), len(self.points))
        for name, values in self.fields.items():
            values = validate_finite(name, values)
            if (values.shape[:2] if is_bulk else values.shape) != shape:
                raise ValueError(
                    f"{name} must be indexed [time, point], with shape {shape}, got {values.shape}"
                )
            set_frozen_fields(self, **{name: values})

    @property
    def fields(self) -> Fields:
        """The recorded fields, by name."""
        return {name: getattr(self, name) for name in FIELDS if getattr(self, name) is not None}

    def sorted(self) -> Self:
        """Return the same record with times and points in ascending order, each once."""
        if self.points.ndim == 1 and all((np.diff(a) > 0).all() for a in (self.times, self.points)):
            return self
        times, rows = np.unique(self.times, return_index=True)
        points, columns = np.unique(self.points, return_index=True, axis=0)
        fields: dict = {name: field[np.ix_(rows, columns)] for name, field in self.fields.items()}
        return replace(self, times=times, points=points, **fields)

    def __repr__(self) -> str:
        parts = [", ".join(self.fields)] + [
            f"{len(values)} {name} from {values.min():g} to {values.max():g}"
            for name, values in (("times", self.times), ("points", self.points))
        ]
        if self.unrepresented >= MIN_PRINTED_FRACTION:
            parts.append(f"{self.unrepresented:.2%} of the load unrepresented")
        return f"Record({'; '.join(parts)})"
