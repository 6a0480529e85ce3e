"""The last step: from every hypothesis about every proposal to what is reported."""

import numpy as np

from hierlight_core import boxes
from hierlight_core.detections import Detections
from hierlight_core.errors import HierLightError
from hierlight_core.inference.suppression import Rows, overlapping_pairs, unbeaten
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
        if options.multi_label:
            return _row_per_class(self._best_hypotheses(detections), least, options.iou)
        kept = detections[detections.scores >= least].best_first()
        return kept[unbeaten(len(kept), *_duplicates(kept, options.iou))]

    def reported(self, detections: Detections, passes: int) -> Detections:
        """`passes` is the number of tiles, each of which may hold `max_detections`."""
        if self.wanted:
            wanted = np.array([name.casefold() in self.wanted for name in detections.class_names])
            detections = detections[wanted[detections.labels]]
        return self._best_hypotheses(detections[: min(self.options.max_detections * passes, MAX_OBJECTS)])

    def _best_hypotheses(self, detections: Detections) -> Detections:
        kept = detections.probabilities.copy()
        kept[np.arange(len(kept))[:, None], np.argsort(-kept, axis=1, kind="stable")[:, self.options.hypotheses :]] = 0
        return detections.with_probabilities(kept)


def _row_per_class(found: Detections, least: float, iou: float) -> Detections:
    """Return each hypothesis from `least` up, best first, unless a better one of its class overlaps it."""
    held = found.probabilities >= least
    places = np.flatnonzero(held)
    places = places[np.argsort(-found.probabilities.take(places), kind="stable")]
    ranks = np.empty(held.shape, np.intp)
    ranks.put(places, np.arange(len(places)))
    left, right, _ = overlapping_pairs(found.boxes, iou)
    pairs, shared = (held.take(left, axis=0) & held.take(right, axis=0)).nonzero()
    first, second = ranks[left[pairs], shared], ranks[right[pairs], shared]
    places = places[unbeaten(len(places), np.minimum(first, second), np.maximum(first, second))]
    rows, labels = np.divmod(places, len(found.class_names))
    return Detections.from_labels(found.boxes[rows], labels, found.probabilities.take(places), found.class_names)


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
