"""The plots that reports share."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

MAX_LEGEND = 20


def confusion_figure(confusion: Sequence[Sequence[int]], classes: Sequence[str], title: str) -> Figure:
    counts = np.array(confusion)
    side = min(4 + 0.4 * len(counts), 30)
    figure = Figure(figsize=(side + 1, side), layout="constrained")
    axes = figure.subplots()
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", size=8, color=colour)
    axes.set_xticks(range(len(counts)), [*classes, "missed"], rotation=45, ha="right", parse_math=False)
    axes.set_yticks(range(len(counts)), [*classes, "background"], parse_math=False)
    axes.set(xlabel="reported", ylabel="true", title=title)
    return figure


def curves_figure(curves: Mapping[str, Sequence[float]]) -> Figure:
    figure = Figure(figsize=(7, 5.5), layout="constrained")
    axes = figure.subplots()
    lines = [axes.plot(np.linspace(0, 1, len(curve)), curve)[0] for curve in curves.values()]
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02), title="At IoU 0.5")
    if len(curves) <= MAX_LEGEND:
        for text in axes.legend(lines, list(curves)).get_texts():
            text.set_parse_math(False)
    return figure
