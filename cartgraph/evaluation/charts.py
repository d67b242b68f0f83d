"""The report's charts, drawn by Matplotlib and returned as SVG data URLs."""

import base64
import io
from collections.abc import Sequence
from typing import Any, cast

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cartgraph.evaluation.options import Group
from cartgraph.evaluation.results import BASELINE, TrialResult

WIDTH_INCHES = 3.6  # one chart fits a phone at its full size, and three fit a laptop
OURS, GREY, INK = "#2f6db5", "#a9b1bb", "#1d2530"
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "grid.color": "#e8ebef",
}


@mpl.rc_context(STYLE)
def bars(results: Sequence[TrialResult], metric: str, group: Group) -> str:
    """Draw a bar chart of one metric, with a bar and its confidence interval for each result."""
    axes = _new_chart(height=0.8 + 0.32 * len(results))
    labels = [result.label for result in results]
    estimates = [result.estimate(metric, group) for result in results]
    colours = [GREY if label == BASELINE else OURS for label in labels]
    axes.barh(labels, [estimate.value for estimate in estimates], 0.62, color=colours)
    for row, estimate in enumerate(estimates):
        if estimate.low is not None and estimate.high is not None:
            axes.hlines(row, estimate.low, estimate.high, INK, linewidth=1.2)
    axes.set(title=metric, xlim=(0, None))
    axes.grid(axis="x")
    axes.invert_yaxis()
    return _data_url(axes)


@mpl.rc_context(STYLE)
def by_length(results: Sequence[TrialResult], metric: str, lengths: Sequence[int], group: Group) -> str:
    """Plot a metric such as "recall" against the list length, as in figure 4 of the NACF paper."""
    axes, lengths = _new_chart(height=2.8 + 0.2 * len(results)), sorted(set(lengths))
    for result in results:
        values = [result.estimate(f"{metric}@{k}", group).value for k in lengths]
        axes.plot(list(map(str, lengths)), values, marker="o", markersize=4, label=result.label)
    axes.set(title=f"{metric}@k", xlabel="k", ylim=(0, None))
    axes.grid(axis="y")
    axes.figure.legend(loc="outside lower left", frameon=False)
    return _data_url(axes)


@mpl.rc_context(STYLE)
def by_variant(results: Sequence[TrialResult], metric: str, group: Group) -> str:
    """Plot one metric of a study: each model's estimate and confidence interval for each variant."""
    models = dict.fromkeys(result.model for result in results)
    axes = _new_chart(height=3.2 + 0.2 * len(models))
    for model in models:
        own = [result for result in results if result.model == model]
        variants = [result.variant.partition("=")[2].replace("+", "\n+") for result in own]
        estimates = [result.estimate(metric, group) for result in own]
        [dots] = axes.plot(variants, [estimate.value for estimate in estimates], "o", label=model)
        axes.vlines(variants, [e.low or 0 for e in estimates], [e.high or 0 for e in estimates], dots.get_color())
    axes.set(title=metric, xlabel=results[0].variant.partition("=")[0])
    axes.grid(axis="y")
    axes.figure.legend(loc="outside lower left", frameon=False)
    return _data_url(axes)


def _new_chart(height: float) -> Axes:
    """Return the axes of a new figure of the standard width and of `height` inches."""
    return Figure((WIDTH_INCHES, height), layout="constrained").subplots()


def _data_url(axes: Axes) -> str:
    """Render the axes' figure as SVG, and return it as a base64 data URL."""
    svg, no_metadata = io.BytesIO(), dict.fromkeys(("Creator", "Date", "Format", "Type"))
    cast(Figure, axes.figure).savefig(svg, format="svg", metadata=no_metadata)
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
