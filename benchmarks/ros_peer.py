"""The composed graph beside a plain YOLO11n node, both behind a 1080p camera in another process.

./dev run python benchmarks/ros_peer.py DATA
"""

import argparse
import os
import sys
from pathlib import Path

import cv2
import rclpy
from peers import checkpoint
from rclpy.node import Node
from ros_rig import behind_camera, command, running
from timing import machine

from hierlight_core.datasets import read_dataset
from hierlight_core.frames import images
from hierlight_ros.graph import NodePlan
from hierlight_ros.transport import prepare_for_large_frames

SIZE, CONFIDENCE = 960, 0.1
SLOW_RATE, FAST_RATE = 5, 60  # frames a second: one that all keep up with, and one that shows what they can do
FRAMES = 8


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
            calm = behind_camera(node, frames, SLOW_RATE)[1]
            rate, latency, objects = behind_camera(node, frames, FAST_RATE)
        print(f"| {name} | {objects:.0f} | {rate:.1f} | {latency:.1f} | {calm:.1f} |", flush=True)
    rclpy.shutdown()


if __name__ == "__main__":
    main()
