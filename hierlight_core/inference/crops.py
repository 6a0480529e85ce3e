"""Cut the cascade's crops from the full-resolution frame."""

import cv2
import numpy as np
from numpy.typing import NDArray

from hierlight_core import boxes
from hierlight_core.boxes import Boxes
from hierlight_core.frames.images import GREY, Image
from hierlight_core.model import CropShape

MAX_ROWS = 32_000  # of one call to cv2.remap


def cut_crops(
    image: Image, corners: Boxes, shape: CropShape, turns: NDArray[np.float32] | None = None
) -> NDArray[np.uint8]:
    """Return (N, side, side, 3) crops. `turns` are small angles, in radians, by which to turn each."""
    side, sizes = shape.side, boxes.sizes(corners)
    steps = ((np.arange(side, dtype=np.float32) + 0.5) / side - 0.5) * np.float32(shape.context)
    spans = np.abs(sizes) ** shape.stretch * np.abs(sizes).max(axis=1, keepdims=True) ** (1 - shape.stretch)
    offsets = np.copysign(spans, sizes)[:, :, None] * steps
    points = boxes.centres(corners)[:, :, None] + offsets - np.float32(0.5)
    crops = np.empty((len(corners), side, side, 3), np.uint8)
    for start in range(0, len(corners), MAX_ROWS // side):
        part = slice(start, start + MAX_ROWS // side)
        xs = np.repeat(points[part, 0], side, axis=0)
        ys = np.repeat(points[part, 1].reshape(-1, 1), side, axis=1)
        if turns is not None:
            xs -= (turns[part, None] * offsets[part, 1]).reshape(-1, 1)
            ys += np.repeat(turns[part, None] * offsets[part, 0], side, axis=0)
        cv2.remap(image, xs, ys, cv2.INTER_LINEAR, crops[part].reshape(-1, side, 3), borderValue=(GREY,) * 3)
    return crops


def aspects(corners: Boxes) -> NDArray[np.float32]:
    """Return (N, 1) logarithms of width over height, which a crop does not show."""
    return np.diff(-np.log(boxes.sizes(corners).clip(min=1)), axis=1)
