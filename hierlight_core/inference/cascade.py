"""Stages 1 and up: each refines the proposals' classes by one level of the hierarchy."""

import numpy as np
from numpy.typing import NDArray

from hierlight_core.boxes import Boxes
from hierlight_core.detections import Detections
from hierlight_core.errors import HierLightError
from hierlight_core.frames.images import Image, decode_image
from hierlight_core.hierarchy.routing import Level, doubt, group_probabilities
from hierlight_core.hierarchy.tree import Tree
from hierlight_core.inference.backends import Session
from hierlight_core.inference.crops import aspects, cut_crops
from hierlight_core.inference.detector import REFERENCE_IMAGE, check_finite
from hierlight_core.inference.runtime import Runtime
from hierlight_core.options import CascadeOptions

# Every call has this many rows, so an object's result does not depend on how many others there are.
BATCH = 32
TRUNK_GRAPH = "cascade-trunk.onnx"
FEATURE_TOLERANCE = 0.25  # in standard deviations


def node_graph(index: int) -> str:
    """Return the file name of the classifier of `Tree.inner_nodes()[index]`."""
    return f"cascade-node-{index}.onnx"


def doubtful_first(detections: Detections) -> Detections:
    """Return the proposals in the order in which the budget is spent on them."""
    return detections[np.argsort(-doubt(detections.probabilities), kind="stable")]


class Scene:
    """A frame, and the features of those of its proposals that some stage has looked at."""

    def __init__(self, image: Image):
        self.image = image
        self.features = np.empty((0, 0), np.float32)
        self.rows = np.empty(0, np.intp)  # the proposal behind each row of `features`, ascending


class Stage:
    """The first stage sorts the proposals. All keep every row in that order, so their budgets cover the same ones."""

    def __init__(self, runtime: Runtime, level: int, options: CascadeOptions):
        model = runtime.model
        if model.manifest.cascade is None or level > model.depth:
            raise HierLightError(f"{model.name}: has {model.depth} cascade levels, so no level {level}")
        self.runtime, self.entry, self.classes = runtime, model.manifest.cascade, model.manifest.classes
        self.level, self.options = level, options
        self._route = Level(self.entry.hierarchy, self.classes, level, self.entry.calibration)
        self._trunk = runtime.shared_session(TRUNK_GRAPH)
        if self.entry.reference and not (
            np.abs(reference_features(runtime) - self.entry.reference).mean() < FEATURE_TOLERANCE
        ):
            raise HierLightError(
                f"{model.name}: {runtime.backend} at precision {runtime.precision} misses the cascade's reference "
                "features; choose another backend or precision"
            )
        inner = self.entry.hierarchy.inner_nodes()
        self._nodes = {
            fork.node.name: runtime.shared_session(node_graph(inner.index(fork.node))) for fork in self._route.forks
        }

    def __call__(self, scene: Scene, detections: Detections, passes: int = 1) -> Detections:
        """Refine the detections. Columns after the model's own are unknown classes, whose rows pass unchanged."""
        if self.level == 1:
            detections = doubtful_first(detections)
        rows = np.flatnonzero((detections.labels < len(self.classes)) & (detections.scores > 0))
        known = detections.probabilities[rows, : len(self.classes)]

        def classify(node: Tree, chosen: NDArray[np.intp]) -> NDArray[np.float32]:
            logits = _in_batches(self._nodes[node.name], self._features(scene, detections.boxes, rows[chosen]))
            check_finite(logits, self.runtime)
            return logits

        examined = np.arange(len(rows)) < self.options.budget * passes
        probabilities = detections.probabilities.copy()
        probabilities[rows] = 0
        probabilities[rows, : len(self.classes)] = self._route(
            known, examined, classify, self.options.routing == "hard"
        )
        return detections.with_probabilities(probabilities)

    def branches(self, detections: Detections) -> Detections:
        """Return the detections with a column for each group of this level, ahead of the classes."""
        groups = [node for node in self.entry.hierarchy.level(self.level) if node.children]
        if not groups:
            return detections
        masses = group_probabilities(detections.probabilities, self.classes, groups)
        names = (*(group.name for group in groups), *detections.class_names)
        return Detections(detections.boxes, np.hstack([masses, detections.probabilities]), names)

    def _features(self, scene: Scene, boxes: Boxes, rows: NDArray[np.intp]) -> NDArray[np.float32]:
        """Return the features of `rows`, computing those that the scene lacks."""
        lacking = np.setdiff1d(rows, scene.rows, assume_unique=True)
        if len(lacking):
            crops = cut_crops(scene.image, boxes[lacking], self.entry.crop)
            fresh = _in_batches(self._trunk, crops, aspects(boxes[lacking]))
            if len(scene.rows):
                places = np.searchsorted(scene.rows, lacking)
                fresh, lacking = (
                    np.insert(scene.features, places, fresh, axis=0),
                    np.insert(scene.rows, places, lacking),
                )
            scene.features, scene.rows = fresh, lacking
        return scene.features[np.searchsorted(scene.rows, rows)]


def reference_features(runtime: Runtime) -> NDArray[np.float32]:
    """Return the trunk's mean features over a grid of crops from the model's reference picture."""
    assert runtime.model.manifest.cascade
    image = decode_image(runtime.model.file(REFERENCE_IMAGE), REFERENCE_IMAGE)
    origins = 20 + 40 * np.stack(np.divmod(np.arange(BATCH, dtype=np.float32), 4), axis=1)
    corners = np.hstack([origins, origins + 30])
    crops = cut_crops(image, corners, runtime.model.manifest.cascade.crop)
    return _in_batches(runtime.shared_session(TRUNK_GRAPH), crops, aspects(corners)).mean(axis=0)


def _in_batches(session: Session, *inputs: NDArray[np.generic]) -> NDArray[np.float32]:
    count = len(inputs[0])
    outputs = []
    for start in range(0, count, BATCH):
        batch = [part[start : start + BATCH] for part in inputs]
        if len(batch[0]) < BATCH:
            batch = [np.resize(part, (BATCH, *part.shape[1:])) for part in batch]
        outputs.append(session(batch)[0].copy())
    return np.concatenate(outputs)[:count]
