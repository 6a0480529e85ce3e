"""What every step takes and returns."""

import dataclasses
import functools

import numpy as np
from numpy.typing import NDArray

from hierlight_core.boxes import Boxes


@dataclasses.dataclass(frozen=True, eq=False)
class Detections:
    """Parallel arrays with one row per object.

    `boxes` is (N, 4): x1, y1, x2, y2 in the frame's pixels. `probabilities` is (N, len(class_names)), and zero
    for the classes that are ruled out. `labels` and `scores` are each row's best class and its probability.
    """

    boxes: Boxes
    probabilities: NDArray[np.float32]
    class_names: tuple[str, ...]
    track_ids: NDArray[np.int64] | None = None  # from 1, when tracking

    @functools.cached_property
    def labels(self) -> NDArray[np.intp]:
        return self.probabilities.argmax(axis=1)

    @functools.cached_property
    def scores(self) -> NDArray[np.float32]:
        return self.probabilities[np.arange(len(self)), self.labels]  # several times faster than `max` on short rows

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, rows: slice | NDArray[np.integer] | NDArray[np.bool_]) -> "Detections":
        tracks = None if self.track_ids is None else self.track_ids[rows]
        return Detections(self.boxes[rows], self.probabilities[rows], self.class_names, tracks)

    def best_first(self) -> "Detections":
        return self[np.argsort(-self.scores, kind="stable")]

    def with_probabilities(self, probabilities: NDArray[np.float32]) -> "Detections":
        return Detections(self.boxes, probabilities, self.class_names, self.track_ids)

    @classmethod
    def from_labels(
        cls,
        boxes: Boxes,
        labels: NDArray[np.integer],
        scores: NDArray[np.floating] | float,
        class_names: tuple[str, ...],
    ) -> "Detections":
        """Build detections that have one hypothesis each."""
        probabilities = np.zeros((len(boxes), len(class_names)), np.float32)
        probabilities[np.arange(len(boxes)), labels] = scores
        return cls(boxes, probabilities, class_names)
