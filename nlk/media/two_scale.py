"""A kernel with its cell's microstructure put back."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nlk.media.bar import Bar
from nlk.media.kernel import Kernel
from nlk.media.tensor_kernel import TensorKernel
from nlk.media.unit_cell import UnitCell
from nlk.validation import Array

MATCH_TOLERANCE = 0.05  # relative; a kernel that differs by more belongs to another material
MATCH_OMEGA_RATIO = 0.25  # to the band edge; with loss, speeds are compared at this frequency


@dataclass(frozen=True)
class TwoScale:
    """A medium whose waves travel as the kernel's do, in the shape of the cell's Bloch waves.

    Its records hold the velocity, displacement, stress and strain inside the cells, within 1% of
    the DNS. In one dimension it takes the bar's own wavenumber beyond the kernel's valid band, and
    wherever the kernel's phase error would outgrow that over the run; the record's
    `unrepresented` says how much of the load that was. In two and three dimensions the kernel
    only selects the Bloch waves that a load launches, and the cell gives their shapes and their
    frequencies, in higher bands too. A load above those raises `ToleranceError`.

    Args:
        kernel: A kernel of `bar`, as from `learn(bar)`.
        bar: A periodic `Bar`, or a `UnitCell`.
    """

    kernel: Kernel | TensorKernel
    bar: Bar | UnitCell

    def __post_init__(self) -> None:
        kernel = self.kernel
        bar = self.bar
        if isinstance(kernel, TensorKernel) and isinstance(bar, UnitCell):
            _require_matching_cell(kernel, bar)
            return
        if not isinstance(kernel, Kernel) or not isinstance(bar, Bar):
            raise ValueError(
                "TwoScale takes a Kernel and a Bar, or a TensorKernel and a UnitCell, got "
                f"{type(kernel).__name__} and {type(bar).__name__}; use TwoScale(learn(bar), bar)"
            )
        if not bar.is_periodic:
            raise ValueError("TwoScale needs a cell that repeats; use Bar.periodic(layers)")
        _require_match("density", kernel.density, bar.density)
        if bar.is_lossy:  # constant Q has no long-wave limit
            max_omega = kernel.report.max_omega if kernel.report else bar.band_edge
            omega = min(MATCH_OMEGA_RATIO * bar.band_edge, max_omega)
            speeds = (omega / medium.wavenumber(omega).real for medium in (kernel, bar))
            _require_match("phase speed", *speeds)
        else:
            _require_match("wave_speed", kernel.wave_speed, bar.wave_speed)

    def _get_line_kernel(self) -> Kernel:
        """Return the kernel; raise unless it is one-dimensional."""
        if not isinstance(self.kernel, Kernel):
            raise ValueError(
                "a TwoScale of a UnitCell has no single wave speed or wavenumber; use its "
                "kernel's compute_frequencies or compute_group_velocity"
            )
        return self.kernel

    @property
    def wave_speed(self) -> float:
        """The kernel's long-wave speed [length/time]."""
        return self._get_line_kernel().wave_speed

    def wavenumber(self, omega: ArrayLike) -> Array:
        """Return the kernel's wavenumber [rad/length] at `omega` [rad/time]."""
        return self._get_line_kernel().wavenumber(omega)

    def group_velocity(self, omega: ArrayLike) -> Array:
        """Return the kernel's group velocity [length/time] at `omega` [rad/time]."""
        return self._get_line_kernel().group_velocity(omega)


def _require_matching_cell(kernel: TensorKernel, cell: UnitCell) -> None:
    """Raise unless `kernel` has the dimension, density and effective stiffness of `cell`."""
    _require_match("dimension", kernel.dimension, cell.dimension)
    _require_match("component_count", kernel.component_count, cell.component_count)
    _require_match("density", kernel.density, cell.density)
    difference = np.linalg.norm(kernel.effective_stiffness - cell.effective_stiffness)
    if (error := difference / np.linalg.norm(cell.effective_stiffness)) > MATCH_TOLERANCE:
        raise ValueError(
            f"the kernel's effective_stiffness is {error:.0%} from the cell's, over "
            f"{MATCH_TOLERANCE:.0%}, so they are not one material; use TwoScale(learn(cell), cell)"
        )


def _require_match(name: str, kernel_value: Array | float, bar_value: Array | float) -> None:
    """Raise unless the kernel and the bar agree on the quantity `name`."""
    if not np.isclose(kernel_value, bar_value, rtol=MATCH_TOLERANCE, atol=0):
        raise ValueError(
            f"the kernel's {name} is {kernel_value:g} and the bar's {bar_value:g}, over "
            f"{MATCH_TOLERANCE:.0%} apart, so they are not one material; "
            "use TwoScale(learn(bar), bar)"
        )
