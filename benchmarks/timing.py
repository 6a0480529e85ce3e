"""Time several functions side by side on real frames."""

import platform
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from hierlight_core.datasets import Dataset
from hierlight_core.frames.images import Image, read_image

T = TypeVar("T")
BLOCK = 5


def frames_1080p(dataset: Dataset, count: int) -> list[Image]:
    chosen = np.linspace(0, len(dataset.samples) - 1, count).astype(int)
    return [cv2.resize(read_image(dataset.samples[index].path), (1920, 1080)) for index in chosen]


def median_milliseconds(functions: Mapping[str, Callable[[T], object]], inputs: Sequence[T]) -> dict[str, float]:
    """Take turns every few inputs, so that a change in the machine's load hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in functions}
    for start in range(0, len(inputs), BLOCK):
        for name, function in functions.items():
            time.sleep(0.05)  # lets the last library's threads go to sleep
            for _ in range(2):
                function(inputs[start])
            for item in inputs[start : start + BLOCK]:
                before = time.perf_counter()
                function(item)
                times[name].append(1000 * (time.perf_counter() - before))
    return {name: float(np.median(values)) for name, values in times.items()}


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{len(names)} cores of {names[0]}" if names else platform.machine()
