"""Band diagrams: frequencies against the wavevector, folded into the first Brillouin zone."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from nlk.media.bar import Bar
from nlk.media.kernel import Kernel
from nlk.media.tensor_kernel import TensorKernel
from nlk.media.unit_cell import UnitCell
from nlk.plot.style import DNS, GUIDE, LEARNED, OMEGA_LABEL, override_style
from nlk.validation import Array, validate_count, validate_positive, validate_vector

DEFAULT_BAND_COUNT = 4
MAX_BAND_COUNT = 1000  # more bands than a figure has rows of pixels
ZONE_SAMPLE_COUNT = 201  # in one dimension, where a sample costs microseconds
SEGMENT_SAMPLE_COUNT = 24  # on each segment of a path, where a sample is an eigenproblem
ZONE_TOLERANCE = 1e-9  # relative: the edge of a zone may equal π/spacing up to rounding error
STOP_BAND_COLOR = "0.92"

# The high-symmetry points of a rectangular lattice, in units of π/period along x, y and z.
SYMMETRY_POINTS = {
    "Γ": (0, 0, 0),
    "X": (1, 0, 0),
    "Y": (0, 1, 0),
    "M": (1, 1, 0),
    "Z": (0, 0, 1),
    "R": (1, 1, 1),
}
DEFAULT_PATHS = {2: "ΓXMΓ", 3: "ΓXMΓR"}


def draw_band_diagram(
    medium: Bar | Kernel | UnitCell | TensorKernel,
    band_count: int = DEFAULT_BAND_COUNT,
    ax: Axes | None = None,
    *,
    period: ArrayLike | None = None,
    path: str | None = None,
    **line: Any,
) -> Axes:
    """Draw the lowest bands in the first Brillouin zone; a bar's stop bands are shaded.

    Args:
        medium: A periodic lossless `Bar`, a `UnitCell`, or a kernel of either.
        band_count: The number of bands; a kernel may have fewer.
        ax: By default the current axes.
        period: For a kernel, the period of the material over which it is drawn: one value, or one
            for each axis. By default its spacing. A `Kernel` is folded into that zone.
        path: In two and three dimensions, the points to visit, from Γ (or G), X, Y, M, Z and R.
            By default "ΓXMΓ" in two and "ΓXMΓR" in three.
        **line: Keywords for `ax.plot`.
    """
    if not isinstance(medium, Bar | Kernel | UnitCell | TensorKernel):
        raise ValueError(
            f"medium must be a Bar, Kernel, UnitCell or TensorKernel, got {medium!r:.60}"
        )
    band_count = validate_count("band_count", band_count, MAX_BAND_COUNT)
    zone_edges = np.pi / _get_periods(medium, period)
    ax = ax or plt.gca()
    if isinstance(medium, Bar | Kernel):
        if path is not None:
            raise ValueError(f"path={path!r} needs a medium in two or three dimensions; omit it")
        abscissa = np.linspace(0, zone_edges[0], ZONE_SAMPLE_COUNT)
        omega = _compute_folded_frequencies(medium, abscissa, band_count)
        ax.set_xlabel("wavenumber k")
    else:
        labels = (path or DEFAULT_PATHS[len(zone_edges)]).replace("G", "Γ")
        wavevectors, abscissa = _sample_path(labels, zone_edges)
        count = band_count if isinstance(medium, UnitCell) else None
        omega = medium.compute_frequencies(wavevectors, count)[:, :band_count]  # type: ignore[arg-type]
        ax.set_xticks(abscissa[::SEGMENT_SAMPLE_COUNT], list(labels))
        ax.grid(axis="x", color=GUIDE["color"], linestyle=GUIDE["linestyle"])
        ax.set_xlabel("wavevector")

    style = override_style(DNS if isinstance(medium, Bar | UnitCell) else LEARNED, line)
    label = style.pop("label", None)
    curves = ax.plot(abscissa, omega, **style)
    curves[0].set_label(label)
    curves[0].sticky_edges.y.append(0)  # type: ignore[union-attr]
    if isinstance(medium, Bar):
        for lower, upper in medium.find_stop_bands(band_count):
            ax.axhspan(lower, upper, color=STOP_BAND_COLOR, linewidth=0, zorder=0)
    ax.set(xlim=(0, abscissa[-1]), ylabel=OMEGA_LABEL)
    return ax


def _get_periods(medium: Bar | Kernel | UnitCell | TensorKernel, period: ArrayLike | None) -> Array:
    """Return the period `[axis]` that defines the Brillouin zone."""
    if isinstance(medium, Bar | UnitCell):
        if period is not None:
            raise ValueError(
                f"period={period!r} is for kernels, and a material has its own; omit it"
            )
        return np.atleast_1d(medium.period if isinstance(medium, Bar) else medium.size)
    spacing = np.atleast_1d(medium.spacing)
    periods = spacing if period is None else validate_vector("period", period)
    if len(periods) not in (1, len(spacing)):
        raise ValueError(f"period must have one value or {len(spacing)}, got {len(periods)}")
    return np.array([validate_positive("period", value) for value in periods]) * np.ones_like(
        spacing
    )


def _compute_folded_frequencies(medium: Bar | Kernel, k: Array, band_count: int) -> Array:
    """Return ω `[k, band]`, where `k` runs from zero to the edge of the zone.

    Band n of a kernel is its dispersion relation in Brillouin zone n; it is NaN past π/spacing.
    """
    if isinstance(medium, Bar):
        return medium.compute_frequencies(k, band_count)
    bands = np.arange(band_count)
    unfolded = np.abs(k[:, None] + np.where(bands % 2, -bands - 1, bands) * k[-1])
    omega = medium.compute_frequencies(unfolded.ravel()).reshape(unfolded.shape)
    omega[unfolded > (1 + ZONE_TOLERANCE) * np.pi / medium.spacing] = np.nan
    return omega[:, np.isfinite(omega).sum(axis=0) > 1]


def _sample_path(labels: str, zone_edges: Array) -> tuple[Array, Array]:
    """Return the wavevectors `[sample, axis]` along a path, and their arc lengths `[sample]`."""
    dimension = len(zone_edges)
    names = [name for name, point in SYMMETRY_POINTS.items() if not any(point[dimension:])]
    if len(labels) < 2 or not set(labels) <= set(names):
        raise ValueError(
            f"path must be two or more of the letters {''.join(names)}, got {labels!r}"
        )
    corners = np.array([SYMMETRY_POINTS[label][:dimension] for label in labels]) * zone_edges
    segments = np.linspace(corners[:-1], corners[1:], SEGMENT_SAMPLE_COUNT, endpoint=False, axis=1)
    wavevectors = np.vstack([*segments, corners[-1]])
    steps = np.linalg.norm(np.diff(wavevectors, axis=0), axis=1)
    return wavevectors, np.cumulative_sum(steps, include_initial=True)
