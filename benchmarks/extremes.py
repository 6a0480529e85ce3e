"""Every interface and command on the smallest and largest jobs, made from real images.

./dev run python benchmarks/extremes.py DATA
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import rclpy
from rclpy.node import Node
from ros_rig import behind_camera, command, running
from timing import machine, side_by_side

from hierlight_core import Pipeline
from hierlight_core.datasets import Dataset, read_dataset
from hierlight_core.frames.images import Image, read_image
from hierlight_core.memory import keep_freed_memory
from hierlight_core.options import DEFAULT_MODEL
from hierlight_ros.graph import NodePlan
from hierlight_ros.transport import prepare_for_large_frames

MANY, LABELLED, CAMERA_RATE = 1000, 60, 4
FULL_HD = (1920, 1080)


def seconds(*words: object) -> float:
    start = time.perf_counter()
    result = subprocess.run(["hierlight", *map(str, words)], capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(result.stderr)
    return time.perf_counter() - start


def write_labelled(folder: Path, dataset: Dataset, count: int, names: Sequence[str]) -> None:
    """Write `count` images in YOLO's layout. Each true class is dealt out at random among its share of `names`."""
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    (folder / "classes.txt").write_text("\n".join(names))
    random = np.random.default_rng(0)
    for index in range(count):
        sample = dataset.samples[index % len(dataset.samples)]
        image = read_image(sample.path)
        cv2.imwrite(str(folder / "images" / f"{index}_0.jpg"), image, [cv2.IMWRITE_JPEG_QUALITY, 95 - index // 50])
        labels = (sample.labels + random.random(len(sample.labels))) * len(names) // len(dataset.class_names)
        low, high = np.hsplit(sample.boxes / np.tile(image.shape[1::-1], 2), 2)
        np.savetxt(folder / "labels" / f"{index}_0.txt", np.c_[labels, (low + high) / 2, high - low], "%g")


def commands(folder: Path, dataset: Dataset, model: str) -> Iterator[tuple[str, float, float]]:
    """Yield each command's seconds on a small job and on a large one. The trained models stay in `folder`."""
    for count, name in ((1, "one"), (MANY, "many")):
        write_labelled(folder / name, dataset, count, dataset.class_names)
    for classes in (2, 80):
        write_labelled(folder / str(classes), dataset, LABELLED, [f"class {number}" for number in range(classes)])
    first, second = (seconds("detect", folder / "one" / "images", "--model", model) for _ in range(2))
    yield "`detect`, 1 image, with and without compiled graphs", second, first
    jobs = {
        f"1 and {MANY} images": (
            ("one", "many"),
            [
                "detect {0}/images --model {1} --out {0}.json",
                "evaluate --data {0} --model {1}",
                "evaluate --data {0} --detections {0}.json --html {0}.html",
                "record --data {0} --compressed --out {0}.bag",
                "extract {0}.bag --model {1} --out {0}.frames",
            ],
        ),
        "2 and 80 classes": (
            ("2", "80"),
            [
                "train --data {0} --from {1} --minutes 0.5 --out {0}.model",
                "synthesize --data {0} --model {0}.model --out {0}.tree.json",
                "report --data {0} --model {0}.model --out {0}.report",
                "export --data {0} --model {0}.model --out {0}.exported",
                "benchmark {0}/images --model {0}.model",
                "heatmap {0}/images/0_0.jpg --model {0}.model --out {0}.png",
                "info --model {0}.model",
            ],
        ),
    }
    for title, (names, lines) in jobs.items():
        for line in lines:
            small, large = (seconds(*(word.format(folder / name, model) for word in line.split())) for name in names)
            shown = line.split()[0] + " --detections --html" * ("--html" in line)
            yield f"`{shown}`, {title}", small, large


def scenes(folder: Path, dataset: Dataset, model: str) -> dict[str, tuple[Image, dict[str, object]]]:
    """Return each case's frame and settings."""
    crowded = sorted(dataset.samples, key=lambda sample: len(sample.labels))[-4:]
    parts = [cv2.resize(read_image(sample.path), FULL_HD) for sample in crowded]
    mosaic, own = np.vstack([np.hstack(parts[:2]), np.hstack(parts[2:])]), {"model": model}
    crowd = {"confidence": 0.02, "max_detections": 900}
    return {
        "320 pixels": (cv2.resize(parts[0], (320, 180)), own),
        "8K": (cv2.resize(parts[0], (7680, 4320)), own),
        "No objects": (cv2.resize(parts[0][:4, :4], FULL_HD), own),
        "A crowd": (cv2.resize(mosaic, FULL_HD), own | crowd),
        **{f"{n} classes": (parts[0], {"model": folder / f"{n}.model", "confidence": 0.01}) for n in (2, 80)},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="VisDrone images")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    arguments = parser.parse_args()
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    dataset = read_dataset(arguments.data, "val")
    keep_freed_memory()
    print(f"{machine()}; `hierlight --help` takes {seconds('--help'):.2f} s\n")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")  # so that the first start finds nothing compiled
        environment = dict(os.environ)
        print("| Seconds | Small | Large |\n| --- | --- | --- |")
        for name, small, large in commands(folder, dataset, arguments.model):
            print(f"| {name} | {small:.1f} | {large:.1f} |", flush=True)

        prepare_for_large_frames(camera=False)
        rclpy.init()
        node = Node("camera")
        print("\n| Frame | Detections | `Pipeline`, ms | `detect`, s | `pipeline_node`, ms |\n" + "| --- " * 5 + "|")
        for name, (image, settings) in scenes(folder, dataset, arguments.model).items():
            ((python, results),) = side_by_side([Pipeline.load(**settings)], [image] * 18)  # type: ignore[arg-type]
            cv2.imwrite(str(folder / "frame.jpg"), image)
            flags = [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]
            whole = seconds("detect", folder / "frame.jpg", *flags)
            with running([command(NodePlan("pipeline_node", None, settings | {"track": False}))], environment):
                latency = behind_camera(node, [image], CAMERA_RATE)[1]
            print(f"| {name} | {len(results[0])} | {python:.1f} | {whole:.1f} | {latency:.1f} |", flush=True)
    rclpy.shutdown()


if __name__ == "__main__":
    main()
