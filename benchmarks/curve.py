"""AP50 against latency, beside YOLO11n and YOLO26n. Each point is timed and scored from the same calls.

./dev run python benchmarks/curve.py DATA --plot docs/curve.png
"""

import argparse
import dataclasses
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import matplotlib.figure
import numpy as np
from peers import BACKENDS, Peer, exported
from timing import machine, side_by_side

from hierlight_core import Detections, Pipeline
from hierlight_core.datasets import Dataset, read_dataset
from hierlight_core.evaluation.precision import average_precision
from hierlight_core.frames.images import Image
from hierlight_core.memory import keep_freed_memory
from hierlight_core.options import SCORING_CONFIDENCE

SIZES, OUR_SIZES = (640, 960, 1280), (512, 640, 800, 960, 1280)
CONFIDENCES = (SCORING_CONFIDENCE, 0.05)  # the best AP, and nearly the best speed
EDGE = "visdrone-edge"


@dataclasses.dataclass
class Point:
    name: str
    size: int
    confidence: float
    run: Callable[[Image], Any]
    read: Callable[[Any], Detections] | None = lambda found: found  # None for one that is only timed
    milliseconds: float = 0.0
    ap50: float = 0.0


def our_points() -> Iterator[Point]:
    for size, confidence in itertools.product(OUR_SIZES, CONFIDENCES):
        yield Point(f"{EDGE}, alone", size, confidence, Pipeline.load(EDGE, size, confidence, cascade=False))
        yield Point(f"{EDGE}, cascade", size, confidence, Pipeline.load(EDGE, size, confidence))


def peer_points(training: Dataset) -> Iterator[Point]:
    for size, backend in itertools.product(SIZES, BACKENDS):
        for confidence in CONFIDENCES:
            peer = Peer(exported("yolo11n", backend, size, training), size, confidence)
            yield Point(f"YOLO11n, {backend}", size, confidence, peer.table, peer.detections)
        for nms, head in ((None, "NMS"), (False, "no NMS")):  # untrained, it finds nothing, which saves it time
            peer = Peer(exported("yolo26n", backend, size, training, nms), size, CONFIDENCES[-1], nms)
            yield Point(f"YOLO26n, {backend}, {head}", size, CONFIDENCES[-1], peer.table, None)


def measure(points: list[Point], dataset: Dataset) -> None:
    images = list(dataset.images())
    frames = [cv2.resize(image, (1920, 1080)) for image in images]
    scales = [np.float32(image.shape[1::-1] * 2) / np.float32([1920, 1080] * 2) for image in images]
    for point, (milliseconds, results) in zip(points, side_by_side([p.run for p in points], frames), strict=True):
        point.milliseconds = milliseconds
        if point.read:
            pairs = zip(map(point.read, results), scales, strict=True)
            found = [dataclasses.replace(one, boxes=one.boxes * scale) for one, scale in pairs]
            point.ap50 = 100 * average_precision(dataset, found).ap50


def named(points: list[Point], start: str, **fields: float) -> list[Point]:
    return [p for p in points if p.name.startswith(start) and fields.items() <= vars(p).items()]


def fastest(points: list[Point]) -> Point | None:
    return min(points, key=lambda point: point.milliseconds, default=None)


def print_table(header: list[str], rows: list[list[object]]) -> None:
    print("\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows]) + "\n")


def print_points(points: list[Point]) -> None:
    rows = []
    for name, confidence in sorted({(point.name, point.confidence) for point in points}):
        own = {point.size: point for point in points if (point.name, point.confidence) == (name, confidence)}
        cells = {size: f"{p.ap50:.1f} at " * bool(p.read) + f"{p.milliseconds:.1f} ms" for size, p in own.items()}
        rows.append([name, confidence, *(cells.get(size, "") for size in OUR_SIZES)])
    print_table(["AP50 and time", "Confidence", *map(str, OUR_SIZES)], rows)


def print_ratios(points: list[Point]) -> None:
    """YOLO11n is given the time of its fastest back end, and the AP50 of its most accurate."""
    rows = []
    for size, confidence in itertools.product(SIZES, CONFIDENCES):
        theirs = named(points, "YOLO11n", size=size, confidence=confidence)
        ap50, time = max(point.ap50 for point in theirs), min(point.milliseconds for point in theirs)
        row: list[object] = [f"{size}, confidence {confidence}", f"{ap50:.1f} at {time:.1f} ms"]
        for mode in ("alone", "cascade"):
            best = fastest([point for point in named(points, f"{EDGE}, {mode}") if point.ap50 >= ap50])
            row.append(f"{time / best.milliseconds:.1f}× ({best.size}, {best.confidence})" if best else "none")
        rows.append(row)
    print_table(["YOLO11n", "Its best", "Ours at that AP50 or more", "With the cascade"], rows)
    rows = []
    for size in SIZES:
        theirs_best = fastest(named(points, "YOLO26n", size=size))
        (ours,) = named(points, f"{EDGE}, alone", size=size, confidence=CONFIDENCES[-1])
        assert theirs_best
        times = [f"{point.milliseconds:.1f}" for point in (theirs_best, ours)]
        rows.append([size, *times, f"{theirs_best.milliseconds / ours.milliseconds:.1f}×"])
    print_table(["Size", "YOLO26n's fastest, ms", "Our detector, ms", "Speed-up"], rows)


def plot(points: list[Point], path: Path) -> None:
    """Draw each contender's best settings: those that no faster one of its own beats."""
    figure = matplotlib.figure.Figure((7.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for name in sorted({point.name for point in points if point.read}, reverse=True):
        own = sorted((point for point in points if point.name == name), key=lambda point: point.milliseconds)
        front = [p for index, p in enumerate(own) if all(p.ap50 > faster.ap50 for faster in own[:index])]
        style = "o-" if name.startswith(EDGE) else "s--"
        (line,) = axes.plot([p.milliseconds for p in front], [p.ap50 for p in front], style, label=name)
        axes.scatter([p.milliseconds for p in own], [p.ap50 for p in own], 8, line.get_color())
    for size in SIZES:
        time = min(point.milliseconds for point in named(points, "YOLO26n", size=size))
        axes.axvline(time, color="grey", linewidth=0.7, linestyle=":")
        axes.text(time, 0.02, f" YOLO26n, {size}", transform=axes.get_xaxis_transform(), rotation=90, color="grey")
    axes.set(xscale="log", xlabel=f"ms per 1080p frame, array to boxes, on {machine()}", ylabel="AP50")
    axes.set_xticks([2, 5, 10, 20, 50], ["2", "5", "10", "20", "50"])
    axes.xaxis.set_minor_formatter("")
    axes.legend(loc="lower right", fontsize="small")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="VisDrone's classes: train calibrates INT8, and val is scored")
    parser.add_argument("--plot", type=Path, default=Path("curve.png"))
    arguments = parser.parse_args()
    keep_freed_memory()
    points = [*peer_points(read_dataset(arguments.data, "train")), *our_points()]
    measure(points, read_dataset(arguments.data, "val"))
    print(f"{machine()}; {EDGE} runs in {Pipeline.load(EDGE).runtime.precision}\n")
    print_points(points)
    print_ratios(points)
    plot(points, arguments.plot)


if __name__ == "__main__":
    main()
