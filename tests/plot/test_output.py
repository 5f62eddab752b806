import re

import ipywidgets
import matplotlib.pyplot as plt
import numpy as np
import pytest

from nlk import plot
from nlk.plot import sliders

MARKUP = '<b>"a" & b</b>'


def draw_line(value):
    figure, ax = plot.panels(height=1)
    ax.plot([0, 1 / value])
    return figure


@pytest.fixture
def widget_children(monkeypatch):
    """The slider and the HTML widget that a live notebook receives."""
    children = []
    box = ipywidgets.VBox
    monkeypatch.setattr(sliders, "_is_interactive_frontend", lambda: True)
    monkeypatch.setattr(ipywidgets, "VBox", lambda parts: children.extend(parts) or box(parts))
    return children


def test_an_unattended_run_draws_every_frame_and_shows_one(displayed_bundles):
    plot.slider(draw_line, [1, 2.5, 4], "n", "caption", "alt", start=np.int64(-2))
    images = re.findall("<img[^>]*>", displayed_bundles[0]["text/html"])
    assert [" hidden " in image for image in images] == [True, False, True]
    assert len({re.search('src="(.*)"', image)[1] for image in images}) == 3
    assert 'aria-valuetext="2.5"' in displayed_bundles[0]["text/html"]
    assert not plt.get_fignums()


def test_an_error_in_any_frame_fails_an_unattended_run(displayed_bundles):
    with pytest.raises(ZeroDivisionError):
        plot.slider(draw_line, [1, 2, 0], "n", "caption", "alt")


def test_a_live_slider_draws_frames_once_and_on_demand(displayed_bundles, widget_children):
    drawn_values = []
    plot.slider(lambda n: drawn_values.append(n) or draw_line(n), [1, 2, 3], "n", "caption", "alt")
    control, figure_widget = widget_children
    assert figure_widget.value == displayed_bundles[0]["text/html"]
    for index in 2, 0, 2:
        control.index = index
    assert drawn_values == [1, 3]
    assert "(n: 3)" in figure_widget.value


def test_a_live_error_replaces_the_figure_widget(displayed_bundles, widget_children):
    plot.slider(draw_line, [1, 0], "n", "caption", "alt")
    control, figure_widget = widget_children
    with pytest.raises(ZeroDivisionError):
        control.index = 1
    assert "ZeroDivisionError" in figure_widget.value


def test_text_is_escaped(displayed_bundles):
    plot.slider(lambda _: draw_line(1), [MARKUP], MARKUP, MARKUP, MARKUP)
    plot.show(draw_line(1), MARKUP, MARKUP)
    for bundle in displayed_bundles:
        assert "&lt;b&gt;&quot;a&quot; &amp; b" in bundle["text/html"]
        assert "<b>" not in bundle["text/html"]


def test_invalid_slider_arguments_raise(displayed_bundles):
    with pytest.raises(ValueError, match="return the figure"):
        plot.slider(lambda _: None, [1], "n", "caption", "alt")
    with pytest.raises(ValueError, match="index into the 0 values"):
        plot.slider(draw_line, [], "n", "caption", "alt")


def test_a_table_rounds_floats_and_keeps_its_columns(displayed_bundles):
    plot.table(["|T|", "n"], [[0.123456, 1000]])
    assert (
        displayed_bundles[0]["text/markdown"] == "| \\|T\\| | n |\n| --- | --- |\n| 0.123 | 1000 |"
    )


def test_computed_exponents_are_set_as_powers_of_ten(displayed_bundles):
    plot.say(f"{2.5e-5:.1e}, {-3e12:.0e}. Give 1e-3, `tolerance=1e-05` or $1e-05$.")
    expected = "2.5×10⁻⁵, −3×10¹². Give 1e-3, `tolerance=1e-05` or $1e-05$."
    assert displayed_bundles[0]["text/markdown"] == expected


def test_number_starts_the_caption(displayed_bundles):
    plot.show(draw_line(1), "A line.", "alt", number="4.2")
    plot.slider(draw_line, [1], "n", "A line.", "alt", number="4.2")
    for bundle in displayed_bundles:
        assert "Figure 4.2.</strong> A line." in bundle["text/html"]
