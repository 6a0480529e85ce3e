"""Score tracks with py-motmetrics, which the `test` extra installs."""

import itertools
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from hierlight_core import boxes
from hierlight_core.detections import Detections
from hierlight_core.evaluation.matching import MATCH_IOU


def idf1(frames: Iterable[tuple[Detections, Detections]]) -> float:
    """Return IDF1 at IoU 0.5, whatever the classes, for each frame's truth and result. Both carry track ids."""
    import motmetrics

    accumulator = motmetrics.MOTAccumulator(auto_id=True)
    for truth, found in frames:
        overlaps = boxes.iou(truth.boxes, found.boxes)
        accumulator.update(truth.track_ids, found.track_ids, np.where(overlaps >= MATCH_IOU, 1 - overlaps, np.nan))
    return float(motmetrics.metrics.create().compute(accumulator, metrics=["idf1"])["idf1"].iloc[0])


def class_flips(frames: Iterable[tuple[Detections, Detections]]) -> int:
    """Return how often the class reported for a true object differs from the last one reported for it."""
    history = defaultdict(list)
    for truth, found in frames:
        overlaps = boxes.iou(truth.boxes, found.boxes) >= MATCH_IOU
        assert truth.track_ids is not None
        for row in np.flatnonzero(overlaps.any(axis=1)):
            history[truth.track_ids[row]].append(found.labels[overlaps[row].argmax()])  # the best that lies on it
    return sum(before != after for labels in history.values() for before, after in itertools.pairwise(labels))
