"""Stage 0: a frame in, proposals out.

The model's first graph scores every cell. Its second, the box branch, then runs only on the cells that scored.
"""

import math

import numpy as np
from numpy.typing import NDArray

from hierlight_core import boxes, sparse
from hierlight_core.boxes import Boxes
from hierlight_core.detections import Detections
from hierlight_core.errors import HierLightError
from hierlight_core.frames.images import Image
from hierlight_core.inference.backends import Runtime, Session
from hierlight_core.inference.letterbox import input_shape, letterbox
from hierlight_core.inference.suppression import survivors
from hierlight_core.options import MAX_OBJECTS

MAX_CELLS = 2 * MAX_OBJECTS
CHUNK = 2048  # cells per call of the box branch, which bounds its memory
WITHIN_CLASS, ACROSS_CLASSES = 0.6, 0.8  # IoU above which two proposals are one
NEGLIGIBLE = 0.002  # a class below this share of a box's best is dropped


def box_graph(level: int) -> str:
    return f"detector-boxes-{level}.onnx"


class Detector:
    def __init__(self, runtime: Runtime, size: int | None):
        manifest = runtime.model.manifest
        self.runtime, self.class_names, self.strides = runtime, manifest.classes, manifest.detector.strides
        self.size = size or manifest.detector.size
        self._bodies: dict[tuple[int, ...], Session] = {}
        self._branches = [runtime.session(box_graph(level), {}) for level in range(len(self.strides))]

    def prepare(self, height: int, width: int) -> None:
        """Compile for frames of this shape now, not when the first one comes."""
        self._body(input_shape(height, width, self.size))

    def __call__(self, image: Image, threshold: float) -> Detections:
        """Return the proposals that score at least `threshold`, best first."""
        return proposals(self.candidates(image, threshold))

    def candidates(self, image: Image, threshold: float) -> Detections:
        """Return one row for each cell that scores at least `threshold`, in the order of the cells."""
        canvas, back = letterbox(image, self.size)
        best, logits, *features = self._body(canvas.shape[:2])([canvas[None]])
        if not math.isfinite(best.sum()):
            raise HierLightError(
                f"{self.runtime.model.name}: the detector's scores are not finite; its weights are broken"
            )
        threshold = min(max(threshold, 1e-9), 1 - 1e-9)
        cells = np.flatnonzero(best >= math.log(threshold / (1 - threshold)))
        if len(cells) > MAX_CELLS:
            cells = np.sort(cells[np.argpartition(-best[cells], MAX_CELLS)[:MAX_CELLS]])

        found, first = [np.empty((0, 4), np.float32)], 0
        for branch, rows, stride in zip(self._branches, features, self.strides, strict=True):
            height, width = canvas.shape[0] // stride, canvas.shape[1] // stride
            own = cells[slice(*np.searchsorted(cells, [first, first + height * width]))] - first
            found += [
                stride * _boxes(branch, rows, own[at : at + CHUNK], height, width) for at in range(0, len(own), CHUNK)
            ]
            first += height * width
        corners = boxes.clip(np.concatenate(found) * back, image.shape[1], image.shape[0])
        return Detections(corners, 1 / (1 + np.exp(-logits[cells].clip(min=-50))), self.class_names)

    def _body(self, shape: tuple[int, ...]) -> Session:
        if shape not in self._bodies:
            self._bodies[shape] = self.runtime.session("detector.onnx", {"height": shape[0], "width": shape[1]})
        return self._bodies[shape]


def proposals(candidates: Detections) -> Detections:
    """Merge the several cells that fire for each object."""
    ranked = candidates[(boxes.sizes(candidates.boxes) > 0).all(axis=1)].best_first()
    kept = ranked[survivors(ranked.boxes, ranked.labels, WITHIN_CLASS, ACROSS_CLASSES)][:MAX_OBJECTS]
    # The runner-up always stays: it tells the cascade that the other classes were weighed, and lost.
    least = np.minimum(NEGLIGIBLE * kept.scores, np.sort(kept.probabilities, axis=1)[:, -2:][:, 0])
    return kept.with_probabilities(kept.probabilities * (kept.probabilities >= least[:, None]))


def _boxes(branch: Session, features: NDArray[np.float32], cells: NDArray[np.intp], height: int, width: int) -> Boxes:
    """Return the corners, in cells, that the box branch predicts at `cells`."""
    rows, neighbours = sparse.windows(cells, height, width)
    rows, neighbours = _padded(rows), _padded(neighbours)
    reach = branch([features.take(rows, axis=0).reshape(len(rows), -1), neighbours.astype(np.int32)])[0][: len(cells)]
    centres = sparse.cell_centres(cells, height, width)
    return np.concatenate([centres - reach[:, :2], centres + reach[:, 2:]], axis=1)


def _padded(indices: NDArray[np.intp]) -> NDArray[np.intp]:
    """Pad with zeros to 32, 48, 64, 96, 128, 192, … rows: a back end prepares each new shape, then remembers it."""
    step = max(2 ** (len(indices).bit_length() - 2), 16)
    padded = np.zeros((max(step * math.ceil(len(indices) / step), 32), 9), np.intp)
    padded[: len(indices)] = indices
    return padded
