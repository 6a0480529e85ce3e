"""Where the detector's cells lie. They are numbered row by row, one level after the other."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hierlight_core.boxes import Boxes
from hierlight_core.sparse import cell_centres

Cells = NDArray[np.intp]


class Grid:
    def __init__(self, height: int, width: int, strides: Sequence[int]):
        self.shapes = np.array([height, width]) // np.array(strides)[:, None]
        counts = self.shapes.prod(axis=1)
        self.starts = counts.cumsum() - counts
        steps = np.repeat(np.array(strides, np.float32), counts)[:, None]
        centres = [cell_centres(np.arange(rows * columns), rows, columns) for rows, columns in self.shapes]
        self._centres = np.tile(np.concatenate(centres) * steps, 2)
        self._steps = steps * np.array([-1, -1, 1, 1], np.float32)

    def by_level(self, cells: Cells) -> list[Cells]:
        """Return each level's share of the ascending `cells`, numbered within that level."""
        parts = np.split(cells, np.searchsorted(cells, self.starts[1:]))
        return [part - start for part, start in zip(parts, self.starts, strict=True)]

    def corners(self, cells: Cells, reach: NDArray[np.float32]) -> Boxes:
        """Return boxes in pixels, given the (K, 4) distances in cells from each cell's centre to its box's sides."""
        return self._centres.take(cells, axis=0) + reach * self._steps.take(cells, axis=0)


grid_of = functools.lru_cache(16)(Grid)  # frames come in a few fixed shapes
