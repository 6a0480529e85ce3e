"""Where the detector's cells lie. They are numbered row by row, one level after the other."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hierlight_core.boxes import Boxes

Cells = NDArray[np.intp]


class Grid:
    def __init__(self, height: int, width: int, strides: Sequence[int]):
        self.strides = np.array(strides)
        self.shapes = np.array([height, width]) // self.strides[:, None]
        self.starts = np.concatenate([[0], self.shapes.prod(axis=1).cumsum()[:-1]])

    def by_level(self, cells: Cells) -> list[Cells]:
        """Return each level's share of the ascending `cells`, numbered within that level."""
        parts = np.split(cells, np.searchsorted(cells, self.starts[1:]))
        return [part - start for part, start in zip(parts, self.starts, strict=True)]

    def corners(self, cells: Cells, reach: NDArray[np.float32]) -> Boxes:
        """Return boxes in pixels, given the (K, 4) distances in cells from each cell's centre to its box's sides."""
        levels = np.searchsorted(self.starts, cells, "right") - 1
        y, x = np.divmod(cells - self.starts[levels], self.shapes[levels, 1])
        corners = np.stack([x, y, x, y], axis=1) + 0.5 + reach * [-1, -1, 1, 1]
        return (corners * self.strides[levels, None]).astype(np.float32)
