"""Score a cascade level by level, and compare ways of classifying on the same proposals."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from hierlight_core.datasets import Dataset
from hierlight_core.detections import Detections
from hierlight_core.evaluation.matching import Tally, confusion, threshold_index
from hierlight_core.evaluation.precision import average_precision
from hierlight_core.hierarchy.routing import group_probabilities
from hierlight_core.hierarchy.tree import Tree
from hierlight_core.inference.selection import Selector
from hierlight_core.options import SCORING_CONFIDENCE, OutputOptions


@dataclasses.dataclass(frozen=True)
class Outcome:
    """A data set, and the proposals in each of its images as some step left them."""

    dataset: Dataset
    results: Sequence[Detections]

    def selected(self, options: OutputOptions | None = None) -> list[Detections]:
        """Return what a pipeline would report at the scoring confidence."""
        return list(
            map(Selector(options or OutputOptions(), self.dataset.class_names, SCORING_CONFIDENCE), self.results)
        )

    def tally(self, options: OutputOptions | None = None) -> Tally:
        return Tally.of(self.dataset, self.selected(options))

    def grouped(self, groups: Sequence[Tree]) -> "Outcome":
        """Return the same with each class replaced by the one of `groups` that holds it."""
        classes, names = self.dataset.class_names, tuple(group.name for group in groups)
        group_of = group_probabilities(np.eye(len(classes), dtype=np.float32), classes, groups).argmax(axis=1)
        results = [
            Detections(found.boxes, group_probabilities(found.probabilities, classes, groups), names)
            for found in self.results
        ]
        return Outcome(self.dataset.relabelled(names, group_of), results)


@dataclasses.dataclass(frozen=True)
class Score:
    """Precision, recall and F1 are means over the classes, at IoU 0.5 and at the calibration images' best threshold."""

    classes: tuple[str, ...]
    ap50: float
    ap: float
    threshold: float
    precision: float
    recall: float
    f1: float
    confusion: list[list[int]]
    tally: Tally


def score(test: Outcome, calibration: Outcome, options: OutputOptions | None = None) -> Score:
    threshold, results = calibration.tally(options).best_threshold(), test.selected(options)
    area, tally = average_precision(test.dataset, results), Tally.of(test.dataset, results)
    precision, recall, f1 = (float(curve[threshold_index(threshold)]) for curve in tally.macro())
    counts = confusion(test.dataset, results, threshold).tolist()
    return Score(test.dataset.class_names, area.ap50, area.ap, threshold, precision, recall, f1, counts, tally)


@dataclasses.dataclass(frozen=True)
class Contender:
    """One way to classify: at the default settings, and at those of `iou` and `multi_label` that suit it best."""

    name: str
    parameters: int
    tree: Tree | None
    default: Score
    best_ap50: float
    best_f1: Score


@dataclasses.dataclass(frozen=True)
class SweepPoint:
    setting: str
    value: float
    tree: Tree
    ap50: float
    f1: float


@dataclasses.dataclass(frozen=True)
class Findings:
    model: str
    images: int
    levels: list[Score]
    contenders: list[Contender]  # the model's own cascade first
    f1_gains: dict[str, dict[str, tuple[float, float]]]  # over each other contender: 95% intervals by image and by clip
    sweep: list[SweepPoint]

    @property
    def m_avg(self) -> dict[str, float]:
        """The paper's aggregate: each measure's mean over the levels."""
        return {
            name: float(np.mean([getattr(level, name) for level in self.levels]))
            for name in ("precision", "recall", "f1", "ap50", "ap")
        }
