"""A model's AP50, without and with its cascade, when its validation images are made harder.

./dev run python benchmarks/conditions.py DATA
"""

import argparse
import dataclasses
from collections.abc import Callable
from pathlib import Path

import numpy as np

from hierlight_core import Pipeline
from hierlight_core.datasets import Dataset, Sample, read_dataset
from hierlight_core.evaluation.precision import average_precision
from hierlight_core.frames.images import Image
from hierlight_core.options import SCORING_CONFIDENCE
from hierlight_core.training.crops import cut
from hierlight_core.training.effects import EFFECTS

ZOOM = 3
Condition = Callable[[Sample, Image, np.random.Generator], tuple[Sample, Image]]


def lit(effect: Callable[[Image, np.random.Generator], Image]) -> Condition:
    return lambda sample, image, random: (sample, effect(image, random))


def posed(pose: list[list[int]]) -> Condition:
    """Apply a linear map about the image's centre."""

    def condition(sample: Sample, image: Image, _: np.random.Generator) -> tuple[Sample, Image]:
        extent = np.array(image.shape[1::-1])
        window = np.sign(np.abs(pose)) @ extent
        crop = cut(image, sample, np.c_[pose, (window - pose @ extent) / 2], *window.tolist())
        return dataclasses.replace(sample, boxes=crop.boxes, labels=crop.labels, ignored=crop.ignored), crop.image

    return condition


CONDITIONS = {
    "as they are": lit(lambda image, _: image),
    **{effect.__name__.replace("_", " "): lit(effect) for effect in EFFECTS},
    "on their side": posed([[0, -1], [1, 0]]),
    "upside down": posed([[-1, 0], [0, -1]]),
    f"centre magnified {ZOOM} times": posed([[ZOOM, 0], [0, ZOOM]]),
}


def ap50(pipelines: list[Pipeline], dataset: Dataset, images: list[Image], condition: Condition) -> list[float]:
    random, samples, results = np.random.default_rng(0), [], []
    for original in zip(dataset.samples, images, strict=True):
        sample, image = condition(*original, random)
        samples.append(sample)
        results.append([pipeline(image) for pipeline in pipelines])
    changed = dataclasses.replace(dataset, samples=tuple(samples))
    return [average_precision(changed, own).ap50 for own in zip(*results, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="Labelled images of the model's classes")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    dataset = read_dataset(arguments.data, "val")
    images = list(dataset.images())
    pipelines = [Pipeline.load(arguments.model, None, SCORING_CONFIDENCE, cascade) for cascade in (False, True)]
    print("| Images | Detector alone | With cascade |\n| --- | --- | --- |")
    for name, condition in CONDITIONS.items():
        alone, refined = ap50(pipelines, dataset, images, condition)
        print(f"| {name} | {100 * alone:.1f} | {100 * refined:.1f} |", flush=True)


if __name__ == "__main__":
    main()
