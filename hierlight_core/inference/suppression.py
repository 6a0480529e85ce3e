"""Greedy non-maximum suppression with no loop over boxes, and no N × N matrix."""

import numpy as np
from numpy.typing import NDArray

from hierlight_core.boxes import Boxes

Rows = NDArray[np.intp]


def overlapping_pairs(boxes: Boxes, least: float) -> tuple[Rows, Rows, NDArray[np.float32]]:
    """Return the rows i < j of every pair whose IoU exceeds `least`, and that IoU."""
    order = boxes[:, 0].argsort()
    x1, y1, x2, y2 = boxes.T.take(order, axis=1)
    # Such a partner starts within the first (1 - least) of a box's width, which in this order is a short run.
    starts = np.arange(1, len(boxes) + 1)
    counts = np.maximum(x1.searchsorted(x1 + (1 - least) * (x2 - x1), "right") - starts, 0)
    left = (starts - 1).repeat(counts)
    right = np.arange(len(left)) + (starts + counts - counts.cumsum()).repeat(counts)

    heights = np.minimum(y2.repeat(counts), y2.take(right)) - np.maximum(y1.repeat(counts), y1.take(right))
    touching = (heights > 0).nonzero()[0]
    left, right = left[touching], right[touching]
    shared = heights[touching] * (np.minimum(x2[left], x2[right]) - x1[right])
    areas = (x2 - x1) * (y2 - y1)
    overlaps = shared / np.maximum(areas[left] + areas[right] - shared, 1e-9)
    close = overlaps > least
    left, right = order[left[close]], order[right[close]]
    return np.minimum(left, right), np.maximum(left, right), overlaps[close]


def survivors(
    boxes: Boxes, labels: NDArray[np.integer], within_class: float, across_classes: float
) -> NDArray[np.bool_]:
    """Return which of the best-first `boxes` no better survivor overlaps by more than the IoU for their labels."""
    better, worse, overlaps = overlapping_pairs(boxes, min(within_class, across_classes))
    rivals = overlaps > np.where(labels[better] == labels[worse], within_class, across_classes)
    return unbeaten(len(boxes), better[rivals], worse[rivals])


def unbeaten(count: int, better: Rows, worse: Rows) -> NDArray[np.bool_]:
    """Return which rows are left when each `better` that is itself left removes its `worse`."""
    alive = np.ones(count, bool)
    while True:  # each pass settles one more link of the longest chain of rivals
        settled = np.ones(count, bool)
        settled[worse[alive[better]]] = False
        if (settled == alive).all():
            return alive
        alive = settled
