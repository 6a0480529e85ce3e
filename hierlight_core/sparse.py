"""Index arithmetic of the sparse box head, which runs the box branch only at chosen cells.

The box branch is two 3×3 convolutions and a 1×1. At a chosen cell, the second convolution needs the first at
nine neighbours, and nearby cells share most of them. So the first runs once per distinct neighbour, and both
become matrix products over gathered rows.
"""

import functools
import math

import numpy as np
from numpy.typing import NDArray

CHUNK = 1024  # cells per call of the box branch, which bounds its memory
MAX_ROWS = 12 * CHUNK  # their nine neighbours each, padded


def windows(cells: NDArray[np.intp], height: int, width: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the rows that the two convolutions read, for `cells`: flat indices into a height × width map.

    The first array is (U, 9): rows of the flattened map, or -1 for the zero padding beyond it. The second is
    (K, 9): rows of the first convolution's output, counted from 1, where 0 stands for that padding.
    """
    pitch = width + 2
    around = (np.arange(-1, 2)[:, None] * pitch + np.arange(-1, 2)).ravel()
    neighbours = ((cells // width + 1) * pitch + cells % width + 1)[:, None] + around

    needed = np.zeros((height + 2, pitch), bool)
    needed.ravel()[neighbours] = True
    needed[:: height + 1] = needed[:, :: width + 1] = False
    distinct = np.flatnonzero(needed)
    number = np.zeros(needed.size, np.intp)
    number[distinct] = np.arange(1, len(distinct) + 1)
    return _bordered(height, width).take(distinct[:, None] + around), number[neighbours]


@functools.lru_cache(maxsize=32)
def _bordered(height: int, width: int) -> NDArray[np.intp]:
    return np.pad(np.arange(height * width).reshape(height, width), 1, constant_values=-1)


def cell_centres(cells: NDArray[np.intp], height: int, width: int) -> NDArray[np.float32]:
    """Return (K, 2) x and y of the cells' centres, in cells."""
    return np.stack([cells % width, cells // width % height], axis=1).astype(np.float32) + np.float32(0.5)


def padded(indices: NDArray[np.intp]) -> NDArray[np.intp]:
    """Pad with zeros to 32, 48, 64, 96, 128, 192, … rows: a back end prepares each new shape, then remembers it."""
    step = max(2 ** (len(indices).bit_length() - 2), 16)
    result = np.zeros((max(step * math.ceil(len(indices) / step), 32), 9), np.intp)
    result[: len(indices)] = indices
    return result
