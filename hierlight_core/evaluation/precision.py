"""Average precision. Our figure is COCO's, with a plain mean over classes, on an image's best 500 detections.

VisDrone's toolkit takes an image's first 500 rows, the whole area under each curve, and weights each class by the
number of images that hold it. Both leave out what lies at least half inside ignored regions.
"""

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
SIZES = {"small": [0, 32**2], "medium": [32**2, 96**2], "large": [96**2, 1e18]}  # areas in pixels, as in COCO
FINE_RECALLS = (np.arange(5000) + 0.5) / 5000
CURVE_POINTS = 101


@dataclasses.dataclass(frozen=True)
class Precision:
    """Values from 0 to 1. Classes and sizes with no labels are left out."""

    ap50: float
    ap: float  # the mean over IoU 0.5 to 0.95
    classes: dict[str, dict[str, float]]  # each one's ap50, ap and number of labels
    sizes: dict[str, dict[str, float]]
    curves: dict[str, list[float]]  # each class's precision at IoU 0.5, at even steps of recall


def scored(detections: Detections, sample: Sample, protocol: str = "coco") -> Detections:
    """Return the detections that count, best first."""
    counted = detections[boxes.outside(detections.boxes, sample.ignored)]
    return (counted[:MAX_PER_IMAGE] if protocol == "visdrone" else counted).best_first()[:MAX_PER_IMAGE]


def average_precision(
    dataset: Dataset, results: Sequence[Detections], protocol: str = "coco", by_size: bool = False
) -> Precision:
    """Score one `Detections` per sample, whose class names are the data set's."""
    truths: list[dict[str, object]] = []
    found: list[dict[str, object]] = []
    for image, (sample, detections) in enumerate(zip(dataset.samples, results, strict=True)):
        counted = scored(detections, sample, protocol)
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
    ranges = {"all": [0, 1e18]} | (SIZES if by_size else {})
    scorer.params.maxDets, scorer.params.areaRng, scorer.params.areaRngLbl = (
        [MAX_PER_IMAGE],
        list(ranges.values()),
        list(ranges),
    )
    if protocol == "visdrone":
        scorer.params.recThrs = FINE_RECALLS
    scorer.evaluate()
    scorer.accumulate()
    precision = scorer.eval["precision"][..., 0]  # (IoU thresholds, recalls, classes, sizes); -1 where no label is
    areas, counts = precision.mean(axis=1), dataset.class_counts()
    weights = ((counts > 0).sum(axis=0) if protocol == "visdrone" else np.ones(counts.shape[1]))[:, None] * (
        areas[0] >= 0
    )

    def summary(by_iou: NDArray[np.float64]) -> dict[str, float]:
        return {"ap50": float(by_iou[0]), "ap": float(by_iou.mean())}

    present = {name: label for label, name in enumerate(dataset.class_names) if counts[:, label].any()}
    sizes = {
        name: summary(areas[..., n] @ weights[:, n] / weights[:, n].sum())
        for n, name in enumerate(ranges)
        if weights[:, n].any()
    }
    steps = np.linspace(0, precision.shape[1] - 1, CURVE_POINTS).round().astype(int)
    return Precision(
        **sizes.pop("all"),
        classes={
            name: summary(areas[:, label, 0]) | {"labels": int(counts[:, label].sum())}
            for name, label in present.items()
        },
        sizes=sizes,
        curves={name: precision[0, steps, label, 0].round(4).tolist() for name, label in present.items()},
    )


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
