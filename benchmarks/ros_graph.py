"""The ROS graph beside `Pipeline`, on a real frame: latency, rate, memory and time to the first result.

./dev run python benchmarks/ros_graph.py DATA
"""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

import cv2
import psutil
import rclpy
from rclpy.node import Node
from ros_rig import command, running
from timing import machine
from vision_msgs.msg import Detection2DArray

from hierlight_core import Pipeline
from hierlight_core.datasets import read_dataset
from hierlight_core.frames.drawing import VideoWriter
from hierlight_core.frames.images import Image, read_image
from hierlight_core.memory import keep_freed_memory
from hierlight_core.options import DEFAULT_MODEL
from hierlight_core.wire.cdr import Reader
from hierlight_ros.graph import plan_launch

RESULTS, WARM_UP = 40, 5
SLOW_RATE, FAST_RATE = 5, 30  # frames a second: one that leaves the graph idle between frames, and a usual camera's


def measure(node: Node, arguments: dict[str, str]) -> tuple[float, float, float, float]:
    """Return the median latency in ms, the rate, resident MB (shared pages once) and seconds to a first result."""
    results: list[tuple[float, float]] = []

    def record(message: bytes) -> None:
        results.append((time.time(), Reader(message).header().nanoseconds / 1e9))

    subscription, start = node.create_subscription(Detection2DArray, "detections", record, 10, raw=True), time.time()
    with running(map(command, plan_launch(arguments)[1])) as processes:
        while len(results) < WARM_UP + RESULTS:
            if any(process.poll() is not None for process in processes):
                raise SystemExit("a node ended early")
            rclpy.spin_once(node, timeout_sec=1)
        resident = sum(psutil.Process(process.pid).memory_full_info().pss for process in processes) / 1e6
    node.destroy_subscription(subscription)
    steady = results[WARM_UP:]
    latency = 1000 * statistics.median(arrival - stamp for arrival, stamp in steady)
    return latency, (len(steady) - 1) / (steady[-1][0] - steady[0][0]), resident, results[0][0] - start


def paced_milliseconds(pipeline: Pipeline, image: Image) -> float:
    """Time it at the slow rate too, since caches and threads go cold between frames."""
    times = []
    for _ in range(WARM_UP + RESULTS):
        start = time.perf_counter()
        pipeline(image)
        times.append(time.perf_counter() - start)
        time.sleep(max(1 / SLOW_RATE - times[-1], 0))
    return 1000 * statistics.median(times[WARM_UP:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="Labelled images; the one with the most objects is used")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--width", type=int, default=1920)
    arguments = parser.parse_args()
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    keep_freed_memory()
    sample = max(read_dataset(arguments.data, "val").samples, key=lambda sample: len(sample.labels))
    rclpy.init()
    node, pipeline = Node("benchmark"), Pipeline.load(arguments.model, track=True)
    with tempfile.TemporaryDirectory() as folder:
        video = VideoWriter(Path(folder, "frames.mp4"), FAST_RATE)
        frame = cv2.resize(read_image(sample.path), (arguments.width, arguments.width * 9 // 16))
        for _ in range(60):
            video.write(frame)
        video.close()
        image = cv2.VideoCapture(str(video.path)).read()[1]
        print(f"{machine()}; {image.shape[1]}×{image.shape[0]}, {len(pipeline(image))} detections a frame\n")
        print(f"| | Latency at {SLOW_RATE} Hz, ms | Rate at {FAST_RATE} Hz | Resident MB | First result, s |")
        print(f"| --- | --- | --- | --- | --- |\n| `Pipeline` | {paced_milliseconds(pipeline, image):.1f} | | | |")
        for title, composed in (("Composed", "true"), ("Separate processes", "false")):
            given = {"source": str(video.path), "model": arguments.model, "composed": composed}
            latency, _, _, first = measure(node, given | {"rate": str(SLOW_RATE)})
            _, rate, resident, _ = measure(node, given)
            print(f"| {title} | {latency:.1f} | {rate:.1f} | {resident:.0f} | {first:.1f} |")
    rclpy.shutdown()


if __name__ == "__main__":
    main()
