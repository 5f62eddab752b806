"""Figures, text and tables that render alike in a notebook and in the built book."""

import base64
import inspect
import io
import re
from collections.abc import Iterable, Sequence
from html import escape

import matplotlib.pyplot as plt
import numpy as np
from IPython.display import display
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

CSS_PIXELS_PER_INCH = 110  # a figure of the standard width then fills the book's text column
FIGURE_DPI = 180  # above CSS_PIXELS_PER_INCH, for high-density screens
WEBP_QUALITY = 80  # thin lines show no artefacts, at a fraction of the size of PNG
WEBP_EFFORT = 2  # of 6; a higher effort slows sliders and saves few bytes

VERBATIM_PATTERN = re.compile(r"(`[^`]*`|\$+[^$]*\$+)")
MINUS_PATTERN = re.compile(r"(?<![^\s(])-(?=\d)")
# Python pads an exponent to two digits, which distinguishes a formatted number from a typed one.
EXPONENT_PATTERN = re.compile(r"(?<=\d)e([-+]\d{2,3})\b")
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def show(figure: Figure, caption: str, alt: str, *, number: str | None = None) -> None:
    """Display a figure with its caption, and close it.

    Args:
        figure: A Matplotlib figure.
        caption: Plain text under the figure.
        alt: Plain text for readers who cannot see the figure.
        number: With "4.2", the caption starts with "Figure 4.2."
    """
    html = format_figure(render_image(figure, alt, FIGURE_DPI), caption, number)
    display({"text/html": html}, raw=True)


def say(text: str) -> None:
    """Display Markdown, such as an f-string that holds computed numbers.

    Outside code and formulas, -2.5e-05 is set as −2.5×10⁻⁵.
    """
    parts = VERBATIM_PATTERN.split(inspect.cleandoc(text))
    parts[::2] = map(_typeset_numbers, parts[::2])
    display({"text/markdown": "".join(parts)}, raw=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], digits: int = 3) -> None:
    """Display a table of Markdown cells; floats are rounded to `digits` significant figures."""

    def format_row(cells: Iterable[object]) -> str:
        texts = (format_value(cell, digits).replace("|", r"\|") for cell in cells)
        return f"| {' | '.join(texts)} |"

    say("\n".join(map(format_row, [header, ["---"] * len(header), *rows])))


def format_value(value: object, digits: int) -> str:
    """Return a float to `digits` significant figures, and any other value as `str` gives it."""
    return f"{value:.{digits}g}" if isinstance(value, float | np.floating) else str(value)


def render_image(figure: Figure, alt: str, dpi: int, is_hidden: bool = False) -> str:
    """Close `figure`, and return it as a self-contained HTML `img` element."""
    if not isinstance(figure, Figure):
        raise ValueError(
            f"figure must be a Matplotlib Figure, got {figure!r:.60}; "
            "a slider's draw function must return the figure"
        )
    plt.close(figure)
    figure.set_dpi(dpi)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    webp = io.BytesIO()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    image.save(webp, "webp", quality=WEBP_QUALITY, method=WEBP_EFFORT)
    width, height = (round(CSS_PIXELS_PER_INCH * inches) for inches in figure.get_size_inches())
    return (
        f'<img alt="{escape(alt)}" width="{width}" height="{height}"{" hidden" * is_hidden} '
        'style="max-width:100%;height:auto" '
        f'src="data:image/webp;base64,{base64.b64encode(webp.getvalue()).decode()}">'
    )


def format_figure(content: str, caption: str, number: str | None) -> str:
    """Return an HTML `figure` element of the HTML `content` and the plain text `caption`."""
    caption = escape(" ".join(caption.split()))
    if number is not None:
        caption = f'<strong class="nlk-number">Figure {escape(str(number))}.</strong> {caption}'
    return f'<figure class="nlk-figure">{content}<figcaption>{caption}</figcaption></figure>'


def _typeset_numbers(text: str) -> str:
    """Replace exponent notation by powers of ten, and leading hyphens by minus signs."""
    text = EXPONENT_PATTERN.sub(
        lambda match: f"×10{str(int(match[1])).translate(SUPERSCRIPTS)}", text
    )
    return MINUS_PATTERN.sub("−", text)
