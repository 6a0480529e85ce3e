"""The last step: from every hypothesis about every proposal to what is reported."""

import numpy as np

from hierlight_core.detections import Detections
from hierlight_core.errors import HierLightError
from hierlight_core.inference.suppression import survivors
from hierlight_core.options import OutputOptions

SAME_OBJECT = 0.8  # IoU above which boxes of different classes are one object


class Selector:
    def __init__(self, options: OutputOptions, class_names: tuple[str, ...], default_confidence: float):
        self.options = options
        self.confidence = default_confidence if options.confidence is None else options.confidence
        self.wanted = {name.strip().casefold() for name in options.classes.split(",")} - {""}
        if unknown := self.wanted - {name.casefold() for name in class_names}:
            raise HierLightError(
                f"classes: the model has no {', '.join(sorted(unknown))}; it has {', '.join(class_names)}"
            )

    def __call__(self, detections: Detections) -> Detections:
        """Return the confident, distinct detections of the wanted classes, best first, with their best hypotheses."""
        options = self.options
        least = max(self.confidence, float(np.finfo(np.float32).tiny))
        kept = detections[detections.scores >= least]
        ranks = np.argsort(np.argsort(-kept.probabilities, axis=1, kind="stable"), axis=1)
        kept = kept.with_probabilities(kept.probabilities * (ranks < options.hypotheses))
        if options.multi_label:
            rows, labels = np.nonzero(kept.probabilities >= least)
            kept = Detections.from_labels(kept.boxes[rows], labels, kept.probabilities[rows, labels], kept.class_names)
        kept = kept.best_first()
        kept = kept[
            survivors(kept.boxes, kept.labels, options.iou, 1 if options.multi_label else max(SAME_OBJECT, options.iou))
        ]
        if self.wanted:
            kept = kept[np.array([name.casefold() in self.wanted for name in kept.class_names])[kept.labels]]
        return kept[: options.max_detections]
