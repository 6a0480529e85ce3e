"""The last step: from every hypothesis about every proposal to what is reported."""

import numpy as np

from hierlight_core import boxes
from hierlight_core.detections import Detections
from hierlight_core.errors import HierLightError
from hierlight_core.inference.suppression import Rows, overlapping_pairs, survivors, unbeaten
from hierlight_core.options import MAX_OBJECTS, OutputOptions

SAME_OBJECT = 0.8  # IoU above which boxes of different classes are one object
ALIKE = 0.15  # two boxes are alike if one gives the other's class this share of its own score
NESTED, NESTED_IOU = 0.8, 0.6  # the share of a box within another, and of `iou`, from which it is a part of it


class Selector:
    def __init__(self, options: OutputOptions, class_names: tuple[str, ...], default_confidence: float):
        self.options = options
        self.confidence = default_confidence if options.confidence is None else options.confidence
        self.wanted = {name.strip().casefold() for name in options.classes.split(",")} - {""}
        if unknown := self.wanted - {name.casefold() for name in class_names}:
            raise HierLightError(
                f"classes: the model has no {', '.join(sorted(unknown))}; it has {', '.join(class_names)}"
            )

    def __call__(self, detections: Detections, passes: int = 1) -> Detections:
        """Return the confident, distinct detections of the wanted classes, best first, with their best hypotheses."""
        return self.reported(self.distinct(detections, self.confidence), passes)

    def distinct(self, detections: Detections, confidence: float) -> Detections:
        options, least = self.options, max(confidence, float(np.finfo(np.float32).tiny))
        kept = detections[detections.scores >= least]
        if options.multi_label:
            rows, labels = np.nonzero(self._best_hypotheses(kept).probabilities >= least)
            kept = Detections.from_labels(kept.boxes[rows], labels, kept.probabilities[rows, labels], kept.class_names)
            kept = kept.best_first()
            return kept[survivors(kept.boxes, kept.labels, options.iou, 1)]
        kept = kept.best_first()
        return kept[unbeaten(len(kept), *_duplicates(kept, options.iou))]

    def reported(self, detections: Detections, passes: int) -> Detections:
        """`passes` is the number of tiles, each of which may hold `max_detections`."""
        if self.wanted:
            wanted = np.array([name.casefold() in self.wanted for name in detections.class_names])
            detections = detections[wanted[detections.labels]]
        return self._best_hypotheses(detections[: min(self.options.max_detections * passes, MAX_OBJECTS)])

    def _best_hypotheses(self, detections: Detections) -> Detections:
        ranks = np.argsort(np.argsort(-detections.probabilities, axis=1, kind="stable"), axis=1)
        return detections.with_probabilities(detections.probabilities * (ranks < self.options.hypotheses))


def _duplicates(ranked: Detections, iou: float) -> tuple[Rows, Rows]:
    """Return the pairs that are one object: a pedestrian and their upper half or "people", not their bicycle."""
    better, worse, overlaps = overlapping_pairs(ranked.boxes, NESTED_IOU * iou)
    areas, labels, scores = boxes.areas(ranked.boxes), ranked.labels, ranked.scores
    shares = ranked.probabilities / scores[:, None]
    alike = np.maximum(shares[better, labels[worse]], shares[worse, labels[better]]) > ALIKE
    inside = boxes.share_of_smaller(areas[better], areas[worse], overlaps)
    nested = (inside > max(NESTED, iou)) & (scores[worse] < scores[better])
    same = (overlaps > max(SAME_OBJECT, iou)) | (alike & ((overlaps > iou) | nested))
    return better[same], worse[same]
