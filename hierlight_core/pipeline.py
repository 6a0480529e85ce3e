"""The steps, chained: what the command line and the Python API run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hierlight_core.detections import Detections
from hierlight_core.errors import HierLightError
from hierlight_core.frames.images import Image, check_size
from hierlight_core.inference.cascade import Scene, Stage
from hierlight_core.inference.runtime import Runtime
from hierlight_core.inference.selection import Selector
from hierlight_core.inference.stock import open_detector, open_model
from hierlight_core.inference.tiling import Tiling
from hierlight_core.model import Model
from hierlight_core.options import PipelineOptions
from hierlight_core.tracking.tracker import Tracker


class Pipeline:
    """Call it on a BGR uint8 array to get `Detections`. Use one per thread."""

    def __init__(self, model: Model, options: PipelineOptions):
        self.model, self.options, self.class_names = model, options, model.manifest.classes
        self.runtime = Runtime(model, options)
        self.selector = Selector(options, self.class_names, model.confidence(options.cascade))
        self.detector = open_detector(self.runtime, options.size)
        self.stages = [
            Stage(self.runtime, level + 1, options) for level in range(model.depth if options.cascade else 0)
        ]
        self.threshold = options.detector_threshold(self.selector.confidence, bool(self.stages or options.track))
        self.tiling = Tiling(options, model)
        self.tracker = Tracker(self.selector, options) if options.track else None

    @classmethod
    def load(
        cls,
        model: str | Path | None = None,
        size: int | None = None,
        confidence: float | None = None,
        cascade: bool = True,
        **settings: Any,
    ) -> "Pipeline":
        """Load a model folder or a shipped model. `settings` are the other fields of `PipelineOptions`."""
        if model is not None:
            settings["model"] = str(model)
        options = PipelineOptions(size=size, confidence=confidence, cascade=cascade, **settings)
        return cls(open_model(options.model), options)

    def __call__(self, image: Image, seconds: float | None = None) -> Detections:
        """`seconds` is the frame's time, for tracking; without it, the time of the call is used."""
        return list(self.steps(image, seconds))[-1][1]

    def steps(self, image: Image, seconds: float | None = None) -> Iterator[tuple[str, Detections]]:
        """Yield each step's name and result as it finishes."""
        if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or image.shape[2:] != (3,):
            found = f"{image.dtype} of shape {image.shape}" if isinstance(image, np.ndarray) else type(image).__name__
            raise HierLightError(f"image: expected a BGR uint8 array of shape (height, width, 3), found {found}")
        check_size(image.shape[1], image.shape[0], "image")
        scene = Scene(np.ascontiguousarray(image))
        detections, passes = self.tiling.detect(self.detector, scene.image, self.threshold), self.tiling.passes(image)
        yield "detector", detections
        for stage in self.stages:
            detections = stage(scene, detections, passes)
            yield f"stage_{stage.level}", detections
        if self.tracker:
            yield "tracker", self.tracker(scene.image, detections, seconds, passes)
        else:
            yield "selection", self.selector(detections, passes)
