"""Matplotlib without its global state."""

import io

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from flawscope.report.page import data_uri

_DASHES = ("-", "--", ":", "-.")
_MARKERS = "os^Dv*PX"


def new_plot(x_label: str, y_label: str, *, wide: bool = False) -> Axes:
    """Empty axes in the reports' style."""
    axes = Figure(figsize=(9, 3) if wide else (5.4, 3.6), dpi=130, layout="constrained").subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.set_axisbelow(True)
    return axes


def line_style(number: int) -> str:
    """A format for `plot` that tells this line from the others in black and white."""
    return _MARKERS[number % len(_MARKERS)] + _DASHES[number % len(_DASHES)]


def embed_plot(axes: Axes) -> str:
    """The plot, with a legend if anything is labelled, as a data address."""
    if axes.get_legend_handles_labels()[0]:
        legend = axes.legend(fontsize=9, framealpha=1, edgecolor="none")
        for label in legend.get_texts():
            label.set_parse_math(False)
    buffer = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(buffer, format="png")
    return data_uri(buffer.getvalue(), "image/png")
