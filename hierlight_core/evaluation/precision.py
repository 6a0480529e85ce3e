"""Our figure: COCO's AP with a plain mean over classes, without ignored regions, on an image's best 500 detections."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster
from numpy.typing import NDArray

from hierlight_core import boxes
from hierlight_core.boxes import Boxes
from hierlight_core.datasets import Dataset, Sample
from hierlight_core.detections import Detections
from hierlight_core.errors import HierLightError

MAX_PER_IMAGE = 500
SCORING_CONFIDENCE = 0.001  # AP is the area under the whole curve, so nearly nothing may be cut off


@dataclasses.dataclass(frozen=True)
class Precision:
    """Values from 0 to 1. Classes with no labels are left out."""

    ap50: float
    ap: float  # the mean over IoU 0.5 to 0.95
    classes: dict[str, dict[str, float]]  # each one's ap50, ap and number of labels


def scored(detections: Detections, sample: Sample) -> Detections:
    """Return the detections that count: the best 500 of those that lie less than half inside ignored regions."""
    return detections[boxes.outside(detections.boxes, sample.ignored)].best_first()[:MAX_PER_IMAGE]


def average_precision(dataset: Dataset, results: Sequence[Detections]) -> Precision:
    """Score one `Detections` per sample, whose class names are the data set's."""
    truths: list[dict[str, object]] = []
    found: list[dict[str, object]] = []
    for image, (sample, detections) in enumerate(zip(dataset.samples, results, strict=True)):
        counted = scored(detections, sample)
        _append(truths, image, sample.boxes, sample.labels, np.ones(len(sample.labels), np.float32))
        _append(found, image, counted.boxes, counted.labels, counted.scores)
    if not truths:
        raise HierLightError(f"{dataset.samples[0].path.parent}: these images have no labels to score against")

    frame = {
        "images": [{"id": image} for image in range(len(results))],
        "categories": [{"id": label, "name": name} for label, name in enumerate(dataset.class_names)],
    }
    scorer = COCOeval_faster(
        *(COCO(frame | {"annotations": rows}) for rows in (truths, found)), "bbox", print_function=lambda *_: None
    )
    scorer.params.maxDets, scorer.params.areaRng, scorer.params.areaRngLbl = [MAX_PER_IMAGE], [[0, 1e10]], ["all"]
    scorer.evaluate()
    scorer.accumulate()
    by_iou = scorer.eval["precision"][..., 0, 0].mean(axis=1)  # (IoU thresholds, classes)
    counts = dataset.class_counts().sum(axis=0)
    classes = {
        name: {"ap50": float(by_iou[0, label]), "ap": float(by_iou[:, label].mean()), "labels": int(counts[label])}
        for label, name in enumerate(dataset.class_names)
        if counts[label]
    }
    return Precision(float(by_iou[0, counts > 0].mean()), float(by_iou[:, counts > 0].mean()), classes)


def _append(
    rows: list[dict[str, object]], image: int, corners: Boxes, labels: NDArray[np.integer], scores: NDArray[np.float32]
) -> None:
    for box, label, score in zip(boxes.to_xywh(corners).tolist(), labels.tolist(), scores.tolist(), strict=True):
        rows.append(
            {
                "id": len(rows) + 1,
                "image_id": image,
                "category_id": label,
                "bbox": box,
                "score": score,
                "area": box[2] * box[3],
                "iscrowd": 0,
            }
        )
