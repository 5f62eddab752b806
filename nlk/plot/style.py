"""The book's style: lines that stay distinct in greyscale, and type that is legible on a phone."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

type Style = dict[str, Any]

DNS: Style = {"color": "black", "linestyle": "-", "linewidth": 0.9, "zorder": 2.3}
LEARNED: Style = {"color": "#2f86d6", "linestyle": "-", "linewidth": 2.6, "zorder": 2.1}
BASELINE: Style = {"color": "#e07b00", "linestyle": "--", "linewidth": 1.5, "zorder": 2.2}
OTHER: Style = {"color": "#14855c", "linestyle": "-.", "linewidth": 1.5, "zorder": 2.2}
GUIDE: Style = {"color": "0.5", "linestyle": ":", "linewidth": 1.0, "zorder": 1.5}

# In inches. At this width, 11-point type is still legible when scaled to a phone.
FIGURE_WIDTH = 6.0
PANEL_HEIGHT = 1.5
MARGIN_HEIGHT = 1.6  # for the legend and the labels of the x axis

OMEGA_LABEL = "angular frequency ω"


def use_style() -> None:
    """Set Matplotlib's defaults to the book's."""
    plt.rc("font", size=11)
    plt.rc("figure", figsize=(FIGURE_WIDTH, 3.2))
    plt.rc("axes", titlesize=11, titlelocation="left", xmargin=0)
    plt.rc("axes.spines", top=False, right=False)
    plt.rc("legend", frameon=False, columnspacing=1.2, handlelength=1.8, handletextpad=0.5)


def panels(rows: int = 1, height: float | None = None, **options: Any) -> tuple[Figure, Any]:
    """Return a figure `height` inches tall and its stacked axes; `options` go to `plt.subplots`."""
    size = FIGURE_WIDTH, height or MARGIN_HEIGHT + PANEL_HEIGHT * rows
    return plt.subplots(rows, figsize=size, layout="constrained", **options)


def legend(ax: Axes, columns: int = 3) -> None:
    """Put the legend of `ax` above the whole figure, where it hides no data."""
    ax.figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=columns)


def override_style(style: Style, overrides: Style) -> Style:
    """Return `style` updated with `overrides`, which may use aliases such as `lw`."""
    return style | normalize_kwargs(overrides, Line2D)
