"""The cascade's time against the number of objects, with and without its budget.

./dev run python benchmarks/cascade_time.py DATA
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from timing import frames_1080p, machine, median_milliseconds

from hierlight_core import Detections, Pipeline
from hierlight_core.datasets import read_dataset
from hierlight_core.frames.images import Image
from hierlight_core.inference.cascade import Scene
from hierlight_core.options import MAX_OBJECTS

COUNTS = (0, 10, 100, 300, 900, 3000)


def refine(pipeline: Pipeline, count: int, frame: tuple[Image, Detections]) -> None:
    """Run the stages on `count` of the frame's confident objects, repeated as needed."""
    scene, detections = Scene(frame[0]), frame[1][np.arange(count) % len(frame[1])]
    for stage in pipeline.stages:
        detections = stage(scene, detections)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="Labelled images")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    pipelines = [Pipeline.load(arguments.model, budget=MAX_OBJECTS), Pipeline.load(arguments.model)]
    frames = [
        (image, pipelines[0].detector(image, 0.2)) for image in frames_1080p(read_dataset(arguments.data, "val"), 20)
    ]
    print(f"{machine()}\n\n| Objects | ms, no budget | ms, default budget |\n| --- | --- | --- |")
    for count in COUNTS:
        runs = {str(pipeline.options.budget): partial(refine, pipeline, count) for pipeline in pipelines}
        times = median_milliseconds(runs, [frame for frame in frames if len(frame[1])])
        print(f"| {count} | " + " | ".join(f"{value:.1f}" for value in times.values()) + " |")


if __name__ == "__main__":
    main()
