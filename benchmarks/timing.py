"""Time several functions side by side on real frames."""

import math
import platform
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np

from hierlight_core.datasets import Dataset
from hierlight_core.frames.images import Image, read_image

T = TypeVar("T")
TURNS = 6


def frames_1080p(dataset: Dataset, count: int) -> list[Image]:
    chosen = np.linspace(0, len(dataset.samples) - 1, count).astype(int)
    return [cv2.resize(read_image(dataset.samples[index].path), (1920, 1080)) for index in chosen]


def side_by_side(functions: Sequence[Callable[[T], Any]], inputs: Sequence[T]) -> list[tuple[float, list[Any]]]:
    """Return each one's median ms and results. They take turns, so that a change in load hits all alike."""
    times: list[list[float]] = [[] for _ in functions]
    results: list[list[Any]] = [[] for _ in functions]
    block = math.ceil(len(inputs) / TURNS)
    for start in range(0, len(inputs), block):
        for function, taken, given in zip(functions, times, results, strict=True):
            time.sleep(0.05)  # lets the last library's threads go to sleep
            for _ in range(2):
                function(inputs[start])
            for item in inputs[start : start + block]:
                before = time.perf_counter()
                given.append(function(item))
                taken.append(1000 * (time.perf_counter() - before))
    return [(float(np.median(taken)), given) for taken, given in zip(times, results, strict=True)]


def median_milliseconds(functions: Mapping[str, Callable[[T], object]], inputs: Sequence[T]) -> dict[str, float]:
    return dict(zip(functions, (median for median, _ in side_by_side([*functions.values()], inputs)), strict=True))


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{len(names)} cores of {names[0]}" if names else platform.machine()
