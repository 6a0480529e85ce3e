"""Time each step of a pipeline."""

import time
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from hierlight_core.frames.images import Image
from hierlight_core.pipeline import Pipeline

WARM_UP = 3


def step_milliseconds(pipeline: Pipeline, images: Sequence[Image]) -> dict[str, float]:
    """Return each step's median time over `images`, and that of the whole frame as "total"."""
    times = defaultdict(list)
    for image in [images[0]] * WARM_UP + list(images):
        start = before = time.perf_counter()
        for name, _ in pipeline.steps(image):
            now = time.perf_counter()
            times[name].append(now - before)
            before = now
        times["total"].append(before - start)
    return {name: 1000 * float(np.median(values[WARM_UP:])) for name, values in times.items()}
