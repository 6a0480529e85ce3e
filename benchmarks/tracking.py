"""Tracking on virtual flights over real images and on VisDrone-MOT frames, and the time of tracking and locating.

./dev run python benchmarks/tracking.py DATA [MOT]
"""

import argparse
import dataclasses
import itertools
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from timing import machine, median_milliseconds

from hierlight_core import Detections, Pipeline, boxes
from hierlight_core.datasets import read_dataset
from hierlight_core.datasets.visdrone import CLASS_NAMES
from hierlight_core.evaluation.identities import class_flips, idf1
from hierlight_core.frames.flight import Flight, FlightFrame, FlightPlan, labelled_ground
from hierlight_core.frames.images import Image, read_image
from hierlight_core.geometry.ground import locate
from hierlight_core.inference.selection import Selector
from hierlight_core.options import GroundOptions, OutputOptions, TrackerOptions
from hierlight_core.tracking.census import Census
from hierlight_core.tracking.tracker import Tracker

PLAN = FlightPlan(seconds=6, rate=10, altitude=60, speed=10, yaw_rate=20, climb=1)
Shot = tuple[Image, float, Detections]  # with its time and its truth


def truth_tracker() -> Tracker:
    return Tracker(Selector(OutputOptions(iou=1.0), CLASS_NAMES, 0.5), TrackerOptions())


def row(name: str, shots: Sequence[Shot]) -> str:
    cells = []
    for every in (1, 3):
        tracker = truth_tracker()
        cells.append(f"{idf1((truth, tracker(image, truth, time)) for image, time, truth in shots[::every]):.3f}")
    plain, tracking, census, true_census = Pipeline.load(), Pipeline.load(track=True), Census(), Census()
    alone, tracked = (
        [(truth, pipeline(image, time)) for image, time, truth in shots] for pipeline in (plain, tracking)
    )
    for index, (truth, found) in enumerate(tracked):
        true_census.add(index, truth)
        census.add(index, found)
    counted, there = (len(one.plain()["tracks"]) for one in (census, true_census))
    cells += [f"{idf1(tracked):.3f}", f"{counted} for {there}", f"{class_flips(alone)} → {class_flips(tracked)}"]
    return f"| {name} | {' | '.join(cells)} |"


def mot_shots(folder: Path) -> list[Shot]:
    (labels,) = (folder / "annotations").iterdir()
    table, shots = np.loadtxt(labels, delimiter=","), []
    for path in sorted((folder / "sequences" / labels.stem).iterdir()):
        own = table[(table[:, 0] == int(path.stem)) & (table[:, 7] > 0) & (table[:, 7] <= len(CLASS_NAMES))]
        truth = Detections.from_labels(boxes.from_xywh(own[:, 2:6]), own[:, 7].astype(int) - 1, 1.0, CLASS_NAMES)
        shots.append(
            (read_image(path), int(path.stem) / 30, dataclasses.replace(truth, track_ids=own[:, 1].astype(int) + 1))
        )
    return shots


def times(frames: Sequence[FlightFrame]) -> dict[str, float]:
    """Time 1080p frames with 300 objects, on a grid."""
    grid = np.array(list(itertools.product(range(40, 1900, 92), range(40, 1050, 68))), np.float32)[:300]
    objects = Detections.from_labels(np.hstack([grid, grid + 24]), np.arange(300) % 10, 0.9, CLASS_NAMES)
    tracker, pipeline, image = truth_tracker(), Pipeline.load(), cv2.resize(frames[0].image, (1920, 1080))
    intrinsics, clock = frames[0].intrinsics.rescaled(1920, 1080), itertools.count()

    def follow(frame: FlightFrame) -> None:
        locate(tracker(image, objects, next(clock) / 10).boxes, intrinsics, frame.pose, GroundOptions())

    return median_milliseconds({"tracking and locating 300": follow, "the frame": lambda _: pipeline(image)}, frames)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="VisDrone images; the most crowded of three clips are flown over")
    parser.add_argument("mot", type=Path, nargs="?", help="One VisDrone-MOT sequence")
    arguments = parser.parse_args()
    samples = sorted(read_dataset(arguments.data, "val").samples, key=lambda sample: len(sample.labels))
    crowded = sorted({sample.clip: sample for sample in samples}.values(), key=lambda sample: -len(sample.labels))[:3]
    print("| | IDF1, true boxes | The same, 2 of 3 dropped | IDF1, detector | Counted | Class flips, off → on |")
    print("| --- " * 6 + "|")
    for sample in crowded:
        frames = list(Flight(labelled_ground(sample.path), PLAN).frames(print))
        print(row(f"Flight over {sample.clip}", [(frame.image, frame.seconds, frame.truth) for frame in frames]))
    if arguments.mot:
        print(row("VisDrone-MOT", mot_shots(arguments.mot)))
    print(f"\n{machine()}:", ", ".join(f"{name} {value:.1f} ms" for name, value in times(frames[20:50]).items()))


if __name__ == "__main__":
    main()
