"""Pictures of unit cells, tensor kernels and their fields."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, SymLogNorm
from matplotlib.image import AxesImage
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from nlk.media.bulk.zone import validate_coordinates
from nlk.media.tensor_kernel import TensorKernel
from nlk.media.unit_cell import UnitCell
from nlk.plot.style import DNS, LEARNED, override_style
from nlk.validation import Array, validate_finite, validate_positive, validate_vector

SIGNED_COLOUR_MAP = "RdBu_r"
SOLID_GREY_RANGE = (0.8, 0.25)  # from the softest solid to the stiffest; voids are white
STENCIL_DECADE_COUNT = 4  # of weights that the colour scale tells apart
CONTOUR_POINT_COUNT = 61  # along each axis of the zone; odd, so that k = 0 is among them


def draw_unit_cell(
    cell: UnitCell, ax: Axes | None = None, *, names: Sequence[str] | None = None
) -> Axes:
    """Draw the cell's pixels, stiffer solids darker and voids white; in 3D, the middle z plane.

    Args:
        cell: What to draw.
        ax: By default the current axes.
        names: One for each material, for a legend beside the picture.
    """
    if not isinstance(cell, UnitCell):
        raise ValueError(f"cell must be a UnitCell, got a {type(cell).__name__}")
    if names is not None and len(names) != len(cell.materials):
        raise ValueError(f"names must list {len(cell.materials)} materials, got {len(names)}")
    ax = ax or plt.gca()
    solids = sorted(filter(None, dict.fromkeys(cell.materials)), key=lambda m: m.shear_modulus)
    greys = dict(zip(solids, np.linspace(*SOLID_GREY_RANGE, len(solids))))
    colours = [(greys[material] if material else 1.0,) * 3 for material in cell.materials]
    labels = cell.labels if cell.dimension == 2 else cell.labels[..., cell.labels.shape[2] // 2]
    limits: dict = {"vmin": -0.5, "vmax": len(colours) - 0.5}
    extent = (0, cell.size[0], 0, cell.size[1])
    _draw_image(ax, labels, extent, cmap=ListedColormap(colours), **limits)
    ax.set(xlabel="x", ylabel="y")
    if names is not None:
        handles = [Patch(facecolor=colour, edgecolor="black") for colour in colours]
        ax.legend(handles, names, loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def draw_stencil(
    kernel: TensorKernel, ax: Axes | None = None, *, components: tuple[int, int] = (0, 0)
) -> Axes:
    """Draw one entry of each bond's weight at its offset; in 3D, those with no offset along z.

    Args:
        kernel: What to draw. The colour scale is logarithmic, and relative to its greatest weight.
        ax: By default the current axes.
        components: The row and column of the entry.
    """
    if not isinstance(kernel, TensorKernel):
        raise ValueError(f"kernel must be a TensorKernel, got a {type(kernel).__name__}")
    if np.shape(components) != (2,) or not set(components) <= set(range(kernel.component_count)):
        raise ValueError(
            f"components must be two indices below {kernel.component_count}, got {components!r}"
        )
    ax = ax or plt.gca()
    is_in_plane = ~kernel.offsets[:, 2:].any(axis=1)
    radii = np.abs(kernel.offsets[:, :2]).max(axis=0)
    weights = kernel.weights[is_in_plane, *components] / (np.abs(kernel.weights).max() or 1)
    stencil = np.full(2 * radii + 1, np.nan)
    stencil[*(kernel.offsets[is_in_plane, :2] + radii).T] = weights
    x_limit, y_limit = radii + 0.5
    norm = SymLogNorm(10.0**-STENCIL_DECADE_COUNT, vmin=-1, vmax=1)
    extent = (-x_limit, x_limit, -y_limit, y_limit)
    image = _draw_image(ax, stencil, extent, cmap=SIGNED_COLOUR_MAP, norm=norm)
    ax.set(xlabel="offset along x", ylabel="offset along y")
    ax.locator_params(integer=True)
    ticks = [-1, -0.01, 0, 0.01, 1]
    ax.figure.colorbar(image, ax=ax, label="weight / greatest weight", ticks=ticks, format="%g")
    return ax


def draw_isofrequency_contours(
    medium: UnitCell | TensorKernel,
    omega: ArrayLike,
    ax: Axes | None = None,
    *,
    band: int = 0,
    **line: Any,
) -> Axes:
    """Draw the wavevectors at which one band has each of `omega`; in 3D, those with k_z = 0.

    Args:
        medium: A cell, drawn as a thin black line, or a kernel, drawn as a thick blue one.
        omega: One or more frequencies [rad/time].
        ax: By default the current axes.
        band: Its index, from 0 for the lowest.
        **line: Keywords for `ax.plot`.
    """
    if not isinstance(medium, UnitCell | TensorKernel):
        raise ValueError(f"medium must be a UnitCell or a TensorKernel, got {medium!r:.60}")
    ax = ax or plt.gca()
    period = medium.size if isinstance(medium, UnitCell) else medium.spacing
    x, y = np.linspace(-np.pi, np.pi, CONTOUR_POINT_COUNT) / period[:2, None]
    wavevectors = np.zeros((len(x) * len(y), medium.dimension))
    wavevectors[:, :2] = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    # Time reversal makes ω even in k, so half of the zone gives the rest.
    half = medium.compute_frequencies(wavevectors[: len(wavevectors) // 2 + 1], band + 1)[:, band]
    frequencies = np.append(half, half[-2::-1]).reshape(len(y), len(x))
    contours = ax.contour(x, y, frequencies, np.unique(validate_vector("omega", omega)))
    segments = [np.vstack([part, [np.nan] * 2]) for level in contours.allsegs for part in level]
    contours.remove()  # one line takes the book's styles and has one entry in a legend
    style = override_style(DNS if isinstance(medium, UnitCell) else LEARNED, line)
    ax.plot(*np.vstack([np.empty((0, 2)), *segments]).T, **style)
    ax.set(xlabel="wavenumber $k_x$", ylabel="wavenumber $k_y$", aspect="equal")
    ax.set(xlim=x[[0, -1]], ylim=y[[0, -1]])
    return ax


def draw_field(
    points: ArrayLike,
    values: ArrayLike,
    ax: Axes | None = None,
    *,
    limit: float | None = None,
    **options: Any,
) -> AxesImage:
    """Draw one number at each point of a plane grid, and return the image, as for a colour bar.

    Args:
        points: `[point, axis]` in any order, evenly spaced along two axes and constant along any
            third.
        values: `[point]`, such as `record.velocity[time_index, :, component]`.
        ax: By default the current axes.
        limit: The colour scale runs from −`limit` to `limit`; by default the greatest magnitude.
        **options: Keywords for `ax.imshow`.
    """
    points = validate_coordinates("points", points, 3 if np.shape(points)[1:] == (3,) else 2)
    values = validate_finite("values", values)
    if values.shape != (len(points),):
        raise ValueError(
            f"values must have one number for each of the {len(points)} points, got shape "
            f"{values.shape}; select one time and one component"
        )
    grids = {
        name: np.unique(column, return_inverse=True)
        for name, column in zip("xyz", points.T)
        if np.ptp(column)
    }
    shape = [len(coordinates) for coordinates, _ in grids.values()]
    steps = [np.diff(coordinates) for coordinates, _ in grids.values()]
    is_even = all(np.allclose(step, step[0], atol=0) for step in steps)
    if len(grids) != 2 or np.prod(shape) != len(points) or not is_even:
        raise ValueError(
            "points must form an evenly spaced grid in one plane of the axes; make it with "
            "np.linspace and np.meshgrid"
        )
    image = np.zeros(shape)
    image[*(indices for _, indices in grids.values())] = values
    extent = [
        end
        for (coordinates, _), step in zip(grids.values(), steps)
        for end in (coordinates[0] - step[0] / 2, coordinates[-1] + step[0] / 2)
    ]
    limit = (np.abs(values).max() or 1) if limit is None else validate_positive("limit", limit)
    ax = ax or plt.gca()
    ax.set(**dict(zip(("xlabel", "ylabel"), grids)))
    defaults = {"cmap": SIGNED_COLOUR_MAP, "vmin": -limit, "vmax": limit, "interpolation": "auto"}
    return _draw_image(ax, image, extent, **defaults | options)


def _draw_image(ax: Axes, values: Array, extent: Any, **options: Any) -> AxesImage:
    """Draw `values[x, y]` in a frame, with y upwards."""
    ax.spines[:].set_visible(True)
    options = {"interpolation": "nearest"} | options
    return ax.imshow(values.T, origin="lower", extent=extent, **options)
