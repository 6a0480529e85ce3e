"""The composed graph beside a plain YOLO11n node, both behind a 1080p camera in another process.

./dev run python benchmarks/ros_peer.py DATA
"""

import argparse
import os
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import rclpy
from peers import checkpoint
from rclpy.node import Node
from ros_graph import command, running
from sensor_msgs.msg import Image
from timing import machine
from vision_msgs.msg import Detection2DArray

from hierlight_core.datasets import read_dataset
from hierlight_core.frames import images
from hierlight_core.wire.cdr import Header, Reader
from hierlight_core.wire.images import encode_image
from hierlight_ros.graph import NodePlan
from hierlight_ros.transport import prepare_for_large_frames

SIZE, CONFIDENCE = 960, 0.1
SLOW_RATE, FAST_RATE = 5, 60  # frames a second: one that all keep up with, and one that shows what they can do
SECONDS, WARM_UP, FRAMES = 6, 10, 8


def measure(node: Node, frames: list[images.Image], rate: int) -> tuple[float, float, float]:
    """Return results a second, the median ms from stamp to result, and the median number of objects."""
    results: list[tuple[float, float, int]] = []

    def record(message: bytes) -> None:
        reader = Reader(message)
        results.append((time.time(), time.time() - reader.header().nanoseconds / 1e9, reader.numbers("I")[0]))

    def shoot() -> None:
        camera.publish(encode_image(Header.at(time.time_ns(), "camera"), frames[int(time.time()) % len(frames)]))

    camera, timer = node.create_publisher(Image, "image", 1), node.create_timer(1 / rate, shoot)
    subscription, deadline = (
        node.create_subscription(Detection2DArray, "detections", record, 10, raw=True),
        time.time() + 60,
    )
    while len(results) <= WARM_UP or time.time() < results[WARM_UP][0] + SECONDS:
        if time.time() > deadline:
            raise SystemExit("no results came")
        rclpy.spin_once(node, timeout_sec=1)
    node.destroy_timer(timer), node.destroy_subscription(subscription), node.destroy_publisher(camera)
    arrivals, latencies, objects = np.array(results[WARM_UP:]).T
    return (len(arrivals) - 1) / np.ptp(arrivals), 1000 * np.median(latencies), np.median(objects)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="VisDrone images; the most crowded are used")
    parser.add_argument("--model", default="visdrone-edge")
    arguments = parser.parse_args()
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    dataset, environment = read_dataset(arguments.data, "val"), dict(os.environ)
    crowded = sorted(dataset.samples, key=lambda sample: len(sample.labels))[-FRAMES:]
    frames = [cv2.resize(images.read_image(sample.path), (1920, 1080)) for sample in crowded]
    ours = {"model": arguments.model, "size": SIZE, "confidence": CONFIDENCE}
    plain = [sys.executable, Path(__file__).with_name("plain_node.py"), checkpoint("yolo11n", dataset.class_names)]
    contenders = {
        "Plain node, YOLO11n": [*map(str, [*plain, SIZE, CONFIDENCE])],
        "Ours, detector alone": command(NodePlan("pipeline_node", None, ours | {"cascade": False, "track": False})),
        "Ours, with cascade and tracking": command(NodePlan("pipeline_node", None, ours)),
    }
    prepare_for_large_frames(camera=False)
    rclpy.init()
    node = Node("camera")
    print(f"{machine()}\n\n| | Objects | Rate at {FAST_RATE} Hz | Latency there, ms | Latency at {SLOW_RATE} Hz, ms |")
    print("| --- " * 5 + "|")
    for name, words in contenders.items():
        with running([words], environment):
            (_, calm, _), (rate, latency, objects) = (measure(node, frames, one) for one in (SLOW_RATE, FAST_RATE))
        print(f"| {name} | {objects:.0f} | {rate:.1f} | {latency:.1f} | {calm:.1f} |", flush=True)
    rclpy.shutdown()


if __name__ == "__main__":
    main()
