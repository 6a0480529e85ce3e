"""Start nodes in processes of their own, and be the camera in front of them."""

import contextlib
import subprocess
import time
from collections.abc import Iterable, Iterator

import numpy as np
import rclpy
from rclpy.node import Node
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from hierlight_core.frames import images
from hierlight_core.wire.cdr import Header, Reader
from hierlight_core.wire.images import encode_image
from hierlight_ros.graph import NodePlan

SECONDS, WARM_UP = 6, 10


def command(plan: NodePlan) -> list[str]:
    flags = [part for name, value in plan.parameters.items() for part in ("-p", f"{name}:={value}")]
    name = ["-r", f"__node:={plan.name}"] if plan.name else []
    return [plan.executable, "--ros-args", "--log-level", "warn", *name, *flags]


@contextlib.contextmanager
def running(
    commands: Iterable[list[str]], environment: dict[str, str] | None = None
) -> Iterator[list[subprocess.Popen[bytes]]]:
    processes = [subprocess.Popen(words, env=environment) for words in commands]
    try:
        yield processes
    finally:
        for process in processes:
            process.terminate()
            process.wait()


def behind_camera(node: Node, frames: list[images.Image], rate: int) -> tuple[float, float, float]:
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
