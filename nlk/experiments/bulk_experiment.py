"""An experiment in two or three dimensions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nlk.experiments.loads import Load, Source, validate_callable
from nlk.validation import set_frozen_fields, validate_finite


@dataclass(frozen=True, init=False)
class BulkExperiment:
    """The loads on an unbounded or periodic medium, from time zero on.

    Profiles and initial states map `points[n, axis]` to `[n, component]`; in antiplane shear
    `[n]` will do. They act inside `domain`, and are zero outside it.

    Args:
        domain: One `(low, high)` for each axis [length]. A cell starts at its low corner.
        sources: One or more `Source`, each a force per unit volume. In a cell it acts on the solid
            alone, so for a porous cell's kernel multiply it by the solid's volume fraction.
        initial_velocity: [length/time]
        initial_displacement: [length]
        periodic: Whether `domain`, then a whole number of cells, repeats along every axis.
            Otherwise the medium continues beyond it, and no wave returns.

    Example:
        >>> import nlk, numpy as np
        >>> pulse = nlk.Source(lambda x: np.exp(-(x**2).sum(axis=1)), np.sin)
        >>> nlk.BulkExperiment([(-9, 9), (-5, 5)], [pulse]).domain
        ((-9.0, 9.0), (-5.0, 5.0))
    """

    domain: tuple[tuple[float, float], ...]
    sources: tuple[Source, ...]
    initial_velocity: Load | None
    initial_displacement: Load | None
    periodic: bool

    def __init__(
        self,
        domain: ArrayLike,
        sources: Source | Sequence[Source] = (),
        initial_velocity: Load | None = None,
        initial_displacement: Load | None = None,
        periodic: bool = False,
    ) -> None:
        limits = validate_finite("domain", domain)
        if limits.shape not in ((2, 2), (3, 2)) or (np.diff(limits) <= 0).any():
            raise ValueError(
                "domain must be one (low, high) with low < high for each of 2 or 3 axes, "
                f"got {limits.tolist()!r:.80}"
            )
        sources = [sources] if isinstance(sources, Source) else sources
        if not isinstance(sources, Sequence) or not all(isinstance(s, Source) for s in sources):
            raise ValueError(
                f"sources must be a list of Source(profile, signal), got {sources!r:.80}"
            )
        states = {
            "initial_velocity": initial_velocity,
            "initial_displacement": initial_displacement,
        }
        for name, state in states.items():
            if state is not None:
                validate_callable(name, state, "points")
        if periodic not in (True, False):
            raise ValueError(f"periodic must be True or False, for all axes, got {periodic!r:.60}")
        set_frozen_fields(
            self,
            domain=tuple(map(tuple, limits.tolist())),
            sources=tuple(sources),
            periodic=bool(periodic),
            **states,
        )

    @property
    def dimension(self) -> int:
        """The number of axes, 2 or 3."""
        return len(self.domain)
