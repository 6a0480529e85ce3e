"""Fit a frame into one of a few fixed shapes, so that a back end compiles each once."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from hierlight_core.frames.images import GREY, Image

ASPECTS = (9 / 16, 3 / 4, 4 / 5, 1)
MAX_STEP = 3.8  # the most that one bilinear step shrinks, as in training; more would skip whole small objects
MULTIPLE = 32  # the coarsest stride


def input_shape(height: int, width: int, size: int) -> tuple[int, int]:
    """Return the smallest (height, width) of the fixed set that holds the frame at a long side of `size`."""
    sides = [MULTIPLE * math.ceil(size * aspect / MULTIPLE) for aspect in ASPECTS]
    short = next(side for side in sides if side >= round(size * min(height, width) / max(height, width)))
    return (short, sides[-1]) if width >= height else (sides[-1], short)


def letterbox(image: Image, size: int, shape: tuple[int, ...]) -> tuple[Image, NDArray[np.float32]]:
    """Return an input of `shape`, with the frame at its top left, and the factors that take corners back."""
    height, width = image.shape[:2]
    scale = min(size / max(height, width), (shape[0] + 0.49) / height, (shape[1] + 0.49) / width)
    rows, columns = max(round(height * scale), 1), max(round(width * scale), 1)
    canvas = np.empty((*shape, 3), np.uint8)
    canvas[rows:] = canvas[:rows, columns:] = GREY
    while max(image.shape[:2]) > MAX_STEP * max(rows, columns):
        image = cv2.resize(image, ((image.shape[1] + 1) // 2, (image.shape[0] + 1) // 2))
    cv2.resize(image, (columns, rows), dst=canvas[:rows, :columns])
    return canvas, np.array([width / columns, height / rows] * 2, np.float32)
