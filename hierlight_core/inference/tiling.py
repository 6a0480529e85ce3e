"""Detect in overlapping tiles, for frames so large that one pass would shrink their objects to nothing."""

import dataclasses
import itertools
import math

import numpy as np

from hierlight_core import boxes
from hierlight_core.detections import Detections
from hierlight_core.frames.images import Image
from hierlight_core.inference.detector import BaseDetector
from hierlight_core.inference.suppression import survivors
from hierlight_core.model import Model
from hierlight_core.options import MAX_OBJECTS, TileOptions

OVERLAP = 0.1  # the least by which tiles overlap, as a share of their long side
EDGE = 3  # pixels from a tile's edge within which a box counts as cut
SAME_OBJECT = 0.5  # IoU above which boxes from two passes are one object, whatever their classes


class Tiling:
    def __init__(self, options: TileOptions, model: Model):
        self.side = (
            round((options.size or model.manifest.detector.size) / options.tile_scale) if options.tiles else None
        )

    def windows(self, height: int, width: int) -> list[tuple[int, int, int, int]]:
        """Return the tiles' corners; none where one pass does. Tiles share the frame's aspect, and so its shape."""
        if self.side is None or max(height, width) <= self.side * (1 + OVERLAP):
            return []
        short = max(round(self.side * min(height, width) / max(height, width)), self.side // 2)
        across, down = (self.side, min(short, height)) if width >= height else (min(short, width), self.side)
        xs, ys = (self._starts(whole, part) for whole, part in ((width, across), (height, down)))
        return [(x, y, x + across, y + down) for y, x in itertools.product(ys, xs)]

    def _starts(self, whole: int, part: int) -> list[int]:
        assert self.side
        count = 1 if whole == part else 1 + math.ceil((whole - part) / (part - OVERLAP * self.side))
        return np.linspace(0, whole - part, count).round().astype(int).tolist()

    def passes(self, image: Image | None) -> int:
        """Return what a frame's budgets are multiplied by."""
        return 1 if image is None else max(len(self.windows(*image.shape[:2])), 1)

    def detect(self, detector: BaseDetector, image: Image, threshold: float) -> Detections:
        """An object smaller than the overlap is whole in some tile. For larger ones the whole frame is run too."""
        height, width = image.shape[:2]
        whole, windows = detector(image, threshold), self.windows(height, width)
        if not windows:
            return whole
        assert self.side
        overlap, parts = OVERLAP * self.side, []
        for x1, y1, x2, y2 in windows:
            found = detector(image[y1:y2, x1:x2], threshold)
            window, inner = np.array([x1, y1, x2, y2], np.float32), np.array([x1 > 0, y1 > 0, x2 < width, y2 < height])
            corners = found.boxes + window[[0, 1, 0, 1]]
            gaps, depths = np.abs(corners - window), np.abs(np.tile(boxes.centres(corners), 2) - window)
            cut = (inner & ((gaps < EDGE) | (depths < 0.4 * overlap))).any(axis=1)  # a neighbour sees these better
            parts.append(dataclasses.replace(found, boxes=corners)[~cut])
        # The whole frame's box of an object that fits in a tile would only be a blurred second opinion.
        large = whole[boxes.sizes(whole.boxes).max(axis=1) > 0.8 * overlap]
        fits = (large.boxes[:, None, :2] >= np.array(windows)[:, :2] + EDGE) & (
            large.boxes[:, None, 2:] <= np.array(windows)[:, 2:] - EDGE
        )
        parts.append(large[~fits.all(axis=2).any(axis=1) | (boxes.sizes(large.boxes).max(axis=1) > 2 * overlap)])

        merged = Detections(
            np.concatenate([p.boxes for p in parts]),
            np.concatenate([p.probabilities for p in parts]),
            whole.class_names,
        )
        order = np.argsort(-merged.scores, kind="stable")
        origin = np.repeat(np.arange(len(parts)), [len(part) for part in parts])[order]
        return merged[order[survivors(merged.boxes[order], origin, 1, SAME_OBJECT)][:MAX_OBJECTS]]
