"""Stage 0: a frame in, proposals out."""

import math
from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from hierlight_core import boxes, sparse
from hierlight_core.detections import Detections
from hierlight_core.errors import HierLightError
from hierlight_core.frames.images import Image, decode_image
from hierlight_core.inference.backends import Session
from hierlight_core.inference.grid import Cells, Grid, grid_of
from hierlight_core.inference.letterbox import input_shape, letterbox
from hierlight_core.inference.runtime import Runtime
from hierlight_core.inference.suppression import survivors
from hierlight_core.model import DETECTOR_GRAPH
from hierlight_core.options import MAX_OBJECTS

MAX_CELLS = 2 * MAX_OBJECTS
WITHIN_CLASS, ACROSS_CLASSES = 0.6, 0.8  # IoU above which two proposals are one
NEGLIGIBLE = 0.002  # a class below this share of a box's best is dropped
REFERENCE_IMAGE = "reference.png"
# How far a back end may be from the stored reference: the typical error of a score, and of a box's IoU.
TOLERANCES = {"fp32": (0.01, 0.02), "fp16": (0.02, 0.04), "bf16": (0.05, 0.08), "int8": (0.08, 0.12)}


def box_graph(level: int) -> str:
    return f"detector-boxes-{level}.onnx"


class BaseDetector:
    """Runs the detector's graph at a few fixed shapes, and merges what `candidates` makes of its outputs."""

    def __init__(self, runtime: Runtime, size: int | None):
        self.runtime, self.class_names = runtime, runtime.model.manifest.classes
        self.size = size or runtime.model.manifest.detector.size
        self._bodies: dict[tuple[int, ...], Session] = {}

    def __call__(self, image: Image, threshold: float) -> Detections:
        """Return the proposals that score at least `threshold`, best first."""
        return proposals(self.candidates(image, threshold))

    def candidates(self, image: Image, threshold: float) -> Detections:
        """Return one row for each cell that scores at least `threshold`."""
        raise NotImplementedError

    def prepare(self, height: int, width: int) -> None:
        """Compile for frames of this shape now, not when the first one comes."""
        self.body(self.input_shape(height, width))

    def input_shape(self, height: int, width: int) -> tuple[int, ...]:
        return input_shape(height, width, self.size)

    def dimensions(self, shape: tuple[int, ...]) -> dict[str, int]:
        return {"height": shape[0], "width": shape[1]}

    def body(self, shape: tuple[int, ...]) -> Session:
        if shape not in self._bodies:
            self._bodies[shape] = self.runtime.session(DETECTOR_GRAPH, self.dimensions(shape))
        return self._bodies[shape]


