"""Match detections to labels at IoU 0.5, and count: precision, recall, F1 and confusion at a threshold."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hierlight_core import boxes
from hierlight_core.datasets import Dataset, Sample
from hierlight_core.detections import Detections
from hierlight_core.evaluation.precision import scored

MATCH_IOU = 0.5
THRESHOLDS = np.arange(5, 96) / 100
MISS_WEIGHT = 0.5  # against a false box: labelled images are full of objects, but most of a flight is empty ground
Values = NDArray[np.float64]


def match(detections: Detections, sample: Sample, same_class: bool) -> NDArray[np.intp]:
    """Return the label that each best-first detection claims, or -1. As in COCO, a label is claimed once."""
    overlaps = boxes.iou(detections.boxes, sample.boxes)
    if same_class:
        overlaps *= detections.labels[:, None] == sample.labels
    claimed = np.full(len(detections), -1)
    for row in np.flatnonzero((overlaps >= MATCH_IOU).any(axis=1)):
        best = overlaps[row].argmax()
        if overlaps[row, best] >= MATCH_IOU:
            claimed[row], overlaps[:, best] = best, 0
    return claimed


@dataclasses.dataclass(frozen=True)
class Tally:
    """Counts of shape (images, THRESHOLDS, classes). `labelled` has 1 for its middle axis."""

    right: Values
    found: Values
    labelled: Values

    @classmethod
    def of(cls, dataset: Dataset, results: Sequence[Detections]) -> "Tally":
        right, found = np.zeros((2, len(results), len(THRESHOLDS), len(dataset.class_names)))
        for image, (sample, detections) in enumerate(zip(dataset.samples, results, strict=True)):
            counted = scored(detections[detections.scores >= THRESHOLDS[0]], sample)
            above = (counted.scores[:, None] >= THRESHOLDS).astype(float)
            np.add.at(found[image].T, counted.labels, above)
            np.add.at(right[image].T, counted.labels, above * (match(counted, sample, same_class=True) >= 0)[:, None])
        return cls(right, found, dataset.class_counts()[:, None].astype(float))

    def macro(self, weights: Values | None = None) -> tuple[Values, Values, Values]:
        """Return precision, recall and F1 at each threshold: means over the classes that have labels.

        `weights` says how many times each image counts.
        """
        weights = np.ones(len(self.right)) if weights is None else weights
        right, found, labelled = (np.tensordot(weights, part, 1) for part in (self.right, self.found, self.labelled))
        shares = (labelled[0] > 0) / max((labelled[0] > 0).sum(), 1)
        return (
            (right / found.clip(min=1)) @ shares,
            (right / labelled.clip(min=1)) @ shares,
            (2 * right / (found + labelled).clip(min=1)) @ shares,
        )

    def best_threshold(self) -> float:
        """Return the threshold of the best macro-F1, after smoothing, as a rare class makes that curve jagged."""
        return _peak(self.macro()[2])

    def default_threshold(self) -> float:
        """Return the threshold of the best F-score over all objects together, with β² = `MISS_WEIGHT`."""
        right, found, labelled = (part.sum(axis=(0, 2)) for part in (self.right, self.found, self.labelled))
        return _peak(right / (found + MISS_WEIGHT * labelled).clip(min=1e-9))


def _peak(curve: Values) -> float:
    return float(THRESHOLDS[np.convolve(np.pad(curve, 4, mode="edge"), np.ones(9), "valid").argmax()])


def threshold_index(threshold: float) -> int:
    return int(np.abs(THRESHOLDS - threshold).argmin())


def confusion(dataset: Dataset, results: Sequence[Detections], threshold: float) -> NDArray[np.int64]:
    """Return (C + 1, C + 1) counts; rows are the true class. The last row is false boxes, the last column misses."""
    background = len(dataset.class_names)
    counts = np.zeros((background + 1, background + 1), np.int64)
    for sample, detections in zip(dataset.samples, results, strict=True):
        counted = scored(detections[detections.scores >= threshold], sample)
        claimed = match(counted, sample, same_class=False)
        np.add.at(counts, (np.append(sample.labels, background)[claimed], counted.labels), 1)
        np.add.at(counts[:, background], np.delete(sample.labels, claimed[claimed >= 0]), 1)
    return counts


def f1_gain_interval(
    ours: tuple[Tally, float], theirs: tuple[Tally, float], groups: Sequence[str], draws: int = 1000
) -> tuple[float, float]:
    """Return the paired 95% bootstrap interval of the gain in macro-F1, each side at its own threshold.

    Images of one of `groups` are drawn together.
    """
    names, group_of = np.unique(groups, return_inverse=True)
    picks = np.random.default_rng(0).multinomial(len(names), np.full(len(names), 1 / len(names)), draws)
    f1 = [
        [tally.macro(pick[group_of])[2][threshold_index(threshold)] for pick in picks]
        for tally, threshold in (ours, theirs)
    ]
    low, high = np.percentile(np.subtract(f1[0], f1[1]), [2.5, 97.5])
    return float(low), float(high)
