"""The options of `learn` that constrain the grid, and the grids that they leave to try."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from nlk.media.bernstein import HORIZON_TOLERANCE, MAX_BOND_COUNT, count_bonds
from nlk.media.kernel import Kernel
from nlk.validation import ToleranceError, set_frozen_fields, validate_positive

MAX_NODES_PER_WAVELENGTH = 2000  # on a finer grid, MAX_BOND_COUNT bonds span too few wavelengths
NYQUIST_TOLERANCE = 1e-3  # relative: a table's last wavenumber is π/h to a few digits only
REFINEMENT_FACTORS = (8, 2, 1)  # tried for a given horizon; the first makes K(r) a smooth curve


@dataclass(frozen=True)
class GridConstraints:
    """The `spacing`, `horizon` and `nonnegative` given to `learn`; `None` leaves a length free."""

    spacing: float | None = None
    horizon: float | None = None
    nonnegative: bool = False

    def __post_init__(self) -> None:
        for name in ("spacing", "horizon"):
            if getattr(self, name) is not None:
                set_frozen_fields(self, **{name: validate_positive(name, getattr(self, name))})
        if self.nonnegative not in (True, False):
            raise ValueError(f"nonnegative must be True or False, got {self.nonnegative!r:.60}")
        if self.spacing and self.horizon:
            count_bonds(self.horizon, self.spacing)

    @property
    def is_free(self) -> bool:
        """Whether nothing is constrained."""
        return not (self.spacing or self.horizon or self.nonnegative)

    @property
    def nyquist_wavenumber(self) -> float:
        """The greatest wavenumber that the given spacing can carry."""
        return math.pi / self.spacing * (1 + NYQUIST_TOLERANCE) if self.spacing else math.inf

    def admits_kernel(self, kernel: Kernel) -> bool:
        """Return whether `kernel`, padded with zero weights to the horizon, satisfies these."""
        if self.nonnegative and kernel.weights.min() < 0:
            return False
        if self.horizon:
            is_short = kernel.horizon <= self.horizon * (1 + HORIZON_TOLERANCE)
            return is_short and kernel.spacing == self.spacing
        return self.spacing in (None, kernel.spacing)

    def list_spacings(self, preferred: Sequence[float], max_wavenumber: float) -> list[float]:
        """Return the spacings to try for waves up to `max_wavenumber`; `preferred` if free."""
        if self.spacing:
            self.check_aliasing(max_wavenumber)
            return [self.spacing]
        if self.horizon:
            count_bonds(self.horizon, min(preferred[0], self.horizon))  # enforces the size limit
            ratio = self.horizon / preferred[0] * (1 - HORIZON_TOLERANCE)
            counts = dict.fromkeys(math.ceil(ratio * factor) for factor in REFINEMENT_FACTORS)
            return [self.horizon / count for count in counts if count <= MAX_BOND_COUNT]
        return list(preferred)

    def check_aliasing(self, max_wavenumber: float) -> None:
        """Raise if the spacing is too coarse for waves up to `max_wavenumber`."""
        if max_wavenumber > self.nyquist_wavenumber:
            raise ToleranceError(
                f"spacing={self.spacing:g} is too coarse: the shortest wave of the band needs one "
                f"below {math.pi / max_wavenumber:.4g}; refine the grid or lower max_omega"
            )

    def check_resolution(self, max_wavenumber: float) -> None:
        """Raise if the spacing is past the size limit for waves up to `max_wavenumber`."""
        min_spacing = math.tau / max_wavenumber / MAX_NODES_PER_WAVELENGTH
        if self.spacing and self.spacing < min_spacing:
            raise ValueError(
                f"spacing={self.spacing:g} is past the limit of {MAX_NODES_PER_WAVELENGTH:,} nodes "
                f"to the shortest wave; use one above {min_spacing:.4g}"
            )

    def get_max_bond_count(self, spacing: float, max_horizon: float) -> int:
        """Return the number of bonds that both the given horizon and `max_horizon` allow."""
        allowed = count_bonds(self.horizon, spacing) if self.horizon else MAX_BOND_COUNT
        return min(allowed, math.ceil(max_horizon / spacing * (1 - HORIZON_TOLERANCE)))

    def __str__(self) -> str:
        return ", ".join(
            f"{name}={value if name == 'nonnegative' else format(value, 'g')}"
            for name, value in vars(self).items()
            if value
        )
