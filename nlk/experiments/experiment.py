"""An experiment: a domain, its ends and its loads, independent of the medium."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from numpy.typing import ArrayLike

from nlk.experiments.ends import End, Free
from nlk.experiments.loads import Load, Source, evaluate_load, validate_callable
from nlk.validation import Array, set_frozen_fields, validate_vector


@dataclass(frozen=True)
class Experiment:
    """What is done to a one-dimensional medium, from time zero on.

    Loads are functions of NumPy arrays, and a `SampledSignal` serves as a function of time.
    They are called only inside the domain, and never after the last requested time.

    Args:
        domain: The positions of the left and right ends [length].
        left: `Free`, `Fixed`, `Driven`, `Loaded`, `Open` or `Recorded`.
        right: The same, for the right end.
        force: [force/volume] A `Source`, a list of them, or a function `force(x, t)` whose
            arguments broadcast against each other. A `Source` is faster to sample.
        initial_velocity: `initial_velocity(x)` [length/time].
        initial_displacement: `initial_displacement(x)` [length].

    Example:
        >>> import nlk
        >>> nlk.Experiment((0, 2), left=nlk.Driven(lambda t: t**2)).length
        2.0
    """

    domain: tuple[float, float]
    left: End = field(default_factory=Free)
    right: End = field(default_factory=Free)
    force: Source | Sequence[Source] | Load | None = None
    initial_velocity: Load | None = None
    initial_displacement: Load | None = None

    def __post_init__(self) -> None:
        domain = validate_vector("domain", self.domain)
        if len(domain) != 2 or domain[0] >= domain[1]:
            raise ValueError(f"domain must be (left, right) with left < right, got {self.domain}")
        set_frozen_fields(self, domain=tuple(domain.tolist()))
        for side, end in (("left", self.left), ("right", self.right)):
            if not isinstance(end, End):
                raise ValueError(
                    f"{side} must be an end such as Free() or Driven(velocity), got {end!r:.60}"
                )
        if isinstance(self.force, list):
            set_frozen_fields(self, force=tuple(self.force))
        for force in self.forces:
            validate_callable("force", force, "x, t")
        for name in ("initial_velocity", "initial_displacement"):
            if getattr(self, name) is not None:
                validate_callable(name, getattr(self, name), "x")

    @property
    def length(self) -> float:
        """The length of the domain."""
        return self.domain[1] - self.domain[0]

    @property
    def forces(self) -> tuple:
        """The terms of `force`, each a `Source` or a function of x and t."""
        if self.force is None:
            return ()
        return self.force if isinstance(self.force, tuple) else (self.force,)

    def evaluate_force(self, x: ArrayLike, t: ArrayLike) -> Array:
        """Return the total force per unit volume, in the broadcast shape of `x` and `t`."""
        terms = (evaluate_load("force", force, x, t) for force in self.forces)
        return sum(terms, evaluate_load("force", None, x, t))
