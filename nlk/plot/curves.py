"""Plots of one-dimensional media and records, in their own units.

Each draws on `ax`, by default the current axes, and returns it. Other keywords go to `ax.plot`.
"""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from nlk.experiments.record import Record
from nlk.media.bar import Bar
from nlk.media.kernel import Kernel
from nlk.plot.style import DNS, GUIDE, LEARNED, OMEGA_LABEL, Style, override_style
from nlk.validation import Array

# Shades run from 0 to 1. These limits keep them off white and black, so labels stay legible.
SHADE_LIMITS = (-0.3, 1.8)
HORIZON_MARGIN = 1.03  # keeps the marker of the longest bond inside the axes
BOND_STYLE = LEARNED | {"marker": "o", "markersize": 4}


def layers(bar: Bar, length: float | None = None, ax: Axes | None = None) -> Axes:
    """Draw the layers over `length` (by default, `bar.layers` once); stiffer ones are darker."""
    ax = ax or plt.gca()
    stack = bar.fill_domain(length or bar.length)
    log_contrast = np.log(stack.modulus / stack.modulus.min())
    shades = log_contrast / (log_contrast.max() or 1)
    ax.pcolormesh(stack.edges, [0, 1], shades[None], cmap="Greys", clim=SHADE_LIMITS)
    ax.set(xlabel="position x", yticks=[])
    ax.spines["left"].set_visible(False)
    return ax


def bonds(kernel: Kernel, ax: Axes | None = None, *, damping: bool = False, **line: Any) -> Axes:
    """Draw the micromodulus K at each bond length or, with `damping`, the dampers d_q."""
    values = kernel.damping if damping else kernel.values
    ylabel = "damper $d_q$" if damping else "kernel K"
    style = override_style(BOND_STYLE, line)
    ax = _draw_curve(ax, kernel.bond_lengths, values, "bond length r", ylabel, style)
    ax.axhline(0, **GUIDE)
    ax.update_datalim([(0, 0), (HORIZON_MARGIN * kernel.horizon, 0)])
    ax.autoscale_view()
    return ax


def dispersion(medium: Bar | Kernel, omega: ArrayLike, ax: Axes | None = None, **line: Any) -> Axes:
    """Draw the unfolded dispersion relation: `omega` against the real part of the wavenumber."""
    k = medium.wavenumber(omega).real
    return _draw_curve(ax, k, omega, "wavenumber k", OMEGA_LABEL, _choose_style(medium, line))


def attenuation(
    medium: Bar | Kernel, omega: ArrayLike, ax: Axes | None = None, **line: Any
) -> Axes:
    """Draw the decay per unit length, Im k, against `omega`."""
    decay_rate = medium.wavenumber(omega).imag
    style = _choose_style(medium, line)
    return _draw_curve(ax, omega, decay_rate, OMEGA_LABEL, "decay rate Im k", style)


def group_velocity(
    medium: Bar | Kernel, omega: ArrayLike, ax: Axes | None = None, **line: Any
) -> Axes:
    """Draw the group velocity against `omega`; for a kernel, that of its acoustic branch."""
    velocity = medium.group_velocity(omega)
    style = _choose_style(medium, line)
    return _draw_curve(ax, omega, velocity, OMEGA_LABEL, "group velocity $v_g$", style)


def snapshot(
    record: Record, index: int = -1, field: str = "velocity", ax: Axes | None = None, **line: Any
) -> Axes:
    """Draw a field along the bar at `record.times[index]`."""
    values = _get_field(record, field)[index]
    return _draw_curve(ax, record.points, values, "position x", field, override_style(DNS, line))


def trace(
    record: Record, index: int = -1, field: str = "velocity", ax: Axes | None = None, **line: Any
) -> Axes:
    """Draw a field against time at `record.points[index]`."""
    values = _get_field(record, field)[:, index]
    return _draw_curve(ax, record.times, values, "time t", field, override_style(DNS, line))


def _get_field(record: Record, field: str) -> Array:
    if field not in record.fields:
        raise ValueError(
            f"the record has no field {field!r}; choose from {', '.join(record.fields)}"
        )
    return record.fields[field]


def _choose_style(medium: Bar | Kernel, overrides: Style) -> Style:
    return override_style(DNS if isinstance(medium, Bar) else LEARNED, overrides)


def _draw_curve(
    ax: Axes | None, x: ArrayLike, y: ArrayLike, xlabel: str, ylabel: str, style: Style
) -> Axes:
    ax = ax or plt.gca()
    ax.plot(x, y, **style)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    return ax