class Detector(BaseDetector):
    """The model's first graph scores every cell. Unless it gives boxes too, the box branch runs where cells scored."""

    def __init__(self, runtime: Runtime, size: int | None):
        super().__init__(runtime, size)
        self.strides = runtime.model.manifest.detector.strides
        graphs = [] if runtime.model.manifest.detector.direct else map(box_graph, range(len(self.strides)))
        self._branches = [runtime.session(graph, {}, minor=True) for graph in graphs]
        self._check_reference()

    def candidates(self, image: Image, threshold: float) -> Detections:
        threshold = min(max(threshold, 1e-30), 1 - 1e-9)

        def choose(best: NDArray[np.float32]) -> Cells:
            cells = np.flatnonzero(best >= math.log(threshold / (1 - threshold)))
            return cells if len(cells) <= MAX_CELLS else best_cells(best, MAX_CELLS)

        return self.at_cells(image, self.size, choose)[1]

    def at_cells(
        self, image: Image, size: int, choose: Callable[[NDArray[np.float32]], Cells]
    ) -> tuple[Cells, Detections]:
        """Return the ascending cells that `choose` picks from each cell's best logit, and one row for each."""
        canvas, back = letterbox(image, size, input_shape(image.shape[0], image.shape[1], size))
        best, logits, *rest = (output[0] for output in self.body(canvas.shape[:2])([canvas[None]]))
        check_finite(logits, self.runtime)
        cells, grid = choose(best), grid_of(canvas.shape[0], canvas.shape[1], self.strides)
        reach = self._sparse_reach(rest, cells, grid) if self._branches else rest[0].take(cells, axis=1).T
        corners = boxes.clip(grid.corners(cells, reach) * back, image.shape[1], image.shape[0])
        check_finite(corners, self.runtime)
        return cells, Detections(corners, _sigmoid(logits.take(cells, axis=1).T), self.class_names)

    def _sparse_reach(self, features: list[NDArray[np.float32]], cells: Cells, grid: Grid) -> NDArray[np.float32]:
        found = [np.empty((0, 4), np.float32)]
        for branch, rows, own, shape in zip(self._branches, features, grid.by_level(cells), grid.shapes, strict=True):
            chunks = (own[start : start + sparse.CHUNK] for start in range(0, len(own), sparse.CHUNK))
            found += [_branch_reach(branch, rows, chunk, *shape) for chunk in chunks]
        return np.concatenate(found)

    def heat(self, image: Image) -> NDArray[np.float32]:
        """Return the class activation over the frame: at each pixel of the network's input, any level's best score."""
        canvas, back = letterbox(image, self.size, self.input_shape(*image.shape[:2]))
        best, heat = self.body(canvas.shape[:2])([canvas[None]])[0][0], np.zeros_like(canvas[:, :, 0], np.float32)
        for stride in self.strides:
            level, best = np.split(best, [heat.size // stride**2])
            scores = _sigmoid(level.reshape(len(heat) // stride, -1))
            heat = np.maximum(heat, cv2.resize(scores, heat.shape[::-1]))
        return heat[: round(image.shape[0] / back[1]), : round(image.shape[1] / back[0])]

    def _check_reference(self) -> None:
        """Refuse a back end that does not give the boxes that the model gave when it was exported."""
        model, precision = self.runtime.model, self.runtime.precision
        entry = model.manifest.detector
        if not entry.reference:
            return
        image = decode_image(model.file(REFERENCE_IMAGE), REFERENCE_IMAGE)
        table = np.array(entry.reference)
        _, found = self.at_cells(image, entry.size, lambda best: table[:, 0].astype(np.intp).clip(0, len(best) - 1))
        if entry.size != self.size:
            self._bodies.clear()
        score_error = np.abs(found.scores - table[:, 1]).mean()
        box_error = 1 - boxes.iou(found.boxes, table[:, 2:].astype(np.float32)).diagonal().mean()
        if score_error > TOLERANCES[precision][0] or box_error > TOLERANCES[precision][1]:
            raise HierLightError(
                f"{model.name}: {self.runtime.backend} at precision {precision} misses the model's reference boxes "
                f"(scores off by {score_error:.2f}, IoU by {box_error:.2f}); choose another backend or precision"
            )


def _sigmoid(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    return 1 / (1 + np.exp(-np.maximum(logits, -50, order="C")))


def best_cells(best: NDArray[np.float32], count: int) -> Cells:
    return np.sort(np.argpartition(-best, count)[:count])


def check_finite(values: NDArray[np.float32], runtime: Runtime) -> None:
    if not math.isfinite(values.sum()):
        raise HierLightError(
            f"{runtime.model.name}: its output on {runtime.backend} is not finite; its weights are broken"
        )


def proposals(candidates: Detections) -> Detections:
    """Merge the several cells that fire for each object."""
    corners = candidates.boxes
    rows = np.flatnonzero((corners[:, 2] > corners[:, 0]) & (corners[:, 3] > corners[:, 1]))
    rows = rows[np.argsort(-candidates.scores[rows], kind="stable")]
    rows = rows[survivors(corners.take(rows, axis=0), candidates.labels[rows], WITHIN_CLASS, ACROSS_CLASSES)]
    kept = candidates[rows[:MAX_OBJECTS]]
    # The runner-up always stays: it tells the cascade that the other classes were weighed, and lost.
    least = np.minimum(NEGLIGIBLE * kept.scores, np.sort(kept.probabilities, axis=1)[:, -2:][:, 0])
    return kept.with_probabilities(kept.probabilities * (kept.probabilities >= least[:, None]))


def _branch_reach(
    branch: Session, features: NDArray[np.float32], cells: Cells, height: int, width: int
) -> NDArray[np.float32]:
    """Return the (K, 4) distances that the box branch predicts at `cells`."""
    rows, neighbours = map(sparse.padded, sparse.windows(cells, height, width))
    patches = features.take(rows, axis=0)
    patches[rows < 0] = 0
    return branch([patches.reshape(len(rows), -1), neighbours.astype(np.int32)])[0][: len(cells)].copy()
