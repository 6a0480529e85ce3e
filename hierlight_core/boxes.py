"""Geometry of (N, 4) arrays of box corners: x1, y1, x2, y2."""

import numpy as np
from numpy.typing import NDArray

Boxes = NDArray[np.float32]


def from_xywh(rows: NDArray[np.floating]) -> Boxes:
    """Return corners from rows of left, top, width and height."""
    return np.concatenate([rows[:, :2], rows[:, :2] + rows[:, 2:]], axis=1).astype(np.float32)


def to_xywh(boxes: Boxes) -> Boxes:
    return np.concatenate([boxes[:, :2], sizes(boxes)], axis=1)


def sizes(boxes: Boxes) -> NDArray[np.float32]:
    return boxes[:, 2:] - boxes[:, :2]


def centres(boxes: Boxes) -> NDArray[np.float32]:
    return (boxes[:, :2] + boxes[:, 2:]) / np.float32(2)


def areas(boxes: Boxes) -> NDArray[np.float32]:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def clip(boxes: Boxes, width: float, height: float) -> Boxes:
    return np.minimum(np.maximum(boxes, 0), np.array([width, height, width, height], np.float32))


def transform(boxes: Boxes, matrix: NDArray[np.float64]) -> Boxes:
    """Return the upright boxes around `boxes` after a 2×3 affine map."""
    centre = centres(boxes) @ matrix[:, :2].T + matrix[:, 2]
    half = sizes(boxes) @ np.abs(matrix[:, :2]).T / 2
    return np.concatenate([centre - half, centre + half], axis=1).astype(np.float32)


def iou(first: Boxes, second: Boxes) -> NDArray[np.float32]:
    """Return (N, M) intersections over unions."""
    low = np.maximum(first[:, None, :2], second[None, :, :2])
    high = np.minimum(first[:, None, 2:], second[None, :, 2:])
    overlap = (high - low).clip(min=0).prod(axis=2)
    return overlap / (areas(first)[:, None] + areas(second)[None] - overlap).clip(min=1e-9)


def share_of_smaller(
    first_areas: NDArray[np.float32], second_areas: NDArray[np.float32], overlaps: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Return how much of each pair's smaller box lies in the other, given their areas and their IoU."""
    return overlaps * (first_areas + second_areas) / (overlaps + np.float32(1)) / np.minimum(first_areas, second_areas)


def share_inside(boxes: Boxes, regions: Boxes) -> NDArray[np.float64]:
    """Return the share of each box's area that lies in the union of `regions`."""
    # The regions' edges cut the plane into a grid whose cells are wholly inside or wholly outside the union.
    xs, ys = np.unique(regions[:, 0::2]).astype(float), np.unique(regions[:, 1::2]).astype(float)
    in_columns = (regions[:, 0, None] <= xs[:-1]) & (xs[1:] <= regions[:, 2, None])
    in_rows = (regions[:, 1, None] <= ys[:-1]) & (ys[1:] <= regions[:, 3, None])
    covered = in_rows.T @ in_columns
    widths = (np.minimum(boxes[:, 2, None], xs[1:]) - np.maximum(boxes[:, 0, None], xs[:-1])).clip(min=0)
    heights = (np.minimum(boxes[:, 3, None], ys[1:]) - np.maximum(boxes[:, 1, None], ys[:-1])).clip(min=0)
    return ((heights @ covered) * widths).sum(axis=1) / areas(boxes).clip(min=1e-9)


def outside(boxes: Boxes, ignored: Boxes) -> NDArray[np.bool_]:
    """Return which boxes count: those that lie less than half inside the ignored regions."""
    return share_inside(boxes, ignored) < 0.5
