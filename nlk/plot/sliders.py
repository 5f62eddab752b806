"""One slider in two forms: a widget where Python runs, and pre-rendered frames elsewhere."""

import functools
from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import ipywidgets
from IPython import get_ipython
from IPython.display import display
from matplotlib.figure import Figure

from nlk.plot.output import format_figure, format_value, render_image

FRAME_DPI = 120  # below that of a single figure, since a page holds dozens of frames
READOUT_DIGITS = 4

# The input's value is a frame index; aria-valuetext gives screen readers the value it stands for.
SHOW_FRAME_SCRIPT = (
    "const figure = this.closest('figure');"
    "for (const tag of ['img', 'output']) figure.querySelectorAll(tag).forEach("
    "(element, index) => element.hidden = index != this.value);"
    "this.setAttribute('aria-valuetext', figure.querySelector('output:not([hidden])').textContent)"
)


def slider(
    draw: Callable[[Any], Figure],
    values: Iterable[Any],
    label: str,
    caption: str,
    alt: str,
    start: int = 0,
    *,
    number: str | None = None,
) -> None:
    """Display the figure `draw(value)` with a slider over `values`.

    In a live notebook each frame is drawn when the slider reaches it. In an unattended run, such
    as the book's build, all are drawn at once, and the result works without Python.

    Args:
        draw: Makes a new figure for one value, and returns it.
        values: Numbers or words, one for each position of the slider.
        label: The name of the value.
        caption: Plain text under the figure.
        alt: Plain text for readers who cannot see the figure.
        start: The index of the value that is shown first.
        number: With "4.2", the caption starts with "Figure 4.2."
    """
    values = list(values)
    if not -len(values) <= start < len(values):
        raise ValueError(f"start must be an index into the {len(values)} values, got {start}")
    start = int(start) % len(values)
    readouts = [format_value(value, READOUT_DIGITS) for value in values]

    def render_frame(index: int, is_hidden: bool = False) -> str:
        frame_alt = f"{alt} ({label}: {readouts[index]})"
        return render_image(draw(values[index]), frame_alt, FRAME_DPI, is_hidden)

    @functools.cache
    def render_figure(index: int) -> str:
        return format_figure(render_frame(index), caption, number)

    if _is_interactive_frontend():
        display(_build_widget_bundle(render_figure, readouts, label, start), raw=True)
    else:
        frames = "".join(render_frame(index, index != start) for index in range(len(values)))
        control = _format_range_input(readouts, label, start)
        display({"text/html": format_figure(frames + control, caption, number)}, raw=True)


def _is_interactive_frontend() -> bool:
    """Notebook front ends execute cells with `allow_stdin`; unattended runners do not."""
    kernel = getattr(get_ipython(), "kernel", None)
    return bool(kernel and kernel.get_parent().get("content", {}).get("allow_stdin"))


def _format_range_input(readouts: list[str], label: str, start: int) -> str:
    """Return the HTML control that shows one of a figure's pre-rendered frames."""
    outputs = "".join(
        f'<output aria-hidden="true"{" hidden" * (index != start)}>{escape(readout)}</output>'
        for index, readout in enumerate(readouts)
    )
    return (
        f'<label class="nlk-slider">{escape(label)} <input type="range" autocomplete="off" '
        f'min="0" max="{len(readouts) - 1}" value="{start}" aria-label="{escape(label)}" '
        f'aria-valuetext="{escape(readouts[start])}" oninput="{SHOW_FRAME_SCRIPT}"> '
        f"{outputs}</label>"
    )


def _build_widget_bundle(
    render_figure: Callable[[int], str], readouts: list[str], label: str, start: int
) -> dict[str, Any]:
    """Return the MIME bundle of a slider widget, with its initial frame as the static fallback."""
    initial_html = render_figure(start)  # outside the callback, so that an error reaches the cell
    figure_widget = ipywidgets.HTML(initial_html)
    control = ipywidgets.SelectionSlider(
        options=[(readout, index) for index, readout in enumerate(readouts)],
        index=start,
        description=label,
        style={"description_width": "initial"},
        layout={"width": "min(100%, 40em)"},
    )

    def update_figure(change: dict[str, Any]) -> None:
        try:
            figure_widget.value = render_figure(change["new"])
        except Exception as error:
            # An exception in a widget callback reaches only the log console.
            figure_widget.value = f"<pre>{escape(repr(error))}</pre>"
            raise

    control.observe(update_figure, "index")
    bundle = ipywidgets.VBox([control, figure_widget])._repr_mimebundle_()
    return bundle | {"text/html": initial_html}
