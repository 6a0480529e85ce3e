"""A stock Ultralytics ONNX export as stage 0."""

import ast
from pathlib import Path

import numpy as np

from hierlight_core import boxes
from hierlight_core.detections import Detections
from hierlight_core.errors import HierLightError
from hierlight_core.frames.images import Image
from hierlight_core.inference.detector import MAX_CELLS, BaseDetector, Detector, check_finite
from hierlight_core.inference.letterbox import letterbox
from hierlight_core.inference.runtime import Runtime
from hierlight_core.model import DETECTOR_GRAPH, DetectorEntry, Manifest, Model

STOCK = "ultralytics"
CONFIDENCE = 0.25  # Ultralytics' own default


def open_model(name: str) -> Model:
    """Open a model folder, a shipped model, or an .onnx file that `yolo export` wrote."""
    path = Path(name).expanduser()
    if path.suffix.lower() != ".onnx" or path.is_dir():
        return Model.open(name)
    from hierlight_core.inference.backends.onnxruntime import describe

    try:
        graph = path.read_bytes()
        session = describe(graph)
    except Exception as error:  # ONNX Runtime's kinds share no base class
        raise HierLightError(
            f"{path}: {'not an ONNX model, or truncated' if path.exists() else 'no such file'}"
        ) from error
    notes, (image, *_), (output, *_) = (
        session.get_modelmeta().custom_metadata_map,
        session.get_inputs(),
        session.get_outputs(),
    )
    try:
        names, size, arguments = (ast.literal_eval(notes.get(key, "{}")) for key in ("names", "imgsz", "args"))
        classes, size = tuple(str(names[label]) for label in range(len(names))), max(size)
    except (ValueError, SyntaxError, KeyError, TypeError):
        classes = ()
    if not classes or notes.get("task") != "detect" or len(output.shape) != 3:
        raise HierLightError(f"{path}: not a detector from `yolo export format=onnx`; for one of ours, give its folder")
    if image.type != "tensor(float)" or image.shape[1] != 3 or (isinstance(image.shape[0], int) and image.shape[0] > 1):
        raise HierLightError(f"{path}: takes {image.type} of shape {image.shape}; export it in FP32, with batch=1")
    rows = notes.get("end2end") == "True" or bool(arguments.get("nms"))
    entry = DetectorEntry({"name": STOCK, "input": image.shape, "rows": rows}, (), size, CONFIDENCE)
    return Model(
        path.name, Manifest(classes=classes, licence=notes.get("license", ""), detector=entry), {DETECTOR_GRAPH: graph}
    )


def open_detector(runtime: Runtime, size: int | None) -> BaseDetector:
    return (StockDetector if runtime.model.manifest.detector.architecture.get("name") == STOCK else Detector)(
        runtime, size
    )


class StockDetector(BaseDetector):
    """Reads both layouts: a column per cell, and the finished rows of an export that ends in NMS or needs none."""

    def __init__(self, runtime: Runtime, size: int | None):
        super().__init__(runtime, size)
        architecture = runtime.model.manifest.detector.architecture
        self._input, self._rows = architecture["input"], architecture["rows"]
        self._fixed = tuple(self._input[2:]) if isinstance(self._input[2], int) else None
        if self._fixed and size and size != max(self._fixed):
            raise HierLightError(
                f"{runtime.model.name}: was exported for size {max(self._fixed)}; use dynamic=True for others"
            )

    def input_shape(self, height: int, width: int) -> tuple[int, ...]:
        return self._fixed or super().input_shape(height, width)

    def dimensions(self, shape: tuple[int, ...]) -> dict[str, int]:
        return {name: side for name, side in zip(self._input, (1, 3, *shape), strict=True) if isinstance(name, str)}

    def candidates(self, image: Image, threshold: float) -> Detections:
        shape = self.input_shape(*image.shape[:2])
        canvas, back = letterbox(image, self.size, shape)
        planes = np.multiply(canvas[None, :, :, ::-1].transpose(0, 3, 1, 2), np.float32(1 / 255), order="C")
        table = self.body(shape)([planes])[0][0]
        check_finite(table, self.runtime)
        if self._rows:
            table = table[table[:, 4] >= threshold]
            found = Detections.from_labels(table[:, :4], table[:, 5].astype(int), table[:, 4], self.class_names)
        else:
            table = table[:, table[4:].max(axis=0) >= threshold].T
            corners = np.hstack([table[:, :2] - table[:, 2:4] / 2, table[:, :2] + table[:, 2:4] / 2])
            found = Detections(corners, table[:, 4:], self.class_names).best_first()[:MAX_CELLS]
        return Detections(
            boxes.clip(found.boxes * back, image.shape[1], image.shape[0]), found.probabilities, self.class_names
        )
