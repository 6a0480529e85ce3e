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

SIZES, OUR_SIZES = (640, 960, 1280), (640, 672, 704, 960, 1024, 1120, 1280, 1472, 1536)
CONFIDENCES = (SCORING_CONFIDENCE, 0.05)  # of the peers: their best AP, and nearly their best speed
EDGE = Path(__file__).with_name("edge-2h")  # trained as long as the peer; the shipped model has had far more
RUNNERS_UP = {"multi_label": True, "hypotheses": 10, "confidence": SCORING_CONFIDENCE}
OUR_SETTINGS: dict[tuple[str, str], dict[str, Any]] = {
    ("Ours, alone", "defaults"): {"cascade": False},
    ("Ours, alone", "confidence 0.05"): {"cascade": False, "confidence": 0.05},
    **{
        ("Ours, alone, multi-label", f"boxes from {least}"): RUNNERS_UP
        | {"cascade": False, "proposal_threshold": least}
        for least in (0.1, 0.05, 0.02)
    },
    ("Ours, cascade", "defaults"): {},
    ("Ours, cascade", "confidence 0.05"): {"confidence": 0.05},
    **{
        ("Ours, cascade, multi-label", f"budget {budget}"): RUNNERS_UP | {"proposal_threshold": 0.05, "budget": budget}
        for budget in (32, 64, 128)
    },
}
# Shown, but kept out of the ratios, as the peer trained for less time.
SHIPPED, SHIPPED_SIZES = ("visdrone-edge", "visdrone-n"), (640, 960, 1280, 1536)
SHIPPED_SETTINGS: dict[str, dict[str, Any]] = {"alone": {"cascade": False}, "cascade": {}}
STOCK, PATCHED = "YOLO11n, ", "YOLO11n patched for multi-label, "


@dataclasses.dataclass
class Point:
    name: str
    setting: str
    size: int
    run: Callable[[Image], Any]
    read: Callable[[Any], Detections] | None = lambda found: found  # None for one that is only timed
    milliseconds: float = 0.0
    ap50: float = 0.0


def our_points() -> Iterator[Point]:
    for size, ((name, setting), settings) in itertools.product(OUR_SIZES, OUR_SETTINGS.items()):
        if size in SIZES or "alone" in name and setting != "defaults":
            yield Point(name, setting, size, Pipeline.load(EDGE, size, **settings))


def shipped_points() -> Iterator[Point]:
    for model, size, (setting, settings) in itertools.product(SHIPPED, SHIPPED_SIZES, SHIPPED_SETTINGS.items()):
        pipeline = Pipeline.load(model, size, proposal_threshold=0.05, **RUNNERS_UP, **settings)
        yield Point(f"Shipped {model}, multi-label", setting, size, pipeline)


def peer_points(training: Dataset) -> Iterator[Point]:
    for size, backend in itertools.product(SIZES, BACKENDS):
        for confidence in CONFIDENCES:
            peer = Peer(exported("yolo11n", backend, size, training), size, confidence)
            yield Point(STOCK + backend, f"confidence {confidence}", size, peer.table, peer.detections)
            if "INT8" in backend:
                yield Point(
                    PATCHED + backend, f"confidence {confidence}", size, peer.multi_label_table, peer.detections
                )
        for nms, head in ((None, "with NMS"), (False, "without NMS")):  # untrained, it has no boxes to spend time on
            peer = Peer(exported("yolo26n", backend, size, training, nms), size, CONFIDENCES[-1], nms)
            yield Point(f"YOLO26n, {backend}", head, size, peer.table, None)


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


def named(points: list[Point], start: str, **fields: object) -> list[Point]:
    return [p for p in points if p.name.startswith(start) and all(vars(p)[key] == fields[key] for key in fields)]


