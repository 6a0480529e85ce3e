"""Run the composed graph flat out with faults thrown in, and report its memory and latency minute by minute.

./dev run python benchmarks/soak.py DATA --minutes 20
"""

import argparse
import itertools
import os
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import psutil
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from ros_rig import command, running
from sensor_msgs.msg import CompressedImage, Image
from timing import machine
from vision_msgs.msg import Detection2DArray

from hierlight_core.datasets import read_dataset
from hierlight_core.frames import images
from hierlight_core.frames.flight import Flight, FlightPlan, labelled_ground
from hierlight_core.options import DEFAULT_MODEL
from hierlight_core.wire.cdr import Header, Reader
from hierlight_core.wire.images import encode_image
from hierlight_ros.graph import NodePlan

RATE, ROWS = 30, 10


def messages(frames: list[images.Image]) -> Iterator[bytes | None]:
    """Yield a flight to and fro. Each 30 s bring short buffers, a bad encoding, bad stamps, a new size, silence."""
    upright = cv2.rotate(frames[0], cv2.ROTATE_90_CLOCKWISE)
    for index, frame in enumerate(itertools.cycle(frames + frames[::-1])):
        second, now = index / RATE % 30, time.time_ns()
        stamp = 0 if 8 <= second < 9 else now - 10**11 if 12 <= second < 13 else now
        message = encode_image(Header.at(stamp, str(now)), upright if 16 <= second < 17 else frame)
        if 2 <= second < 2.5:
            message = message[: len(message) // 2]
        elif 5 <= second < 5.5:
            message = message.replace(b"bgr8", b"h264", 1)
        yield None if 20 <= second < 22 else message


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="VisDrone images; the most crowded is flown over")
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    arguments = parser.parse_args()
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    sample = max(read_dataset(arguments.data, "val").samples, key=lambda sample: len(sample.labels))
    frames = [
        frame.image for frame in Flight(labelled_ground(sample.path), FlightPlan(seconds=3, rate=RATE)).frames(print)
    ]
    rclpy.init()
    node, latencies, faults = Node("soak"), [], {}

    def on_result(message: bytes) -> None:
        latencies.append((time.time_ns() - int(Reader(message).header().frame_id)) / 1e6)

    def on_diagnostics(message: DiagnosticArray) -> None:
        faults.update(
            {
                status.name: int(pair.value)
                for status in message.status
                for pair in status.values
                if pair.key == "faults"
            }
        )

    camera, feed = node.create_publisher(Image, "image", 1), messages(frames)
    node.create_subscription(Detection2DArray, "detections", on_result, 10, raw=True)
    node.create_subscription(CompressedImage, "annotated/compressed", lambda _: None, 1, raw=True)
    node.create_subscription(DiagnosticArray, "/diagnostics", on_diagnostics, 10)
    node.create_timer(1 / RATE, lambda: (message := next(feed)) and camera.publish(message))
    print(
        f"{machine()}\n\n| Minute | Results | Median ms | p99 ms | Resident MB | Faults so far |\n" + "| --- " * 6 + "|"
    )
    with running([command(NodePlan("pipeline_node", None, {"model": arguments.model}))]) as (graph,):
        start = time.monotonic()
        for row in range(1, ROWS + 1):
            while time.monotonic() < start + 60 * arguments.minutes * row / ROWS:
                rclpy.spin_once(node, timeout_sec=0.1)
            median, p99, resident = (
                *np.percentile(latencies, [50, 99]),
                psutil.Process(graph.pid).memory_info().rss / 1e6,
            )
            minute = arguments.minutes * row / ROWS
            cells = [minute, len(latencies), round(median), round(p99), round(resident), sum(faults.values())]
            print("| " + " | ".join(f"{cell:g}" for cell in cells) + " |", flush=True)
            latencies.clear()
    rclpy.shutdown()


if __name__ == "__main__":
    main()
