"""Draw the merges behind a synthesised tree."""

from pathlib import Path

from matplotlib.figure import Figure
from scipy.cluster import hierarchy

from hierlight_core.files import atomic
from hierlight_core.hierarchy.synthesis import Synthesis


def draw_dendrogram(synthesis: Synthesis, path: Path) -> None:
    """Each merge shows its inconsistency; those above τ are red."""
    figure = Figure(figsize=(8, min(1.5 + 0.28 * len(synthesis.clustered), 300)), layout="constrained")
    axes = figure.subplots()
    heights = list(range(5, 10 * len(synthesis.clustered), 10))
    order = [0] * len(synthesis.clustered)
    if len(synthesis.linkage):
        order = hierarchy.leaves_list(synthesis.linkage).tolist()
    places = {leaf: (0.0, float(height)) for leaf, height in zip(order, heights, strict=True)}
    for (left, right, distance, _), value in zip(synthesis.linkage, synthesis.inconsistency, strict=True):
        (x1, y1), (x2, y2) = places[int(left)], places[int(right)]
        colour = "tab:red" if value > synthesis.tau else "tab:blue"
        axes.plot([x1, distance, distance, x2], [y1, y1, y2, y2], color=colour)
        axes.annotate(
            f"{value:.2f}", (distance, (y1 + y2) / 2), xytext=(3, 2), textcoords="offset points", color=colour, size=8
        )
        places[len(places)] = (distance, (y1 + y2) / 2)
    axes.set_yticks(heights, [synthesis.clustered[leaf] for leaf in order], parse_math=False)
    axes.set(xlabel="hybrid distance", xlim=(0, 1.07), title=f"Merges and their inconsistency; τ = {synthesis.tau:.2f}")
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=110)
