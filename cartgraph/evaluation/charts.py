"""The report's charts, drawn by Matplotlib and returned as SVG data URLs."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure as Picture

from cartgraph.evaluation.options import Group
from cartgraph.evaluation.results import BASELINE, TrialResult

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
def bars(results: Sequence[TrialResult], metrics: Sequence[str], group: Group) -> str:
    """Draw a bar chart for each metric, with a bar and its confidence interval for each result."""
    picture = Picture((10, 0.8 + 0.32 * len(results)), layout="constrained")
    labels = [result.label for result in results]
    panels = picture.subplots(1, len(metrics), sharey=True, squeeze=False)[0]
    for axes, metric in zip(panels, metrics, strict=True):
        figures = [result.estimate(metric, group) for result in results]
        colours = [GREY if label == BASELINE else OURS for label in labels]
        axes.barh(labels, [figure.value for figure in figures], 0.62, color=colours)
        for place, figure in enumerate(figures):
            if figure.low is not None and figure.high is not None:
                axes.hlines(place, figure.low, figure.high, INK, linewidth=1.2)
        axes.set_title(metric)
        axes.set_xlim(left=0)
        axes.grid(axis="x")
    panels[0].invert_yaxis()
    return _data_url(picture)


@mpl.rc_context(STYLE)
def by_length(results: Sequence[TrialResult], lengths: Sequence[int], group: Group) -> str:
    """Plot recall, precision and NDCG against the list length, as in figure 4 of the NACF paper."""
    picture, lengths = Picture((10, 3), layout="constrained"), sorted(set(lengths))
    for axes, metric in zip(picture.subplots(1, 3), ("recall", "precision", "ndcg"), strict=True):
        for result in results:
            values = [result.estimate(f"{metric}@{k}", group).value for k in lengths]
            axes.plot(list(map(str, lengths)), values, marker="o", markersize=4, label=result.label)
        axes.set(title=f"{metric}@k", xlabel="k", ylim=(0, None))
        axes.grid(axis="y")
    picture.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return _data_url(picture)


@mpl.rc_context(STYLE)
def by_variant(results: Sequence[TrialResult], metrics: Sequence[str], group: Group) -> str:
    """Plot a study: each model's estimate and confidence interval for each variant."""
    picture = Picture((10, 3.4), layout="constrained")
    for axes, metric in zip(picture.subplots(1, len(metrics), squeeze=False)[0], metrics, strict=True):
        for model in dict.fromkeys(result.model for result in results):
            own = [result for result in results if result.model == model]
            places = [result.variant.partition("=")[2].replace("+", "\n+") for result in own]
            figures = [result.estimate(metric, group) for result in own]
            [dots] = axes.plot(places, [figure.value for figure in figures], "o", label=model)
            axes.vlines(places, [f.low or 0 for f in figures], [f.high or 0 for f in figures], dots.get_color())
        axes.set(title=metric, xlabel=results[0].variant.partition("=")[0])
        axes.grid(axis="y")
    picture.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return _data_url(picture)


def _data_url(picture: Picture) -> str:
    picture.savefig(drawn := io.BytesIO(), format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(drawn.getvalue()).decode()
