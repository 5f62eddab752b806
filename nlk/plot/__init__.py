"""Figures, sliders and computed text for notebooks; needs the `plot` extra."""

from nlk.plot.band_diagram import draw_band_diagram
from nlk.plot.curves import attenuation, bonds, dispersion, group_velocity, layers, snapshot, trace
from nlk.plot.output import say, show, table
from nlk.plot.sliders import slider
from nlk.plot.style import BASELINE, DNS, GUIDE, LEARNED, OTHER, legend, panels, use_style
lazy from nlk.plot.bulk import draw_field, draw_isofrequency_contours, draw_stencil, draw_unit_cell

__all__ = [
    "BASELINE",
    "DNS",
    "GUIDE",
    "LEARNED",
    "OTHER",
    "attenuation",
    "bonds",
    "dispersion",
    "draw_band_diagram",
    "draw_field",
    "draw_isofrequency_contours",
    "draw_stencil",
    "draw_unit_cell",
    "group_velocity",
    "layers",
    "legend",
    "panels",
    "say",
    "show",
    "slider",
    "snapshot",
    "table",
    "trace",
    "use_style",
]