def print_table(header: list[str], rows: list[list[object]]) -> None:
    print("\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows]) + "\n")


def print_points(points: list[Point]) -> None:
    rows = []
    for name, setting in sorted({(point.name, point.setting) for point in points}):
        own = {point.size: point for point in named(points, "", name=name, setting=setting)}
        cells = {size: f"{p.ap50:.1f} / " * bool(p.read) + f"{p.milliseconds:.1f}" for size, p in own.items()}
        rows.append([name, setting, *(cells.get(size, "") for size in OUR_SIZES)])
    print_table(["AP50 / ms", "Setting", *map(str, OUR_SIZES)], rows)


def speed_up(ours: list[Point], ap50: float, milliseconds: float) -> str:
    """Return the ratio to our fastest point that is at least as accurate, and that point's size."""
    best = min((point for point in ours if point.ap50 >= ap50), key=lambda point: point.milliseconds, default=None)
    return f"{milliseconds / best.milliseconds:.2f}× at {best.size}" if best else "not reached"


def print_ratios(points: list[Point]) -> None:
    rows: list[list[object]] = []
    for peer, size, confidence in itertools.product((STOCK, PATCHED), SIZES, CONFIDENCES):
        theirs = min(named(points, peer, size=size, setting=f"confidence {confidence}"), key=lambda p: p.milliseconds)
        groups = named(points, "Ours"), named(points, "", name="Ours, alone"), named(points, "Ours, cascade")
        ratios = [speed_up(ours, theirs.ap50, theirs.milliseconds) for ours in groups]
        rows.append([theirs.name, size, confidence, f"{theirs.ap50:.1f}", f"{theirs.milliseconds:.1f}", *ratios])
    print_table(["Fastest", "Size", "Confidence", "AP50", "ms", "Ours", "One class a box", "With cascade"], rows)
    rows = []
    for size in SIZES:
        theirs_best = min(point.milliseconds for point in named(points, "YOLO26n", size=size))
        (ours,) = named(points, "Ours, alone", size=size, setting="defaults")
        rows.append([size, f"{theirs_best:.1f}", f"{ours.milliseconds:.1f}", f"{theirs_best / ours.milliseconds:.2f}×"])
    print_table(["Size", "YOLO26n's fastest, ms", "Our detector, ms", "Speed-up"], rows)


def plot(points: list[Point], path: Path) -> None:
    """Draw each contender's best settings: those that no faster one of its own beats."""
    figure = matplotlib.figure.Figure((7.5, 5.5), layout="constrained")
    axes = figure.subplots()
    for name in sorted({point.name for point in points if point.read}):
        own = sorted((point for point in points if point.name == name), key=lambda point: point.milliseconds)
        front = [p for index, p in enumerate(own) if all(p.ap50 > faster.ap50 for faster in own[:index])]
        style = "s--" if name.startswith("YOLO") else "o-" if name.startswith("Ours") else "^:"
        (line,) = axes.plot([p.milliseconds for p in front], [p.ap50 for p in front], style, label=name)
        axes.scatter([p.milliseconds for p in own], [p.ap50 for p in own], 8, color=line.get_color())
    for size in SIZES:
        time = min(point.milliseconds for point in named(points, "YOLO26n", size=size))
        axes.axvline(time, color="grey", linewidth=0.7, linestyle=":")
        axes.text(time, 0.02, f" YOLO26n, {size}", transform=axes.get_xaxis_transform(), rotation=90, color="grey")
    axes.set(xscale="log", xlabel=f"ms per 1080p frame, array to boxes, on {machine()}", ylabel="AP50")
    axes.set_xticks([3, 5, 10, 20, 50], ["3", "5", "10", "20", "50"])
    axes.xaxis.set_minor_formatter("")
    figure.legend(loc="outside lower center", ncols=2, fontsize="small")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="VisDrone's classes: train calibrates INT8, and val is scored")
    parser.add_argument("--plot", type=Path, default=Path("curve.png"))
    arguments = parser.parse_args()
    keep_freed_memory()
    points = [*peer_points(read_dataset(arguments.data, "train")), *our_points(), *shipped_points()]
    measure(points, read_dataset(arguments.data, "val"))
    print(f"{machine()}; {EDGE.name} runs in {Pipeline.load(EDGE).runtime.precision}\n")
    print_points(points)
    print_ratios(points)
    plot(points, arguments.plot)


if __name__ == "__main__":
    main()
